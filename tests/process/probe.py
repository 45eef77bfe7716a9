"""A probe-server as a process of its own, and just enough Thrift and HTTP to see whether it serves."""
import socket
import struct
import subprocess
import unittest

from programs import program

PATIENCE = 20  # Seconds. Only a failing test waits this long.
REPLY = 2


def request(name, fields=b""):
    message = struct.pack(">HHi", 0x8001, 1, len(name)) + name.encode() + bytes(4) + fields + b"\0"
    return struct.pack(">I", len(message)) + message


def read_reply(peer):
    """Returns the type of the message, or None if the server closed the connection."""
    with peer.makefile("rb") as stream:
        frame = stream.read(int.from_bytes(stream.read(4), "big"))
    return frame[3] if frame else None


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


class Case(unittest.TestCase):
    def serve(self, *flags, **options):
        command = [program("probe-server"), "--host", "127.0.0.1", "--port", "0", "--admin-port", "0", *flags]
        server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        self.addCleanup(server.kill)
        server.admin_port, server.port = (int(server.stdout.readline().rsplit(b":", 1)[1]) for _ in range(2))
        return server

    def assert_serves(self, server):
        with connect(server.port) as peer:
            peer.sendall(request("ping"))
            self.assertEqual(read_reply(peer), REPLY)

    def assert_ends_on_sigterm(self, server):
        server.terminate()
        self.assertEqual(server.wait(PATIENCE), 0)
