"""Spans as a collector gets them, and collectors that fail. Usage: test_export.py CERTIFICATES"""
import os
import re
import socket
import subprocess
import sys
import time
import unittest
import urllib.request

from collector import PATIENCE, Collector
from programs import program

CERTIFICATES = sys.argv.pop(1)
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SECRET = "hunter2"


def environment(url, **variables):
    variables = {"EXPORTER_OTLP_ENDPOINT": url, "EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{SECRET}",
                 "BSP_SCHEDULE_DELAY": 0, **variables}
    return {**os.environ, **{f"OTEL_{name}": str(value) for name, value in variables.items()}}


class Server:
    """A probe-server that exports, and whose log is in `log` once it has exited well."""

    def __init__(self, url, *flags, **variables):
        self.process = subprocess.Popen(
            [program("probe-server"), "--port", "0", "--admin-port", "0", *flags], text=True,
            env=environment(url, **variables), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.admin_port, self.port = (re.findall(r":(\d+)", self.process.stdout.readline())[-1] for _ in range(2))

    def __enter__(self):
        return self

    def __exit__(self, *arguments):
        self.process.terminate()
        self.log = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0 and SECRET not in self.log, self.log

    def call(self, method="ping", arguments="{}", **headers):
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/", f'[1,"{method}",1,0,{arguments}]'.encode(),
                                         headers)
        with urllib.request.urlopen(request) as response:
            return response.read()

    def count(self, name):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.admin_port}/metrics") as response:
            page = response.read().decode()
        assert SECRET not in page
        return int(re.search(rf"^spry_spans_\S*{name}\S* (\d+)", page, re.M)[1])

    def await_count(self, name, count):
        deadline = time.monotonic() + PATIENCE
        while self.count(name) != count:
            assert time.monotonic() < deadline, (name, self.count(name))
            time.sleep(0.02)


def result(span):
    return span.attributes.get("rpc.status_code") or span.attributes["spry.result"]


class Spans(unittest.TestCase):
    def test_a_server_span_continues_the_callers_trace(self):
        for stubs in "native", "cglib":
            began = time.time_ns()
            with Collector() as collector, Server(collector.url, "--stubs", stubs, SERVICE_NAME="prøbe",
                                                  RESOURCE_ATTRIBUTES="zone=a%20b,%ff=%ff") as server:
                server.call(traceparent=f"00-{TRACE}-{PARENT}-01", tracestate="a=1")
                [span] = collector.await_spans(1)
            self.assertEqual((span.trace, span.parent, span.state, span.name, span.kind, span.failed),
                             (TRACE, PARENT, "a=1", "Probe/ping", "server", False))
            self.assertEqual((span.service, span.resource["zone"]), ("prøbe", "a b"))
            self.assertEqual(span.resource["\ufffd"], "\ufffd")
            self.assertTrue(began <= span.start <= span.end <= time.time_ns())
            self.assertLessEqual(span.attributes.pop("spry.queue_wait"), (span.end - span.start) / 1e9)
            self.assertGreater(span.attributes.pop("network.peer.port"), 0)
            self.assertEqual(span.attributes, {"rpc.system.name": "apache_thrift", "rpc.method": "Probe/ping",
                                               "rpc.status_code": "ok", "network.peer.address": "127.0.0.1"})
            [request] = collector.requests
            self.assertEqual((request.path, request.headers["Content-Type"], request.headers["Authorization"]),
                             ("/v1/traces", "application/x-protobuf", f"Bearer {SECRET}"))

    def test_outcomes_and_sampling_and_the_export_at_exit(self):
        with Collector() as collector, Server(collector.url, BSP_SCHEDULE_DELAY=1000000) as server:
            server.call(traceparent=f"00-{TRACE}-{PARENT}-00")
            server.call(traceparent="nonsense")
            server.call("refuse", '{"1":{"i32":1}}')
            server.call("fail")
            server.call("missing")
            self.assertEqual(collector.requests, [])
        self.assertEqual([(span.name, result(span), span.attributes.get("error.type"), span.failed, span.parent)
                          for span in collector.spans],
                         [("Probe/ping", "ok", None, False, ""), ("Probe/refuse", "thrown", None, False, ""),
                          ("Probe/fail", "failed", "failed", True, ""),
                          ("apache_thrift", "unknown_method", "unknown_method", True, "")])
        self.assertEqual(len({span.trace for span in collector.spans}), 4)
        self.assertIn("missing", collector.spans[3].why)
        self.assertEqual(collector.spans[3].attributes["rpc.method"], "_OTHER")

    def test_attempts_timeouts_and_the_queue(self):
        with Collector() as collector:
            subprocess.run([program("trace-scenes")], env=environment(collector.url), check=True)

        def below(parent):
            spans = [span for span in collector.spans if span.parent == parent.id and span.trace == parent.trace]
            return sorted(spans, key=lambda span: span.attributes.get("spry.attempt", 0))

        def outline(span):
            return [span.name, span.kind, result(span), *map(outline, below(span))]

        def calls(number):
            return [span for span in collector.spans if span.trace == f"{number:032}" and span.parent == f"{0xaa:016x}"]

        [retried], [hedged], [late] = calls(1), calls(2), calls(3)
        self.assertEqual(outline(retried), [
            "Probe/ping", "client", "ok",
            ["Probe/ping attempt", "client", "overloaded", ["Probe/ping", "server", "overloaded"]],
            ["Probe/ping attempt", "client", "ok", ["Probe/ping", "server", "ok"]]])
        self.assertEqual(retried.attributes["spry.attempts"], 2)
        self.assertEqual(len({span.attributes["network.peer.port"] for span in below(retried)}), 2)
        self.assertIn("not \ufffd yet", below(retried)[0].why)
        self.assertEqual(sorted((result(span), span.failed) for span in below(hedged)),
                         [("abandoned", False), ("ok", False)])
        self.assertEqual(outline(late)[3][3:], [["Probe/block", "server", "timeout"]])
        self.assertEqual((late.failed, late.attributes["server.address"]), (True, "127.0.0.1"))

        served = {(span.name, result(span)): span for call in calls(4) for span in below(below(call)[0])}
        waited, rejected = served["Probe/add", "ok"], served["Probe/add", "overloaded"]
        self.assertGreater(waited.attributes["spry.queue_wait"], (rejected.end - rejected.start) / 1e9)

        [proxied] = calls(5)
        [passed_on] = below(below(below(proxied)[0])[0])
        self.assertEqual(outline(passed_on), [
            "Probe/ping", "client", "ok", ["Probe/ping attempt", "client", "ok", ["Probe/ping", "server", "ok"]]])
        self.assertEqual(len(passed_on.attributes["server.address"]), 512)

    def test_the_spry_command_starts_a_trace(self):
        with Collector() as collector, Server(collector.url) as server:
            subprocess.run([program("spry"), "call", f"http://127.0.0.1:{server.port}", "ping"], check=True,
                           env=environment(collector.url), capture_output=True)
        spans = [span for span in collector.spans if "ping" in span.name]
        self.assertEqual(sorted((span.name, span.kind) for span in spans),
                         [("Probe/ping", "client"), ("Probe/ping", "server"), ("Probe/ping attempt", "client")])
        self.assertEqual(len({span.trace for span in spans}), 1)


