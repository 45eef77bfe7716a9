/* Nobody hears that a oneway was refused, so one that has been read runs. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#include <spry/metrics.h>
#include <sys/socket.h>

#define ONE "0a 0001 0000000000000001 00"
#define HELD "0a 0001 ffffffffffffffff 00"

static void send_notes(Peer peer, int count) {
    g_autoptr(GByteArray) notes = g_byte_array_new();
    for (int i = 0; i < count; i++)
        append_message(notes, ONEWAY, "note", i, ONE);
    peer_send(peer, notes->data, notes->len);
}

static SpryServerStats stats_of(const Fixture *fixture) {
    SpryServerStats stats = SPRY_SERVER_STATS;
    spry_server_stats(fixture->server, &stats);
    return stats;
}

static void await_oneways(const Fixture *fixture, uint64_t count) {
    while (stats_of(fixture).oneway_calls < count)
        sched_yield();
}

static Peer hold_a_worker(Fixture *fixture) {
    Peer peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    return peer;
}

static void drain(Fixture *fixture) {
    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    assert_ok(spry_server_wait(fixture->server, &error), error);
}

START_TEST(they_wait_for_a_full_pool_while_calls_are_rejected) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = SPRY_NONE);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture), first = peer_connect(fixture->port),
                        second = peer_connect(fixture->port), caller = peer_connect(fixture->port);
    send_notes(first, 100);
    send_notes(second, 100);
    await_oneways(fixture, 2);
    peer_send_message(caller, CALL, "ping", 1, "00");
    peer_expect_error(caller, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "Server overloaded");
    SpryPoolStats pool = SPRY_POOL_STATS;
    spry_pool_stats(spry_server_pool(fixture->server), &pool);
    ck_assert_uint_eq(pool.queued, 0);
    ck_assert_uint_eq(pool.rejected, 1);

    latch_open(&fixture->release);
    drain(fixture);
    ck_assert_int_eq(fixture->noted, 200);
}
END_TEST

static Latch last_worker_is_taken = LATCH, last_worker_may_go = LATCH;

static void take_last_worker(SpryTask *task G_GNUC_UNUSED) {
    latch_open(&last_worker_is_taken);
    latch_wait(&last_worker_may_go);
}

START_TEST(those_of_a_stuck_method_hold_up_no_other_methods) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.workers = 16, .queue = 4));
    SpryService *other = fixture_service(fixture);
    spry_service_set_name(other, "Other");
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_add(fixture->server, other, NULL));
    fixture_start(fixture);

    Peer peers[15 + 4 + 2 + 1]; /* They run, are queued, are over their share, and call the other service. */
    size_t last = G_N_ELEMENTS(peers) - 1;
    for (size_t i = 0; i <= last; i++)
        peers[i] = peer_connect(fixture->port);
    for (size_t i = 0; i < last; i++)
        peer_send_message(peers[i], ONEWAY, "note", 1, HELD);
    await_oneways(fixture, last);
    latch_wait_for(&fixture->started, 15);
    static SpryTask task = { .run = take_last_worker };
    ck_assert_int_eq(spry_pool_submit(spry_server_pool(fixture->server), &task), SPRY_OK);
    latch_wait(&last_worker_is_taken);

    peer_send_message(peers[last], ONEWAY, "Other:note", 1, HELD);
    await_oneways(fixture, last + 1);
    latch_open(&last_worker_may_go);
    latch_wait_for(&fixture->started, 16);
    latch_open(&fixture->release);
    for (size_t i = 0; i <= last; i++)
        peer_close(peers[i]);
    drain(fixture);
    ck_assert_int_eq(fixture->noted, -(int64_t)G_N_ELEMENTS(peers));
}
END_TEST

START_TEST(no_timeout_ends_their_wait) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue_timeout_ms = _i ? 0 : 500, .task_timeout_ms = _i ? 500 : 0);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture), peer = peer_connect(fixture->port),
                        caller = peer_connect(fixture->port);
    send_notes(peer, 1);
    await_oneways(fixture, 1);
    peer_send_message(caller, CALL, "ping", 1, "00");
    peer_expect_error(caller, 1, SPRY_EXCEPTION_INTERNAL_ERROR, _i ? "timed out" : "queue timeout");
    latch_open(&fixture->release);
    drain(fixture);
    ck_assert_int_eq(fixture->noted, 1);
}
END_TEST

