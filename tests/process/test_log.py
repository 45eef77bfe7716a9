"""A server whose stderr is a full pipe that nobody reads."""
import contextlib
import http.client
import os
import pathlib
import re
import tempfile
import unittest

from probe import PATIENCE, Case, connect

TOKEN = "0123456789abcdef" * 2
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/x-www-form-urlencoded"}
LIBRARY = "base pool wire net server client cglib".split()


class StuckStderr(Case):
    def setUp(self):
        reading, writing = os.pipe()
        self.log = self.enterContext(open(reading, errors="replace"))
        os.set_blocking(writing, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writing, b"\n" * 4096)
        os.set_blocking(writing, True)
        token = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()), "token")
        token.touch(0o600)
        token.write_text(TOKEN)
        self.server = self.serve("--io-threads", "1", "--admin-token-file", token, stderr=writing)
        os.close(writing)

    def ask(self, method, path, body=None):
        admin = http.client.HTTPConnection("127.0.0.1", self.server.admin_port, timeout=PATIENCE)
        with contextlib.closing(admin):
            admin.request(method, path, body, HEADERS)
            response = admin.getresponse()
            text = response.read().decode()
        self.assertEqual(response.status, 200, text)
        return text

    def resize(self, places):
        self.ask("POST", "/pools/thrift-worker", f"max_queued={places}")

    def test_loop_that_warns_serves_on_and_sigterm_ends_the_process(self):
        with connect(self.server.port) as peer:
            peer.sendall(b"\xff" * 16)
            while peer.recv(4096):
                pass
        self.assert_serves(self.server)
        self.assert_ends_on_sigterm(self.server)

    def test_every_line_is_logged_in_order_or_counted(self):
        for places in range(1, 401):
            self.resize(places)
        dropped = int(re.search(r"^spry_log_dropped_lines_total\S* (\d+)$", self.ask("GET", "/metrics"), re.M)[1])
        self.assertGreater(dropped, 0)

        logged = []
        while f"{dropped} lines were dropped" not in (line := self.log.readline()):
            self.assertTrue(line)
            logged += re.findall(r"resized the pool .* max_queued=(\d+)$", line)
        self.assertEqual(logged, [str(places) for places in range(1, 401 - dropped)])

        self.resize(777)
        self.assert_ends_on_sigterm(self.server)
        self.assertIn("777", self.log.read())


class Sources(unittest.TestCase):
    def test_only_the_log_thread_calls_glibs_logging(self):
        direct = re.compile(r"\bg_(warning|message|critical|info|debug|log|printerr)\(")
        callers = [str(path) for folder in LIBRARY for path in pathlib.Path(folder).rglob("*.[ch]")
                   if direct.search(path.read_text())]
        self.assertEqual(callers, ["base/log.c"], "log with base/log.h, which never waits")


if __name__ == "__main__":
    unittest.main()
