"""ThriftTest on Apache's Python library. test_cross.py says what a peer does."""
import sys

import wiring
from cross import ThriftTest
from cross.ttypes import Insanity, Numberz, Xception, Xception2, Xtruct
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer


class Handler:
    def __getattr__(self, method):
        return lambda thing=None: thing

    def testMapMap(self, hello):
        return {-4: {n: n for n in range(-4, 0)}, 4: {n: n for n in range(1, 5)}}

    def testInsanity(self, argument):
        return {1: {Numberz.TWO: argument, Numberz.THREE: argument}, 2: {Numberz.SIX: Insanity()}}

    def testMulti(self, *args):
        return Xtruct("Hello2", *args[:3])

    def testException(self, arg):
        if arg == "Xception":
            raise Xception(1001, arg)
        if arg == "TException":
            raise RuntimeError(arg)

    def testMultiException(self, arg0, arg1):
        if arg0 == "Xception":
            raise Xception(1001, "This is an Xception")
        if arg0 == "Xception2":
            raise Xception2(2002, Xtruct("This is an Xception2"))
        return Xtruct(arg1)


def relay(wire, place):
    protocol, client = wiring.connect(wire, place, "ThriftTest", ThriftTest.Client)
    for call in iter(input, ""):
        request, reply = TMemoryBuffer(bytes.fromhex(call)), TMemoryBuffer()
        ThriftTest.Processor(client).process(TBinaryProtocol(request), TBinaryProtocol(reply))
        print(reply.getvalue().hex(), flush=True)
    protocol.trans.close()


if __name__ == "__main__":
    for job in wiring.jobs():
        if sys.argv[1] == "server":
            wiring.serve(*job, "ThriftTest", ThriftTest.Processor(Handler()))
        else:
            relay(*job)
