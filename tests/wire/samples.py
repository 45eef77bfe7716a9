"""Writes the bytes that the codec tests compare with, using Apache's library: NAME.binary, .compact and .json.

A value is its wire type and a function that writes it. Usage: samples.py FOLDER
"""
import math
import sys
from pathlib import Path

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.protocol.TJSONProtocol import TJSONProtocol
from thrift.Thrift import TApplicationException, TMessageType, TType
from thrift.transport.TTransport import TFramedTransport, TMemoryBuffer


def scalar(wire_type, method):
    return lambda value: (wire_type, lambda out: getattr(out, method)(value))


boolean = scalar(TType.BOOL, "writeBool")
i8 = scalar(TType.BYTE, "writeByte")
i16 = scalar(TType.I16, "writeI16")
i32 = scalar(TType.I32, "writeI32")
i64 = scalar(TType.I64, "writeI64")
double = scalar(TType.DOUBLE, "writeDouble")
string = scalar(TType.STRING, "writeString")
binary = scalar(TType.STRING, "writeBinary")


def fields(*pairs):
    def write(out):
        out.writeStructBegin("")
        for field_id, (wire_type, write_value) in pairs:
            out.writeFieldBegin("", wire_type, field_id)
            write_value(out)
            out.writeFieldEnd()
        out.writeFieldStop()
        out.writeStructEnd()
    return TType.STRUCT, write


def struct(*values):
    """Numbers its fields from 1."""
    return fields(*enumerate(values, 1))


def container(wire_type, name, item_types, count, values):
    def write(out):
        getattr(out, f"write{name}Begin")(*item_types, count)
        for _, write_value in values:
            write_value(out)
        getattr(out, f"write{name}End")()
    return wire_type, write


def list_of(item_type, values):
    values = list(values)
    return container(TType.LIST, "List", [item_type], len(values), values)


def set_of(item_type, values):
    values = list(values)
    return container(TType.SET, "Set", [item_type], len(values), values)


def map_of(key_type, value_type, *entries):
    return container(TType.MAP, "Map", [key_type, value_type], len(entries), sum(entries, ()))


def numbers(*values):
    return list_of(TType.I32, map(i32, values))


def point(x, y):
    return struct(i32(x), i32(y))


def scalars(*values):
    writers = [boolean, i8, i16, i32, i64, double, string, binary, i32]
    return struct(*(write(value) for write, value in zip(writers, values, strict=True)))


def message(name, message_type, seqid, body):
    def write(out):
        out.writeMessageBegin(name, message_type, seqid)
        body[1](out)
        out.writeMessageEnd()
    return None, write


LOWEST = scalars(False, -2**7, -2**15, -2**31, -2**63, -sys.float_info.max, "", b"", -2**31)
HIGHEST = scalars(True, 2**7 - 1, 2**15 - 1, 2**31 - 1, 2**63 - 1, sys.float_info.max, "né\0€", b"\0\xff\x80", 2)
FULL = struct(
    list_of(TType.BOOL, map(boolean, [True, False, False, True])),
    list_of(TType.BYTE, map(i8, range(-7, 7))),
    list_of(TType.I16, map(i16, range(-7, 8))),
    numbers(-1, 63, 64, -64, -65, 8191, 8192),
    list_of(TType.I64, (i64(sign * 2**bit) for bit in range(63) for sign in [1, -1])),
    list_of(TType.DOUBLE, map(double, [1.0, -0.0, 5e-324, math.inf, -math.inf, math.nan])),
    set_of(TType.STRING, map(string, ["", "a", "x" * 128])),
    map_of(TType.STRING, TType.BOOL, (string("on"), boolean(True)), (string("off"), boolean(False))),
    list_of(TType.LIST, [numbers(), numbers(1, 2)]),
    map_of(TType.STRUCT, TType.LIST, (point(1, 2), list_of(TType.STRUCT, [point(3, 4), point(5, 6)]))),
)
BARE = struct(
    *(list_of(item, []) for item in [TType.BOOL, TType.BYTE, TType.I16, TType.I32, TType.I64, TType.DOUBLE]),
    set_of(TType.STRING, []), map_of(TType.STRING, TType.BOOL), list_of(TType.LIST, []),
    map_of(TType.STRUCT, TType.LIST),
)
NOT_I32 = [boolean(True), boolean(False), i8(1), i16(1), i64(1), double(1), string("s"), numbers(1),
           set_of(TType.BOOL, [boolean(True)]), map_of(TType.I32, TType.I32), HIGHEST, FULL, BARE]
WORDS = list_of(TType.STRING, [string("a"), string("b")])

