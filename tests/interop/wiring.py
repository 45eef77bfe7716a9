"""Servers and clients of Apache's Python library, for any service, on each wire."""
import logging
import ssl
import sys
import threading

from thrift.protocol import TBinaryProtocol, TCompactProtocol, THeaderProtocol, TJSONProtocol, TMultiplexedProtocol
from thrift.server import THttpServer, TServer
from thrift.TMultiplexedProcessor import TMultiplexedProcessor
from thrift.transport import THeaderTransport, THttpClient, TSocket, TSSLSocket, TTransport, TZlibTransport
from wires import Wire

HOST = "127.0.0.1"
PROTOCOLS = {
    "binary": TBinaryProtocol.TBinaryProtocolFactory(strictRead=True),
    "old-binary": TBinaryProtocol.TBinaryProtocolFactory(strictWrite=False),
    "compact": TCompactProtocol.TCompactProtocolFactory(),
    "json": TJSONProtocol.TJSONProtocolFactory(),
}


def protocol_factory(wire):
    if not wire.is_header:
        return PROTOCOLS[wire.protocol]
    inner = getattr(THeaderTransport.THeaderSubprotocolID, wire.protocol.upper())
    return THeaderProtocol.THeaderProtocolFactory(default_protocol=inner)


class TransportFactory:
    def __init__(self, wire):
        self.wire = wire

    def getTransport(self, socket):
        kinds = {"framed": TTransport.TFramedTransport, "unframed": TTransport.TBufferedTransport}
        kind, _, zlib = self.wire.transport.partition("-")
        if kind not in kinds:
            return socket
        return TZlibTransport.TZlibTransport(kinds[kind](socket)) if zlib else kinds[kind](socket)


def tls_context(purpose, name):
    context = ssl.create_default_context(purpose, cafile="../ca.pem")
    context.load_cert_chain(f"../{name}.pem", f"../{name}.key")
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def serve(wire, place, name, processor):
    if wire.naming == "multiplexed":
        processor, service = TMultiplexedProcessor(), processor
        processor.registerProcessor(name, service)
    tls = tls_context(ssl.Purpose.CLIENT_AUTH, "server") if wire.link == "tls" else None

    if wire.transport == "http":
        server = THttpServer.THttpServer(processor, (HOST, 0), protocol_factory(wire))
        server.httpd.RequestHandlerClass.log_message = lambda *_: None
        if tls:  # Its own options take no context.
            server.httpd.socket = tls.wrap_socket(server.httpd.socket, server_side=True)
        listener = server.httpd.socket
    else:
        if tls:  # By default, it wants the client's certificate to name the client's address.
            socket = TSSLSocket.TSSLServerSocket(HOST, 0, ssl_context=tls, validate_callback=lambda *_: None)
        else:
            socket = TSocket.TServerSocket(HOST, 0, unix_socket=place if wire.link == "unix" else None)
        socket.listen()
        socket.listen = lambda: None  # The server would listen again, on another port.
        server = TServer.TThreadedServer(processor, socket, TransportFactory(wire), protocol_factory(wire),
                                         daemon=True)
        listener = socket.handle
    threading.Thread(target=server.serve, daemon=True).start()
    print(place if wire.link == "unix" else listener.getsockname()[1])


def socket_to(wire, place):
    tls = tls_context(ssl.Purpose.SERVER_AUTH, "client") if wire.link == "tls" else None
    if wire.transport == "http":
        return THttpClient.THttpClient(f"{'https' if tls else 'http'}://{HOST}:{place}/", ssl_context=tls)
    if tls:  # The context checks the name.
        return TSSLSocket.TSSLSocket(HOST, int(place), ssl_context=tls, validate_callback=lambda *_: None)
    return TSocket.TSocket(unix_socket=place) if wire.link == "unix" else TSocket.TSocket(HOST, int(place))


def connect(wire, place, name, client_class):
    """Returns the protocol, and a client on it."""
    transport = TransportFactory(wire).getTransport(socket_to(wire, place))
    protocol = protocol_factory(wire).getProtocol(transport)
    if wire.transport == "header-zlib":
        protocol.add_transform(THeaderTransport.THeaderTransformID.ZLIB)
    transport.open()
    named = TMultiplexedProtocol.TMultiplexedProtocol(protocol, name)
    return protocol, client_class(named if wire.naming == "multiplexed" else protocol)


def jobs():
    logging.disable()
    for line in sys.stdin:
        *wire, place = line.rstrip("\n").split(" ", 4)
        yield Wire(*wire), place
        sys.stdout.flush()
