/* Java's side of test_peers.py, for the methods `echo` and `threadName` of probe.thrift.
 *
 * Usage: HttpPeer KEYTAB. It prints the port of its server, and then answers each line "SCHEME URL [CREDENTIALS]" of its
 * input with what Apache's THttpClient gets there. */
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.zip.GZIPOutputStream;
import javax.security.auth.Subject;
import javax.security.auth.kerberos.KeyTab;
import org.apache.http.impl.client.HttpClients;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.*;
import org.apache.thrift.transport.*;
import org.ietf.jgss.*;

public class HttpPeer {
    static final int COOKIE_USES = 2;
    static final Subject service = new Subject();
    static final Map<String, String> users = new HashMap<>(); /* By cookie, as is the next. */
    static final Map<String, Integer> uses = new HashMap<>();
    static boolean hasPostponed;

    static void write(TProtocol out, TMessage message, int field, ByteBuffer value) throws TException {
        out.writeMessageBegin(message);
        out.writeStructBegin(new TStruct());
        out.writeFieldBegin(new TField("", TType.STRING, (short) field));
        out.writeBinary(value);
        out.writeFieldStop();
        out.getTransport().flush();
    }

    static ByteBuffer readValue(TProtocol in) throws TException {
        return in.readFieldBegin().type == TType.STRING ? in.readBinary() : null;
    }

    /* The server. Like HiveServer2, it believes its cookie first, and does not prove who it is. */

    static String acceptTicket(byte[] token) throws Exception {
        return Subject.doAs(service, (PrivilegedExceptionAction<String>) () -> {
            var manager = GSSManager.getInstance();
            Oid[] mechanisms = { new Oid("1.2.840.113554.1.2.2"), new Oid("1.3.6.1.5.5.2") };
            var context = manager.createContext(
                manager.createCredential(null, GSSCredential.DEFAULT_LIFETIME, mechanisms, GSSCredential.ACCEPT_ONLY));
            context.acceptSecContext(token, 0, token.length);
            return context.getSrcName().toString();
        });
    }

    static String logIn(String header) throws Exception {
        if (header.startsWith("Negotiate "))
            return acceptTicket(Base64.getDecoder().decode(header.split(" ")[1]));
        if (header.equals("Bearer token-of-bob"))
            return "bob";
        if (header.equals(basic("alice:sésame")))
            return "alice";
        throw new IOException("cannot log in with " + header);
    }

    /* Under /balancer the cookie is no login. */
    static String identify(HttpExchange exchange) throws Exception {
        var headers = exchange.getRequestHeaders();
        String cookie = headers.getFirst("Cookie");
        if (users.containsKey(cookie) && uses.merge(cookie, 1, Integer::sum) <= COOKIE_USES)
            return users.get(cookie) + " by cookie";
        String user = logIn(Objects.toString(headers.getFirst("Authorization")));
        cookie = "hive.server2.auth=\"cu=" + user + "&rn=" + UUID.randomUUID() + "\"";
        if (!exchange.getRequestURI().getPath().equals("/balancer"))
            users.put(cookie, user);
        exchange.getResponseHeaders().add("Set-Cookie", cookie + ";Version=1;Max-Age=86400; HttpOnly");
        return user + " by header";
    }

    static void respond(HttpExchange exchange, int status, byte[] body) throws IOException {
        boolean packs = "gzip".equals(exchange.getRequestHeaders().getFirst("Accept-Encoding"));
        if (packs)
            exchange.getResponseHeaders().add("Content-Encoding", "gzip");
        exchange.sendResponseHeaders(status, 0); /* In chunks. */
        try (var out = packs ? new GZIPOutputStream(exchange.getResponseBody()) : exchange.getResponseBody()) {
            out.write(body);
        }
    }

    static void handle(HttpExchange exchange) throws IOException {
        byte[] request = exchange.getRequestBody().readAllBytes();
        if (exchange.getRequestURI().getPath().equals("/busy") && (hasPostponed = !hasPostponed)) {
            exchange.getResponseHeaders().add("Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT");
            respond(exchange, 429, new byte[0]);
            return;
        }
        try {
            var user = StandardCharsets.UTF_8.encode(identify(exchange));
            var in = new TBinaryProtocol(new TMemoryInputTransport(request));
            var call = in.readMessageBegin();
            var out = new TMemoryBuffer(0);
            write(new TBinaryProtocol(out), new TMessage(call.name, TMessageType.REPLY, call.seqid), 0,
                  call.name.equals("echo") ? readValue(in) : user);
            respond(exchange, 200, Arrays.copyOf(out.getArray(), out.length()));
        } catch (Exception failure) {
            exchange.getResponseHeaders().add("WWW-Authenticate", "Negotiate");
            respond(exchange, 401, ("Authentication Error: " + failure.getMessage()).getBytes(StandardCharsets.UTF_8));
        }
    }

    /* The client. */

    static String basic(String pair) {
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(StandardCharsets.UTF_8));
    }

    /* As Hive's JDBC driver sends it: Kerberos's own token, not wrapped by SPNEGO. */
    static String bareTicket() throws GSSException {
        var manager = GSSManager.getInstance();
        var name = manager.createName("hive/localhost", new Oid("1.2.840.113554.1.2.2.1"));
        var context = manager.createContext(name, new Oid("1.2.840.113554.1.2.2"), null, GSSContext.DEFAULT_LIFETIME);
        context.requestMutualAuth(false);
        return "Negotiate " + Base64.getEncoder().encodeToString(context.initSecContext(new byte[0], 0, 0));
    }

    /* With "challenge", the JDK answers a 401 by itself. */
    static String ask(String[] words) throws GSSException {
        try (var transport = words[0].equals("challenge") ? new THttpClient(words[1])
                                                           : new THttpClient(words[1], HttpClients.createDefault())) {
            switch (words[0]) {
                case "basic" -> transport.setCustomHeader("Authorization", basic(words[2]));
                case "bearer" -> transport.setCustomHeader("Authorization", "Bearer " + words[2]);
                case "hive" -> transport.setCustomHeader("Authorization", bareTicket());
                default -> { }
            }
            var protocol = new TBinaryProtocol(transport);
            write(protocol, new TMessage("threadName", TMessageType.CALL, 1), 9, ByteBuffer.allocate(100000));
            protocol.readMessageBegin();
            return StandardCharsets.UTF_8.decode(readValue(protocol)).toString();
        } catch (TException failure) {
            return failure.getMessage();
        }
    }

    public static void main(String[] arguments) throws Exception {
        service.getPrivateCredentials().add(KeyTab.getUnboundInstance(new File(arguments[0])));
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", HttpPeer::handle);
        server.start();
        System.out.println(server.getAddress().getPort());
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null;)
            System.out.println(ask(line.split(" ")));
        System.exit(0); /* The server's thread would keep it running. */
    }
}
