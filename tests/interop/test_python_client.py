"""Apache's Python client calls probe-server."""
import unittest

from probe import Probe
from probe.ttypes import Batch, Item, Refused
from programs import serving
from thrift.protocol import TBinaryProtocol, TCompactProtocol, TMultiplexedProtocol
from thrift.Thrift import TApplicationException
from thrift.transport import TSocket, TTransport

BATCH = Batch(
    items=[
        Item(-2**63, "naïve ✓", -0.5, True, ["", "x"], {"low": -2**31, "high": 2**31 - 1}, b"\0\xff"),
        Item(2**63 - 1, "", float("inf"), False, [], {}),
    ],
    stamps=list(range(-200, 200, 7)),
)


class PythonClient(unittest.TestCase):
    def converse(self, wrap):
        with serving("probe-server") as port:
            transport = TTransport.TFramedTransport(TSocket.TSocket("127.0.0.1", port))
            transport.open()
            client = Probe.Client(wrap(transport))
            client.ping()
            self.assertEqual(client.add(2**63 - 1, 1), -2**63)
            self.assertEqual(client.echo(bytes(range(256)) * 4096), bytes(range(256)) * 4096)
            self.assertEqual(client.mirror(BATCH), BATCH)
            self.assertEqual(client.later(1), 1)
            with self.assertRaises(Refused) as refused:
                client.refuse(7)
            self.assertEqual((refused.exception.code, refused.exception.why), (7, "refused"))
            with self.assertRaisesRegex(TApplicationException, "^Handler failed: ") as failed:
                client.fail()
            self.assertEqual(failed.exception.type, TApplicationException.INTERNAL_ERROR)
            client.note(5)
            self.assertEqual(client.noted(), 5)
            transport.close()

    def test_binary(self):
        self.converse(TBinaryProtocol.TBinaryProtocol)

    def test_compact(self):
        self.converse(TCompactProtocol.TCompactProtocol)

    def test_multiplexed(self):
        self.converse(lambda t: TMultiplexedProtocol.TMultiplexedProtocol(TBinaryProtocol.TBinaryProtocol(t), "Probe"))


if __name__ == "__main__":
    unittest.main()
