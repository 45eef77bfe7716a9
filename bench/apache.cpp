// bench-apache-cpp: the servers, the client and the codec of Apache's C++ library, on its templated stubs.
#include "Probe.h"
#include "measure.h"

#include <climits>
#include <csignal>
#include <fstream>
#include <thrift/concurrency/ThreadFactory.h>
#include <thrift/concurrency/ThreadManager.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/server/TNonblockingServer.h>
#include <thrift/server/TThreadedServer.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TNonblockingServerSocket.h>
#include <thrift/transport/TServerSocket.h>
#include <thrift/transport/TSocket.h>
#include <unistd.h>

using namespace apache::thrift;
using namespace apache::thrift::protocol;
using namespace apache::thrift::transport;
using std::make_shared;
using std::string;

using Binary = TBinaryProtocolT<TBufferBase>;
using Compact = TCompactProtocolT<TBufferBase>;

template <class Step> static void print_rate(Step step, double seconds) {
    print_rate([](void *data) { (*static_cast<Step *>(data))(); }, &step, seconds);
}

struct Handler : ProbeNull {
    void echo(string &result, const string &data) override {
        result = data;
    }
    // Moved, not copied, so that the server pays only for decoding and encoding.
    void mirror(Batch &result, const Batch &batch) override {
        swap(result, const_cast<Batch &>(batch));
    }
    int32_t block(int32_t millis) override {
        usleep(static_cast<useconds_t>(millis) * 1000);
        return millis;
    }
};

template <class Socket> struct Listener : Socket {
    Listener() : Socket("127.0.0.1", 0) {}
    void listen() override {
        Socket::listen();
        sockaddr_in address{};
        socklen_t len = sizeof address;
        getsockname(this->getSocketFD(), reinterpret_cast<sockaddr *>(&address), &len);
        print_ready(ntohs(address.sin_port));
    }
};

// A connection counts all that it ever read against its message limit, and by default is dropped at 100 MB.
struct FramedFactory : TTransportFactory {
    std::shared_ptr<TTransport> getTransport(std::shared_ptr<TTransport> socket) override {
        return make_shared<TFramedTransport>(socket, make_shared<TConfiguration>(INT_MAX));
    }
};

template <class Protocol, class Factory> static void serve(const string &kind, size_t workers) {
    signal(SIGPIPE, SIG_IGN);
    GlobalOutput.setOutputFunction([](const char *) {});
    auto processor = make_shared<ProbeProcessorT<Protocol>>(make_shared<Handler>());
    auto protocols = make_shared<Factory>();
    if (kind == "threaded") {
        server::TThreadedServer(processor, make_shared<Listener<TServerSocket>>(), make_shared<FramedFactory>(),
                                protocols)
            .serve();
        return;
    }

    std::shared_ptr<concurrency::ThreadManager> pool;
    if (kind == "nb-pool") {
        pool = concurrency::ThreadManager::newSimpleThreadManager(workers);
        pool->threadFactory(make_shared<concurrency::ThreadFactory>());
        pool->start();
    }
    server::TNonblockingServer server(processor, protocols, make_shared<Listener<TNonblockingServerSocket>>(), pool);
    server.setNumIOThreads(kind == "nb-inline-2-io" ? 2 : 1);
    server.setIdleReadBufferLimit(0); // Keeps its buffers between calls.
    server.setIdleWriteBufferLimit(0);
    server.serve();
}

static void time_client(int port, double seconds) {
    auto transport = make_shared<TFramedTransport>(make_shared<TSocket>("127.0.0.1", port));
    transport->open();
    ProbeClientT<Binary> client(make_shared<Binary>(transport));
    string text = ECHO_TEXT, reply;
    print_rate(
        [&] {
            client.echo(reply, text);
            require(reply == text, "wrong reply");
        },
        seconds);
}

template <class Protocol> static void time_codec(const string &direction, const string &path, double seconds) {
    std::ifstream file(path, std::ios::binary);
    string bytes(std::istreambuf_iterator<char>(file), {});
    auto limits = make_shared<TConfiguration>();
    auto decode = [&] { // A buffer counts all that it ever read against the message limit, so each is used once.
        Protocol in(make_shared<TMemoryBuffer>(reinterpret_cast<uint8_t *>(bytes.data()), bytes.size(),
                                               TMemoryBuffer::OBSERVE, limits));
        Batch batch;
        batch.read(&in);
        return batch;
    };

    const Batch batch = decode();
    auto buffer = make_shared<TMemoryBuffer>();
    Protocol out(buffer);
    auto encode = [&] {
        buffer->resetBuffer();
        batch.write(&out);
    };
    if (direction == "encode")
        print_rate(encode, seconds);
    else
        print_rate(decode, seconds);
    encode();
    require(buffer->getBufferAsString() == bytes, "the round trip changed the bytes");
}

int main(int argc, char **argv) try {
    const std::vector<string> words(argv, argv + argc);
    require(argc >= 3 && argc <= 5,
            "usage: nb-pool|nb-inline[-2-io]|threaded binary|compact [WORKERS], or blocking PORT SECONDS, or "
            "encode|decode binary|compact FILE SECONDS");
    bool is_compact = words[2] == "compact";
    if (argc == 5) {
        (is_compact ? time_codec<Compact> : time_codec<Binary>)(words[1], words[3], std::stod(words[4]));
    } else if (argc == 4 && words[1] == "blocking") {
        time_client(std::stoi(words[2]), std::stod(words[3]));
    } else {
        auto run = is_compact ? serve<Compact, TCompactProtocolFactoryT<TBufferBase>>
                              : serve<Binary, TBinaryProtocolFactoryT<TBufferBase>>;
        run(words[1], argc == 4 ? std::stoul(words[3]) : 200);
    }
    return EXIT_SUCCESS;
} catch (const std::exception &error) {
    require(false, error.what());
}
