"""The peer on Apache's Python library. test_matrix.py says what a peer does."""
import argparse
import logging
import pathlib
import signal
import sys

from basics.ttypes import Refused
from matrix import Matrix
from matrix.ttypes import Choice, Everything, Missing
from thrift import TSerialization
from thrift.protocol import TBinaryProtocol, TCompactProtocol, TMultiplexedProtocol
from thrift.server import TServer
from thrift.Thrift import TApplicationException
from thrift.transport import TSocket, TTransport

PROTOCOLS = {"binary": TBinaryProtocol.TBinaryProtocolFactory, "compact": TCompactProtocol.TCompactProtocolFactory}
TRANSPORTS = {"framed": TTransport.TFramedTransportFactory}


class Handler:
    def __init__(self, sample):
        self.sample = sample
        self.amount = 0

    def ping(self):
        pass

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


class AnnouncingSocket(TSocket.TServerSocket):
    def listen(self):
        super().listen()
        print("listening on %s:%d" % self.handle.getsockname(), flush=True)


def serve(flags, sample):
    logging.disable()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    TServer.TThreadedServer(Matrix.Processor(Handler(sample)), AnnouncingSocket("127.0.0.1", flags.port),
                            TRANSPORTS[flags.transport](), PROTOCOLS[flags.protocol](), daemon=True).serve()


def converse(flags, sample):
    transport = TRANSPORTS[flags.transport]().getTransport(TSocket.TSocket("127.0.0.1", flags.port))
    protocol = PROTOCOLS[flags.protocol]().getProtocol(transport)
    if flags.service:
        protocol = TMultiplexedProtocol.TMultiplexedProtocol(protocol, flags.service)
    client = Matrix.Client(protocol)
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
    client.ping()
    print("ping ok")


ROLES = {"server": serve, "client": converse}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--role", choices=ROLES, required=True)
    parser.add_argument("--protocol", choices=PROTOCOLS, required=True)
    parser.add_argument("--transport", choices=TRANSPORTS, required=True)
    parser.add_argument("--sample", type=pathlib.Path, required=True)
    parser.add_argument("--service", help="the name by which a client multiplexes")
    flags = parser.parse_args()
    ROLES[flags.role](flags, TSerialization.deserialize(Everything(), flags.sample.read_bytes()))
