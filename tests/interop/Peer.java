/* The peer on Apache's Java library. test_matrix.py says what a peer does. */
import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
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

public class Peer implements Matrix.Iface {
    record Job(String transport, String protocol, boolean tls, boolean multiplexed, int port) {}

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
            @Override
            public TTransport getTransport(TTransport socket) throws TTransportException {
                return new TZlibTransport(new TFramedTransport(socket));
            }
        });

    static final Everything sample = new Everything();
    long amount;

    public void ping() {}

    public long subtract(long a, long b) {
        return a - b;
    }

    public void note(long given) {
        amount = given;
    }

    public long noted() {
        return amount;
    }

    public Everything stated() {
        return sample;
    }

    public Everything mirror(Everything value) {
        return value;
    }

    public void refuse(int code) throws Refused, Missing {
        if (code != 0)
            throw new Refused(code, "refusé");
        throw new Missing(Choice.number(-1));
    }

    public void fail() {
        throw new IllegalStateException("as asked");
    }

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

    static void serve(Job job) throws Exception {
        TProcessor processor = new Matrix.Processor<>(new Peer());
        if (job.multiplexed) {
            var services = new TMultiplexedProcessor();
            services.registerProcessor("Matrix", processor);
            processor = services;
        }
        var address = InetAddress.getByName(HOST);
        var socket = job.tls ? TSSLTransportFactory.getServerSocket(0, 0, true, address)
                             : new TServerSocket(new ServerSocket(0, 0, address));
        var server = new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor)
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

    static void converse(Job job) throws Exception {
        try (var transport = connect(job)) {
            var protocol = PROTOCOLS.get(job.protocol).getProtocol(transport);
            call(new Matrix.Client(job.multiplexed ? new TMultiplexedProtocol(protocol, "Matrix") : protocol));
        }
    }

    static void call(Matrix.Client client) throws Exception {
        System.out.print("subtract");
        for (int bits = 0; bits < 63; bits++)
            System.out.print(" " + client.subtract(1L << bits, 1));
        System.out.print("\nnoted");
        for (long amount : new long[] { Long.MIN_VALUE, Long.MAX_VALUE }) {
            client.note(amount);
            System.out.print(" " + client.noted());
        }
        System.out.println();

        Files.write(Path.of("stated"), new TSerializer().serialize(client.stated()));
        Files.write(Path.of("mirror"), new TSerializer().serialize(client.mirror(sample)));

        for (int code : new int[] { Integer.MIN_VALUE, 0 }) {
            try {
                client.refuse(code);
            } catch (Refused refused) {
                System.out.println("refused " + refused.code + " " + refused.why);
            } catch (Missing missing) {
                System.out.println("missing " + missing.wanted.getNumber());
            }
        }
        try {
            client.fail();
        } catch (TApplicationException failure) {
            System.out.println("fail " + failure.getType() + " " + failure.getMessage());
        }
        client.ping();
        System.out.println("ping ok\n");
    }

    public static void main(String[] arguments) throws Exception {
        String role = arguments[0];
        useCertificate(role);
        new TDeserializer().deserialize(sample, Files.readAllBytes(Path.of("../sample")));
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            var job = new Job(words[0], words[1], words[2].equals("tls"), words[3].equals("multiplexed"),
                              Integer.parseInt(words[4]));
            if (role.equals("server"))
                serve(job);
            else
                converse(job);
        }
        System.exit(0); /* The servers' threads would keep it running. */
    }
}
