/* spry's client calls Apache's Python server. */
#include "probe.h"
#include "tests/probe/results.h"

#include <spry/spry.h>
#include <unistd.h>

/* The server ends when this process closes its end of the pipe. */
static SpryClient *client_of_python(SpryProtocol protocol) {
    const char *argv[] = { SPRY_PYTHON, "tests/interop/python_server.py", protocol ? "compact" : "binary", NULL };
    g_autoptr(GError) error = NULL;
    int input, output;
    assert_ok(g_spawn_async_with_pipes(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, NULL, &input,
                                       &output, NULL, &error),
              error);
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(output);
    g_autofree char *address = NULL;
    assert_ok(g_io_channel_read_line(channel, &address, NULL, NULL, &error) == G_IO_STATUS_NORMAL, error);
    return spry_client_new(g_strchomp(address), &SPRY_CLIENT_OPTIONS(.protocol = protocol), NULL);
}

START_TEST(values_come_back_equal) {
    g_autoptr(SpryClient) client = client_of_python((SpryProtocol)_i);
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    const Item items[] = {
        { .id = INT64_MIN, .name = SPRY_STR("naïve ✓"), .score = -0.5, .active = true },
        { .tags = { (SpryStr[]){ SPRY_STR(""), SPRY_STR("x") }, 2 },
          .counts = { (SpryStrI32Entry[]){ { SPRY_STR("low"), INT32_MIN } }, 1 },
          .blob = { (const uint8_t *)"\0\xff", 2 },
          .has_blob = true },
    };
    Batch batch = { .items = { items, 2 }, .stamps = { (int64_t[]){ INT64_MAX, -1 }, 2 } }, copy;
    assert_ok(probe_mirror(client, NULL, &batch, arena, &copy, &error), error);
    ck_assert_str_eq(copy.items.items->name.data, "naïve ✓");
    g_autoptr(GBytes) sent = spry_encode(&batch_type, &batch, SPRY_PROTOCOL_BINARY, NULL),
                      received = spry_encode(&batch_type, &copy, SPRY_PROTOCOL_BINARY, NULL);
    ck_assert(g_bytes_equal(sent, received));
}
END_TEST

START_TEST(exceptions_and_oneways_are_understood) {
    g_autoptr(SpryClient) client = client_of_python((SpryProtocol)_i);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_refuse(client, NULL, 7, &error));
    ck_assert_int_eq(probe_refuse_catch_refused(error)->code, 7);
    expect_error(&error, SPRY_ERROR_THROWN, false, "Refused");
    ck_assert(!probe_fail(client, NULL, &error));
    ck_assert_int_eq(spry_error_exception_type(error), SPRY_EXCEPTION_INTERNAL_ERROR);
    expect_error(&error, SPRY_ERROR_APPLICATION, false, "Internal error");

    int64_t noted;
    assert_ok(probe_note(client, NULL, 5, &error) && probe_noted(client, NULL, &noted, &error), error);
    ck_assert_int_eq(noted, 5);
}
END_TEST

START_TEST(pipelined_calls_get_their_own_results) {
    g_autoptr(SpryClient) client = client_of_python((SpryProtocol)_i);
    static Result results[200];
    for (int i = 0; i < (int)G_N_ELEMENTS(results); i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_add_async(client, NULL, i, 1, keep_i64, &results[i], NULL));
    }
    for (int i = 0; i < (int)G_N_ELEMENTS(results); i++)
        expect_value(&results[i], i + 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, values_come_back_equal, 0, 2);
    tcase_add_loop_test(tests, exceptions_and_oneways_are_understood, 0, 2);
    tcase_add_loop_test(tests, pipelined_calls_get_their_own_results, 0, 2);
}
