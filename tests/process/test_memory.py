"""A server under `ulimit -v` or `ulimit -d`, with valid load that asks for more than the limit holds."""
import contextlib
import pathlib
import re
import resource
import struct
import subprocess
import unittest

from probe import REPLY, Case, connect, read_reply, request

MIB = 1 << 20
LIMITS = {resource.RLIMIT_AS: "VmSize", resource.RLIMIT_DATA: "VmData"}


def status(server, field):
    return int(re.search(rf"^{field}:\s*(\d+)", pathlib.Path(f"/proc/{server.pid}/status").read_text(), re.M)[1])


class Limited(Case):
    def serve_within(self, limit, size):
        def set_limits():
            resource.setrlimit(resource.RLIMIT_STACK, (8 * MIB, 8 * MIB))
            resource.setrlimit(limit, (size, size))
        return self.serve("--io-threads", "2", preexec_fn=set_limits, stderr=subprocess.DEVNULL)

    def test_workers_leave_room_for_everything_else(self):
        for limit, field in LIMITS.items():
            for size in 200 * MIB, 201 * MIB, 403 * MIB:
                with self.subTest(field=field, size=size), contextlib.ExitStack() as stack:
                    server = self.serve_within(limit, size)
                    peers = [stack.enter_context(connect(server.port)) for _ in range(300)]
                    for peer in peers:
                        peer.sendall(request("block", struct.pack(">bhi", 8, 1, 10)))
                    self.assertEqual({read_reply(peer) for peer in peers}, {REPLY})
                    self.assertLess(status(server, field) << 10, size * 7 // 8)
                    self.assertGreater(status(server, "Threads"), 12)
                    self.assert_ends_on_sigterm(server)

    def test_requests_that_do_not_fit_cost_only_their_connections(self):
        for size in 100 << 10, 600 << 10:
            with self.subTest(size=size), contextlib.ExitStack() as stack:
                server = self.serve_within(resource.RLIMIT_AS, 128 * MIB)
                self.assert_serves(server)
                echo = request("echo", struct.pack(">bhi", 11, 1, size) + bytes(size))
                peers = [stack.enter_context(connect(server.port)) for _ in range(900)]
                for peer in peers:
                    with contextlib.suppress(ConnectionError):
                        peer.sendall(echo[:-1])
                for peer in peers:
                    with contextlib.suppress(ConnectionError):
                        peer.sendall(echo[-1:])
                        read_reply(peer)
                self.assertLess(status(server, "VmPeak") << 10, 127 * MIB)
                stack.close()
                self.assert_serves(server)
                self.assert_ends_on_sigterm(server)


if __name__ == "__main__":
    unittest.main()