static void send_padded_note(Peer peer, uint32_t padding) {
    g_autofree char *zeroes = g_strnfill(2 * (gsize)padding, '0');
    g_autofree char *fields = g_strdup_printf("0b 0009 %08x %s " ONE, padding, zeroes);
    peer_send_message(peer, ONEWAY, "note", 1, fields);
}

START_TEST(they_wait_for_the_budget_of_bytes_and_pass_it_one_at_a_time) {
    enum {
        SIZE = 60000,
        PEERS = 6
    };
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .max_buffered = _i ? SIZE / 2 : 2 * SIZE);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture);
    for (int i = 0; i < PEERS; i++) {
        g_auto(Peer) peer = peer_connect(fixture->port);
        send_padded_note(peer, SIZE);
    }
    while (stats_of(fixture).received_bytes < (uint64_t)PEERS * SIZE / 2)
        sched_yield();
    ck_assert_uint_le(stats_of(fixture).oneway_calls, 2);
    latch_open(&fixture->release);
    drain(fixture);
    ck_assert_int_eq(fixture->noted, PEERS);
}
END_TEST

/* The last eighth of the budget is free, which would do for its few bytes but not for what they begin. */
START_TEST(large_frame_that_may_be_one_waits_without_holding_up_its_loop) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .io_threads = 1, .max_buffered = 1 << 20);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture), debtor = peer_connect(fixture->port),
                        waiter = peer_connect(fixture->port), bystander = peer_connect(fixture->port);
    send_padded_note(debtor, 950000);
    await_oneways(fixture, 1);
    uint64_t received = stats_of(fixture).received_bytes;
    peer_send(waiter, "\0\1\0\0\x80", 5);
    while (stats_of(fixture).received_bytes < received + 5)
        sched_yield();

    peer_send_message(bystander, CALL, "missing", 1, "00");
    peer_expect_error(bystander, 1, SPRY_EXCEPTION_UNKNOWN_METHOD, "missing");
    shutdown(waiter, SHUT_WR);
    latch_open(&fixture->release);
}
END_TEST

START_TEST(drain_runs_those_that_wait_and_those_that_cross_its_close) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port), idle = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 0, HELD);
    latch_wait(&fixture->started);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    peer_expect_end(idle);
    send_notes(peer, 400);
    peer_expect_end(peer); /* The handler is still held. */
    send_notes(peer, 400);
    peer_send_message(peer, CALL, "add", 1, "00");
    shutdown(peer, SHUT_WR);
    latch_open(&fixture->release);
    drain(fixture);
    ck_assert_int_eq(fixture->noted, 799);
    ck_assert_uint_eq(fixture->added, 0); /* Its caller could not be told. */
}
END_TEST

START_TEST(drain_that_runs_out_of_time_counts_them) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) notes = g_byte_array_new();
    for (int i = 0; i < 5; i++)
        append_message(notes, ONEWAY, "note", i, HELD);
    peer_send(peer, notes->data, notes->len);
    latch_wait(&fixture->started);
    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 20);
    ck_assert(!spry_server_wait(fixture->server, &error));
    assert_contains(error->message, "5 unanswered calls");
    fixture_release_abandoned(fixture);
}
END_TEST

typedef struct {
    SpryClient *client;
    atomic_bool done;
    int64_t sent;
} Sender;

static void *send_until_done(void *data) {
    Sender *sender = data;
    for (; !sender->done && probe_note(sender->client, NULL, 1, NULL); g_usleep(50))
        sender->sent++;
    return NULL;
}

START_TEST(client_that_sends_nothing_else_moves_off_a_draining_server) {
    g_autoptr(Fixture) leaving = SERVE(), staying = SERVE();
    g_autofree char *both = g_strjoin(",", leaving->address, staying->address, NULL);
    g_autoptr(SpryClient) client = spry_client_new(leaving->address, NULL, NULL);
    Sender sender = { .client = client };
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, send_until_done, &sender), 0);
    await_oneways(leaving, 100);
    ck_assert(spry_client_set_servers(client, both, NULL));
    drain(leaving);
    await_oneways(staying, stats_of(staying).oneway_calls + 100);
    sender.done = true;
    pthread_join(thread, NULL);
    spry_client_free(g_steal_pointer(&client));
    drain(staying);
    ck_assert_int_eq(leaving->noted + staying->noted, sender.sent);
}
END_TEST

