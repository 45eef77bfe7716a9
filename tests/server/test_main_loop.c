/* Handlers and callbacks in a GLib main loop, and the ways in which such a program stops. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <signal.h>
#include <spry/metrics.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define run_until(condition)                                                                                           \
    while (!(condition))                                                                                               \
    g_main_context_iteration(NULL, true)

static pthread_t main_thread;
static atomic_uint strays; /* What has run on another thread. */

static void check_thread(void) {
    strays += !pthread_equal(pthread_self(), main_thread);
}

static gboolean answer_later(void *call) {
    probe_later_reply(call, 7);
    return G_SOURCE_REMOVE;
}

static void later_by_timer(SpryCall *call, int32_t millis) {
    check_thread();
    g_timeout_add((guint)millis, answer_later, call);
    latch_open(&((Fixture *)spry_call_data(call))->started);
}

static void add_on_main_thread(SpryCall *call, int64_t a, int64_t b) {
    check_thread();
    fixture_handlers.add(call, a, b);
}

static void exit_in_handler(SpryCall *call) {
    probe_fail_reply(call);
    exit(3);
}

static SpryPool *new_main_pool(uint32_t max_queued) {
    main_thread = pthread_self();
    return spry_pool_new(&SPRY_POOL_OPTIONS(.context = g_main_context_default(), .max_queued = max_queued), NULL);
}

static Fixture *serve(SpryServerOptions options) {
    ProbeHandlers handlers = fixture_handlers;
    handlers.later = later_by_timer;
    handlers.add = add_on_main_thread;
    handlers.fail = exit_in_handler;
    Fixture *fixture = fixture_new(options);
    spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL);
    spry_server_start(fixture->server, NULL);
    fixture->port = spry_server_port(fixture->server);
    fixture->address = g_strdup(spry_server_address(fixture->server));
    return fixture;
}

static void await_queued(SpryPool *pool, uint64_t count) {
    while (stats_of(pool).queued < count)
        sched_yield();
}

static void keep_sum(const GError *error, int64_t sum, void *result) {
    check_thread();
    keep_i64(error, sum, result);
}

START_TEST(handlers_and_callbacks_run_in_the_loop) {
    g_autoptr(SpryPool) pool = new_main_pool(0);
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.pool = pool));
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.callback_pool = pool));
    for (int i = 0; i < 200; i++) {
        Result result = RESULT;
        ck_assert(probe_add_async(client, NULL, i, 1, keep_sum, &result, NULL));
        run_until(latch_count(&result.done));
        expect_value(&result, i + 1);
    }
    ck_assert_uint_eq(strays, 0);
}
END_TEST

START_TEST(a_busy_loop_has_calls_rejected_at_once_and_late_ones_never_run) {
    g_autoptr(SpryPool) pool = new_main_pool(1);
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.pool = pool));
    g_autoptr(Fixture) hasty = serve(SPRY_SERVER_OPTIONS(.pool = pool, .queue_timeout_ms = 10));
    g_auto(Peer) late = peer_connect(hasty->port), waiting = peer_connect(fixture->port);
    peer_call_i32(late, "block", 0);
    peer_expect_error(late, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "queue timeout");

    Peer leaving = peer_connect(fixture->port);
    peer_call_i32(leaving, "block", 0);
    await_queued(pool, 1);
    peer_reset(&leaving);
    while (stats_of(pool).queued)
        sched_yield();

    peer_call_i32(waiting, "block", 0);
    peer_call_i32(waiting, "block", 0);
    await_queued(pool, 2);
    g_auto(Peer) extra = peer_connect(fixture->port);
    peer_call_i32(extra, "block", 0);
    peer_expect_error(extra, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "Server overloaded");

    run_until(!stats_of(pool).queued);
    peer_expect_reply(waiting, "block", 0);
    peer_expect_reply(waiting, "block", 0);
    ck_assert_uint_eq(latch_count(&fixture->started), 2);
    ck_assert_uint_eq(latch_count(&hasty->started), 0);
}
END_TEST

