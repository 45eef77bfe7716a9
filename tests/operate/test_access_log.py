"""The access log: its lines, and what happens when they cannot be written."""
import base64
import contextlib
import datetime
import fcntl
import http.client
import json
import os
import pathlib
import re
import resource
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import unittest

from programs import run

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "admin"))
from endpoint import FOREVER, HOST, PATIENCE, Case, request, wait_until  # noqa: E402

DROPPED = "spry_server_access_log_dropped_lines_total"
ROOT = pathlib.Path(__file__).parent.parent.parent
TOOLS = ROOT / "build/tools/usr/sbin"
ROTATION = re.search(r"^/var/log/.*?^}\n", (ROOT / "docs/access-log.md").read_text(), re.MULTILINE | re.DOTALL)[0]
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ODD = "é€😀\u2028\x85\x9b2J\u202e"
NOTE = request(b"note")
LONG = request(b"\1" * 128)  # Its line is long, so few fill a buffer.


def parse(data):
    assert data.endswith(b"\n") or not data, data[-100:]
    return [json.loads(line.decode()) for line in data.split(b"\n")[:-1]]


class AccessLog(Case):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "access.log"

    def start(self, *flags, **options):
        self.serve("--access-log", self.path, "--io-threads", "2", *flags, **options)

    def lines(self):
        """All of them, since a drain flushes the log."""
        self.stop()
        return parse(self.path.read_bytes())

    def call_often(self, data, times):
        with socket.create_connection((HOST, self.port), PATIENCE) as connection, connection.makefile("rb") as replies:
            for batch in range(0, times, 50):
                count = min(50, times - batch)
                connection.sendall(data * count)
                for _ in range(count):
                    replies.read(struct.unpack(">i", replies.read(4))[0])

    def test_a_line_has_every_field(self):
        self.start()
        before = datetime.datetime.now(datetime.timezone.utc)
        connection = self.post(request(b"block", 20))
        reply_len = 4 + struct.unpack(">i", connection.recv(4, socket.MSG_WAITALL))[0]
        line, = self.lines()
        self.assertLess(abs(datetime.datetime.fromisoformat(line.pop("time")) - before).total_seconds(), PATIENCE)
        self.assertGreaterEqual(line.pop("handler_us"), 20_000)
        self.assertIn(line.pop("queue_us"), range(PATIENCE * 10**6))
        self.assertEqual(line, {
            "peer": "%s:%d" % connection.getsockname(), "identity": None, "service": "Probe", "method": "block",
            "oneway": False, "outcome": "ok", "reason": None, "request_bytes": len(request(b"block", 20)),
            "reply_bytes": reply_len, "trace_id": None})

    def test_each_call_has_one_line_however_it_ends(self):
        self.start("--max-message", "1k")
        for data in NOTE + request(b"fail"), request(b"refuse", 1), request(b"later", 20), request(b"No:ping"):
            self.call(data)
        with contextlib.suppress(ConnectionResetError):
            self.post(request(b"x" * 2000)).recv(1)
        lines = self.lines()
        seen = [(line["method"], line["outcome"], line["oneway"], line["handler_us"] is None) for line in lines]
        self.assertEqual(seen, [
            ("note", "ok", True, False), ("fail", "failed", False, False), ("refuse", "thrown", False, False),
            ("later", "ok", False, False), ("No:ping", "unknown_method", False, True),
            (None, "bad_request", False, True)])
        self.assertGreaterEqual(lines[3]["handler_us"], 20_000)

    def test_a_stock_service(self):
        self.start("--stubs", "cglib")
        self.call(NOTE + request(b"refuse", 1))
        self.assertEqual([(line["service"], line["method"], line["outcome"]) for line in self.lines()],
                         [("Probe", "note", "ok"), ("Probe", "refuse", "thrown")])

    def await_lines(self, count):
        wait_until(lambda: self.path.read_bytes().count(b"\n") == count)
        return parse(self.path.read_bytes())

    def occupy_worker(self, *flags):
        self.start("--workers", "1", *flags)
        self.kill_at_end()
        self.post(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_method_running", method="block") == 1)

    def test_a_rejected_call(self):
        self.occupy_worker("--queue", "0")
        self.call(request(b"ping"))
        line, = self.await_lines(1)
        self.assertEqual((line["method"], line["outcome"], line["reason"], line["handler_us"]),
                         ("ping", "overloaded", "pool_full", None))

    def test_calls_that_time_out_in_the_handler_and_in_the_queue(self):
        self.start("--workers", "1", "--task-timeout", "50ms", "--no-adaptive")
        self.kill_at_end()
        calls = 0
        while not self.metric("spry_method_running", method="block"):
            self.call(request(b"block", FOREVER))
            calls += 1
        self.call(request(b"ping"))
        *blocks, queued = self.await_lines(calls + 1)
        self.assertEqual({line["outcome"] for line in [*blocks, queued]}, {"timeout"})
        self.assertTrue(any(line["handler_us"] is not None for line in blocks))
        for line in *blocks, queued:
            self.assertGreaterEqual(line["queue_us"] + (line["handler_us"] or 0), 49_000)
        self.assertIsNone(queued["handler_us"])

    def test_any_bytes_in_a_name_stay_text(self):
        self.start()
        names = [b'"},{"\\', b"a\nb\r\0c\x7f", ODD.encode(), b"\xff\xc3(\xed\xa0\x80", b"\\u0041",
                 b"", b"\1" * 999, "€".encode() * 50]
        for name in names:
            self.call(request(name))
        self.assertEqual([line["method"] for line in self.lines()], [
            '"},{"\\', "a\nb\r\0c\x7f", ODD, "\ufffd\ufffd(\ufffd\ufffd\ufffd", "\\u0041", "", "\1" * 128, "€" * 42])
        self.assertTrue(self.path.read_text().replace("\n", "").isprintable())

    def post_http(self, data, password=b"", **headers):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)) as connection:
            login = base64.b64encode(b'al"ice:' + password).decode()
            connection.request("POST", "/", data[4:], {"Authorization": f"Basic {login}", **headers})
            return connection.getresponse().status

    def test_the_trace_id_of_calls_that_run_are_unknown_or_time_out(self):
        self.start()
        self.kill_at_end()
        parent = f"00-{TRACE}-00f067aa0ba902b7-01"
        for data in request(b"ping"), request(b"nobody"), request(b"later", FOREVER):
            self.post_http(data, traceparent=parent, **({"client_timeout": "20"} if b"later" in data else {}))
        self.assertEqual([(line["outcome"], line["trace_id"]) for line in self.await_lines(3)],
                         [("ok", TRACE), ("unknown_method", TRACE), ("timeout", TRACE)])

    def test_the_identity_of_each_kind_of_login(self):
        (self.folder / "users").write_text('al"ice:secret\nbob:word\n')
        (self.folder / "password").write_text("word")
        self.start("--login", "plain,basic", "--login-file", self.folder / "users")
        tries = (b"ping", b"secret"), (b"nobody", b"secret"), (b"ping", b"wrong")
        self.assertEqual([self.post_http(request(method), password) for method, password in tries], [200, 200, 401])
        self.call(request(b"add"))
        address = f"{HOST}:{self.port}?sasl=plain&user=bob&password-file={self.folder}/password"
        called = run("spry", "call", address, "ping")
        self.assertEqual(called.returncode, 0, called.stderr)
        seen = [(line["identity"], line["method"], line["outcome"]) for line in self.lines()]
        self.assertEqual(seen[:4] + seen[-1:], [
            ('al"ice', "ping", "ok"), ('al"ice', "nobody", "unknown_method"), (None, None, "refused"),
            (None, "add", "refused"), ("bob", "ping", "ok")])

    def test_the_identity_of_a_certificate(self):
        files = ROOT / os.environ["SPRY_BIN"] / "../certificates"
        self.start("--tls-cert", files / "server.pem", "--tls-key", files / "server.key", "--tls-client-ca",
                   files / "ca.pem", "--tls-allow-plain")
        context = ssl.create_default_context(cafile=files / "ca.pem")
        context.load_cert_chain(files / "client.pem", files / "client.key")
        with context.wrap_socket(self.connect(self.port), server_hostname=HOST) as connection:
            connection.sendall(request(b"ping"))
            connection.recv(1)
        self.call(request(b"noted"))
        self.assertEqual({line["method"]: line["identity"] for line in self.lines()},
                         {"ping": "URI:spiffe://spry.test/client", "noted": None})

    def test_lines_for_a_folder_that_is_gone_are_counted(self):
        self.start()
        shutil.rmtree(self.folder)
        self.call(request(b"ping"))
        wait_until(lambda: self.metric(DROPPED) == 1)
        self.folder.mkdir()
        self.call(request(b"noted"))
        self.assertEqual([line["method"] for line in self.lines()], ["noted"])

    def test_a_full_disk_drops_whole_lines(self):
        self.start()
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
        self.call_often(request(b"ping"), 100)
        wait_until(lambda: self.metric(DROPPED) + self.path.read_bytes().count(b"\n") == 100)
        dropped = self.metric(DROPPED)
        self.assertGreater(dropped, 80)
        resource.prlimit(self.server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.call(request(b"noted"))
        lines = self.lines()
        self.assertEqual((len(lines), lines[-1]["method"]), (101 - dropped, "noted"))

    def test_a_fifo_whose_reader_comes_late_and_then_stalls(self):
        os.mkfifo(self.path)
        self.start()
        self.call(request(b"ping"))
        wait_until(lambda: self.metric(DROPPED) == 1)
        with open(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
            self.call_often(LONG, 6000)
            dropped = self.metric(DROPPED)
            self.assertGreater(dropped, 1)
            fcntl.fcntl(reader, fcntl.F_SETFL, 0)
            for _ in range(6001 - int(dropped)):
                self.assertEqual(json.loads(reader.readline())["method"], "\1" * 128)
            self.stop()
            self.assertEqual(reader.read(), b"")

    def test_stdout_that_nobody_reads_holds_up_neither_calls_nor_the_exit(self):
        self.serve("--access-log", "-")
        self.call_often(LONG, 500)
        self.stop()
        self.assertIn(len(parse(self.server.stdout.buffer.read())), range(1, 500))
        self.assertIn("its last lines may be lost", pathlib.Path(self.log.name).read_text())

    def rotate(self, rules):
        (self.folder / "rules").write_text(rules.replace("/var/log/store", str(self.folder)))
        (self.folder / "rules").chmod(0o644)
        logrotate = shutil.which("logrotate", path=f"{os.environ['PATH']}:/usr/sbin:{TOOLS}")
        self.assertTrue(logrotate, "logrotate is not installed")
        subprocess.run([logrotate, "--force", "--state", self.folder / "state", self.folder / "rules"], check=True)

    def test_logrotate(self):
        for way in "create", "copytruncate", "nocreate":
            self.path.unlink(missing_ok=True)
            self.start()
            self.call(request(b"ping"))
            self.await_lines(1)
            self.rotate(ROTATION.replace("create", way))
            calls = 0
            while not calls or not self.path.exists():
                self.call(request(b"noted"))
                calls += 1
            new = self.lines()
            old = parse((self.folder / "access.log.1").read_bytes())
            self.assertEqual([line["method"] for line in old + new], ["ping"] + ["noted"] * calls)
            self.assertTrue(new)

    def test_a_path_that_cannot_be_opened_fails_the_start(self):
        done = run("probe-server", "--port", "0", "--access-log", self.folder / "absent" / "log")
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"cannot open the access log {self.folder}/absent/log: No such file", done.stderr)


if __name__ == "__main__":
    unittest.main()
