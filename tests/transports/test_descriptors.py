"""Idle connections, when there are more of them than the server may have descriptors."""
import resource
import select
import unittest

from harness import REPLY, Case, framed, i32, message, read_framed

LIMIT = 128


def is_closed(peer):
    return bool(select.select([peer], [], [], 0)[0])


class Descriptors(Case):
    def setUp(self):
        self.server = self.serve("--admin-port", "0", "--io-threads", "2",
                                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, LIMIT)))

    def test_silent_connections_make_room_first_and_leave_a_reserve(self):
        caller = self.connect(self.server)
        self.assert_serves(caller)
        silent = [self.connect(self.server) for _ in range(2 * LIMIT)]
        self.assert_serves(self.connect(self.server))
        self.assertEqual(self.ask_admin(self.server, b"GET /healthz HTTP/1.0\r\n\r\n").status, 200)
        self.assert_serves(caller)
        self.assertLess(self.server.descriptors(), LIMIT * 3 // 4)
        self.assertEqual((is_closed(silent[0]), is_closed(silent[-1])), (True, False))
        self.server.await_log("ulimit -n")

    def test_host_that_holds_most_loses_its_connections(self):
        modest = [self.connect(self.server, source="127.0.0.2") for _ in range(5)]
        for _ in range(2 * LIMIT):
            self.assert_serves(self.connect(self.server, source="127.0.0.3"))
        for peer in modest:
            self.assert_serves(peer)

    def test_drain_answers_the_connections_that_wait_in_the_backlog(self):
        peers = []
        for _ in range(2 * LIMIT):
            peers.append(self.connect(self.server))
            peers[-1].sendall(framed(message("later", i32(1, 1000))))
        self.server.process.terminate()
        for peer in peers:
            self.assertEqual(read_framed(peer).type, REPLY)
            peer.close()
        self.assertEqual(self.server.wait(), 0)


if __name__ == "__main__":
    unittest.main()
