/* A service that runs each connection's calls in order, and oneways that outlast their handlers. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#include <spry/metrics.h>
#include <sys/socket.h>

enum {
    CALLS = 1000,
};

#define ONE_AND_ONE "0a 0001 0000000000000001 0a 0002 0000000000000001 00"
#define AMOUNT(index) "0a 0001 000000000000000" #index " 00"

static Fixture *serve(SpryServerOptions options, ProbeHandlers handlers, bool is_ordered) {
    Fixture *fixture = fixture_new(options);
    SpryService *service = probe_service_new(&handlers, fixture);
    if (is_ordered)
        spry_service_set_ordered(service);
    ck_assert(spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);
    return fixture;
}

static void count_calls(const SpryMethodStats *stats, void *count) {
    *(uint64_t *)count += stats->in_flight;
    for (size_t i = 0; i < G_N_ELEMENTS(stats->calls); i++)
        *(uint64_t *)count += stats->calls[i];
}

static uint64_t calls_read(const Fixture *fixture) {
    uint64_t count = 0;
    spry_server_method_stats(fixture->server, count_calls, &count);
    return count;
}

/* Order. */

/* These have no lock, so ThreadSanitizer checks that each handler happens before the next. */
static int64_t next_entry;
static unsigned misplaced;

static void enter(int64_t entry) {
    if (entry % 50 == 0)
        g_usleep(100); /* Gives the next call time to overtake, if it can. */
    misplaced += entry != next_entry++;
}

static void enter_by_add(SpryCall *call, int64_t entry, int64_t unused G_GNUC_UNUSED) {
    probe_add_reply(call, entry); /* The answer does not let the next call start. */
    enter(entry);
}

static void enter_by_note(SpryCall *call G_GNUC_UNUSED, int64_t entry) {
    enter(entry);
}

static void enter_by_echo(SpryCall *call, SpryBytes data) {
    int64_t entry;
    memcpy(&entry, data.data, sizeof entry);
    enter(entry);
    probe_echo_reply(call, (SpryBytes){ 0 });
}

static Latch logged = LATCH;
static atomic_uint failures;

static void on_logged(const GError *error, int64_t result G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    failures += error != NULL;
    latch_open(&logged);
}

static bool log_all(SpryClient *client, const int64_t *entries, size_t count, GError **error) {
    g_autoptr(SpryClient) session = spry_session_new(client);
    for (size_t i = 0; i < count; i++)
        if (!probe_add_async(session, NULL, entries[i], 0, on_logged, NULL, error))
            return false;
    return true;
}

static Fixture *serve_entries(void) {
    ProbeHandlers handlers = { .add = enter_by_add, .note = enter_by_note, .echo = enter_by_echo };
    return serve(SPRY_SERVER_OPTIONS(.workers = 8), handlers, true);
}

START_TEST(a_sessions_calls_run_in_the_order_in_which_they_were_made) {
    g_autoptr(Fixture) fixture = serve_entries();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    int64_t entries[CALLS];
    for (int i = 0; i < CALLS; i++)
        entries[i] = i;
    ck_assert(log_all(client, entries, CALLS, NULL));
    latch_wait_for(&logged, CALLS);
    ck_assert_uint_eq(failures, 0);
    ck_assert_int_eq(next_entry, CALLS);
    ck_assert_uint_eq(misplaced, 0);
}
END_TEST

static const SpryClientOptions transports[] = {
    { .size = sizeof(SpryClientOptions) },
    { .size = sizeof(SpryClientOptions), .transport = SPRY_TRANSPORT_HEADER, .zlib = true },
    { .size = sizeof(SpryClientOptions), .transport = SPRY_TRANSPORT_HTTP },
};

