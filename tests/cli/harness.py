"""Runs `spry`, and servers for it to call."""
import contextlib
import json
import logging
import os
import pathlib
import pty
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
import unittest

from programs import program, serving
from thrift.protocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

HERE = pathlib.Path(__file__).resolve().parent
PROBE = HERE.parents[1] / "examples/probe/probe.thrift"
FAMILY = HERE / "family.thrift"
FAILURE, USAGE, THROWN, SERVER, TRANSPORT, TIMEOUT = range(1, 7)

logging.disable()


def command(*arguments):
    return [program("spry"), *(json.dumps(each) if isinstance(each, dict) else each for each in arguments)]


def spry(*arguments, **options):
    """Decoding is strict, so all output is also checked to be UTF-8."""
    return subprocess.run(command(*arguments), **{"stdout": subprocess.PIPE, **options}, stderr=subprocess.PIPE,
                          encoding="utf-8", timeout=120)


@contextlib.contextmanager
def on_terminal(*arguments):
    """Yields the process, and a function that reads its terminal up to some text, or to the end."""
    terminal, its_end = pty.openpty()

    def read(until=None):
        seen = b""
        with contextlib.suppress(OSError):
            while until is None or until not in seen:
                seen += os.read(terminal, 4096)
        return seen.decode().replace("\r\n", "\n")

    with subprocess.Popen(command(*arguments), stdout=its_end, stderr=its_end) as process:
        os.close(its_end)
        try:
            yield process, read
        finally:
            process.kill()
            os.close(terminal)


@contextlib.contextmanager
def spry_server(name, *flags):
    with serving(name, *flags) as port:
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@contextlib.contextmanager
def socket_server(converse):
    """Calls `converse` with each connection, on a thread of its own."""
    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 512

        def finish_request(self, request, _):
            with contextlib.suppress(OSError, TTransport.TTransportException):
                converse(request)

    with Server(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def apache_server(processor, transports=TTransport.TFramedTransportFactory(),
                  protocols=TBinaryProtocol.TBinaryProtocolFactory()):
    def converse(connection):
        link = TSocket.TSocket()
        link.setHandle(connection)
        protocol = protocols.getProtocol(transports.getTransport(link))
        while True:
            processor.process(protocol, protocol)
    return socket_server(converse)


def raw_server(answer, message_type=2):
    """Framed and binary. `answer` turns the bytes of the arguments into those of the result."""
    def converse(connection):
        with connection.makefile("rb") as requests:
            while size := requests.read(4):
                message = requests.read(int.from_bytes(size, "big"))
                body = 12 + int.from_bytes(message[4:8], "big")
                reply = bytes([0x80, 1, 0, message_type]) + message[4:body] + answer(message[body:])
                connection.sendall(struct.pack(">I", len(reply)) + reply)
    return socket_server(converse)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def output(self, *arguments, **options):
        done = spry(*arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def result(self, *arguments, **options):
        return json.loads(self.output("call", *arguments, **options))

    def refused(self, status, text, *arguments, **options):
        done = spry(*arguments, **options)
        self.assertIn(text, done.stderr)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error|CRITICAL")  # A sanitizer exits with 1 too.
        self.assertEqual((done.returncode, done.stdout or ""), (status, ""), done.stderr)
        return done.stderr
