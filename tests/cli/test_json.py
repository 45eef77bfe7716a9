"""The JSON form of each type, held against Apache's Python and against bytes."""
import json
import math
import random
import struct
import unittest

from family import Family
from harness import FAILURE, FAMILY, USAGE, Case, apache_server, raw_server, spry_server
from kinds.ttypes import All, Colour, Point, Shape, Tree

AS_JSON = {
    "flag": True, "tiny": -128, "small": 32767, "medium": -2**31, "large": 2**53 + 1,
    "reals": [0.1, 1e300, "Infinity", "-Infinity"], "text": "é\0\"😀", "blob": "AP8=", "colours": ["GREEN", 9],
    "names": ["only"], "shapes": [{"radius": 2.5}, {"point": {"x": 1, "y": 2, "label": ""}}],
    "by_name": {"": [], "b": [{"x": 3, "y": 7}]}, "by_id": {str(-2**63): False}, "by_colour": {"RED": 1, "-4": 2},
    "by_real": [[0.5, "half"]], "by_blob": {"/w==": 3}, "by_flag": {"true": {"radius": 1.0}},
    "tree": {"next": {"next": {}}},
}
AS_PYTHON = All(
    flag=True, tiny=-128, small=32767, medium=-2**31, large=2**53 + 1, reals=[0.1, 1e300, math.inf, -math.inf],
    text="é\0\"😀", blob=b"\0\xff", colours=[Colour.GREEN, 9], names={"only"},
    shapes=[Shape(radius=2.5), Shape(point=Point(1, 2, ""))], by_name={"": [], "b": [Point(3, 7)]},
    by_id={-2**63: False}, by_colour={Colour.RED: 1, -4: 2}, by_real={0.5: "half"}, by_blob={b"\xff": 3},
    by_flag={True: Shape(radius=1.0)}, tree=Tree(Tree(Tree())))


class Recorder:
    def mirror(self, value):
        self.got = value
        return value

    def preset(self, *arguments):
        self.got = arguments


