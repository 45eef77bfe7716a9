"""The check of the docs, on small projects with known faults."""
import tempfile
import unittest
from pathlib import Path

from check_docs import findings

FILES = {
    "examples/hello.c": "int main(void) {\n    greet();\n    wave();\n    return 0;\n}\n",
    "tests/a/hello.thrift": "struct Hello {\n  1: string name\n}\n",
    "build/generated/hello.h": "extern const SpryType hello_type;\n",
    "build/CMakeFiles/probe.c": "int compiler_probe;\n",
    "wire/private.c": "int private;\n",
    "docs/guide.md": "# The `spry gen` command, in short\n## Limits\n## Limits\n```sh\n# comment\n```\n",
}


def check(text, page="README.md"):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for name, contents in {**FILES, page: text}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(contents.encode())
        return "\n".join(findings(root, root / "build"))


class Code(unittest.TestCase):
    def test_excerpts_pass(self):
        for text in ["```c\ngreet();\nwave();\n```\n", "1. Step\n   ```c\n   greet();\n   ```",
                     "\ufeff```c\r\ngreet();\r\n```\r\n", "```thrift\n1: string name\n```\n",
                     "```c\nextern const SpryType hello_type;\n```\n", "```sh\nanything\n```\n```\nat all\n```\n"]:
            self.assertEqual(check(text), "", text)

    def test_anything_else_fails(self):
        for code in ["greet();\nreturn 0;", "reet();", "1: string name", "int private;", "int compiler_probe;"]:
            self.assertIn("README.md:1: the block is not from", check(f"```c\n{code}\n```\n"), code)

    def test_a_finding_names_the_page_and_the_stray_line(self):
        found = check("```sh\nls\n```\n\n```c\ngreet();\nbow();\n```\n", "docs/page.md")
        self.assertRegex(found, r"^docs/page.md:5: .*no file has the line: bow\(\);$")


class Links(unittest.TestCase):
    def test_good_links_pass(self):
        for link in ["guide.md", "guide.md#limits-1", "guide.md#the-spry-gen-command-in-short", "#top", "../examples/",
                     "../examples/hello.c#L2", "https://example.org/missing"]:
            self.assertEqual(check(f"# Top\n[text]({link})\n", "docs/page.md"), "")

    def test_bad_links_fail(self):
        for link in ["guide.md", "docs/guide.md#missing", "docs/guide.md#comment", "#missing", ".."]:
            self.assertIn(f"README.md:2: the link {link} names no", check(f"\n[`text`]({link})\n"))
        self.assertIn("missing.md names no file", check("[label]: missing.md\n"))

    def test_code_holds_no_links(self):
        self.assertEqual(check("`handlers[0](call)`\n```\nhandlers[0](call)\n```\n"), "")


if __name__ == "__main__":
    unittest.main()
