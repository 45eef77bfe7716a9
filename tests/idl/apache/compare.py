"""Holds spry's C for an IDL file against Apache's Python for it: constants, defaults, fields, and random values that
Python decodes and encodes again. driver.c describes the exchange.

Usage: compare.py FILE.thrift DRIVER SEEDS
"""

import base64
import importlib
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

SCALARS = {TType.BOOL: "readBool", TType.BYTE: "readByte", TType.I16: "readI16", TType.I32: "readI32",
           TType.I64: "readI64", TType.DOUBLE: "readDouble", TType.STRING: "readBinary"}


class List(list):
    __hash__ = object.__hash__


class Map(dict):
    __hash__ = object.__hash__


class AnyKeys:
    """Thrift lets any type be a key or a set's item, and Python only a hashable one."""

    def readContainerList(self, spec):
        return List(super().readContainerList(spec))

    def readContainerSet(self, spec):
        return frozenset(super().readContainerSet(spec))

    def readContainerMap(self, spec):
        return Map(super().readContainerMap(spec).items())

    def readContainerStruct(self, spec):
        spec[0].__hash__ = object.__hash__
        return super().readContainerStruct(spec)


PROTOCOLS = {"binary": type("Binary", (AnyKeys, TBinaryProtocol), {}),
             "compact": type("Compact", (AnyKeys, TCompactProtocol), {})}


def read_untyped(protocol, kind):
    """A struct gives a dict by id, a map a list of pairs, and a set a list."""
    if kind == TType.STRUCT:
        fields = {}
        while (field := protocol.readFieldBegin())[1] != TType.STOP:
            fields[field[2]] = read_untyped(protocol, field[1])
        return fields
    if kind == TType.MAP:
        key, value, count = protocol.readMapBegin()
        return [(read_untyped(protocol, key), read_untyped(protocol, value)) for _ in range(count)]
    if kind in (TType.LIST, TType.SET):
        item, count = protocol.readListBegin()
        return [read_untyped(protocol, item) for _ in range(count)]
    return getattr(protocol, SCALARS[kind])()


def unboxed(text):
    return read_untyped(TBinaryProtocol(TMemoryBuffer(base64.b64decode(text))), TType.STRUCT).get(1)


def fields_of(struct):
    return {field[0]: field[2] for field in struct.thrift_spec if field}


def matches(apache, ours):
    """C has no None, so where Python has it a field that is not optional is empty, or a struct with its defaults."""
    if apache is None:
        return not ours or isinstance(ours, dict)
    if hasattr(apache, "thrift_spec"):
        return isinstance(ours, dict) and all(matches(getattr(apache, name), ours.get(number))
                                              for number, name in fields_of(apache).items())
    if isinstance(apache, (str, bytes, int, float)):
        return ours == (apache.encode() if isinstance(apache, str) else apache)
    if not isinstance(ours, (list, tuple)) or len(ours) != len(apache):
        return False
    if isinstance(apache, (list, tuple)):
        return all(map(matches, apache, ours))
    items = apache.items() if isinstance(apache, dict) else apache
    return all(any(matches(item, each) for each in ours) for item in items)


class Comparison:
    """Has a method for each kind of line that the driver prints."""

    def __init__(self, package, answers):
        self.package, self.answers = package, answers
        self.counts, self.problems = Counter(), []
        self.name = self.struct = self.defaults = None

    def find(self, module, name):
        return getattr(importlib.import_module(f"{self.package}.{module}"), name)

    def expect(self, what, apache, ours):
        if not matches(apache, ours):
            self.problems.append(f"{what}: Apache has {apache!r}, spry {ours!r}")

    def constant(self, name, text):
        self.expect(name, self.find("constants", name), unboxed(text))

    def type(self, name, count):
        self.name, self.struct = name, self.find(*name.split("."))
        self.defaults = self.struct()
        self.expect(f"{name}'s number of fields", len(fields_of(self.struct)), int(count))

    def field(self, number, name, text):
        self.expect(f"{self.name}'s field {number}", fields_of(self.struct)[int(number)], name.encode())
        self.expect(f"{self.name}.{name}", getattr(self.defaults, name), unboxed(text))

    def value(self, protocol, text):
        source, sink = PROTOCOLS[protocol](TMemoryBuffer(base64.b64decode(text))), TMemoryBuffer()
        source.readContainerStruct([self.struct, None]).write(PROTOCOLS[protocol](sink))
        print(base64.b64encode(sink.getvalue()).decode(), file=self.answers, flush=True)

    def wrong(self, *words):
        self.problems.append(f"{self.name}: {' '.join(words)}")

    unsendable = wrong

    def take(self, line):
        kind, *words = line.split()
        self.counts[kind] += 1
        getattr(self, kind)(*words)


def compare(package, driver, seeds, comparison_type=Comparison):
    with subprocess.Popen([driver, seeds], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        comparison = comparison_type(package, process.stdin)
        for line in process.stdout:
            comparison.take(line)
    if process.returncode:
        comparison.problems.append(f"the driver ended with {process.returncode}")
    return comparison


def main(idl, driver, seeds):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["thrift", "-r", "--gen", "py:dynamic", "-out", folder, idl], check=True)
        sys.path.insert(0, folder)
        comparison = compare(Path(idl).stem, driver, seeds)
    print(dict(comparison.counts), *comparison.problems[:10], sep="\n")
    return 1 if comparison.problems or not all(comparison.counts[kind] for kind in ("constant", "value")) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
