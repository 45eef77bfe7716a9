"""The benchmarks run, and their report says what the samples say. Nothing here depends on a speed."""
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["SPRY_BIN"]).parent
sys.path.insert(0, str(ROOT / "bench"))

import report  # noqa: E402
from harness import BEST, CORES, Benchmark, Failure, Goal, Scene, figures, serving  # noqa: E402
from scenes import HEALTHY, SCRIPTS, STUCK, Stream  # noqa: E402
from suite import SMALL, Suite  # noqa: E402


class Programs(unittest.TestCase):
    def test_each_of_our_programs_completes_a_round(self):
        benchmarks = {benchmark.name: benchmark for benchmark in Suite(BUILD).benchmarks()}
        for name, contender in [("small", "epoll-echo"), ("small", "spry-cglib"), ("struct-compact", "spry"),
                                ("encode-binary", "spry"), ("decode-compact", "spry"), ("client-blocking", "spry"),
                                ("client-callbacks", "spry"), ("pool-4-to-4", "spry"),
                                ("reversed-decode-compact", "spry"), ("sparse-encode-binary", "tables"),
                                ("cores-pipelined", "spry-2-io"), ("growth-queue", "base"), ("idl", "spry")]:
            with self.subTest(name):
                sample = benchmarks[name].contenders[contender](0.02)
                self.assertLessEqual({goal.figure for goal in benchmarks[name].goals}, set(sample))

    def test_a_wrong_reply_ends_the_run(self):
        suite = Suite(BUILD)
        with serving(CORES, suite.server("epoll-echo", SMALL)) as server:
            with self.assertRaisesRegex(Failure, "wrong reply"):
                figures(CORES, suite.load(SMALL, server.port), 0.02)

    def test_misuse_is_explained(self):
        for arguments, why in (["smal"], "no benchmark smal. .* small"), (["--publish", "small"], "takes no names"):
            done = subprocess.run([sys.executable, ROOT / "bench/run.py", "--build", BUILD, *arguments],
                                  capture_output=True, text=True)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, why)


class OpenLoop(unittest.TestCase):
    def setUp(self):
        self.suite = Suite(BUILD)

    def test_only_the_last_stream_is_counted(self):
        streams = [Stream(HEALTHY, 300, 0, 0.1), Stream(("block", 1), 200, 0, 0.1)]
        self.assertEqual(self.suite.play(self.suite.spry(), streams, 60), {"calls": 20, "answered": 20})

    def test_a_caller_gives_up_after_its_timeout(self):
        self.assertEqual(self.suite.play(self.suite.spry(), [Stream(STUCK, 100, 0, 0.1)], 0.05),
                         {"calls": 10, "answered": 0})

    def test_an_exception_is_no_answer(self):
        server = self.suite.spry("--task-timeout", "10ms")
        self.assertEqual(self.suite.play(server, [Stream(STUCK, 100, 0, 0.1)], 600), {"calls": 10, "answered": 0})

    def test_a_wrong_reply_ends_the_run(self):
        with self.assertRaisesRegex(Failure, "wrong reply"):
            self.suite.play(self.suite.server("epoll-echo", SMALL), [Stream(HEALTHY, 100, 0, 0.1)], 60)

    def test_a_percentage_is_of_the_calls_or_of_the_capacity_if_that_is_less(self):
        for name, half in ("twice-capacity", 600), ("spike", 210), ("stuck-method", 300):
            self.assertAlmostEqual(SCRIPTS[name].percent(half), 50)


class Report(unittest.TestCase):
    def race(self, *goals):
        rounds = {"spry": [(20, 5), (30, 5), (90, 5)], "quick": [(10, 9), (20, 9), (10, 9)], "even": [(5, 4)] * 3}
        samples = {name: [{"rate": rate, "p99": p99} for rate, p99 in rows] for name, rows in rounds.items()}
        return Benchmark("server", "race", {}, list(goals), ["quick", "even"], samples=samples)

    def test_a_ratio_is_the_median_of_the_rounds_against_the_best_on_that_figure(self):
        self.assertEqual(self.race().ratio(Goal("spry", BEST, 1)), 2)  # The ratio of the medians is 3.
        self.assertEqual(self.race().ratio(Goal("spry", BEST, 1, "p99")), 1.25)

    def test_misses_and_losses_are_listed(self):
        race = self.race(Goal("spry", BEST, 2), Goal("spry", "even", 7), Goal("spry", "quick", 1, "p99"))
        self.assertEqual(report.misses([race], []),
                         ["- On `race`, spry has 6.00 times the rate of even. The goal is ≥ 7."])
        self.assertEqual(report.losses([race]), ["- On `race`, spry has 1.25 times the p99 latency of even."])

    def test_a_scene_is_judged_by_spry_alone(self):
        scenes = [Scene(name, {"spry": lambda ours=ours: ours, "nb-pool": lambda: 3}, 95)
                  for name, ours in [("enough", 95), ("short", 94.9)]]
        for scene in scenes:
            scene.run()
        self.assertEqual(report.misses([], scenes),
                         ["- On `short`, spry answers 94.9% in time. The goal is ≥ 95%."])
        self.assertEqual([line.split() for line in report.scene_lines(scenes[1])],
                         [["short", "in", "time"], ["spry", "94.9%", "≥", "95%", "MISSED"], ["nb-pool", "3.0%"]])

    def test_publishing_replaces_the_generated_parts_alone(self):
        benchmarks = Suite(BUILD).benchmarks()
        for benchmark in benchmarks:
            benchmark.samples = {name: [dict.fromkeys(report.UNITS, 1234)] for name in benchmark.contenders}
        scenes = Suite(BUILD).scenes()
        for scene in scenes:
            scene.percents = dict(zip(scene.contenders, [90, 20, 10]))
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            (root / "docs").mkdir()
            pages = [Path(shutil.copy(ROOT / name, root / name)) for name in report.PAGES]
            fixed = [report.PART.sub(r"\1", page.read_text()) for page in pages]
            for machine in "An earlier machine", report.machine(7, 0.7):
                report.publish(root, benchmarks, scenes, {"machine": [machine], "locks": [], "overload": []})
            readme, performance, details = texts = [page.read_text() for page in pages]
            self.assertEqual([report.PART.sub(r"\1", text) for text in texts], fixed)
            self.assertNotIn("An earlier machine", performance)
            self.assertIn("| small | spry / epoll-echo | 1.00 | 1.00 to 1.00 | ≥ 0.88 | met |", details)
            self.assertNotIn("| small | spry / nb-pool |", details)
            self.assertIn("- On `small`, spry has 1.00 times the rate of nb-pool. The goal is ≥ 4.5.", performance)
            self.assertIn("At twice the capacity | 90% | 10% | 20% |", performance)
            self.assertIn("- On `spike`, spry answers 90.0%", performance)
            for text in readme, performance:
                self.assertIn("1 MiB echo, 4 connections | 1,234 | 1.00× | 1.00× | 1.00× |", text)
            self.assertIn("spry 1,234 (1.0×)", ElementTree.parse(root / "docs" / report.CHART).getroot().itertext())

            with self.assertRaisesRegex(Failure, "parts: locks, machine, overload"):
                report.publish(root, benchmarks, scenes, {})


if __name__ == "__main__":
    unittest.main()
