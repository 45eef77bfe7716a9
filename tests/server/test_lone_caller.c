/* After a run of quick calls from one connection, their worker runs the IO loop between them. Nothing else may change.
 */
#include "base/thread.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

static Peer rally(const Fixture *fixture) {
    Peer peer = peer_connect(fixture->port);
    for (int i = 0; i < 300; i++)
        peer_ping(peer);
    return peer;
}

START_TEST(handler_that_blocks_holds_up_no_other_call) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 3);
    g_auto(Peer) peer = rally(fixture);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    peer_call_i32(peer, "block", 2);
    latch_wait_for(&fixture->started, 2);
    g_auto(Peer) other = peer_connect(fixture->port);
    peer_ping(other);

    for (int i = 1; i <= 2; i++) {
        latch_open(&fixture->release);
        peer_expect_reply(peer, "block", i);
    }
}
END_TEST

START_TEST(only_worker_serves_the_other_loop_too) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .io_threads = 2);
    g_auto(Peer) first = rally(fixture), second = rally(fixture);
    for (int i = 0; i < 20; i++)
        for (int k = 0; k < 20; k++)
            peer_ping(i % 2 ? first : second);
}
END_TEST

static char closer[32];

static void note_closer(SpryConnection *connection G_GNUC_UNUSED, void *closed) {
    g_strlcpy(closer, spry_thread_name(), sizeof closer);
    latch_open(closed);
}

START_TEST(on_close_runs_on_the_io_thread) {
    Latch closed = LATCH;
    g_autoptr(Fixture) fixture = SERVE(.on_close = note_closer, .data = &closed);
    for (unsigned i = 1; i <= 5; i++) {
        peer_close(rally(fixture));
        latch_wait_for(&closed, i);
        ck_assert_str_eq(closer, "thrift-io-1");
    }
}
END_TEST

START_TEST(drain_ends_the_connection) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    Peer peer = rally(fixture);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    peer_expect_end(peer);
    peer_close(peer);
    ck_assert(spry_server_wait(fixture->server, NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, handler_that_blocks_holds_up_no_other_call);
    tcase_add_test(tests, only_worker_serves_the_other_loop_too);
    tcase_add_test(tests, on_close_runs_on_the_io_thread);
    tcase_add_test(tests, drain_ends_the_connection);
}
