/* When a deferred call counts as forgotten. The calls and the time are made up. */
#include "tests/support/suite.h"

#include "server/observe/forgotten.h"

#define AT(seconds) ((SpryTime)(1000 + (seconds)) * SPRY_SECOND)

typedef struct {
    SpryTime read_at;
    SpryCallState state;
    SpryTime waited;
} Call;

static bool sample_call(const SpryCall *entry, SpryTime now, SpryCallSample *sample) {
    const Call *call = (const void *)entry;
    *sample = (SpryCallSample){
        .name = { "Feed", "poll" }, .peer = "a:1", .age = now - call->read_at, .state = call->state, .thread_id = 7
    };
    sample->waited = call->waited;
    return true;
}

static SpryServerConfig config;
static SpryStats stats;
static SpryForgotten forgotten;

static void begin(void) {
    config.settings = SPRY_SERVER_OPTIONS(.io_threads = 1, .slow_handler_ms = 5000);
    config.router.by_index = g_ptr_array_new();
    g_ptr_array_add(config.router.by_index, NULL);
    spry_stats_init(&stats, &config);
    stats.tallies->roll.sample = sample_call;
}

static Call *add_call(int read_at, SpryCallState state) {
    Call *call = g_memdup2(&(Call){ .read_at = AT(read_at), .state = state }, sizeof(Call));
    g_queue_push_tail(&stats.tallies->roll.calls, call);
    return call;
}

static void expect_warning(int at, const char *wanted) {
    SprySample sample = { .methods = &(SpryMethodSample){ .deferred = 1 }, .method_count = 1 };
    g_autofree char *warning = spry_forgotten_look(&forgotten, &stats, &sample, AT(at));
    ck_assert_pstr_eq(warning, wanted);
}

#define WARNING(age) "forgotten call: Feed.poll still awaits its answer (from a:1, " age " old, deferred on thread 7)"

START_TEST(each_is_told_once_and_warnings_are_ten_seconds_apart) {
    add_call(0, SPRY_CALL_STATE_RUNNING);
    add_call(0, SPRY_CALL_STATE_DEFERRED);
    for (int read_at = 3; read_at > 0; read_at--)
        add_call(read_at, SPRY_CALL_STATE_DEFERRED);
    expect_warning(4, NULL);
    expect_warning(5, WARNING("5.0 s"));
    expect_warning(14, NULL);
    expect_warning(15, WARNING("14.0 s") ", and so do 2 more");
    expect_warning(100, NULL);
}
END_TEST

START_TEST(long_poll_is_given_twice_its_usual_time) {
    SpryMethodTally *method = spry_tally_add_method(stats.tallies, &(SpryRoute){ .index = 0 });
    spry_histogram_record(&method->handler_time, 30 * SPRY_SECOND);
    add_call(0, SPRY_CALL_STATE_DEFERRED);
    expect_warning(45, NULL);
    expect_warning(61, WARNING("61.0 s"));
}
END_TEST

START_TEST(the_wait_for_its_turn_does_not_count) {
    add_call(0, SPRY_CALL_STATE_DEFERRED)->waited = 20 * SPRY_SECOND;
    expect_warning(24, NULL);
    expect_warning(25, WARNING("25.0 s"));
}
END_TEST

START_TEST(no_limit_means_no_warning) {
    config.settings.slow_handler_ms = SPRY_UNLIMITED;
    add_call(0, SPRY_CALL_STATE_DEFERRED);
    expect_warning(100000, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, begin, NULL);
    tcase_add_test(tests, each_is_told_once_and_warnings_are_ten_seconds_apart);
    tcase_add_test(tests, long_poll_is_given_twice_its_usual_time);
    tcase_add_test(tests, the_wait_for_its_turn_does_not_count);
    tcase_add_test(tests, no_limit_means_no_warning);
}
