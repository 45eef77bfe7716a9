"""A folder outside the checkout, in which a test installs spry and acts as its user."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["SPRY_BIN"]).parent
CMAKE = Path(os.environ["SPRY_CMAKE"])
LIBDIR = os.environ["SPRY_LIBDIR"]


def run(*command, status=0, cwd=None, umask=-1, **variables):
    # In a git hook, GIT_DIR and its kin would point git at the checkout.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=280, cwd=cwd,
                            umask=umask, env={**inherited, "LC_ALL": "C.UTF-8", **variables})
    assert result.returncode == status, f"{command} exited with status {result.returncode}:\n{result.stdout}"
    return result.stdout


def dependencies(*groups):
    """Debian's packages for these groups of the table."""
    rows = re.findall(r'^  "(\w+) +(\S+) +\S+"$', (ROOT / "cmake/SpryDependencies.cmake").read_text(), re.MULTILINE)
    return {package for group, package in rows if group in groups}


def needed(program):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", program)))


class Sandbox(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """The prefix is moved once installed, so every test is also one of relocation."""
        cls.home = Path(tempfile.mkdtemp(prefix="spry-package-")).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.home)
        run(CMAKE, "--install", BUILD, "--prefix", cls.home / "first")
        cls.prefix = (cls.home / "first").rename(cls.home / "moved")
        cls.lib = cls.prefix / LIBDIR

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.home))
