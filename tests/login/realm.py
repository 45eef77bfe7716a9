"""What the tests with a KDC share."""
import json
import os
import subprocess
import unittest

from kdc import ALICE, Kdc
from programs import program, serving
from sasl_java import IDL

LEVELS = ["auth", "auth-int", "auth-conf"]
LOGINS = [("plain", "auth"), ("anonymous", "auth"),
          *((mechanism, level) for mechanism in ("gssapi", "digest-md5") for level in LEVELS)]
USERS = {"plain": "alice", "anonymous": "", "gssapi": ALICE, "digest-md5": "alice"}


class InRealm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kdc = Kdc()
        cls.addClassCleanup(cls.kdc.close)
        os.environ.update(cls.kdc.env, SPRY_PASSWORD="sesame")
        cls.users = cls.kdc.folder / "users"
        cls.users.write_text("alice:sesame\n")

    @classmethod
    def board(cls, mechanisms, *flags):
        return serving("board-server", "--login", mechanisms, "--login-file", cls.users,
                       "--login-keytab", cls.kdc.server_keytab, *flags)

    def query(self, mechanism, level=None):
        rest = {"gssapi": f"&principal=hive&keytab={self.kdc.client_keytab}", "anonymous": ""}
        return f"sasl={mechanism}{rest.get(mechanism, '&user=alice')}" + (f"&qop={level}" if level else "")

    def sign(self, port, query, text="", **env):
        """What `spry call` has got, less the text; or else its error."""
        done = subprocess.run([program("spry"), "call", "--idl", IDL, f"localhost:{port}?{query}", "sign", "-"],
                              input=json.dumps({"text": text}), env={**os.environ, **env},
                              capture_output=True, text=True)
        self.assertNotIn(env.get("SPRY_PASSWORD", "sesame"), done.stderr)
        if done.returncode:
            self.assertEqual(done.returncode, 5, done.stderr)
            return done.stderr
        line = json.loads(done.stdout)
        self.assertTrue(line.endswith(text))
        return line.removesuffix(text)
