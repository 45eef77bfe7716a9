"""The server's TLS, against `openssl s_client`, curl and Python's ssl."""
import os
import pathlib
import resource
import socket
import ssl
import subprocess
import tempfile
import time
import unittest

import certificates
from harness import (PATIENCE, TRANSPORTS, Case, Server, add, binary, echo, framed, i32, message, post, read_framed,
                     reset, wait_until)
from programs import program

VERSIONS = "-tls1_2", "-tls1_3"
LAST_CALL = post(b'[1,"ping",1,0,{}]', b"Connection: close\r\n")
ANSWER = '[1,"ping",2,0,{}]'


def setUpModule():
    global made
    made = certificates.make(unittest.enterModuleContext(tempfile.TemporaryDirectory()))


def s_client(server, *arguments):
    """Makes one call. Returns all that the command prints."""
    return subprocess.run(["openssl", "s_client", "-connect", server.address, "-CAfile", made.cert("ca"), "-ign_eof",
                           "-verify_return_error", *arguments], input=LAST_CALL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=PATIENCE).stdout.decode(errors="replace")


def identity(name):
    return "-cert", made.cert(name), "-key", made.key(name)


class TlsCase(Case):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.context = ssl.create_default_context(cafile=made.cert("ca"))

    def serve_tls(self, *flags):
        return self.serve(*made.server_flags(), *flags)

    def secure(self, peer):
        """A close without TLS's goodbye raises an error."""
        self.context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        return self.enterContext(self.context.wrap_socket(peer, server_hostname="localhost",
                                                          suppress_ragged_eofs=False))

    def connect_tls(self, server):
        return self.secure(self.connect(server))


class Handshakes(TlsCase):
    def test_versions_from_1_2_are_served(self):
        server = self.serve_tls()
        for version in VERSIONS:
            self.assertIn(ANSWER, s_client(server, version))

    def test_older_versions_are_refused_even_if_the_system_allows_them(self):
        lax = self.folder / "openssl.cnf"
        lax.write_text("openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n"
                       "[c]\nMinProtocol = TLSv1\nCipherString = DEFAULT@SECLEVEL=0\n")
        server = self.launch([program("probe-server"), "--port", "0", *made.server_flags()],
                             env={**os.environ, "OPENSSL_CONF": str(lax)})
        for version in "-tls1", "-tls1_1":
            self.assertIn("alert protocol version", s_client(server, version, "-cipher", "DEFAULT@SECLEVEL=0"))
        server.await_log("unsupported protocol")

    def test_sessions_resume(self):
        server, ticket = self.serve_tls("--tls-client-ca", made.cert("ca")), self.folder / "ticket"
        for version in VERSIONS:
            self.assertIn("\nNew, ", s_client(server, version, *identity("client"), "-sess_out", ticket))
            output = s_client(server, version, "-sess_in", ticket)
            self.assertIn("\nReused, ", output)
            self.assertIn(ANSWER, output)

    def test_session_does_not_outlive_the_clients_certificate(self):
        server = self.serve_tls("--tls-client-ca", made.cert("ca"))
        for seconds in 2, 8, 32:  # A slow machine may need a longer life for the first calls.
            end = int(time.time()) + seconds
            made.sign("brief-client", "ca", "client", certificates.until(end))
            if all(ANSWER in s_client(server, version, *identity("brief-client"), "-sess_out", self.folder / version)
                   for version in VERSIONS):
                break
        wait_until(lambda: time.time() > end + 0.1)
        for version in VERSIONS:
            resume = version, "-sess_in", self.folder / version
            self.assertIn("alert certificate expired", s_client(server, *resume, *identity("brief-client")))
            self.assertIn(ANSWER, s_client(server, *resume, *identity("client")))

    def test_bad_client_certificate_is_refused_and_both_sides_learn_why(self):
        for version in VERSIONS:
            for shown, alert, logged in [
                ((), "alert handshake failure|alert certificate required", "did not return a certificate"),
                (identity("expired-client"), "alert certificate expired", "certificate has expired"),
                (identity("other-client"), "alert unknown ca", "unable to get local issuer certificate"),
                (identity("server"), "alert unsupported certificate", "certificate purpose"),
            ]:
                with self.subTest(version=version, logged=logged):
                    server = self.serve_tls("--tls-client-ca", made.cert("ca"))
                    output = s_client(server, version, *shown)
                    self.assertRegex(output, alert)
                    self.assertNotIn(ANSWER, output)
                    server.await_log(logged)

    def test_client_ca_need_not_be_a_root(self):
        server = self.serve_tls("--tls-client-ca", made.cert("intermediate"))
        self.assertIn(ANSWER, s_client(server, *identity("intermediates-client")))
        self.assertIn("alert unknown ca", s_client(server, *identity("client")))

    def test_plaintext_is_refused(self):
        server = self.serve_tls()
        for wrap, _ in TRANSPORTS.values():
            peer = self.connect(server)
            peer.sendall(wrap(add(2, 3)))
            self.assert_closed(peer)
        server.await_log("it sent plaintext, and this port takes only TLS")

    def test_plaintext_is_served_if_allowed(self):
        server = self.serve_tls("--tls-allow-plain")
        self.assert_serves(self.connect(server))
        self.assert_serves(self.connect_tls(server))

    def test_plain_port_says_that_the_peer_speaks_tls(self):
        server = self.serve()
        self.assertNotIn(ANSWER, s_client(server))
        server.await_log("the peer speaks TLS")

    def test_handshake_has_a_deadline(self):
        for flags, sent in ((), b""), ((), b"\x16\x03\x01"), (["--tls-allow-plain"], b"\x16"):
            server = self.serve_tls("--read-timeout", "50ms", *flags)
            peer = self.connect(server)
            peer.sendall(sent)
            self.assert_closed(peer)
            server.await_log("its TLS handshake did not finish")

    def test_stalled_handshakes_hold_up_neither_a_client_nor_the_drain(self):
        server = self.serve_tls("--io-threads", "1", "--workers", "1", "--read-timeout", "none")
        for _ in range(100):
            self.connect(server).sendall(b"\x16\x03\x01\x02\x00\x01")
        self.assert_serves(self.connect_tls(server))
        self.assertEqual(server.stop(), 0)

    def test_port_checks_leave_no_descriptor_and_no_log(self):
        server = self.serve_tls()
        self.assert_serves(self.connect_tls(server))
        before = server.descriptors()
        for i in range(10000):
            peer = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
            if i % 199 == 0:  # This also keeps the backlog short.
                peer = self.context.wrap_socket(peer, server_hostname="localhost")
            if i % 10:  # A plain close takes up a port for a minute.
                reset(peer)
            peer.close()
        self.assert_serves(self.connect_tls(server))
        wait_until(lambda: server.descriptors() == before + 1)
        server.stop()
        self.assertEqual(server.log, "")


