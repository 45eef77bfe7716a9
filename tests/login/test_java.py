"""Each mechanism at each level of protection, with Apache's Java library as the client and as the server."""
import unittest

from realm import LEVELS, LOGINS, USERS, InRealm
from sasl_java import java_peer

LARGE = 600_000  # Java wraps a message whole, whatever size its peer has stated. spry sends it in pieces.


class Java(InRealm):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.java = cls.enterClassContext(java_peer(cls.kdc))
        cls.port = cls.enterClassContext(cls.board("plain,anonymous,gssapi,digest-md5"))

    def test_as_the_client(self):
        for mechanism, level in LOGINS:
            with self.subTest(mechanism=mechanism, level=level):
                self.assertEqual(self.java.ask("call", mechanism.upper(), level, self.port, "sesame", LARGE),
                                 f"{USERS[mechanism]} ({level}): ")

    def test_as_the_server(self):
        for mechanism, level in LOGINS:
            with self.subTest(mechanism=mechanism, level=level):
                port = self.java.ask("serve", mechanism.upper(), level)
                expected = f"{USERS[mechanism]} ({level}): "
                self.assertEqual(self.sign(port, self.query(mechanism, level), "0123456789" * (LARGE // 10)), expected)
                self.assertEqual(self.sign(port, self.query(mechanism)), expected)

    def test_a_wrong_password_is_explained(self):
        for mechanism, words in ("plain", "Error validating the login"), ("digest-md5", "Mismatched response"):
            self.assertEqual(self.java.ask("call", mechanism.upper(), "auth", self.port, "hunter2", 0),
                             "Peer indicated failure: the credentials are not valid")
            port = self.java.ask("serve", mechanism.upper(), "auth")
            self.assertRegex(self.sign(port, self.query(mechanism), SPRY_PASSWORD="hunter2"),
                             f"the login failed: the server says: .*{words}")

    def test_protection_is_never_lowered(self):
        with self.board("gssapi,digest-md5", "--login-qop", "auth-conf") as strict:
            for mechanism in "gssapi", "digest-md5":
                port = self.java.ask("serve", mechanism.upper(), ",".join(LEVELS[:2]))
                self.assertIn("auth-conf was asked for, and the server offers at most auth-int",
                              self.sign(port, self.query(mechanism, "auth-conf")))
                self.assertRegex(self.java.ask("call", mechanism.upper(), "auth-int", strict, "sesame", 0),
                                 "No common protection layer")


if __name__ == "__main__":
    unittest.main()
