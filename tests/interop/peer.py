"""The peer on Apache's Python library. test_matrix.py says what a peer does."""
import logging
import pathlib
import ssl
import sys
import threading

from basics.ttypes import Refused
from matrix import Matrix
from matrix.ttypes import Choice, Everything, Missing
from thrift import TSerialization
from thrift.protocol import TBinaryProtocol, TCompactProtocol, THeaderProtocol, TJSONProtocol, TMultiplexedProtocol
from thrift.server import THttpServer, TServer
from thrift.Thrift import TApplicationException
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


class ZlibFactory:
    """Apache's own factory cannot stack on another."""

    def __init__(self, below):
        self.below = below

    def getTransport(self, socket):
        return TZlibTransport.TZlibTransport(self.below.getTransport(socket))


def transport_factory(wire):
    if wire.transport.endswith("-zlib"):
        return ZlibFactory(transport_factory(wire._replace(transport=wire.transport.removesuffix("-zlib"))))
    factories = {"framed": TTransport.TFramedTransportFactory, "unframed": TTransport.TBufferedTransportFactory}
    return factories.get(wire.transport, TTransport.TTransportFactoryBase)()


def tls_context(purpose, name):
    context = ssl.create_default_context(purpose, cafile="../ca.pem")
    context.load_cert_chain(f"../{name}.pem", f"../{name}.key")
    context.verify_mode = ssl.CERT_REQUIRED
    return context


class Handler:
    def __init__(self, sample):
        self.sample = sample
        self.amount = 0
        self.connection = threading.local()  # Each has a thread.

    def ping(self):
        transport = self.connection.transport
        if isinstance(transport, THeaderTransport.THeaderTransport):
            transport.set_header(b"trace-id", transport.get_headers()[b"trace-id"])

    def subtract(self, a, b):
        return a - b

    def note(self, amount):
        self.amount = amount

    def noted(self):
        return self.amount

    def stated(self):
        return self.sample

    def mirror(self, value):
        return value

    def refuse(self, code):
        raise Refused(code, "refusé") if code else Missing(Choice(number=-1))

    def fail(self):
        raise RuntimeError("as asked")


class Processor(Matrix.Processor):
    def process(self, iprot, oprot):
        self._handler.connection.transport = iprot.trans
        return super().process(iprot, oprot)


def serve(wire, place, sample):
    processor = Processor(Handler(sample))
    if wire.naming == "multiplexed":
        processor, service = TMultiplexedProcessor(), processor
        processor.registerProcessor("Matrix", service)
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
        server = TServer.TThreadedServer(processor, socket, transport_factory(wire), protocol_factory(wire),
                                         daemon=True)
        listener = socket.handle
    threading.Thread(target=server.serve, daemon=True).start()
    print(place if wire.link == "unix" else listener.getsockname()[1])


def connect(wire, place):
    tls = tls_context(ssl.Purpose.SERVER_AUTH, "client") if wire.link == "tls" else None
    if wire.transport == "http":
        return THttpClient.THttpClient(f"{'https' if tls else 'http'}://{HOST}:{place}/", ssl_context=tls)
    if tls:  # The context checks the name.
        return TSSLSocket.TSSLSocket(HOST, int(place), ssl_context=tls, validate_callback=lambda *_: None)
    return TSocket.TSocket(unix_socket=place) if wire.link == "unix" else TSocket.TSocket(HOST, int(place))


def converse(wire, place, sample):
    transport = transport_factory(wire).getTransport(connect(wire, place))
    protocol = protocol_factory(wire).getProtocol(transport)
    if wire.transport == "zlib":
        protocol.add_transform(THeaderTransport.THeaderTransformID.ZLIB)
    multiplexed = wire.naming == "multiplexed"
    client = Matrix.Client(TMultiplexedProtocol.TMultiplexedProtocol(protocol, "Matrix") if multiplexed else protocol)
    transport.open()

    print("subtract", *(client.subtract(2**bits, 1) for bits in range(63)))
    print("noted", *(client.note(amount) or client.noted() for amount in (-2**63, 2**63 - 1)))
    pathlib.Path("stated").write_bytes(TSerialization.serialize(client.stated()))
    pathlib.Path("mirror").write_bytes(TSerialization.serialize(client.mirror(sample)))
    for code in (-2**31, 0):
        try:
            client.refuse(code)
        except Refused as refused:
            print("refused", refused.code, refused.why)
        except Missing as missing:
            print("missing", missing.wanted.number)
    try:
        client.fail()
    except TApplicationException as failure:
        print("fail", failure.type, failure.message)
    if wire.is_header:
        protocol.set_header(b"trace-id", b"4bf9 2f35")
    client.ping()
    print("ping", protocol.get_headers()[b"trace-id"].decode() if wire.is_header else "ok", end="\n\n")
    transport.close()


def main(role):
    logging.disable()
    sample = TSerialization.deserialize(Everything(), pathlib.Path("../sample").read_bytes())
    for line in sys.stdin:
        *wire, place = line.rstrip("\n").split(" ", 4)
        {"server": serve, "client": converse}[role](Wire(*wire), place, sample)
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1])
