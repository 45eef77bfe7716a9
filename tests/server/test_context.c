/* What a handler can learn of its call, and keep on its connection. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#include <arpa/inet.h>

static SpryCall *hold_call(Fixture *fixture, Peer peer, int32_t index) {
    peer_call_i32(peer, "later", index);
    latch_wait_for(&fixture->started, (unsigned)index + 1);
    return fixture->held[index];
}

START_TEST(call_names_its_method_and_peer) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);

    struct sockaddr_in own = { 0 };
    getsockname(peer, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", ntohs(own.sin_port));
    ck_assert_str_eq(spry_connection_peer(spry_call_connection(call)), address);
    ck_assert_str_eq(spry_call_service(call), "Probe");
    ck_assert_str_eq(spry_call_method(call), "later");
    ck_assert_uint_eq(spry_call_time_left(call), SPRY_UNLIMITED);
    ck_assert(!spry_call_is_abandoned(call));
    probe_later_reply(call, 0);
}
END_TEST

START_TEST(arena_lasts_until_a_deferred_answer) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);
    peer_ping(other); /* The only worker has let go of the call. */
    int32_t *numbers = spry_arena_alloc(spry_call_arena(call), 5000, sizeof *numbers);
    numbers[4999] = 7;
    peer_send_echo(other, 1, 20000);
    peer_expect_reply(other, "echo", 1);
    probe_later_reply(call, numbers[4999]);
    ck_assert_str_eq(peer_receive(peer).fields, "0800000000000700");
}
END_TEST

START_TEST(time_left_counts_down_to_one) {
    g_autoptr(Fixture) fixture = SERVE(.task_timeout_ms = _i ? 500 : 50000);
    g_auto(Peer) peer = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);
    if (_i)
        peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    ck_assert_uint_le(spry_call_time_left(call), _i ? 1 : 50000);
    ck_assert_uint_ge(spry_call_time_left(call), _i ? 1 : 2);
    ck_assert_int_eq(spry_call_is_abandoned(call), _i);
    probe_later_reply(call, 0);
}
END_TEST

START_TEST(call_is_abandoned_when_its_caller_leaves) {
    g_autoptr(Fixture) fixture = SERVE();
    Peer peer = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);
    ck_assert(!spry_call_is_abandoned(call));
    if (_i)
        peer_reset(&peer);
    else
        peer_close(peer);
    while (!spry_call_is_abandoned(call))
        sched_yield();
    probe_later_reply(call, 0);
}
END_TEST

static Latch closed = LATCH, released = LATCH;
static atomic_uint opened, closed_with;

static void release_number(void *number) {
    g_free(number);
    latch_open(&released);
}

/* Numbers the connections, and turns the second away. */
static bool number_connection(SpryConnection *connection, void *data G_GNUC_UNUSED) {
    unsigned number = ++opened;
    return spry_connection_set_data(connection, g_memdup2(&number, sizeof number), release_number) && number != 2;
}

static void note_close(SpryConnection *connection, void *latch) {
    closed_with = *(unsigned *)spry_connection_data(connection);
    latch_open(latch);
}

START_TEST(connection_keeps_its_data_until_its_last_call_ends) {
    g_autoptr(Fixture) fixture = SERVE(.on_open = number_connection, .on_close = note_close, .data = &closed);
    Peer peer = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);
    SpryConnection *connection = spry_call_connection(call);
    ck_assert(!spry_connection_set_data(connection, fixture, NULL));
    peer_reset(&peer);

    g_auto(Peer) refused = peer_connect(fixture->port);
    peer_expect_end(refused);
    latch_wait(&released);
    ck_assert_uint_eq(latch_count(&closed), 0);
    ck_assert_uint_eq(*(unsigned *)spry_connection_data(connection), 1);

    probe_later_reply(call, 0);
    latch_wait_for(&released, 2);
    ck_assert_uint_eq(latch_count(&closed), 1);
    ck_assert_uint_eq(closed_with, 1);
}
END_TEST