START_TEST(a_loop_that_is_busy_with_other_work_is_diagnosed) {
    g_autoptr(SpryPool) pool = new_main_pool(0);
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.pool = pool));
    capture_warnings();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 0);
    g_autofree char *text = NULL;
    while (spry_server_diagnose(fixture->server, NULL) == SPRY_CONDITION_CLEAR)
        g_usleep(10 * 1000);
    spry_server_diagnose(fixture->server, &text);
    assert_contains(text, "pool saturated: 1 of 1 worker is busy, and no call is finishing");
}
END_TEST

static bool do_nothing(SpryFuture *future G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return true;
}

static void count_calls_inside(SpryCall *call) {
    Fixture *fixture = spry_call_data(call);
    g_autoptr(SpryFuture) last = spry_pool_call(spry_server_pool(fixture->server), &SPRY_WORK(.run = do_nothing), NULL);
    spry_future_wait(last, SPRY_UNLIMITED, NULL);
    probe_noted_reply(call, spry_call_current() == call ? latch_count(&fixture->started) : 0);
}

START_TEST(a_handler_keeps_its_call_while_others_run_inside_its_wait) {
    g_autoptr(SpryPool) pool = new_main_pool(0);
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.pool = pool));
    ProbeHandlers handlers = { .noted = count_calls_inside, .block = fixture_handlers.block };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "noted", 1, "00");
    peer_call_i32(peer, "block", 0);
    await_queued(pool, 2);
    run_until(!stats_of(pool).queued);
    Message reply = peer_receive(peer);
    ck_assert_str_eq(reply.fields, "0a0000000000000000000100");
}
END_TEST

static Latch stopped = LATCH;
static GError *stop_error;

static void free_when_stopped(const GError *error, void *fixture) {
    check_thread();
    stop_error = error ? g_error_copy(error) : NULL;
    fixture_free(fixture);
    latch_open(&stopped);
}

/* The handlers run on workers here, and hand their calls to the loop. */
START_TEST(stopping_does_not_block_and_calls_back_after_the_last_answer) {
    main_thread = pthread_self();
    Fixture *fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    spry_server_stop_async(fixture->server, SPRY_UNLIMITED, free_when_stopped, fixture);
    g_timeout_add(30, answer_later, fixture->held[0]);
    run_until(latch_count(&stopped));
    ck_assert_ptr_null(stop_error);
    ck_assert_uint_eq(strays, 0);
    peer_expect_reply(peer, "later", 0);
}
END_TEST

START_TEST(its_callback_hears_what_was_abandoned) {
    Fixture *fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    SpryCall *forgotten = fixture->held[0];
    spry_server_stop_async(fixture->server, 10, free_when_stopped, fixture);
    run_until(latch_count(&stopped));
    ck_assert(g_error_matches(stop_error, SPRY_ERROR, SPRY_ERROR_ABANDONED));
    assert_contains(stop_error->message, "1 unanswered call");
    g_clear_error(&stop_error);
    answer_later(forgotten);
}
END_TEST

static void free_server(Fixture *fixture) {
    spry_server_free(g_steal_pointer(&fixture->server));
}

static void shut_down(Fixture *fixture G_GNUC_UNUSED) {
    ck_assert(spry_shutdown(SPRY_UNLIMITED, NULL));
}

static void run_until_signal(Fixture *fixture) {
    ck_assert(spry_shutdown_on_signals(SPRY_UNLIMITED, NULL));
    raise(SIGTERM);
    ck_assert(spry_server_run(fixture->server, NULL));
}

static void (*const endings[])(Fixture *fixture) = { free_server, shut_down, run_until_signal };

START_TEST(a_program_that_has_quit_its_loop_loses_no_call) {
    g_autoptr(SpryPool) pool = new_main_pool(0);
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.pool = pool));
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 20);
    run_until(latch_count(&fixture->started));
    peer_call_i32(peer, "later", 1);
    await_queued(pool, 1);
    endings[_i](fixture);
    peer_expect_reply(peer, "later", 20);
    peer_expect_reply(peer, "later", 1);
    ck_assert_uint_eq(strays, 0);
}
END_TEST

