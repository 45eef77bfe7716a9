"""`hive-query` against a stand-in for HiveServer2, with SASL PLAIN and a session for each connection."""
import contextlib
import os
import socketserver
import struct
import subprocess
import threading
import unittest

from hive import Hive
from hive import ttypes as t
from programs import program
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

BAD, COMPLETE = 3, 5
OK = t.Status(t.Outcome.OK)
SESSION = t.Session(t.Token(b"session", b"secret"))
EVERY_TYPE = [
    t.Column(bools=t.Bools([True, False], b"\2")), t.Column(tinyints=t.Tinyints([0, -8], b"\1")),
    t.Column(smallints=t.Smallints([16, 0], b"")), t.Column(ints=t.Ints([0, 32], b"\1")),
    t.Column(bigints=t.Bigints([2**62, 0], b"\2")), t.Column(doubles=t.Doubles([0.25, 0], b"\2")),
    t.Column(texts=t.Texts(["NULL", "a\tb\né"], b"\0")), t.Column(blobs=t.Blobs([b"\0\xff", b""], b"\2"))]
PAGES = {
    "types": [EVERY_TYPE],
    "pages": [[t.Column(ints=t.Ints(range(20), b"\0\2"))], [t.Column(ints=t.Ints([20], b""))]],
    "ragged": [[t.Column(ints=t.Ints([1, 2], b"")), t.Column(ints=t.Ints([1], b""))]],
    "hang up": [[t.Column(ints=t.Ints([1], b""))], None],
    "use shop": [],
}


class Handler:
    """One connection's."""

    def __init__(self, log):
        self.log = log
        self.pages = None

    def OpenSession(self, request):
        self.log.append("open")
        self.pages = []
        return t.OpenReply(OK, request.protocol, SESSION)

    def ExecuteStatement(self, request):
        self.log.append(request.sql)
        if self.pages is None or request.session != SESSION:
            return t.ExecuteReply(t.Status(t.Outcome.BAD_HANDLE))
        if request.sql not in PAGES:
            return t.ExecuteReply(t.Status(t.Outcome.FAILED, "no such table"))
        self.pages = list(PAGES[request.sql])
        return t.ExecuteReply(OK, t.Query(t.Token(b"query", b"secret"), 0, bool(self.pages)))

    def GetResultSetMetadata(self, request):
        return t.SchemaReply(OK, t.Schema([t.Heading(f"c{i}") for i in range(len(self.pages[0]))]))

    def FetchResults(self, request):
        columns = self.pages.pop(0) if self.pages else [t.Column(ints=t.Ints([], b""))]
        if columns is None:
            raise TTransport.TTransportException()
        return t.FetchReply(OK, t.Page(columns))

    def CloseSession(self, request):
        self.log.append("close")
        return t.StatusReply(OK)


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        link = TSocket.TSocket()
        link.setHandle(self.request)
        with contextlib.suppress(EOFError, TTransport.TTransportException):
            mechanism, login = (link.readAll(struct.unpack(">bI", link.readAll(5))[1]) for _ in range(2))
            if (mechanism, login.split(b"\0")[1:]) != (b"PLAIN", [b"hive", b"sesame"]):
                link.write(struct.pack(">bI", BAD, 12) + b"wrong secret")
                return
            link.write(struct.pack(">bI", COMPLETE, 0))
            protocol = TBinaryProtocol(TTransport.TFramedTransport(link))
            processor = Hive.Processor(Handler(self.server.log))
            while True:
                processor.process(protocol, protocol)


class Query(unittest.TestCase):
    def query(self, *statements, password="sesame"):
        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
            self.log = server.log = []
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                address = f"127.0.0.1:{server.server_address[1]}?sasl=plain&user=hive"
                done = subprocess.run([program("hive-query"), address, *statements], capture_output=True,
                                      encoding="utf-8", timeout=120, env={**os.environ, "SPRY_PASSWORD": password})
            finally:
                server.shutdown()
        self.assertLessEqual(len(done.stderr.splitlines()), 1, done.stderr)
        return done.returncode, [line.split("\t") for line in done.stdout.splitlines()], done.stderr

    def test_every_type_and_its_nulls(self):
        self.assertEqual(self.query("use shop", "types"), (0, [
            [f'"c{i}"' for i in range(8)],
            ["true", "NULL", "16", "NULL", str(2**62), "0.25", '"NULL"', "0x00ff"],
            ["NULL", "-8", "0", "32", "NULL", "NULL", r'"a\tb\né"', "NULL"]], ""))
        self.assertEqual(self.log, ["open", "use shop", "types", "close"])

    def test_it_fetches_until_a_page_is_empty(self):
        self.assertEqual(self.query("pages"), (0, [['"c0"'], *(["NULL" if i == 9 else str(i)] for i in range(21))], ""))

    def test_a_failed_statement_ends_the_run_and_the_session(self):
        for sql, why in ("nothing", "no such table"), ("ragged", "different lengths"):
            status, _, errors = self.query(sql, "types")
            self.assertEqual((status, self.log), (1, ["open", sql, "close"]))
            self.assertIn(why, errors)

    def test_a_lost_connection_is_an_error_and_not_the_end_of_the_rows(self):
        status, rows, errors = self.query("hang up")
        self.assertEqual((status, rows, self.log), (1, [['"c0"'], ["1"]], ["open", "hang up"]))
        self.assertIn("is lost", errors)

    def test_a_wrong_password_says_so(self):
        status, rows, errors = self.query("types", password="open says me")
        self.assertEqual((status, rows, self.log), (1, [], []))
        self.assertIn("wrong secret", errors)


if __name__ == "__main__":
    unittest.main()
