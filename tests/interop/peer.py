"""The peer on Apache's Python library. test_matrix.py says what a peer does."""
import pathlib
import sys
import threading

import wiring
from basics.ttypes import Refused
from matrix import Matrix
from matrix.ttypes import Choice, Everything, Missing
from thrift import TSerialization
from thrift.Thrift import TApplicationException
from thrift.transport import THeaderTransport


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
    wiring.serve(wire, place, "Matrix", Processor(Handler(sample)))


def converse(wire, place, sample):
    protocol, client = wiring.connect(wire, place, "Matrix", Matrix.Client)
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
    protocol.trans.close()


def main(role):
    sample = TSerialization.deserialize(Everything(), pathlib.Path("../sample").read_bytes())
    for wire, place in wiring.jobs():
        {"server": serve, "client": converse}[role](wire, place, sample)


if __name__ == "__main__":
    main(sys.argv[1])
