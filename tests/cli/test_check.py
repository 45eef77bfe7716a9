"""`spry check`, with each kind of change planted in a small IDL, and Apache's `thrift --audit` run beside it."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SPRY = Path(os.environ["SPRY_BIN"]) / "spry"
BREAKING = 7
ERROR, WARNING, SILENT = "error", "warning", None

BASE = """\
struct Money { 1: i64 cents }
struct Spare { 1: i32 unused }
typedef i32 Count
enum Level { LOW, HIGH }
service Health { bool alive() }
"""

SHOP = """\
include "base.thrift"
namespace py shop
typedef i64 Id
enum Color { RED = 1, GREEN = 2, BLUE = 3 }
enum Idle { ZERO }
const i32 LIMIT = 10
const map<string, i32> SIZES = { "s": 1, "m": 2 }
const list<i32> STEPS = [1, 2]
struct Tag { 1: string label }
struct Stored { 1: i32 version }
struct Item {
  1: required Id id
  2: string name
  3: string note = "none"
  4: optional Color color = Color.RED
  5: map<string, list<base.Money>> prices
  6: base.Count stock
  7: set<base.Level> levels
  10: list<Tag> tags
  11: optional double weight
}
struct Tree { 1: list<Tree> children, 2: i16 height }
struct Loose { i32 first, i32 second }
union Query { 1: i64 isbn, 2: string title }
exception Missing { 1: string why }
exception Busy {}
service Shop extends base.Health {
  Item find(1: Query query, 2: i32 most) throws (1: Missing missing)
  void clear()
  oneway void poke()
  i32 count() (idempotent)
}
service Admin { void stop() }
"""

# What the audit of Thrift 0.17 says, what spry says, a part of spry's message, and then texts and their replacements.
FOUND_BY_BOTH = [
    (ERROR, ERROR, 'value "BLUE" (3) of Color is removed', ", BLUE = 3", ""),
    (ERROR, ERROR, 'value "BLUE" (3) of Color becomes 4', "BLUE = 3", "BLUE = 4"),
    (ERROR, ERROR, 'field "name" (id 2) of Item changes from string to i32', "string name", "i32 name"),
    (ERROR, ERROR, "from list<struct Tag> to set<struct Tag>", "list<Tag>", "set<Tag>"),
    (ERROR, ERROR, "to map<i32, list<struct Money>>", "map<string, list", "map<i32, list"),
    (ERROR, ERROR, "to map<string, list<i64>>", "list<base.Money>", "list<i64>"),
    (ERROR, ERROR, "of Stored (in place of Tag) is reused", "list<Tag>", "list<Stored>"),
    (ERROR, ERROR, '"height" (id 2) of Tree changes from i16 to i32', "i16 height", "i32 height"),
    (ERROR, ERROR, '"name" (id 2) of Item becomes required', "string name", "required string name"),
    (ERROR, ERROR, "is no longer required", "required Id", "optional Id"),
    (ERROR, ERROR, "is no longer required", "required Id", "Id"),
    (ERROR, ERROR, "is removed, but old peers refuse", "1: required Id id", ""),
    (ERROR, ERROR, '"name" (id 2) of Item is removed', "2: string name", ""),
    (ERROR, ERROR, '"weight" (id 11) of Item is removed', "11: optional double weight", ""),
    (ERROR, ERROR, "of Item moves to id 12", "11: optional", "12: optional"),
    (ERROR, ERROR, "is new and required", "double weight", "double weight, 12: required i32 age"),
    (ERROR, ERROR, "may reuse the id of a removed field; give it an id above 11", "10: list", "8: i32 age, 10: list"),
    (ERROR, ERROR, 'id 2 of Item is reused: it was "name" (string), and is "age" (i32)', "string name", "i32 age"),
    (ERROR, ERROR, "depends on the position", "{ i32 first", "{ i32 zeroth, i32 first"),
    (ERROR, ERROR, '"title" (id 2) of Query is removed', ", 2: string title", ""),
    (ERROR, ERROR, '"why" (id 1) of Missing changes', "string why", "i32 why"),
    (ERROR, ERROR, "passes to exception Busy, which old callers take for exception Missing",
     "Busy {}", "Busy { 1: string why }", "1: Missing", "1: Busy"),
    (ERROR, ERROR, "struct Stored is removed", "struct Stored { 1: i32 version }", ""),
    (ERROR, ERROR, "exception Busy is removed", "exception Busy {}", ""),
    (ERROR, ERROR, "Shop.clear becomes oneway", "void clear", "oneway void clear"),
    (ERROR, ERROR, "Shop.poke is no longer oneway", "oneway void", "void"),
    (ERROR, ERROR, "the result of Shop.count changes from i32 to i64", "i32 count", "i64 count"),
    (ERROR, ERROR, "from i32 to void", "i32 count", "void count"),
    (ERROR, ERROR, "from void to bool", "void clear", "bool clear"),
    (ERROR, ERROR, "method Shop.clear is removed", "void clear()", ""),
    (ERROR, ERROR, 'argument "most" (id 2) of Shop.find changes', "i32 most", "i64 most"),
    (ERROR, ERROR, 'argument "most" (id 2) of Shop.find is removed', ", 2: i32 most", ""),
    (ERROR, ERROR, "of Shop.clear is new and required", "clear()", "clear(1: required bool all)"),
    (ERROR, ERROR, 'exception "missing" (id 1) of Shop.find is removed', "throws (1: Missing missing)", ""),
    (ERROR, ERROR, "of Busy (in place of Missing) is removed", "1: Missing missing", "1: Busy missing"),
    (ERROR, ERROR, "service Admin is removed", "service Admin { void stop() }", ""),
    (ERROR, ERROR, "method Shop.alive is removed", " extends base.Health", ""),
    (ERROR, ERROR, "method Shop.alive is removed", "service Shop extends base.Health",
     "service Other {} service Shop extends Other"),
    (WARNING, WARNING, "the namespace for py is removed", "namespace py shop", ""),
    (WARNING, WARNING, "the namespace for py changes from shop to store", "py shop", "py store"),
    (WARNING, WARNING, 'of Color is renamed to "NAVY"', "BLUE", "NAVY"),
    (WARNING, WARNING, "enum Idle is removed", "enum Idle { ZERO }", ""),
    (WARNING, WARNING, 'the default of field "note"', '"none"', '"some"'),
    (WARNING, WARNING, 'the default of field "note"', ' = "none"', ""),
    (WARNING, WARNING, 'the default of field "color"', "Color.RED", "Color.BLUE"),
    (WARNING, WARNING, 'the default of argument "most"', "i32 most", "i32 most = 5"),
    (WARNING, WARNING, 'of Item is renamed to "title"', "string name", "string title"),
    (WARNING, WARNING, '"name_old"', "string name", "string name_old", "double weight", "double weight, 12: Tag name"),
    (WARNING, WARNING, "const LIMIT is removed", "const i32 LIMIT = 10", ""),
    (WARNING, WARNING, "constant LIMIT changes from i32 to i64", "i32 LIMIT", "i64 LIMIT"),
    (WARNING, WARNING, "the value of constant LIMIT changes", "= 10", "= 11"),
    (WARNING, WARNING, "the value of constant SIZES changes", '"s": 1, "m": 2', '"s": 2, "m": 1'),
    (WARNING, WARNING, "the value of constant STEPS changes", "[1, 2]", "[2, 1]"),
]

MISSED_BY_APACHE = [
    (SILENT, ERROR, '"id" (id 1) of Item changes from i64 to string', "typedef i64", "typedef string"),
    (SILENT, ERROR, '"stock" (id 6) of Item changes from i32 to i64', "i32 Count", "i64 Count"),
    (SILENT, ERROR, '"cents" (id 1) of Money changes', "i64 cents", "double cents"),
    (SILENT, ERROR, 'value "HIGH" (1) of Level becomes 2', "LOW, HIGH", "LOW, MEDIUM, HIGH"),
    (SILENT, ERROR, "the result of Health.alive changes", "bool alive", "i32 alive"),
    (SILENT, ERROR, "method Shop.alive is removed", "bool alive()", ""),
    (SILENT, ERROR, "Tree becomes a union", "struct Tree", "union Tree"),
    (SILENT, ERROR, "Query is no longer a union", "union Query", "struct Query"),
    (SILENT, ERROR, "Shop.count is no longer idempotent", "(idempotent)", ""),
    (SILENT, ERROR, "old callers take it for success", "clear()", "clear() throws (1: Busy busy)"),
    (WARNING, ERROR, 'id 2 of Item is reused: it was "name" (string), and is "note"', "2: string name",
     "3: string name", "3: string note", "2: string note"),
    (WARNING, ERROR, "id 2 of Item is reused", "string name", "string brand", "double weight",
     "double weight, 12: string name"),
    (WARNING, ERROR, "id -1 of Loose is reused", "i32 first, i32 second", "i32 second, i32 first"),
    (WARNING, ERROR, '"GREEN" (2) of Color becomes 3', "GREEN = 2, BLUE = 3", "GREEN = 3, BLUE = 2"),
    (SILENT, WARNING, "take it for a missing result", "Missing missing", "Missing missing, 2: Busy busy"),
    (SILENT, WARNING, "is no longer optional", "optional double", "double"),
    (SILENT, WARNING, "change places", "1: Query query, 2: i32 most", "2: i32 most, 1: Query query"),
    (SILENT, WARNING, "only its uses are errors", "i32 unused", "i64 unused"),
]

SAME_ON_THE_WIRE = [
    (ERROR, SILENT, "", "i64 Id", "i64 Key", "required Id", "required Key"),
    (ERROR, SILENT, "", "required Id", "required i64"),
    (ERROR, SILENT, "", "struct Tag { 1: string label }", "", "<Tag>", "<base.Tag>", "struct Spare",
     "struct Tag { 1: string label } struct Spare"),
    (ERROR, SILENT, "", "struct Stored { 1: i32 version }", "", "struct Spare",
     "struct Stored { 1: i32 version } struct Spare"),
    (ERROR, SILENT, "", "service Admin { void stop() }", "", "struct Spare",
     "service Admin { void stop() } struct Spare"),
    (ERROR, SILENT, "", "void clear()", "", "bool alive()", "bool alive() void clear()"),
    (ERROR, SILENT, "", "i32 second", "i32 second, i32 third"),
    (ERROR, WARNING, "struct Tag is replaced by Label", "struct Tag", "struct Label", "<Tag>", "<Label>"),
    (SILENT, WARNING, "the JSON protocol", "string name", "binary name"),
    (ERROR, WARNING, "from set<enum Level> to set<i32>", "set<base.Level>", "set<i32>"),
    (ERROR, WARNING, "from exception Missing to exception Gone", "n Missing", "n Gone", "1: Missing", "1: Gone"),
    (ERROR, WARNING, "from struct Tag to exception Tag", "struct Tag", "exception Tag"),
    (ERROR, WARNING, "Shop no longer extends Health", "extends base.Health {", "{ bool alive()"),
    (SILENT, SILENT, "", "struct Tag", "/** A comment. */ struct  Tag"),
    (SILENT, SILENT, "", "double weight", "double weight, 12: optional i32 age, 13: i32 size = 4"),
    (SILENT, SILENT, "", "1: list<Tree> children, 2: i16 height", "2: i16 height, 1: list<Tree> children"),
    (SILENT, SILENT, "", "BLUE = 3", "BLUE = 3, PINK = 0"),
    (SILENT, SILENT, "", "string title", "string title, 3: Tag tag"),
    (SILENT, SILENT, "", "clear()", "clear(1: bool all) void more()"),
    (SILENT, SILENT, "", "service Admin", "struct Added { 1: required i32 a } service Admin extends base.Health"),
    (ERROR, SILENT, "", "1: Missing missing", "1: required Missing missing"),
    (SILENT, SILENT, "", '"s": 1, "m": 2', '"m": 2, "s": 1'),
    (SILENT, SILENT, "", "Color.RED", "1"),
]


class Check(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.write("old/base.thrift", BASE)
        self.write("old/shop.thrift", SHOP)

    def write(self, name, text):
        (self.dir / name).parent.mkdir(exist_ok=True)
        (self.dir / name).write_bytes(text.encode())

    def run_here(self, *command):
        return subprocess.run(command, cwd=self.dir, capture_output=True, encoding="utf-8", timeout=120)

    def check(self, *args, status):
        result = self.run_here(SPRY, "check", *args)
        self.assertEqual(result.returncode, status, (result.stdout + result.stderr)[:2000])
        return result

    def compare(self, old, new, *flags, status):
        self.write("a.thrift", old)
        self.write("b.thrift", new)
        return self.check("a.thrift", "b.thrift", *flags, status=status)

    def plant(self, *edits):
        both = BASE + "\0" + SHOP
        for text, replacement in zip(edits[::2], edits[1::2]):
            self.assertEqual(both.count(text), 1, text)
            both = both.replace(text, replacement)
        for name, text in zip(["new/base.thrift", "new/shop.thrift"], both.split("\0")):
            self.write(name, text)

    def audit(self):
        result = self.run_here("thrift", "--audit", "old/shop.thrift", "new/shop.thrift")
        self.assertIn(result.returncode, (0, 2), result.stdout + result.stderr)
        return ERROR if result.returncode else WARNING if "Audit Warning" in result.stdout else SILENT

    def judge(self, changes):
        for apache, severity, message, *edits in changes:
            with self.subTest(edits):
                self.plant(*edits)
                found = self.check("old/shop.thrift", "new/shop.thrift", status=BREAKING if severity == ERROR else 0)
                if severity:
                    self.assertRegex(found.stdout, rf"(?m)^\w+/\w+\.thrift:\d+:\d+: {severity}: .*{re.escape(message)}")
                else:
                    self.assertEqual(found.stdout, "")
                self.assertEqual(self.audit(), apache)

    def test_finds_what_apache_finds(self):
        self.judge(FOUND_BY_BOTH)

    def test_finds_what_apache_misses(self):
        self.judge(MISSED_BY_APACHE)

    def test_passes_what_the_wire_cannot_see(self):
        self.judge(SAME_ON_THE_WIRE)

    def test_each_change_has_its_file_and_line(self):
        self.plant("i64 cents", "i32 cents", "2: string name", "", "py shop", "py store")
        self.assertEqual(self.check("old/shop.thrift", "new/shop.thrift", status=BREAKING).stdout, """\
