"""THeader's order of replies and deadlines, with frames made by hand."""
import unittest

from harness import ONEWAY, REPLY, Case, add, i32, i64, message, read_theader, theader

ANY_ORDER = 1


def later(millis):
    return message("later", i32(1, millis))


class THeader(Case):
    def test_reply_overtakes_if_the_flag_allows_and_echoes_both_numbers(self):
        peer = self.connect(self.serve())
        peer.sendall(theader(later(50000), [("client_timeout", "50")], flags=ANY_ORDER, sequence=1)
                     + theader(message("absent", seqid=5), flags=ANY_ORDER, sequence=0xfffffffe))
        flags, sequence, reply = read_theader(peer)
        self.assertEqual((flags, sequence, reply.name, reply.seqid), (ANY_ORDER, 0xfffffffe, "absent", 5))
        self.assertEqual(read_theader(peer).sequence, 1)

    def test_reply_without_the_flag_waits_for_all_before_it(self):
        server = self.serve()
        for first_flags in 0, ANY_ORDER:
            peer = self.connect(server)
            peer.sendall(theader(later(50), flags=first_flags, sequence=1) + theader(add(2, 3), sequence=2))
            self.assertEqual([read_theader(peer)[:2] for _ in range(2)], [(first_flags, 1), (0, 2)])

    def test_more_calls_than_the_cap_are_each_answered_once(self):
        peer = self.connect(self.serve())
        peer.sendall(b"".join(theader(later(i % 7), flags=i % 5 and ANY_ORDER, sequence=i) for i in range(600)))
        order = [read_theader(peer).sequence for _ in range(600)]
        self.assertEqual(sorted(order), list(range(600)))
        for i in range(0, 600, 5):
            self.assertLessEqual(set(range(i)), set(order[:order.index(i)]))

    def test_callers_deadline_ends_a_slow_call(self):
        peer = self.connect(self.serve())
        peer.sendall(theader(later(50000), [("client_timeout", "30")]))
        self.assert_error(read_theader(peer).message, "not answered within 30 ms")

    def test_callers_deadline_cannot_extend_the_servers(self):
        peer = self.connect(self.serve("--task-timeout", "30ms"))
        peer.sendall(theader(later(50000), [("client_timeout", "40000")]))
        self.assert_error(read_theader(peer).message, "not answered within 30 ms")

    def test_call_is_not_run_after_its_deadline_and_a_oneway_is(self):
        peer = self.connect(self.serve("--workers", "1"))
        soon = [("client_timeout", "1")]
        peer.sendall(theader(message("block", i32(1, 100))) + theader(message("block", i32(1, 100000)), soon)
                     + theader(message("note", i64(1, 7), kind=ONEWAY), soon) + theader(message("noted")))
        self.assertEqual(read_theader(peer).message.type, REPLY)
        self.assert_error(read_theader(peer).message, "timed out")
        self.assertEqual(read_theader(peer).message.body, i64(0, 7) + b"\0")  # So the only worker is free.

    def test_deadline_that_is_no_positive_number_is_ignored(self):
        peer = self.connect(self.serve())
        for text in "", "0", "-1", "1s", "4294967297", "9" * 30:
            peer.sendall(theader(later(10), [("client_timeout", text)]))
            self.assertEqual(read_theader(peer).message.type, REPLY, text)


if __name__ == "__main__":
    unittest.main()
