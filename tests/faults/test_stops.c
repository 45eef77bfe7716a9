/* A stop comes at each stage of a call: just before the first connect, accept, read or write, then the second, and so
 * on, in server and client alike. */
#include "tests/faults/scenario.h"
#include "tests/probe/fixture.h"

enum {
    STAGES = AT_CONNECT | AT_ACCEPT | AT_RECV | AT_SEND,
    LARGE = 70000,
    GRACE_MS = 30000,
    PLAIN_STAGES = 16, /* The calls of the first way make at least so many. */
};

static Scenario scenario;

static void drain(void) {
    spry_server_stop(scenario.server, GRACE_MS);
}

static void abandon(void) {
    spry_server_stop(scenario.server, 0);
}

static unsigned stop_at_every_stage(void (*stop)(void), int way) {
    capture_warnings();
    unsigned runs_unanswered = 0, failures = 0;
    Plan plan = { STAGES, .act = stop };
    for (bool has_stopped = true; has_stopped; plan.skip++) {
        scenario_begin(&scenario, way);
        inject(plan);
        scenario_call(&scenario, LARGE);
        has_stopped = stop_injecting();
        Totals totals = scenario_end(&scenario);
        runs_unanswered += totals.runs_unanswered;
        failures += totals.failures;
    }
    ck_assert_uint_gt(failures, 0);
    return runs_unanswered;
}

START_TEST(drain_answers_every_call_that_runs) {
    ck_assert_uint_eq(stop_at_every_stage(drain, _i), 0);
}
END_TEST

START_TEST(abandoning_ends_every_call_truthfully) {
    stop_at_every_stage(abandon, _i);
}
END_TEST

static Latch due = LATCH, announced = LATCH;

static bool announce(void *data G_GNUC_UNUSED, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    latch_open(&announced);
    return true;
}

static void begin_shutdown(void) {
    latch_open(&due);
    latch_wait(&announced);
}

static void *shut_down(void *error) {
    latch_wait(&due);
    spry_shutdown(GRACE_MS, error);
    return NULL;
}

/* The hooks run once, so each stage takes a process. */
START_TEST(shutdown_of_the_process_answers_every_call_that_runs) {
    capture_warnings();
    scenario_begin(&scenario, 0);
    spry_shutdown_add(SPRY_STAGE_ANNOUNCE + 1, announce, NULL, NULL);
    g_autoptr(GError) error = NULL;
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, shut_down, &error));
    inject((Plan){ STAGES, .skip = (unsigned)_i, .act = begin_shutdown });
    scenario_call(&scenario, LARGE);
    ck_assert(stop_injecting());
    pthread_join(thread, NULL);
    assert_ok(!error, error);
    ck_assert_uint_eq(scenario_end(&scenario).runs_unanswered, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, drain_answers_every_call_that_runs, 0, SOCKET_WAYS);
    tcase_add_loop_test(tests, abandoning_ends_every_call_truthfully, 0, SOCKET_WAYS);
    tcase_add_loop_test(tests, shutdown_of_the_process_answers_every_call_that_runs, 0, PLAIN_STAGES);
}
