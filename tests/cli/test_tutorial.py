"""The calls that the README and the tutorial show, taken from the pages and run against their server."""
import re
import shlex
import shutil
import subprocess
import sys
import unittest

from harness import HERE, Case, spry_server

ROOT = HERE.parents[1]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


class Pages(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "examples/tutorial/calculator.thrift", self.folder)
        self.address = self.enterContext(spry_server("calculator-server", "--reflection"))

    def test_spry_call_prints_what_is_shown(self):
        for page in TUTORIAL, (ROOT / "README.md").read_text(encoding="utf-8"):
            (words, shown), = re.findall(r"^\$ \S*spry call 127\.0\.0\.1:9090 (.*)\n(.*\n)", page, re.MULTILINE)
            self.assertEqual(self.output("call", self.address, *shlex.split(words), cwd=self.folder), shown)

    def test_the_python_client_runs(self):
        subprocess.run(shlex.split(re.search("`(thrift --gen py .*?)`", TUTORIAL)[1]), cwd=self.folder, check=True)
        code = re.search("```python\n(.*?)```", TUTORIAL, re.DOTALL)[1].replace("9090", self.address.split(":")[1])
        self.assertEqual(subprocess.check_output([sys.executable, "-c", code], cwd=self.folder, timeout=60), b"0.25\n")


if __name__ == "__main__":
    unittest.main()
