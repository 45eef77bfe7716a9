"""AddressSanitizer and valgrind find a handler's mistakes, against the library as it is installed."""
import itertools
import re
import shlex
import unittest

from sandbox import ROOT, Sandbox, run

RIGHT_OUTPUT = "kept -, answers 1 and 2\n"
# What AddressSanitizer and valgrind call each mistake, and the handler that makes it.
MISTAKES = {
    "keep": ("heap-use-after-free", "Invalid read", "keep_argument"),
    "answer": ("heap-use-after-free", "Invalid read", "answer_again"),
    "ask": ("heap-use-after-free", "Invalid read", "answer_again"),
    "overrun": ("heap-buffer-overflow", "Invalid write", "overrun"),
}
# Where a freed part of a value is passed to spry, by which function, and the parts.
USES = {"reply": "pass_back", "call": "pass_on"}
PARTS = ["text", "numbers", "points", "names", "inner", "nested"]
VALGRIND = ["valgrind", "--quiet", "--read-inline-info=no", "--error-exitcode=9"]


class Checkers(Sandbox):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run(cls.prefix / "bin/spry", "gen", ROOT / "tests/package/careless.thrift", "-o", cls.home)
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", "spry", PKG_CONFIG_PATH=cls.lib / "pkgconfig"))
        cls.plain, cls.sanitized = cls.home / "plain", cls.home / "sanitized"
        for program, more in (cls.plain, []), (cls.sanitized, ["-fsanitize=address"]):
            run("gcc", "-o", program, *more, f"-I{cls.home}", ROOT / "tests/package/careless.c",
                cls.home / "careless.c", *flags, f"-Wl,-rpath,{cls.lib}")

    def test_a_correct_program_gets_no_report(self):
        self.assertEqual(run(self.sanitized), RIGHT_OUTPUT)
        self.assertEqual(run(*VALGRIND, self.plain), RIGHT_OUTPUT)

    def test_the_sanitizer_names_the_handler(self):
        for mistake, (kind, _, handler) in MISTAKES.items():
            with self.subTest(mistake):
                first_stack = run(self.sanitized, mistake, status=1).partition("ERROR: ")[2].split("\n\n")[0]
                self.assertRegex(first_stack, rf"(?s)^AddressSanitizer: {kind} .* in {handler}\b")

    def test_the_sanitizer_finds_a_freed_value_that_only_spry_reads(self):
        for (use, function), part in itertools.product(USES.items(), PARTS):
            with self.subTest(use=use, part=part):
                first_stack = run(self.sanitized, use, part, status=1).partition("ERROR: ")[2].split("\n\n")[0]
                self.assertRegex(first_stack, rf"(?s)^AddressSanitizer: heap-use-after-free .* in {function}\b")

    def test_valgrind_names_the_handler(self):
        output = run(*VALGRIND, self.plain, "keep", "answer", "overrun", status=9)
        stacks = re.findall(r"(Invalid \w+) of size \d+\n((?:==\d+== +(?:at|by) .*\n)+)", output)
        for _, kind, handler in MISTAKES.values():
            self.assertTrue(any(found == kind and f": {handler} " in stack for found, stack in stacks), output)

    def test_without_either_a_late_answer_is_dropped(self):
        output = run(self.plain, "answer")
        self.assertIn("again was answered twice", output)
        self.assertIn(RIGHT_OUTPUT, output)


if __name__ == "__main__":
    unittest.main()
