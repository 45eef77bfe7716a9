"""`spry call`: its command line, its wires and its exit statuses."""
import itertools
import os
import unittest

import certificates
from family import Family, Other
from harness import (FAILURE, FAMILY, PROBE, SERVER, THROWN, TIMEOUT, TRANSPORT, USAGE, Case, apache_server,
                     closed_port, on_terminal, raw_server, socket_server, spry, spry_server)
from kinds.ttypes import Busy, Lost, Point
from thrift.protocol import TCompactProtocol, THeaderProtocol, TJSONProtocol
from thrift.Thrift import TApplicationException
from thrift.TMultiplexedProcessor import TMultiplexedProcessor
from thrift.transport import TTransport

SUM = {"a": 1, "b": 2}


class Probe(Case):
    @classmethod
    def setUpClass(cls):
        cls.address = cls.enterClassContext(spry_server("probe-server"))

    def test_the_result_is_bare_and_exact(self):
        self.assertEqual(self.output("call", self.address, "add", SUM), "3\n")
        self.assertEqual(self.output("call", self.address, "add", {"a": 2**63 - 2, "b": 1}), f"{2**63 - 1}\n")
        self.assertEqual(self.output("call", self.address, "ping"), "null\n")

    def test_a_oneway_is_delivered(self):
        self.assertIsNone(self.result(self.address, "note", {"amount": 5}))
        self.assertTrue(any(self.result(self.address, "noted") == 5 for _ in range(100)))

    def test_every_transport_and_protocol(self):
        wires = [f"transport={transport}&protocol={protocol}" for transport, protocol in itertools.product(
            ["framed", "unframed", "http"], ["binary", "compact", "json", "old-binary"])]
        for wire in *wires, "transport=header", "transport=header&protocol=compact&zlib=true":
            with self.subTest(wire):
                self.assertEqual(self.result(f"thrift://{self.address}?{wire}", "add", SUM), 3)
        self.assertEqual(self.result(f"http://{self.address}/path", "Probe:add", SUM), 3)

    def test_tls_and_a_unix_socket(self):
        made = certificates.make(self.folder)
        with spry_server("probe-server", *made.server_flags()) as address:
            self.assertEqual(self.result(f"thrift+tls://{address}?ca={made.cert('ca')}", "add", SUM), 3)
            self.refused(TRANSPORT, "certificate", "call", f"thrift+tls://{address}", "ping")
        with spry_server("probe-server", "--unix", self.folder / "socket"):
            self.assertEqual(self.result(f"unix:{self.folder}/socket", "add", SUM), 3)

    def test_arguments_from_a_file_or_stdin_as_people_save_them(self):
        text = '\ufeff{\r\n\t"a" : 1,\r\n "b": 2\r\n}\r\n\r\n'
        self.assertEqual(self.result(self.address, "add", f"@{self.write('sum é.json', text)}"), 3)
        self.assertEqual(self.result(self.address, "add", "-", input=text), 3)
        self.refused(FAILURE, "No such file", "call", self.address, "add", f"@{self.folder}/none")
        self.refused(FAILURE, "Is a directory", "call", self.address, "add", f"@{self.folder}")
        self.refused(USAGE, "UTF-8", "call", self.address, "add", f"@{self.write('wide', text.encode('utf-16-le'))}")

    def test_text_survives_any_locale(self):
        batch = '{"items": [{"name": "é☃"}]}'
        mirrored = self.result(self.address, "mirror", f'{{"batch": {batch}}}', env={**os.environ, "LC_ALL": "C"})
        self.assertEqual(mirrored["items"][0]["name"], "é☃")

    def test_a_terminal_gets_indented_json(self):
        with on_terminal("call", self.address, "mirror", {"batch": {"stamps": [1]}}) as (_, read):
            self.assertEqual(read(), '{\n  "items": [],\n  "stamps": [\n    1\n  ]\n}\n')

    def test_each_failure_has_its_status(self):
        thrown = spry("call", self.address, "refuse", {"code": 7})
        self.assertEqual((thrown.returncode, thrown.stdout), (THROWN, '{"Refused": {"code": 7, "why": "refused"}}\n'))
        self.refused(SERVER, "Handler failed: it was asked to", "call", self.address, "fail")
        with closed_port() as address:
            self.assertNotIn("--reflection", self.refused(TRANSPORT, "cannot connect", "call", address, "ping"))
            self.refused(TRANSPORT, "cannot connect", "call", address, "ping", "--idl", PROBE)
        with raw_server(lambda _: b"\x0a\x00") as address:
            self.refused(TRANSPORT, "cannot decode", "call", address, "add", SUM, "--idl", PROBE)
        with raw_server(lambda _: b"\x00") as address:
            self.refused(SERVER, "no result", "call", address, "add", SUM, "--idl", PROBE)
        with socket_server(lambda connection: connection.makefile("rb").read()) as address:
            self.refused(TIMEOUT, "50 ms (the server has not replied to any call)",
                         "call", address, "ping", "--idl", PROBE, "--timeout", "50ms")
        with open("/dev/full", "w") as full:
            self.refused(FAILURE, "cannot write", "call", self.address, "ping", stdout=full)

    def test_a_timeout_after_reflection_does_not_call_the_server_silent(self):
        said = ""
        for ms in 100, 1000, 10000:  # It limits the reflection too.
            said = self.refused(TIMEOUT, "", "call", self.address, "later", {"millis": ms + 3000}, "-t", f"{ms}ms")
            if "IDL" not in said:
                break
        self.assertNotIn("not replied", said)

    def test_bad_command_lines(self):
        for text, *arguments in [
            ("name a method",), ('did you mean "mirror"?', "miror"), ("there are: add, block", "zzz"),
            ('did you mean "Probe"?', "Prob:add"), ("line 1, column 2", "add", "{a: 1}"),
            ("@FILE", "add", "args.json"), ("single quotes", "add", "1", "2"), ("by name", "add", "[1, 2]"),
            ("duplicate", "add", '{"a": 1, "a": 2}'), ("too big", "add", {"a": 2**63, "b": 0}),
            ("--timeout", "ping", "--timeout", "soon"), ("above zero", "ping", "-t", "0s"),
            ("NAME: VALUE", "ping", "-H", "x"), ("add ?transport=header", "ping", "-H", "x: y"),
            ("--idl", "ping", "-I", "."),
            ("max_message", "add", SUM, "--idl", PROBE, "--max-message", "20"), ("Unknown option", "ping", "--what"),
        ]:
            with self.subTest(arguments):
                self.refused(USAGE, text, "call", self.address, *arguments)
        self.refused(USAGE, "address", "call")
        self.refused(USAGE, "HOST:PORT", "call", "127.0.0.1", "ping")

    def test_bad_idl_files(self):
        self.refused(FAILURE, "bad.thrift:1:13", "call", self.address, "ping", "--idl",
                     self.write("bad.thrift", "service A { Nothing ping() }"))
        self.refused(FAILURE, "no service", "call", self.address, "ping", "--idl", self.write("empty.thrift", ""))

    def test_includes_are_found_with_a_flag(self):
        idl = self.write("outer.thrift", 'include "probe.thrift"\nservice Outer extends probe.Probe {}')
        self.assertEqual(self.result(self.address, "add", SUM, "--idl", idl, "-I", PROBE.parent), 3)

    def test_help_has_examples(self):
        for name in "call", "describe", "bench":
            self.assertIn(f"\n  {name} ", self.output("--help"))
            self.assertIn(f"Examples:\n  spry {name} ", self.output(name, "--help"))


