"""The server's HTTP, as curl sees it, and by hand for what curl will not send."""
import pathlib
import re
import shlex
import subprocess
import unittest

from harness import (ONEWAY, PATIENCE, Case, add, binary, echo, i32, i64, message, parse, post, read_response,
                     send_until_closed)

ADD = '[1,"add",1,0,{"1":{"i64":2},"2":{"i64":3}}]'
SUM = b'[1,"add",2,0,{"0":{"i64":5}}]'
START = b"POST / HTTP/1.1\r\nHost: localhost\r\n"
CHUNKED = START + b"Transfer-Encoding: chunked\r\n\r\n"
PING = b'[1,"ping",1,0,{}]'


def url(server):
    return f"http://{server.address}/"


def curl(*arguments, body=None):
    """Returns the output, and the trace of the conversation."""
    done = subprocess.run(["curl", "--disable", "--noproxy", "*", "--silent", "--verbose", *arguments], input=body,
                          capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.decode()


class WithCurl(Case):
    def test_command_in_the_manual(self):
        command, = re.findall(r"^curl (.*)", pathlib.Path("docs/transports.md").read_text(), re.MULTILINE)
        self.assertEqual(curl(*shlex.split(command.replace("127.0.0.1:9090", self.serve().address)))[0], SUM)

    def test_connection_is_kept_alive(self):
        server = self.serve()
        output, _ = curl("--data", ADD, "--write-out", " %{num_connects}\n", url(server), url(server) + "any/path?x")
        self.assertEqual(output, SUM + b" 1\n" + SUM + b" 0\n")

    def test_http_1_0_and_an_offer_of_http_2(self):
        server = self.serve()
        for option in "--http1.0", "--http2":
            self.assertEqual(curl(option, "--data", ADD, url(server), url(server))[0], SUM + SUM)

    def test_large_body_in_chunks_or_after_100_continue(self):
        server, data = self.serve(), bytes(range(256)) * 8000
        for header in "Transfer-Encoding: chunked", "Content-Type: application/x-thrift":
            output, trace = curl("--header", header, "--header", "Expect: 100-continue", "--expect100-timeout", "100",
                                 "--data-binary", "@-", url(server), body=echo(data))
            self.assertEqual(parse(output).body, binary(0, data) + b"\0")
            self.assertEqual(re.findall(r"< HTTP/1.1 (\d+)", trace), ["100", "200"])

    def test_browser_gets_a_hint_that_works_and_is_not_logged(self):
        server = self.serve()
        page, trace = curl(url(server))
        self.assertIn("< HTTP/1.1 405", trace)
        self.assertIn("< Allow: POST", trace)
        hint = page.decode().split("curl", 1)[1].replace("METHOD", "ping").replace("HOST:PORT", server.address)
        self.assertEqual(curl(*shlex.split(hint))[0], b'[1,"ping",2,0,{}]')
        server.stop()
        self.assertEqual(server.log, "")

    def test_oneway_gets_an_empty_200(self):
        server = self.serve()
        output, trace = curl("--data", '[1,"note",4,0,{"1":{"i64":7}}]', url(server))
        self.assertEqual(output, b"")
        self.assertIn("< HTTP/1.1 200", trace)
        self.assertEqual(curl("--data", '[1,"noted",1,0,{}]', url(server))[0], b'[1,"noted",2,0,{"0":{"i64":7}}]')

    def test_refusals_give_status_and_cause(self):
        server = self.serve("--max-message", "1k")
        many = [word for i in range(129) for word in ("--header", f"h{i}: v")]
        for status, cause, arguments in [
            (413, "2000 bytes is over the limit of 1024", ["--header", "Expect: 100-continue", "--data", "x" * 2000]),
            (431, "over the limit of 128", [*many, "--data", ADD]),
            (431, "32 KiB", ["--header", "big: " + "x" * 33000, "--data", ADD]),
            (415, "Content-Encoding", ["--header", "Content-Encoding: gzip", "--data", ADD]),
            (400, "not Thrift", ["--data", "a=1&b=2"]),
        ]:
            with self.subTest(cause):
                output, trace = curl(*arguments, url(server))
                self.assertEqual(re.findall(r"< HTTP/1.1 (\d+)", trace), [str(status)])
                self.assertIn(cause, output.decode())


class ByHand(Case):
    def test_pipelined_requests_are_answered_in_order_up_to_a_bad_one(self):
        peer = self.connect(self.serve())
        peer.sendall(post(message("block", i32(1, 50))) + post(message("note", i64(1, 1), kind=ONEWAY)) + b"\r\n"
                     + post(add(2, 3)) + b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" + post(add(1, 1)))
        responses = [read_response(peer) for _ in range(4)]
        self.assertEqual([response.status for response in responses], [200, 200, 200, 405])
        self.assertEqual([response.body and parse(response.body).name for response in responses[:3]],
                         ["block", b"", "add"])
        self.assert_closed(peer)

    def test_100_continue_waits_for_earlier_responses(self):
        peer = self.connect(self.serve())
        peer.sendall(post(message("block", i32(1, 50))) + post(PING, b"Expect: 100-continue\r\n")[:-len(PING)])
        self.assertEqual([read_response(peer).status for _ in range(2)], [200, 100])
        peer.sendall(PING)
        self.assertEqual(read_response(peer).status, 200)

    def test_nothing_runs_after_connection_close(self):
        server = self.serve()
        peer = self.connect(server)
        peer.sendall(post(PING, b"Connection: close\r\n") + post(message("note", i64(1, 1))))
        self.assertEqual(read_response(peer).headers["Connection"], "close")
        self.assert_closed(peer)
        self.assertIn(b'{"i64":0}', curl("--data", '[1,"noted",1,0,{}]', url(server))[0])

    def test_request_that_a_proxy_could_read_otherwise_is_refused(self):
        server, body = self.serve(), b"11\r\n" + PING + b"\r\n0\r\n\r\n"
        for request in [
            START + b"Content-Length : 17\r\n\r\n" + PING,
            START + b"Transfer-Encoding : chunked\r\n\r\n" + body,
            START + b"Content-Length:\r\n 17\r\n\r\n" + PING,
            START + b"a: b\r\n Content-Length: 0\r\nContent-Length: 17\r\n\r\n" + PING,
            START + b"a:\rXContent-Length: 17\r\n\r\n" + PING,
            START + b"a: \0\r\nContent-Length: 17\r\n\r\n" + PING,
            START + b"Content-Length: 17\r\n\rX" + PING,
            START + b"Content-Length: 17\r\nContent-Length: 17\r\n\r\n" + PING,
            START + b"Content-Length: 1 7\r\n\r\n" + PING,
            START + b"Content-Length: 17\r\nTransfer-Encoding: chunked\r\n\r\n" + body,
            START + b"Transfer-Encoding: identity\r\nContent-Length: 17\r\n\r\n" + PING,
            START + b"Transfer-Encoding: chunked\r\nTransfer-Encoding: identity\r\n\r\n" + body,
            START + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + body,
            CHUNKED.replace(b"1.1", b"1.0") + body,
            CHUNKED + b"11\r\n" + PING + b"XX0\r\n\r\n",
            CHUNKED + b"11\rX" + PING + b"\r\n0\r\n\r\n",
            CHUNKED + b"11;a\nb\r\n" + PING + b"\r\n0\r\n\r\n",
            CHUNKED + b"11\r\n" + PING + b"\r\n0\r\n\rX",
        ]:
            with self.subTest(request):
                peer = self.connect(server)
                peer.sendall(request)
                self.assertEqual(read_response(peer).status, 400)
                self.assert_closed(peer)

    def test_length_is_bounded_even_with_no_limit_set(self):
        server = self.serve("--max-message", "none")
        for head in START + b"Content-Length: 18446744073709551600\r\n\r\n", CHUNKED + b"40000000\r\n":
            peer = self.connect(server)
            send_until_closed(peer, head + echo(bytes(200000)))
            response = read_response(peer)
            self.assertEqual(response.status, 413)
            self.assertIn(b"over the limit of 1073741823", response.body)


if __name__ == "__main__":
    unittest.main()
