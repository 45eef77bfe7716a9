"""examples/pool, as a user runs it."""
import unittest

from programs import run


class Example(unittest.TestCase):
    def test_counts_the_primes_and_reports_progress(self):
        result = run("pool-primes")
        self.assertEqual((result.returncode, result.stdout), (0, "78498 primes below 1000000\n"))
        for line in result.stderr.splitlines():
            self.assertRegex(line, r"^\d+ done, \d+ running, \d+ queued; p99 of the wait is [\d.]+ ms$")


if __name__ == "__main__":
    unittest.main()
