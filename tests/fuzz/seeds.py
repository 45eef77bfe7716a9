"""Writes the first inputs of each fuzz target, from the samples of the codec tests and the cases of the IDL tests.

spry must accept those named good-*, and refuse those named bad-*. Usage: seeds.py SAMPLES FOLDER
"""
import shutil
import re
import gzip
import struct
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from samples import binary, boolean, double, fields, i32, i64, list_of, map_of, set_of, string
from samples import message as with_header, struct as record
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.protocol.TJSONProtocol import TJSONProtocol
from thrift.Thrift import TMessageType, TType
from thrift.transport.THeaderTransport import THeaderClientType, THeaderSubprotocolID, THeaderTransformID
from thrift.transport.THeaderTransport import THeaderTransport
from thrift.transport.TTransport import TMemoryBuffer

Seeds = Iterator[tuple[str, bytes]]

TESTS = Path(__file__).resolve().parent.parent
PROTOCOLS = ["binary", "compact", "json"]
FRAMED, UNFRAMED, HEADER, HTTP = range(4)
CUTS = bytes([1, 2, 7, 30])


def protocol_seeds(samples: Path) -> Seeds:
    # Each is the type's place in fuzz_protocol.c.
    types = {"lowest": 1, "highest": 1, "full": 2, "bare": 2, "containers": 2, "ids": 3, "order": 5, "choice": 6,
             "choices": 7, "structs": 10, "lists": 10, "maps": 10, "sets": 10, "point": 12, "wrong": 2,
             "preset": 14, "listed": 15, "towers": 16}
    refused = re.compile("-65$|wrong|-twice$|-changed|-and-two")
    for number, protocol in enumerate(PROTOCOLS):
        for path in samples.glob(f"*.{protocol}"):
            kind, data = path.stem.split("-")[0], path.read_bytes()
            if kind == "framed":
                yield f"good-{path.name}", bytes([number | 4, 13 if "exception" in path.stem else 12]) + data[4:]
            elif kind != "call":
                verdict = "" if kind == "order" else "bad-" if refused.search(path.stem) else "good-"
                yield verdict + path.name, bytes([number, types.get(kind, 0)]) + data
                yield f"strict-{path.name}", bytes([number | 8, types.get(kind, 0)]) + data
                if kind not in types:
                    yield f"older-{path.name}", bytes([number, 21]) + data
    uuid = b'"00112233-4455-6677-8899-aabbccddeeff"'
    yield "good-uuids.json", b'\2\0{"4":{"rec":{"1":{"uid":%b},"2":{"lst":["uid",1,%b]}}}}' % (uuid, uuid)
    yield "good-escapes.json", b'\2\1{"6":{"dbl":-1.5e-3},"7":{"str":"\\ud83d\\ude00\\n\\/"},"8":{"str":"YQ=="}}'


def theader(message: bytes, compress: bool) -> bytes:
    memory = TMemoryBuffer()
    protocol = THeaderSubprotocolID.COMPACT if message[0] == 0x82 else THeaderSubprotocolID.BINARY
    transport = THeaderTransport(memory, [THeaderClientType.HEADERS], protocol)
    transport.set_header(b"client_timeout", b"250")
    if compress:
        transport.add_transform(THeaderTransformID.ZLIB)
    transport.write(message)
    transport.flush()
    return memory.getvalue()


def wrappings(message: bytes, is_reply: bool) -> Iterator[tuple[str, int, bytes]]:
    yield "framed", FRAMED, struct.pack(">I", len(message)) + message
    yield "unframed", UNFRAMED, message
    if message[0] in (0x80, 0x82):
        yield "theader", HEADER, theader(message, compress=False)
        yield "zlib", HEADER, theader(message, compress=True)
    start = (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n" if is_reply
             else b"POST /a HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n")
    yield "http", HTTP, start + b"Connection: keep-alive\r\nContent-Length: %d\r\n\r\n%b" % (len(message), message)
    yield "chunked", HTTP, start + b"Transfer-Encoding: chunked\r\n\r\n1;a=b\r\n%b\r\n%x\r\n%b\r\n0\r\nA: b\r\n\r\n" % (
        message[:1], len(message) - 1, message[1:])
    if is_reply:
        packed = gzip.compress(message, mtime=0)
        yield "gzip", HTTP, start + b"Content-Encoding: gzip\r\nSet-Cookie: a=1; Path=/; Max-Age=9\r\n" + (
            b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed))


