"""A connection that is one zlib stream each way, as Apache's TZlibTransport makes it."""
import pathlib
import random
import socket
import struct
import subprocess
import unittest
import zlib

from harness import (ONEWAY, PATIENCE, REPLY, TRANSPORTS, Case, add, binary, echo, framed, i32, i64, message, post,
                     read, read_framed, read_number, read_unframed, send_until_closed, theader, wait_until)
from programs import program

PROBE = pathlib.Path(__file__).parents[2] / "examples/probe/probe.thrift"
FIVE = i64(0, 5) + b"\0"
SLOW = message("block", i32(1, 50))
NOISE = random.Random(1).randbytes(1 << 20)  # It does not deflate.


class Stream:
    """Reads like a socket."""

    def __init__(self, peer, in_frames=False, level=9):
        self.peer, self.in_frames = peer, in_frames
        self.deflater, self.inflater, self.inflated = zlib.compressobj(level), zlib.decompressobj(), bytearray()

    def pack(self, data, flush=zlib.Z_SYNC_FLUSH):
        packed = self.deflater.compress(data) + self.deflater.flush(flush)
        return framed(packed) if self.in_frames else packed

    def send(self, data):
        send_until_closed(self.peer, self.pack(data))

    def recv(self, size):
        while not self.inflated:
            packed = read(self.peer, read_number(self.peer)) if self.in_frames else self.peer.recv(1 << 16)
            if not packed:
                break
            self.inflated += self.inflater.decompress(packed)
        data = self.inflated[:size]
        del self.inflated[:size]
        return data


