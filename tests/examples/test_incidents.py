"""The two replays. Each judges its own story; these tests read its figures, and see that it can fail.

They run on the clock of tests/support/ideal_clock.h, so a slow machine only makes them take longer.
"""
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BIN = Path(sys.argv.pop(1))


def replay(name, *arguments, **options):
    return subprocess.run([BIN / f"ideal-{name}", *arguments], capture_output=True, text=True, **options)


def numbers(pattern, text):
    return [tuple(map(int, row)) for row in re.findall(pattern, text)]


def redis_pid(text):
    return int(re.search(r"pid (\d+)", text)[1])


class PeakHour(unittest.TestCase):
    ROW = r"(\d+) +(\d+) +(\d+) +\d+ +(\d+) ms +(\d+) ms"

    def test_the_defaults_end_the_timeouts_and_more_workers_the_refusals(self):
        done = replay("peak-hour")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        _, in_order, defaults, resized = done.stdout.split("\n\n")
        answered, timed_out, _, wait, handler = numbers(self.ROW, in_order)[-1]
        self.assertGreater(timed_out, answered)
        self.assertGreater(wait, handler)
        self.assertGreaterEqual(handler, 200)
        self.assertRegex(in_order, r"says: worker pool saturated: \d+ of 10 workers are in Shop.checkout")
        answered, timed_out, turned_away, _, _ = numbers(self.ROW, defaults)[-1]
        self.assertGreaterEqual(answered, 45)
        self.assertEqual(timed_out, 0)
        self.assertGreater(turned_away, 0)
        self.assertIn("After resizing to 15 workers", resized)
        answered, timed_out, turned_away, wait, handler = numbers(self.ROW, resized)[-1]
        self.assertGreater(answered, 0)
        self.assertEqual((timed_out, turned_away), (0, 0))
        self.assertLess(wait, handler)
        self.assertIn("says: no bottleneck", resized)

    def test_too_few_workers_fail_the_replay(self):
        done = replay("peak-hour", "11")
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertIn("did not recover", done.stderr)
        _, timed_out, turned_away, _, _ = numbers(self.ROW, done.stdout.split("\nAfter resizing")[1])[-1]
        self.assertGreater(timed_out + turned_away, 0)
        self.assertNotIn("Every call is answered", done.stdout)

    def test_a_bad_size_gets_the_usage(self):
        for arguments in [["many"], ["0"], ["15", "20"]]:
            done = replay("peak-hour", *arguments)
            self.assertEqual((done.returncode, done.stderr[:6]), (2, "Usage:"))


class DeadCache(unittest.TestCase):
    ROW = r"(\d+) answered, +(\d+) timed out, +(\d+) turned away"

    def test_the_defaults_save_the_other_methods(self):
        done = replay("dead-cache")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        title, in_order, defaults, own_pool = done.stdout.split("\n\n")
        price, *others = numbers(self.ROW, in_order)
        self.assertEqual((price[0], others), (0, [(0, 20, 0)] * 2))
        self.assertIn("worker pool: 16 of 16 threads busy", in_order)
        self.assertIn("says: worker pool saturated: 16 of 16 workers are in Shop.price", in_order)
        for act in defaults, own_pool:
            price, *others = numbers(self.ROW, act)
            self.assertEqual((price[0], others), (0, [(20, 0, 0)] * 2))
        self.assertRegex(defaults, r"says: .*Shop.price")
        self.assertGreater(price[2], 0)
        self.assertIn(f"cache pool: 2 of 2 threads busy, 8 queued, {price[2]} rejected", own_pool)
        self.assertFalse(Path(f"/proc/{redis_pid(title)}").exists())

    def test_a_frozen_redis_does_not_outlive_the_replay(self):
        for ending in [signal.SIGINT, signal.SIGKILL]:
            # A shell's background jobs inherit an ignored SIGINT.
            with subprocess.Popen([BIN / "incident-dead-cache"], stdout=subprocess.PIPE, text=True,
                                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as example:
                pid = redis_pid(example.stdout.readline())
                redis = os.pidfd_open(pid)
                self.addCleanup(os.close, redis)
                while "(stopped)" not in Path(f"/proc/{pid}/status").read_text():
                    time.sleep(0.01)
                example.send_signal(ending)
                self.assertEqual(example.wait(), -ending)
                self.assertTrue(select.select([redis], [], [], 20)[0], "Redis is still there")

    def test_a_redis_that_is_missing_or_does_not_start_is_named(self):
        with tempfile.TemporaryDirectory() as folder:
            missing = replay("dead-cache", env={**os.environ, "PATH": folder})
            program = Path(folder, "redis-server")
            program.write_text("#!/bin/sh\necho out of luck\n")
            program.chmod(0o755)
            broken = replay("dead-cache", env={**os.environ, "PATH": folder})
        self.assertEqual((missing.returncode, broken.returncode), (1, 1))
        self.assertRegex(missing.stderr, "redis-server.*No such file")
        self.assertIn("redis-server did not start: out of luck", broken.stderr)


if __name__ == "__main__":
    unittest.main()