def framing_seeds(samples: Path) -> Seeds:
    messages = {path.name: path.read_bytes()[4:] for kind in ["call", "reply"]
                for path in samples.glob(f"framed-{kind}.*")}
    messages["old"] = b"\0\0\0\4move\1\0\0\0\7" + (samples / "highest.binary").read_bytes()
    messages["full.compact"] = b"\x82\x21\7\4move" + (samples / "full.compact").read_bytes()
    messages["bare.binary"] = b"\x80\1\0\1\0\0\0\4move\0\0\0\7" + (samples / "bare.binary").read_bytes()
    for name, message in messages.items():
        is_reply = "reply" in name
        for wrapping, transport, frame in wrappings(message, is_reply):
            yield f"good-{wrapping}-{name}", bytes([transport | 4 * is_reply]) + CUTS + 2 * frame
            yield f"limited-{wrapping}-{name}", bytes([transport | 4 * is_reply | 8]) + CUTS + frame
    yield "good-until-closed", bytes([HTTP | 4 | 16]) + CUTS + b"HTTP/1.0 200 OK\r\n\r\n" + messages["old"]
    yield "good-challenge", bytes([HTTP | 4]) + CUTS + 2 * b"HTTP/1.1 401 No\r\nContent-Length: 2\r\n\r\nno"
    yield "bad-cut-excuse", bytes([HTTP | 4 | 16]) + CUTS + b"HTTP/1.1 500 No\r\nContent-Length: 9\r\n\r\nno"
    yield "bad-browser", b"\0" + CUTS + b"GET / HTTP/1.1\r\nUpgrade: h2c\r\nContent-Encoding: gzip\r\n\r\n"
    yield "bad-zlib-stream", b"\0" + CUTS + zlib.compress(messages["old"])
    yield "bad-tls", b"\0" + CUTS + b"\x16\3\1\2\0"


def encode(value: tuple, protocol: int) -> bytes:
    memory = TMemoryBuffer()
    value[1]([TBinaryProtocol, TCompactProtocol, TJSONProtocol][protocol](memory))
    return memory.getvalue()


def client_seeds() -> Seeds:
    item = record(i64(1), string("name"), double(0.5), boolean(True), list_of(TType.STRING, [string("tag")]),
                  map_of(TType.STRING, TType.I32, (string("a"), i32(1))), binary(b"blob"))
    batch = record(list_of(TType.STRUCT, [item, record()]), list_of(TType.I64, [i64(-1)]))
    results = {"mirror": fields((0, batch)), "refuse": record(record(i32(1), string("why"))),
               "echo": fields((0, binary(b"data"))), "ping": record()}
    errors = ["Server overloaded", "Server shutting down", "The call was not run: no", ""]
    scripts = {
        "good": [with_header(name, TMessageType.REPLY, i, body) for i, (name, body) in enumerate(results.items(), 1)],
        "bad": [with_header("", TMessageType.EXCEPTION, i, record(string(why), i32(6)))
                for i, why in enumerate(errors, 1)],
    }
    for number, protocol in enumerate(PROTOCOLS):
        for verdict, script in scripts.items():
            for ways in zip(*(wrappings(encode(reply, number), is_reply=True) for reply in script)):
                wrapping, transport, _ = ways[0]
                stream = b"".join(frame for _, _, frame in ways)
                yield f"{verdict}-{wrapping}.{protocol}", bytes([transport, 9]) + stream
    yield "good-acknowledgement", bytes([HTTP | 4 * 8, 0]) + b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"


def socks_seeds() -> Seeds:
    for name, address in [("ipv4", b"\1" + bytes(4)), ("ipv6", b"\4" + bytes(16)), ("name", b"\3\xff" + bytes(255))]:
        yield f"good-{name}", b"\2" + CUTS + b"\5\0" + b"\5\0\0" + address + b"\0\1rest"
        yield f"good-login-{name}", b"\1" + CUTS + b"\5\2\1\0" + b"\5\0\0" + address + b"\0\1"
    yield "bad-refused", b"\4" + CUTS + b"\5\0\5\5"


def sasl_seeds() -> Seeds:
    def frame(payload: bytes) -> bytes:
        return len(payload).to_bytes(4, "big") + payload

    calls, plain = frame(b"one") + frame(b"two" * 200) + frame(b"part")[:6], b"\0" + CUTS + b"\1" + frame(b"PLAIN")
    yield "good-plain", plain + b"\5" + frame(b"me\0me\0pw") + calls
    yield "good-anonymous", b"\0" + CUTS + b"\1" + frame(b"ANONYMOUS") + b"\2" + frame(b"") + frame(b"") + calls
    yield "bad-password", plain + b"\5" + frame(b"\0me\0no") + calls
    yield "bad-client-quits", plain + b"\4" + frame(b"why")
    for name, start in ("bare", b"\1" + CUTS), ("wrapped", b"\3" + CUTS):
        yield f"good-{name}", start + b"\2" + frame(b"more") + b"\2" + frame(b"!") + b"\5" + frame(b"") + calls
        yield f"bad-length-{name}", start + b"\5" + frame(b"!") + b"\xff\0\0\0"
    yield "bad-damaged", b"\3" + CUTS + b"\5" + frame(b"!") + frame(b"?")
    yield "bad-refused", b"\1" + CUTS + b"\3" + frame(b"not pw")
    yield "bad-endless", b"\1" + CUTS + (b"\2" + frame(b"")) * 9 + b"\5" + frame(b"!")


