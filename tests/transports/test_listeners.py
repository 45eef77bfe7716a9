"""Where a server listens: Unix sockets, IPv6, and sockets that it inherits."""
import os
import pathlib
import socket
import tempfile
import unittest

from harness import PATIENCE, TRANSPORTS, Case, Server, add, framed, i64, read_framed
from programs import program


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class Listeners(Case):
    def setUp(self):
        self.path = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "probe.sock")

    def serve_unix(self):
        return self.launch([program("probe-server"), "--unix", self.path])

    def connect_unix(self):
        peer = self.enterContext(socket.socket(socket.AF_UNIX))
        peer.settimeout(PATIENCE)
        peer.connect(self.path)
        return peer

    def assert_cannot_start(self, flags, cause):
        server = Server([program("probe-server"), *flags])
        self.assertEqual((server.address, server.stop() if server.address else server.wait()), ("", 1))
        self.assertIn(cause, server.log)


class Unix(Listeners):
    def test_serves_every_transport_and_removes_its_file(self):
        server = self.serve_unix()
        self.assertEqual(server.address, f"unix:{self.path}")
        for wrap, read in TRANSPORTS.values():
            peer = self.connect_unix()
            peer.sendall(wrap(add(2, 3)))
            self.assertEqual(read(peer).body, i64(0, 5) + b"\0")
        server.stop()
        self.assertFalse(os.path.exists(self.path))

    def test_beside_tcp(self):
        self.assert_serves(self.connect(self.serve("--unix", self.path)))
        self.assert_serves(self.connect_unix())

    def test_log_names_the_peers_process(self):
        server = self.serve_unix()
        self.connect_unix().sendall(b"\xff" * 8)
        server.await_log(f"unix:pid={os.getpid()},uid={os.getuid()}")

    def test_stale_file_is_replaced(self):
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(self.path)
        self.serve_unix()
        self.assert_serves(self.connect_unix())

    def test_live_socket_is_left_alone(self):
        self.serve_unix()
        self.assert_cannot_start(["--unix", self.path], "a server listens there")
        self.assert_serves(self.connect_unix())

    def test_other_file_is_left_alone(self):
        pathlib.Path(self.path).write_text("precious")
        self.assert_cannot_start(["--unix", self.path], "the file is no socket")
        self.assertEqual(pathlib.Path(self.path).read_text(), "precious")

    def test_bad_paths_are_named(self):
        self.assert_cannot_start(["--unix", self.path + "x" * 108], "1 to 107 bytes")
        self.assert_cannot_start(["--unix", self.path + "/deeper"], "No such file or directory")
        self.assert_cannot_start(["--host", f"unix:{self.path}", "--port", "0"], "--unix")

    def test_successors_file_outlives_the_drain(self):
        old = self.serve_unix()
        os.unlink(self.path)
        self.serve_unix()
        old.stop()
        self.assert_serves(self.connect_unix())

    def test_reply_that_is_not_read_yet_neither_holds_the_drain_nor_is_lost(self):
        server = self.launch([program("probe-server"), "--unix", self.path, "--drain-timeout", "none",
                              "--read-timeout", "none"])
        peer = self.connect_unix()
        peer.sendall(framed(add(2, 3)))
        peer.recv(1, socket.MSG_PEEK)
        self.assertEqual(server.stop(), 0)
        self.assertEqual(read_framed(peer).body, i64(0, 5) + b"\0")


@unittest.skipUnless(has_ipv6(), "this machine has no IPv6")
class IPv6(Listeners):
    def test_address(self):
        server = self.serve("--host", "::1")
        self.assertEqual(server.address, f"[::1]:{server.port}")
        self.assert_serves(self.connect(server, "::1"))

    def test_wildcards_cover_both_families(self):
        for wildcard in "*", "::":
            server = self.serve("--host", wildcard)
            self.assert_serves(self.connect(server, "::1"))
            self.assert_serves(self.connect(server, "127.0.0.1"))

    def test_ipv4_wildcard_opens_no_ipv6_port(self):
        server = self.serve("--host", "0.0.0.0", "--admin-host", "0.0.0.0", "--admin-port", "0")
        self.assert_serves(self.connect(server, "127.0.0.1"))
        for port in server.port, server.admin_port:
            self.assertRaises(ConnectionRefusedError, socket.create_connection, ("::1", port))


class Inherited(Listeners):
    def command(self, sockets, pid="$$", names="", flags=""):
        """Passes them as systemd does: from descriptor 3 on, to the process that the variable names."""
        up = " ".join(f"{100 + i}<&{each.fileno()}" for i, each in enumerate(sockets))
        down = " ".join(f"{3 + i}<&{100 + i}-" for i in range(len(sockets)))
        variables = f"LISTEN_PID={pid} LISTEN_FDS={len(sockets)} LISTEN_FDNAMES={names}"
        script = f'{variables} exec "$0" --port 0 {flags} {up} {down}'
        return ["bash", "-c", script, program("probe-server")]

    def inherit(self, sockets, **options):
        return self.launch(self.command(sockets, **options), pass_fds=[each.fileno() for each in sockets])

    def test_all_are_served_and_callers_wait_through_a_restart(self):
        tcp = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        unix = self.enterContext(socket.create_server(self.path, family=socket.AF_UNIX))
        server = self.inherit([tcp, unix])
        self.assertEqual(server.address, f"127.0.0.1:{tcp.getsockname()[1]}")
        self.assert_serves(self.connect(server))
        self.assert_serves(self.connect_unix())
        server.stop()

        waiting = [self.connect(server), self.connect_unix()]
        self.inherit([tcp, unix])
        for peer in waiting:
            self.assert_serves(peer)

    def listen(self, count):
        return [self.enterContext(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]

    def test_only_those_of_the_right_name_are_taken(self):
        for names, flags in ("metrics:thrift", ""), ("thrift:rpc", "--socket-name rpc"), ("admin:store.socket", ""):
            other, own = self.listen(2)
            server = self.inherit([other, own], names=names, flags=flags)
            self.assertEqual(server.port, own.getsockname()[1])
            with socket.create_connection(other.getsockname()):
                self.assert_serves(self.connect(server))
                server.stop()
                other.setblocking(False)
                other.accept()[0].close()  # Raises if the server has taken it.

    def test_admin_endpoint_takes_the_one_named_admin(self):
        admin, own = self.listen(2)
        server = self.inherit([admin, own], names="admin:thrift", flags="--admin-port 0")
        self.assertEqual((server.admin_port, server.port), (admin.getsockname()[1], own.getsockname()[1]))
        self.assertEqual(self.ask_admin(server, b"GET /healthz HTTP/1.0\r\n\r\n").status, 200)

    def test_names_that_leave_a_doubt_are_an_error(self):
        for names, flags in ("a:b", ""), ("thrift:b", "--socket-name c"):
            sockets = self.listen(2)
            server = Server(self.command(sockets, names=names, flags=flags), pass_fds=[s.fileno() for s in sockets])
            self.assertEqual(server.stop() if server.address else server.wait(), 1)
            self.assertIn(f'LISTEN_FDNAMES is "{names}"', server.log)

    def test_those_of_another_process_are_ignored(self):
        tcp = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.assertNotEqual(self.inherit([tcp], pid=os.getpid()).port, tcp.getsockname()[1])

    def test_socket_that_does_not_listen_is_named(self):
        with socket.socket() as idle:
            server = Server(self.command([idle]), pass_fds=[idle.fileno()])
        self.assertEqual(server.wait(), 1)
        self.assertIn("descriptor 3: LISTEN_FDS names it, and it is no listening socket", server.log)


if __name__ == "__main__":
    unittest.main()