class Traffic(TlsCase):
    def test_every_transport_carries_any_size(self):
        server = self.serve_tls()
        for transport, (wrap, read) in TRANSPORTS.items():
            peer = self.connect_tls(server)
            for size in 0, 16350, 16384, 65536, 1 << 20:
                data = os.urandom(size)
                peer.sendall(wrap(echo(data)) + wrap(add(2, 3)))
                self.assertEqual(read(peer).body, binary(0, data) + b"\0", transport)
                self.assertEqual(read(peer).name, "add")

    def test_curl(self):
        command = ["curl", "--disable", "--noproxy", "*", "--cacert", made.cert("ca"), "--data", '[1,"ping",1,0,{}]',
                   f"https://{self.serve_tls().address}/"]
        self.assertEqual(subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout, ANSWER)

    def test_half_close_loses_no_reply_even_behind_the_cap(self):
        server = self.serve_tls()
        for says_goodbye in False, True:
            peer, incoming, outgoing = self.connect(server), ssl.MemoryBIO(), ssl.MemoryBIO()
            session = self.context.wrap_bio(incoming, outgoing, server_hostname="localhost")
            while not session.version():
                try:
                    session.do_handshake()
                except ssl.SSLWantReadError:
                    peer.sendall(outgoing.read())
                    incoming.write(peer.recv(1 << 16))
            session.write(framed(message("later", i32(1, 20))) + framed(echo(bytes(20000))) * 3
                          + b"".join(framed(add(2, 3, seqid)) for seqid in range(2000)))
            if says_goodbye:
                self.assertRaises(ssl.SSLWantReadError, session.unwrap)
            peer.sendall(outgoing.read())
            if not says_goodbye:
                peer.shutdown(socket.SHUT_WR)
            while data := peer.recv(1 << 16):
                incoming.write(data)
            session.recv = session.read
            self.assertEqual([read_framed(session).seqid for _ in range(2004)], [0] * 4 + list(range(2000)))

    def test_drain_delivers_replies_and_says_goodbye(self):
        server, data = self.serve_tls(), os.urandom(3 << 20)
        busy, idle = self.connect_tls(server), self.connect_tls(server)
        busy.sendall(framed(add(2, 3)) + framed(message("later", i32(1, 300))))
        read_framed(busy)
        slow_reader = self.connect_tls(server)
        slow_reader.sendall(framed(echo(data)))
        size = slow_reader.recv(4)

        server.process.terminate()
        self.assertEqual(idle.recv(1), b"")
        self.assertEqual(read_framed(busy).body, i32(0, 300) + b"\0")
        self.assertEqual(busy.recv(1), b"")
        with slow_reader.makefile("rb") as rest:
            reply = rest.read()
        self.assertEqual(size + reply, framed(message("echo", binary(0, data), kind=2)))
        server.wait()

    def test_idle_client_on_a_unix_socket_does_not_hold_the_drain(self):
        path = str(self.folder / "probe.sock")
        server = self.serve_tls("--unix", path, "--read-timeout", "none")
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(path)
        self.assert_serves(self.secure(peer))
        self.assertEqual(server.stop(), 0)

    def test_replies_to_peers_that_have_gone_raise_no_sigpipe(self):
        server = self.serve_tls()
        self.assert_serves(self.connect_tls(server))
        before = server.descriptors()
        for leave in reset, ssl.SSLSocket.close:
            peer = self.connect_tls(server)
            peer.sendall(b"".join(framed(message("later", i32(1, millis))) for millis in (0, 20, 40, 60)))
            read_framed(peer)
            leave(peer)
        wait_until(lambda: server.descriptors() == before)
        self.assert_serves(self.connect_tls(server))
        status = pathlib.Path(f"/proc/{server.process.pid}/status").read_text()
        self.assertFalse(int(status.split("SigIgn:")[1].split()[0], 16) & 1 << 12)

    def test_damaged_record_closes_only_its_connection(self):
        server = self.serve_tls()
        other, peer = self.connect_tls(server), self.connect_tls(server)
        os.write(peer.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))
        self.assertRaisesRegex(ssl.SSLError, "bad record mac", peer.recv, 1)
        server.await_log("bad record mac")
        self.assert_serves(other)


