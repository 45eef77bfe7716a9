"""`spry bench`. Counts are exact, and times are held only to lower bounds."""
import itertools
import json
import signal
import threading
import time
import unittest

from harness import (PROBE, SERVER, THROWN, TIMEOUT, TRANSPORT, USAGE, Case, closed_port, on_terminal, raw_server,
                     socket_server, spry, spry_server)

VOID = b"\0"
EXCEPTION = 3
OVERLOADED = b"\x0b\0\1\0\0\0\x11Server overloaded" b"\x08\0\2\0\0\0\6" b"\x08sp\0\0\0\1" b"\0"


class Bench(Case):
    @classmethod
    def setUpClass(cls):
        cls.address = cls.enterClassContext(spry_server("probe-server"))

    def bench(self, *arguments, status=0):
        done = spry("bench", *arguments, "--json")
        self.assertEqual((done.returncode, done.stderr), (status, ""))
        results = json.loads(done.stdout)
        results["outcomes"] = {name: count for name, count in results["outcomes"].items() if count}
        return results

    def test_a_number_of_calls_over_each_transport(self):
        for transport in "framed", "unframed", "header", "http":
            results = self.bench(f"{self.address}?transport={transport}", "add", {"a": 1, "b": 2}, "-n", "300")
            self.assertEqual((results["calls"], results["outcomes"], results["concurrency"]), (300, {"ok": 300}, 10))
            self.assertAlmostEqual(results["rate"] * results["seconds"], 300, 2)
            latency = results["latency_ms"]["ok"]
            figures = [latency[name] for name in ("min", "p50", "p90", "p99", "p99.9", "max")]
            self.assertEqual(figures, sorted(figures))
            self.assertEqual(sum(row["calls"] for row in latency["histogram"]), 300)

    def test_oneways(self):
        self.assertEqual(self.bench(self.address, "note", {"amount": 1}, "-n", "50")["outcomes"], {"ok": 50})

    def test_the_concurrency_is_reached_on_as_many_connections(self):
        together, threads = threading.Barrier(7, timeout=60), set()

        def answer(_):
            threads.add(threading.current_thread())
            together.wait()
            return VOID

        with raw_server(answer) as address:
            self.assertEqual(self.bench(address, "ping", "--idl", PROBE, "-c", "7", "-n", "21")["outcomes"], {"ok": 21})
        self.assertEqual(len(threads), 7)

    def test_percentiles_find_the_slow_calls(self):
        numbers = itertools.count(1)
        with raw_server(lambda _: time.sleep(0.1 if next(numbers) % 50 == 0 else 0) or VOID) as address:
            latency = self.bench(address, "ping", "--idl", PROBE, "-c", "1", "-n", "100")["latency_ms"]["ok"]
        self.assertGreaterEqual(latency["p99"], 100)
        self.assertLess(latency["p50"], latency["p99"])

    def test_a_duration(self):
        results = self.bench(self.address, "block", {"millis": 20}, "-c", "2", "--duration", "200ms")
        self.assertGreaterEqual(results["seconds"], 0.2)
        self.assertLessEqual(results["calls"], 20)
        self.assertGreaterEqual(results["latency_ms"]["ok"]["min"], 20)

    def test_a_rate_sets_the_number_of_calls(self):
        results = self.bench(self.address, "ping", "--rate", "500", "--duration", "200ms")
        self.assertEqual((sum(results["outcomes"].values()), results["target_rate"]), (100, 500))
        self.assertGreaterEqual(results["seconds"], 0.2)

    def test_at_a_rate_latency_counts_from_when_a_call_was_due(self):
        """The command itself is stopped for 500 ms, so the calls of that time leave late and are answered at once."""
        arrived = threading.Event()
        with raw_server(lambda _: arrived.set() or VOID) as address, \
                on_terminal("bench", address, "ping", "--idl", PROBE, "-r", "100", "-n", "80", "--json") as (run, read):
            arrived.wait()
            run.send_signal(signal.SIGSTOP)
            time.sleep(0.5)
            run.send_signal(signal.SIGCONT)
            results = json.loads(read().split("\033[K")[-1])
        self.assertEqual(results["outcomes"]["ok"], 80)
        self.assertGreaterEqual(results["latency_ms"]["ok"]["p90"], 300)

    def test_a_rate_that_cannot_be_kept_is_owned_up_to(self):
        results = self.bench(self.address, "note", {"amount": 0}, "--rate", "100000000", "--duration", "100ms")
        self.assertEqual(results["calls"] + results["outcomes"]["not_sent"], 10_000_000)

    def test_rejections_are_not_retried(self):
        seen = []

        def refuse(arguments):
            seen.append(arguments)
            return OVERLOADED

        with raw_server(refuse, EXCEPTION) as first, raw_server(refuse, EXCEPTION) as second:
            results = self.bench(f"{first},{second}", "ping", "--idl", PROBE, "-n", "40", status=SERVER)
        self.assertEqual((results["outcomes"], len(seen)), ({"rejected": 40}, 40))
        self.assertIn("Server overloaded", results["first_errors"]["rejected"])

    def test_with_no_success_the_status_is_that_of_the_failure(self):
        self.assertEqual(self.bench(self.address, "refuse", {"code": 1}, "-n", "5", status=THROWN)["outcomes"],
                         {"exception": 5})
        self.assertEqual(self.bench(self.address, "fail", "-n", "5", status=SERVER)["outcomes"], {"server_error": 5})
        with socket_server(lambda connection: connection.makefile("rb").read()) as address:
            results = self.bench(address, "ping", "--idl", PROBE, "-n", "5", "-t", "30ms", status=TIMEOUT)
        self.assertEqual(results["outcomes"], {"timeout": 5})
        with raw_server(lambda _: b"\x0a") as address:
            results = self.bench(address, "ping", "--idl", PROBE, "-n", "5", status=TRANSPORT)
        self.assertEqual(results["outcomes"], {"transport_error": 5})

    def test_what_cannot_run_ends_at_once(self):
        with closed_port() as address:
            for mode in "-c", "-r":
                self.refused(TRANSPORT, "cannot connect", "bench", address, "ping", "--idl", PROBE, "-d", "1h",
                             mode, "9")
        self.refused(USAGE, "header", "bench", self.address, "ping", "--idl", PROBE, "-H", "a:b", "-d", "1h")
        self.refused(USAGE, "argument b: it is missing", "bench", self.address, "add", {"a": 1})
        self.refused(USAGE, "not both", "bench", self.address, "ping", "-r", "1", "-c", "1")
        self.refused(USAGE, "1 GiB", "bench", self.address, "echo", {"data": "A" * 40000}, "-c", "100000")
        for flag in "--rate", "--concurrency", "--calls", "--connections", "--duration":
            self.refused(USAGE, flag, "bench", self.address, "ping", flag, "0")

    def test_the_text_report(self):
        text = self.output("bench", self.address, "block", {"millis": 30}, "-c", "4", "-n", "40")
        self.assertRegex(text, r"\Ablock at 4 in flight: 40 calls in [\d.]+ s\n[\d.]+ calls a second")
        self.assertRegex(text, r"\noutcome +calls +share +p50 +p90 +p99 +p99.9 +max\nok +40 100.0%( +[\d.]+ m?s){5}\n")
        self.assertRegex(text, r"\n  up to +[\d.]+ m?s +\d+ #{50}\n")

    def test_a_terminal_shows_progress_and_ctrl_c_reports(self):
        with socket_server(lambda connection: connection.makefile("rb").read()) as address, \
                on_terminal("bench", address, "ping", "--idl", PROBE, "-c", "3", "-d", "1m") as (run, read):
            self.assertRegex(read(b"flight\033[K"), r"\r[\d.]+ s  0 calls  0/s  0 failed  3 in flight")
            run.send_signal(signal.SIGINT)
            self.assertRegex(read(), r"(?s)\r\033\[Kping at 3 in flight: .*, interrupted\n.*\ncancelled +3 ")
            self.assertEqual(run.wait(), 130)


if __name__ == "__main__":
    unittest.main()