old/shop.thrift:13:3: error: field "name" (id 2) of Item is removed, so what old peers send in it is lost
  2: string name
  ^
new/base.thrift:1:16: error: field "cents" (id 1) of Money changes from i64 to i32
struct Money { 1: i32 cents }
               ^
new/shop.thrift:2:14: warning: the namespace for py changes from shop to store
namespace py store
             ^
2 breaking changes, 1 warning
""")

    def test_a_moved_type_is_still_compared(self):
        self.plant("struct Stored { 1: i32 version }", "", "struct Spare",
                   "struct Stored { 1: i64 version } struct Spare")
        self.assertIn('new/base.thrift:2:17: error: field "version"',
                      self.check("old/shop.thrift", "new/shop.thrift", status=BREAKING).stdout)

    def test_a_namesake_that_was_always_there_is_no_move(self):
        found = self.compare('include "old/base.thrift" struct Spare { 1: i32 unused }', 'include "old/base.thrift"',
                             status=BREAKING)
        self.assertIn("struct Spare is removed", found.stdout)

    def test_a_constant_is_not_on_the_wire(self):
        types = "struct A { 1: i32 a } struct B { 1: string b } "
        self.assertIn("constant C changes from struct A to struct B",
                      self.compare(types + "const A C = {}", types + "const B C = {}", status=0).stdout)

    def test_an_unused_include_may_go(self):
        self.assertEqual(self.compare('include "old/base.thrift" struct A {}', "struct A {}", status=0).stdout, "")

    def test_a_file_of_includes_stands_for_them(self):
        self.plant("i32 unused", "i64 unused")
        self.compare('include "old/shop.thrift"', 'include "new/shop.thrift"', status=BREAKING)

    def test_each_side_has_its_include_path(self):
        self.plant("i64 cents", "i32 cents")
        self.compare(SHOP, SHOP, "-I", "old", status=0)
        self.compare(SHOP, SHOP, "--old-include", "old", "--new-include", "new", status=BREAKING)
        self.compare(SHOP, SHOP, "-I", "old", "--new-include", "new", status=BREAKING)
        self.assertIn("b.thrift:1:9: error", self.compare(SHOP, SHOP, "--old-include", "old", status=1).stderr)

    def test_strict_fails_on_warnings(self):
        self.compare("struct A { 1: i32 a }", "struct A { 1: i32 b }", "--strict", status=BREAKING)
        self.compare("struct A { 1: i32 a }", "struct A { 1: i32 a, 2: i32 b }", "--strict", status=0)

    def test_negative_ids_count_with_their_flag(self):
        versions = "struct A { -5: i32 a }", "struct A { -6: i32 a }"
        self.assertIn("--allow-neg-keys", self.compare(*versions, status=0).stderr)
        self.assertIn("moves to id -6", self.compare(*versions, "--allow-neg-keys", status=BREAKING).stdout)

    def test_how_a_file_is_saved_changes_nothing(self):
        saved = "\ufeff" + SHOP.replace("\n", " // é\r\n")
        self.assertEqual(self.compare(SHOP, saved, "-I", "old", status=0).stdout, "")

    def test_unreadable_idl_and_misuse_have_their_own_status(self):
        self.assertIn("a.thrift:1:", self.compare("struct {", "", status=1).stderr)
        self.assertIn("b.thrift:1:", self.compare("", "struct A { 1: B b }", status=1).stderr)
        self.assertIn("none.thrift: error", self.check("none.thrift", "a.thrift", status=1).stderr)
        for args in [[], ["a.thrift"], ["a.thrift"] * 3, ["a.thrift", "a.thrift", "--frob"]]:
            self.assertIn("spry check --help", self.check(*args, status=2).stderr)

    def test_a_long_renamed_cycle_is_followed_to_its_end(self):
        def ring(name, last):
            links = "".join(f"struct {name}{i} {{ 1: list<{name}{i + 1}> next }}\n" for i in range(5000))
            return f"service S {{ {name}0 get() }}\n{links}struct {name}5000 {{ 1: {name}0 first, 2: {last} x }}"

        self.assertIn("\n1 breaking change,", self.compare(ring("A", "i32"), ring("B", "i64"), status=BREAKING).stdout)

    def test_typedefs_that_double_are_compared_once(self):
        doubling = "".join(f"typedef map<T{i}, T{i}> T{i + 1}\n" for i in range(60))
        old = "struct T0 { 1: i32 a }\n" + doubling
        self.assertIn("\n1 breaking change,", self.compare(old, old.replace("i32", "i64"), status=BREAKING).stdout)
        self.assertLess(len(self.compare(old, "typedef i8 T0\n" + doubling, status=BREAKING).stdout), 100_000)

    def test_an_inherited_change_is_named_once(self):
        old = "service Base {" + "".join(f" void f{i}()" for i in range(2000)) + "}\n"
        old += "".join(f"service S{i} extends Base {{}}\n" for i in range(2000))
        found = self.compare(old, old.replace("void f0", "i32 f0").replace("void f1()", ""), status=BREAKING)
        self.assertIn("\n2 breaking changes,", found.stdout)

    def test_quadratic_work_is_refused(self):
        def ring(size):
            return "".join(f"struct A{i} {{ 1: list<A{(i + 1) % size}> next }}\n" for i in range(size))

        self.assertIn("smaller steps", self.compare(ring(2000), ring(2001), status=1).stderr)


if __name__ == "__main__":
    unittest.main()