class ZlibStream(Case):
    def open(self, server, **options):
        return Stream(self.connect(server), **options)

    def assert_adds(self, stream):
        stream.send(add(2, 3))
        self.assertEqual(read_unframed(stream).body, FIVE)

    def assert_dropped(self, server, stream, cause):
        self.assertEqual(stream.inflated, b"")
        self.assert_closed(stream.peer)
        server.await_log(f"127.0.0.1:{stream.peer.getsockname()[1]}: {cause}")

    def test_each_level_form_and_transport_is_recognised(self):
        server = self.serve()
        for level in 0, 2, 6, 9:
            for in_frames, transport in (True, "unframed"), *((False, t) for t in ("unframed", "framed", "theader")):
                with self.subTest(transport, level=level, in_frames=in_frames):
                    wrap, read_reply = TRANSPORTS[transport]
                    stream = self.open(server, in_frames=in_frames, level=level)
                    for data in b"", NOISE[:70000] + bytes(300000), b"abc", b"abc":
                        stream.send(wrap(echo(data)))
                        self.assertEqual(read_reply(stream).body, binary(0, data) + b"\0")

    def test_old_header_whose_name_starts_like_zlib_is_not_taken_for_it(self):
        server = self.serve()
        for name in b"x", b"xy":
            peer = self.connect(server)
            peer.sendall(framed(name) + b"\1" + bytes(5))
            self.assertEqual(read(peer, 5 + len(name)), framed(name) + b"\3")

    def test_split_at_every_byte(self):
        """The bystander's call shows that the one loop has taken a turn since the first part came."""
        server = self.serve("--io-threads", "1")
        bystander = self.connect(server)
        for in_frames in False, True:
            packer = Stream(None, in_frames)
            packed = packer.pack(add(2, 3)) + packer.pack(add(1, 4)) + packer.pack(b"", zlib.Z_FINISH)
            for cut in range(1, len(packed)):
                with self.subTest(in_frames=in_frames, cut=cut):
                    stream = self.open(server, in_frames=in_frames)
                    stream.peer.sendall(packed[:cut])
                    self.assert_serves(bystander)
                    self.assert_serves(bystander)
                    stream.peer.sendall(packed[cut:])
                    stream.peer.shutdown(socket.SHUT_WR)
                    self.assertEqual([read_unframed(stream).body for _ in range(2)], [FIVE, FIVE])
                    self.assert_closed(stream.peer)
        server.stop()
        self.assertNotIn("closing the connection", server.log)

    def test_bad_stream_closes_after_earlier_replies(self):
        cases = {
            "invalid block type": lambda stream: b"\7",
            "it is cut short": lambda stream: stream.pack(echo(NOISE[:100]))[:50],
            "incorrect data check": lambda stream: stream.pack(b"", zlib.Z_FINISH)[:-4] + bytes(4),
            "bytes follow its end": lambda stream: stream.pack(b"", zlib.Z_FINISH) + b"x",
            "a frame has a negative length": lambda stream: b"\xff" * 4,
        }
        for cause, rest in cases.items():
            with self.subTest(cause):
                server = self.serve()
                stream = self.open(server, in_frames="frame" in cause)
                stream.peer.sendall(stream.pack(SLOW) + rest(stream))
                stream.peer.shutdown(socket.SHUT_WR)
                self.assertEqual(read_unframed(stream).name, "block")
                self.assert_dropped(server, stream, f"the zlib stream cannot be inflated: {cause}")

    def test_stream_holds_neither_http_nor_another_stream(self):
        for cause, data in ("HTTP", post(add(2, 3))), ("another one", zlib.compress(add(2, 3))):
            server = self.serve()
            stream = self.open(server)
            stream.send(data)
            self.assert_dropped(server, stream, f"a zlib stream holds {cause}")

    def test_only_a_begun_block_times_out(self):
        server = self.serve("--read-timeout", "50ms")
        resting, begun = self.open(server), self.open(server)
        self.assert_adds(resting)
        begun.peer.sendall(begun.pack(add(2, 3))[:3])
        self.assert_dropped(server, begun, "a message did not arrive in full")
        self.assert_adds(resting)

    def test_limits_count_for_each_inflated_message(self):
        for flag, cause in (("--max-message", "a message of"),
                            ("--max-decoded", "a message of the zlib stream inflates to over the limit of 1024")):
            server = self.serve(flag, "1k")
            stream = self.open(server)
            stream.send(echo(bytes(900)) * 200 + echo(bytes(1100)))
            self.assertEqual({read_unframed(stream).body for _ in range(200)}, {binary(0, bytes(900)) + b"\0"})
            self.assert_dropped(server, stream, cause)

    def test_default_limit_follows_the_size_on_the_wire(self):
        """What an earlier message has earned is not left for the next."""
        server = self.serve()
        stream, data = self.open(server, level=1), NOISE + bytes(12 << 20)
        stream.send(echo(data))
        self.assertTrue(read_unframed(stream).body == binary(0, data) + b"\0")
        stream.send(echo(bytes(12 << 20)))
        self.assert_dropped(server, stream, "a message of the zlib stream inflates to over the limit")

    def test_ratios_do_not_multiply(self):
        server, count = self.serve(), 1 << 17
        items = struct.pack(">bhbhbi", 12, 1, 15, 1, 12, count) + (i64(1, 0) + b"\0") * count + b"\0"
        plain, stream = self.connect(server), self.open(server)
        plain.sendall(framed(message("mirror", items)))
        self.assertEqual(read_framed(plain).type, REPLY)
        stream.send(message("mirror", items))
        self.assert_error(read_unframed(stream), "decoded size")

        stream = self.open(server)
        stream.send(theader(echo(bytes(range(256)) * 40000), deflate=True))
        self.assert_closed(stream)
        server.await_log("inflates to over the limit")

    def test_long_run_of_small_requests_waits_for_its_reader(self):
        """They inflate to 40 times the budget, and none is refused."""
        stream, data = self.open(self.serve("--max-buffered", "1MiB"), level=1), bytes(2000)
        note = message("note", i64(1, 1) + binary(2, data), kind=ONEWAY)
        stream.send(note * 20000 + message("noted"))
        self.assertEqual(read_unframed(stream).body, i64(0, 20000) + b"\0")

    def test_idle_streams_count_against_max_buffered_and_get_half_of_it(self):
        server = self.serve("--max-buffered", "240KiB", "--admin-port", "0")

        def buffered():
            lines = self.ask_admin(server, b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").body.splitlines()
            return next(int(line.split()[-1]) for line in lines if line.startswith(b"spry_server_buffered_bytes"))

        streams = [self.open(server) for _ in range(4)]
        for stream in streams[:3]:
            self.assert_adds(stream)
        wait_until(lambda: buffered() == 120 << 10)
        streams[3].send(add(2, 3))
        self.assert_dropped(server, streams[3], "it begins a zlib stream, and such streams may take only half")
        self.assert_serves(self.connect(server))
        streams[0].peer.close()
        wait_until(lambda: buffered() == 80 << 10)
        self.assert_adds(self.open(server))

    def test_client_names_the_fault_in_a_bad_stream(self):
        cases = {
            "inflates to over": lambda stream: stream.pack(message("echo", binary(0, bytes(12 << 20)), 1, REPLY)),
            "it is cut short": lambda stream: stream.pack(message("echo", binary(0, NOISE[:99]), 1, REPLY))[:50],
            "incorrect header check": lambda stream: message("echo", binary(0, b""), 1, REPLY),
        }
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(PATIENCE)
        address = f"127.0.0.1:{listener.getsockname()[1]}?transport=unframed&zlib=true"
        command = [program("spry"), "call", f"--idl={PROBE}", address, "echo", '{"data": ""}']
        for cause, answer in cases.items():
            with self.subTest(cause), subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
                stream = Stream(self.enterContext(listener.accept()[0]), level=1)
                self.assertEqual(read_unframed(stream).name, "echo")
                send_until_closed(stream.peer, answer(stream))
                stream.peer.close()
                self.assertIn(cause, client.communicate()[1])


if __name__ == "__main__":
    unittest.main()
