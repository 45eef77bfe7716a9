"""`spry decode` and `spry encode`, held against what Apache's Python writes."""
import json
import os
import random
import struct
import subprocess
import unittest

from harness import FAILURE, FAMILY, HERE, USAGE, Case, command, on_terminal
from kinds import Kinds
from kinds.ttypes import Lost, Point, Preset
from test_json import AS_JSON, AS_PYTHON
from thrift.protocol import TBinaryProtocol, TCompactProtocol, THeaderProtocol, TJSONProtocol
from thrift.Thrift import TApplicationException, TMessageType
from thrift.transport import THeaderTransport, TTransport
from thrift.TSerialization import serialize

TRUNCATED = 8
KINDS = HERE / "kinds.thrift"
PROTOCOLS = {"binary": TBinaryProtocol.TBinaryProtocolFactory(), "compact": TCompactProtocol.TCompactProtocolFactory(),
             "json": TJSONProtocol.TJSONProtocolFactory()}
POINTS = "--idl", KINDS, "--type", "Point", "--protocol", "compact"
POINT = bytes.fromhex("1502 1504 00")


def run(verb, data, *arguments):
    return subprocess.run(command(verb, *arguments), input=data, capture_output=True, timeout=120)


def message(protocol, name, kind, body, seqid=5):
    protocol.writeMessageBegin(name, kind, seqid)
    body.write(protocol)
    protocol.writeMessageEnd()
    protocol.trans.flush()


def captured(transport, protocol, *arguments):
    memory = TTransport.TMemoryBuffer()
    link = TTransport.TFramedTransport(memory) if transport == "framed" else memory
    factory = PROTOCOLS.get(protocol) or TBinaryProtocol.TBinaryProtocolFactory(False, False)
    message(factory.getProtocol(link), *arguments)
    return memory.getvalue()


class FileCase(Case):
    def convert(self, verb, data, *arguments):
        done = run(verb, data, *arguments)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout

    def decode(self, data, *arguments):
        return [json.loads(line) for line in self.convert("decode", data, *arguments).splitlines()]

    def both_ways(self, data, *arguments):
        text = self.convert("decode", data, *arguments)
        self.assertEqual(self.convert("encode", text, *arguments), data)
        return [json.loads(line) for line in text.splitlines()]

    def fails(self, status, text, verb, data, *arguments):
        done = run(verb, data, *arguments)
        self.assertIn(text, done.stderr.decode())
        self.assertNotRegex(done.stderr.decode(), "Sanitizer|runtime error|CRITICAL")
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout


class Records(FileCase):
    def test_every_type_in_every_protocol(self):
        for name, factory in PROTOCOLS.items():
            with self.subTest(name):
                data = serialize(AS_PYTHON, factory) * 2
                flags = "--idl", KINDS, "--type", "All", "--protocol", name
                text = self.convert("decode", data, *flags)
                self.assertEqual([json.loads(line) for line in text.splitlines()], [AS_JSON] * 2)
                again = self.convert("encode", text, *flags)
                if name == "json":  # Python spells doubles and bools as keys in its own way.
                    self.assertEqual(self.convert("decode", again, *flags), text)
                    data = again
                self.assertEqual(again, data)
                self.both_ways(data, "--protocol", name)

    def test_without_an_idl_fields_have_ids_and_types(self):
        data = bytes.fromhex("1502 1801ff 19 29 1602 05 1b01 8c 0161 11 00 1b00 1d" + "11" * 16
                             + "1b 02 c1 00 01 00 02 00")
        fields = {"1": {"i32": 1}, "2": {"string": {"base64": "/w=="}},
                  "3": {"list<list>": [{"list<i64>": [1]}, {"list<i32>": []}]},
                  "4": {"map<string, struct>": {"a": {"1": {"bool": True}}}}, "5": {"map": []},
                  "6": {"uuid": "11111111-1111-1111-1111-111111111111"},
                  "7": {"map<struct, bool>": [[{}, True], [{}, False]]}}
        self.assertEqual(self.both_ways(data, "--protocol", "compact"), [fields])
        keys = json.dumps({"7": fields["7"]}).encode()
        self.assertEqual(self.convert("encode", keys, "--protocol", "json"),
                         b'{"7":{"map":["rec","tf",2,{{}:1,{}:0}]}}')

    def test_what_the_idl_lacks_or_would_add_survives(self):
        data = bytes.fromhex("1502 00" "1502 180161 7604 00" "250e 050202 00")
        self.assertEqual(self.both_ways(data, *POINTS), [
            {"x": 1, "y": None}, {"x": 1, "2": {"string": "a"}, "9": {"i64": 2}}, {"y": 7, "x": 1}])
        self.assertEqual(self.both_ways(bytes.fromhex("69 15 02 59 1c 91 00 00"), "--idl", KINDS, "--type", "kinds.All",
                                        "--protocol", "compact"),
                         [{"6": {"list<i32>": [1]}, "shapes": [{"9": {"bool": True}}]}])
        both = serialize(Preset(text="a"))
        self.assertEqual(self.both_ways(both, "--idl", KINDS, "--type", "Preset"), [{"n": 1, "text": "a"}])

    def test_what_is_left_out_gets_its_default(self):
        self.assertEqual(self.convert("encode", b'{"label": "a", "x": 1}', "--idl", KINDS, "--type", "Point"),
                         serialize(Point(1, 7, "a")))
        self.assertEqual(self.convert("encode", b'{"method": "preset", "type": "call", "seqid": 5}', "--idl", FAMILY),
                         captured("framed", "binary", "preset", TMessageType.CALL, Kinds.preset_args()))

    def test_truncated_is_told_from_corrupt(self):
        printed = self.fails(TRUNCATED, "stdin: record 3, from byte 10: it is truncated, at byte 13", "decode",
                             (POINT * 3)[:13], *POINTS)
        self.assertEqual(printed, b'{"x": 1, "y": 2}\n' * 2)
        self.fails(FAILURE, "record 2, from byte 5: a type id is invalid, at byte 8", "decode", POINT + b"\x15\2\x1f\0",
                   *POINTS)
        self.fails(TRUNCATED, "a size calls for 9 bytes and 1 are left", "decode", b"\x38\x09a", *POINTS)
        self.fails(FAILURE, "try --protocol compact", "decode", POINT, "--protocol", "binary")
        self.fails(FAILURE, "the required field Point.x is missing", "decode", b"\0", *POINTS)
        self.fails(FAILURE, "give --protocol binary, compact or json", "decode", POINT)
        self.assertEqual(self.decode(b"", *POINTS), [])

    def test_limits(self):
        self.assertEqual(len(self.decode(POINT * 3, *POINTS, "--max-message", "5")), 3)
        self.fails(FAILURE, "over the --max-message of 4 bytes", "decode", POINT, *POINTS, "--max-message", "4")
        self.fails(FAILURE, "over the --max-message of 7 bytes", "encode", b'{"x": 1}', *POINTS, "--max-message", "7")
        deepest = b"\x1b" + b"\1\x5b\0" * 510 + b"\0\0"
        self.assertEqual(self.convert("encode", self.convert("decode", deepest, "--protocol", "compact"), "--protocol",
                                      "compact"), deepest)
        self.fails(FAILURE, "nested more than 512 deep, at byte 512", "decode", b"\x1c" * 5000, "--protocol", "compact")
        self.fails(FAILURE, "nested more than 512 deep", "encode", b'{"next":' * 512 + b"{}" + b"}" * 512,
                   "--idl", KINDS, "--type", "Tree")

    def test_records_across_reads(self):
        points = [Point(i, i, "é}" * (200_000 if i == 70 else i % 50)) for i in range(2000)]
        data = b"".join(serialize(point, PROTOCOLS["compact"]) for point in points)
        self.assertEqual(self.both_ways(data, *POINTS), [vars(point) for point in points])
        self.assertEqual(len(self.decode(b"", *POINTS, self.write("points é", data))), 2000)

    def test_a_pipe_gets_each_record_as_it_comes(self):
        line = b'{"x": 1, "y": 2}\n'
        for verb, given, expected in ("decode", POINT, line), ("encode", line, POINT):
            with subprocess.Popen(command(verb, *POINTS), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                for _ in range(2):
                    os.write(process.stdin.fileno(), given)
                    self.assertEqual(process.stdout.read(len(expected)), expected)
            self.assertEqual(process.returncode, 0)

    def test_damaged_bytes_fail_cleanly_or_come_back(self):
        chance = random.Random(1)
        for name in "binary", "compact", "json":
            whole = serialize(AS_PYTHON, PROTOCOLS[name])
            for _ in range(8):
                data = bytearray(whole)
                data[chance.randrange(len(data))] = chance.randrange(256)
                done = run("decode", data, "--idl", KINDS, "--type", "All", "--protocol", name)
                self.assertRegex(done.stderr, b"^(spry decode: stdin: record .*\n(If it .*\n)?)?\\Z")
                self.assertIn(done.returncode, (FAILURE, TRUNCATED) if done.stderr else (0,))
                for line in done.stdout.splitlines():
                    json.loads(line)


class Text(FileCase):
    def test_json_as_people_save_it(self):
        text = '\ufeff\r\n{\r\n\t"x" : 1,\r\n "y": 2.0 }\r\n\r\n\ufeff{"x":1,"y":2}{"x":1,"y":2}  '.encode()
        self.assertEqual(self.convert("encode", text, *POINTS), POINT * 3)
        self.assertEqual(self.decode('\ufeff{"1":{"i32":1}}\r\n {}\r\n'.encode(), "--protocol", "json"),
                         [{"1": {"i32": 1}}, {}])

    def test_bad_json_names_its_line_and_cause(self):
        for status, text, why in [
            (FAILURE, '{"x": 1}\r\n\r\n{"x":\n nul}\n', "stdin:4: it is not valid JSON"),
            (FAILURE, '{"x": nul}', "stdin:1: it is not valid JSON"),
            (TRUNCATED, '{"x": 1}\n{"x": 1', "stdin:2: it is not valid JSON"),
            (FAILURE, '{"x": 1}\n{"x": "a"}', "stdin:2: field x: expected i32"),
            (FAILURE, '{"y": 1}', "field x: it is missing"),
            (FAILURE, '{"x": 1, "lable": ""}', 'Point has no field "lable"'),
            (FAILURE, '{"x": 1, "label": {"file": "notes.txt"}}', "is read only on the command line"),
            (FAILURE, '[{"x": 1}]', "jq '.[]'"),
            (FAILURE, '{"x": 1, "4": 5}', "field 4: expected a value under its type"),
            (FAILURE, '{"x": 1, "4": {"list<i33>": []}}', "expected a value under its type"),
            (FAILURE, '{"x": 1, "4": {"list": [1]}}', "must name what it holds"),
            (FAILURE, '{"x": 1, "4": {"list<set>": [{"i8": 1}]}}', "field 4[0]: expected a set"),
            (FAILURE, '{"x": 1, "4": {"struct": {"a": 1}}}', '"a" is no field id'),
        ]:
            with self.subTest(text):
                self.fails(status, why, "encode", text.encode(), *POINTS)
        self.fails(FAILURE, "UTF-16", "encode", "{}".encode("utf-16"), *POINTS)
        self.fails(FAILURE, "exactly one of", "encode", b'{"radius": 1, "point": {"x": 1}}', "--idl", KINDS, "--type",
                   "Shape")

    def test_bad_command_lines(self):
        self.refused(USAGE, 'did you mean "Point"', "decode", "--idl", KINDS, "--type", "Pont", input="")
        self.refused(USAGE, "go with --idl", "decode", "--type", "Point", input="")
        self.refused(USAGE, "with --type", "encode", "--idl", KINDS, "--protocol", "compact", input="")
        self.refused(USAGE, "must be one of: binary, compact", "decode", "--protocol", "tiny", input="")
        self.refused(FAILURE, "No such file", "decode", self.folder / "none")
        self.refused(FAILURE, "Is a directory", "encode", self.folder)
        with on_terminal("encode", *POINTS, self.write("point.json", '{"x": 1}')) as (_, read):
            self.assertIn("not for a terminal", read())


class Messages(FileCase):
    def test_every_transport_and_protocol(self):
        calls = [("lose", "call", Kinds.lose_args(True), {"busy": True}),
                 ("Kinds:name", "reply", Kinds.name_result("é"), {"success": "é"}),
                 ("lose", "reply", Kinds.lose_result(Lost(Point(1))), {"lost": {"where": {"x": 1, "y": 7}}}),
                 ("lose", "reply", Kinds.lose_result(), {}),
                 ("gone", "oneway", Kinds.lose_args(True), {"1": {"bool": True}}),
                 ("gone", "exception", TApplicationException(1, "no"), {"message": "no", "type": 1})]
        data, expected = b"", []
        for transport in "framed", "unframed":
            for protocol in *PROTOCOLS, "old-binary":
                for name, kind, body, fields in calls:
                    data += captured(transport, protocol, name, getattr(TMessageType, kind.upper()), body)
                    expected.append({"method": name, "type": kind, "seqid": 5, "transport": transport,
                                     "protocol": protocol, "body": fields})
        self.assertEqual(self.both_ways(data, "--idl", FAMILY), expected)
        self.assertEqual(self.both_ways(data)[1]["body"], {"0": {"string": "é"}})

    def test_theader(self):
        def capture(compress):
            memory = TTransport.TMemoryBuffer()
            protocol = THeaderProtocol.THeaderProtocol(memory, [THeaderTransport.THeaderClientType.HEADERS],
                                                       THeaderTransport.THeaderSubprotocolID.COMPACT)
            protocol.set_header(b"trace", b"7")
            if compress:
                protocol.add_transform(THeaderTransport.THeaderTransformID.ZLIB)
            message(protocol, "fail", TMessageType.CALL, Kinds.fail_args("why"))
            return memory.getvalue()

        expected = {"method": "fail", "type": "call", "seqid": 5, "transport": "header", "protocol": "compact",
                    "headers": {"trace": "7"}, "body": {"why": "why"}}
        plain = capture(False)
        self.assertEqual(self.both_ways(plain, "--idl", KINDS), [expected])
        self.assertEqual(self.decode(capture(True), "--idl", KINDS), [expected])
        self.assertEqual(self.both_ways(plain[:6] + struct.pack(">HI", 1, 2**32 - 1) + plain[12:], "--idl", KINDS),
                         [{**expected, "sequence": 2**32 - 1, "any_order": True}])
        self.fails(FAILURE, "headers need the transport", "encode",
                   json.dumps({**expected, "transport": "framed"}).encode(), "--idl", KINDS)

    def test_http_is_read(self):
        body = captured("unframed", "binary", "name", TMessageType.CALL, Kinds.name_args())
        rest = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        text = self.convert("decode", b"POST / HTTP/1.1\r\nHost: a\r\n" + rest + b"HTTP/1.1 200 OK\r\n" + rest)
        self.assertEqual([json.loads(line)["method"] for line in text.splitlines()], ["name", "name"])
        self.fails(FAILURE, "HTTP is not written", "encode", text)

    def test_bad_messages(self):
        one = captured("framed", "binary", "fail", TMessageType.CALL, Kinds.fail_args("why"))
        self.fails(TRUNCATED, f"message 2, from byte {len(one)}: it is truncated", "decode", one + one[:-1])
        self.fails(FAILURE, f"a type id is invalid, at byte {len(one) + 23}", "decode",
                   one + one[:20] + b"c" + one[21:])
        self.fails(FAILURE, "for records, give --type", "encode", b'{"x": 1}')
        self.fails(FAILURE, "one of: call, reply", "encode", b'{"method": "a", "type": "cal"}')
        self.fails(FAILURE, "field body.why: expected string", "encode",
                   b'{"method": "fail", "type": "call", "body": {"why": 1}}', "--idl", KINDS)

        idl = self.write("two.thrift", "service A { void fail(1: string a) } service B { void fail(1: string b) }")
        self.fails(USAGE, "choose with --service", "decode", one, "--idl", idl)
        self.assertEqual(self.both_ways(one, "--idl", idl, "--service", "B")[0]["body"], {"b": "why"})


class Parquet(FileCase):
    FOOTER = bytes.fromhex("1504 2606 00")
    END = FOOTER + struct.pack("<I", len(FOOTER)) + b"PAR1"
    FILE = b"PAR1" + bytes(300_000) + END

    def test_the_footer_of_a_file_or_a_pipe(self):
        idl = self.write("footer.thrift", "struct FileMetaData { 1: required i32 version, 3: i64 num_rows }")
        expected = [{"version": 2, "num_rows": 3}]
        path = self.write("a.parquet", self.FILE)
        self.assertEqual(self.decode(b"", "--idl", idl, path, "--max-message", "5"), expected)
        self.assertEqual(self.decode(self.FILE, "--idl", idl, "--max-message", "5"), expected)
        self.assertEqual(self.both_ways(self.END, "--idl", idl, "--parquet"), expected)
        self.assertEqual(self.decode(self.FILE), [{"1": {"i32": 2}, "3": {"i64": 3}}])

    def test_bad_footers(self):
        self.fails(TRUNCATED, "does not end in PAR1", "decode", self.FILE[:-1])
        self.fails(TRUNCATED, "does not end in PAR1", "decode", b"PAR1")
        self.fails(FAILURE, "more than the file has", "decode", b"PAR1\xff\xff\xff\xffPAR1")
        self.fails(FAILURE, "encrypted", "decode", b"PARE\0\0\0\0PARE")
        self.fails(FAILURE, "over the --max-message", "decode", self.FILE, "--max-message", "4")
        self.fails(FAILURE, "a type id is invalid, at byte 300007", "decode", self.FILE.replace(b"\x26", b"\x2f"))
        self.fails(FAILURE, "this is a second", "encode", b"{} {}", "--parquet")


if __name__ == "__main__":
    unittest.main()
