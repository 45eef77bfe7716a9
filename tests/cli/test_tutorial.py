"""The calls that the README and the tutorial show, taken from the pages and run against their server."""
import re
import shlex
import shutil
import subprocess
import sys
import time
import unittest

from harness import HERE, Case, command, spry_server
from programs import program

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

    def start(self, *words):
        process = self.enterContext(subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, text=True))
        self.addCleanup(process.kill)
        return process

    def test_the_overload_is_diagnosed_and_cured(self):
        def shown(start):
            return [shlex.split(line, comments=True) for line in re.findall(f"^{start} .*[^&\n]", TUTORIAL, re.M)]

        subprocess.run(re.search("^echo secret.*", TUTORIAL, re.M)[0], shell=True, cwd=self.folder, check=True)
        flags = [word.replace("9091", "0") for word in shown("build/calculator-server --workers")[0][1:]]
        server = self.start(program("calculator-server"), "--port", "0", *flags)
        admin, address = (server.stdout.readline().split()[-1] for _ in range(2))
        self.start(*command(*(word.replace("127.0.0.1:9090", address) for word in shown("spry bench")[0][1:])))
        for words, answer in zip(shown("curl"), ["worker pool saturated", "max_threads", "no bottleneck"], strict=True):
            words = [word.replace("127.0.0.1:9091", admin) for word in words]
            deadline = time.monotonic() + 25
            while answer not in subprocess.check_output([*words, "--silent", "--noproxy", "*"], text=True):
                self.assertLess(time.monotonic(), deadline, words)
                time.sleep(0.1)


if __name__ == "__main__":
    unittest.main()
