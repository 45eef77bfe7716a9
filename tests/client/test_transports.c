/* spry's client and server over each transport, with headers and deadlines. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

static const char *const with_headers[] = { "transport=header", "transport=http" };

static SpryClient *client_for(const Fixture *fixture, const char *query) {
    g_autofree char *address = g_strdup_printf("thrift://%s?%s", fixture->address, query);
    g_autoptr(GError) error = NULL;
    SpryClient *client;
    assert_ok(client = spry_client_new(address, NULL, &error), error);
    return client;
}

static const char *const queries[] = {
    "protocol=json",
    "protocol=old-binary",
    "transport=unframed",
    "transport=unframed&protocol=compact&service=Probe",
    "transport=unframed&protocol=json",
    "transport=unframed&protocol=old-binary",
    "transport=header",
    "transport=header&protocol=compact&zlib=true",
    "zlib=true",
    "transport=unframed&protocol=json&zlib=true",
    "transport=http",
    "transport=http&protocol=json",
};

START_TEST(calls_and_oneways_work_in_order) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = client_for(fixture, queries[_i]);
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    for (size_t len = 1; len < 3 << 20; len *= 11) {
        uint8_t *data = spry_arena_alloc(arena, len, 1);
        for (size_t i = 0; i < len; i++)
            data[i] = (uint8_t)(i * i >> 7);
        SpryBytes echoed;
        int64_t before, after;
        assert_ok(probe_echo(client, NULL, (SpryBytes){ data, len }, arena, &echoed, &error), error);
        ck_assert(echoed.len == len && memcmp(echoed.data, data, len) == 0);
        assert_ok(probe_noted(client, NULL, &before, &error) && probe_note(client, NULL, 5, &error)
                      && probe_noted(client, NULL, &after, &error),
                  error);
        ck_assert_int_eq(after, before + 5);
    }
}
END_TEST

static bool return_trace_id(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    SpryStr id = spry_headers_get(spry_call_headers(call), "trace-id");
    return !id.data || spry_call_set_header(call, "trace-id", id, error);
}

static void keep_trace_id(SpryHeaders headers, void *id) {
    *(char **)id = g_strdup(spry_headers_get(headers, "trace-id").data);
}

static bool ping_with_trace_id(SpryClient *client, char **returned, GError **error) {
    SpryHeaderField field = { SPRY_STR("trace-id"), SPRY_STR("4bf9 2f35") };
    SpryHeaders headers = { &field, 1 };
    return probe_ping(
        client, &SPRY_CALL_OPTIONS(.headers = &headers, .on_headers = keep_trace_id, .headers_data = returned), error);
}

START_TEST(headers_go_both_ways) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.before = return_trace_id), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = client_for(fixture, with_headers[_i]);
    g_autofree char *id = NULL;
    g_autoptr(GError) error = NULL;
    assert_ok(ping_with_trace_id(client, &id, &error), error);
    ck_assert_pstr_eq(id, "4bf9 2f35");
}
END_TEST

static const char *const bad_headers[][4] = {
    { "transport=framed", "a", "b", "only THeader and HTTP" },
    { "transport=header", "", "b", "name is empty" },
    { "transport=http", "a", "b\r\nAdmin: yes", "control character" },
    { "transport=http", "a", "b\nAdmin: yes", "control character" },
    { "transport=http", "Admin: yes\r\na", "b", "a character of its name" },
    { "transport=http", "content-LENGTH", "0", "belongs to HTTP" },
    { "transport=http", "Transfer-Encoding", "chunked", "belongs to HTTP" },
    { "transport=http", "transfer-encoding-hint", "b", "belongs to HTTP" },
    { "transport=http", "Proxy-Connection", "close", "belongs to HTTP" },
};

START_TEST(header_that_cannot_be_carried_is_refused_on_both_sides) {
    const char *const *bad = bad_headers[_i];
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = client_for(fixture, bad[0]);
    g_autoptr(GError) error = NULL;
    SpryHeaders headers = { &(SpryHeaderField){ spry_str(bad[1]), spry_str(bad[2]) }, 1 };
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.headers = &headers), &error));
    expect_error(&error, SPRY_ERROR_OPTION, true, bad[3]);

    Result result = RESULT;
    ck_assert(probe_later_async(client, NULL, 0, keep_i32, &result, NULL));
    latch_wait(&fixture->started);
    ck_assert(!spry_call_set_header(fixture->held[0], bad[1], spry_str(bad[2]), &error));
    assert_contains(error->message, bad[3]);
    probe_later_reply(fixture->held[0], 1);
    expect_value(&result, 1);
}
END_TEST

static void count_headers(SpryHeaders headers, void *count) {
    *(size_t *)count = headers.len;
}

START_TEST(as_many_headers_as_can_be_set_arrive) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = client_for(fixture, with_headers[_i]);
    Result result = RESULT;
    size_t arrived = 0, set = 0;
    ck_assert(probe_later_async(client, &SPRY_CALL_OPTIONS(.on_headers = count_headers, .headers_data = &arrived), 0,
                                keep_i32, &result, NULL));
    latch_wait(&fixture->started);
    g_autofree char *value = g_strnfill(252, 'v');
    for (char name[8]; g_snprintf(name, sizeof name, "h%03zu", set)
                       && spry_call_set_header(fixture->held[0], name, spry_str(value), NULL);)
        set++;
    ck_assert(spry_call_set_header(fixture->held[0], "H000", SPRY_STR("replaced"), NULL));
    probe_later_reply(fixture->held[0], 1);
    expect_value(&result, 1);
    ck_assert_uint_eq(set, 120);
    ck_assert_uint_eq(arrived, _i ? 123 : 120);
}
END_TEST

START_TEST(call_whose_caller_has_given_up_is_not_run) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 1);
    g_autoptr(SpryClient) client = client_for(fixture, "transport=header");
    g_auto(Peer) busy = peer_connect(fixture->port);
    peer_call_i32(busy, "block", 1);
    latch_wait(&fixture->started);

    /* The second finds room in the queue only once the server has dropped the first. */
    g_autoptr(GError) error = NULL;
    for (int timeouts = 0; timeouts < 2; g_clear_error(&error)) {
        ck_assert(!probe_add(client, &SPRY_CALL_OPTIONS(.timeout_ms = 100), 1, 2, NULL, &error));
        timeouts += error->code != SPRY_ERROR_OVERLOADED;
    }
    latch_open(&fixture->release);
    peer_expect_reply(busy, "block", 1);
    spry_server_free(g_steal_pointer(&fixture->server));
    ck_assert_uint_le(fixture->added, 1);
}
END_TEST

