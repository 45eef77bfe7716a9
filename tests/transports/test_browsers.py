"""What a web page can do to a server on the operator's machine."""
import unittest

from harness import ONEWAY, Case, Server, i64, message, parse, post, read_response
from programs import program

NOTE = message("note", i64(1, 1), kind=ONEWAY)
APP = "https://app.example"


def request(body=NOTE, method="POST", path="/", host="localhost", **headers):
    lines = [f"{method} {path} HTTP/1.1", *([f"Host: {host}"] if host else []), f"Content-Length: {len(body)}",
             *(f"{name.replace('_', '-')}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


class Browsers(Case):
    def ask(self, server, data):
        peer = self.connect(server)
        peer.sendall(data)
        return read_response(peer)

    def assert_nothing_ran(self, server):
        self.assertEqual(parse(self.ask(server, post(message("noted"))).body).body, i64(0, 0) + b"\0")

    def test_foreign_origin_is_refused(self):
        server = self.serve("--allow-origin", APP)
        for origin in "https://evil.example", "null", "", APP + ".evil.example", APP + ":444", "http://localhost:1":
            with self.subTest(origin):
                response = self.ask(server, request(Origin=origin))
                self.assertEqual(response.status, 403)
                self.assertIn(b"--allow-origin", response.body)
                self.assertNotIn("Access-Control-Allow-Origin", response.headers)
                self.assertEqual(self.ask(server, request(b"", "OPTIONS", Origin=origin)).status, 403)
        self.assert_nothing_ran(server)

    def test_allowed_origin_gets_its_preflight_and_can_read_each_outcome(self):
        for flag, allowed in ("http://other.example, HTTPS://App.Example:443/", APP), ("*", "*"):
            peer = self.connect(self.serve("--allow-origin", flag, "--task-timeout", "50ms"))
            peer.sendall(request(b"", "OPTIONS", Origin=APP, Access_Control_Request_Headers="content-type,trace-id"))
            preflight = read_response(peer)
            self.assertEqual((preflight.status, preflight.headers["Access-Control-Allow-Origin"]), (200, allowed))
            self.assertEqual(preflight.headers["Access-Control-Allow-Methods"], "POST")
            self.assertEqual(preflight.headers["Access-Control-Allow-Headers"], "content-type,trace-id")
            for body in message("ping"), message("nope"), b'[1,"later",1,0,{"1":{"i32":300}}]', NOTE:
                peer.sendall(request(body, Origin=APP))
                self.assertEqual(read_response(peer).headers["Access-Control-Allow-Origin"], allowed)

    def test_page_of_the_same_site_may_call_unless_its_name_could_be_anybodys(self):
        server = self.serve("--host", "0.0.0.0", "--allow-host", "app.example")
        for host, status in ("app.example", 200), ("127.0.0.1:80", 200), ("rebound.example", 403):
            self.assertEqual(self.ask(server, request(host=host, Origin=f"http://{host}")).status, status)
        self.assertEqual(self.ask(server, request(host="any.example")).status, 200)

    def test_loopback_ports_answer_only_to_their_own_names(self):
        server = self.serve("--admin-port", "0", "--allow-host", "Proxied.example")
        for host in "rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example:80", "0.0.0.0", "[::2]":
            with self.subTest(host):
                self.assertEqual(self.ask(server, request(host=host)).status, 403)
                response = self.ask_admin(server, request(b"", "GET", "/metrics", host))
                self.assertEqual(response.status, 403)
                self.assertIn(b"--allow-host", response.body)
        self.assert_nothing_ran(server)
        for host in "LocalHost:9090", "localhost.", "app.localhost", "127.0.0.2", "[::1]:80", "proxied.example:443":
            with self.subTest(host):
                self.assertEqual(self.ask(server, request(host=host)).status, 200)
                self.assertEqual(self.ask_admin(server, request(b"", "GET", "/healthz", host)).status, 200)

    def test_admin_port_refuses_a_foreign_origin(self):
        server = self.serve("--admin-port", "0")
        self.assertEqual(self.ask_admin(server, request(b"", "GET", "/metrics", Origin=APP)).status, 403)

    def test_missing_or_doubled_host_is_a_bad_request_from_http_1_1_on(self):
        server = self.serve("--admin-port", "0")
        for hosts in {"host": None}, {"HOST": "localhost"}:
            self.assertEqual(self.ask(server, request(**hosts)).status, 400)
            self.assertEqual(self.ask_admin(server, request(b"", "GET", **hosts)).status, 400)
        self.assert_nothing_ran(server)
        self.assertEqual(self.ask_admin(server, b"GET /readyz HTTP/1.0\r\n\r\n").status, 200)

    def test_list_that_could_never_match_is_an_error(self):
        for flag, value in (("--allow-origin", "app.example"), ("--allow-origin", APP + "/page"),
                            ("--allow-origin", "https://*.example"), ("--allow-host", APP)):
            server = Server([program("probe-server"), "--port", "0", flag, value])
            self.assertEqual(server.stop() if server.address else server.wait(), 1)
            self.assertIn(f'"{value}"', server.log)


if __name__ == "__main__":
    unittest.main()
