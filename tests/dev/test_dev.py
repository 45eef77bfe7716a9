"""./dev, on a pretend machine whose programs only record how they were called."""
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

DEV = Path(__file__).resolve().parents[2] / "dev"
REAL_PROGRAMS = ["bash", "cat", "dirname", "env", "find", "mkdir", "nproc", "xargs"]
LINTERS = ["clang-format", "clang-tidy", "shellcheck", "flake8", "mypy", "python3"]


class Dev(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="spry dev ")
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        for name in ["bin", "examples", "build"]:
            (self.root / name).mkdir()
        for name in ["examples/a.c", "examples/a.py", "build/generated.c", "calls"]:
            (self.root / name).touch()
        shutil.copy(DEV, self.root)
        for name in REAL_PROGRAMS:
            (self.root / "bin" / name).symlink_to(shutil.which(name))
        for name in ["apt-get", "cmake", "ctest", "promtool", "kadmin.local", "logrotate", "../examples/demo.sh",
                     *LINTERS]:
            self.pretend(name)
        self.pretend("sudo", 'exec "$@"')
        self.pretend("id", "echo 0")
        self.pretend("dpkg-query", "echo installed")

    def pretend(self, name, script=""):
        program = self.root / "bin" / name
        program.write_text(f'#!/bin/sh\nprintf "%s\\n" "${{0##*/}} $*" >>"{self.root}/calls"\n{script}\n')
        program.chmod(0o755)

    def lack(self, *packages):
        self.pretend("dpkg-query", f'case $3 in {"|".join(packages)}) echo not-installed;; *) echo installed;; esac')

    def dev(self, *arguments, status=0):
        (self.root / "calls").write_text("")
        done = subprocess.run([self.root / "dev", *arguments], env={"PATH": str(self.root / "bin")}, cwd="/",
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def calls(self, program):
        return "\n".join(line for line in (self.root / "calls").read_text().splitlines() if line.split()[0] == program)

    def test_a_complete_machine_is_left_alone(self):
        self.assertEqual(self.dev("build"), "")
        self.assertEqual(self.calls("apt-get"), "")
        self.assertIn("--build build", self.calls("cmake"))

    def test_each_command_installs_only_what_it_lacks_and_needs(self):
        self.lack("cmake", "check", "flake8")
        for command, packages in [("build", "cmake"), ("demo", "cmake"), ("test", "cmake check"),
                                  ("lint", "cmake check flake8")]:
            self.assertIn(f"installing {packages}\n", self.dev(command))
            self.assertRegex(self.calls("apt-get"), f"update\n.* install --yes --no-install-recommends {packages}$")
            self.assertEqual(self.calls("sudo"), "")

    def test_a_user_installs_through_sudo(self):
        self.lack("gcc")
        self.pretend("id", "echo 1000")
        self.dev("build")
        self.assertRegex(self.calls("sudo"), "DEBIAN_FRONTEND=noninteractive apt-get .* install .* gcc$")

        (self.root / "bin/sudo").unlink()
        self.assertIn("as root, then try again: apt-get install gcc", self.dev("build", status=1))

    def test_a_failed_installation_stops_the_command(self):
        self.lack("gcc")
        self.pretend("apt-get", "exit 100")
        self.dev("build", status=100)
        self.assertEqual(self.calls("cmake"), "")

    def test_promtool_is_unpacked_once_and_prometheus_is_never_installed(self):
        (self.root / "bin/promtool").unlink()
        for name in {"mkdir", "mv", "rm", "touch"} - set(REAL_PROGRAMS):
            (self.root / "bin" / name).symlink_to(shutil.which(name))
        self.pretend("apt-get", "touch prometheus_1.deb")
        self.pretend("dpkg-deb", f'mkdir -p "$3/usr/bin"; mv "{self.root}/bin/flake8" "$3/usr/bin/promtool"')
        self.pretend("ctest", "promtool")
        self.dev("test")
        self.assertRegex(self.calls("apt-get"), "update\n.* download prometheus$")
        self.dev("test")
        self.assertEqual((self.calls("apt-get"), self.calls("promtool")), ("", "promtool "))

    def test_other_systems_get_a_list(self):
        (self.root / "bin/apt-get").unlink()
        self.assertRegex(self.dev("build"), "not Debian.* libevent-dev")
        self.assertIn("--build build", self.calls("cmake"))

    def test_a_sanitizer_has_its_own_folder_and_other_arguments_go_to_ctest(self):
        self.dev("test", "--sanitize=address,undefined", "-R", "wire", "--werror")
        self.assertRegex(self.calls("cmake"), "-B build-address-undefined .*WERROR=ON .*SANITIZE=address,undefined")
        self.assertRegex(self.calls("ctest"), "--test-dir build-address-undefined .* -R wire$")

    def test_failures_are_passed_on(self):
        self.pretend("ctest", "exit 8")
        self.dev("test", status=8)
        self.pretend("../examples/demo.sh", "exit 3")
        self.dev("demo", status=3)
        self.assertEqual(self.calls("demo.sh"), "demo.sh build/bin")

    def test_only_the_dead_cache_installs_redis_and_its_failure_is_passed_on(self):
        (self.root / "build/bin").mkdir()
        self.pretend("../build/bin/incident-peak-hour")
        self.pretend("../build/bin/incident-dead-cache", "exit 3")
        self.lack("redis-server", "libhiredis-dev")
        self.assertEqual(self.dev("build") + self.dev("incident", "peak-hour"), "")
        self.assertTrue(self.calls("incident-peak-hour"))
        self.assertIn("installing redis-server libhiredis-dev\n", self.dev("incident", "dead-cache", status=3))
        for arguments in [[], ["flood"], ["peak-hour", "dead-cache"]]:
            self.assertIn("Usage:", self.dev("incident", *arguments, status=2))

    def test_any_linter_fails_the_lint_and_the_rest_still_run(self):
        for linter in LINTERS:
            self.pretend(linter, "exit 1")
            name = "layering" if linter == "python3" else linter
            self.assertIn(f"findings from {name}\n", self.dev("lint", status=1))
            self.assertTrue(all(map(self.calls, LINTERS)))
            self.pretend(linter)

    def test_ci_runs_every_stage_and_any_of_them_fails_it(self):
        stages = ["test --werror", "lint", "test --werror --sanitize=address,undefined",
                  "test --werror --sanitize=thread"]
        shutil.copytree(DEV.parent / ".ci", self.root / ".ci")
        for failing in [*stages, "none"]:
            (self.root / "calls").write_text("")
            self.pretend("../dev", f'echo "$* is over"; [ "$*" != "{failing}" ]')
            done = subprocess.run([self.root / ".ci/run"], capture_output=True, text=True)
            self.assertEqual(done.returncode, failing != "none", failing)
            ran = stages[:1] if failing == stages[0] else stages
            self.assertCountEqual(done.stdout.splitlines(), [f"{stage} is over" for stage in ran])

    def test_generated_code_is_not_linted(self):
        self.dev("lint")
        for linter in ["clang-format", "clang-tidy"]:
            self.assertIn("examples/a.c", self.calls(linter))
            self.assertNotIn("generated.c", self.calls(linter))

    def test_fuzzing_runs_the_named_targets_or_all_and_goes_on_after_a_finding(self):
        for folder in ["tests/fuzz", "build-fuzz/tests"]:
            (self.root / folder).mkdir(parents=True)
        for name, status in [("a", 1), ("b", 0)]:
            (self.root / f"tests/fuzz/fuzz_{name}.c").touch()
            self.pretend(f"../build-fuzz/tests/fuzz-{name}", f"exit {status}")
        self.lack("libclang-rt-dev")
        self.assertIn("installing libclang-rt-dev\n", self.dev("fuzz", "5", "b"))
        self.assertRegex(self.calls("cmake"), "--target fuzz-b$")
        self.assertIn("-max_total_time=5 ", self.calls("fuzz-b"))

        self.assertIn("findings from a;", self.dev("fuzz", status=1))
        self.assertIn("-max_total_time=600 ", self.calls("fuzz-b"))

    def test_misuse_gets_the_usage(self):
        for arguments in [[], ["tset"], ["build", "fast"], ["test", "--sanitize"], ["fuzz", "5", "nothing"]]:
            self.assertIn("Usage:", self.dev(*arguments, status=2))
            self.assertEqual(self.calls("cmake"), "")


if __name__ == "__main__":
    unittest.main()
