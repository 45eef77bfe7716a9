"""A server that gets two signals at once."""
import signal
import subprocess
import unittest

from probe import PATIENCE, Case


class TwoSignals(Case):
    def test_server_ends(self):
        """Both wait while the process is stopped, so the second comes before the shutdown has begun."""
        for _ in range(20):
            server = self.serve(stderr=subprocess.DEVNULL)
            for number in signal.SIGSTOP, signal.SIGTERM, signal.SIGINT, signal.SIGCONT:
                server.send_signal(number)
            self.assertIn(server.wait(PATIENCE), (0, 1))


if __name__ == "__main__":
    unittest.main()