static void print_sum(const GError *error, int64_t sum, void *data G_GNUC_UNUSED) {
    check_thread();
    printf("%s %d, %u strays", error ? error->message : "sum", (int)sum, strays);
}

static SpryPool *main_pool;
static Fixture *main_fixture;
static SpryClient *main_client;

static void start_program(void) {
    main_pool = new_main_pool(0);
    main_fixture = serve(SPRY_SERVER_OPTIONS(.pool = main_pool));
    main_client = spry_client_new(main_fixture->address, &SPRY_CLIENT_OPTIONS(.callback_pool = main_pool), NULL);
}

static int return_with_a_call_queued(void) {
    start_program();
    probe_add_async(main_client, NULL, 2, 3, print_sum, NULL, NULL);
    await_queued(main_pool, 1);
    return 3;
}

static int exit_from_a_handler_with_a_call_queued(void) {
    start_program();
    probe_fail_async(main_client, NULL, NULL, NULL, NULL);
    await_queued(main_pool, 1);
    probe_add_async(main_client, NULL, 2, 3, print_sum, NULL, NULL);
    await_queued(main_pool, 2);
    run_until(false);
    return 0;
}

START_TEST(exit_runs_what_is_queued_on_the_loops_thread) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(_i ? exit_from_a_handler_with_a_call_queued : return_with_a_call_queued, &output), 3);
    ck_assert_str_eq(output, "sum 5, 0 strays");
}
END_TEST

static void exit_in_callback(const GError *error G_GNUC_UNUSED, int64_t sum G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    exit(3);
}

static int exit_from_each_callback(void) {
    main_pool = new_main_pool(0);
    main_fixture = SERVE();
    main_client = spry_client_new(main_fixture->address, &SPRY_CLIENT_OPTIONS(.callback_pool = main_pool), NULL);
    for (int i = 0; i < 2; i++)
        probe_add_async(main_client, NULL, 2, 3, exit_in_callback, NULL, NULL);
    await_queued(main_pool, 2);
    run_until(false);
    return 0;
}

static int exit_inside_the_wait_of_another_handler(void) {
    main_pool = new_main_pool(0);
    main_fixture = fixture_new(SPRY_SERVER_OPTIONS(.pool = main_pool));
    ProbeHandlers handlers = { .noted = count_calls_inside, .fail = exit_in_handler };
    spry_server_add(main_fixture->server, probe_service_new(&handlers, main_fixture), NULL);
    spry_server_start(main_fixture->server, NULL);
    main_client = spry_client_new(spry_server_address(main_fixture->server), NULL, NULL);
    probe_noted_async(main_client, NULL, NULL, NULL, NULL);
    await_queued(main_pool, 1);
    probe_fail_async(main_client, NULL, NULL, NULL, NULL);
    await_queued(main_pool, 2);
    run_until(false);
    return 0;
}

/* An exit that waits in vain says so. */
START_TEST(exit_waits_for_no_task_that_it_runs_inside) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(_i ? exit_inside_the_wait_of_another_handler : exit_from_each_callback, &output), 3);
    ck_assert_str_eq(output, "");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, handlers_and_callbacks_run_in_the_loop);
    tcase_add_test(tests, a_busy_loop_has_calls_rejected_at_once_and_late_ones_never_run);
    tcase_add_test(tests, a_loop_that_is_busy_with_other_work_is_diagnosed);
    tcase_add_test(tests, a_handler_keeps_its_call_while_others_run_inside_its_wait);
    tcase_add_test(tests, stopping_does_not_block_and_calls_back_after_the_last_answer);
    tcase_add_test(tests, its_callback_hears_what_was_abandoned);
    tcase_add_loop_test(tests, a_program_that_has_quit_its_loop_loses_no_call, 0, G_N_ELEMENTS(endings));
    tcase_add_loop_test(tests, exit_runs_what_is_queued_on_the_loops_thread, 0, 2);
    tcase_add_loop_test(tests, exit_waits_for_no_task_that_it_runs_inside, 0, 2);
}
