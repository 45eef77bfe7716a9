#include "pool/worker.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/probe/trace.h"

static Fixture *serve_traced(SpryServerOptions options, const SpryServerInterceptor *inner) {
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    trace_calls(fixture->server, "a");
    if (inner) {
        ck_assert(spry_server_intercept(fixture->server, inner, NULL));
        trace_calls(fixture->server, "b");
    }
    fixture_start(fixture);
    return fixture;
}

START_TEST(the_first_interceptor_is_the_outermost) {
    g_autoptr(Fixture) fixture = serve_traced(SPRY_SERVER_OPTIONS(.run_inline = _i), &SPRY_SERVER_INTERCEPTOR());
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    expect_trace("<a ping;<b ping;b> ok -;a> ok -;");
}
END_TEST

static const char *const endings[][3] = {
    { "refuse", "00", "<a refuse;a> thrown Refused;" },
    { "fail", "00", "<a fail;a> failed Handler failed: Server overloaded, said another server \xef\xbf\xbd;" },
    { "add", "0a 0001 00",
      "<a add;a> bad_request Cannot decode the arguments of add: the message is truncated, at add_args.a;" },
    { "nope", "00", "" },
};

START_TEST(after_hears_how_the_call_ended) {
    g_autoptr(Fixture) fixture = serve_traced(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, endings[_i][0], 1, endings[_i][1]);
    peer_receive(peer);
    expect_trace(endings[_i][2]);
}
END_TEST

START_TEST(oneway_ends_with_its_handler) {
    g_autoptr(Fixture) fixture = serve_traced(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, "00");
    peer_ping(peer);
    expect_trace("<a note;a> ok -;<a ping;a> ok -;");
}
END_TEST

START_TEST(after_waits_for_a_deferred_answer) {
    g_autoptr(Fixture) fixture = serve_traced(SPRY_SERVER_OPTIONS(.task_timeout_ms = _i ? 500 : 0), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    if (_i)
        peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    expect_trace("<a later;");
    probe_later_reply(fixture->held[0], 0);
    spry_server_free(g_steal_pointer(&fixture->server));
    expect_trace(_i ? "a> timeout The call timed out before it was answered;" : "a> ok -;");
}
END_TEST

static const char user_key;

static bool require_login(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    char *user = spry_connection_data(spry_call_connection(call));
    if (user || g_str_equal(spry_call_method(call), "later"))
        return spry_call_set_local(call, &user_key, user);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "log in before you call %s", spry_call_method(call));
    return false;
}

static void log_in(Fixture *fixture, SpryClient *client, const char *expected_user) {
    Result result = RESULT;
    unsigned before = latch_count(&fixture->started);
    ck_assert(probe_later_async(client, NULL, 0, keep_i32, &result, NULL));
    latch_wait_for(&fixture->started, before + 1);
    SpryCall *call = fixture->held[0];
    ck_assert_pstr_eq(spry_call_local(call, &user_key), expected_user);
    ck_assert_ptr_null(spry_call_local(call, fixture));
    spry_connection_set_data(spry_call_connection(call), (char *)"guest", NULL);
    probe_later_reply(call, 1);
    expect_value(&result, 1);
}

START_TEST(refused_call_is_not_run) {
    g_autoptr(Fixture) fixture = serve_traced(SPRY_SERVER_OPTIONS(), &SPRY_SERVER_INTERCEPTOR(.before = require_login));
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add(client, NULL, 1, 2, NULL, &error));
    expect_error(&error, SPRY_ERROR_APPLICATION, true, "log in before you call add");
    expect_trace("<a add;a> refused The call was not run: log in before you call add;");
    ck_assert_uint_eq(fixture->added, 0);

    log_in(fixture, client, NULL);
    log_in(fixture, client, "guest");
    assert_ok(probe_add(client, NULL, 1, 2, NULL, &error), error);
}
END_TEST

static Latch entered = LATCH, proceed = LATCH, left = LATCH;

static bool wait_to_proceed(SpryCall *call G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    latch_open(&entered);
    latch_wait(&proceed);
    return true;
}

START_TEST(no_handler_starts_once_the_server_is_freed) {
    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    g_autoptr(Fixture) fixture =
        serve_traced(SPRY_SERVER_OPTIONS(.pool = pool), &SPRY_SERVER_INTERCEPTOR(.before = wait_to_proceed));
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "add", 1, "00");
    latch_wait(&entered);
    spry_server_stop(fixture->server, 0);
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    spry_server_free(g_steal_pointer(&fixture->server));

    latch_open(&proceed);
    spry_pool_free(g_steal_pointer(&pool));
    ck_assert_uint_eq(fixture->added, 0);
    expect_trace("<a add;<b add;b> timeout The call timed out before it was answered;"
                 "a> timeout The call timed out before it was answered;");
}
END_TEST

static void defer_then_return(SpryCall *call, int32_t round) {
    fixture_handlers.later(call, 0);
    latch_wait_for(&proceed, (unsigned)round);
    latch_open(&entered);
}

static void count_after(SpryCall *call G_GNUC_UNUSED, SpryResult result G_GNUC_UNUSED, const char *why G_GNUC_UNUSED,
                        void *data G_GNUC_UNUSED) {
    latch_open(&left);
}

/* A worker that has freed its place counts as idle, so an `after` that blocked there would stall the pool. Holding the
 * pool's lock keeps the worker between the handler's return and that point. */
START_TEST(after_never_runs_on_a_worker_that_counts_as_idle) {
    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.pool = pool));
    SpryService *service = probe_service_new(&(ProbeHandlers){ .later = defer_then_return }, fixture);
    ck_assert(spry_server_add(fixture->server, service, NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.after = count_after), NULL));
    fixture_start(fixture);

    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t round = 1; round <= 50; round++) {
        peer_call_i32(peer, "later", round);
        latch_wait_for(&fixture->started, (unsigned)round);
        pthread_mutex_lock(&pool->lock);
        latch_open(&proceed);
        latch_wait_for(&entered, (unsigned)round);
        probe_later_reply(fixture->held[0], round);
        latch_wait_for(&left, (unsigned)round);
        pthread_mutex_unlock(&pool->lock);
        peer_expect_reply(peer, "later", round);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_first_interceptor_is_the_outermost, 0, 2);
    tcase_add_loop_test(tests, after_hears_how_the_call_ended, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, oneway_ends_with_its_handler);
    tcase_add_loop_test(tests, after_waits_for_a_deferred_answer, 0, 2);
    tcase_add_test(tests, refused_call_is_not_run);
    tcase_add_test(tests, no_handler_starts_once_the_server_is_freed);
    tcase_add_test(tests, after_never_runs_on_a_worker_that_counts_as_idle);
}
