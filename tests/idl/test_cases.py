"""Each file in cases/accept gives C that compiles strictly, and each in cases/reject is refused at its line."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

CASES = Path(__file__).parent / "cases"
SPRY = Path(os.environ["SPRY_BIN"]) / "spry"
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wconversion"]
STRICT_C = [*WARNINGS, "-Wpedantic", "-Wwrite-strings", "-Wstrict-prototypes", "-Wmissing-prototypes", "-Wundef",
            "-DSPRY_COMPILE_CODECS=1"]
COMPILERS = [
    ["gcc", "-std=c11", *STRICT_C],
    ["clang", "-D_GNU_SOURCE", "-include", "stdio.h", "-include", "sys/stat.h", *STRICT_C],
]
CARRIED_TEXT = re.compile(r'^    \.text = .*\n(        ".*\n)*', re.M)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def generate(idl, out):
    return run(SPRY, "gen", "-r", idl, "-o", out)


def cpp_user_of(header):
    """C++ that expands the header's macros too: each initializer, and each constant."""
    text = header.read_text()
    structs = re.findall(r"^struct (\w+) \{\n(?: .*\n|\n)*\};\n#define (\w+) ", text, re.M)
    constants = set(re.findall(r"^#define (?!SPRY_)(\w+) ", text, re.M)) - {macro for _, macro in structs}
    return "\n".join([f'#include "{header.name}"',
                      *(f"struct {name} made_{name} = {macro};" for name, macro in structs),
                      *(f"auto copy_of_{name} = {name};" for name in sorted(constants))])


