"""A probe-server whose log can be read, and Thrift by hand in each transport."""
import collections
import contextlib
import os
import socket
import struct
import subprocess
import threading
import time
import unittest
import zlib

from programs import program

PATIENCE = 60  # Seconds. Only a failing test waits this long.
CALL, REPLY, EXCEPTION, ONEWAY = 1, 2, 3, 4

Reply = collections.namedtuple("Reply", "type name seqid body")
Response = collections.namedtuple("Response", "status headers body")
HeaderFrame = collections.namedtuple("HeaderFrame", "flags sequence message")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


class Server:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.log = ""
        self.reader = threading.Thread(target=self.read_log)
        self.reader.start()
        line = self.process.stdout.readline().strip()
        if line.startswith("admin on "):
            self.admin_port = int(line.rsplit(":", 1)[1])
            line = self.process.stdout.readline().strip()
        self.address = line.removeprefix("listening on ")

    @property
    def port(self):
        return int(self.address.rsplit(":", 1)[1])

    def read_log(self):
        for line in self.process.stderr:
            self.log += line

    def await_log(self, text):
        try:
            wait_until(lambda: text in self.log)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in the log: {self.log!r}") from None

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def stop(self):
        """Returns the exit status. The log is then complete."""
        self.process.terminate()
        return self.wait()

    def wait(self):
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.reader.join()
            self.process.stdout.close()
            self.process.stderr.close()


class Case(unittest.TestCase):
    def launch(self, command, **options):
        """The server must exit with status 0, by the end of the test or on SIGTERM then."""
        server = Server(command, **options)
        self.addCleanup(lambda: self.assertEqual(server.stop(), 0, server.log))
        return server

    def serve(self, *flags, **options):
        return self.launch([program("probe-server"), "--port", "0", *flags], **options)

    def connect(self, server, host="127.0.0.1", source=None):
        return self.enterContext(socket.create_connection((host, server.port), PATIENCE, source and (source, 0)))

    def ask_admin(self, server, request):
        with socket.create_connection(("127.0.0.1", server.admin_port), PATIENCE) as peer:
            peer.sendall(request)
            return read_response(peer)

    def assert_serves(self, peer):
        peer.sendall(framed(add(2, 3)))
        self.assertEqual(read_framed(peer), Reply(REPLY, "add", 0, i64(0, 5) + b"\0"))

    def assert_error(self, reply, text):
        self.assertEqual(reply.type, EXCEPTION)
        self.assertIn(text.encode(), reply.body)

    def assert_closed(self, peer):
        with contextlib.suppress(ConnectionResetError):
            self.assertEqual(peer.recv(1), b"")


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def send_until_closed(peer, data):
    with contextlib.suppress(ConnectionError):
        peer.sendall(data)


# The binary protocol.

def i32(field, value):
    return struct.pack(">bhi", 8, field, value)


def i64(field, value):
    return struct.pack(">bhq", 10, field, value)


def binary(field, data):
    return struct.pack(">bhi", 11, field, len(data)) + data


def message(name, fields=b"", seqid=0, kind=CALL):
    return struct.pack(">HHi", 0x8001, kind, len(name)) + name.encode() + struct.pack(">i", seqid) + fields + b"\0"


def add(a, b, seqid=0):
    return message("add", i64(1, a) + i64(2, b), seqid)


def echo(data):
    return message("echo", binary(1, data))


def parse(data):
    kind, length = struct.unpack_from(">xxHi", data)
    return Reply(kind, data[8:8 + length].decode(), *struct.unpack_from(">i", data, 8 + length), data[12 + length:])


# The transports.

def read(peer, size):
    data = bytearray()
    while len(data) < size:
        piece = peer.recv(size - len(data))
        assert piece, f"the connection closed after {bytes(data[:200])!r}"
        data += piece
    return bytes(data)


def read_number(peer):
    return int.from_bytes(read(peer, 4), "big")


def framed(data):
    return struct.pack(">I", len(data)) + data


def read_framed(peer):
    return parse(read(peer, read_number(peer)))


def read_unframed(peer):
    """Follows only fields of the types above."""
    start = read(peer, 8)
    data = start + read(peer, int.from_bytes(start[4:], "big") + 4)
    while (kind := read(peer, 1)) != b"\0":
        field = read(peer, 10 if kind == b"\x0a" else 6)
        data += kind + field + (read(peer, int.from_bytes(field[2:], "big")) if kind == b"\x0b" else b"")
    return parse(data + kind)


def theader(data, pairs=(), flags=0, sequence=0, deflate=False):
    """Each count and length must be under 128."""
    header = (b"\0\1\1" if deflate else b"\0\0") + bytes([1, len(pairs)])
    header += b"".join(bytes([len(text)]) + text.encode() for pair in pairs for text in pair)
    header += bytes(-len(header) % 4)
    fixed = struct.pack(">HHIH", 0x0fff, flags, sequence, len(header) // 4)
    return framed(fixed + header + (zlib.compress(data) if deflate else data))


def read_theader(peer):
    frame = read(peer, read_number(peer))
    flags, sequence, words = struct.unpack_from(">xxHIH", frame)
    return HeaderFrame(flags, sequence, parse(frame[10 + 4 * words:]))


def post(data, headers=b""):
    return b"POST / HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(data), data)


def chunked(data, size=4096):
    chunks = [data[at:at + size] for at in range(0, len(data), size)] + [b""]
    return (b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
            + b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks))


def read_response(peer):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += read(peer, 1)
    status, *lines = head.decode().strip().split("\r\n")
    headers = {name.title(): value for name, value in (line.split(": ", 1) for line in lines)}
    return Response(int(status.split()[1]), headers, read(peer, int(headers.get("Content-Length", 0))))


# Name: how to wrap a message, and how to read the reply.
TRANSPORTS = {
    "framed": (framed, read_framed),
    "unframed": (bytes, read_unframed),
    "theader": (theader, lambda peer: read_theader(peer).message),
    "zlib": (lambda data: theader(data, deflate=True), lambda peer: read_theader(peer).message),
    "http": (post, lambda peer: parse(read_response(peer).body)),
    "chunked": (chunked, lambda peer: parse(read_response(peer).body)),
}
