/* ThriftTest on Apache's Java library. test_cross.py says what a peer does. */
import cross.*;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HexFormat;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.server.TServlet;
import org.apache.thrift.transport.*;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.eclipse.jetty.util.ssl.SslContextFactory;

public class Peer {
    static Object handle(Object proxy, Method method, Object[] args) throws TException {
        return switch (method.getName()) {
            case "testVoid", "testOneway" -> null;
            case "testMapMap" -> Map.of(-4, Map.of(-4, -4, -3, -3, -2, -2, -1, -1), 4, Map.of(1, 1, 2, 2, 3, 3, 4, 4));
            case "testInsanity" -> Map.of(1L, Map.of(Numberz.TWO, args[0], Numberz.THREE, args[0]),
                                          2L, Map.of(Numberz.SIX, new Insanity()));
            case "testMulti" -> new Xtruct("Hello2", (byte) args[0], (int) args[1], (long) args[2]);
            case "testException" -> switch ((String) args[0]) {
                case "Xception" -> throw new Xception(1001, "Xception");
                case "TException" -> throw new TException("TException");
                default -> null;
            };
            case "testMultiException" -> switch ((String) args[0]) {
                case "Xception" -> throw new Xception(1001, "This is an Xception");
                case "Xception2" -> throw new Xception2(2002, new Xtruct().setString_thing("This is an Xception2"));
                default -> new Xtruct().setString_thing((String) args[1]);
            };
            default -> args[0];
        };
    }

    static void serve(Wiring.Job job) throws Exception {
        var handler = Proxy.newProxyInstance(Peer.class.getClassLoader(), new Class<?>[] { ThriftTest.Iface.class },
                                             Peer::handle);
        var processor = new ThriftTest.Processor<>((ThriftTest.Iface) handler);
        if (job.transport().equals("http"))
            serveHttp(job, new TServlet(Wiring.named(job, "ThriftTest", processor), Wiring.PROTOCOLS.get(job.protocol())));
        else
            Wiring.serve(job, "ThriftTest", processor);
    }

    static void serveHttp(Wiring.Job job, TServlet servlet) throws Exception {
        var server = new Server();
        var tls = new SslContextFactory.Server();
        tls.setSslContext(SSLContext.getDefault());
        tls.setNeedClientAuth(true);
        var connector = new ServerConnector(server, job.tls() ? tls : null);
        connector.setHost(Wiring.HOST);
        server.addConnector(connector);
        new ServletContextHandler(server, "/").addServlet(new ServletHolder(servlet), "/");
        server.start();
        System.out.println(connector.getLocalPort());
    }

    static void relay(Wiring.Job job) throws Exception {
        try (var transport = Wiring.connect(job)) {
            var processor = new ThriftTest.Processor<>(new ThriftTest.Client(Wiring.protocol(job, "ThriftTest", transport)));
            for (String line; !(line = Wiring.INPUT.readLine()).isEmpty();) {
                var call = new TMemoryInputTransport(HexFormat.of().parseHex(line));
                var reply = new TMemoryBuffer(0);
                processor.process(new TBinaryProtocol(call), new TBinaryProtocol(reply));
                System.out.println(HexFormat.of().formatHex(reply.getArray(), 0, reply.length()));
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Wiring.work(arguments[0], Peer::serve, Peer::relay);
    }
}
