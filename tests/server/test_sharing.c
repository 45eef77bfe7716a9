/* What a server does under overload with no settings, seen from its callers' sockets. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#include <netinet/in.h>
#include <spry/metrics.h>
#include <sys/socket.h>

#define INTERNAL SPRY_EXCEPTION_INTERNAL_ERROR

static SpryPoolStats pool_of(const Fixture *fixture) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(spry_server_pool(fixture->server), &stats);
    return stats;
}

static void await_queued(const Fixture *fixture, uint64_t count) {
    while (pool_of(fixture).queued != count)
        sched_yield();
}

static void send_blocks(Peer peer, int32_t count) {
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < count; i++)
        append_message(burst, CALL, "block", i, "08 0001 00000001 00");
    peer_send(peer, burst->data, burst->len);
}

static Peer connect_from_other_host(uint16_t port) {
    Peer peer = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in from = { AF_INET, 0, { htonl(INADDR_LOOPBACK + 1) }, { 0 } };
    struct sockaddr_in to = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    ck_assert_int_eq(bind(peer, (struct sockaddr *)&from, sizeof from), 0);
    ck_assert_int_eq(connect(peer, (struct sockaddr *)&to, sizeof to), 0);
    return peer;
}

START_TEST(stuck_method_leaves_a_worker_unless_that_is_turned_off) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 16, .queue = 4, .no_adaptive = _i);
    g_auto(Peer) stuck = peer_connect(fixture->port), other = peer_connect(fixture->port);
    send_blocks(stuck, 30);
    latch_wait_for(&fixture->started, _i ? 16 : 15);
    await_queued(fixture, 4);
    peer_send_message(other, CALL, "ping", 1, "00");
    if (_i)
        peer_expect_error(other, 1, INTERNAL, "Server overloaded");
    else
        peer_expect_reply(other, "ping", 1);
    latch_open(&fixture->release);
    for (int32_t i = 0; i < 30; i++)
        ck_assert_int_eq(peer_receive(stuck).type, i < 19 + _i ? REPLY : EXCEPTION);
}
END_TEST

START_TEST(longest_line_gives_way_to_another_host_on_any_loop) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 2, .queue = 4, .io_threads = 2);
    g_auto(Peer) greedy = peer_connect(fixture->port), polite = connect_from_other_host(fixture->port);
    send_blocks(greedy, 6);
    latch_wait_for(&fixture->started, 2);
    await_queued(fixture, 4);
    send_blocks(polite, 1);
    while (!pool_of(fixture).rejected)
        sched_yield();
    ck_assert_uint_eq(pool_of(fixture).queued, 4);
    latch_open(&fixture->release);
    peer_expect_reply(polite, "block", 0);
    for (int32_t i = 0; i < 5; i++)
        peer_expect_reply(greedy, "block", i);
    peer_expect_error(greedy, 5, INTERNAL, "Server overloaded: the queue is full, and this method or host");
}
END_TEST

START_TEST(one_worker_keeps_a_hosts_order_across_methods) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) peer = peer_connect(fixture->port);
    send_blocks(peer, 1);
    for (int32_t i = 0; i < 3; i++)
        peer_send_message(peer, CALL, "add", i, "00");
    peer_call_i32(peer, "later", 0);
    await_queued(fixture, 4);
    latch_open(&fixture->release);
    latch_wait_for(&fixture->started, 2);
    ck_assert_uint_eq(fixture->added, 3);
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

/* With many calls, the server has stopped reading the connection. */
START_TEST(calls_of_a_caller_that_has_left_do_not_run) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) holder = peer_connect(fixture->port), leaver = peer_connect(fixture->port);
    send_blocks(holder, 1);
    latch_wait(&fixture->started);
    for (int32_t i = 0; i < (_i & 1 ? 200 : 1); i++)
        peer_send_message(leaver, CALL, "add", i, "00");
    await_queued(fixture, _i & 1 ? 128 : 1);
    if (_i & 2)
        peer_reset(&leaver);
    else
        peer_close(leaver);
    leaver = -1;
    SpryServerStats stats = SPRY_SERVER_STATS;
    do
        spry_server_stats(fixture->server, &stats);
    while (stats.connections > 1);
    latch_open(&fixture->release);
    peer_expect_reply(holder, "block", 0);
    peer_ping(holder);
    ck_assert_uint_eq(fixture->added, 0);
}
END_TEST

START_TEST(caller_that_half_closes_in_the_queue_gets_its_reply_intact) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) holder = peer_connect(fixture->port), peer = peer_connect(fixture->port);
    send_blocks(holder, 1);
    latch_wait(&fixture->started);
    peer_send_message(peer, CALL, "add", 7, "00");
    await_queued(fixture, 1);
    shutdown(peer, SHUT_WR);
    while (recv(peer, &(char){ 0 }, 1, MSG_OOB | MSG_PEEK) != 1)
        sched_yield();
    latch_open(&fixture->release);
    peer_expect_reply(peer, "add", 7);
    peer_expect_end(peer);
}
END_TEST