START_TEST(handler_sees_its_callers_deadline) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = client_for(fixture, with_headers[_i]);
    Result result = RESULT;
    ck_assert(probe_later_async(client, &SPRY_CALL_OPTIONS(.timeout_ms = 50000), 0, keep_i32, &result, NULL));
    latch_wait(&fixture->started);
    ck_assert_uint_le(spry_call_time_left(fixture->held[0]), 50000);
    probe_later_reply(fixture->held[0], 1);
    expect_value(&result, 1);
}
END_TEST

START_TEST(theader_replies_overtake_a_slow_call) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = client_for(fixture, "transport=header");
    Result slow = RESULT;
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &slow, NULL));
    for (int i = 0; i < 3; i++)
        ck_assert(probe_ping(client, NULL, NULL));
    latch_open(&fixture->release);
    expect_value(&slow, 1);
}
END_TEST

static const char *const bad_addresses[][2] = {
    { "", "HOST:PORT" },
    { "host", "HOST:PORT" },
    { "host:", "HOST:PORT" },
    { ":9090", "HOST:PORT" },
    { "host:0", "HOST:PORT" },
    { "host:65536", "HOST:PORT" },
    { "host:port", "HOST:PORT" },
    { "::1:90", "HOST:PORT" },
    { "[::1:90", "HOST:PORT" },
    { "me@host:90", "HOST:PORT" },
    { "host:90/x", "HOST:PORT" },
    { "host:9#x", "HOST:PORT" },
    { "unix:", "unix:PATH" },
    { "a:1,,b:2", "HOST:PORT" },
    { "thrift://host:9/x", "only HTTP takes" },
    { "host:9?proxy=me@host", "USER:PASSWORD" },
    { "tcp://host:9", "spry knows thrift, thrift+tls" },
    { "host:9?x", "NAME=VALUE" },
    { "host:9?protocl=json", "spry knows: protocol transport" },
    { "host:9?protocol=xml", "one of: binary, compact, json" },
    { "host:9?protocol=json&transport=header", "not JSON" },
    { "host:9?ca=ca.pem", "TLS is not" },
    { "https://host?key=key.pem", "needs its certificate" },
    { "https://host?ca=/no/such.pem", "/no/such.pem as the TLS CA: No such file" },
};

START_TEST(bad_address_is_named) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(spry_client_new(bad_addresses[_i][0], NULL, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, bad_addresses[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, calls_and_oneways_work_in_order, 0, G_N_ELEMENTS(queries));
    tcase_add_loop_test(tests, headers_go_both_ways, 0, 2);
    tcase_add_loop_test(tests, header_that_cannot_be_carried_is_refused_on_both_sides, 0, G_N_ELEMENTS(bad_headers));
    tcase_add_loop_test(tests, as_many_headers_as_can_be_set_arrive, 0, 2);
    tcase_add_test(tests, call_whose_caller_has_given_up_is_not_run);
    tcase_add_loop_test(tests, handler_sees_its_callers_deadline, 0, 2);
    tcase_add_test(tests, theader_replies_overtake_a_slow_call);
    tcase_add_loop_test(tests, bad_address_is_named, 0, G_N_ELEMENTS(bad_addresses));
}
