"""HTTP logins, cookies and packed replies with real peers: Java's server, Apache's THttpClient, curl and a KDC.

Usage: test_peers.py CLASSPATH
"""
import json
import os
import subprocess
import sys
import unittest

from kdc import ALICE, Kdc
from programs import program

CLASSPATH = sys.argv.pop(1)
WHO = '[1,"threadName",1,0,{}]'


def start(command, env):
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


class Peers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kdc = kdc = Kdc()
        cls.addClassCleanup(kdc.close)
        cls.env = {**os.environ, **kdc.tickets(), "SPRY_PASSWORD": "sésame", "SPRY_TOKEN": "token-of-bob"}
        accounts = kdc.folder / "accounts"
        accounts.write_text("alice:sésame\nbob:token-of-bob\n", encoding="utf-8")
        cls.java = cls.enterClassContext(start(
            ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.security.krb5.conf={kdc.config}",
             "-Djavax.security.auth.useSubjectCredsOnly=false", "-Dsun.net.httpserver.nodelay=true",
             "-cp", CLASSPATH, "HttpPeer", kdc.server_keytab], cls.env))
        cls.server = server = cls.enterClassContext(start(
            [program("http-peer"), "--host", "127.0.0.1", "--port", "0", "--workers", "1",
             "--login", "negotiate,bearer,basic", "--login-file", accounts, "--login-keytab", kdc.server_keytab],
            {**os.environ, **kdc.env}))
        cls.addClassCleanup(cls.stop, server)
        cls.spry_url = f"http://localhost:{int(server.stdout.readline().rsplit(':', 1)[1])}/"
        cls.java_url = f"http://localhost:{int(cls.java.stdout.readline())}/"

    @staticmethod
    def stop(server):
        server.terminate()
        assert server.wait() == 0

    def run_program(self, *command, **env):
        done = subprocess.run(command, env={**self.env, **env}, capture_output=True, encoding="utf-8", timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def call(self, address, *steps, **env):
        return self.run_program(program("http-peer"), address, *steps, **env).splitlines()

    def curl(self, *flags):
        return self.run_program("curl", "-q", "--noproxy", "*", "-sS", *flags, "--data", WHO, self.spry_url)

    def ask_java(self, scheme, credentials=""):
        print(scheme, self.spry_url, credentials, file=self.java.stdin, flush=True)
        return self.java.stdout.readline().strip()

    # spry's client and Java's server.

    def test_cookie_stands_in_for_each_login_until_it_expires(self):
        for query, user in [("basic&user=alice", "alice"), ("bearer", "bob"), ("negotiate", ALICE),
                            ("negotiate&principal=hive/_HOST@SPRY.TEST#", ALICE)]:
            with self.subTest(query):
                self.assertEqual(self.call(f"{self.java_url}cliservice?auth={query}", *["who"] * 7),
                                 [f"{user} by {way}" for way in ["header", "cookie", "cookie"] * 2 + ["header"]])

    def test_cookie_that_is_no_login_costs_no_call(self):
        self.assertEqual(self.call(f"{self.java_url}balancer?auth=negotiate#", *["who"] * 4),
                         [f"{ALICE} by header"] * 4)

    def test_chunked_and_gzipped_replies(self):
        for zlib in ["false", "true"]:
            self.assertEqual(self.call(f"{self.java_url}?auth=bearer&zlib={zlib}", "0", "3000000", "1"), ["same"] * 3)

    def test_retry_after(self):
        self.assertEqual(self.call(f"{self.java_url}busy?auth=bearer", "who"), ["bob by header"])

    def test_refusal_gives_the_servers_reason_without_the_secret(self):
        first, second = self.call(f"{self.java_url}?auth=bearer", "who", "who", SPRY_TOKEN="stolen")
        self.assertIn("the login failed: the server answered HTTP 401 Unauthorized: Authentication Error: "
                      "cannot log in with Bearer ****** (it takes Negotiate)", first)
        self.assertIn("it is not tried again", second)

    # spry on both sides.

    def test_spry_logs_in_to_spry(self):
        self.assertEqual(self.call(f"{self.spry_url}?auth=negotiate", "who", "100000", "who"),
                         [f"{ALICE} by negotiate", "same", f"{ALICE} by negotiate"])
        self.assertEqual(self.call(f"{self.spry_url}?auth=negotiate&keytab={self.kdc.client_keytab}", "who",
                                   KRB5CCNAME=self.kdc.env["KRB5CCNAME"]), [f"{ALICE} by negotiate"])

    def test_command_logs_in(self):
        for query, who in [("basic&user=alice", "alice by basic"), ("bearer", "bob by bearer"),
                           ("negotiate", f"{ALICE} by negotiate")]:
            address = f"{self.spry_url}?auth={query}"
            self.assertEqual(json.loads(self.run_program(program("spry"), "call", address, "threadName")), who)
            self.assertIn("threadName", self.run_program(program("spry"), "describe", address))
            results = self.run_program(program("spry"), "bench", address, "threadName", "--calls=20", "--json")
            self.assertEqual(json.loads(results)["outcomes"]["ok"], 20)

    def test_kerberos_says_what_is_missing(self):
        self.assertIn("the login failed: there is no Kerberos ticket",
                      self.call(f"{self.spry_url}?auth=negotiate", "who", KRB5CCNAME=self.kdc.env["KRB5CCNAME"])[0])
        self.assertIn("impala/localhost@SPRY.TEST not found in Kerberos database",
                      self.call(f"{self.spry_url}?auth=negotiate&principal=impala", "who")[0])
        self.assertIn("HTTP 401 Unauthorized: the ticket is not valid: ",
                      self.call(f"{self.spry_url}?auth=negotiate&principal={ALICE}", "who")[0])

    def test_keytab_that_is_out_of_date_is_tried_once(self):
        old, new = self.kdc.folder / "old.keytab", self.kdc.folder / "new.keytab"
        self.kdc.add("carol", old)
        self.kdc.rekey("carol", new)
        lines = self.call(f"{self.spry_url}?auth=negotiate&keytab={old}", "who", "pause", "who")
        self.assertIn("the login failed: cannot get a ticket with the keytab", lines[0])
        self.assertIn("it is not tried again", lines[1])
        self.assertEqual(self.kdc.log.read_text().count("PREAUTH_FAILED: carol"), 1)

    def test_client_without_a_login_learns_which_to_use(self):
        self.assertIn("(it takes Negotiate, Bearer, Basic)", self.call(self.spry_url, "who")[0])

    # spry's server.

    def test_java_client(self):
        self.assertEqual(self.ask_java("basic", "alice:sésame"), "alice by basic")
        self.assertEqual(self.ask_java("bearer", "token-of-bob"), "bob by bearer")
        self.assertEqual(self.ask_java("hive"), f"{ALICE} by negotiate")
        self.assertEqual(self.ask_java("challenge"), f"{ALICE} by negotiate")
        self.assertIn("401", self.ask_java("basic", "alice:wrong"))

    def test_curl(self):
        self.assertIn("alice by basic", self.curl("--user", "alice:sésame"))
        self.assertIn("bob by bearer", self.curl("--oauth2-bearer", "token-of-bob", "-H", "Transfer-Encoding: chunked"))
        self.assertRegex(self.curl("--include", "--negotiate", "--user", ":"),
                         rf"(?s)200 OK.*WWW-Authenticate: Negotiate \S+.*{ALICE} by negotiate")
        self.assertIn(f"{ALICE} by negotiate", self.curl("--anyauth", "--user", ":"))
        self.assertEqual(self.curl("--user", "alice:wrong", "-w", "%{http_code}"), "the credentials are not valid\n401")
        self.assertIn("the ticket is not valid", self.curl("-H", "Authorization: Negotiate TlRMTVNTUAABAAAA"))

    def test_kerberos_call_times_out_in_the_queue(self):
        with start([program("spry"), "call", f"{self.spry_url}?auth=bearer", "block", '{"millis": 0}'],
                   self.env) as blocker:
            self.assertEqual(self.server.stdout.readline(), "blocked\n")
            try:
                reply = self.curl("--negotiate", "--user", ":", "-H", "client_timeout: 200")
            finally:
                print(file=self.server.stdin, flush=True)
            blocker.communicate()
        self.assertIn("timed out", reply)


if __name__ == "__main__":
    unittest.main()
