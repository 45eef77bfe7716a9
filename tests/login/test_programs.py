"""The manual's example and the `spry` command, with a real KDC."""
import json
import os
import select
import socket
import subprocess
import threading
import unittest

from kdc import ALICE, REALM
from programs import program, run, serving
from realm import LOGINS, USERS, InRealm


def relay(listener, port, change):
    """Passes one connection on, a SASL message or frame of the client's at a time. `change` gets the first frame."""
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
        is_open = False
        while (ready := select.select([client, server], [], [])[0][0]) and (head := ready.recv(1)):
            is_frame = head == b"\0"
            head += ready.recv(3 if is_frame else 4, socket.MSG_WAITALL)
            length = int.from_bytes(head[-4:], "big")
            whole = head + (ready.recv(length, socket.MSG_WAITALL) if length else b"")
            if ready is server:
                client.sendall(whole)
            else:
                server.sendall(change(whole) if is_frame and not is_open else whole)
                is_open |= is_frame
        if ready is client:
            server.shutdown(socket.SHUT_WR)
            server.recv(1)  # It closes once its calls have run.


def flip_a_bit(frame):
    return frame[:20] + bytes([frame[20] ^ 1]) + frame[21:]


class Programs(InRealm):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.port = cls.enterClassContext(cls.board("plain,anonymous,gssapi,digest-md5", "--reflection"))

    def test_the_example_of_the_manual(self):
        with serving("board-server", "--login-file", self.users) as port:
            self.assertEqual(run("board-client", f"127.0.0.1:{port}").stdout, "alice (auth): hello\n")

    def test_each_mechanism_and_level_carries_a_large_message(self):
        for mechanism, level in LOGINS:
            self.assertEqual(self.sign(self.port, self.query(mechanism, level), "0123456789" * 40_000),
                             f"{USERS[mechanism]} ({level}): ")

    def test_the_strongest_level_is_the_default_and_a_stronger_one_is_taken(self):
        with self.board("gssapi,digest-md5", "--login-qop", "auth-int") as port:
            for mechanism in "gssapi", "digest-md5":
                self.assertIn("(auth-conf)", self.sign(port, self.query(mechanism)))
                self.assertIn("(auth-int)", self.sign(port, self.query(mechanism, "auth")))

    def test_describe_and_bench_log_in(self):
        address = f"localhost:{self.port}?{self.query('gssapi')}"
        self.assertIn("service Board", run("spry", "describe", address).stdout)
        done = run("spry", "bench", address, "sign", '{"text": "a"}', "--calls", "200", "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(json.loads(done.stdout)["outcomes"]["ok"], 200)

    def test_a_ticket_cache_serves_in_place_of_a_keytab(self):
        query = f"sasl=gssapi&principal=hive/_HOST@{REALM}"
        self.assertRegex(self.sign(self.port, query), "there is no Kerberos ticket .run kinit")
        self.assertEqual(self.sign(self.port, query, **self.kdc.tickets()), f"{ALICE} (auth-conf): ")

    def test_wrong_names_and_keys_are_explained(self):
        keytab = f"keytab={self.kdc.client_keytab}"
        self.assertIn(f"nobody/localhost@{REALM} not found",
                      self.sign(self.port, f"sasl=gssapi&principal=nobody&{keytab}"))
        with self.board("gssapi", "--login-principal", "HTTP") as port:
            self.assertIn("the server says: the ticket is not valid", self.sign(port, self.query("gssapi")))
            self.assertIn('"PLAIN" is not among the server\'s: gssapi', self.sign(port, self.query("plain")))
        done = run("board-server", "--port", "0", "--login", "gssapi")
        self.assertRegex(done.stderr, "the server has no Kerberos key: .*no-keytab")

    def test_a_stale_keytab_is_tried_once(self):
        stale = self.kdc.folder / "bob.keytab"
        self.kdc.add("bob", stale)
        self.kdc.rekey("bob", self.kdc.folder / "newer.keytab")
        address = f"localhost:{self.port}?sasl=gssapi&principal=hive&keytab={stale}"
        done = run("spry", "bench", "--idl", "examples/login/board.thrift", address, "sign", '{"text": "a"}',
                   "--calls", "20")
        self.assertIn("cannot get a ticket with the keytab", done.stdout + done.stderr)
        self.assertEqual(self.kdc.log.read_text().count("PREAUTH_FAILED: bob"), 1)

    def test_a_frame_that_is_changed_or_repeated_on_its_way_does_not_run(self):
        with serving("probe-server", "--login", "gssapi,digest-md5", "--login-file", self.users, "--reflection",
                     "--login-keytab", self.kdc.server_keytab) as port:
            def call(port, query, *rest):
                return run("spry", "call", "--idl", "examples/probe/probe.thrift", f"localhost:{port}?{query}", *rest)

            total = 0
            for query in [self.query(mechanism, level) for mechanism, level in LOGINS if level != "auth"]:
                for change, runs in (flip_a_bit, 0), (lambda frame: frame * 2, 1):
                    with socket.create_server(("127.0.0.1", 0)) as listener:
                        thread = threading.Thread(target=relay, args=(listener, port, change))
                        thread.start()
                        call(listener.getsockname()[1], query, "note", '{"amount": 1}')
                        thread.join()
                    total += runs
                    self.assertEqual(call(port, query, "noted").stdout, f"{total}\n", query)

    def test_no_password_is_shown(self):
        here = f"127.0.0.1:{self.port}"
        for address in [f"proxy=me:hunter2@{here}", "proxy=me:hunter2@", "proxy=me:hunter2", "password=hunter2",
                        f"proxy=me:hun/ter2@{here}", f"proxy=me:hun&ter2@{here}", f"proxy=me:hun&ter2=x@{here}",
                        f"proxy=me:hunter2%@{here}", "sasl=plain&user=me&password=hunter2", "sasl=plain&user=alice"]:
            for command in ["call", "sign"], ["describe"], ["bench", "sign", "--calls=1"]:
                done = subprocess.run([program("spry"), command[0], f"{here}?{address}", *command[1:]],
                                      env={**os.environ, "SPRY_PASSWORD": "hunter2"}, capture_output=True, text=True)
                self.assertNotEqual(done.returncode, 0)
                self.assertNotRegex(done.stdout + done.stderr, "hun|ter2", address)


if __name__ == "__main__":
    unittest.main()