class Cases(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def cases(self, folder):
        files = sorted((CASES / folder).glob("*.thrift"))
        self.assertGreater(len(files), 10)
        return files

    def assert_quiet(self, result):
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stderr)

    def c_of(self, idl):
        (self.scratch / "a.thrift").write_bytes(idl)
        self.assert_quiet(generate(self.scratch / "a.thrift", self.scratch))
        return (self.scratch / "a.h").read_text() + (self.scratch / "a.c").read_text()

    def test_accepted_files_compile(self):
        flags = ["-fsyntax-only", "-Iinclude", *run("pkg-config", "--cflags", "glib-2.0").stdout.split()]
        for idl in self.cases("accept"):
            with self.subTest(idl.name):
                out = self.scratch / idl.stem
                result = generate(idl, out)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(len(result.stderr.splitlines()), 6 if idl.stem == "field_ids" else 0, result.stderr)
                if os.environ.get("SPRY_SANITIZE"):  # It watches the generator, whose C is the same in every build.
                    continue
                for compiler in COMPILERS:
                    self.assert_quiet(run(*compiler, *flags, *out.glob("*.c")))
                user = out / "user.cpp"
                user.write_text(cpp_user_of(out / f"{idl.stem}.h"))
                self.assert_quiet(run("g++", *WARNINGS, *flags, user))
                if "SPRY_INIT(" in (out / f"{idl.stem}.h").read_text():  # The others differ too little to be worth it.
                    self.assert_quiet(run("clang++", *WARNINGS, *flags, user))

    def test_stock_tables_compile_apart_and_list_apaches_structs(self):
        idl, out = CASES / "stock/HTTPShop.thrift", self.scratch
        self.assertEqual(run("thrift", "-r", "--gen", "c_glib", "-out", out, idl).returncode, 0)
        stock = "".join(path.read_text() for path in out.glob("*.c"))
        self.assert_quiet(run(SPRY, "gen", "--cglib", "-r", idl, "-o", out))
        tables = sorted(out.glob("*_spry.c"))

        flags = ["-fsyntax-only", "-Iinclude", *run("pkg-config", "--cflags", "thrift_c_glib").stdout.split()]
        for compiler in COMPILERS:
            self.assert_quiet(run(*compiler, *flags, *tables))
        self.assert_quiet(run("g++", *WARNINGS, *flags, "-x", "c++", out / "HTTPShop_spry.h"))

        # A service's interface, NAME_if, is registered with its handler and its client.
        structs = set(re.findall(r"^(\w+(?<!_if)_get_type) \(void\)", stock, re.M))
        listed = set(re.findall(r"^    (\w+_get_type),$", "".join(path.read_text() for path in tables), re.M))
        self.assertEqual(structs ^ listed, {"my_shop_unused_get_type"})

    def test_rejected_files_name_their_line(self):
        for idl in self.cases("reject"):
            with self.subTest(idl.name):
                line = re.match(r"// error at line (\d+)", idl.read_text())[1]
                result = generate(idl, self.scratch / "out")
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, rf"\A{re.escape(str(idl))}:{line}:\d+: error: .+\n.+\n *\^\n\Z")
                self.assertEqual(list(self.scratch.iterdir()), [])

    def test_doubtful_idl_compiles_with_one_warning(self):
        doubts = [
            ("const i8 A = 0xFF", "1:14: warning: 255 is out of range for i8, and is taken as -1", "#define A (-1)"),
            ("const i16 B = 32768", "and is taken as -32768", "#define B (-32768)"),
            ("const i32 C = 0x80000000", "and is taken as -2147483648", "#define C (INT32_MIN)"),
            ("struct D { 1: i8 d = 200 } const list<D> DS = [{}, {}]", "is taken as -56", "{ .d = -56 }"),
            ("const bool E = -1", "-1 is taken as true", "#define E true"),
            ("struct F { 1: double f = -1e999 }", "is taken as infinite", "{ .f = -__builtin_inf() }"),
            ("struct G { 1: optional list<i32> g = '' }", "is taken as empty", ".g = { NULL, 0 }, .has_g = true"),
            ("struct H { 1: map<i8, i8> h = null }", "is not of type map", ".h = { NULL, 0 }"),
            ("typedef string Id struct J { 1: Id j = 0 } const J JJ = {}", "is taken as empty", '.j = { "", 0 }'),
            ("typedef i64 Ms const Ms K = ''", "is taken as 0", "#define K INT64_C(0)"),
            ("typedef i64 Ns const Ns L = 1e9", "is taken as an integer", "#define L INT64_C(1000000000)"),
            ("typedef list<gone.Row> Rows struct M {}", 'so typedef "Rows" is left out', "struct M {"),
        ]
        idl = self.scratch / "a.thrift"
        for text, warning, c in doubts:
            with self.subTest(text):
                idl.write_text(text)
                result = generate(idl, self.scratch)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertRegex(result.stderr, r"\A.+:1:\d+: warning: .+\n.+\n *\^\n\Z")
                self.assertIn(warning, result.stderr)
                self.assertIn(c, (self.scratch / "a.h").read_text())

        idl.write_text("\n".join(text for text, _, _ in doubts))
        self.assertEqual(generate(idl, self.scratch).returncode, 0)
        flags = ["-fsyntax-only", "-Iinclude", *run("pkg-config", "--cflags", "glib-2.0").stdout.split()]
        for compiler in COMPILERS:
            self.assert_quiet(run(*compiler, *flags, self.scratch / "a.c"))

    def test_warnings_are_bounded_and_give_way_to_an_error(self):
        idl, many = self.scratch / "a.thrift", f"const list<i8> A = [{'255, ' * 100}]\n"
        idl.write_text(many)
        self.assertEqual(generate(idl, self.scratch).stderr.count("warning:"), 20)
        idl.write_text(many + "const i8 B = 300")
        self.assertRegex(generate(idl, self.scratch).stderr, r"\A.+:2:14: error: .+\n.+\n *\^\n\Z")

    def test_file_gives_the_same_c_however_it_was_saved(self):
        for name in "comments", "string_literals":
            clean = (CASES / "accept" / f"{name}.thrift").read_bytes()
            expected = self.c_of(clean)
            self.assertEqual(self.c_of(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")), expected)
            self.assertEqual(self.c_of(clean.replace(b"\n", b"\r")), expected)
            # Other comments and spacing show only in the copy of the IDL that the C carries.
            spaced = self.c_of(b"# caf\xe9\n" + clean.replace(b"\n", b" \t\n").rstrip())
            self.assertEqual(CARRIED_TEXT.sub("", spaced), CARRIED_TEXT.sub("", expected))

    def test_a_large_file_compiles_codecs_for_its_repeated_structs_first(self):
        fields = " ".join(f"{i}: i32 f{i}" for i in range(1, 51))
        structs = "".join(f"struct S{i} {{ {fields} }}" for i in range(20))
        c = self.c_of(f"{structs} struct Row {{ 1: S19 held }} struct Page {{ 1: list<Row> rows }}".encode())
        self.assertEqual(re.findall(r"\.codec = &(\w+)_codec", c), ["s0", "s1", "s2", "s19", "row", "page"])

    def test_files_generated_apart_link_together(self):
        """Each includes a types.thrift of its own, and has a line that no C literal could hold."""
        for name in "shop", "bank":
            folder = self.scratch / name
            folder.mkdir()
            (folder / "types.thrift").write_text(f"typedef i32 Id struct {name}Row {{}} (a = '{'?' * 9000}')")
            (folder / f"{name}.thrift").write_text(f'include "types.thrift" service {name} {{}}')
            for idl in sorted(folder.glob("*.thrift")):
                self.assert_quiet(run(SPRY, "gen", idl, "-o", folder))
        flags = ["-shared", "-fPIC", "-Iinclude", *run("pkg-config", "--cflags", "glib-2.0").stdout.split()]
        self.assert_quiet(run(*COMPILERS[0], *flags, *self.scratch.glob("*/*.c"), "-o", self.scratch / "both.so"))
        self.assertNotIn("spry_source", run("nm", "--undefined-only", self.scratch / "both.so").stdout)

        user = self.scratch / "user.c"
        user.write_text('#include "shop/shop.h"\n#include "bank/bank.h"\nShopRow bought;\nBankRow paid;\n')
        self.assert_quiet(run(*COMPILERS[0], *flags, "-fsyntax-only", user))


if __name__ == "__main__":
    unittest.main()