class AgainstApache(Case):
    def setUp(self):
        super().setUp()
        self.handler = Recorder()
        self.address = self.enterContext(apache_server(Family.Processor(self.handler)))

    def mirror(self, value):
        return self.result(self.address, "mirror", {"value": value}, "--idl", FAMILY)

    def test_every_type_both_ways_in_declared_order(self):
        self.assertEqual(list(self.mirror(AS_JSON).items()), list(AS_JSON.items()))
        self.assertEqual(self.handler.got, AS_PYTHON)

    def test_other_spellings(self):
        self.mirror({"blob": {"text": "é"}, "text": {"base64": "w6k="}, "colours": [1.0], "reals": [3], "flag": None,
                     "by_id": [[1, True]], "by_colour": {"2": 0}, "by_real": {}, "by_name": {"a": [{"x": 1}]}})
        self.assertEqual(self.handler.got, All(blob="é".encode(), text="é", colours=[1], reals=[3.0], by_id={1: True},
                                               by_colour={2: 0}, by_real={}, by_name={"a": [Point(1, 7)]}))

    def test_bytes_come_from_a_file_that_the_command_line_names(self):
        path = str(self.write("é.bin", bytes(range(256)) * 100))
        self.mirror({"blob": {"file": path}, "text": {"file": str(self.write("empty", ""))}})
        self.assertEqual(self.handler.got, All(blob=bytes(range(256)) * 100, text=""))
        call = "call", "--idl", FAMILY, self.address, "mirror"
        self.refused(FAILURE, "argument value.blob: cannot read /no/such: No such file", *call,
                     {"value": {"blob": {"file": "/no/such"}}})
        piped = json.dumps({"value": {"blob": {"file": path}}})
        self.refused(USAGE, "only on the command line", *call, "-", input=piped)
        self.refused(USAGE, "only on the command line", *call, f"@{self.write('args.json', piped)}")

    def test_defaults_are_sent(self):
        idl = self.write("other.thrift", """struct P { 1: i32 x, 2: i32 y = 8 }
            service S { void preset(1: i32 a = 4, 2: map<i32, list<P>> b = {1: [{"x": 5}]}, 3: string c = "ü",
                                    4: i32 d = 2) }""")
        self.result(self.address, "preset", "--idl", idl)
        self.assertEqual(self.handler.got, (4, {1: [Point(5, 8)]}, "ü", 2))
        self.result(self.address, "preset", {"a": None, "d": 9}, "--idl", idl)
        self.assertEqual(self.handler.got, (3, {1: [Point(5, 8)]}, "ü", 9))  # 3 is the server's own.

    def test_a_wrong_argument_is_named_and_nothing_is_sent(self):
        for value, text in [
            ({"flag": 1}, "value.flag: expected bool (true or false), but found 1"),
            ({"tiny": 128}, "value.tiny: expected i8 (an integer from -128 to 127), but found 128"),
            ({"small": -32769}, "value.small: expected i16"), ({"medium": 2**31}, "value.medium: expected i32"),
            ({"large": 1.5}, "value.large: expected i64"), ({"large": 2.0**53}, "expected i64"),
            ({"large": "1"}, 'but found "1"'),
            ({"reals": [1, "inf"]}, "value.reals[1]: expected double"), ({"reals": [None]}, "but found null"),
            ({"text": 5}, "value.text: expected string"), ({"blob": "no!"}, "value.blob: expected binary (base64"),
            *(({"blob": text}, 'write text as {"text": "%s"}' % text)
              for text in ["k000001", "k000000", "QR==", "QQ="]),
            ({"by_blob": {"k000001": 1}}, "a key in argument value.by_blob: expected binary"),
            ({"blob": {"base64": "k000001="}}, "expected binary"), ({"text": {"base64": "w6k"}}, "expected string"),
            ({"blob": {"file": 1}}, "expected binary"), ({"blob": {"file": "a\0"}}, "expected binary"),
            ({"colours": ["GREN"]}, 'one of: RED, GREEN), but found "GREN"; did you mean "GREEN"?'),
            ({"colours": ["RED\0"]}, "expected Colour"), ({"colours": [2**31]}, "expected Colour"),
            ({"names": {}}, "value.names: expected set<string> (an array)"),
            ({"shapes": [{}]}, "value.shapes[0]: expected Shape (an object with exactly one of: point, radius)"),
            ({"shapes": [{"radius": 1, "point": {"x": 1}}]}, "exactly one"),
            ({"shapes": [{"radius": None}]}, "value.shapes[0].radius: expected double"),
            ({"by_name": {"a": [{}]}}, 'value.by_name["a"][0].x: it is missing; expected i32'),
            ({"by_name": {"a": [{"x": None}]}}, "expected i32"),
            ({"by_name": {"a": [{"x": 1, "lable": ""}]}}, 'Point has no field "lable"; did you mean "label"?'),
            ({"by_id": {"x": True}}, "a key in argument value.by_id: expected i64"),
            ({"by_id": [[1]]}, "value.by_id[0]: expected a [key, value] pair of map<i64, bool>"),
            ({"by_real": [[1, 2]]}, "value.by_real[0][1]: expected string"),
            ({"by_real": {"1": ""}}, "(an array of [key, value] pairs)"), ([], "argument value: expected All"),
            ({"flag": "x" * 1000}, "xxx...\n"),
            ({"tree": json.loads('{"next":' * 70 + "{}" + "}" * 70)}, "64"),
        ]:
            with self.subTest(text):
                self.refused(USAGE, text, "call", self.address, "mirror", {"value": value}, "--idl", FAMILY)
        self.refused(USAGE, 'mirror has no argument "valeu"; did you mean "value"?\n  All mirror(All value)\n',
                     "call", self.address, "mirror", {"valeu": {}}, "--idl", FAMILY)
        self.refused(USAGE, "argument value: it is missing; expected All", "call", self.address, "mirror",
                     "--idl", FAMILY)
        self.assertFalse(hasattr(self.handler, "got"))


class AgainstSpry(Case):
    def test_what_is_printed_can_be_sent_again(self):
        with spry_server("family-server", "--reflection") as address:
            for protocol in "binary", "compact", "json":
                self.assertEqual(self.result(f"{address}?protocol={protocol}", "mirror", {"value": AS_JSON}), AS_JSON)


