"""The example programs, as a user runs them."""
import socket
import struct
import subprocess
import unittest

from programs import program, run, serving

SERVERS = ["demo-server", "probe-server", "calculator-server", "glib-daemon"]


def journal_call(method, line):
    header = struct.pack(">Ii", 0x80010001, len(method)) + method + struct.pack(">i", 0)
    body = header + struct.pack(">bhi", 11, 1, len(line)) + line + b"\0"
    return struct.pack(">i", len(body)) + body


class Programs(unittest.TestCase):
    def assert_refused(self, result, cause):
        self.assertEqual(result.returncode, 1)
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assertIn(cause, result.stderr)

    def test_tutorial_prints_what_its_page_says(self):
        with serving("calculator-server") as port:
            result = run("calculator-client", f"127.0.0.1:{port}")
        self.assertEqual((result.returncode, result.stdout), (0, "1/4 = 0.25\n1/0 is undefined: division by zero\n"))
        with open("docs/tutorial.md", encoding="utf-8") as page:
            self.assertIn(result.stdout, page.read())

    def test_returning_from_main_runs_every_callback_once(self):
        with serving("probe-server") as port:
            result = run("../tests/pending-at-exit", f"127.0.0.1:{port}")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(sorted(map(int, result.stdout.split())), list(range(110)))

    def test_glib_daemon_writes_every_line_in_order_before_it_ends(self):
        lines = [f"rad {i} åt\n".encode() for i in range(1000)]
        calls = [journal_call(b"append" if i % 100 else b"post", line[:-1]) for i, line in enumerate(lines)]
        with subprocess.Popen([program("glib-daemon"), "--port", "0"], stdout=subprocess.PIPE) as daemon:
            try:
                port = int(daemon.stdout.readline().rsplit(b":", 1)[1])
                with socket.create_connection(("127.0.0.1", port)) as peer:
                    peer.sendall(b"".join(calls) + journal_call(b"post", b"two\nlines"))
                    peer.shutdown(socket.SHUT_WR)
                    written = daemon.stdout.readline()
                    daemon.terminate()
                    written += daemon.stdout.read()
                self.assertEqual(daemon.wait(), 0)
            finally:
                daemon.kill()
        self.assertEqual(written, b"".join(lines) + b"two\n\tlines\n")

    def test_help_lists_flags_and_commands(self):
        for name in SERVERS:
            self.assertIn("--workers=N", run(name, "--help").stdout)
        self.assertIn("put KEY VALUE", run("demo-client", "--help").stdout)

    def test_bad_flag_gets_one_message(self):
        for name in SERVERS:
            self.assert_refused(run(name, "--port", "0", "--workers", "many"), "--workers")
            self.assert_refused(run(name, "--port", "0", "--wrokers"), "--wrokers")
        self.assert_refused(run("probe-server", "--port", "0", "--stubs", "other"), "--stubs")
        self.assert_refused(run("demo-client", "--address", "nowhere", "get", "a"), "HOST:PORT")

    def test_port_in_use_gets_one_message(self):
        with serving("demo-server") as port:
            for name in SERVERS:
                self.assert_refused(run(name, "--port", str(port)), f"127.0.0.1:{port}: Address already in use")

    def test_text_beyond_ascii_comes_back(self):
        with serving("demo-server") as port:
            client = ("demo-client", "--address", f"127.0.0.1:{port}")
            run(*client, "put", "clé", "-värde ✓")
            self.assertEqual(run(*client, "get", "clé").stdout, "-värde ✓\n")


if __name__ == "__main__":
    unittest.main()