static void on_backend_reply(const GError *error, int32_t result, void *call) {
    if (error)
        spry_call_fail(call, "%s", error->message);
    else
        probe_later_reply(call, result);
}

static void forward(SpryCall *call, int32_t argument) {
    SpryClient *backend = spry_call_data(call);
    g_autoptr(GError) error = NULL;
    if (!probe_later_async(backend, NULL, argument, on_backend_reply, call, &error))
        spry_call_fail(call, "%s", error->message);
}

START_TEST(forwarded_calls_hold_no_worker) {
    g_autoptr(Fixture) back = SERVE();
    g_autoptr(SpryClient) backend = fixture_client(back, NULL);
    g_autoptr(Fixture) front = fixture_new(SPRY_SERVER_OPTIONS(.workers = 1));
    ck_assert(spry_server_add(front->server, probe_service_new(&(ProbeHandlers){ .later = forward }, backend), NULL));
    fixture_start(front);

    g_auto(Peer) peer = peer_connect(front->port);
    for (int32_t i = 0; i < 50; i++)
        hold_call(back, peer, i);
    spry_call_fail(back->held[0], "the cache is down");
    peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "Handler failed: Handler failed: the cache is down");
    for (int32_t i = 1; i < 50; i++) {
        probe_later_reply(back->held[i], i);
        peer_expect_reply(peer, "later", i);
    }
}
END_TEST

static void close_slowly(SpryConnection *connection G_GNUC_UNUSED, void *latch) {
    g_usleep(10 * 1000); /* Only widens the window in which a free that does not wait is caught. */
    latch_open(latch);
}

START_TEST(free_waits_for_on_close_unless_a_call_is_unanswered) {
    g_autoptr(Fixture) fixture = SERVE(.on_close = close_slowly, .data = &closed, .run_inline = true);
    g_auto(Peer) peer = peer_connect(fixture->port);
    SpryCall *call = hold_call(fixture, peer, 0);
    spry_server_stop(fixture->server, 0);
    peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    ck_assert(!spry_server_wait(fixture->server, NULL));
    if (_i)
        probe_later_reply(call, 0);
    spry_server_free(g_steal_pointer(&fixture->server));
    ck_assert_uint_eq(latch_count(&closed), (unsigned)_i);
    if (!_i)
        probe_later_reply(call, 0);
    latch_wait(&closed);
}
END_TEST

static void hold_oneway(SpryCall *call, int64_t amount G_GNUC_UNUSED) {
    Fixture *fixture = spry_call_data(call);
    fixture_handlers.later(call, 2);
    latch_wait(&fixture->release);
}

START_TEST(oneway_is_not_abandoned_when_its_caller_leaves) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    const ProbeHandlers handlers = { .later = fixture_handlers.later, .note = hold_oneway };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    Peer peer = peer_connect(fixture->port);
    SpryCall *first = hold_call(fixture, peer, 0), *second = hold_call(fixture, peer, 1);
    peer_send_message(peer, ONEWAY, "note", 2, "00");
    latch_wait_for(&fixture->started, 3);
    peer_reset(&peer);

    probe_later_reply(first, 0); /* Writing finds the reset. */
    while (!spry_call_is_abandoned(second))
        sched_yield();
    ck_assert(!spry_call_is_abandoned(fixture->held[2]));
    probe_later_reply(second, 1);
    latch_open(&fixture->release);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, call_names_its_method_and_peer);
    tcase_add_test(tests, arena_lasts_until_a_deferred_answer);
    tcase_add_loop_test(tests, time_left_counts_down_to_one, 0, 2);
    tcase_add_loop_test(tests, call_is_abandoned_when_its_caller_leaves, 0, 2);
    tcase_add_test(tests, connection_keeps_its_data_until_its_last_call_ends);
    tcase_add_test(tests, forwarded_calls_hold_no_worker);
    tcase_add_loop_test(tests, free_waits_for_on_close_unless_a_call_is_unanswered, 0, 2);
    tcase_add_test(tests, oneway_is_not_abandoned_when_its_caller_leaves);
}
