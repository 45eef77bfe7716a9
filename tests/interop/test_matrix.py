"""Each client calls each server, over the wires that wires.py gives them, wherever one of the two is spry.

peers.py says how a peer is run. Here the service is that of matrix.thrift, and the file `sample` holds SAMPLE in the
binary protocol. Over THeader, `ping` returns the request's header `trace-id`.

A client makes the calls of `transcript` with one transport, and prints a line of results for each, or saves a struct in
the binary protocol, to a file with the call's name. Then it prints an empty line. All judging is done here.

`stated` carries the sample one way and `mirror` both ways, so a fault in writing cannot cancel one in reading.
"""
import concurrent.futures
import itertools
import math
import os
import sys
import unittest

import wires
from basics.ttypes import Colour, Scalars
from matrix.ttypes import Choice, Everything, Presence
from peers import Peer, Running, stage
from thrift import TSerialization
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAcceleratedFactory

SERVERS = [
    Peer("Java server", "interop-java", "server", "6 Internal error processing fail"),
    Peer("Python server", "interop-python", "server", "6 Internal error"),
    Peer("C++ server", "interop-cpp", "server", "0 as asked"),
    Peer("native server", "interop-native", "server", "6 Handler failed: as asked"),
    Peer("stock server", "interop-stock", "server", "5 Handler failed: as asked"),
]
CLIENTS = [
    Peer("Java client", "interop-java", "client"),
    Peer("Python client", "interop-python", "client"),
    Peer("C++ client", "interop-cpp", "client"),
    Peer("c_glib client", "interop-stock", "apache-client"),
    Peer("native client", "interop-native", "client"),
    Peer("stock client", "interop-stock", "client"),
]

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
    palette=[Colour.BLUE, Colour.RED, Colour.BLUE],
    shades={Colour.RED, Colour.BLUE},
    by_colour={Colour.RED: "red", Colour.BLUE: ""},
    bulk=bytes(range(251)) * 523,  # More than spry reads from a socket at once.
)


def transcript(server, wire):
    return {
        "subtract": " ".join(str(2**bits - 1) for bits in range(63)),  # Each power of two, less 1.
        "noted": f"{-2**63} {2**63 - 1}",  # Each after a `note` of it.
        "stated": comparable(SAMPLE),
        "mirror": comparable(SAMPLE),
        "refused": f"{-2**31} refusé",
        "missing": "-1",
        "fail": server.failure,
        "ping": "4bf9 2f35" if wire.is_header else "ok",  # The `trace-id` that it sent.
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


def require_same(got, wanted, where):
    """Names the field that differs, where assertEqual would print the whole sample."""
    if isinstance(wanted, dict) and isinstance(got, dict) and got.keys() == wanted.keys():
        for key in wanted:
            require_same(got[key], wanted[key], f"{where}.{key}")
    elif got != wanted:
        raise AssertionError(f"{where} is {got!r:.500}, not {wanted!r:.500}")


def converse(client, wire, place):
    with client.patience():
        client.tell(*wire, place)
        said = dict(line.split(" ", 1) for line in iter(client.read_line, ""))
    for file in list(client.folder.iterdir()):
        value = TSerialization.deserialize(Everything(), file.read_bytes(), TBinaryProtocolAcceleratedFactory())
        said[file.name] = comparable(value)
        file.unlink()
    return said


def is_wanted(server, wire):
    """ThriftTest has the rest: a zlib stream with each protocol, and Java's HTTP server, which needs a container."""
    if wire.transport in wires.STREAMS.split():
        return wire.protocol == "binary" and wire.link != "unix" and wire.naming == "bare"
    return (server.name, wire.transport) != ("Java server", "http")


def run_pair(client, server, folder):
    with Running(server, folder) as serving, Running(client, folder) as calling:
        for wire in wires.wires_of(client.name, server.name, wanted=lambda wire: is_wanted(server, wire)):
            try:
                require_same(converse(calling, wire, serving.serve(wire)), transcript(server, wire), "the result")
            except AssertionError as failure:
                raise AssertionError(f"{' '.join(wire)}: {failure}") from None


class Matrix(unittest.TestCase):
    def test_every_pair(self):
        pairs = [pair for pair in itertools.product(CLIENTS, SERVERS) if any(peer.is_spry for peer in pair)]
        if os.environ.get("SPRY_SANITIZE") == "thread":  # spry's threads do the same for the peers in C and C++.
            pairs = [pair for pair in pairs if not any(peer.name.startswith(("Java", "Python")) for peer in pair)]
        with stage(TSerialization.serialize(SAMPLE)) as folder, concurrent.futures.ThreadPoolExecutor(4) as pool:
            for (client, server), outcome in [(pair, pool.submit(run_pair, *pair, folder)) for pair in pairs]:
                with self.subTest(client=client.name, server=server.name):
                    outcome.result()


if __name__ == "__main__":
    unittest.main()