class Files(TlsCase):
    def install(self, *paths):
        """Replaces the file in one step."""
        (self.folder / "new").write_text("".join(pathlib.Path(path).read_text() for path in paths))
        os.replace(self.folder / "new", self.folder / "both.pem")

    def serve_installed(self):
        self.install(made.cert("server"), made.key("server"))
        return self.serve("--tls-cert", self.folder / "both.pem")

    def name_of(self, server):
        return self.connect_tls(server).getpeercert()["subject"][0][0][1]

    def test_bad_file_keeps_the_old_certificate_and_a_good_one_replaces_it(self):
        server = self.serve_installed()
        open_before = self.connect_tls(server)
        self.install(made.cert("renewed-server"), made.key("server"))
        server.await_log("keeping the old TLS certificate")
        self.assertEqual(self.name_of(server), "server")
        self.install(made.cert("renewed-server"), made.key("renewed-server"))
        server.await_log("now using the TLS certificate")
        self.assertEqual(self.name_of(server), "renewed-server")
        self.assert_serves(open_before)

    def test_reload_that_failed_for_want_of_descriptors_is_tried_again(self):
        server = self.serve_installed()
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (1, limits[1]))
        try:
            self.install(made.cert("renewed-server"), made.key("renewed-server"))
            server.await_log("Too many open files")
        finally:
            resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
        server.await_log("now using the TLS certificate")
        self.assertEqual(self.name_of(server), "renewed-server")

    def test_files_from_windows_work(self):
        text = pathlib.Path(made.cert("server")).read_text() + pathlib.Path(made.key("server")).read_text()
        (self.folder / "both.pem").write_text(text, encoding="utf-8-sig", newline="\r\n")
        self.assertEqual(self.name_of(self.serve("--tls-cert", self.folder / "both.pem")), "server")

    def test_bad_files_stop_the_start_and_are_named(self):
        locked, cert = self.folder / "locked.key", ["--tls-cert", made.cert("server")]
        certificates.openssl(".", "pkey", "-in", made.key("server"), "-aes128", "-passout", "pass:x", "-out", locked)
        for flags, cause in [
            (["--tls-cert", "absent.pem"], "absent.pem as the TLS certificate: No such file"),
            (["--tls-cert", made.key("server")], "as the TLS certificate: it holds none in PEM"),
            (cert, "server.pem as the TLS key: it holds none in PEM"),
            ([*cert, "--tls-key", made.key("client")], "client.key as the TLS key: key values mismatch"),
            ([*cert, "--tls-key", locked], "locked.key as the TLS key: it is encrypted"),
            ([*made.server_flags(), "--tls-client-ca", made.key("ca")], "as the TLS CA: no certificate"),
            (["--tls-key", made.key("server")], "set tls_cert"),
        ]:
            with self.subTest(cause):
                server = Server([program("probe-server"), "--port", "0", *flags])
                self.assertEqual(server.stop() if server.address else server.wait(), 1)
                self.assertIn(cause, server.log)

    def test_expired_certificate_starts_with_a_warning(self):
        self.serve(*made.server_flags("expired-server")).await_log("has expired")


if __name__ == "__main__":
    unittest.main()
