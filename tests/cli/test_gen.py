"""The `spry` command and `spry gen`, as a shell sees them."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SPRY = Path(os.environ["SPRY_BIN"]) / "spry"


class Gen(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.write("shop.thrift", 'include "base.thrift"\nstruct Cart { 1: base.Item item }')
        self.write("my lib/base.thrift", "struct Item {}")

    def write(self, name, text):
        (self.dir / name).parent.mkdir(exist_ok=True)
        (self.dir / name).write_text(text)

    def read(self, name):
        return (self.dir / name).read_text()

    def spry(self, *args, status=0):
        result = subprocess.run([SPRY, *args], cwd=self.dir, capture_output=True, text=True, timeout=60)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def gen(self, *args, status=0):
        return self.spry("gen", "-I", "my lib", "-o", "out/c", *args, status=status)

    def outputs(self):
        return sorted(path.name for path in self.dir.glob("out/c/*"))

    def test_help_and_version(self):
        self.assertIn("gen", self.spry("--help").stdout)
        self.assertIn("--recursive", self.spry("gen", "--help").stdout)
        self.assertRegex(self.spry("--version").stdout, r"^spry \d+\.\d+\.\d+\n$")

    def test_misuse_is_named(self):
        for args, message in [
            ([], "Usage"),
            (["frob"], 'unknown command "frob"'),
            (["gen", "-o", "out"], "name an IDL file"),
            (["gen", "shop.thrift"], "with -o"),
            (["gen", "--frob"], "--frob"),
            (["gen", "shop.thrift", "-o", "out", "--prefix", "a b"], "--prefix takes"),
            (["gen", "shop.thrift", "-o", "out", "--bundle", "../x"], "--bundle takes"),
            (["gen", "shop.thrift", "-o", "out", "--cglib", "--prefix", "a"], "--prefix does not go with --cglib"),
        ]:
            with self.subTest(args):
                self.assertIn(message, self.spry(*args, status=2).stderr)

    def test_no_comment_is_compiled(self):
        self.write("my lib/base.thrift", "# secret\nstruct Item {} // secret")
        self.write("shop.thrift", """/* secret */include "base.thrift" /** secret */
            /** secret
                secret */ service/*secret*/Shop { /** secret */ void buy(/** secret */ 1: string a = "#kept") }""")
        for flags in ["-r"], ["--bundle", "all"], ["--cglib", "-r"], ["--cglib", "--bundle", "stock"]:
            self.gen("shop.thrift", *flags)
        sources = "".join(path.read_text() for path in self.dir.glob("out/c/*.c"))
        self.assertNotIn("secret", sources)
        self.assertEqual(sources.count(r'service Shop { void buy( 1: string a = \"#kept\") }'), 4)
        self.assertIn("secret", self.read("out/c/shop.h"))

    def test_each_renumbered_field_is_told_its_id(self):
        self.write("a.thrift", "struct A {\n  i32 a, 0: i32 b\n" + "".join(f"  -9: i32 c{n}\n" for n in range(30)) + "}"
                               "service S { void f(-1: i32 x) }")
        warnings = [line for line in self.gen("a.thrift").stderr.splitlines() if "warning" in line]
        self.assertEqual(len(warnings), 32)
        self.assertEqual(warnings[0], 'a.thrift:2:10: warning: field "b" gets the id -2; to keep an id below 1, use '
                                      "--allow-neg-keys")
        self.assertIn('a.thrift:32:3: warning: field "c29" gets the id -32;', warnings[30])
        self.assertIn('a.thrift:33:21: warning: field "x" gets the id -1;', warnings[31])

    def test_ids_below_one_are_kept_on_request(self):
        self.write("a.thrift", "struct A { -7: i32 a, i32 b, 0: i32 c } service S { void f(1: A a) }")
        for flags, name in ([], "a.c"), (["--cglib"], "a_spry.c"):
            self.assertEqual(self.gen("a.thrift", "--allow-neg-keys", *flags).stderr, "")
            self.assertRegex(self.read(f"out/c/{name}"), r'"b".*id = -8.*\n.*"a".*id = -7.*\n.*"c".*id = 0')
        for text, message in [
            ("struct A { i32 a, 0: i32 b, i32 c }", "field id -1 is used twice"),
            ("struct A { -32768: i32 a, i32 b }", "field id -32769 does not fit"),
            ("struct A { -9223372036854775808: i32 a, i32 b }", "does not fit"),
            ("exception E {} service S { void f() throws (0: E e) }", "the id 0 is that of the result"),
        ]:
            self.write("a.thrift", text)
            self.assertIn(message, self.gen("a.thrift", "--allow-neg-keys", status=1).stderr)

    def test_includes_are_generated_only_on_request(self):
        self.assertEqual(self.gen("shop.thrift").stderr, "")
        self.assertEqual(self.outputs(), ["shop.c", "shop.h"])
        self.gen("shop.thrift", "-r")
        self.assertEqual(self.outputs(), ["base.c", "base.h", "shop.c", "shop.h"])

    def test_bundle_has_one_source_file(self):
        self.gen("shop.thrift", "--bundle", "shop")
        self.assertEqual(self.outputs(), ["base.h", "shop.c", "shop.h", "shop_2.h"])
        self.assertIn("const SpryType item_type = {", self.read("out/c/shop.c"))

    def test_cglib_writes_tables_in_place_of_stubs(self):
        self.assertEqual(self.gen("--cglib", "shop.thrift").stderr, "")
        self.assertEqual(self.outputs(), ["shop_spry.c", "shop_spry.h"])
        self.gen("--cglib", "shop.thrift", "-r")
        self.assertEqual(self.outputs(), ["base_spry.c", "base_spry.h", "shop_spry.c", "shop_spry.h"])

    def test_cglib_bundle_gathers_apaches_files(self):
        self.gen("--cglib", "shop.thrift", "--bundle", "all")
        self.assertEqual(self.outputs(), ["all-stock.c", "all.c", "all.h", "base_spry.h", "shop_spry.h"])
        self.assertIn('#include "base_types.c"', self.read("out/c/all-stock.c"))

    def test_cglib_names_follow_apaches(self):
        self.write("a.thrift", "namespace c native namespace c_glib acme.Web.v2 service Library {}")
        self.gen("--cglib", "a.thrift")
        subprocess.run(["thrift", "--gen", "c_glib", "-out", "out/c", "a.thrift"], cwd=self.dir, capture_output=True,
                       check=True, timeout=60)
        self.assertIn("acme__web_v2_library_client_get_type", self.read("out/c/acme__web_v2_library.h"))
        self.assertIn('#include "acme__web_v2_library.h"', self.read("out/c/a_spry.h"))
        self.assertIn("acme__web_v2_library_spry_table;", self.read("out/c/a_spry.h"))

    def test_cglib_refuses_what_stock_stubs_cannot_do(self):
        for name, text, message in [
            ("a.thrift", "struct A { 1: uuid id }", "a.thrift:1:15: error: Apache's c_glib stubs have no uuid"),
            ("a.thrift", "typedef map<i32, list<uuid>> A", "a.thrift:1:23: error: Apache's c_glib stubs have no uuid"),
            ("a.thrift", "service A { uuid make() }", "have no uuid"),
            ("a.thrift", "service A { void take(1: set<uuid> ids) }", "have no uuid"),
            ("a.thrift", "struct A { 1: optional A rest }", '"A" can hold itself only through a list, set or map'),
            ("a.thrift", 'service A { void take(1: binary b = "x") }', "crash on a binary with a default"),
            ("a.thrift", 'struct B { 1: binary b = "" } service A { list<B> make() }', "binary with a default"),
            ("v2/shop.thrift", "", "would overwrite the shop_types.h of shop.thrift"),
            ("a.thrift", "service BaseTypes {}", "would overwrite the base_types.h of my lib/base.thrift"),
            ('a".thrift', "", "C cannot include such a name"),
        ]:
            with self.subTest(text or name):
                self.write(name, text)
                self.assertIn(message, self.gen("--cglib", "shop.thrift", name, status=1).stderr)
                self.assertFalse((self.dir / "out").exists())

    def test_own_folder_is_searched_first(self):
        self.write("base.thrift", "struct Item { 1: i32 near }")
        self.gen("shop.thrift", "-r")
        self.assertIn("int32_t near;", self.read("out/c/base.h"))

    def test_file_reached_by_two_names_is_one(self):
        (self.dir / "alias.thrift").symlink_to("my lib/base.thrift")
        self.write("both.thrift", 'include "base.thrift" include "alias.thrift" struct A { 1: alias.Item item }')
        self.gen("both.thrift", "-r")
        self.assertEqual(self.outputs(), ["base.c", "base.h", "both.c", "both.h"])

    def test_file_names_gain_suffixes(self):
        for name in "time.thrift", "v2/shop.thrift", 'é "q".thrift':
            self.write(name, "")
        self.gen("shop.thrift", "v2/shop.thrift", "time.thrift", 'é "q".thrift')
        headers = [name for name in self.outputs() if name.endswith(".h")]
        self.assertEqual(headers, ["____q_.h", "shop.h", "shop_2.h", "time_thrift.h"])

    def test_prefix_applies_to_every_file(self):
        self.gen("shop.thrift", "--prefix", "acme")
        self.assertIn("struct AcmeCart {\n    AcmeItem item;", self.read("out/c/shop.h"))

    def test_clash_between_includes_warns_unless_they_are_generated(self):
        self.write("other.thrift", "struct Item {}")
        self.write("both.thrift", 'include "base.thrift" include "other.thrift"')
        self.assertIn('other.thrift: warning: "Item" clashes', self.gen("both.thrift").stderr)
        self.assertEqual(self.gen("both.thrift", "-r").stderr, "")

    def test_depfile_lists_what_was_read(self):
        self.gen("shop.thrift", "--depfile", "shop.d")
        self.assertEqual(self.read("shop.d"), "out/c/shop.c: \\\n  my\\ lib/base.thrift \\\n  shop.thrift\n")

    def test_depfile_is_written_in_place(self):
        rule = "out/c/base.c: \\\n  my\\ lib/base.thrift\n"
        self.write("kept.d", rule * 2)
        (self.dir / "link.d").symlink_to("kept.d")
        self.gen("my lib/base.thrift", "--depfile", "link.d")
        self.assertEqual(self.read("kept.d"), rule)

        os.mkfifo(self.dir / "pipe")
        with open(os.open(self.dir / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.gen("my lib/base.thrift", "--depfile", "pipe")
            self.assertEqual(pipe.read(), rule)

    def test_depfile_that_cannot_be_written_is_named(self):
        for name, cause in ("none/shop.d", "No such file"), ("my lib", "Is a directory"):
            self.assertIn(f"cannot write {name}: {cause}", self.gen("shop.thrift", "--depfile", name, status=1).stderr)

    def test_one_bad_input_writes_nothing(self):
        self.write("bad.thrift", "struct")
        (self.dir / "wide.thrift").write_text("struct A {}", encoding="utf-16")
        for name, message in [
            ("bad.thrift", "bad.thrift:1:7: error: expected a name"),
            ("wide.thrift", "save it as UTF-8"),
            ("none.thrift", "none.thrift: error: No such file"),
            ("my lib", "not a regular file"),
        ]:
            with self.subTest(name):
                self.assertIn(message, self.gen("shop.thrift", name, status=1).stderr)
                self.assertFalse((self.dir / "out").exists())

    def test_written_file_is_not_replaced(self):
        self.write("shop.c", "int mine;")
        result = self.spry("gen", "shop.thrift", "-I", "my lib", "-o", ".", status=1)
        self.assertIn("shop.c exists, and spry did not generate it", result.stderr)
        self.assertEqual(self.read("shop.c"), "int mine;")
        self.assertFalse((self.dir / "shop.h").exists())

    def test_unusable_output_folder_is_named(self):
        self.write("out", "")
        self.assertIn("cannot make the folder out/c", self.gen("shop.thrift", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