class Handler:
    def __init__(self, name="python"):
        self.name = lambda *number: number[0] if number else name

    def lose(self, busy):
        raise Busy() if busy else Lost(Point(x=1))

    def fail(self, why):
        raise TApplicationException(TApplicationException.INTERNAL_ERROR, why)


class Apache(Case):
    def test_wires(self):
        for query, *factories in [
            ("protocol=binary",),
            ("protocol=compact", TTransport.TFramedTransportFactory(), TCompactProtocol.TCompactProtocolFactory()),
            ("transport=unframed&protocol=json", TTransport.TBufferedTransportFactory(),
             TJSONProtocol.TJSONProtocolFactory()),
            ("transport=header", TTransport.TTransportFactoryBase(), THeaderProtocol.THeaderProtocolFactory()),
        ]:
            with self.subTest(query), apache_server(Family.Processor(Handler()), *factories) as address:
                self.assertEqual(self.result(f"{address}?{query}", "Family.name", "--idl", FAMILY), "python")

    def test_exceptions_are_told_apart(self):
        with apache_server(Family.Processor(Handler())) as address:
            for busy, text in (True, '{"Busy": {}}\n'), (False, '{"Lost": {"where": {"x": 1, "y": 7}}}\n'):
                done = spry("call", address, "lose", {"busy": busy}, "--idl", FAMILY)
                self.assertEqual((done.returncode, done.stdout), (THROWN, text))

    def test_an_error_from_a_server_stays_text(self):
        with apache_server(Family.Processor(Handler())) as address:
            self.refused(SERVER, "spry call: \\x1b[2J\\x0a\\u{9b}\\u{202e}é\n", "call", address, "fail",
                         {"why": "\x1b[2J\n\x9b\u202eé"}, "--idl", FAMILY)

    def test_services_of_a_file(self):
        processor = TMultiplexedProcessor()
        processor.registerProcessor("Family", Family.Processor(Handler()))
        processor.registerProcessor("Alias", Family.Processor(Handler("alias")))
        processor.registerProcessor("Other", Other.Processor(Handler()))
        with apache_server(processor) as address:
            self.assertEqual(self.result(address, "Family:name", "--idl", FAMILY), "python")
            self.assertEqual(self.result(address, "Other:name", {"number": 4}, "--idl", FAMILY), 4)
            self.assertEqual(self.result(f"{address}?service=Other", "name", {"number": 4}, "--idl", FAMILY), 4)
            self.assertEqual(self.result(f"{address}?service=Alias", "Family.name", "--idl", FAMILY), "alias")
            self.refused(USAGE, "write Family.name, or Family:name", "call", address, "name", "--idl", FAMILY)
            self.refused(USAGE, "the address names", "call", f"{address}?service=Other", "Family:name", "--idl", FAMILY)

    def test_without_idl_the_error_says_what_to_do(self):
        with apache_server(Family.Processor(Handler())) as address:
            self.refused(FAILURE, "--idl FILE", "call", address, "name")
        with socket_server(lambda connection: connection.recv(4096)) as address:
            self.refused(TRANSPORT, "--idl FILE", "call", address, "name")


if __name__ == "__main__":
    unittest.main()
