/* Several calls that end as one. */
#include "tests/probe/fixture.h"
#include "tests/probe/results.h"

#define IN(fan) (&SPRY_CALL_OPTIONS(.fan_out = (fan), .timeout_ms = SPRY_NONE))

static Fixture *first, *second;
static SpryClient *to_first, *to_second;

static void set_up(void) {
    first = SERVE();
    second = SERVE();
    to_first = fixture_client(first, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER));
    to_second = fixture_client(second, &SPRY_CLIENT_OPTIONS(.protocol = SPRY_PROTOCOL_COMPACT));
}

static void tear_down(void) {
    spry_client_free(to_first);
    spry_client_free(to_second);
    fixture_free(first);
    fixture_free(second);
}

static void keep_bytes(const GError *error G_GNUC_UNUSED, SpryBytes result, void *place) {
    *(SpryBytes *)place = result;
}

static void keep_sum(const GError *error G_GNUC_UNUSED, int64_t result, void *place) {
    *(int64_t *)place = result;
}

static bool add_twice(SpryClient *one, SpryClient *other, int64_t sums[2], GError **error) {
    g_autoptr(SpryFanOut) fan_out = spry_fan_out_new();
    SpryCallOptions each = SPRY_CALL_OPTIONS(.fan_out = fan_out);
    probe_add_async(one, &each, 1, 2, keep_sum, &sums[0], NULL);
    probe_add_async(other, &each, 3, 4, keep_sum, &sums[1], NULL);
    return spry_fan_out_run(fan_out, NULL, error);
}

START_TEST(results_live_as_long_as_the_fan_out) {
    int64_t sums[2] = { 0 };
    ck_assert(add_twice(to_first, to_second, sums, NULL) && sums[0] == 3 && sums[1] == 7);

    static const uint8_t data[3000] = { 1, 2, 3 };
    SpryBytes echoes[300];
    g_autoptr(SpryFanOut) fan_out = spry_fan_out_new();
    for (size_t i = 0; i < G_N_ELEMENTS(echoes); i++)
        ck_assert(probe_echo_async(i % 2 ? to_first : to_second, IN(fan_out), (SpryBytes){ data, i * 10 }, keep_bytes,
                                   &echoes[i], NULL));
    ck_assert(probe_note_async(to_first, IN(fan_out), 1, NULL, NULL, NULL));
    ck_assert(spry_fan_out_run(fan_out, NULL, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(echoes); i++)
        ck_assert(echoes[i].len == i * 10 && (!i || memcmp(echoes[i].data, data, i * 10) == 0));
}
END_TEST

static void note_order(const GError *error G_GNUC_UNUSED, int32_t result, void *digits) {
    *(int64_t *)digits = *(int64_t *)digits * 10 + result;
}

START_TEST(callbacks_run_at_the_end_and_in_order) {
    Result end = RESULT;
    int64_t digits = 0;
    SpryFanOut *fan_out = spry_fan_out_new();
    ck_assert(probe_later_async(to_first, IN(fan_out), 0, note_order, &digits, NULL));
    ck_assert(probe_later_async(to_second, IN(fan_out), 0, note_order, &digits, NULL));
    ck_assert(spry_fan_out_run_async(fan_out, NULL, keep_void, &end, NULL));
    spry_fan_out_free(fan_out);
    latch_wait(&first->started);
    latch_wait(&second->started);
    probe_later_reply(second->held[0], 2);
    ck_assert(probe_ping(to_second, NULL, NULL));
    ck_assert(!digits && !latch_count(&end.done));
    probe_later_reply(first->held[0], 1);
    expect_value(&end, 0);
    ck_assert_int_eq(digits, 12);
    assert_contains(end.thread, "thrift-client");
}
END_TEST

START_TEST(an_empty_one_ends_at_once) {
    Result end = RESULT;
    g_autoptr(SpryFanOut) waited = spry_fan_out_new();
    g_autoptr(SpryFanOut) called = spry_fan_out_new();
    ck_assert(spry_fan_out_run(waited, NULL, NULL) && spry_fan_out_run_async(called, NULL, keep_void, &end, NULL));
    expect_value(&end, 0);
    assert_contains(end.thread, "thrift-client");
}
END_TEST

/* The first server's call is never answered in time. */
static SpryFanOut *with_stuck_call(Result *stuck) {
    SpryFanOut *fan_out = spry_fan_out_new();
    ck_assert(probe_block_async(to_first, IN(fan_out), 1, keep_i32, stuck, NULL));
    return fan_out;
}

static void expect_code(Result *result, SpryErrorCode code) {
    latch_wait(&result->done);
    ck_assert(g_error_matches(result->error, SPRY_ERROR, (int)code));
    g_clear_error(&result->error);
}

START_TEST(the_first_failure_cancels_the_rest) {
    Result stuck = RESULT;
    g_autoptr(SpryFanOut) fan_out = with_stuck_call(&stuck);
    g_autoptr(SpryClient) client = fixture_client(second, &SPRY_CLIENT_OPTIONS(.protocol = (SpryProtocol)(_i % 3)));
    ck_assert(_i < 3 ? probe_refuse_async(client, IN(fan_out), 7, NULL, NULL, NULL)
                     : probe_fail_async(client, IN(fan_out), NULL, NULL, NULL));
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_fan_out_run(fan_out, NULL, &error));
    ck_assert_int_eq(error->code, _i < 3 ? SPRY_ERROR_THROWN : SPRY_ERROR_APPLICATION);
    ck_assert(_i == 3 || probe_refuse_catch_refused(error)->code == 7);
    expect_code(&stuck, SPRY_ERROR_CANCELLED);
    latch_open(&first->release);
}
END_TEST

