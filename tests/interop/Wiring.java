/* Servers and clients of Apache's Java library, for any service, on each wire. */
import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.thrift.*;
import org.apache.thrift.protocol.*;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.*;
import org.apache.thrift.transport.layered.TFramedTransport;

class Wiring {
    record Job(String transport, String protocol, boolean tls, boolean multiplexed, int port) {}

    interface Task {
        void run(Job job) throws Exception;
    }

    static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
    static final String HOST = "127.0.0.1";
    static final Map<String, TProtocolFactory> PROTOCOLS = Map.of(
        "binary", new TBinaryProtocol.Factory(true, true),
        "old-binary", new TBinaryProtocol.Factory(false, false),
        "compact", new TCompactProtocol.Factory(),
        "json", new TJSONProtocol.Factory());
    static final Map<String, TTransportFactory> TRANSPORTS = Map.of(
        "framed", new TFramedTransport.Factory(),
        "unframed", new TTransportFactory(),
        "unframed-zlib", new TZlibTransport.Factory(),
        "framed-zlib", new TTransportFactory() {
            public TTransport getTransport(TTransport socket) throws TTransportException {
                return new TZlibTransport(new TFramedTransport(socket));
            }
        });

    static void useCertificate(String name) throws Exception {
        char[] password = "test".toCharArray();
        var store = KeyStore.getInstance(Path.of("../" + name + ".p12").toFile(), password);
        try (var ca = new FileInputStream("../ca.pem")) {
            store.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(ca));
        }
        var keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, password);
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        var context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        SSLContext.setDefault(context);
    }

    static TProcessor named(Job job, String name, TProcessor processor) {
        var services = new TMultiplexedProcessor();
        services.registerProcessor(name, processor);
        return job.multiplexed ? services : processor;
    }

    static void serve(Job job, String name, TProcessor processor) throws Exception {
        var address = InetAddress.getByName(HOST);
        var socket = job.tls ? TSSLTransportFactory.getServerSocket(0, 0, true, address)
                             : new TServerSocket(new ServerSocket(0, 0, address));
        var server = new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(named(job, name, processor))
            .transportFactory(TRANSPORTS.get(job.transport)).protocolFactory(PROTOCOLS.get(job.protocol)));
        new Thread(server::serve).start();
        System.out.println(socket.getServerSocket().getLocalPort());
    }

    static TTransport connect(Job job) throws Exception {
        if (job.transport.equals("http"))
            return new THttpClient((job.tls ? "https://" : "http://") + HOST + ":" + job.port + "/");
        var socket = job.tls ? TSSLTransportFactory.getClientSocket(HOST, job.port) : new TSocket(HOST, job.port);
        if (!socket.isOpen())
            socket.open();
        return TRANSPORTS.get(job.transport).getTransport(socket);
    }

    static TProtocol protocol(Job job, String name, TTransport transport) {
        var protocol = PROTOCOLS.get(job.protocol).getProtocol(transport);
        return job.multiplexed ? new TMultiplexedProtocol(protocol, name) : protocol;
    }

    static void work(String role, Task server, Task client) throws Exception {
        useCertificate(role);
        for (String line; (line = INPUT.readLine()) != null;) {
            String[] words = line.split(" ");
            var job = new Job(words[0], words[1], words[2].equals("tls"), words[3].equals("multiplexed"),
                              Integer.parseInt(words[4]));
            (role.equals("server") ? server : client).run(job);
        }
        System.exit(0); /* The servers' threads would keep it running. */
    }
}