SAMPLES = {
    # What spry must write too, byte for byte.
    "empty": struct(),
    "lowest": LOWEST,
    "highest": HIGHEST,
    "full": FULL,
    "bare": BARE,
    "ids": fields((-2, i32(2)), (-1, i32(1)), (14, boolean(True)), (30, boolean(False)), (31, point(3, 4)),
                  (32, i32(5)), (32767, i32(6))),
    "order": struct(i32(1), numbers(2), string("note"), i32(3), i32(4)),
    "plain-order": fields((1, i32(1)), (2, numbers()), (4, i32(0))),
    "choices": struct(fields((3, point(1, 2))), fields((5, boolean(False)))),
    "number": fields((1, i32(7))),
    "framed-call": message("move", TMessageType.CALL, 2**31 - 1, point(1, 2)),
    "framed-reply": message("", TMessageType.REPLY, 0, point(1, 2)),
    "framed-oneway": message("Map:move", TMessageType.ONEWAY, -1, point(1, 2)),
    "framed-exception": message("move", TMessageType.EXCEPTION, -2**31, (None, TApplicationException(6, "no").write)),

    # What spry must only read.
    "point-reordered": fields((2, i32(9)), (1, i32(1)), (2, i32(2))),
    "point-among-unknown": fields((-5, i32(9)), (1, i32(1)), *enumerate(NOT_I32, 3), (2, i32(2)), (999, i32(9))),
    "point-among-mistyped": fields((1, i32(1)), *((1, value) for value in NOT_I32), (2, i32(2))),
    "containers-mistyped": fields(
        (1, set_of(TType.BOOL, [boolean(True)])),
        (4, numbers(1)), (5, numbers()), (7, set_of(TType.I32, [])), (8, map_of(TType.I32, TType.I32)),
        (9, list_of(TType.LIST, [list_of(TType.STRING, [])]))),
    "wrong-larges": fields((5, numbers(1))),
    "wrong-texts": fields((7, set_of(TType.I32, [i32(1)]))),
    "wrong-switches-key": fields((8, map_of(TType.I32, TType.BOOL, (i32(1), boolean(True))))),
    "wrong-switches-value": fields((8, map_of(TType.STRING, TType.I32, (string("a"), i32(1))))),
    "wrong-rows": fields((9, list_of(TType.LIST, [numbers(1), WORDS]))),
    "wrong-routes": fields((10, map_of(TType.STRUCT, TType.LIST, (point(1, 2), WORDS)))),
    "within-wrong": fields((2, fields((5, numbers(1))))),
    "order-least": struct(i32(1), list_of(TType.STRING, [])),
    "order-without-id": fields((2, numbers())),
    "order-with-id-twice": fields((1, i32(1)), (1, i32(1))),
    "order-mistyped-id": struct(i64(1), numbers()),
    "order-mistyped-parts": struct(i32(1), WORDS),
    "choice-twice": struct(i32(7), string("last")),
    "choice-then-mistyped": fields((1, i32(6)), (1, i32(7)), (2, i32(1)), (99, i32(1))),
    "choice-of-wrong-items": fields((4, WORDS)),
    "preset-flag": fields((2, boolean(True)), (3, i32(1))),
    "preset-false": fields((2, boolean(False)), (3, i32(1))),
    "preset-text": fields((3, i32(1)), (4, string("chosen"))),
    "preset-alone": fields((3, i32(1))),
    "preset-changed-last": fields((2, boolean(True)), (3, i32(5))),
    "preset-changed-first": fields((3, i32(5)), (4, string(""))),
    "preset-and-two": fields((2, boolean(True)), (3, i32(1)), (4, string(""))),
    "preset-unknown": fields((99, i32(1))),
    "preset-and-unknown": fields((3, i32(1)), (99, i32(1))),
    "listed-point": struct(point(1, 2), set_of(TType.STRING, map(string, "ba"))),
    "listed-changed": struct(point(1, 2), set_of(TType.STRING, map(string, "a"))),
    "choices-unknown": struct(fields((99, i32(1))), fields((99, i32(1)))),
    "wide": struct(*map(i32, range(130))),
    "wide-without-129": fields(*((n + 1, i32(n)) for n in range(130) if n != 128)),
}


def nest(step, times, innermost):
    for _ in range(times):
        innermost = step(innermost)
    return innermost


def listed(item):
    return list_of(item[0], [item])


def floors(tower):
    """The 64 containers of a Tower."""
    return nest(listed, 55, map_of(TType.I32, TType.SET, (i32(0), set_of(TType.LIST, [nest(listed, 7, tower)]))))


# Exactly so many structs within each other, by each kind of step. The spires and the sets lie in a field that
# the IDL lacks.
for depth in [64, 65]:
    for name, step in {
        "structs": struct,
        "lists": lambda tree: fields((2, list_of(TType.STRUCT, [tree]))),
        "maps": lambda tree: fields((3, map_of(TType.I32, TType.STRUCT, (i32(0), tree)))),
        "towers": lambda tower: fields((1, floors(struct())), (2, nest(listed, 7, tower))),
        "spires": lambda spire: fields((9, floors(spire))),
    }.items():
        SAMPLES[f"{name}-{depth}"] = nest(step, depth - 1, struct())
        SAMPLES[f"call-{name}-{depth}"] = message("grow", TMessageType.CALL, 1, SAMPLES[f"{name}-{depth}"])
    SAMPLES[f"sets-{depth}"] = fields((9, nest(lambda inner: set_of(inner[0], [inner]), depth - 1, numbers())))
    SAMPLES[f"call-sets-{depth}"] = message("grow", TMessageType.CALL, 1, SAMPLES[f"sets-{depth}"])


def main(folder):
    sys.setrecursionlimit(10000)
    folder.mkdir(parents=True, exist_ok=True)
    for name, (_, write) in SAMPLES.items():
        for suffix, protocol in [("binary", TBinaryProtocol), ("compact", TCompactProtocol), ("json", TJSONProtocol)]:
            memory = TMemoryBuffer()
            transport = TFramedTransport(memory) if name.startswith("framed-") else memory
            write(protocol(transport))
            transport.flush()
            (folder / f"{name}.{suffix}").write_bytes(memory.getvalue())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
