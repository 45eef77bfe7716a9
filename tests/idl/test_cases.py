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
STRICT_C = [*WARNINGS, "-Wpedantic", "-Wwrite-strings", "-Wstrict-prototypes", "-Wmissing-prototypes", "-Wundef"]
COMPILERS = [
    ["gcc", "-std=c11", *STRICT_C],
    ["clang", "-D_GNU_SOURCE", "-include", "stdio.h", "-include", "sys/stat.h", *STRICT_C],
]
CARRIED_TEXT = re.compile(r'^    \.text = .*\n(        ".*\n)*', re.M)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def generate(idl, out):
    return run(SPRY, "gen", "-r", idl, "-o", out)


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
                self.assert_quiet(generate(idl, out))
                for compiler in COMPILERS:
                    self.assert_quiet(run(*compiler, *flags, *out.glob("*.c")))
                self.assert_quiet(run("g++", *WARNINGS, *flags, "-x", "c++", out / f"{idl.stem}.h"))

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

    def test_file_gives_the_same_c_however_it_was_saved(self):
        for name in "comments", "string_literals":
            clean = (CASES / "accept" / f"{name}.thrift").read_bytes()
            expected = self.c_of(clean)
            self.assertEqual(self.c_of(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")), expected)
            self.assertEqual(self.c_of(clean.replace(b"\n", b"\r")), expected)
            # Other comments and spacing show only in the copy of the IDL that the C carries.
            spaced = self.c_of(b"# caf\xe9\n" + clean.replace(b"\n", b" \t\n").rstrip())
            self.assertEqual(CARRIED_TEXT.sub("", spaced), CARRIED_TEXT.sub("", expected))

    def test_files_generated_apart_link_together(self):
        """Each includes a types.thrift of its own, and has a line that no C literal could hold."""
        for name in "shop", "bank":
            folder = self.scratch / name
            folder.mkdir()
            (folder / "types.thrift").write_text(f"typedef i32 Id struct {name}Row {{}} # {'?' * 9000}")
            (folder / f"{name}.thrift").write_text(f'include "types.thrift" service {name} {{}}')
            for idl in sorted(folder.glob("*.thrift")):
                self.assert_quiet(run(SPRY, "gen", idl, "-o", folder))
        flags = ["-shared", "-fPIC", "-Iinclude", *run("pkg-config", "--cflags", "glib-2.0").stdout.split()]
        self.assert_quiet(run(*COMPILERS[0], *flags, *self.scratch.glob("*/*.c"), "-o", self.scratch / "both.so"))
        self.assertNotIn("spry_source", run("nm", "--undefined-only", self.scratch / "both.so").stdout)


if __name__ == "__main__":
    unittest.main()
