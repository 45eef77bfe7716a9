"""Reflection from both sides, and `spry describe`."""
import contextlib
import os
import pathlib
import re
import subprocess
import types
import unittest

from harness import (FAILURE, FAMILY, HERE, PROBE, SERVER, USAGE, Case, apache_server, command, raw_server, spry,
                     spry_server)
from programs import program
from reflection import SpryReflection
from reflection.ttypes import SpryIdl, SpryIdlFile, SpryIdlService
from thrift.protocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport


def carried(idl):
    """These files have comments only on lines of their own."""
    return re.sub(r"(?m)^ *(//.*|/\*.*\*/)\n", "", idl.read_text())


class Served(Case):
    def test_no_program_holds_a_comment_of_its_idl(self):
        comment = "Sleeps on the worker thread"
        self.assertIn(comment, PROBE.read_text())
        self.assertFalse(comment.encode() in pathlib.Path(program("probe-server")).read_bytes())

    def test_describe_prints_the_idl_of_both_kinds_of_stubs(self):
        for stubs in "native", "cglib":
            with self.subTest(stubs), spry_server("probe-server", "--stubs", stubs) as address:
                self.assertEqual(self.output("describe", address), carried(PROBE))
                self.assertEqual(self.result(address, "add", {"a": 1, "b": 2}), 3)

    def test_it_is_off_by_default_and_on_in_the_demo(self):
        for server in ["family-server"], ["probe-server", "--no-reflection"]:
            with spry_server(*server) as address:
                self.refused(FAILURE, "start it with --reflection", "describe", address)
                self.refused(FAILURE, "--idl FILE", "call", address, "ping")
        with spry_server("demo-server") as address:
            self.assertIsNone(self.result(address, "put", {"key": "a", "value": "b"}))

    def test_it_answers_when_the_pool_is_full(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        with spry_server("family-server", "--reflection", "--workers", "1", "--queue", "0") as address, \
                subprocess.Popen(command("call", address, "hold", {"fifo": str(fifo)}), stdout=subprocess.DEVNULL), \
                open(fifo, "w"):
            self.assertIn("service Other", self.output("describe", address))
            self.refused(SERVER, "spry call: Server overloaded", "call", address, "name")


class Several(Case):
    @classmethod
    def setUpClass(cls):
        cls.address = cls.enterClassContext(spry_server("family-server", "--reflection"))

    def test_any_client_can_ask_with_the_documented_idl(self):
        transport = TTransport.TFramedTransport(TSocket.TSocket(*self.address.split(":")))
        with contextlib.closing(transport):
            transport.open()
            idl = SpryReflection.Client(TBinaryProtocol.TBinaryProtocol(transport)).spry_reflect()
        self.assertEqual(idl, SpryIdl(
            [SpryIdlService("Family", "Family", 1), SpryIdlService("Twin", "Family", 1),
             SpryIdlService("Other", "Other", 1)],
            [SpryIdlFile("kinds.thrift", carried(HERE / "kinds.thrift").encode(), {}, False),
             SpryIdlFile("family.thrift", carried(FAMILY).encode(), {"kinds.thrift": 0}, False)]))
        multiplexed = self.result(self.address, "SpryReflection:spry_reflect", "--idl", HERE / "reflection.thrift")
        self.assertEqual(len(multiplexed["services"]), 3)

    def test_describe(self):
        self.assertEqual(self.output("describe", self.address),
                         f"// ==> kinds.thrift <==\n{carried(HERE / 'kinds.thrift')}\n"
                         f"// ==> family.thrift <==\n{carried(FAMILY)}")
        listed = self.output("describe", self.address, "--list")
        self.assertIn("\n\nTwin\n  All mirror(All value)\n", listed)
        self.assertIn("  void lose(bool busy) throws (Lost lost, Busy too_busy)\n", listed)
        self.assertIn("  string own()\n\nOther\n  void hold(string fifo)\n  i32 name(i32 number)\n", listed)
        self.refused(USAGE, "one address", "describe", self.address, "name")

    def test_names_reach_the_right_service(self):
        for query, name, expected in [("", "name", "first"), ("", "Twin:name", "twin"), ("", "Twin.name", "twin"),
                                      ("?service=Twin", "name", "twin"), ("", "only", "only")]:
            self.assertEqual(self.result(self.address + query, name), expected)
        self.assertEqual(self.result(self.address, "Other:name", {"number": 3}), 3)
        self.refused(USAGE, 'Other has no method "own"', "call", self.address, "Other:own")
        self.refused(SERVER, "no handler", "call", self.address, "own")

    def test_headers_go_with_both_calls(self):
        for address in f"http://{self.address}", f"{self.address}?transport=header":
            done = spry("call", address, "name", "-H", "token: a: é", "-H", "more:", "--show-headers")
            self.assertEqual(done.stdout, '"first"\n')
            self.assertIn("token: a: é\n", done.stderr)
            self.refused(SERVER, "the token is wrong", "describe", address, "-H", "token:wrong")
        done = spry("call", f"{self.address}?transport=header", "name", "-H", "token:\x1b[2J", "--show-headers")
        self.assertEqual(done.stderr, "token: \\x1b[2J\n")


class Untrusted(Case):
    def offering(self, *files, services=(SpryIdlService("S", "S", 0),)):
        handler = types.SimpleNamespace(spry_reflect=lambda: SpryIdl(services, files))
        return self.enterContext(apache_server(SpryReflection.Processor(handler)))

    def test_includes_never_reach_the_disk(self):
        local = self.write("local.thrift", "service Local { void ping() }")
        for path, includes in ("local.thrift", {}), (local, {}), ("a", {"a": 0}), ("a", {"a": 1}), ("a", {"a": -1}):
            address = self.offering(SpryIdlFile("a.thrift", f'include "{path}" service S {{}}'.encode(), includes))
            self.refused(FAILURE, "no such file came with this one", "call", address, "ping", cwd=self.folder)
        self.assertEqual(list(self.folder.iterdir()), [local])

    def test_text_stays_text_except_in_a_file(self):
        text = b"// \x1b]0;x\x07 \xff \xc2\x9b\t\xc3\xa9\r\0\n"
        self.assertEqual(self.output("describe", self.offering(SpryIdlFile("a", text), SpryIdlFile("\x1b\n"))),
                         "// ==> a <==\n// \\x1b]0;x\\x07 \\xff \\u{9b}\té\\x0d\\x00\n\n// ==> \\x1b\\x0a <==\n")
        with open(self.folder / "saved", "wb") as saved:
            self.output("describe", self.offering(SpryIdlFile("a", text)), stdout=saved)
        self.assertEqual((self.folder / "saved").read_bytes(), text)
        self.refused(FAILURE, "\n\\x1b[2J:1:1: error", "call", self.offering(SpryIdlFile("\x1b[2J", b"\x1b")), "ping")
        address = self.offering(SpryIdlFile("a", b"service S {}"), services=[SpryIdlService("\x1b", "S", 0)])
        self.assertEqual(self.output("describe", address, "--list"), "\\x1b\n")

    def test_descriptions_that_make_no_sense(self):
        valid = SpryIdlFile("a", b"service S { void ping() }")
        for text, files, services in [
            ("NUL", [SpryIdlFile("a", b"\0")], []), ("more than 1024 files", [SpryIdlFile()] * 1025, []),
            ("more than 4096 services", [], [SpryIdlService()] * 4097),
            *(("no IDL for", [valid], [service]) for service in [
                SpryIdlService(), SpryIdlService("S", "S"), SpryIdlService("S", "S", 1), SpryIdlService("S", "T", 0),
                SpryIdlService("S", None, 0)]),
        ]:
            with self.subTest(text):
                self.refused(FAILURE, text, "call", self.offering(*files, services=services), "ping")
        with raw_server(lambda _: b"\x0c\0\0\0\0") as address:
            self.refused(FAILURE, "carry no IDL", "describe", address)
            self.refused(USAGE, 'no method "ping"', "call", address, "ping")

    def test_a_type_whose_name_doubles_with_each_line(self):
        lines = ["typedef i8 T0", *(f"typedef map<T{i}, T{i}> T{i + 1}" for i in range(60)), "service S { T60 get() }"]
        listed = self.output("describe", self.offering(SpryIdlFile("a", "\n".join(lines).encode())), "--list")
        self.assertLess(len(listed), 1000)


if __name__ == "__main__":
    unittest.main()
