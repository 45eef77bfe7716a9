"""Holds spry to the names that its manual shows: declarations, exported symbols, generated names, flags, the parameters
of an address, routes and metrics.

released.txt has a line for each. One that no longer holds is a break, which needs an upgrade step in the changelog. To
record additions, run this test with SPRY_RECORD=1 in the environment.
"""
import json
import os
import pathlib
import re
import subprocess
import tempfile
import unittest

from programs import program

HERE = pathlib.Path(__file__).parent
RECORD = HERE / "released.txt"
IS_OURS = re.compile(r"(?i)spry")
IS_GLIBS = re.compile(r"_?glib_|.*_(s?list|queue)?auto")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def describe(node, name):
    """A field's position counts, so appending one is an addition and inserting one a break. A reserved one may go."""
    members = node.get("inner", [])
    if node["kind"] == "RecordDecl":
        for index, field in enumerate(member for member in members if member["kind"] == "FieldDecl"):
            if not field.get("name", "").startswith("reserved"):
                inner = members[members.index(field) - 1]
                kind = re.sub(r" at [^)]*", "", field["type"]["qualType"])
                yield f"field {name} {index} {field.get('name', '-')}: {kind}"
                if inner["kind"] == "RecordDecl":
                    yield from describe(inner, f"{name}.{field.get('name', '-')}")
    elif node["kind"] == "EnumDecl":
        number = -1
        for value in (member for member in members if member["kind"] == "EnumConstantDecl"):
            given = re.search(r'"value": "(-?\d+)"', json.dumps(value))
            number = int(given[1]) if given else number + 1
            yield f"enum {value['name']} = {number}"
    elif node["kind"] in ("FunctionDecl", "VarDecl", "TypedefDecl") and not IS_GLIBS.match(name):
        yield f"{node['kind'].removesuffix('Decl').lower()} {name}: {node['type']['qualType']}"


def declarations(header, *include_dirs):
    flags = [*(f"-I{folder}" for folder in ("include", *include_dirs)),
             *output("pkg-config", "--cflags", "thrift_c_glib").split(), "-xc", str(header)]
    nodes = json.loads(output("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", *flags))["inner"]
    for node, following in zip(nodes, nodes[1:] + [{}]):
        yield from describe(node, node.get("name") or following.get("name", ""))
    macros = output("clang", "-E", "-dM", *flags)
    yield from (f"macro {name}" for name in re.findall(r"^#define (\w+)", macros, re.M) if not name.endswith("_H"))
    yield from (f"constant {number}" for number in re.findall(r"^#define (\w+ \(?(?:\d|UINT).*)", macros, re.M))


def generators_macros():
    """Only generated code and other macros spell these. What is promised is the layout of what they make."""
    literal = pathlib.Path("include/spry/literal.h").read_text()
    table = pathlib.Path("include/spry/table.h").read_text()
    names = re.findall(r"^#define (\w+)\(", table, re.M) + re.findall(r"^#define (\w+)", literal, re.M)
    return {f"macro {name}" for name in names}


def api():
    with tempfile.TemporaryDirectory() as folder:
        others, ours = pathlib.Path(folder, "others.h"), pathlib.Path(folder, "ours.h")
        others.write_text("#include <spry/spry.h>\n#include <spry/stub.h>\n")
        ours.write_text(others.read_text() + "#include <spry/cglib.h>\n")
        yield from {*filter(IS_OURS.search, declarations(ours))} - generators_macros()
        output(program("spry"), "gen", str(HERE / "sample.thrift"), "-o", folder)
        yield from (f"generated {line}" for line in {*declarations(f"{folder}/sample.h")} - {*declarations(others)})


def symbols():
    for library in "libspry.so", "libspry-cglib.so":
        table = output("nm", "--dynamic", "--defined-only", program(f"../lib/{library}"))
        yield from (f"symbol {library} {name}" for name in re.findall(r" [^A] (\S+)", table) if "PRIVATE" not in name)


def flags():
    for command in ["probe-server"], *(["spry", name] for name in ("gen", "call", "describe", "bench")):
        text = output(program(command[0]), *command[1:], "--help-all")
        yield from (f"flag {' '.join(command)} {flag}" for flag in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M))


def parameters():
    table = re.search(r"^\| Parameter .*?\n\n", pathlib.Path("docs/transports.md").read_text(), re.M | re.S)[0]
    names = re.findall(r"`([\w-]+)`", "".join(re.findall(r"^\|.*?\|", table, re.M)))
    yield from (f"parameter {name}" for name in names)


def admin():
    """Some metrics appear only once they have a value. tests/admin holds the manual's table to what is served."""
    page = pathlib.Path("docs/metrics.md").read_text()
    table = "".join(re.findall(r"^\| `spry_.*?\|", page, re.M))
    yield from (f"metric {name}" for name in re.findall(r"`(spry_\w+)`", table))
    yield from (f"route {route}" for route in re.findall(r"^\| `((?:GET|POST) \S+)`", page, re.M))
    for kind, text in re.findall(r"^### (\w+)\n\nThese metrics have the labels? (.*?)\.\s", page, re.M | re.S):
        yield from (f"label {kind.lower()} {name}" for name in re.findall(r"`(\w+)`", text))
    for label, text in re.findall(r", by `(\w+)`: (.*)", page):
        yield from (f"label {label}={value}" for value in re.findall(r"`(\w+)`", text))


class Released(unittest.TestCase):
    maxDiff = None

    def test_all_that_was_released_holds(self):
        released = set(RECORD.read_text().splitlines())
        current = {*api(), *symbols(), *flags(), *parameters(), *admin()}
        self.assertEqual(sorted(released - current), [], "these would break programs")
        if os.environ.get("SPRY_RECORD"):
            RECORD.write_text("".join(f"{line}\n" for line in sorted(current)))
        else:
            self.assertEqual(sorted(current - released), [], "these are new: if they are to stay, record them")


if __name__ == "__main__":
    unittest.main()
