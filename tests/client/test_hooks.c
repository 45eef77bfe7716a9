/* Cancellers and interceptors. */
#include "tests/probe/fixture.h"
#include "tests/probe/results.h"

START_TEST(canceller_ends_calls_in_flight_waiting_and_to_come) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 1, .calls_per_connection = 1));
    g_autoptr(SpryClient) other = fixture_client(fixture, NULL);
    SpryCanceller *canceller = spry_canceller_new();
    SpryCallOptions options = SPRY_CALL_OPTIONS(.canceller = canceller);
    Result sent = RESULT, waiting = RESULT, elsewhere = RESULT, later = RESULT;
    ck_assert(probe_block_async(client, &options, 1, keep_i32, &sent, NULL));
    ck_assert(probe_add_async(client, &options, 1, 2, keep_i64, &waiting, NULL));
    ck_assert(probe_block_async(other, &options, 1, keep_i32, &elsewhere, NULL));
    latch_wait_for(&fixture->started, 2);

    spry_canceller_cancel(canceller);
    ck_assert(probe_add_async(other, &options, 1, 2, keep_i64, &later, NULL));
    spry_canceller_free(canceller);
    expect_failure(&sent, SPRY_ERROR_CANCELLED, false, "cancelled");
    expect_failure(&elsewhere, SPRY_ERROR_CANCELLED, false, "cancelled");
    expect_failure(&waiting, SPRY_ERROR_CANCELLED, true, "cancelled");
    expect_failure(&later, SPRY_ERROR_CANCELLED, true, "cancelled");
    ck_assert(probe_ping(client, NULL, NULL));
    ck_assert_uint_eq(fixture->added, 0);
    latch_open(&fixture->release);
}
END_TEST

static Fixture *served;

static void *cancel_once_started(void *canceller) {
    latch_wait(&served->started);
    spry_canceller_cancel(canceller);
    return NULL;
}

START_TEST(another_thread_can_cancel_a_blocking_call) {
    g_autoptr(Fixture) fixture = served = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    pthread_t thread;
    pthread_create(&thread, NULL, cancel_once_started, canceller);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_block(client, &SPRY_CALL_OPTIONS(.canceller = canceller), 1, NULL, &error));
    expect_error(&error, SPRY_ERROR_CANCELLED, false, "cancelled");
    pthread_join(thread, NULL);
    latch_open(&fixture->release);
}
END_TEST

static bool add_token(SpryRequest *request, void *token, GError **error) {
    return spry_request_set_header(request, "authorization", spry_str(token), error);
}

static char trace[256];
static Latch traced = LATCH;

static bool note_start(SpryRequest *request, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return spry_request_set_local(request, trace, (char *)spry_request_method(request));
}

static void note_end(SpryRequest *request, const GError *error, void *data G_GNUC_UNUSED) {
    SpryStr seen = spry_headers_get(spry_request_reply_headers(request), "seen");
    g_snprintf(trace, sizeof trace, "%s, sent %u to %.9s, %s, error %d", (char *)spry_request_local(request, trace),
               spry_request_attempts(request), spry_request_server(request) ? spry_request_server(request) : "nobody",
               seen.data ? seen.data : "unseen", error ? error->code : -1);
    latch_open(&traced);
}

static bool return_token(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    return spry_call_set_header(call, "seen", spry_headers_get(spry_call_headers(call), "authorization"), error);
}

static void expect_trace(unsigned count, const char *start, int code) {
    latch_wait_for(&traced, count);
    g_autofree char *expected = g_strdup_printf("%s, error %d", start, code);
    ck_assert_str_eq(trace, expected);
}

static SpryClient *traced_client(const Fixture *fixture, SpryTransport transport) {
    SpryClient *client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = transport));
    ck_assert(spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = note_start, .after = note_end), NULL));
    ck_assert(
        spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = add_token, .data = (char *)"key"), NULL));
    return client;
}

START_TEST(interceptors_run_around_every_form_of_call) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.before = return_token), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = traced_client(fixture, SPRY_TRANSPORT_HEADER);
    ck_assert(probe_ping(client, NULL, NULL));
    expect_trace(1, "ping, sent 1 to 127.0.0.1, key", -1);
    ck_assert(probe_refuse_async(client, NULL, 1, NULL, NULL, NULL));
    expect_trace(2, "refuse, sent 1 to 127.0.0.1, key", SPRY_ERROR_THROWN);
    ck_assert(probe_note(client, NULL, 1, NULL));
    expect_trace(3, "note, sent 1 to 127.0.0.1, unseen", -1);
}
END_TEST

START_TEST(refused_call_is_never_sent) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = traced_client(fixture, SPRY_TRANSPORT_FRAMED);
    g_autoptr(GError) error = NULL;
    ck_assert(!(_i ? probe_ping(client, NULL, &error) : probe_ping_async(client, NULL, NULL, NULL, &error)));
    expect_error(&error, SPRY_ERROR_OPTION, true, "only THeader and HTTP");
    expect_trace(1, "ping, sent 0 to nobody, unseen", SPRY_ERROR_OPTION);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, canceller_ends_calls_in_flight_waiting_and_to_come);
    tcase_add_test(tests, another_thread_can_cancel_a_blocking_call);
    tcase_add_test(tests, interceptors_run_around_every_form_of_call);
    tcase_add_loop_test(tests, refused_call_is_never_sent, 0, 2);
}
