/* A SASL client and server of Board on Apache's Java library. It answers each line of its input with one line:
 *
 *   serve MECHANISM QOP                       The port of a new server, for alice with the password sesame.
 *   call MECHANISM QOP PORT PASSWORD LENGTH   The answer to a text of that length, less the text; or the error.
 *
 * The JDK has no server for PLAIN and nothing for ANONYMOUS, so those are here, as they are in Hive. */
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.security.Provider;
import java.security.Security;
import java.util.Map;
import javax.security.auth.callback.*;
import javax.security.sasl.*;
import org.apache.thrift.TProcessor;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.*;

public class SaslPeer {
    static final String USER = "alice", PASSWORD = "sesame";

    /** Both sides of a mechanism that has one message. */
    static class Simple implements SaslClient, SaslServer {
        final String mechanism;
        String user;

        Simple(String mechanism) { this.mechanism = mechanism; }

        public byte[] evaluateChallenge(byte[] challenge) {
            user = "";
            return "someone".getBytes(StandardCharsets.UTF_8);
        }

        public byte[] evaluateResponse(byte[] response) throws SaslException {
            boolean isPlain = mechanism.equals("PLAIN");
            if (isPlain && !new String(response, StandardCharsets.UTF_8).equals("\0" + USER + "\0" + PASSWORD))
                throw new SaslException("Error validating the login");
            user = isPlain ? USER : "";
            return null;
        }

        public String getMechanismName() { return mechanism; }
        public boolean hasInitialResponse() { return true; }
        public boolean isComplete() { return user != null; }
        public String getAuthorizationID() { return user; }
        public Object getNegotiatedProperty(String name) { return "auth"; }
        public byte[] wrap(byte[] bytes, int at, int len) { throw new IllegalStateException(); }
        public byte[] unwrap(byte[] bytes, int at, int len) { throw new IllegalStateException(); }
        public void dispose() {}
    }

    public static class Factory implements SaslServerFactory {
        public SaslServer createSaslServer(String mechanism, String service, String host, Map<String, ?> properties,
                                           CallbackHandler handler) {
            return new Simple(mechanism);
        }

        public String[] getMechanismNames(Map<String, ?> properties) { return new String[] {"PLAIN", "ANONYMOUS"}; }
    }

    static CallbackHandler answers(String password) {
        return callbacks -> {
            for (Callback callback : callbacks) {
                if (callback instanceof NameCallback name)
                    name.setName(USER);
                else if (callback instanceof PasswordCallback secret)
                    secret.setPassword(password.toCharArray());
                else if (callback instanceof RealmCallback realm)
                    realm.setText(realm.getDefaultText());
                else if (callback instanceof AuthorizeCallback role)
                    role.setAuthorized(role.getAuthenticationID().equals(role.getAuthorizationID()));
            }
        };
    }

    /** For DIGEST-MD5 these are Hadoop's. */
    static String service(String mechanism) { return mechanism.equals("GSSAPI") ? "hive" : null; }
    static String host(String mechanism) { return mechanism.equals("GSSAPI") ? "localhost" : "default"; }

    static int serve(String mechanism, String qop) throws Exception {
        var caller = new ThreadLocal<SaslServer>();
        var board = new Board.Processor<Board.Iface>(
            text -> caller.get().getAuthorizationID() + " (" + caller.get().getNegotiatedProperty(Sasl.QOP) + "): "
                    + text);
        TProcessor processor = (in, out) -> {
            caller.set(((TSaslServerTransport) in.getTransport()).getSaslServer());
            board.process(in, out);
        };
        var socket = new ServerSocket(0, 100, InetAddress.getByName("127.0.0.1"));
        var logins = new TSaslServerTransport.Factory(mechanism, service(mechanism), host(mechanism),
                                                      Map.of(Sasl.QOP, qop), answers(PASSWORD));
        var server = new TThreadPoolServer(
            new TThreadPoolServer.Args(new TServerSocket(socket)).processor(processor).transportFactory(logins));
        new Thread(server::serve).start();
        return socket.getLocalPort();
    }

    static String call(String mechanism, String qop, int port, String password, int length) throws Exception {
        var socket = new TSocket("127.0.0.1", port);
        try (var transport = mechanism.equals("ANONYMOUS")
                 ? new TSaslClientTransport(new Simple(mechanism), socket)
                 : new TSaslClientTransport(mechanism, null, service(mechanism), host(mechanism),
                                            Map.of(Sasl.QOP, qop, Sasl.SERVER_AUTH, "" + qop.equals("auth-conf")),
                                            answers(password), socket)) {
            transport.open();
            var client = new Board.Client(new TBinaryProtocol(transport));
            String text = "0123456789".repeat(length / 10), author = client.sign("");
            return client.sign(text).equals(author + text) ? author : "the text has changed";
        } catch (TTransportException error) {
            return error.getMessage();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Provider provider = new Provider("Simple", "1", "PLAIN and ANONYMOUS") {};
        provider.put("SaslServerFactory.PLAIN", Factory.class.getName());
        provider.put("SaslServerFactory.ANONYMOUS", Factory.class.getName());
        Security.addProvider(provider);
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            String[] job = line.split(" ");
            System.out.println(job[0].equals("serve")
                                   ? serve(job[1], job[2])
                                   : call(job[1], job[2], Integer.parseInt(job[3]), job[4], Integer.parseInt(job[5])));
        }
        System.exit(0);
    }
}