class Collectors(unittest.TestCase):
    def test_a_passing_failure_is_retried(self):
        with Collector((503, {"Retry-After": 1}, b"busy"), "close") as collector, Server(collector.url) as server:
            began = time.monotonic()
            server.call()
            collector.wait(lambda: len(collector.requests) >= 2)
            self.assertGreaterEqual(time.monotonic() - began, 1)
            server.await_count("exported", 1)
            server.call()
            server.await_count("exported", 2)
        ids, peers = zip(*((request.spans[0].id, request.peer) for request in collector.requests))
        self.assertEqual((ids.count(ids[0]), len(ids), peers[2]), (3, 4, peers[3]))

    def test_refusals_are_counted_and_not_retried(self):
        one_rejected = bytes([0x0a, 9, 0x08, 1, 0x12, 5]) + b"sorry"
        with Collector((401, {}, f"{SECRET} is wrong".encode()), (500, {}, b""), (200, {}, one_rejected)) as collector:
            with Server(collector.url, BSP_MAX_EXPORT_BATCH_SIZE=2, BSP_SCHEDULE_DELAY=1000000) as server:
                for _ in range(6):
                    server.call()
                server.await_count("exported", 1)
                self.assertEqual((server.count("export_failed"), server.count("rejected")), (4, 1))
        self.assertEqual([len(request.spans) for request in collector.requests], [2, 2, 2])
        self.assertIn("HTTP 401", server.log)

    def test_a_silent_collector_holds_up_neither_calls_nor_the_exit(self):
        with Collector("hang") as collector:
            with Server(collector.url, BSP_MAX_QUEUE_SIZE=5, BSP_EXPORT_TIMEOUT=0, EXPORTER_OTLP_TIMEOUT=0) as server:
                server.call()
                collector.wait(lambda: collector.requests)
                for _ in range(20):
                    server.call()
                server.await_count("queue_full", 15)
        self.assertIn("has not taken the last spans in time", server.log)
        self.assertIn("15 spans were dropped", server.log)

    def test_a_full_queue_is_reported_before_the_exit(self):
        with Collector("hang") as collector, Server(collector.url, BSP_MAX_QUEUE_SIZE=1) as server:
            server.call()
            collector.wait(lambda: collector.requests)
            server.call()
            server.call()
            server.await_count("queue_full", 1)
            collector.closing.set()
            self.assertIn("being dropped: the queue is full", next(filter(str.strip, server.process.stderr)))

    def test_a_batch_is_given_up_after_its_time(self):
        with socket.socket() as closed, Collector("hang") as silent:
            closed.bind(("127.0.0.1", 0))
            for url in f"http://127.0.0.1:{closed.getsockname()[1]}", silent.url:
                with Server(url, BSP_EXPORT_TIMEOUT=50) as server:
                    server.call()
                    server.await_count("export_failed", 1)
                self.assertIn(f"spans for the collector at {url.removeprefix('http://')} are being dropped", server.log)

    def test_https_checks_the_collector(self):
        for authority, trusted in ("ca", True), ("other-ca", False):
            with Collector(tls=(f"{CERTIFICATES}/server.pem", f"{CERTIFICATES}/server.key")) as collector:
                with Server(collector.url, EXPORTER_OTLP_CERTIFICATE=f"{CERTIFICATES}/{authority}.pem",
                            BSP_EXPORT_TIMEOUT=0 if trusted else 100) as server:
                    server.call()
                    server.await_count("exported" if trusted else "export_failed", 1)
            self.assertEqual(len(collector.requests), trusted)


if __name__ == "__main__":
    unittest.main()
