/* A full pool, timeouts, and the caps on what a peer can make the server hold. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/usage.h"

#include <poll.h>
#include <sys/socket.h>

#define INTERNAL SPRY_EXCEPTION_INTERNAL_ERROR

static int64_t ms_since(int64_t start) {
    return (g_get_monotonic_time() - start) / 1000;
}

START_TEST(pool_admits_exactly_workers_plus_queue) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 2, .queue = 3);
    g_auto(Peer) busy = peer_connect(fixture->port), late = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < 7; i++)
        append_message(burst, CALL, "block", i, "08 0001 00000001 00");
    peer_send(busy, burst->data, burst->len);
    latch_wait_for(&fixture->started, 2);

    peer_send_message(late, CALL, "block", 2, "08 0001 00000001 00");
    Message refusal = peer_expect_error(late, 2, INTERNAL, "");
    ck_assert(g_str_has_prefix(refusal.text, "Server overloaded"));

    latch_open(&fixture->release);
    for (int32_t i = 0; i < 5; i++)
        peer_expect_reply(busy, "block", i);
    for (int32_t i = 5; i < 7; i++)
        peer_expect_error(busy, i, INTERNAL, "Server overloaded");
    ck_assert_uint_eq(latch_count(&fixture->started), 5);
    peer_ping(late);
}
END_TEST

START_TEST(lone_caller_of_a_hand_off_pool_is_never_rejected) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = SPRY_NONE);
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (unsigned i = 0; i < repeats(100000); i++)
        peer_ping(peer);
}
END_TEST

START_TEST(call_past_the_queue_timeout_is_not_run) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue_timeout_ms = 200);
    g_auto(Peer) busy = peer_connect(fixture->port), queued = peer_connect(fixture->port);
    peer_call_i32(busy, "block", 1);
    latch_wait(&fixture->started);
    int64_t start = g_get_monotonic_time();
    peer_send_message(queued, CALL, "add", 2, "00");
    peer_expect_error(queued, 2, INTERNAL, "queue timeout");
    ck_assert_int_ge(ms_since(start), 200);

    latch_open(&fixture->release);
    peer_expect_reply(busy, "block", 1);
    peer_ping(queued);
    ck_assert_uint_eq(fixture->added, 0);
}
END_TEST

START_TEST(answer_past_the_task_timeout_is_dropped) {
    g_autoptr(Fixture) fixture = SERVE(.task_timeout_ms = 300);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    peer_call_i32(peer, "block", 1);
    latch_wait_for(&fixture->started, 2);
    peer_expect_error(peer, 0, INTERNAL, "timed out");
    peer_expect_error(peer, 1, INTERNAL, "timed out");
    probe_later_reply(fixture->held[0], 0);
    latch_open(&fixture->release);
    peer_ping(peer);
}
END_TEST

START_TEST(idle_connection_is_closed_but_not_a_busy_one) {
    g_autoptr(Fixture) fixture = SERVE(.idle_timeout_ms = 300);
    g_auto(Peer) busy = peer_connect(fixture->port);
    peer_call_i32(busy, "later", 0);
    latch_wait(&fixture->started);

    int64_t start = g_get_monotonic_time();
    g_auto(Peer) idle = peer_connect(fixture->port);
    peer_expect_end(idle);
    ck_assert_int_ge(ms_since(start), 300);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(busy, "later", 0);
}
END_TEST

START_TEST(half_sent_messages_hold_no_worker_and_time_out) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .read_timeout_ms = 100);
    Peer stalled[4];
    for (size_t i = 0; i < G_N_ELEMENTS(stalled); i++) {
        stalled[i] = peer_connect(fixture->port);
        peer_send_hex(stalled[i], "00000020 8001");
    }
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    for (size_t i = 0; i < G_N_ELEMENTS(stalled); i++) {
        peer_expect_end(stalled[i]);
        peer_close(stalled[i]);
    }
    g_autofree char *log = await_warnings();
    assert_contains(log, "did not arrive in full");
    peer_ping(peer);
}
END_TEST

START_TEST(reader_that_takes_nothing_is_closed) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.read_timeout_ms = 500);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_echo(peer, 1, 16 << 20);
    g_autofree char *log = await_warnings();
    assert_contains(log, "took none of its replies");
}
END_TEST

START_TEST(connections_over_the_limit_are_closed) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.max_connections = 2);
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port),
                 third = peer_connect(fixture->port);
    peer_expect_end(third);
    peer_ping(first);
    peer_ping(second);
    g_autofree char *log = await_warnings();
    assert_contains(log, "limit of 2 connections");
}
END_TEST

START_TEST(connection_is_not_read_past_128_calls) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) greedy = peer_connect(fixture->port), other = peer_connect(fixture->port);
    for (int32_t i = 0; i < 140; i++)
        peer_call_i32(greedy, "block", 1);
    latch_wait_for(&fixture->started, 128);
    peer_ping(other); /* The loop gets to this after whatever it had read. */
    SpryPoolStats pool = SPRY_POOL_STATS;
    spry_pool_stats(spry_server_pool(fixture->server), &pool);
    ck_assert_uint_eq(pool.submitted, 129);

    latch_open(&fixture->release);
    for (int32_t i = 0; i < 140; i++)
        peer_expect_reply(greedy, "block", 1);
}
END_TEST

