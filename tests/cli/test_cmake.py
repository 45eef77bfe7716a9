"""spry_generate in a project of its own. Takes the path of cmake, then the generators to try."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CMAKE, *GENERATORS = sys.argv[1:]
ROOT = Path(__file__).resolve().parents[2]

# The IDL has only constants, so spry's headers stand in for the library, however that was built.
PROJECT = f"""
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


class Generate(unittest.TestCase):
    def run_ok(self, *command):
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def assert_builds(self, build, expected):
        self.run_ok(CMAKE, "--build", build)
        for program in "direct", "linked":
            self.assertEqual(self.run_ok(build / program), expected)

    def try_generator(self, source, generator):
        included, build = source / "more idl/time.thrift", source / "build"
        included.parent.mkdir()
        included.write_text('const i32 TICKS = 1 const string UNIT = "s"')
        (source / "top.thrift").write_text('include "time.thrift"')
        (source / "second.thrift").write_text("const i32 SECOND = 2")
        (source / "main.c").write_text(MAIN)
        (source / "CMakeLists.txt").write_text(PROJECT)
        self.run_ok(CMAKE, "-S", source, "-B", build, "-G", generator)
        self.assert_builds(build, "1 s 2")
        self.assertNotIn("Generating Thrift", self.run_ok(CMAKE, "--build", build))

        included.write_text('const i32 TICKS = 1000 const string UNIT = "ms"')
        self.assert_builds(build, "1000 ms 2")

    def test_editing_an_included_file_rebuilds_every_target_at_once(self):
        self.assertTrue(GENERATORS)
        for generator in GENERATORS:
            with self.subTest(generator), tempfile.TemporaryDirectory(prefix="spry user ") as source:
                self.try_generator(Path(source), generator)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
