/* The callback pool, and what a shutdown does with calls in flight. */
#include "tests/probe/fixture.h"
#include "tests/probe/results.h"

START_TEST(every_callback_runs_once_on_the_pool) {
    enum {
        CALLS = 1000,
    };
    static Result results[CALLS];
    ck_assert(spry_set_callback_threads(3, NULL));
    g_autoptr(Fixture) fixture = SERVE();
    SpryClient *client = fixture_client(fixture, NULL);
    for (int i = 0; i < CALLS; i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_add_async(client, NULL, i, i, keep_i64, &results[i], NULL));
    }
    spry_client_free(client);
    for (int i = 0; i < CALLS; i++) {
        expect_value(&results[i], 2 * (int64_t)i);
        ck_assert(g_regex_match_simple("^thrift-client-[123]$", results[i].thread, 0, 0));
    }
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_set_callback_threads(4, &error));
    assert_contains(error->message, "has started");
}
END_TEST

START_TEST(variable_sizes_the_pool) {
    g_autoptr(Fixture) fixture = NULL;
    g_setenv("SPRY_CLIENT_POOL_SIZE", _i ? "many" : "1", true);
    fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    for (int i = 0; i < 3; i++) {
        Result result = RESULT;
        g_autoptr(GError) error = NULL;
        ck_assert_int_eq(probe_ping_async(client, NULL, keep_void, &result, &error), !_i);
        if (_i) {
            expect_error(&error, SPRY_ERROR_OPTION, true, "SPRY_CLIENT_POOL_SIZE is \"many\"");
        } else {
            expect_value(&result, 0);
            ck_assert_str_eq(result.thread, "thrift-client-1");
        }
    }
}
END_TEST

START_TEST(call_is_refused_when_its_callback_has_no_place) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryPool) pool =
        spry_pool_new(&SPRY_POOL_OPTIONS(.name = "own", .max_threads = 1, .max_queued = 1), NULL);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.callback_pool = pool));
    Result first = RESULT, second = RESULT, third = RESULT;
    g_autoptr(GError) error = NULL;
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &first, NULL));
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &second, NULL));
    ck_assert(!probe_add_async(client, NULL, 1, 1, keep_i64, &third, &error));
    expect_error(&error, SPRY_ERROR_OVERLOADED, true, "callback pool");

    spry_pool_shutdown(pool); /* The places are kept. */
    latch_open(&fixture->release);
    expect_value(&first, 1);
    expect_value(&second, 1);
    ck_assert_str_eq(first.thread, "own-1");
    ck_assert(probe_ping(client, NULL, NULL));
    ck_assert_uint_eq(fixture->added + latch_count(&third.done), 0);
}
END_TEST

static SpryClient *shared_client;

static void call_again_and_free(const GError *error G_GNUC_UNUSED, void *result) {
    int64_t sum = 0;
    g_autoptr(GError) failure = NULL;
    probe_add(shared_client, NULL, 20, 22, &sum, &failure);
    spry_client_free(shared_client);
    keep_i64(failure, sum, result);
}

START_TEST(callback_on_a_pool_of_one_may_block_and_free_its_client) {
    ck_assert(spry_set_callback_threads(1, NULL));
    g_autoptr(Fixture) fixture = SERVE();
    shared_client = fixture_client(fixture, NULL);
    Result result = RESULT;
    ck_assert(probe_ping_async(shared_client, NULL, call_again_and_free, &result, NULL));
    expect_value(&result, 42);
}
END_TEST

START_TEST(calls_need_no_callback_and_oneways_may_have_one) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    Result written = RESULT;
    int64_t noted;
    ck_assert(probe_note_async(client, NULL, 1, NULL, NULL, NULL));
    ck_assert(probe_fail_async(client, NULL, NULL, NULL, NULL));
    ck_assert(probe_note_async(client, NULL, 2, keep_void, &written, NULL));
    ck_assert(probe_noted(client, NULL, &noted, NULL));
    ck_assert_int_eq(noted, 3);
    expect_value(&written, 0);
}
END_TEST

static void call_downstream(SpryCall *call, int64_t a, int64_t b) {
    Fixture *fixture = spry_call_data(call);
    latch_open(&fixture->started);
    latch_wait(&fixture->release);
    g_autoptr(GError) error = NULL;
    probe_ping(shared_client, NULL, &error);
    probe_add_reply(
        call, error && error->code == SPRY_ERROR_SHUTTING_DOWN && strstr(error->message, "this process") ? -1 : a + b);
}

static bool release_handlers(void *fixture, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    latch_open(&((Fixture *)fixture)->release);
    return true;
}

START_TEST(handlers_keep_their_clients_while_the_server_drains) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(
        spry_server_add(fixture->server, probe_service_new(&(ProbeHandlers){ .add = call_downstream }, fixture), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL), inner = shared_client = fixture_client(fixture, NULL);
    Result result = RESULT;
    ck_assert(probe_add_async(client, NULL, 1, 2, keep_i64, &result, NULL));
    latch_wait(&fixture->started);

    spry_shutdown_add(SPRY_STAGE_ANNOUNCE, release_handlers, fixture, NULL);
    g_autoptr(GError) error = NULL;
    assert_ok(spry_shutdown(20000, &error), error);
    ck_assert_uint_eq(latch_count(&result.done), 1);
    expect_value(&result, 3);
    ck_assert(!probe_ping(inner, NULL, &error));
    expect_error(&error, SPRY_ERROR_SHUTTING_DOWN, true, "this process is shutting down");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_callback_runs_once_on_the_pool);
    tcase_add_loop_test(tests, variable_sizes_the_pool, 0, 2);
    tcase_add_test(tests, call_is_refused_when_its_callback_has_no_place);
    tcase_add_test(tests, callback_on_a_pool_of_one_may_block_and_free_its_client);
    tcase_add_test(tests, calls_need_no_callback_and_oneways_may_have_one);
    tcase_add_test(tests, handlers_keep_their_clients_while_the_server_drains);
}
