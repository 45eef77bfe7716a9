"""Calls between spry and peers whose IDL, flags or habits differ from its own."""
import contextlib
import functools
import importlib
import subprocess
import sys
import types
import unittest

from family import Family
from harness import FAMILY, SERVER, TRANSPORT, USAGE, Case, apache_server, raw_server, spry, spry_server
from kinds.ttypes import All, Preset
from thrift.protocol import TBinaryProtocol, TCompactProtocol, TJSONProtocol
from thrift.Thrift import TApplicationException
from thrift.transport import TSocket, TTransport

PROTOCOLS = {
    "binary": TBinaryProtocol.TBinaryProtocolFactory(),
    "compact": TCompactProtocol.TCompactProtocolFactory(),
    "json": TJSONProtocol.TJSONProtocolFactory(),
}

NEGATIVE = """
struct Pair { i32 a, -5: i32 b, i32 c, -9: i32 d, -7: i32 e, i32 f }
union Either { 0: i32 zero, -3: i32 other }
exception Odd { 1: i32 number }
service Negative { Either pick(-2: Pair pair, 0: Either either) throws (-4: Odd odd) }
"""


class WithSpry(Case):
    @classmethod
    def setUpClass(cls):
        cls.address = cls.enterClassContext(spry_server("family-server", "--reflection"))

    def client(self, protocols):
        transport = TTransport.TFramedTransport(TSocket.TSocket(*self.address.split(":")))
        self.enterContext(contextlib.closing(transport)).open()
        return Family.Client(protocols.getProtocol(transport))

    def test_python_sends_a_default_beside_the_chosen_member(self):
        for name, protocols in PROTOCOLS.items():
            with self.subTest(name):
                client = self.client(protocols)
                for chosen in Preset(flag=True), Preset(text="a"), Preset(n=5), Preset():
                    self.assertEqual(client.mirror(All(presets=[chosen])).presets, [chosen])
                with self.assertRaisesRegex(TApplicationException, "more than one member, at Preset.n") as caught:
                    client.mirror(All(presets=[Preset(flag=True, n=5)]))
                self.assertEqual(caught.exception.type, TApplicationException.PROTOCOL_ERROR)

    def test_a_request_with_the_wrong_items_is_refused(self):
        idl = self.write("a.thrift", "struct A { 6: list<i32> reals } service S { void mirror(1: A value) }")
        for name in PROTOCOLS:
            self.refused(SERVER, "items of the wrong type, at All.reals", "call", f"{self.address}?protocol={name}",
                         "mirror", {"value": {"reals": [1]}}, "--idl", idl)

    def test_64_structs_pass_through_containers(self):
        """The arguments and All are two of them."""
        tree = functools.reduce(lambda tree, _: {"kids": {"a": [tree]}}, range(61), {"kids": {}})
        for name in PROTOCOLS:
            for transport in "framed", "unframed":
                with self.subTest(name, transport=transport):
                    address = f"{self.address}?protocol={name}&transport={transport}"
                    self.assertEqual(self.result(address, "mirror", {"value": {"tree": tree}})["tree"], tree)
        self.refused(USAGE, "depth limit of 64", "call", self.address, "mirror", {"value": {"tree": {"next": tree}}})

    def test_negative_ids_survive_reflection(self):
        with spry_server("negative-server", "--reflection") as address:
            self.assertEqual(self.result(address, "sum", {"terms": {"a": 1, "b": 20, "c": 300}}), {"zero": 321})
            self.assertIn("// Compile this with --allow-neg-keys.\n", self.output("describe", address))
            as_sent = self.write("a.thrift", "struct T { -5: i32 x, -6: i32 y } struct R { 0: i32 z }"
                                             "service S { R sum(-2: T t) }")
            self.assertEqual(self.result(address, "sum", {"t": {"x": 1, "y": 2}}, "--idl", as_sent, "--allow-neg-keys"),
                             {"z": 3})
        self.refused(USAGE, "--allow-neg-keys goes with --idl", "call", self.address, "name", "--allow-neg-keys")


class WithApache(Case):
    def test_replies_are_held_to_the_same_rules(self):
        idl = self.write("a.thrift", "struct A { 6: list<i32> reals } service S { A mirror() }")
        handler = types.SimpleNamespace(mirror=lambda _: All(reals=[0.5], presets=[Preset(flag=True)]))
        for name, protocols in PROTOCOLS.items():
            with self.subTest(name), apache_server(Family.Processor(handler), protocols=protocols) as address:
                call = f"{address}?protocol={name}", "mirror"
                self.assertEqual(self.result(*call, {"value": {}}, "--idl", FAMILY)["presets"], [{"flag": True}])
                self.refused(TRANSPORT, "items of the wrong type, at A.reals", "call", *call, "--idl", idl)

    def test_a_result_with_the_wrong_items_is_named(self):
        with raw_server(lambda _: b"\x0f\0\0\x08\0\0\0\1\0\0\0\7\0") as address:
            self.refused(TRANSPORT, "items of the wrong type, at get_result.success", "call", address, "get",
                         "--idl", self.write("a.thrift", "service S { list<i64> get() }"))

    def test_ids_are_those_of_apache_with_and_without_its_flag(self):
        self.addCleanup(sys.path.remove, str(self.folder))
        sys.path.append(str(self.folder))
        pair = dict(zip("abcdef", range(1, 7)))
        for stem, flags in ("kept", ["--allow-neg-keys"]), ("renumbered", []):
            idl = self.write(f"{stem}.thrift", NEGATIVE)
            subprocess.run(["thrift", *flags, "--gen", "py", "-out", self.folder, idl], check=True, capture_output=True)
            importlib.invalidate_caches()
            got = []
            handler = types.SimpleNamespace(pick=lambda pair, either: got.append(vars(pair)) or either)
            with apache_server(importlib.import_module(f"{stem}.Negative").Processor(handler)) as address:
                done = spry("call", address, "pick", {"pair": pair, "either": {"zero": 8}}, "--idl", idl, *flags)
            self.assertEqual((got, done.stdout), ([pair], '{"zero": 8}\n'), done.stderr)
            self.assertEqual(done.stderr.count(": warning: "), 0 if flags else 8)


if __name__ == "__main__":
    unittest.main()
