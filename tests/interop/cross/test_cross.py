"""ThriftTest between spry and each of Apache's libraries, both ways, over the wires that wires.py gives them.

peers.py says how a peer is run. A client is a relay. After its job, each line of its input is a call, as a message of
the binary protocol in hexadecimal. It makes that call with its generated client, and prints the reply in the same form,
or an empty line for a oneway. An empty line ends the job. So the calls, and all judging, are here.

As a test, this runs Python's peer. As `test_cross.py all [LANGUAGE...]`, it runs the others too. If every language ran
and passed, it then writes the tables of the manual.
"""
import concurrent.futures
import math
import pathlib
import sys
import unittest
from typing import NamedTuple

import wires
from cross import ThriftTest
from cross.ttypes import Insanity, Numberz, Xception, Xception2, Xtruct, Xtruct2
from peers import Peer, Running, stage
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.Thrift import TApplicationException
from thrift.transport.TTransport import TMemoryBuffer

PAGE = pathlib.Path(__file__).parents[3] / "docs/interop.md"


class Call(NamedTuple):
    method: str
    args: tuple = ()
    outcome: object = None  # What it returns or throws.
    name: str = ""  # For a Gap to leave it out by.


def echoes(method, *things, name=""):
    return [Call(method, (thing,), thing, name) for thing in things]


def limits(bits):
    return 0, 1, -1, -2**(bits - 1), 2**(bits - 1) - 1


XTRUCT = Xtruct("Zero", 1, -3, -5)
INSANITY = Insanity({Numberz.FIVE: 5, Numberz.EIGHT: 8}, [XTRUCT, Xtruct("Hello2", 2, 2, 2)])
CALLS = [
    Call("testVoid"),
    *echoes("testBool", True, False),
    *echoes("testByte", *limits(8)),
    *echoes("testI32", *limits(32)),
    *echoes("testI64", 0, 1, -1, 2**31, -2**31 - 1, 2**32, -2**32, 2**53 - 1, 1 - 2**53),
    *echoes("testI64", 2**53 + 1, -2**63, 2**63 - 1),
    *echoes("testDouble", 0.0, 1.0, -5.2098523, 1e100, -1e-100),
    *echoes("testDouble", math.pi, sys.float_info.max, 5e-324),
    *echoes("testDouble", -0.0, name="negative zero"),
    *echoes("testDouble", math.inf, -math.inf, math.nan, name="infinity"),
    *echoes("testString", "", "Test", "quote \" backslash \\ slash / \b\f\n\r\t", "x" * 200),
    *echoes("testString", "\x01\x1f\x7f", name="control"),
    *echoes("testString", "naïve ✓ Ελληνικά 日本語", "🌍", name="Unicode"),
    *echoes("testString", "".join(f"{n**5:x}" for n in range(2000))),  # 25 KB, which outgrows a TLS record.
    *echoes("testBinary", b"", b"a", b"ab", bytes(range(256)), name="binary"),
    *echoes("testEnum", Numberz.ONE, Numberz.EIGHT),
    *echoes("testTypedef", 309858235082523),
    *echoes("testStruct", XTRUCT),
    *echoes("testNest", Xtruct2(1, XTRUCT, 5)),
    *echoes("testList", [], [-2, -1, 0, 1, 2], list(range(14)), list(range(15))),
    *echoes("testSet", set(), {-2, -1, 0, 1, 2}),
    *echoes("testMap", {}, {n: n - 10 for n in range(-2, 3)}),
    *echoes("testStringMap", {}, {"a": "2", "b": "blah", "": ""}),
    Call("testMapMap", (1,), {-4: {n: n for n in range(-4, 0)}, 4: {n: n for n in range(1, 5)}}),
    Call("testInsanity", (INSANITY,),
         {1: {Numberz.TWO: INSANITY, Numberz.THREE: INSANITY}, 2: {Numberz.SIX: Insanity()}}),
    Call("testMulti", (74, 0xff00ff, 0xffffffffd0d0, {0: "abc"}, Numberz.FIVE, 42),
         Xtruct("Hello2", 74, 0xff00ff, 0xffffffffd0d0)),
    Call("testException", ("Xception",), Xception(1001, "Xception")),
    Call("testException", ("TException",), TApplicationException(), "undeclared"),
    Call("testException", ("success",)),
    Call("testMultiException", ("Xception", ""), Xception(1001, "This is an Xception")),
    Call("testMultiException", ("Xception2", ""), Xception2(2002, Xtruct("This is an Xception2"))),
    Call("testMultiException", ("success", "test 3"), Xtruct("test 3")),
    Call("testOneway", (0,), name="oneway"),
    *echoes("testI32", 42),  # The oneway left nothing on the connection.
]


