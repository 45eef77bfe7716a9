/* The peer on Apache's Java library. test_matrix.py says what a peer does. */
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.thrift.*;

public class Peer implements Matrix.Iface {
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
        new TDeserializer().deserialize(sample, Files.readAllBytes(Path.of("../sample")));
        Wiring.work(arguments[0], job -> Wiring.serve(job, "Matrix", new Matrix.Processor<>(new Peer())), job -> {
            try (var transport = Wiring.connect(job)) {
                call(new Matrix.Client(Wiring.protocol(job, "Matrix", transport)));
            }
        });
    }
}
