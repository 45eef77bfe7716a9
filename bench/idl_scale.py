"""Measures `spry gen` and Apache's c_glib generator on an IDL file, and on ten renamed copies of it in one file.

Usage: idl_scale.py FILE.thrift [SPRY [THRIFT]]. Needs GNU time.
"""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 7
COPIES = 10
DEFINITION = re.compile(r"^\s*(?:struct|union|exception|enum|service)\s+(\w+)|^\s*typedef\s.*\s(\w+)\W*$"
                        r"|^\s*const\s[^=]*\s(\w+)\s*=", re.MULTILINE)
HEADER = re.compile(r"^\s*(?:include|namespace)\s.*$", re.MULTILINE)


def multiplied(text: str, copies: int) -> str:
    names = {match[match.lastindex or 0] for match in DEFINITION.finditer(text)}
    uses = re.compile(rf"(?<![\w.])({'|'.join(sorted(names))})\b")
    body = HEADER.sub("", text)
    return "\n".join([text, *(uses.sub(rf"\g<1>V{copy}", body) for copy in range(1, copies))])


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def commands(spry: str, thrift: str) -> tuple[list[str], list[str]]:
    """Each lacks its input. {out} stands for the output folder."""
    return [spry, "gen", "-o", "{out}"], [thrift, "--gen", "c_glib", "-out", "{out}"]


def measure(command: list[str]) -> dict[str, float]:
    """One run's microseconds, KiB and lines of C."""
    with tempfile.TemporaryDirectory() as out:
        start = processor_time()
        run = subprocess.run(["time", "-f", "%M", *(part.replace("{out}", out) for part in command)], check=True,
                             capture_output=True, text=True)
        return {"time": (processor_time() - start) * 1e6, "memory": int(run.stderr.split()[-1]),
                "lines": sum(path.read_bytes().count(b"\n") for path in Path(out).iterdir())}


def main(idl: str, spry: str = "build/bin/spry", thrift: str = "thrift") -> None:
    original = Path(idl)
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / original.name
        large.write_text(multiplied(original.read_text(), COPIES))
        for path in original, large:
            print(len(path.read_text().splitlines()), "lines of IDL")
            for name, command in zip(["spry", "Apache"], commands(spry, thrift)):
                runs = [measure([*command, "-I", str(original.parent), str(path)]) for _ in range(RUNS)]
                best = min(runs, key=lambda run: run["time"])
                print(f"  {name}: {best['time'] / 1000:.0f} ms, {best['memory'] / 1024:.0f} MiB,",
                      best["lines"], "lines of C")


if __name__ == "__main__":
    main(*sys.argv[1:])
