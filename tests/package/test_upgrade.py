"""The last release's examples work with this spry: as binaries, with the stubs that it generated, and as sources.

The release is built from the repository's history. To test a later one, name its commit in RELEASE.
"""
import json
import os
import re
import subprocess
import sys
import unittest

from programs import serving
from sandbox import BUILD, CMAKE, LIBDIR, ROOT, Sandbox, run

RELEASE = "f80995e"
SKIPPED = 77
JOBS = str(len(os.sched_getaffinity(0)))

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(examples C)
find_package(spry REQUIRED COMPONENTS cglib)
if(GENERATOR)
  set_target_properties(spry::cli PROPERTIES IMPORTED_CONFIGURATIONS "" IMPORTED_LOCATION ${GENERATOR})
endif()
add_library(spry ALIAS spry::shared)
set(SPRY_BUILD_CGLIB ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror)
add_subdirectory(release/examples)
"""
PROGRAMS = ["calculator-server", "calculator-client", "demo-server", "demo-client", "stock-server", "stock-client",
            "probe-server", "pool-primes"]
BATCH = {"items": [{"id": -1, "name": "é", "score": 0.5, "active": True, "tags": ["a", "b"], "counts": {"a": 1},
                    "blob": "AAE="}], "stamps": [1, 2, 3]}


class Upgrade(Sandbox):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.release = cls.home / "installed-release"
        run("git", "archive", "--prefix=release/", "--output", cls.home / "release.tar", RELEASE, cwd=ROOT)
        run("tar", "-xf", "release.tar", cwd=cls.home)
        build = cls.home / "release/build"
        run(CMAKE, "-S", cls.home / "release", "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=None",
            "-DSPRY_BUILD_EXAMPLES=OFF", f"-DCMAKE_INSTALL_LIBDIR={LIBDIR}")
        run(CMAKE, "--build", build, "--parallel", JOBS)
        run(CMAKE, "--install", build, "--prefix", cls.release)
        (cls.home / "CMakeLists.txt").write_text(PROJECT)

    def build_examples(self, prefix, *options):
        """Their search path is left to the test, so that they load this spry whichever they were built with."""
        run(CMAKE, "-S", self.home, "-B", self.folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}",
            "-DCMAKE_SKIP_RPATH=ON", f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath,{self.lib}", *options)
        run(CMAKE, "--build", self.folder, "--parallel", JOBS, "--target", *PROGRAMS)

    def assert_examples_work(self):
        programs = self.folder / "bin"
        loaded = re.findall(r"libspry\S* => (\S+)/", run("ldd", programs / "probe-server"))
        self.assertEqual(loaded, [str(self.lib)] * 2)

        (programs / "spry").symlink_to(BUILD / "bin/spry")
        run(self.home / "release/examples/demo.sh", programs)
        self.assertIn("78498 primes below 1000000", run(programs / "pool-primes"))
        with serving(programs / "calculator-server") as port:
            self.assertIn("1/4 = 0.25", run(programs / "calculator-client", f"127.0.0.1:{port}"))
        for stubs in "native", "cglib":
            with serving(programs / "probe-server", "--stubs", stubs, "--reflection") as port:
                for protocol in "binary", "compact", "json":
                    said = run(programs / "spry", "call", f"127.0.0.1:{port}?protocol={protocol}", "mirror",
                               json.dumps({"batch": BATCH}))
                    self.assertEqual(json.loads(said), BATCH, (stubs, protocol))

    def test_binaries_that_were_linked_to_the_release(self):
        self.build_examples(self.release)
        self.assert_examples_work()

    def test_stubs_that_the_release_generated(self):
        self.build_examples(self.prefix, f"-DGENERATOR={self.release / 'bin/spry'}")
        self.assertIn(str(self.release / "bin/spry"), (self.folder / "build.ninja").read_text())
        self.assert_examples_work()

    def test_sources_with_new_stubs(self):
        self.build_examples(self.prefix)
        self.assert_examples_work()


if __name__ == "__main__":
    if subprocess.run(["git", "cat-file", "-e", f"{RELEASE}^{{commit}}"], cwd=ROOT).returncode:
        print(f"This checkout's history lacks the last release, {RELEASE}")
        sys.exit(SKIPPED)
    unittest.main()
