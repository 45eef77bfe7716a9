"""Each client calls each server, over each wire, wherever one of the two is spry.

A peer is a program: PEER --port N --role ROLE --protocol NAME --transport NAME --sample FILE. The file holds SAMPLE in
the binary protocol. A server prints its address and serves matrix.thrift until SIGTERM. A client makes the calls of
`transcript` on one connection, and prints a line of results for each, or saves a struct in the binary protocol, to a
file with the call's name. All judging is done here.

`stated` carries the sample one way and `mirror` both ways, so a fault in writing cannot cancel one in reading.
"""
import itertools
import math
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest
from typing import NamedTuple

from basics.ttypes import Colour, Scalars
from matrix.ttypes import Choice, Everything, Presence
from programs import program, serving
from thrift import TSerialization


class Peer(NamedTuple):
    program: str
    is_spry: bool
    role: str
    flags: tuple = ()
    failure: str = ""  # The type and the text with which a server answers `fail`.


SERVERS = {
    "native": Peer("interop-native", True, "server", failure="6 Handler failed: as asked"),
    "stock": Peer("interop-stock", True, "server", failure="5 Handler failed: as asked"),
    "python": Peer("interop-python", False, "server", failure="6 Internal error"),
    "cpp": Peer("interop-cpp", False, "server", failure="0 as asked"),
}
CLIENTS = {
    "native": Peer("interop-native", True, "client"),
    "stock": Peer("interop-stock", True, "client"),
    "c_glib": Peer("interop-stock", False, "apache-client"),
    "python": Peer("interop-python", False, "client"),
    "python_multiplexed": Peer("interop-python", False, "client", ("--service", "Matrix")),
    "cpp": Peer("interop-cpp", False, "client"),
}
WIRES = [("binary", "framed"), ("compact", "framed")]

LOWEST = Scalars(False, -2**7, -2**15, -2**31, -2**63, -sys.float_info.max, "", b"", Colour.RED)
HIGHEST = Scalars(True, 2**7 - 1, 2**15 - 1, 2**31 - 1, 2**63 - 1, sys.float_info.max, "naïve ✓ 🌍", b"\0\xff\x80",
                  Colour.BLUE)
SAMPLE = Everything(
    scalars=[LOWEST, HIGHEST, Scalars(False, 0, 0, 0, 0, 0.0, "\t\"\\", b"\0", Colour.RED)],
    flags=[True, False, False, True],
    tinies=[-128, 127, *range(12)],  # 14 and 15 items: the last short and the first long header in compact.
    smalls=[-2**15, 2**15 - 1, *range(13)],
    larges=[sign * 2**bits - less for bits in range(63) for sign in (1, -1) for less in (0, 1)],
    reals=[1.0, -0.0, 5e-324, math.pi, math.inf, -math.inf, math.nan],
    texts=["", "x" * 127, "y" * 128, "é" * 8192],
    runs=[[], [-2**31], [1, 2**31 - 1]],
    choices=[Choice(number=0), Choice(text=""), Choice(scalars=HIGHEST)],
    presences=[Presence(always=0), Presence(-1, 0, "", False), Presence(always=1, flag=True)],
    names={"", "a", "ü"},
    numbers={-2**63, 0, 2**32, 2**63 - 1},
    no_counts={},
    colours={-2**63: Colour.BLUE, 0: Colour.RED},
    nested={"none": {}, "some": {-1: [], 1: ["a", ""]}},
    switches={-2**15: True, 2**15 - 1: False},
    by_real={-0.5: LOWEST, math.inf: HIGHEST},
    blobs=[b"", bytes(range(256))],
    choice=Choice(text="chosen"),
    bulk=bytes(range(251)) * 523,  # More than spry reads from a socket at once.
)


def transcript(server):
    return {
        "subtract": " ".join(str(2**bits - 1) for bits in range(63)),  # Each power of two, less 1.
        "noted": f"{-2**63} {2**63 - 1}",  # Each after a `note` of it.
        "stated": comparable(SAMPLE),
        "mirror": comparable(SAMPLE),
        "refused": f"{-2**31} refusé",
        "missing": "-1",
        "fail": server.failure,
        "ping": "ok",
    }


def comparable(value):
    """Tells -0.0 from 0.0, and makes NaN equal itself."""
    if hasattr(value, "thrift_spec"):
        value = vars(value)
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return value.hex() if isinstance(value, float) else value


class Matrix(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.sample = tempfile.NamedTemporaryFile()
        cls.addClassCleanup(cls.sample.close)
        cls.sample.write(TSerialization.serialize(SAMPLE))
        cls.sample.flush()

    def flags(self, peer, wire):
        return ["--role", peer.role, "--protocol", wire[0], "--transport", wire[1], "--sample", self.sample.name,
                *peer.flags]

    def converse(self, client, port, wire):
        # Without spry to mend them, c_glib's structs leak.
        env = os.environ if client.is_spry else {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([program(client.program), "--port", str(port), *self.flags(client, wire)],
                                  cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=60)
            self.assertFalse(done.returncode or done.stderr, f"status {done.returncode}: {done.stderr}")
            said = dict(line.split(" ", 1) for line in done.stdout.splitlines())
            for file in pathlib.Path(folder).iterdir():
                said[file.name] = comparable(TSerialization.deserialize(Everything(), file.read_bytes()))
        return said

    def assert_same(self, got, wanted, where):
        """Names the field that differs, where assertEqual would print the whole sample."""
        if isinstance(wanted, dict):
            self.assertEqual(got.keys(), wanted.keys(), where)
            for key in wanted:
                self.assert_same(got[key], wanted[key], f"{where}.{key}")
        elif got != wanted:
            self.fail(f"{where} is {got!r:.500}, not {wanted!r:.500}")

    def test_every_pair(self):
        for (name, server), wire in itertools.product(SERVERS.items(), WIRES):
            with self.subTest(server=name, wire=wire), serving(server.program, *self.flags(server, wire)) as port:
                for client_name, client in CLIENTS.items():
                    if server.is_spry or client.is_spry:
                        with self.subTest(client=client_name):
                            self.assert_same(self.converse(client, port, wire), transcript(server), "the result")


if __name__ == "__main__":
    unittest.main()
