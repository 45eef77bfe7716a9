"""A server with an admin endpoint, and just enough Thrift to keep it busy."""
import contextlib
import http.client
import re
import socket
import struct
import subprocess
import tempfile
import time
import unittest

from programs import program

HOST = "127.0.0.1"
PATIENCE = 60  # Seconds. Only a failing test waits this long.
FOREVER = 600_000  # Milliseconds, for a handler that is to stay stuck.

# Those of oddly-named-server, as they are shown.
ODD_SERVICE = "<img src=x onerror=\"document.title='run'\">\\n} 1"
ODD_POOL = '<b>a/b "é"\\\n\\xff</b>'


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def request(method, millis=None):
    argument = b"" if millis is None else struct.pack(">bhi", 8, 1, millis)
    message = struct.pack(">HHi", 0x8001, 1, len(method)) + method + bytes(4) + argument + b"\0"
    return struct.pack(">i", len(message)) + message


def unescape(label):
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], label)


class Case(unittest.TestCase):
    def serve(self, *flags, name="probe-server", **options):
        """Unless the test has ended it, the server must exit with status 0 on SIGTERM."""
        self.log = self.enterContext(tempfile.NamedTemporaryFile("r"))
        self.addCleanup(self.assert_no_sanitizer_report, self.log)
        with open(self.log.name, "a") as log:
            self.server = self.enterContext(subprocess.Popen(
                [program(name), "--port", "0", "--admin-port", "0", *flags], stdout=subprocess.PIPE, stderr=log,
                text=True, **options))
        self.addCleanup(self.stop)
        self.admin_port = int(self.server.stdout.readline().removeprefix(f"admin on {HOST}:"))
        self.port = int(self.server.stdout.readline().removeprefix(f"listening on {HOST}:"))

    def stop(self):
        if self.server.poll() is None:
            self.server.terminate()
            self.assertEqual(self.server.wait(PATIENCE), 0, self.log.read())

    def assert_no_sanitizer_report(self, log):
        log.seek(0)
        self.assertNotIn("Sanitizer", log.read())

    def kill_at_end(self):
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.kill)

    def connect(self, port):
        return self.enterContext(socket.create_connection((HOST, port), PATIENCE))

    def post(self, data):
        connection = self.connect(self.port)
        connection.sendall(data)
        return connection

    def call(self, data):
        connection = self.post(data)
        return connection.recv(struct.unpack(">i", connection.recv(4, socket.MSG_WAITALL))[0], socket.MSG_WAITALL)

    def ask(self, path, method="GET", body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.admin_port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def samples(self, name):
        lines = re.findall(rf"^{name}{{(.*)}} (\S+)$", self.ask("/metrics")[1], re.MULTILINE)
        return [({key: unescape(text) for key, text in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)}, float(value))
                for labels, value in lines]

    def metric(self, name, **wanted):
        """The sum of the samples that have these labels, or None if none has."""
        values = [value for labels, value in self.samples(name) if wanted.items() <= labels.items()]
        return sum(values) if values else None
