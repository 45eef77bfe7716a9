"""A server that was stopped for a while blames no peer for that time."""
import contextlib
import pathlib
import signal
import threading
import time
import unittest

from harness import REPLY, Case, add, binary, echo, framed, read_framed, wait_until

PEERS = 200
TIMEOUT = 8  # Seconds. Setting the peers up must take less.


class Pause(Case):
    def connect_all(self, server):
        peers = [self.connect(server) for _ in range(PEERS)]
        for peer in peers:
            self.assert_serves(peer)
        return peers

    @contextlib.contextmanager
    def paused(self, server, seconds):
        server.process.send_signal(signal.SIGSTOP)
        threads = pathlib.Path(f"/proc/{server.process.pid}/task")
        wait_until(lambda: all("State:\tT" in (each / "status").read_text() for each in threads.iterdir()))
        try:
            yield
            time.sleep(seconds)
        finally:
            server.process.send_signal(signal.SIGCONT)

    def assert_all_answered(self, peers):
        self.assertEqual([read_framed(peer).type for peer in peers], [REPLY] * len(peers))

    def test_waiting_requests_are_neither_idle_nor_stalled(self):
        server = self.serve("--idle-timeout", f"{TIMEOUT}s", "--read-timeout", f"{TIMEOUT}s", "--io-threads", "1")
        peers, request, data = self.connect_all(server), framed(add(2, 3)), bytes(16 << 20)
        large, upload = self.connect(server), framed(echo(data))
        large.sendall(upload[:100])
        for peer in peers[::2]:
            peer.sendall(request[:10])
        self.assert_serves(peers[1])
        sender = threading.Thread(target=large.sendall, args=[upload[100:]])
        with self.paused(server, TIMEOUT + 0.2):
            sender.start()
            for index, peer in enumerate(peers):
                peer.sendall(request if index % 2 else request[10:])
        self.assert_all_answered(peers)
        self.assertEqual(read_framed(large).body, binary(0, data) + b"\0")
        sender.join()

    def test_drain_serves_what_came_during_the_pause(self):
        server = self.serve()
        peers = self.connect_all(server)
        with self.paused(server, 0.5):
            for peer in peers:
                peer.sendall(framed(add(2, 3)))
            server.process.terminate()
        self.assert_all_answered(peers)
        self.assertEqual(server.wait(), 0)


if __name__ == "__main__":
    unittest.main()
