"""The admin endpoint, as Prometheus, a balancer, an operator and a careless client see it."""
import contextlib
import csv
import os
import re
import resource
import socket
import subprocess
import tempfile
import unittest
import urllib.parse

from certificates import VALID, Certificates
from endpoint import FOREVER, HOST, ODD_POOL, ODD_SERVICE, Case, request, wait_until
from programs import run

TOKEN = "s3cr3t and more"
WORKERS = "/pools/thrift-worker"


class Metrics(Case):
    def test_promtool_finds_nothing_even_with_odd_names(self):
        self.serve(name="oddly-named-server")
        check = subprocess.run(["promtool", "check", "metrics"], input=self.ask("/metrics")[1], text=True,
                               capture_output=True)
        self.assertEqual((check.returncode, check.stdout + check.stderr), (0, ""))
        self.assertEqual(self.metric("spry_method_calls_total", service=ODD_SERVICE, outcome="ok"), 2)
        self.assertEqual(self.metric("spry_pool_submitted_total", pool=ODD_POOL), 2)
        self.assertEqual(self.metric("spry_pool_max_threads", pool="one#2"), float("inf"))

    def test_the_manual_lists_exactly_the_metrics_there_are(self):
        made = Certificates(self.enterContext(tempfile.TemporaryDirectory()))
        made.sign("server", "server", "server", VALID)
        self.serve(*made.server_flags(), "--tls-allow-plain", "--access-log", os.devnull, name="oddly-named-server")
        exported = {line.split()[2] for line in self.ask("/metrics")[1].splitlines() if line.startswith("# TYPE")}
        with open("docs/metrics.md", encoding="utf-8") as manual:
            listed = {name for line in manual if line.startswith("| `spry_")
                      for name in line.split("|")[1].split("`")[1::2] if "(" not in name}
        self.assertEqual(listed, exported)

    def test_each_client_has_its_own_series(self):
        self.serve(name="oddly-named-server")
        address = f"127.0.0.1:{self.port}"
        self.assertEqual(self.samples("spry_client_sent_total"),
                         [({"client": address + suffix, "backend": address}, 1) for suffix in ("", "#2")])

    def test_a_peer_chooses_no_label_and_methods_appear_when_called(self):
        self.serve()
        for name in b"chosen-by-peer", b"chosen-by-peer:ping", b'a"} 1\nchosen-by-peer':
            self.call(request(name))
        self.assertNotIn("chosen-by-peer", self.ask("/metrics")[1])
        self.assertEqual(self.metric("spry_server_unknown_calls_total"), 3)
        self.assertIsNone(self.metric("spry_method_calls_total"))

    def test_buckets_hold_the_times(self):
        for stubs in "native", "cglib":
            self.serve("--stubs", stubs)
            self.call(request(b"block", 70))
            buckets = {float(labels["le"]): n for labels, n in self.samples("spry_method_handler_seconds_bucket")}
            seconds = self.metric("spry_method_handler_seconds_sum", method="block")
            self.assertGreaterEqual(seconds, 0.07)
            self.assertEqual(buckets, {bound: seconds <= bound for bound in buckets})
            self.assertEqual(len(buckets), 16)
            self.stop()


