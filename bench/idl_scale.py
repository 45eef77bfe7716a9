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


def multiplied(text: str) -> str:
    names = {match[match.lastindex or 0] for match in DEFINITION.finditer(text)}
    uses = re.compile(rf"(?<![\w.])({'|'.join(sorted(names))})\b")
    body = HEADER.sub("", text)
    return "\n".join([text, *(uses.sub(rf"\g<1>V{copy}", body) for copy in range(1, COPIES))])


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> str:
    """In `command`, {out} stands for the output folder."""
    best = float("inf")
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as out:
            start = processor_time()
            run = subprocess.run(["time", "-f", "%M", *(part.format(out=out) for part in command)], check=True,
                                 capture_output=True, text=True)
            best = min(best, processor_time() - start)
            lines = sum(path.read_bytes().count(b"\n") for path in Path(out).iterdir())
    return f"{best * 1000:.0f} ms, {int(run.stderr.split()[-1]) / 1024:.0f} MiB, {lines} lines of C"


def main(idl: str, spry: str = "build/bin/spry", thrift: str = "thrift") -> None:
    original = Path(idl)
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / original.name
        large.write_text(multiplied(original.read_text()))
        for path in original, large:
            includes = ["-I", str(original.parent), str(path)]
            print(len(path.read_text().splitlines()), "lines of IDL")
            print("  spry:  ", measure([spry, "gen", "-o", "{out}", *includes]))
            print("  Apache:", measure([thrift, "--gen", "c_glib", "-out", "{out}", *includes]))


if __name__ == "__main__":
    main(*sys.argv[1:])