/* Large requests take a slower way on both sides, and a blocking call a quicker one. */
START_TEST(no_kind_of_call_overtakes_another) {
    g_autoptr(Fixture) fixture = serve_entries();
    g_autoptr(SpryClient) client = fixture_client(fixture, &transports[_i]), session = spry_session_new(client);
    static int64_t large[32 << 10];
    int64_t entry = 0;
    while (entry < 100) {
        ck_assert(probe_add_async(session, NULL, entry++, 0, NULL, NULL, NULL));
        large[0] = entry++;
        ck_assert(probe_echo_async(session, NULL, (SpryBytes){ (void *)large, sizeof large }, NULL, NULL, NULL));
        ck_assert(probe_add_async(session, NULL, entry++, 0, NULL, NULL, NULL));
        ck_assert(probe_note_async(session, NULL, entry++, NULL, NULL, NULL));
        ck_assert(probe_add(session, NULL, entry++, 0, NULL, NULL));
    }
    ck_assert_int_eq(next_entry, entry);
    ck_assert_uint_eq(misplaced, 0);
}
END_TEST

/* In one write, so that the server has the second as soon as the first. */
static Peer call_and_then_add(const Fixture *fixture, const char *method, int32_t argument) {
    Peer peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) calls = g_byte_array_new();
    append_call_i32(calls, method, argument);
    append_message(calls, CALL, "add", 9, ONE_AND_ONE);
    peer_send(peer, calls->data, calls->len);
    return peer;
}

START_TEST(a_held_call_holds_up_only_its_own_connection_and_a_drain_runs_the_rest) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(), fixture_handlers, true);
    g_auto(Peer) peer = call_and_then_add(fixture, "block", 1);
    latch_wait(&fixture->started);
    g_auto(Peer) other = peer_connect(fixture->port);
    peer_ping(other);
    ck_assert_uint_eq(calls_read(fixture), 2);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    shutdown(peer, SHUT_WR);
    peer_expect_end(other);
    latch_open(&fixture->release);
    peer_expect_reply(peer, "block", 1);
    peer_expect_reply(peer, "add", 9);
}
END_TEST

START_TEST(a_deferred_call_lets_the_next_one_start) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.run_inline = _i), fixture_handlers, true);
    g_auto(Peer) peer = call_and_then_add(fixture, "later", 0);
    while (!fixture->added)
        sched_yield();
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(peer, "later", 0);
    peer_expect_reply(peer, "add", 9);
}
END_TEST

START_TEST(a_handler_that_has_timed_out_still_holds_up_the_next) {
    use_ideal_clock();
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.task_timeout_ms = 200), fixture_handlers, true);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    peer_send_message(peer, CALL, "add", 9, ONE_AND_ONE);
    g_auto(Peer) other = peer_connect(fixture->port);
    peer_ping(other);
    ck_assert_uint_eq(calls_read(fixture), 2);
    latch_open(&fixture->release);
    peer_expect_reply(peer, "add", 9);
}
END_TEST

/* The replies that come first find the socket closed. */
START_TEST(a_oneway_behind_ordered_calls_runs_although_its_sender_has_gone) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(), fixture_handlers, true);
    Peer peer = call_and_then_add(fixture, "block", 1);
    latch_wait(&fixture->started);
    g_autoptr(GByteArray) rest = g_byte_array_new();
    for (int i = 0; i < 10; i++)
        append_message(rest, CALL, "add", 9, ONE_AND_ONE);
    append_message(rest, ONEWAY, "note", 1, AMOUNT(1));
    peer_send(peer, rest->data, rest->len);
    peer_close(peer);
    latch_open(&fixture->release);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    ck_assert(spry_server_wait(fixture->server, NULL));
    ck_assert_int_eq(fixture->noted, 1);
}
END_TEST

/* Deferred oneways. */

static void keep_note(SpryCall *call, int64_t index) {
    Fixture *fixture = spry_call_data(call);
    spry_call_defer(call);
    fixture->held[index] = call;
    latch_open(&fixture->started);
}

static Fixture *serve_deferring(SpryServerOptions options) {
    ProbeHandlers handlers = fixture_handlers;
    handlers.note = keep_note;
    return serve(options, handlers, false);
}

static void note_deferred(const SpryMethodStats *stats, void *deferred) {
    *(uint64_t *)deferred += stats->deferred;
}