START_TEST(deferred_calls_are_bounded_by_a_queue_that_was_set) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 5);
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    for (int32_t i = 0; i < 6; i++) {
        peer_call_i32(peer, "later", i);
        latch_wait_for(&fixture->started, (unsigned)i + 1);
    }
    peer_call_i32(other, "later", 6);
    peer_expect_error(other, 6, INTERNAL, "Server overloaded: too many calls of this method await");
    peer_ping(other);
    for (int32_t i = 0; i < 6; i++) {
        probe_later_reply(fixture->held[i], i);
        peer_expect_reply(peer, "later", i);
    }
    peer_call_i32(other, "later", 6);
    latch_wait_for(&fixture->started, 7);
    probe_later_reply(fixture->held[6], 6);
}
END_TEST

START_TEST(deferred_calls_count_by_their_bytes_and_not_against_the_connections_128) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t i = 0; i < MAX_HELD; i++)
        peer_call_i32(peer, "later", i);
    latch_wait_for(&fixture->started, MAX_HELD);
    SpryServerStats stats = SPRY_SERVER_STATS;
    while (stats.buffered_bytes < MAX_HELD * 1000)
        spry_server_stats(fixture->server, &stats);
    for (int32_t i = 0; i < MAX_HELD; i++)
        probe_later_reply(fixture->held[i], i);
}
END_TEST

static void hold_batch(SpryCall *call, const Batch *batch G_GNUC_UNUSED) {
    Fixture *fixture = spry_call_data(call);
    latch_open(&fixture->started);
    latch_wait(&fixture->release);
    probe_mirror_reply(call, &(Batch){ 0 });
}

/* 20 KB that decode to over a megabyte. */
static void send_empty_items(Peer peer) {
    g_autofree char *items = g_strnfill(40000, '0');
    g_autofree char *fields = g_strconcat("0c 0001 0f 0001 0c 00004e20", items, "00 00", NULL);
    peer_send_message(peer, CALL, "mirror", 1, fields);
}

START_TEST(decoded_values_count_against_the_budget_which_one_call_may_exceed) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.max_buffered = 3 << 20));
    const ProbeHandlers handlers = { .ping = fixture_handlers.ping, .mirror = hold_batch };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port),
                 third = peer_connect(fixture->port);
    send_empty_items(first);
    latch_wait(&fixture->started);
    SpryServerStats stats = SPRY_SERVER_STATS;
    spry_server_stats(fixture->server, &stats);
    ck_assert_uint_ge(stats.buffered_bytes, 20000 * sizeof(Item));
    send_empty_items(second);
    latch_wait_for(&fixture->started, 2);
    send_empty_items(third);
    peer_expect_error(third, 1, INTERNAL, "Server overloaded: it is at its limit of buffered bytes");

    latch_open(&fixture->release);
    peer_expect_reply(first, "mirror", 1);
    peer_expect_reply(second, "mirror", 1);
    while (stats.buffered_bytes)
        spry_server_stats(fixture->server, &stats);
    send_empty_items(third);
    peer_expect_reply(third, "mirror", 1);
}
END_TEST

static void reply_hugely(SpryCall *call, SpryBytes data G_GNUC_UNUSED) {
    static const uint8_t huge[1 << 20];
    ((Fixture *)spry_call_data(call))->added++;
    probe_echo_reply(call, (SpryBytes){ huge, sizeof huge });
}

START_TEST(replies_that_wait_count_before_more_are_made) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.workers = 1, .max_buffered = 8 << 20));
    const ProbeHandlers handlers = { .later = fixture_handlers.later, .echo = reply_hugely };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    append_call_i32(burst, "later", 0);
    for (int32_t i = 1; i <= 60; i++)
        append_echo(burst, i, 1);
    peer_send(peer, burst->data, burst->len);
    while (pool_of(fixture).completed < 61)
        sched_yield();
    ck_assert(fixture->added >= 6 && fixture->added <= 9);
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, stuck_method_leaves_a_worker_unless_that_is_turned_off, 0, 2);
    tcase_add_test(tests, longest_line_gives_way_to_another_host_on_any_loop);
    tcase_add_test(tests, one_worker_keeps_a_hosts_order_across_methods);
    tcase_add_loop_test(tests, calls_of_a_caller_that_has_left_do_not_run, 0, 4);
    tcase_add_test(tests, caller_that_half_closes_in_the_queue_gets_its_reply_intact);
    tcase_add_test(tests, deferred_calls_are_bounded_by_a_queue_that_was_set);
    tcase_add_test(tests, deferred_calls_count_by_their_bytes_and_not_against_the_connections_128);
    tcase_add_test(tests, decoded_values_count_against_the_budget_which_one_call_may_exceed);
    tcase_add_test(tests, replies_that_wait_count_before_more_are_made);
}