class AgainstBytes(Case):
    def echo(self, kind, value, definitions=""):
        """Returns what was sent for the value, and what is printed when that comes back."""
        sent = []

        def answer(arguments):
            sent.append(arguments[3:-1])
            return arguments[:1] + b"\0\0" + arguments[3:]

        idl = self.write("echo.thrift", f"{definitions}\nservice Echo {{ {kind} echo(1: {kind} value) }}")
        with raw_server(answer) as address:
            printed = self.output("call", address, "echo", "-", "--idl", idl, input=json.dumps({"value": value}))
        return sent[0], printed.rstrip("\n")

    def test_uuids(self):
        text = "00112233-4455-6677-8899-aabbccddeeff"
        self.assertEqual(self.echo("uuid", text.upper()), (bytes(range(0, 256, 17)), f'"{text}"'))
        self.assertEqual(self.echo("S", {}, f'struct S {{ 1: uuid id = "{text}" }}')[1], f'{{"id": "{text}"}}')
        self.assertEqual(self.echo("map<uuid, i8>", {text: 1})[1], f'{{"{text}": 1}}')

    def test_strings_that_are_not_utf8(self):
        self.assertEqual(self.echo("string", {"base64": "/0E="}), (b"\0\0\0\2\xffA", '{"base64": "/0E="}'))

    def test_no_character_can_command_a_terminal(self):
        text = "\x1b[2J\x7f\x9b\u2028\u202e\U000e0041é"
        printed = self.echo("map<string, string>", {text: text})[1]
        self.assertEqual(json.loads(printed), {text: text})
        self.assertTrue(printed.isprintable() and "é" in printed, printed)

    def test_maps_that_no_object_can_hold_are_pairs(self):
        for kind, pairs in [("string", [["a\0", 1]]), ("string", [[{"base64": "/w=="}, 1]]), ("i8", [[1, 1], [1, 2]]),
                            ("list<i8>", [[[1], 2]]), ("K", [[{"a": 1, "b": 2}, 3]])]:
            with self.subTest(kind):
                self.assertEqual(self.echo(f"map<{kind}, i8>", pairs, "struct K { 1: i8 a, 2: i8 b }")[1],
                                 json.dumps(pairs))

    def test_doubles_are_exact_and_short(self):
        self.assertEqual(self.echo("list<double>", [0.1, 0.1 + 0.2, -0.0, 2, "NaN"])[1],
                         '[0.1, 0.30000000000000004, -0.0, 2.0, "NaN"]')
        randomly = random.Random(1)
        reals = [5e-324, *filter(math.isfinite, struct.unpack(">2000d", randomly.randbytes(16000)))]
        sent, printed = self.echo("list<double>", reals)
        self.assertEqual((sent[5:], json.loads(printed)), (struct.pack(f">{len(reals)}d", *reals), reals))

    def test_an_optional_argument_may_be_left_out(self):
        sent = []
        idl = self.write("s.thrift", "service S { void f(1: optional i8 a, 2: i8 b, 3: optional i8 c = 3) }")
        with raw_server(lambda arguments: sent.append(arguments) or b"\0") as address:
            self.result(address, "f", {"b": 2}, "--idl", idl)
            self.result(address, "f", {"a": 1, "b": 2, "c": None}, "--idl", idl)
            said = self.refused(USAGE, "argument b: it is missing", "call", address, "f", "--idl", idl)
        self.assertEqual(sent, [b"\3\0\2\2\3\0\3\3\0", b"\3\0\1\1\3\0\2\2\0"])
        self.assertIn("void f(optional i8 a, i8 b, optional i8 c)", said)

    def test_a_union_has_its_default(self):
        self.assertEqual(self.echo("U", {}, "union U { 1: i8 a, 2: i8 b = 5 }"), (b"\3\0\2\5\0", '{"b": 5}'))
        self.assertEqual(self.echo("U", {"a": 1}, "union U { 1: i8 a, 2: i8 b = 5 }")[1], '{"a": 1}')

    def test_a_long_chain_of_types(self):
        chain = "".join(f"struct S{i} {{ 1: list<S{i + 1}> next }}\n" for i in range(20000)) + "struct S20000 {}"
        self.assertEqual(self.echo("S0", {"next": [{}]}, chain)[1], '{"next": [{}]}')


if __name__ == "__main__":
    unittest.main()
