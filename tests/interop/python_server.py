"""Serves Probe with Apache's Python library, in the protocol named. Prints its address, and ends with its stdin."""
import logging
import sys
import threading

from probe import Probe
from probe.ttypes import Refused
from thrift.protocol import TBinaryProtocol, TCompactProtocol
from thrift.server import TServer
from thrift.transport import TSocket, TTransport

PROTOCOLS = {"binary": TBinaryProtocol.TBinaryProtocolFactory, "compact": TCompactProtocol.TCompactProtocolFactory}


class Handler:
    total = 0

    def echo(self, data):
        return data

    def add(self, a, b):
        return a + b

    def mirror(self, batch):
        return batch

    def refuse(self, code):
        raise Refused(code, "refused")

    def fail(self):
        raise RuntimeError("it was asked to")

    def note(self, amount):
        self.total += amount

    def noted(self):
        return self.total


class AnnouncingSocket(TSocket.TServerSocket):
    def listen(self):
        super().listen()
        print("%s:%d" % self.handle.getsockname(), flush=True)


logging.disable()
server = TServer.TThreadedServer(Probe.Processor(Handler()), AnnouncingSocket("127.0.0.1", 0),
                                 TTransport.TFramedTransportFactory(), PROTOCOLS[sys.argv[1]](), daemon=True)
threading.Thread(target=server.serve, daemon=True).start()
sys.stdin.read()
