"""An OTLP/HTTP collector on loopback, which decodes the protobuf of traces by itself."""
import http.server
import ssl
import struct
import threading
from collections import defaultdict
from types import SimpleNamespace

PATIENCE = 120


def fields(data):
    """The values of a protobuf message, as lists by field number."""
    at, found = 0, defaultdict(list)

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            byte, at = data[at], at + 1
            value, shift = value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    while at < len(data):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            found[number].append(varint())
            continue
        size = varint() if kind == 2 else {1: 8, 5: 4}[kind]
        assert at + size <= len(data)
        found[number].append(data[at:at + size])
        at += size
    return found


def attributes(pairs):
    readers = {1: bytes.decode, 3: int, 4: lambda data: struct.unpack("<d", data)[0]}
    return {pair[1][0].decode(): readers[kind](value)
            for pair in map(fields, pairs) for kind, [value] in fields(pair[2][0]).items()}


def spans_of(request):
    for group in map(fields, fields(request)[1]):
        resource = attributes(fields(group[1][0])[1])
        for span in (fields(span) for scope in group[2] for span in fields(scope)[2]):
            status = fields(b"".join(span[15]))
            yield SimpleNamespace(
                resource=resource, service=resource["service.name"], trace=span[1][0].hex(), id=span[2][0].hex(),
                state=b"".join(span[3]).decode(), parent=b"".join(span[4]).hex(), name=span[5][0].decode(),
                kind={2: "server", 3: "client"}[span[6][0]], attributes=attributes(span[9]),
                start=int.from_bytes(span[7][0], "little"), end=int.from_bytes(span[8][0], "little"),
                failed=status[3] == [2], why=b"".join(status[2]).decode())


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        collector = self.server
        spans = list(spans_of(self.rfile.read(int(self.headers["Content-Length"]))))
        with collector.changed:
            response = collector.script.pop(0) if collector.script else (200, {}, b"")
            collector.requests.append(SimpleNamespace(path=self.path, headers=self.headers, spans=spans,
                                                      peer=self.client_address))
            if response not in ("hang", "close") and response[0] == 200:
                collector.spans += spans
            collector.changed.notify_all()
        if response == "hang":
            collector.closing.wait()
        if response in ("hang", "close"):
            self.close_connection = True
            return
        status, headers, body = response
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Collector(http.server.ThreadingHTTPServer):
    """`script` has its first responses: (status, headers, body), "hang" or "close". `tls` is a certificate and key."""

    def __init__(self, *script, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.spans = list(script), [], []
        self.changed, self.closing = threading.Condition(), threading.Event()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *arguments):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A process that exits resets its connection."""

    def wait(self, condition):
        with self.changed:
            assert self.changed.wait_for(condition, PATIENCE), self.spans

    def await_spans(self, count):
        self.wait(lambda: len(self.spans) >= count)
        return self.spans