def comparable(value):
    """An unset field equals an empty one, as C++ and Go cannot tell them apart. Doubles are compared to the bit."""
    if hasattr(value, "thrift_spec"):
        return type(value).__name__, {name: comparable(item) for name, item in vars(value).items() if item}
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return value.hex() if isinstance(value, float) else value


def outcome_of(call, client):
    request = TMemoryBuffer()
    getattr(ThriftTest.Client(TBinaryProtocolAccelerated(request)), f"send_{call.method}")(*call.args)
    reply = bytes.fromhex(client.ask(request.getvalue().hex()))
    if call.method == "testOneway":
        return reply or None
    try:
        return getattr(ThriftTest.Client(TBinaryProtocolAccelerated(TMemoryBuffer(reply))), f"recv_{call.method}")()
    except (Xception, Xception2, TApplicationException) as thrown:
        return thrown


def is_right(call, outcome, server):
    if call.name == "undeclared":  # A relay reports its own failures in the same way, but not with that text.
        return isinstance(outcome, TApplicationException) and ("TException" in outcome.message or not server.is_spry)
    return comparable(outcome) == comparable(call.outcome)


def converse(client, server, wire):
    """Yields what is wrong."""
    left_out = {name for gap in wires.GAPS for name in gap.calls or ()
                if gap.holds(client.peer.name, wire) or gap.holds(server.peer.name, wire)}
    client.tell(*wire, server.serve(wire))
    for call in CALLS:
        if call.name not in left_out:
            try:
                outcome = outcome_of(call, client)
            except Exception as failure:
                raise AssertionError(f"{call.method}{call.args!r:.80}: {failure!r}") from None
            if not is_right(call, outcome, server.peer):
                yield f"{call.method}{call.args!r:.80} gave {getattr(outcome, '__dict__', outcome)!r:.200}"
    client.tell()


def faults_of(client, server, folder):
    """After a peer has died or hung, a new pair goes on with the next wire."""
    faults, waiting = [], wires.wires_of(client.name, server.name)
    while waiting:
        try:
            with Running(server, folder) as serving, Running(client, folder) as calling:
                while waiting:
                    wire = waiting.pop(0)
                    faults += (f"{' '.join(wire)}: {fault}" for fault in converse(calling, serving, wire))
        except (AssertionError, BrokenPipeError) as failure:
            faults.append(f"{' '.join(wire)}: {failure}")
    return faults


def pairs_of(language):
    client, server = (Peer(f"{language} {role}", f"cross-{wires.LANGUAGES[language]}", role)
                      for role in ("client", "server"))
    return [(client, Peer("spry server", "cross-spry", "server")),
            (Peer("spry client", "cross-spry", "client"), server)]


def page_with_results():
    text = PAGE.read_text(encoding="utf-8")
    return text[:text.index("| Apache's |")] + wires.results() + text[text.index("\n## How it is tested\n"):]


class Cross(unittest.TestCase):
    def test_python(self):
        with stage() as folder:
            for pair in pairs_of("Python"):
                self.assertEqual("\n".join(faults_of(*pair, folder)), "", pair)

    def test_the_manual_has_the_tables(self):
        self.assertEqual(PAGE.read_text(encoding="utf-8"), page_with_results(), "./dev interop writes them")


def run_all(languages):
    if unknown := set(languages) - set(wires.LANGUAGES):
        sys.exit(f"there is no peer for {', '.join(sorted(unknown))}; choose from {', '.join(wires.LANGUAGES)}")
    pairs = [pair for language in languages or wires.LANGUAGES for pair in pairs_of(language)]
    passed = True
    with stage() as folder, concurrent.futures.ThreadPoolExecutor(2) as pool:
        for (client, server), faults in zip(pairs, pool.map(lambda pair: faults_of(*pair, folder), pairs)):
            count = len(wires.wires_of(client.name, server.name))
            print(f"{client.name} to {server.name}, {count} wires: {'FAILED' if faults else 'passed'}", *faults,
                  sep="\n  ", flush=True)
            passed &= not faults
    if passed and not languages:
        PAGE.write_text(page_with_results(), encoding="utf-8")
    return passed


if __name__ == "__main__":
    if sys.argv[1:2] == ["all"]:
        sys.exit(not run_all(sys.argv[2:]))
    unittest.main()