static void await_deferred(const Fixture *fixture, uint64_t count) {
    for (uint64_t deferred = UINT64_MAX; deferred != count; sched_yield()) {
        deferred = 0;
        spry_server_method_stats(fixture->server, note_deferred, &deferred);
    }
}

START_TEST(a_deferred_oneway_holds_its_connection_and_no_worker) {
    g_autoptr(Fixture) fixture =
        serve_deferring(SPRY_SERVER_OPTIONS(.workers = 1, .max_deferred = 1, .run_inline = _i));
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, AMOUNT(0));
    peer_send_message(peer, CALL, "add", 9, ONE_AND_ONE);
    await_deferred(fixture, 1);
    peer_send_message(other, ONEWAY, "note", 1, AMOUNT(1)); /* Over max_deferred, but nobody would hear a refusal. */
    latch_wait_for(&fixture->started, 2);
    spry_call_fail(fixture->held[1], "it was asked to");
    peer_ping(other);
    ck_assert_uint_eq(calls_read(fixture), 3);
    spry_call_end(fixture->held[0]);
    peer_expect_reply(peer, "add", 9);
    await_deferred(fixture, 0);
}
END_TEST

static Latch left = LATCH;

static void note_after(SpryCall *call G_GNUC_UNUSED, SpryResult result, const char *why G_GNUC_UNUSED,
                       void *data G_GNUC_UNUSED) {
    failures += result != SPRY_RESULT_OK;
    latch_open(&left);
}

START_TEST(over_http_it_is_acknowledged_at_its_start_and_intercepted_until_its_end) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = _i));
    ck_assert(
        spry_server_add(fixture->server, probe_service_new(&(ProbeHandlers){ .note = keep_note }, fixture), NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.after = note_after), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP));
    ck_assert(probe_note(client, NULL, 0, NULL));
    latch_wait(&fixture->started);
    await_deferred(fixture, 1);
    ck_assert_uint_eq(latch_count(&left), 0);
    spry_call_end(fixture->held[0]);
    latch_wait(&left);
    ck_assert_uint_eq(failures, 0);
}
END_TEST

START_TEST(a_drain_waits_for_a_deferred_oneway_and_reports_it) {
    g_autoptr(Fixture) fixture = serve_deferring(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, AMOUNT(0));
    latch_wait(&fixture->started);
    spry_server_stop(fixture->server, 20);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_wait(fixture->server, &error));
    assert_contains(error->message, "1 unanswered call");
    spry_call_end(fixture->held[0]);
}
END_TEST

START_TEST(the_task_timeout_ends_the_wait_for_a_deferred_oneway) {
    g_autoptr(Fixture) fixture = serve_deferring(SPRY_SERVER_OPTIONS(.task_timeout_ms = 50));
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, AMOUNT(0));
    latch_wait(&fixture->started);
    peer_send_message(peer, CALL, "missing", 2, "00");
    peer_expect_error(peer, 2, SPRY_EXCEPTION_UNKNOWN_METHOD, "missing");
    ck_assert(spry_call_is_abandoned(fixture->held[0]));
    spry_call_end(fixture->held[0]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_sessions_calls_run_in_the_order_in_which_they_were_made);
    tcase_add_loop_test(tests, no_kind_of_call_overtakes_another, 0, G_N_ELEMENTS(transports));
    tcase_add_test(tests, a_held_call_holds_up_only_its_own_connection_and_a_drain_runs_the_rest);
    tcase_add_loop_test(tests, a_deferred_call_lets_the_next_one_start, 0, 2);
    tcase_add_test(tests, a_handler_that_has_timed_out_still_holds_up_the_next);
    tcase_add_test(tests, a_oneway_behind_ordered_calls_runs_although_its_sender_has_gone);
    tcase_add_loop_test(tests, a_deferred_oneway_holds_its_connection_and_no_worker, 0, 2);
    tcase_add_loop_test(tests, over_http_it_is_acknowledged_at_its_start_and_intercepted_until_its_end, 0, 2);
    tcase_add_test(tests, a_drain_waits_for_a_deferred_oneway_and_reports_it);
    tcase_add_test(tests, the_task_timeout_ends_the_wait_for_a_deferred_oneway);
}