class Overload(Case):
    def wait_for_diagnosis(self, part, meanwhile=lambda: None):
        def says_so():
            meanwhile()
            return part in self.ask("/diagnosis")[1]

        wait_until(says_so)

    def test_a_stuck_method_is_named_as_held_back(self):
        self.serve("--workers", "20", "--slow-handler", "none")
        self.kill_at_end()

        def call_both():
            self.call(request(b"ping"))
            self.post(request(b"block", FOREVER))

        self.wait_for_diagnosis("; calls to Probe.block are held back", call_both)
        wait_until(lambda: "Probe.block are held back" in self.log.read())

    def test_a_greedy_host_is_named_in_the_diagnosis_and_in_no_label(self):
        self.serve("--workers", "1", "--queue", "6")
        self.kill_at_end()
        for _ in range(8):
            greedy = self.enterContext(socket.create_connection((HOST, self.port), source_address=("127.0.0.2", 0)))
            greedy.sendall(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_method_overloads_total", reason="pool_full") == 1)
        self.post(request(b"block", FOREVER))
        self.wait_for_diagnosis("calls to Probe.block from 127.0.0.2 are held back")
        wait_until(lambda: self.metric("spry_method_overloads_total", reason="over_share") == 1)
        self.assertEqual(self.metric("spry_method_overloads_total"), 2)
        self.assertEqual(self.metric("spry_method_calls_total", outcome="overloaded"), 2)
        self.assertEqual(self.metric("spry_server_condition", condition="pool_saturated"), 1)
        self.assertEqual(self.metric("spry_server_condition"), 1)
        self.assertNotIn("127.0.0.2", self.ask("/metrics")[1])


class Routes(Case):
    def test_methods_and_paths(self):
        self.serve()
        self.assertEqual(self.ask("/healthz?from=balancer"), (200, "ok\n"))
        self.assertEqual(self.ask("/readyz", "OPTIONS"), (200, "ready\n"))
        self.assertEqual(self.ask("/metrics", "POST")[0], 405)
        self.assertEqual(self.ask(WORKERS + "?max_threads=1")[0], 405)
        self.assertEqual(self.ask("/nothing")[0], 404)
        connection = self.connect(self.admin_port)
        connection.sendall(b"HEAD /metrics HTTP/1.0\r\n\r\n")
        self.assertRegex(connection.recv(1 << 16, socket.MSG_WAITALL), rb"(?s)^HTTP/1.. 200 .*\r\n\r\n\Z")

    def test_it_answers_while_every_loop_is_stuck_and_through_the_drain(self):
        self.serve("--inline", "--io-threads", "2", "--drain-timeout", "none")
        self.kill_at_end()
        for _ in range(2):
            self.post(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_method_running", method="block", pool="") == 2)
        wait_until(lambda: self.metric("spry_server_loop_stall_seconds") > 0.1)
        wait_until(lambda: "the inline handler of Probe.block has held it" in self.ask("/diagnosis")[1])
        self.server.terminate()
        wait_until(lambda: self.ask("/readyz") == (503, "draining\n"))
        self.assertEqual(self.ask("/healthz")[0], 200)
        self.assertEqual(self.metric("spry_method_in_flight"), 2)
        self.assertRegex(self.ask("/diagnosis")[1], "^draining: ")
        self.assertEqual([call["state"] for call in self.calls()], ["running"] * 2)

    def calls(self):
        return list(csv.DictReader(self.ask("/calls")[1].splitlines(), delimiter="\t"))

    def test_it_lists_the_oldest_calls_in_flight(self):
        self.serve("--task-timeout", "100ms")
        self.kill_at_end()
        self.assertEqual(self.calls(), [])
        stuck = self.connect(self.port)

        def time_out():  # On a busy machine, one may time out before it starts.
            stuck.sendall(request(b"block", FOREVER))
            self.assertIn(b"timed out", stuck.recv(1000))
            return any(call["state"] == "running" for call in self.calls())

        wait_until(time_out)
        call = self.calls()[-1]
        self.assertEqual((call["method"], call["timed_out"], call["peer"]),
                         ("Probe.block", "yes", "%s:%d" % stuck.getsockname()))
        self.assertGreaterEqual(int(call["age_ms"]), 100)
        with open(f"/proc/{self.server.pid}/task/{call['thread_id']}/comm") as name:
            self.assertRegex(name.read(), "^thrift-worker-")

    def test_the_list_of_calls_is_bounded(self):
        self.serve()
        self.kill_at_end()
        self.post(request(b"later", FOREVER) * 1100)
        wait_until(lambda: self.ask("/calls")[1].endswith("\tProbe.later\n# and 100 younger\n"))
        self.assertEqual(len(self.calls()), 1001)

    def test_bad_options_are_named(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        empty = self.enterContext(tempfile.NamedTemporaryFile()).name
        for flags, text in [(["--admin-host", "127.0.0.1"], "set admin_port"),
                            (["--admin-port", "65536"], "admin_port"),
                            (["--admin-port", str(taken)], f"the admin endpoint: cannot listen on 127.0.0.1:{taken}"),
                            (["--admin-port", "0", "--admin-token-file", "/missing"], "token file /missing: No such"),
                            (["--admin-port", "0", "--admin-token-file", "/"], "token file /: Is a directory"),
                            (["--admin-port", "0", "--admin-token-file", __file__], "is over 4096 bytes"),
                            (["--admin-port", "0", "--admin-token-file", empty], "must hold one line")]:
            result = run("probe-server", "--port", "0", *flags)
            self.assertEqual(result.returncode, 1)
            self.assertIn(text, result.stderr)


class Resizing(Case):
    def serve_with_token(self, *flags, saved=TOKEN + "\n", **options):
        file = self.enterContext(tempfile.NamedTemporaryFile(buffering=0))
        file.write(saved.encode())
        self.serve("--admin-token-file", file.name, *flags, **options)

    def resize(self, path, body=None):
        return self.ask(path, "POST", body, Authorization=f"Bearer {TOKEN}")

    def sizes(self):
        return [self.metric(f"spry_pool_{size}", pool="thrift-worker")
                for size in ("core_threads", "max_threads", "max_queued")]

    def test_it_is_off_without_a_token_file(self):
        self.serve()
        self.assertEqual(self.resize(WORKERS, "max_threads=1")[0], 403)
        self.assertEqual(self.sizes(), [200, 200, 1000])

    def test_only_the_token_will_do(self):
        self.serve_with_token(saved=f"\ufeff {TOKEN} \r\n\r\n")
        self.assertEqual(self.ask(WORKERS, "POST", "max_threads=1")[0], 401)
        for given in "", "Bearer", "Bearer ", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x":
            self.assertEqual(self.ask(WORKERS, "POST", "max_threads=1", Authorization=given)[0], 401, given)
        self.assertEqual(self.sizes(), [200, 200, 1000])
        self.assertEqual(self.ask(WORKERS, "POST", "max_threads=1", Authorization=f"bearer  {TOKEN}")[0], 200)

    def test_more_workers_free_a_queued_call(self):
        self.serve_with_token("--workers", "1")
        self.kill_at_end()
        self.post(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_method_running") == 1)
        waiting = self.post(request(b"ping"))
        wait_until(lambda: self.metric("spry_pool_queue_depth") == 1)
        self.assertEqual(self.resize(WORKERS + "?max_queued=0", "max_threads=2\n"),
                         (200, "thrift-worker: core_threads=2 max_threads=2 max_queued=0\n"))
        self.assertIn(b"ping", waiting.recv(100))
        self.assertEqual(self.sizes(), [2, 2, 0])
        wait_until(lambda: "resized the pool thrift-worker" in self.log.read())

    def test_a_bad_request_changes_nothing(self):
        self.serve_with_token()
        for body, text in [("", "give a size"), ("threads=5", '"threads" is none of'), ("max_threads=x", "max_threads"),
                           ("max_threads=-1", "max_threads"), ("max_threads=0", "max_threads must be at least 1"),
                           ("a%0D%0Ab=1", "is none of"),
                           ("max_queued=5&max_threads=100001", "max_threads"), ('{"max_threads": 5}', "as a form"),
                           ("core_threads=9&max_threads=3&max_queued=1", "core_threads")]:
            status, said = self.resize(WORKERS, body)
            self.assertEqual(status, 400, body)
            self.assertIn(text, said)
            self.assertEqual(len(said.splitlines()), 1, said)
        for name in "", "nobody", "%00", "%zz":
            self.assertIn(self.resize("/pools/" + name, "max_threads=5")[0], (400, 404), name)
        self.assertEqual(self.sizes(), [200, 200, 1000])

    def test_names_are_escaped_and_a_single_thread_stays_single(self):
        self.serve_with_token(name="oddly-named-server")
        odd = urllib.parse.quote(ODD_POOL.encode().replace(b"\\xff", b"\xff"), safe="")
        self.assertEqual(self.resize("/pools/" + odd, "max_threads=7")[0], 200)
        self.assertEqual(self.metric("spry_pool_max_threads", pool=ODD_POOL), 7)
        self.assertEqual(self.resize("/pools/one%232", "max_queued=3"),
                         (200, "one#2: core_threads=0 max_threads=unlimited max_queued=3\n"))
        self.assertEqual(self.resize("/pools/one", "max_threads=2")[0], 400)
        self.assertEqual(self.resize("/pools/one", "max_queued=2")[0], 200)


class Bounds(Case):
    def descriptors(self):
        return len(os.listdir(f"/proc/{self.server.pid}/fd"))

    def test_idle_clients_take_few_descriptors_and_lock_nobody_out(self):
        self.serve()
        before = self.descriptors()
        idle = [self.connect(self.admin_port) for _ in range(100)]
        self.assertEqual(self.ask("/healthz")[0], 200)
        self.assertLessEqual(self.descriptors(), before + 33)
        self.assertEqual(idle[0].recv(1), b"")
        for connection in idle:
            connection.close()
        wait_until(lambda: self.descriptors() == before)

    def test_large_requests_are_refused(self):
        self.serve()
        for status, header in (431, b"X: " + b"x" * 33_000), (413, b"Content-Length: 2000"):
            connection = self.connect(self.admin_port)
            connection.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n" % header)
            self.assertRegex(connection.recv(100), rb"^HTTP/1.1 %d " % status)

    def test_a_client_that_only_sends_is_not_read_without_end(self):
        self.serve()
        connection = self.connect(self.admin_port)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        connection.setblocking(False)
        requests = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 2000
        sent = turns_unread = 0
        while turns_unread < 100:
            try:
                sent += connection.send(requests[sent % len(requests):])
                turns_unread = 0
            except BlockingIOError:
                self.assertEqual(self.ask("/healthz")[0], 200)  # The same loop answers, so it has had a turn to read.
                turns_unread += 1
            self.assertLess(sent, 140_000_000, "that is far more than the kernel holds")

    @contextlib.contextmanager
    def no_descriptors(self):
        limits = resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        yield
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, limits)

    def failures_to_accept(self):
        self.log.seek(0)
        return re.findall(r"cannot accept connections .*?(?:and (\d+) more like it\))?\n", self.log.read())

    def test_it_does_not_spin_while_descriptors_are_short(self):
        self.serve()
        self.ask("/healthz")
        with self.no_descriptors():
            connection = self.connect(self.admin_port)
            connection.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            wait_until(lambda: len(self.failures_to_accept()) >= 2)
        # The second warning counts the tries of one second. A slow machine can only make them fewer.
        self.assertLessEqual(int(self.failures_to_accept()[1] or 0), 10)
        self.assertIn(b" 200 OK", connection.recv(100))


if __name__ == "__main__":
    unittest.main()
