/* A program's own mistakes, and calls in an unusual order. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include "base/log.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

static void answer_twice(SpryCall *call) {
    probe_ping_reply(call);
    probe_ping_reply(call);
    spry_call_fail(call, "and once more");
}

static void answer_another_method(SpryCall *call) {
    probe_add_reply(call, 1);
}

static void answer_too_much(SpryCall *call) {
    probe_thread_name_reply(call, (SpryStr){ "never read", (size_t)INT32_MAX + 1 });
}

static Fixture *serve_mistakes(void) {
    static const ProbeHandlers handlers = {
        .ping = answer_twice,
        .noted = answer_another_method,
        .thread_name = answer_too_much,
    };
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, NULL), NULL));
    fixture_start(fixture);
    return fixture;
}

static void count_complaint(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED, const char *message,
                            void *complaints) {
    if (strstr(message, "ping was answered twice"))
        latch_open(complaints);
}

START_TEST(wrong_answer_is_dropped_or_becomes_an_error) {
    static Latch complaints = LATCH;
    g_log_set_always_fatal(0);
    g_log_set_handler("spry", G_LOG_LEVEL_CRITICAL, count_complaint, &complaints);
    g_autoptr(Fixture) fixture = serve_mistakes();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    ck_assert(spry_log_wait(30 * SPRY_SECOND));
    ck_assert_uint_eq(latch_count(&complaints), 2);
    peer_send_message(peer, CALL, "noted", 1, "00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "answered noted with a function of add");
    peer_send_message(peer, CALL, "threadName", 2, "00");
    peer_expect_error(peer, 2, SPRY_EXCEPTION_INTERNAL_ERROR, "its answer cannot be encoded");
}
END_TEST

START_TEST(options_without_their_macro_are_refused) {
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_new(&(SpryServerOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_SERVER_OPTIONS");
    ck_assert(!spry_loops_new(&(SpryLoopsOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_LOOPS_OPTIONS");
    ck_assert(!spry_pool_new(&(SpryPoolOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_POOL_OPTIONS");
    ck_assert(!spry_scheduler_new(&(SprySchedulerOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_SCHEDULER_OPTIONS");

    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    ck_assert(!spry_pool_call(pool, &(SpryWork){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_WORK");
    g_autoptr(SpryServer) server = spry_server_new(NULL, NULL);
    ck_assert(!spry_server_intercept(server, &(SpryServerInterceptor){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_SERVER_INTERCEPTOR");
}
END_TEST

START_TEST(options_that_cannot_work_are_named) {
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_loops_new(&SPRY_LOOPS_OPTIONS(.threads = 1000000), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "threads");
    ck_assert(!spry_server_new(&SPRY_SERVER_OPTIONS(.admin_host = "127.0.0.1"), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "set admin_port");
}
END_TEST

START_TEST(server_that_starts_after_its_stop_or_the_shutdown_drains_at_once) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    if (_i)
        ck_assert(spry_shutdown(1000, NULL));
    else
        spry_server_stop(fixture->server, 30000);
    fixture_start(fixture);
    ck_assert(spry_server_wait(fixture->server, NULL));
}
END_TEST

START_TEST(later_stop_cannot_lengthen_the_grace) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    spry_server_stop(fixture->server, 50);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_wait(fixture->server, &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_ABANDONED));
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, wrong_answer_is_dropped_or_becomes_an_error);
    tcase_add_test(tests, options_without_their_macro_are_refused);
    tcase_add_test(tests, options_that_cannot_work_are_named);
    tcase_add_loop_test(tests, server_that_starts_after_its_stop_or_the_shutdown_drains_at_once, 0, 2);
    tcase_add_test(tests, later_stop_cannot_lengthen_the_grace);
}
