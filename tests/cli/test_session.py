"""`spry call` with several calls on one connection."""
import json
import struct
import unittest

from harness import PROBE, THROWN, TRANSPORT, USAGE, Case, closed_port, socket_server, spry, spry_server

ITEM = {"id": 7, "name": "file", "score": 0.5, "active": True, "tags": ["x"], "counts": {}}
BATCH = {"batch": {"items": [ITEM], "stamps": [3, 4]}}


def counting_server(most_calls):
    """Answers `noted` with how many calls its connection has had, and closes that after `most_calls`."""
    def converse(connection):
        with connection.makefile("rb") as requests:
            for count in range(1, most_calls + 1):
                if not (size := requests.read(4)):
                    return
                head = requests.read(int.from_bytes(size, "big"))[4:-1]
                reply = b"\x80\1\0\2" + head + struct.pack(">bhqb", 10, 0, count, 0)
                connection.sendall(struct.pack(">I", len(reply)) + reply)
    return socket_server(converse)


class Session(Case):
    @classmethod
    def setUpClass(cls):
        cls.address = cls.enterClassContext(spry_server("probe-server"))

    def results(self, *arguments):
        return [json.loads(line) for line in self.output("call", *arguments).splitlines()]

    def test_all_calls_take_one_connection_of_a_fleet(self):
        with counting_server(9) as one, counting_server(9) as other:
            self.assertEqual(self.results(f"{one},{other}", "--idl", PROBE, "noted", *["then", "noted"] * 5),
                             [1, 2, 3, 4, 5, 6])

    def test_a_lost_connection_is_not_replaced(self):
        with counting_server(2) as address:
            done = spry("call", address, "--idl", PROBE, "noted", *["then", "noted"] * 3)
        self.assertEqual((done.returncode, done.stdout), (TRANSPORT, "1\n2\n"))
        self.assertIn(f"the session with {address} is lost", done.stderr)

    def test_the_first_failure_ends_it(self):
        done = spry("call", self.address, "ping", "then", "refuse", {"code": 7}, "then", "ping")
        self.assertEqual((done.returncode, done.stdout), (THROWN, 'null\n{"Refused": {"code": 7, "why": "refused"}}\n'))

    def test_arguments_take_parts_of_earlier_results(self):
        results = self.results(
            self.address, "mirror", BATCH,
            "then", "add", {"a": {"$1": "items.0.id"}, "b": {"$1": "stamps.1"}},
            "then", "mirror", {"batch": {"items": [{"$1": "items.0"}], "stamps": [{"$2": ""}]}})
        self.assertEqual(results[1:], [11, {"items": [ITEM], "stamps": [11]}])

    def test_a_part_that_the_result_lacks_stops_the_call(self):
        for text, method, arguments in [("its field blob is not set", "echo", {"data": {"$1": "items.0.blob"}}),
                                        ("no item 2, as there are 2", "note", {"amount": {"$1": "stamps.2"}})]:
            done = spry("call", self.address, "mirror", BATCH, "then", method, arguments)
            self.assertEqual((done.returncode, len(done.stdout.splitlines())), (USAGE, 1))
            self.assertIn(text, done.stderr)

    def test_mistakes_are_found_before_any_call(self):
        with closed_port() as address:
            for text, *rest in [
                    ("name a method after `then`",), ('no method "nope"', "nope"), ("not valid JSON", "add", "{"),
                    ("single quotes", "ping", "{}", "ping"), ("only one", "Probe:ping"),
                    ("does not come before", "note", {"amount": {"$3": ""}}),
                    ("has no result", "note", {"amount": {"$2": ""}}),
                    ('Batch has no field "stamp"; did you mean "stamps"', "note", {"amount": {"$1": "stamp"}}),
                    ('list<i64> has no part "x"', "note", {"amount": {"$1": "stamps.x"}}),
                    ("expected i64, but", "note", {"amount": {"$1": "items.0.name"}})]:
                with self.subTest(text):
                    self.refused(USAGE, text, "call", address, "--idl", PROBE, "mirror", BATCH, "then", "ping", "then",
                                 *rest)
            self.refused(USAGE, "one method", "bench", address, "ping", "then", "ping")


if __name__ == "__main__":
    unittest.main()