def zlib_seeds() -> Seeds:
    for level in 0, 1, 9:
        deflater = zlib.compressobj(level)
        pieces = [deflater.compress(data) + deflater.flush(flush) for data, flush in [
            (b"one" * 300, zlib.Z_SYNC_FLUSH), (bytes(range(256)), zlib.Z_FULL_FLUSH), (b"last", zlib.Z_FINISH)]]
        for form, parts in enumerate([pieces, [struct.pack(">I", len(piece)) + piece for piece in pieces]]):
            start = bytes([form]) + CUTS
            yield f"good-flushed-{form}-{level}", start + parts[0] + parts[1]
            yield f"good-finished-{form}-{level}", start + b"".join(parts)
            yield f"bad-cut-{form}-{level}", start + parts[0][:-6]
            yield f"bad-more-{form}-{level}", start + b"".join(parts) + b"\xff" * 4
    yield "bomb", b"\0" + CUTS + zlib.compress(bytes(1 << 20))


def cglib_seeds() -> Seeds:
    label, codes = record(string("text")), set_of(TType.I32, [i32(1), i32(2)])
    part = record(i32(5), binary(b"image"), list_of(TType.STRING, [string("tag")]),
                  map_of(TType.STRING, TType.STRUCT, (string("key"), label)))
    order = record(list_of(TType.STRUCT, [part]), codes, list_of(TType.STRUCT, [label]), list_of(TType.SET, []),
                   map_of(TType.I32, TType.STRING, (i32(1), string("small"))), set_of(TType.I32, [i32(5)]),
                   map_of(TType.DOUBLE, TType.I32, (double(0.5), i32(1))), map_of(TType.SET, TType.STRING),
                   map_of(TType.I32, TType.SET), list_of(TType.MAP, [map_of(TType.I32, TType.I32, (i32(1), i32(2)))]))
    lossy = fields((4, list_of(TType.SET, [codes])), (9, map_of(TType.I32, TType.SET, (i32(1), codes))))
    bodies = {  # Whether it is a reply, and the method's place in fuzz_cglib.c.
        "good-mirror": (False, 0, record(order)), "bad-lossy": (False, 0, record(lossy)),
        "good-size": (False, 1, record(i32(5))), "good-sizes": (False, 2, record(list_of(TType.I32, [i32(1)]))),
        "good-weight": (False, 3, record(double(1.5))), "good-act": (False, 5, record(i32(3))),
        "good-reply": (True, 0, fields((0, order))), "good-text": (True, 5, fields((0, string("text")))),
        "bad-thrown": (True, 5, record(record(i32(410)))),
    }
    for number, protocol in enumerate(PROTOCOLS):
        for name, (is_reply, method, body) in bodies.items():
            end = b"]" if protocol == "json" else b""
            yield f"{name}.{protocol}", bytes([number | 128 * is_reply, method]) + encode(body, number) + end
    yield "bad-stop-with-delta", bytes([PROTOCOLS.index("compact") | 128, 5, 0xd0])


def idl_seeds() -> Seeds:
    for folder, verdict in [("accept", "good"), ("reject", "bad"), ("stock", "good")]:
        root = TESTS / "idl/cases" / folder
        others = b"".join(b"\0%b\n%b" % (bytes(path.relative_to(root)), path.read_bytes())
                          for path in sorted(root.rglob("*.thrift"))
                          if folder == "stock" or path.parent != root or "include" in path.name and folder == "reject")
        for path in root.glob("*.thrift"):
            text = path.read_bytes()
            text += others if b"include " in text else b""
            yield f"{verdict}-{path.stem}", b"\x08" + text
            yield f"cglib-{path.stem}", b"\x03" + text
    yield "good-library", b"\x06" + (TESTS / "idl/library.thrift").read_bytes()
    yield "bad-file-on-disk", b'\0include "%b"' % bytes(TESTS / "idl/library.thrift")


def main(samples: Path, folder: Path) -> None:
    targets = {"framing": framing_seeds(samples), "protocol": protocol_seeds(samples), "client": client_seeds(),
               "socks": socks_seeds(), "sasl": sasl_seeds(), "zlib": zlib_seeds(), "cglib": cglib_seeds(),
               "idl": idl_seeds()}
    shutil.rmtree(folder, ignore_errors=True)
    for target, seeds in targets.items():
        (folder / target).mkdir(parents=True)
        for name, data in seeds:
            (folder / target / name).write_bytes(data)
    (folder / "written").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