START_TEST(client_that_never_reads_is_pushed_back) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) greedy = peer_connect(fixture->port), other = peer_connect(fixture->port);
    g_autoptr(GByteArray) request = g_byte_array_new();
    append_echo(request, 1, 256 << 10);

    size_t sent = 0;
    while (poll(&(struct pollfd){ .fd = greedy, .events = POLLOUT }, 1, 300) == 1) {
        size_t at = sent % request->len;
        ssize_t taken = send(greedy, request->data + at, request->len - at, MSG_DONTWAIT);
        sent += (size_t)MAX(taken, 0);
        ck_assert_uint_lt(sent, 128 << 20); /* Most of it is the kernel's buffers. */
    }
    peer_ping(other);
    for (size_t i = 0; i < sent / request->len; i++)
        peer_expect_reply(greedy, "echo", 1);
}
END_TEST

START_TEST(message_limit_counts_each_message) {
    g_autoptr(Fixture) fixture = SERVE(.max_message = 1024, .max_buffered = 64 << 10);
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t i = 0; i < 200; i++) {
        peer_send_message(peer, ONEWAY, "note", i, "00");
        peer_send_echo(peer, i, 1000); /* Exactly 1024 bytes. */
        peer_expect_reply(peer, "echo", i);
    }
}
END_TEST

START_TEST(request_over_the_byte_budget_is_refused_in_place) {
    g_autoptr(Fixture) fixture = SERVE(.max_buffered = 1 << 20);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_echo(peer, 1, 2 << 20);
    peer_expect_error(peer, 1, INTERNAL, "Server overloaded");
    peer_send_echo(peer, 2, 512 << 10);
    peer_expect_reply(peer, "echo", 2);
}
END_TEST

START_TEST(timed_out_calls_count_against_the_byte_budget) {
    g_autoptr(Fixture) fixture = SERVE(.max_buffered = 16 << 10, .task_timeout_ms = 20);
    g_auto(Peer) peer = peer_connect(fixture->port);
    int32_t calls = 0;
    for (;; calls++) {
        ck_assert_int_lt(calls, MAX_HELD);
        peer_call_i32(peer, "later", calls);
        if (strstr(peer_receive(peer).text, "limit of buffered bytes"))
            break;
    }
    spry_server_free(g_steal_pointer(&fixture->server)); /* No handler runs after this. */
    for (int32_t i = 0; i < calls; i++)
        if (fixture->held[i])
            probe_later_reply(fixture->held[i], i);
}
END_TEST

enum {
    KEYS = 20000,
};

/* Answers with what the server held before and after its searches. */
static void search_counts(SpryCall *call, const Batch *batch) {
    int64_t held[2] = { (int64_t)fixture_buffered(spry_call_data(call)) };
    for (int i = 0; i < 10; i++)
        spry_str_i32_map_find(&batch->items.items->counts, SPRY_STR("7"));
    held[1] = (int64_t)fixture_buffered(spry_call_data(call));
    probe_mirror_reply(call, &(Batch){ .stamps = { held, 2 } });
}

/* Inline, so that the loop counts nothing else meanwhile. */
START_TEST(index_counts_against_the_byte_budget_until_its_call_ends) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    SpryService *service = probe_service_new(&(ProbeHandlers){ .mirror = search_counts }, fixture);
    ck_assert(spry_service_set_inline(service, "mirror", NULL) && spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(SpryArena) arena = spry_arena_new();
    Item item = ITEM_INIT;
    for (int32_t i = 0; i < KEYS; i++)
        g_assert_true(spry_str_i32_map_put(&item.counts, spry_str_printf(arena, "%d", i), i, arena));

    Batch held;
    ck_assert(probe_mirror(client, NULL, &(Batch){ .items = { &item, 1 } }, arena, &held, NULL));
    ck_assert_int_gt(held.stamps.items[1] - held.stamps.items[0], 10LL * KEYS);
    while (fixture_buffered(fixture))
        sched_yield();
}
END_TEST

START_TEST(decoded_size_is_limited) {
    g_autoptr(Fixture) fixture = SERVE(.max_decoded = 256);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "mirror", 1, "0c 0001 0f 0001 0c 00000008 0000000000000000 00 00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_PROTOCOL_ERROR, "decoded size");
    peer_ping(peer);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, pool_admits_exactly_workers_plus_queue);
    tcase_add_test(tests, lone_caller_of_a_hand_off_pool_is_never_rejected);
    tcase_add_test(tests, call_past_the_queue_timeout_is_not_run);
    tcase_add_test(tests, answer_past_the_task_timeout_is_dropped);
    tcase_add_test(tests, idle_connection_is_closed_but_not_a_busy_one);
    tcase_add_test(tests, half_sent_messages_hold_no_worker_and_time_out);
    tcase_add_test(tests, reader_that_takes_nothing_is_closed);
    tcase_add_test(tests, connections_over_the_limit_are_closed);
    tcase_add_test(tests, connection_is_not_read_past_128_calls);
    tcase_add_test(tests, client_that_never_reads_is_pushed_back);
    tcase_add_test(tests, message_limit_counts_each_message);
    tcase_add_test(tests, request_over_the_byte_budget_is_refused_in_place);
    tcase_add_test(tests, timed_out_calls_count_against_the_byte_budget);
    tcase_add_test(tests, index_counts_against_the_byte_budget_until_its_call_ends);
    tcase_add_test(tests, decoded_size_is_limited);
}
