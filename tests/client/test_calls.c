/* Blocking and callback calls to a real server. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

START_TEST(values_come_back_equal) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(
        fixture, &SPRY_CLIENT_OPTIONS(.protocol = (SpryProtocol)(_i % 2), .service = _i / 2 ? "Probe" : NULL));
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    const Item item = {
        .id = INT64_MIN,
        .name = SPRY_STR("naïve"),
        .tags = { (SpryStr[]){ SPRY_STR("a"), SPRY_STR("") }, 2 },
        .counts = { (SpryStrI32Entry[]){ { SPRY_STR("n"), -1 } }, 1 },
        .blob = { (const uint8_t *)"\0\1", 2 },
        .has_blob = true,
    };
    Batch copy;
    int64_t sum;
    assert_ok(probe_mirror(client, NULL, &(Batch){ .items = { &item, 1 } }, arena, &copy, &error), error);
    assert_ok(probe_add(client, NULL, 2, 3, &sum, &error), error);
    assert_ok(probe_ping(client, NULL, &error), error);
    assert_ok(probe_note(client, NULL, 4, &error), error);

    ck_assert_int_eq(sum, 5);
    ck_assert_uint_eq(copy.items.len, 1);
    ck_assert_int_eq(copy.items.items->id, INT64_MIN);
    ck_assert_str_eq(copy.items.items->name.data, "naïve");
    ck_assert_uint_eq(copy.items.items->tags.len, 2);
    ck_assert_int_eq(copy.items.items->counts.entries->value, -1);
    ck_assert_mem_eq(copy.items.items->blob.data, "\0\1", 2);
    assert_ok(probe_noted(client, NULL, &sum, &error), error);
    ck_assert_int_eq(sum, 4);
}
END_TEST

START_TEST(large_result_lives_in_the_arena) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autofree char *text = g_strnfill(8 << 20, 'x');
    SpryBytes copy;
    ck_assert(probe_echo(client, NULL, (SpryBytes){ (uint8_t *)text, 8 << 20 }, arena, &copy, NULL));
    spry_client_free(g_steal_pointer(&client));
    ck_assert_uint_eq(copy.len, 8 << 20);
    ck_assert(memcmp(copy.data, text, copy.len) == 0);
}
END_TEST

START_TEST(declared_exception_lives_in_the_error_and_its_copies) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_refuse(client, NULL, 7, &error));
    g_autoptr(GError) copy = g_error_copy(error);
    expect_error(&error, SPRY_ERROR_THROWN, false, "Refused");
    ck_assert_int_eq(probe_refuse_catch_refused(copy)->code, 7);
    ck_assert_str_eq(probe_refuse_catch_refused(copy)->why.data, "refused");
    ck_assert_ptr_null(probe_refuse_catch_refused(NULL));
}
END_TEST

START_TEST(forwarded_refusal_does_not_read_as_not_run) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_fail(client, NULL, &error));
    ck_assert_int_eq(spry_error_exception_type(error), SPRY_EXCEPTION_INTERNAL_ERROR);
    ck_assert_ptr_null(probe_refuse_catch_refused(error));
    expect_error(&error, SPRY_ERROR_APPLICATION, false, "Handler failed: Server overloaded");
}
END_TEST

START_TEST(rejected_call_is_known_not_to_have_run) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = _i ? 1 : SPRY_NONE, .queue_timeout_ms = 300);
    g_autoptr(SpryClient) busy = fixture_client(fixture, NULL), late = fixture_client(fixture, NULL);
    Result blocked = RESULT;
    ck_assert(probe_block_async(busy, NULL, 1, keep_i32, &blocked, NULL));
    latch_wait(&fixture->started);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(late, NULL, &error));
    expect_error(&error, _i ? SPRY_ERROR_APPLICATION : SPRY_ERROR_OVERLOADED, true,
                 _i ? "queue timeout" : "Server overloaded");
    latch_open(&fixture->release);
    expect_value(&blocked, 1);
}
END_TEST

START_TEST(late_reply_is_never_the_next_result) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    int32_t value;
    ck_assert(probe_ping(client, NULL, NULL));
    int64_t start = g_get_monotonic_time();
    ck_assert(!probe_block(client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), 1, &value, &error));
    ck_assert_int_ge(g_get_monotonic_time() - start, 50000);
    expect_error(&error, SPRY_ERROR_TIMEOUT, false, "timed out after 50 ms");
    ck_assert(probe_ping(client, NULL, NULL)); /* It does not wait behind the stuck call. */
    latch_open(&fixture->release);
    ck_assert(probe_block(client, NULL, 0, &value, NULL));
    ck_assert_int_eq(value, 0);
}
END_TEST

START_TEST(request_that_cannot_be_sent_is_refused_first) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.max_message = 100));
    g_autoptr(GError) error = NULL;
    static const uint8_t zeroes[100];
    ck_assert(!probe_echo(client, NULL, (SpryBytes){ zeroes, sizeof zeroes }, NULL, NULL, &error));
    expect_error(&error, SPRY_ERROR_PROTOCOL, true, "124 bytes is over max_message, 100");
    ck_assert(!probe_echo_async(client, NULL, (SpryBytes){ NULL, 1 }, NULL, NULL, &error));
    expect_error(&error, SPRY_ERROR_PROTOCOL, true, "cannot encode");
    ck_assert(probe_ping(client, NULL, NULL));
}
END_TEST

static void *add_many(void *client) {
    static atomic_llong next;
    for (int i = 0; i < 500; i++) {
        int64_t number = next++, sum;
        if (!probe_add(client, NULL, number, 1, &sum, NULL) || sum != number + 1)
            return NULL;
    }
    return client;
}

START_TEST(threads_share_a_client) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    pthread_t threads[8];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, add_many, client);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        ck_assert_ptr_eq(outcome, client);
    }
}
END_TEST

static SpryClient *inner_client;

static void call_from_loop(SpryCall *call) {
    g_autoptr(GError) error = NULL;
    probe_ping(inner_client, NULL, &error);
    probe_noted_reply(call, error && spry_error_not_run(error) ? error->code : -1);
}

START_TEST(blocking_call_on_an_io_thread_fails_at_once) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = true));
    ck_assert(
        spry_server_add(fixture->server, probe_service_new(&(ProbeHandlers){ .noted = call_from_loop }, NULL), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = inner_client = fixture_client(fixture, NULL);
    int64_t code;
    ck_assert(probe_noted(client, NULL, &code, NULL));
    ck_assert_int_eq(code, SPRY_ERROR_WOULD_BLOCK);
}
END_TEST

START_TEST(name_is_resolved) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autofree char *address = g_strdup_printf("localhost:%u", fixture->port);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    g_autoptr(GError) error = NULL;
    assert_ok(probe_ping(client, NULL, &error), error);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, values_come_back_equal, 0, 4);
    tcase_add_test(tests, large_result_lives_in_the_arena);
    tcase_add_test(tests, declared_exception_lives_in_the_error_and_its_copies);
    tcase_add_test(tests, forwarded_refusal_does_not_read_as_not_run);
    tcase_add_loop_test(tests, rejected_call_is_known_not_to_have_run, 0, 2);
    tcase_add_test(tests, late_reply_is_never_the_next_result);
    tcase_add_test(tests, request_that_cannot_be_sent_is_refused_first);
    tcase_add_test(tests, threads_share_a_client);
    tcase_add_test(tests, blocking_call_on_an_io_thread_fails_at_once);
    tcase_add_test(tests, name_is_resolved);
}
