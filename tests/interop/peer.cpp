/* The peer on Apache's C++ library. test_matrix.py says what a peer does.
 *
 * Apache's headers are slow to compile, so the stubs join this one translation unit. */
#include "Basics.cpp"
#include "Matrix.cpp"
#include "basics_types.cpp"
#include "matrix_types.cpp"

#include <csignal>
#include <fstream>
#include <iostream>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/server/TSimpleServer.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TServerSocket.h>
#include <thrift/transport/TSocket.h>

using namespace apache::thrift;
using namespace apache::thrift::protocol;
using namespace apache::thrift::server;
using namespace apache::thrift::transport;
using std::cout;
using std::make_shared;

static const std::map<std::string, std::shared_ptr<TProtocolFactory>> protocols = {
    { "binary", make_shared<TBinaryProtocolFactory>() },
    { "compact", make_shared<TCompactProtocolFactory>() },
};
static const std::map<std::string, std::shared_ptr<TTransportFactory>> transports = {
    { "framed", make_shared<TFramedTransportFactory>() },
};

static std::map<std::string, std::string> flags;
static Everything sample;

struct Handler : MatrixIf {
    Amount amount = 0;

    void ping() override {}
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

static void serve(int port) {
    std::signal(SIGTERM, [](int) { std::_Exit(EXIT_SUCCESS); });
    auto socket = make_shared<TServerSocket>("127.0.0.1", port);
    socket->setListenCallback([&](int) { cout << "listening on 127.0.0.1:" << socket->getPort() << std::endl; });
    TSimpleServer(make_shared<MatrixProcessor>(make_shared<Handler>()), socket, transports.at(flags["--transport"]),
                  protocols.at(flags["--protocol"]))
        .serve();
}

static void save(const char *path, const Everything &value) {
    auto buffer = make_shared<TMemoryBuffer>();
    TBinaryProtocol protocol(buffer);
    value.write(&protocol);
    std::ofstream(path) << buffer->getBufferAsString();
}

static void converse(int port) {
    auto transport = transports.at(flags["--transport"])->getTransport(make_shared<TSocket>("127.0.0.1", port));
    MatrixClient client(protocols.at(flags["--protocol"])->getProtocol(transport));
    transport->open();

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
    client.ping();
    cout << "ping ok\n";
}

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2)
        flags[argv[i]] = argv[i + 1];
    std::ifstream file(flags["--sample"]);
    std::string bytes(std::istreambuf_iterator<char>{ file }, {});
    TBinaryProtocol protocol(make_shared<TMemoryBuffer>(reinterpret_cast<uint8_t *>(bytes.data()), bytes.size()));
    sample.read(&protocol);
    (flags["--role"] == "server" ? serve : converse)(std::stoi(flags["--port"]));
}
