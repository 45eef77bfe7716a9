/* The peer on Apache's C++ library. test_matrix.py says what a peer does.
 *
 * Apache's headers are slow to compile, so the stubs join this one translation unit. */
#include "Basics.cpp"
#include "Matrix.cpp"
#include "basics_types.cpp"
#include "matrix_types.cpp"

#include "wiring.h"

#include <fstream>

static Everything sample;

struct Handler : MatrixIf {
    Amount amount = 0;

    void ping() override {
        if (auto header = Events::header)
            header->setHeader("trace-id", header->getHeaders().at("trace-id"));
    }
    Amount subtract(Amount a, Amount b) override {
        return a - b;
    }
    void note(Amount given) override {
        amount = given;
    }
    Amount noted() override {
        return amount;
    }
    void stated(Everything &result) override {
        result = sample;
    }
    void mirror(Everything &result, const Everything &value) override {
        result = value;
    }
    void fail() override {
        throw std::runtime_error("as asked");
    }

    void refuse(int32_t code) override {
        Refused refused;
        refused.code = code;
        refused.why = "refusé";
        Missing missing;
        missing.wanted.__set_number(-1);
        code ? throw refused : throw missing;
    }
};

static void save(const char *path, const Everything &value) {
    auto buffer = make_shared<TMemoryBuffer>();
    TBinaryProtocol protocol(buffer);
    value.write(&protocol);
    std::ofstream(path) << buffer->getBufferAsString();
}

static void converse(const Job &job) {
    auto protocol = connect(job);
    MatrixClient client(job.naming == "multiplexed" ? make_shared<TMultiplexedProtocol>(protocol, "Matrix") : protocol);

    cout << "subtract";
    for (int bits = 0; bits < 63; bits++)
        cout << " " << client.subtract(INT64_C(1) << bits, 1);
    cout << "\nnoted";
    for (Amount amount : { INT64_MIN, INT64_MAX }) {
        client.note(amount);
        cout << " " << client.noted();
    }
    cout << "\n";

    Everything stated, mirrored;
    client.stated(stated);
    save("stated", stated);
    client.mirror(mirrored, sample);
    save("mirror", mirrored);

    for (int32_t code : { INT32_MIN, 0 }) {
        try {
            client.refuse(code);
        } catch (const Refused &refused) {
            cout << "refused " << refused.code << " " << refused.why << "\n";
        } catch (const Missing &missing) {
            cout << "missing " << missing.wanted.number << "\n";
        }
    }
    try {
        client.fail();
    } catch (TApplicationException &failure) {
        cout << "fail " << failure.getType() << " " << failure.what() << "\n";
    }
    auto header = std::dynamic_pointer_cast<THeaderProtocol>(protocol);
    if (header)
        header->setHeader("trace-id", "4bf9 2f35");
    client.ping();
    cout << "ping " << (header ? header->getHeaders().at("trace-id") : "ok") << "\n" << std::endl;
}

int main(int, char **argv) {
    std::ifstream file("../sample");
    string bytes(std::istreambuf_iterator<char>{ file }, {});
    TBinaryProtocol protocol(make_shared<TMemoryBuffer>(reinterpret_cast<uint8_t *>(bytes.data()), bytes.size()));
    sample.read(&protocol);
    for (Job job; job.read();)
        if (argv[1] == string("server"))
            serve(job, "Matrix", make_shared<MatrixProcessor>(make_shared<Handler>()));
        else
            converse(job);
    std::_Exit(EXIT_SUCCESS); /* The servers' threads still use the globals. */
}
