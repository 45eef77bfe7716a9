/* Calls that are refused, and which exceptions prove that one did not run. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

static const char *const passed_on[] = { "Server shutting down", "Server overloaded", "The call was not run: no" };

static void send_exception(Peer peer, const char *text, const char *more_fields) {
    g_autoptr(GString) fields = g_string_new(NULL);
    g_string_printf(fields, "0b 0001 %08zx ", strlen(text));
    for (; *text; text++)
        g_string_append_printf(fields, "%02x", *text);
    g_string_append_printf(fields, "08 0002 00000006 %s 00", more_fields);
    peer_send_message(peer, EXCEPTION, "add", peer_receive(peer).seqid, fields->str);
}

static void add_and_get(const char *text, const char *more_fields, uint32_t max_retries, Result *result) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.max_retries = max_retries), NULL);
    ck_assert(probe_add_async(client, NULL, 2, 3, keep_i64, result, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    send_exception(peer, text, more_fields);
    latch_wait(&result->done);
}

START_TEST(text_of_a_refusal_proves_nothing) {
    Result result = RESULT;
    add_and_get(passed_on[_i], "", 0, &result);
    expect_failure(&result, SPRY_ERROR_APPLICATION, false, passed_on[_i]);
}
END_TEST

/* The numbers are on the wire for good. */
static const struct {
    const char *field;
    SpryErrorCode code;
    bool not_run;
} proofs[] = {
    { "08 7370 00000001", SPRY_ERROR_OVERLOADED, true },   { "08 7370 00000002", SPRY_ERROR_SHUTTING_DOWN, true },
    { "08 7370 00000003", SPRY_ERROR_APPLICATION, true },  { "08 7370 00000063", SPRY_ERROR_APPLICATION, true },
    { "08 7370 00000000", SPRY_ERROR_APPLICATION, false }, { "0b 7370 00000000", SPRY_ERROR_APPLICATION, false },
};

START_TEST(field_is_the_proof_whatever_the_text) {
    Result result = RESULT;
    add_and_get("No", proofs[_i].field, SPRY_NONE, &result);
    expect_failure(&result, proofs[_i].code, proofs[_i].not_run, "No");
}
END_TEST

START_TEST(unknown_method_did_not_run_and_a_failed_handler_did) {
    g_autoptr(Fixture) fixture = SERVE();
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.protocol = (SpryProtocol)_i);
    g_autoptr(SpryClient) client = fixture_client(fixture, &options);
    options.service = "Absent";
    g_autoptr(SpryClient) lost = fixture_client(fixture, &options);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(lost, NULL, &error));
    expect_error(&error, SPRY_ERROR_APPLICATION, true, "Unknown method");
    ck_assert(!probe_fail(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_APPLICATION, false, "Server overloaded");
}
END_TEST

static bool disk_is_full(void) {
    return true;
}

static void add_unless_full(SpryCall *call, int64_t a, int64_t b) {
    if (disk_is_full())
        spry_call_reject(call, "the disk is full");
    else
        probe_add_reply(call, a + b);
}

static void sum_refusals(const SpryMethodStats *stats, void *sum) {
    *(uint64_t *)sum += stats->overloaded_handler;
}

START_TEST(call_that_a_handler_refuses_goes_elsewhere) {
    g_autoptr(Fixture) sound = SERVE(), full = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(full->server, probe_service_new(&(ProbeHandlers){ .add = add_unless_full }, NULL), NULL));
    fixture_start(full);
    g_autoptr(SpryClient) alone = fixture_client(full, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add(alone, NULL, 2, 3, NULL, &error));
    expect_error(&error, SPRY_ERROR_OVERLOADED, true, "Server overloaded: the disk is full");
    uint64_t refusals = 0;
    spry_server_method_stats(full->server, sum_refusals, &refusals);
    ck_assert_uint_eq(refusals, 1);

    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), full->port, sound->port);
    while (!backend_on(client, full->port).rejected)
        add_times(client, 1);
}
END_TEST

static void keep_echo(const GError *error, SpryBytes bytes G_GNUC_UNUSED, void *result) {
    keep_void(error, result);
}

START_TEST(client_refuses_calls_beyond_its_bytes_until_others_end) {
    uint16_t port;
    G_GNUC_UNUSED g_auto(Peer) frozen = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(.max_buffered = 2500), port, port);
    static const uint8_t zeros[4000];
    for (size_t calls = 2, len = 1000; calls; calls--, len = sizeof zeros) { /* One alone may be of any size. */
        g_autoptr(SpryCanceller) canceller = spry_canceller_new();
        SpryCallOptions options = SPRY_CALL_OPTIONS(.canceller = canceller);
        Result results[2] = { RESULT, RESULT };
        for (size_t i = 0; i < calls; i++)
            ck_assert(probe_echo_async(client, &options, (SpryBytes){ zeros, len }, keep_echo, &results[i], NULL));
        g_autoptr(GError) error = NULL;
        ck_assert(!probe_echo_async(client, &options, (SpryBytes){ zeros, 1000 }, NULL, NULL, &error));
        expect_error(&error, SPRY_ERROR_OVERLOADED, true, "max_buffered");
        spry_canceller_cancel(canceller);
        for (size_t i = 0; i < calls; i++) {
            latch_wait(&results[i].done);
            g_error_free(results[i].error);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, call_that_a_handler_refuses_goes_elsewhere);
    tcase_add_test(tests, client_refuses_calls_beyond_its_bytes_until_others_end);
    tcase_add_loop_test(tests, text_of_a_refusal_proves_nothing, 0, G_N_ELEMENTS(passed_on));
    tcase_add_loop_test(tests, field_is_the_proof_whatever_the_text, 0, G_N_ELEMENTS(proofs));
    tcase_add_loop_test(tests, unknown_method_did_not_run_and_a_failed_handler_did, 0, SPRY_PROTOCOL_OLD_BINARY + 1);
}
