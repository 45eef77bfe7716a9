"""A server that stops loses no HTTP call, also behind a balancer that shares its connections among clients."""
import concurrent.futures
import socket
import subprocess
import tempfile
import threading
import unittest

from harness import PATIENCE, REPLY, Case, add, i32, message, parse, post, read_response, wait_until

HAPROXY = """
listen probe
    mode http
    bind fd@{fd}
    timeout connect 10s
    timeout client 60s
    timeout server 60s
    retries 3
    option redispatch 1
    http-reuse always
    balance roundrobin
    server a {a}
    server b {b}
"""


def refuses_connections(server):
    try:
        socket.create_connection(("127.0.0.1", server.port)).close()
    except ConnectionError:
        return True
    return False


class Drain(Case):
    def assert_last(self, peer):
        response = read_response(peer)
        self.assertEqual((response.headers["Connection"], parse(response.body).type), ("close", REPLY))
        self.assert_closed(peer)

    def test_connections_close_from_the_start_of_the_delay(self):
        server = self.serve("--admin-port", "0", "--drain-delay", "3s")
        peer = self.connect(server)
        server.process.terminate()
        wait_until(lambda: self.ask_admin(server, b"GET /readyz HTTP/1.0\r\n\r\n").status == 503)
        peer.sendall(post(add(2, 3)))
        self.assert_last(peer)
        self.assertEqual(server.wait(), 0)

    def test_late_request_is_served_and_only_the_last_response_closes(self):
        server = self.serve()
        peer = self.connect(server)
        peer.sendall(post(add(2, 3)) + post(message("later", i32(1, 2000))))
        self.assertEqual(read_response(peer).headers["Connection"], "keep-alive")
        server.process.terminate()
        wait_until(lambda: refuses_connections(server))
        peer.sendall(post(add(2, 3)))
        self.assertEqual(read_response(peer).headers["Connection"], "keep-alive")
        self.assert_last(peer)
        self.assertEqual(server.wait(), 0)

    def test_request_that_is_still_arriving_is_served(self):
        server, request = self.serve(), post(add(2, 3))
        idle, peer = self.connect(server), self.connect(server)
        self.assert_serves(idle)
        peer.sendall(request[:-5])
        server.process.terminate()
        self.assert_closed(idle)
        peer.sendall(request[-5:])
        self.assert_last(peer)
        self.assertEqual(server.wait(), 0)

    def test_no_call_fails_behind_haproxy(self):
        leaving, staying = self.serve(), self.serve()
        front = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        config = self.enterContext(tempfile.NamedTemporaryFile("w"))
        config.write(HAPROXY.format(fd=front.fileno(), a=leaving.address, b=staying.address))
        config.flush()
        haproxy = self.enterContext(subprocess.Popen(["/usr/sbin/haproxy", "-q", "-db", "-f", config.name],
                                                     pass_fds=[front.fileno()]))
        self.addCleanup(haproxy.kill)
        outcomes, done = [], threading.Event()

        def call_until_done():
            with socket.create_connection(front.getsockname(), PATIENCE) as peer:
                while not done.is_set():
                    peer.sendall(post(message("block", i32(1, 5))))
                    response = read_response(peer)
                    outcomes.append(parse(response.body).type if response.status == 200 else response.status)

        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            callers = [pool.submit(call_until_done) for _ in range(6)]
            try:
                wait_until(lambda: len(outcomes) >= 200)
                self.assertEqual(leaving.stop(), 0)
                enough = len(outcomes) + 200
                wait_until(lambda: len(outcomes) >= enough or any(caller.done() for caller in callers))
            finally:
                done.set()
        self.assertEqual(([caller.exception() for caller in callers], set(outcomes)), ([None] * 6, {REPLY}))


if __name__ == "__main__":
    unittest.main()
