/* The peer on Apache's C++ library. test_matrix.py says what a peer does.
 *
 * Apache's headers are slow to compile, so the stubs join this one translation unit. */
#include "Basics.cpp"
#include "Matrix.cpp"
#include "basics_types.cpp"
#include "matrix_types.cpp"

#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <thrift/processor/TMultiplexedProcessor.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/protocol/THeaderProtocol.h>
#include <thrift/protocol/TJSONProtocol.h>
#include <thrift/protocol/TMultiplexedProtocol.h>
#include <thrift/server/TThreadedServer.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/THttpClient.h>
#include <thrift/transport/THttpServer.h>
#include <thrift/transport/TSSLServerSocket.h>
#include <thrift/transport/TSSLSocket.h>
#include <thrift/transport/TZlibTransport.h>

using namespace apache::thrift;
using namespace apache::thrift::protocol;
using namespace apache::thrift::server;
using namespace apache::thrift::transport;
using std::cout;
using std::make_shared;
using std::shared_ptr;
using std::string;

struct Job {
    string transport, protocol, link, naming, place;

    bool is_header() const {
        return transport == "header" || transport == "zlib";
    }
};

static const string host = "127.0.0.1";
static const std::map<string, shared_ptr<TProtocolFactory>> protocols = {
    { "binary", make_shared<TBinaryProtocolFactory>(0, 0, true, true) },
    { "old-binary", make_shared<TBinaryProtocolFactory>(0, 0, false, false) },
    { "compact", make_shared<TCompactProtocolFactory>() },
    { "json", make_shared<TJSONProtocolFactory>() },
};
static const std::map<string, shared_ptr<TTransportFactory>> transports = {
    { "framed", make_shared<TFramedTransportFactory>() },
    { "unframed", make_shared<TBufferedTransportFactory>() },
    { "header", make_shared<TTransportFactory>() }, /* THeaderProtocol brings its own. */
    { "zlib", make_shared<TTransportFactory>() },
    { "http", make_shared<THttpServerTransportFactory>() },
    { "framed-zlib", make_shared<TZlibTransportFactory>(make_shared<TFramedTransportFactory>()) },
    { "unframed-zlib", make_shared<TZlibTransportFactory>(make_shared<TBufferedTransportFactory>()) },
};

static Everything sample;

struct Handler : MatrixIf, TServerEventHandler {
    Amount amount = 0;
    std::promise<void> listening;
    static inline thread_local shared_ptr<THeaderProtocol> header; /* Each connection has a thread. */

    void preServe() override {
        listening.set_value();
    }
    void *createContext(shared_ptr<TProtocol> input, shared_ptr<TProtocol>) override {
        header = std::dynamic_pointer_cast<THeaderProtocol>(input);
        return nullptr;
    }

    void ping() override {
        if (header)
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

static shared_ptr<TSSLSocketFactory> tls_factory(const string &name) {
    auto factory = make_shared<TSSLSocketFactory>();
    factory->loadTrustedCertificates("../ca.pem");
    factory->loadCertificate(("../" + name + ".pem").c_str());
    factory->loadPrivateKey(("../" + name + ".key").c_str());
    factory->authenticate(true);
    return factory;
}

static void serve(const Job &job) {
    static const auto tls = tls_factory("server");
    shared_ptr<TServerSocket> socket = job.link == "tls"    ? make_shared<TSSLServerSocket>(host, 0, tls)
                                       : job.link == "unix" ? make_shared<TServerSocket>(job.place)
                                                            : make_shared<TServerSocket>(host, 0);
    auto handler = make_shared<Handler>();
    shared_ptr<TProcessor> processor = make_shared<MatrixProcessor>(handler);
    if (job.naming == "multiplexed") {
        auto services = make_shared<TMultiplexedProcessor>();
        services->registerProcessor("Matrix", processor);
        processor = services;
    }
    auto server =
        make_shared<TThreadedServer>(processor, socket, transports.at(job.transport), protocols.at(job.protocol));
    if (job.is_header()) {
        server->setInputProtocolFactory(make_shared<THeaderProtocolFactory>());
        server->setOutputProtocolFactory(nullptr); /* One protocol then does both. */
    }
    server->setServerEventHandler(handler);
    auto listening = handler->listening.get_future();
    std::thread([server] { server->serve(); }).detach();
    listening.wait();
    cout << socket->getPort() << std::endl;
}

static void save(const char *path, const Everything &value) {
    auto buffer = make_shared<TMemoryBuffer>();
    TBinaryProtocol protocol(buffer);
    value.write(&protocol);
    std::ofstream(path) << buffer->getBufferAsString();
}

static shared_ptr<TProtocol> connect(const Job &job) {
    static const auto tls = tls_factory("client");
    shared_ptr<TSocket> socket = job.link == "tls"    ? tls->createSocket(host, std::stoi(job.place))
                                 : job.link == "unix" ? make_shared<TSocket>(job.place)
                                                      : make_shared<TSocket>(host, std::stoi(job.place));
    socket->open();
    if (job.transport == "http")
        return protocols.at(job.protocol)->getProtocol(make_shared<THttpClient>(socket, host, "/"));
    if (!job.is_header())
        return protocols.at(job.protocol)->getProtocol(transports.at(job.transport)->getTransport(socket));

    auto header =
        make_shared<THeaderProtocol>(socket, job.protocol == "binary" ? T_BINARY_PROTOCOL : T_COMPACT_PROTOCOL);
    if (job.transport == "zlib")
        std::dynamic_pointer_cast<THeaderTransport>(header->getTransport())
            ->setTransform(THeaderTransport::ZLIB_TRANSFORM);
    return header;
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
    std::signal(SIGPIPE, SIG_IGN);                       /* OpenSSL writes to sockets without MSG_NOSIGNAL. */
    GlobalOutput.setOutputFunction([](const char *) {}); /* It reports clients that simply closed. */
    std::ifstream file("../sample");
    string bytes(std::istreambuf_iterator<char>{ file }, {});
    TBinaryProtocol protocol(make_shared<TMemoryBuffer>(reinterpret_cast<uint8_t *>(bytes.data()), bytes.size()));
    sample.read(&protocol);
    for (Job job;
         std::getline(std::cin >> job.transport >> job.protocol >> job.link >> job.naming >> std::ws, job.place);)
        (argv[1] == string("server") ? serve : converse)(job);
    std::_Exit(EXIT_SUCCESS); /* The servers' threads still use the globals. */
}