START_TEST(it_can_keep_going) {
    Result stuck = RESULT, end = RESULT;
    g_autoptr(SpryFanOut) fan_out = with_stuck_call(&stuck);
    ck_assert(probe_fail_async(to_second, IN(fan_out), NULL, NULL, NULL));
    ck_assert(spry_fan_out_run_async(fan_out, &SPRY_FAN_OUT_OPTIONS(.keep_going = true), keep_void, &end, NULL));
    ck_assert(probe_ping(to_second, NULL, NULL));
    latch_open(&first->release);
    expect_failure(&end, SPRY_ERROR_APPLICATION, false, "Handler failed");
    expect_value(&stuck, 1);
}
END_TEST

START_TEST(a_deadline_or_a_cancel_ends_it) {
    Result stuck = RESULT, end = RESULT;
    g_autoptr(SpryFanOut) fan_out = with_stuck_call(&stuck);
    ck_assert(spry_fan_out_run_async(fan_out, &SPRY_FAN_OUT_OPTIONS(.timeout_ms = _i ? 0 : 20), keep_void, &end, NULL));
    if (_i)
        spry_fan_out_cancel(fan_out);
    expect_code(&end, _i ? SPRY_ERROR_CANCELLED : SPRY_ERROR_TIMEOUT);
    expect_code(&stuck, _i ? SPRY_ERROR_CANCELLED : SPRY_ERROR_TIMEOUT);
    latch_open(&first->release);
}
END_TEST

START_TEST(a_call_that_cannot_start_keeps_the_others_unsent) {
    Result other = RESULT;
    g_autoptr(SpryFanOut) fan_out = spry_fan_out_new();
    g_autoptr(SpryCanceller) own = spry_canceller_new();
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(to_first, IN(fan_out), &error));
    expect_error(&error, SPRY_ERROR_OPTION, true, "callback form");
    ck_assert(probe_add_async(to_first, IN(fan_out), 1, 2, keep_i64, &other, NULL));
    ck_assert(probe_ping_async(to_second, &SPRY_CALL_OPTIONS(.fan_out = fan_out, .canceller = own), NULL, NULL, NULL));
    ck_assert(!spry_fan_out_run(fan_out, NULL, &error));
    expect_error(&error, SPRY_ERROR_OPTION, true, "no canceller");
    expect_failure(&other, SPRY_ERROR_CANCELLED, true, "cancelled");
}
END_TEST

static void keep_error(SpryRequest *request G_GNUC_UNUSED, const GError *error, void *result) {
    keep_void(error, result);
}

START_TEST(one_that_cannot_run_sends_nothing) {
    Result result = RESULT, after = RESULT;
    ck_assert(spry_client_intercept(to_first, &SPRY_CLIENT_INTERCEPTOR(.after = keep_error, .data = &after), NULL));
    SpryFanOut *fan_out = spry_fan_out_new();
    g_autoptr(GError) error = NULL;
    ck_assert(probe_add_async(to_first, IN(fan_out), 1, 2, keep_i64, &result, NULL));
    ck_assert(spry_shutdown(SPRY_UNLIMITED, NULL));
    ck_assert(!spry_fan_out_run_async(fan_out, NULL, keep_void, &result, &error));
    expect_error(&error, SPRY_ERROR_SHUTTING_DOWN, true, "fan-out");
    spry_fan_out_free(fan_out);
    expect_failure(&after, SPRY_ERROR_CANCELLED, true, "did not run");
    ck_assert(!latch_count(&result.done) && !first->added);
}
END_TEST

static void wait_in_callback(const GError *error G_GNUC_UNUSED, void *result) {
    int64_t sums[2] = { 0 };
    add_twice(to_first, to_second, sums, NULL);
    keep_i64(NULL, sums[0] + sums[1], result);
}

START_TEST(waiting_needs_no_callback_thread) {
    Result result = RESULT;
    ck_assert(spry_set_callback_threads(1, NULL));
    ck_assert(probe_ping_async(to_first, NULL, wait_in_callback, &result, NULL));
    expect_value(&result, 10);
}
END_TEST

static void wait_in_handler(SpryCall *call) {
    g_autoptr(GError) error = NULL;
    if (add_twice(to_first, to_second, (int64_t[2]){ 0 }, &error))
        probe_ping_reply(call);
    else
        spry_call_fail(call, "%s", error->message);
}

START_TEST(an_io_loop_may_not_wait) {
    g_autoptr(Fixture) front = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = true));
    spry_server_add(front->server, probe_service_new(&(ProbeHandlers){ .ping = wait_in_handler }, NULL), NULL);
    fixture_start(front);
    g_autoptr(SpryClient) client = fixture_client(front, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    assert_contains(error->message, "must not block");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, results_live_as_long_as_the_fan_out);
    tcase_add_test(tests, callbacks_run_at_the_end_and_in_order);
    tcase_add_test(tests, an_empty_one_ends_at_once);
    tcase_add_loop_test(tests, the_first_failure_cancels_the_rest, 0, 4);
    tcase_add_test(tests, it_can_keep_going);
    tcase_add_loop_test(tests, a_deadline_or_a_cancel_ends_it, 0, 2);
    tcase_add_test(tests, a_call_that_cannot_start_keeps_the_others_unsent);
    tcase_add_test(tests, one_that_cannot_run_sends_nothing);
    tcase_add_test(tests, waiting_needs_no_callback_thread);
    tcase_add_test(tests, an_io_loop_may_not_wait);
}
