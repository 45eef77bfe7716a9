"""examples/daemon, which binds, calls daemon() and so moves to /, and then serves with the files that it was given."""
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
import urllib.request

from certificates import VALID, Certificates
from programs import program

PATIENCE = 60  # Seconds. Only a failing test waits this long.
IDL = pathlib.Path("examples/tutorial/calculator.thrift").resolve()
SETTINGS = """
unix = app.sock
tls-cert = server.pem
tls-key = server.key
login = plain
login-file = users
access-log = calls.log
admin-port = 0
admin-token-file = token
"""


class Daemon(unittest.TestCase):
    def setUp(self):
        """The folder's path is too long for the address of a Unix socket."""
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())).resolve() / ("é" * 60)
        self.folder.mkdir()

    def launch(self, *flags):
        return self.enterContext(subprocess.Popen([program("calculator-daemon"), *flags], cwd=self.folder, text=True,
                                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT))

    def stop(self):
        if self.pid:
            os.kill(self.pid, signal.SIGTERM)
        self.pid = None

    def divide(self, password):
        address = "unix:app.sock?sasl=plain&user=alice&ca=server.pem"
        return subprocess.run([program("spry"), "call", "--idl", IDL, f"thrift+tls://{address}", "divide",
                               '{"a": 1, "b": 4}'], cwd=self.folder, env={**os.environ, "SPRY_PASSWORD": password},
                              capture_output=True, text=True)

    def test_it_serves_and_its_relative_paths_hold(self):
        Certificates(self.folder).sign("server", "server", "server", VALID)
        for name, text in ("app.conf", SETTINGS), ("users", "alice:first\n"), ("token", "secret\n"):
            (self.folder / name).write_text(text)
        launcher = self.launch("--config", "app.conf")
        self.pid = int(launcher.stdout.readline().removeprefix("running as process "))
        self.addCleanup(self.stop)
        self.assertEqual((launcher.wait(PATIENCE), os.readlink(f"/proc/{self.pid}/cwd")), (0, "/"))
        admin = launcher.stdout.readline().split()[-1]
        self.assertEqual(launcher.stdout.readline(), f"listening on unix:{self.folder}/app.sock\n")

        (self.folder / "users").write_text("alice:second\n")
        renewed = Certificates(self.folder / "new")
        renewed.folder.mkdir()
        renewed.sign("server", "server", "server", VALID)
        shutil.copytree(renewed.folder, self.folder, dirs_exist_ok=True)
        self.assertTrue(any("now using the TLS certificate" in line for line in launcher.stdout))
        done = self.divide("second")
        self.assertEqual((done.stdout, done.stderr), ("0.25\n", ""))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{admin}/metrics") as page:
            self.assertIn('spry_pool_submitted_total{pool="thrift-worker"} 1\n', page.read().decode())

        self.stop()
        self.assertNotRegex(launcher.stdout.read(), "Sanitizer|runtime error")
        self.assertIn('"divide"', (self.folder / "calls.log").read_text())
        self.assertFalse((self.folder / "app.sock").exists())

    def test_a_port_that_is_taken_fails_the_launch(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            launcher = self.launch("--port", str(taken.getsockname()[1]))
            self.assertIn("Address already in use", launcher.stdout.read())
            self.assertEqual(launcher.wait(PATIENCE), 1)


if __name__ == "__main__":
    unittest.main()
