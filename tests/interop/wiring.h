/* Servers and clients of Apache's C++ library, for any service, on each wire. */
#pragma once

#include <csignal>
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
        return transport == "header" || transport == "header-zlib";
    }

    bool read() {
        std::signal(SIGPIPE, SIG_IGN);                       /* OpenSSL writes to sockets without MSG_NOSIGNAL. */
        GlobalOutput.setOutputFunction([](const char *) {}); /* It reports clients that simply closed. */
        return bool(std::getline(std::cin >> transport >> protocol >> link >> naming >> std::ws, place));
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
    { "framed-zlib", make_shared<TZlibTransportFactory>(make_shared<TFramedTransportFactory>()) },
    { "unframed-zlib", make_shared<TZlibTransportFactory>(make_shared<TBufferedTransportFactory>()) },
    { "header", make_shared<TTransportFactory>() }, /* THeaderProtocol brings its own. */
    { "header-zlib", make_shared<TTransportFactory>() },
    { "http", make_shared<THttpServerTransportFactory>() },
};

struct Events : TServerEventHandler {
    std::promise<void> listening;
    static inline thread_local shared_ptr<THeaderProtocol> header; /* Each connection has a thread. */

    void preServe() override {
        listening.set_value();
    }
    void *createContext(shared_ptr<TProtocol> input, shared_ptr<TProtocol>) override {
        header = std::dynamic_pointer_cast<THeaderProtocol>(input);
        return nullptr;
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

static void serve(const Job &job, const string &name, shared_ptr<TProcessor> processor) {
    static const auto tls = tls_factory("server");
    shared_ptr<TServerSocket> socket = job.link == "tls"    ? make_shared<TSSLServerSocket>(host, 0, tls)
                                       : job.link == "unix" ? make_shared<TServerSocket>(job.place)
                                                            : make_shared<TServerSocket>(host, 0);
    if (job.naming == "multiplexed") {
        auto services = make_shared<TMultiplexedProcessor>();
        services->registerProcessor(name, processor);
        processor = services;
    }
    auto server =
        make_shared<TThreadedServer>(processor, socket, transports.at(job.transport), protocols.at(job.protocol));
    if (job.is_header()) {
        server->setInputProtocolFactory(make_shared<THeaderProtocolFactory>());
        server->setOutputProtocolFactory(nullptr); /* One protocol then does both. */
    }
    auto events = make_shared<Events>();
    server->setServerEventHandler(events);
    auto listening = events->listening.get_future();
    std::thread([server] { server->serve(); }).detach();
    listening.wait();
    cout << socket->getPort() << std::endl;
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
    if (job.transport == "header-zlib")
        std::dynamic_pointer_cast<THeaderTransport>(header->getTransport())
            ->setTransform(THeaderTransport::ZLIB_TRANSFORM);
    return header;
}
