"""A client with default options, against Apache's servers that serve only a few connections at a time."""
import collections
import contextlib
import multiprocessing
import pathlib
import subprocess
import tempfile
import time
import unittest

from ledger import Ledger
from programs import program
from thrift.protocol.TBinaryProtocol import TBinaryProtocolFactory
from thrift.server import THttpServer, TServer
from thrift.transport import TSocket, TTransport

TIMEOUT = ("--timeout-ms", "10000")


class Handler:
    def __init__(self, path):
        self.file = path.open("ab", buffering=0)

    def record(self, number):
        time.sleep(0.001)
        self.file.write(b"%d\n" % number)

    look = post = record


def framed(server_class, processor):
    listener = TSocket.TServerSocket("127.0.0.1", 0)
    listener.listen()
    listener.listen = lambda: None
    server = server_class(processor, listener, TTransport.TFramedTransportFactory(), TBinaryProtocolFactory())
    server.threads = 2
    return server, listener.handle, "thrift"


def simple(processor):
    return framed(TServer.TSimpleServer, processor)


def two_threads(processor):
    return framed(TServer.TThreadPoolServer, processor)


def http(processor):
    """Closes after each response, and has a backlog of five."""
    server = THttpServer.THttpServer(processor, ("127.0.0.1", 0), TBinaryProtocolFactory())
    server.httpd.RequestHandlerClass.log_message = lambda *_: None
    return server, server.httpd.socket, "http"


def http_keep_alive(processor):
    server, listener, scheme = http(processor)
    server.httpd.RequestHandlerClass.protocol_version = "HTTP/1.1"
    server.httpd.RequestHandlerClass.disable_nagle_algorithm = True
    return server, listener, scheme


SERVERS = simple, two_threads, http, http_keep_alive


def await_true(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


class FewConnections(unittest.TestCase):
    @contextlib.contextmanager
    def client_of(self, make, *flags):
        """Afterwards every call must have succeeded, and run once."""
        with self.subTest(server=make.__name__, flags=flags), tempfile.TemporaryDirectory() as folder:
            ran, self.log = pathlib.Path(folder, "ran"), pathlib.Path(folder, "client")
            self.log.touch()
            handler = Handler(ran)
            server, listener, scheme = make(Ledger.Processor(handler))
            serving = multiprocessing.get_context("fork").Process(target=server.serve)
            with handler.file, listener:
                address = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
                serving.start()
            try:
                with subprocess.Popen([program("fleet-ledger"), self.log, address, *TIMEOUT, *flags],
                                      stdin=subprocess.PIPE) as client:
                    yield
                self.assertEqual(client.returncode, 0)
                calls = self.log.read_text().splitlines()
                self.assertEqual([call for call in calls if not call.endswith(" ok")][:3], [])
                await_true(lambda: len(ran.read_text().split()) >= len(calls))
                self.assertEqual(collections.Counter(ran.read_text().split()),
                                 collections.Counter(call.split()[0] for call in calls))
            finally:
                serving.kill()
                serving.join()

    def await_calls(self, count):
        await_true(lambda: self.log.read_text().count("\n") >= count)
        self.assertGreaterEqual(self.log.read_text().count("\n"), count)

    def test_burst(self):
        for make in SERVERS:
            for methods in "record", "record,record,post":
                with self.client_of(make, "--burst", "40", "--only", methods):
                    self.await_calls(40)

    def test_steady_load(self):
        for make in SERVERS:
            for methods in "record", "record,record,record,post":
                with self.client_of(make, "--only", methods):
                    self.await_calls(600)


if __name__ == "__main__":
    unittest.main(warnings="ignore")
