/* Calls whose spans test_export.py looks at. Each scene has a trace of its own, whose id is a number. */
#include "tests/probe/fleet.h"
#include "tests/probe/results.h"

static SpryCallOptions in_trace(unsigned number) {
    static char text[64];
    static SpryHeaderField field;
    static SpryHeaders headers = { &field, 1 };
    g_snprintf(text, sizeof text, "00-%032u-00000000000000aa-01", number);
    field = (SpryHeaderField){ SPRY_STR("traceparent"), spry_str(text) };
    return SPRY_CALL_OPTIONS(.headers = &headers, .timeout_ms = SPRY_NONE);
}

#define OVER_THEADER(...) SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER, __VA_ARGS__)

static void refuse_once(SpryCall *call) {
    static atomic_bool has_refused;
    if (atomic_exchange(&has_refused, true))
        probe_ping_reply(call);
    else
        spry_call_reject(call, "not \xff yet");
}

static Fixture *serve_refuser(void) {
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, probe_service_new(&(ProbeHandlers){ .ping = refuse_once }, NULL), NULL));
    fixture_start(fixture);
    return fixture;
}

START_TEST(retry) {
    g_autoptr(Fixture) first = serve_refuser();
    g_autoptr(Fixture) second = serve_refuser();
    g_autoptr(SpryClient) client = client_of_two(OVER_THEADER(), first->port, second->port);
    SpryCallOptions options = in_trace(1);
    ck_assert(probe_ping(client, &options, NULL));
}
END_TEST

START_TEST(hedge) {
    g_autoptr(Fixture) first = SERVE();
    g_autoptr(Fixture) second = SERVE();
    g_autoptr(SpryClient) client = client_of_two(OVER_THEADER(.hedge_after_ms = 1), first->port, second->port);
    SpryCallOptions options = in_trace(2);
    options.idempotent = true;
    Result result = RESULT;
    ck_assert(probe_later_async(client, &options, 0, keep_i32, &result, NULL));
    latch_wait(&first->started);
    latch_wait(&second->started);
    probe_later_reply(second->held[0], 7);
    expect_value(&result, 7);
    probe_later_reply(first->held[0], 8);
}
END_TEST

START_TEST(server_times_out) {
    g_autoptr(Fixture) fixture = SERVE(.task_timeout_ms = 20, .no_adaptive = true);
    g_autoptr(SpryClient) client = fixture_client(fixture, &OVER_THEADER());
    SpryCallOptions options = in_trace(3);
    ck_assert(!probe_block(client, &options, 1, NULL, NULL));
    latch_open(&fixture->release);
}
END_TEST

START_TEST(one_call_waits_and_one_is_rejected) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 1, .no_adaptive = true);
    g_autoptr(SpryClient) client = fixture_client(fixture, &OVER_THEADER(.max_retries = SPRY_NONE));
    SpryCallOptions options = in_trace(4);
    Result blocked = RESULT, queued = RESULT;
    ck_assert(probe_block_async(client, &options, 1, keep_i32, &blocked, NULL));
    latch_wait(&fixture->started);
    ck_assert(probe_add_async(client, &options, 1, 2, keep_i64, &queued, NULL));
    ck_assert(!probe_add(client, &options, 3, 4, NULL, NULL));
    latch_open(&fixture->release);
    expect_value(&blocked, 1);
    expect_value(&queued, 3);
}
END_TEST

static void answer_ping(const GError *error, void *call) {
    if (error)
        spry_call_fail(call, "%s", error->message);
    else
        probe_ping_reply(call);
}

static void pass_headers_on(SpryCall *call) {
    SpryHeaders headers = spry_call_headers(call);
    probe_ping_async(spry_call_data(call), &SPRY_CALL_OPTIONS(.headers = &headers), answer_ping, call, NULL);
}

START_TEST(proxy_with_a_long_list_of_servers) {
    g_autoptr(Fixture) back = SERVE();
    g_autoptr(GString) list = g_string_new(back->address);
    while (list->len < 2000)
        g_string_append_printf(list, ",%s", back->address);
    g_autoptr(SpryClient) backend = spry_client_new(list->str, &OVER_THEADER(), NULL);
    g_autoptr(Fixture) front = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(
        spry_server_add(front->server, probe_service_new(&(ProbeHandlers){ .ping = pass_headers_on }, backend), NULL));
    fixture_start(front);
    g_autoptr(SpryClient) client = fixture_client(front, &OVER_THEADER());
    SpryCallOptions options = in_trace(5);
    ck_assert(probe_ping(client, &options, NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, proxy_with_a_long_list_of_servers);
    tcase_add_test(tests, retry);
    tcase_add_test(tests, hedge);
    tcase_add_test(tests, server_times_out);
    tcase_add_test(tests, one_call_waits_and_one_is_rejected);
}
