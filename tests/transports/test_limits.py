"""Every transport meets malformed and oversized input as the manual says, over real sockets."""
import random
import socket
import unittest

from harness import (EXCEPTION, TRANSPORTS, Case, add, binary, chunked, echo, i32, i64, message, parse, read_response,
                     send_until_closed)

SLOW = message("block", i32(1, 50))
NOISE = random.Random(1).randbytes(3 << 20)  # It does not deflate.


class Limits(Case):
    def assert_usable(self, peer, transport):
        wrap, read = TRANSPORTS[transport]
        peer.sendall(wrap(add(2, 3)))
        self.assertEqual(read(peer).body, i64(0, 5) + b"\0")

    def assert_refused_after_slow_call(self, server, transport, request, status, cause):
        wrap, read = TRANSPORTS[transport]
        peer = self.connect(server)
        peer.sendall(wrap(SLOW) + request)
        self.assertEqual(read(peer).name, "block")
        if transport in ("http", "chunked"):
            self.assertEqual(read_response(peer).status, status)
        self.assert_closed(peer)
        server.await_log(f"127.0.0.1:{peer.getsockname()[1]}")
        self.assertIn(cause, server.log)
        self.assert_usable(self.connect(server), transport)

    def test_message_over_the_limit_closes_after_earlier_replies(self):
        for transport, (wrap, _) in TRANSPORTS.items():
            with self.subTest(transport):
                self.assert_refused_after_slow_call(self.serve("--max-message", "1k"), transport,
                                                    wrap(echo(bytes(2000))), 413, "over the limit of 1024")

    def test_unrecognisable_bytes_close_after_earlier_replies(self):
        for transport, (wrap, _) in TRANSPORTS.items():
            with self.subTest(transport):
                self.assert_refused_after_slow_call(self.serve(), transport, wrap(b"SSH-2.0-OpenSSH_9.2\r\n"), 400,
                                                    "not Thrift")

    def test_undecodable_arguments_close_only_an_unframed_connection(self):
        server, bad = self.serve(), message("echo", b"\x0b\0\1\xff\xff\xff\xff")
        self.assert_refused_after_slow_call(server, "unframed", bad, None, "negative")
        for transport, (wrap, read) in TRANSPORTS.items():
            if transport != "unframed":
                with self.subTest(transport):
                    peer = self.connect(server)
                    peer.sendall(wrap(bad))
                    self.assert_error(read(peer), "negative")
                    self.assert_usable(peer, transport)

    def test_limit_counts_for_each_message(self):
        server = self.serve("--max-message", "1k")
        for transport, (wrap, read) in TRANSPORTS.items():
            with self.subTest(transport):
                peer = self.connect(server)
                peer.sendall(wrap(echo(NOISE[:900])) * 200)
                peer.shutdown(socket.SHUT_WR)
                self.assertEqual({read(peer).body for _ in range(200)}, {binary(0, NOISE[:900]) + b"\0"})
                self.assert_closed(peer)

    def test_half_sent_message_times_out(self):
        server = self.serve("--read-timeout", "50ms")
        peers = {self.connect(server): wrap(add(2, 3))[:-1] for wrap, _ in TRANSPORTS.values()}
        for peer, request in peers.items():
            peer.sendall(request)
        for peer in peers:
            self.assert_closed(peer)
        server.await_log("did not arrive in full")

    def test_message_over_max_buffered_is_refused_and_frees_its_bytes(self):
        for transport, (wrap, read) in TRANSPORTS.items():
            with self.subTest(transport):
                server = self.serve("--max-buffered", "1MiB", "--io-threads", "1")
                peer = self.connect(server)
                send_until_closed(peer, wrap(echo(NOISE)))
                self.assert_error(read(peer), "limit of buffered bytes")
                if transport in ("framed", "theader", "zlib", "http"):
                    self.assert_usable(peer, transport)
                else:
                    self.assert_closed(peer)

                peer = self.connect(server)
                peer.sendall(wrap(echo(NOISE[:300000])))
                self.assertEqual(read(peer).body, binary(0, NOISE[:300000]) + b"\0")

    def test_refused_chunks_announce_the_close(self):
        peer = self.connect(self.serve("--max-buffered", "1MiB"))
        send_until_closed(peer, chunked(echo(NOISE)))
        response = read_response(peer)
        self.assertEqual((parse(response.body).type, response.headers["Connection"]), (EXCEPTION, "close"))

    def test_inflated_size_counts_against_max_buffered(self):
        wrap, read = TRANSPORTS["zlib"]
        peer = self.connect(self.serve("--max-buffered", "1MiB"))
        peer.sendall(wrap(echo(bytes(2 << 20))))
        self.assert_error(read(peer), "limit of buffered bytes")
        self.assert_usable(peer, "zlib")

    def test_damaged_requests_never_hang_or_stop_the_server(self):
        server, dice = self.serve(), random.Random(2)
        for transport, (wrap, _) in TRANSPORTS.items():
            for _ in range(150):
                data = bytearray(wrap(echo(b"abc")) + wrap(add(2, 3)))
                for _ in range(dice.randint(1, 3)):
                    data[dice.randrange(len(data))] = dice.choice([0, 1, 10, 13, 32, 127, 255, dice.randrange(256)])
                with socket.create_connection(("127.0.0.1", server.port), 60) as peer:
                    try:
                        peer.sendall(data)
                        peer.shutdown(socket.SHUT_WR)
                        while peer.recv(4096):
                            continue
                    except OSError as error:
                        self.assertNotIsInstance(error, TimeoutError, data)
            self.assert_usable(self.connect(server), transport)


if __name__ == "__main__":
    unittest.main()
