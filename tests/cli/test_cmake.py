"""spry_generate in a project of its own. Takes the path of cmake, then the generators to try."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CMAKE, *GENERATORS = sys.argv[1:]
ROOT = Path(__file__).resolve().parents[2]

# The programs call nothing of spry's, so its headers stand in for the libraries, however those were built.
SPRY = f"""
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
add_library(spry::spry INTERFACE IMPORTED)
target_include_directories(spry::spry INTERFACE "{ROOT}/include")
target_link_libraries(spry::spry INTERFACE PkgConfig::GLIB)
add_executable(spry::cli IMPORTED)
set_target_properties(spry::cli PROPERTIES IMPORTED_LOCATION "{os.environ["SPRY_BIN"]}/spry")
include("{ROOT}/cmake/SpryGenerate.cmake")
"""

CGLIB = """
pkg_check_modules(THRIFT REQUIRED IMPORTED_TARGET thrift_c_glib)
add_library(spry::cglib INTERFACE IMPORTED)
target_link_libraries(spry::cglib INTERFACE spry::spry PkgConfig::THRIFT)
"""

PROJECT = """
add_executable(direct main.c)
target_link_libraries(direct m)
spry_generate(direct top.thrift INCLUDE_DIRS "more idl" PREFIX app)
spry_generate(direct second.thrift)

add_library(stubs STATIC)
spry_generate(stubs top.thrift second.thrift INCLUDE_DIRS "more idl" PREFIX app)
add_executable(linked main.c)
target_link_libraries(linked PRIVATE stubs)
"""

MAIN = """
#include "second.h"
#include "time_thrift.h"
#include <stdio.h>
int main(void) { printf("%d %s %d", APP_TICKS, APP_UNIT.data, APP_SECOND); }
"""

STOCK_PROJECT = """
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)
add_executable(direct main.c old.c)
spry_generate(direct top.thrift CGLIB)
spry_generate(direct second.thrift CGLIB INCLUDE_DIRS "more idl")
spry_generate(direct native.thrift)

add_library(stubs STATIC)
spry_generate(stubs top.thrift second.thrift INCLUDE_DIRS "more idl" CGLIB)
spry_generate(stubs native.thrift)
add_executable(linked main.c old.c)
target_link_libraries(linked PRIVATE stubs)
"""

STOCK_MAIN = """
#include "native.h"
#include "second_spry.h"
#include "top_spry.h"
#include <stdio.h>
int ticks(void);
int main(void) { printf("%d %s %d", ticks(), top_spry_table.service.base->methods[0].name, SECOND + NATIVE); }
"""

# Code that was written for Apache's server includes no header of spry's.
STOCK_OLD = """
#include "clock_types.h"
int ticks(void) { return TICKS; }
"""


class Generate(unittest.TestCase):
    def run_ok(self, *command):
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def assert_builds(self, build, expected):
        self.run_ok(CMAKE, "--build", build)
        for program in "direct", "linked":
            self.assertEqual(self.run_ok(build / program), expected)

    def write(self, source, files):
        for name, text in files.items():
            (source / name).parent.mkdir(exist_ok=True)
            (source / name).write_text(text)

    def assert_follows_edit(self, files, before, edit, after):
        self.assertTrue(GENERATORS)
        for generator in GENERATORS:
            with self.subTest(generator), tempfile.TemporaryDirectory(prefix="spry user ") as folder:
                source, build = Path(folder), Path(folder) / "build"
                self.write(source, files)
                self.run_ok(CMAKE, "-S", source, "-B", build, "-G", generator)
                self.assert_builds(build, before)
                self.assertNotIn("Generating Thrift", self.run_ok(CMAKE, "--build", build))
                self.write(source, edit)
                self.assert_builds(build, after)

    def test_editing_an_included_file_rebuilds_every_target_at_once(self):
        files = {
            "more idl/time.thrift": 'const i32 TICKS = 1 const string UNIT = "s"',
            "top.thrift": 'include "time.thrift"',
            "second.thrift": "const i32 SECOND = 2",
            "main.c": MAIN,
            "CMakeLists.txt": SPRY + PROJECT,
        }
        edit = {"more idl/time.thrift": 'const i32 TICKS = 1000 const string UNIT = "ms"'}
        self.assert_follows_edit(files, "1 s 2", edit, "1000 ms 2")

    def test_the_same_holds_for_stock_stubs(self):
        files = {
            "more idl/clock.thrift": "const i32 TICKS = 1 service Clock { oneway void tick() }",
            "top.thrift": 'include "clock.thrift" service Top extends clock.Clock {}',
            "second.thrift": "const i32 SECOND = 2",
            "native.thrift": "const i32 NATIVE = 40",
            "main.c": STOCK_MAIN,
            "old.c": STOCK_OLD,
            "CMakeLists.txt": SPRY + CGLIB + STOCK_PROJECT,
        }
        edit = {"more idl/clock.thrift": "const i32 TICKS = 7 service Clock { oneway void tock() } service New {}"}
        self.assert_follows_edit(files, "1 tick 42", edit, "7 tock 42")

    def test_both_compilers_keep_negative_ids(self):
        project = "add_library(a STATIC)\nspry_generate(a a.thrift CGLIB ALLOW_NEG_KEYS)"
        with tempfile.TemporaryDirectory() as source:
            self.write(Path(source), {"CMakeLists.txt": SPRY + CGLIB + project,
                                      "a.thrift": "struct A { -7: i32 x } service S { void f(1: A a) }"})
            self.run_ok(CMAKE, "-S", source, "-B", f"{source}/build", "-G", GENERATORS[0])
            self.run_ok(CMAKE, "--build", f"{source}/build")
            generated = Path(source) / "build/spry-generated/a/cglib"
            self.assertIn("case -7:", (generated / "a_types.c").read_text())
            self.assertIn(".id = -7", (generated / "spry-bundle.c").read_text())

    def test_what_stock_stubs_lack_is_named(self):
        for before, options, message in [
            ("", "", "needs spry::cglib"),
            (CGLIB + "set(CMAKE_FIND_ROOT_PATH /nowhere)\nset(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)", "",
             "needs Apache's compiler"),
            (CGLIB, "PREFIX app", "PREFIX does not go with CGLIB"),
        ]:
            with self.subTest(message), tempfile.TemporaryDirectory() as source:
                project = f"{SPRY}{before}\nadd_library(a STATIC)\nspry_generate(a a.thrift CGLIB {options})"
                self.write(Path(source), {"CMakeLists.txt": project})
                result = subprocess.run([CMAKE, "-S", source, "-B", f"{source}/build", "-G", GENERATORS[0]],
                                        capture_output=True, text=True, timeout=120)
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, " ".join(result.stderr.split()))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