static void post(Peer peer, const char *body) {
    g_autofree char *request =
        g_strdup_printf("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s", strlen(body), body);
    peer_send(peer, request, strlen(request));
}

static void expect_response(Peer peer, const char *status, const char *text) {
    char response[1024] = "";
    ck_assert_int_gt(recv(peer, response, sizeof response - 1, 0), 0);
    assert_contains(response, status);
    assert_contains(response, text);
}

START_TEST(http_acknowledges_one_when_its_handler_starts) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = SPRY_NONE);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture), peer = peer_connect(fixture->port);
    post(peer, "[1,\"note\",4,0,{\"1\":{\"i64\":-2}}]");
    await_oneways(fixture, 1);
    latch_open(&fixture->release);
    expect_response(peer, "HTTP/1.1 200", "Content-Length: 0");
    ck_assert_int_eq(fixture->noted, 0);
    latch_open(&fixture->release);
    post(peer, "[1,\"noted\",1,0,{}]");
    expect_response(peer, "HTTP/1.1 200", "{\"i64\":-2}");
}
END_TEST

/* After a while the client asks whether this is a server that never responds to a oneway. */
START_TEST(spry_client_waits_for_that_and_goes_on) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = SPRY_NONE);
    g_auto(Peer) holder G_GNUC_UNUSED = hold_a_worker(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP));
    g_autoptr(SpryClient) timer = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP));
    for (int i = 0; i < 3; i++)
        ck_assert(probe_note_async(client, NULL, 1, NULL, NULL, NULL));
    ck_assert(!probe_note(timer, &SPRY_CALL_OPTIONS(.timeout_ms = 400), 0, NULL));
    latch_open(&fixture->release);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 20; i++)
        assert_ok(probe_note(client, NULL, 1, &error), error);
    assert_ok(spry_shutdown(30000, &error), error);
    ck_assert_int_eq(fixture->noted, 23);
}
END_TEST

static bool refuse_all(SpryCall *call G_GNUC_UNUSED, void *refusing, GError **error G_GNUC_UNUSED) {
    return !*(atomic_bool *)refusing;
}

START_TEST(http_says_why_one_does_not_run) {
    atomic_bool refusing = false;
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.before = refuse_all, .data = &refusing),
                                    NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    post(peer, "[1,\"nope\",4,0,{}]");
    expect_response(peer, "HTTP/1.1 404", "Unknown method");
    post(peer, "[1,\"note\",4,0,{\"1\":{\"i64\":x}}]");
    expect_response(peer, "HTTP/1.1 400", "Cannot decode");
    refusing = true;
    post(peer, "[1,\"note\",4,0,{}]");
    expect_response(peer, "HTTP/1.1 403", "an interceptor refused it");
    spry_pool_shutdown(spry_server_pool(fixture->server));
    post(peer, "[1,\"note\",4,0,{}]");
    expect_response(peer, "HTTP/1.1 503", "Server shutting down");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, they_wait_for_a_full_pool_while_calls_are_rejected);
    tcase_add_test(tests, those_of_a_stuck_method_hold_up_no_other_methods);
    tcase_add_loop_test(tests, no_timeout_ends_their_wait, 0, 2);
    tcase_add_loop_test(tests, they_wait_for_the_budget_of_bytes_and_pass_it_one_at_a_time, 0, 2);
    tcase_add_test(tests, large_frame_that_may_be_one_waits_without_holding_up_its_loop);
    tcase_add_test(tests, drain_runs_those_that_wait_and_those_that_cross_its_close);
    tcase_add_test(tests, drain_that_runs_out_of_time_counts_them);
    tcase_add_test(tests, client_that_sends_nothing_else_moves_off_a_draining_server);
    tcase_add_test(tests, http_acknowledges_one_when_its_handler_starts);
    tcase_add_test(tests, spry_client_waits_for_that_and_goes_on);
    tcase_add_test(tests, http_says_why_one_does_not_run);
}
