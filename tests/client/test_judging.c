/* Which servers a client leaves out, and which calls it sends again. */
#include "base/clock.h"
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"
#include "wire/codec/exception.h"

#include <sys/socket.h>

#define IDEMPOTENT (&SPRY_CALL_OPTIONS(.idempotent = true))

/* A client of a server that the test plays and of a real one, with a call of `add` on the first. */
typedef struct {
    Fixture *real;
    Peer listener, peer;
    uint16_t port;
    SpryClient *client;
    Result result;
    int32_t seqid;
} Pair;

static void set_servers(Pair *pair, bool played, bool real) {
    g_autofree char *list = g_strdup_printf("127.0.0.1:%u,127.0.0.1:%u", played ? pair->port : pair->real->port,
                                            real ? pair->real->port : pair->port);
    ck_assert(spry_client_set_servers(pair->client, list, NULL));
    while ((backend_on(pair->client, pair->real->port).address != NULL) != real)
        sched_yield();
}

static Pair *pair_new(SpryClientOptions options, const SpryCallOptions *call_options) {
    Pair *pair = g_new(Pair, 1);
    *pair = (Pair){ .real = SERVE(), .result = RESULT };
    pair->listener = peer_listen(&pair->port);
    pair->client = client_of_two(options, pair->port, pair->port);
    ck_assert(probe_add_async(pair->client, call_options, 2, 3, keep_i64, &pair->result, NULL));
    pair->peer = peer_accept(pair->listener);
    pair->seqid = peer_receive(pair->peer).seqid;
    set_servers(pair, true, true);
    return pair;
}

static void pair_free(Pair *pair) {
    spry_client_free(pair->client);
    peer_close(pair->listener);
    if (pair->peer >= 0)
        peer_close(pair->peer);
    fixture_free(pair->real);
    g_free(pair);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pair, pair_free)

/* As a spry server does. */
static void refuse(Peer peer, int32_t seqid, const char *text) {
    SpryRefusalReason reason = g_str_equal(text, SPRY_TEXT_OVERLOADED)      ? SPRY_REFUSAL_OVERLOADED
                               : g_str_equal(text, SPRY_TEXT_SHUTTING_DOWN) ? SPRY_REFUSAL_SHUTTING_DOWN
                                                                            : SPRY_REFUSAL_NONE;
    g_autoptr(GString) fields = g_string_new(NULL);
    g_string_printf(fields, "0b 0001 %08zx", strlen(text));
    for (; *text; text++)
        g_string_append_printf(fields, "%02x", *text);
    g_string_append_printf(fields, "08 0002 00000006 08 7370 %08x 00", reason);
    peer_send_message(peer, EXCEPTION, "add", seqid, fields->str);
}

static const struct {
    const char *refusal; /* NULL: the connection is reset. */
    bool idempotent, never_retries;
    int failure; /* -1: it is retried. */
} endings[] = {
    { "Server overloaded", false, false, -1 },
    { "Server shutting down", false, false, -1 },
    { NULL, true, false, -1 },
    { NULL, false, false, SPRY_ERROR_TRANSPORT },
    { "Handler failed: Server overloaded", true, false, SPRY_ERROR_APPLICATION },
    { "Server overloaded", true, true, SPRY_ERROR_OVERLOADED },
};

START_TEST(only_a_call_that_is_safe_to_repeat_is_retried) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.max_retries = endings[_i].never_retries ? SPRY_NONE : 0),
                                    endings[_i].idempotent ? IDEMPOTENT : NULL);
    if (endings[_i].refusal)
        refuse(pair->peer, pair->seqid, endings[_i].refusal);
    else
        peer_reset(&pair->peer);
    if (endings[_i].failure < 0)
        expect_value(&pair->result, 5);
    else
        expect_failure(&pair->result, (SpryErrorCode)endings[_i].failure, endings[_i].never_retries, "");
    ck_assert_uint_eq(pair->real->added, endings[_i].failure < 0);
}
END_TEST

START_TEST(idl_can_mark_a_method_idempotent) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    Result noted = RESULT;
    ck_assert(probe_noted_async(pair->client, NULL, keep_i64, &noted, NULL));
    peer_receive(pair->peer);
    set_servers(pair, false, true);
    peer_reset(&pair->peer);
    expect_value(&noted, 0);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "the connection was lost");
}
END_TEST

START_TEST(retried_call_that_may_have_run_never_claims_otherwise) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), IDEMPOTENT);
    spry_server_free(g_steal_pointer(&pair->real->server));
    shutdown(pair->listener, SHUT_RD);
    peer_reset(&pair->peer);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "the connection was lost");
}
END_TEST

START_TEST(last_address_is_tried_again_on_a_new_connection) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), NULL);
    set_servers(pair, true, false);
    refuse(pair->peer, pair->seqid, "Server shutting down");
    peer_expect_end(pair->peer);
    g_auto(Peer) next = peer_accept(pair->listener);
    peer_send_message(next, REPLY, "add", peer_receive(next).seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
}
END_TEST

START_TEST(address_that_only_ever_drains_gets_few_repeats) {
    const unsigned calls = 40;
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
    unsigned requests = 0;
    for (unsigned i = 0; i < calls; i++) {
        Result result = RESULT;
        ck_assert(probe_add_async(client, NULL, 2, 3, keep_i64, &result, NULL));
        while (!latch_count(&result.done)) {
            sched_yield();
            if (backend_on(client, port).sent == requests)
                continue;
            g_auto(Peer) peer = peer_accept(listener);
            refuse(peer, peer_receive(peer).seqid, "Server shutting down");
            peer_expect_end(peer);
            requests++;
        }
        expect_failure(&result, SPRY_ERROR_SHUTTING_DOWN, true, "");
    }
    ck_assert_uint_gt(requests, calls);
    ck_assert_uint_le(requests, calls * 3 / 2);
}
END_TEST

START_TEST(silent_server_is_left_out_until_it_replies) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), &SPRY_CALL_OPTIONS(.timeout_ms = 1000));
    expect_failure(&pair->result, SPRY_ERROR_TIMEOUT, false, "has not replied to any call");
    add_times(pair->client, 100);
    ck_assert_uint_eq(pair->real->added, 100);
    SpryBackendStats stats = backend_on(pair->client, pair->port);
    ck_assert(stats.is_failing && stats.sent == 1 && stats.timed_out == 1);

    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "00");
    peer_expect_end(pair->peer);
    ck_assert(!backend_on(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(server_that_gets_seqids_wrong_is_left_out) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), &SPRY_CALL_OPTIONS(.timeout_ms = 1000));
    peer_send_message(pair->peer, REPLY, "add", pair->seqid + 1, "00");
    expect_failure(&pair->result, SPRY_ERROR_TIMEOUT, false, "seqids of no call");
    ck_assert(backend_on(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(server_that_answers_for_another_method_is_left_out) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), NULL);
    peer_send_message(pair->peer, REPLY, "sub", pair->seqid, "00");
    expect_failure(&pair->result, SPRY_ERROR_PROTOCOL, false, "the method \"sub\"");
    ck_assert(backend_on(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(timeouts_leave_the_other_calls_of_a_connection_waiting) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    Result results[6];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_ping_async(pair->client, &SPRY_CALL_OPTIONS(.timeout_ms = 1000), keep_void, &results[i], NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        expect_failure(&results[i], SPRY_ERROR_TIMEOUT, false, "");
    SpryBackendStats stats = backend_on(pair->client, pair->port);
    ck_assert(stats.is_failing && stats.timed_out == G_N_ELEMENTS(results) && stats.in_flight == 1);
    peer_reset(&pair->peer);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "");
}
END_TEST

/* Has the played server, as the only one, take a second connection with a call of `ping`, and answer the first call. */
static Peer open_second_connection(Pair *pair, const SpryCallOptions *options, Result *result) {
    set_servers(pair, true, false);
    ck_assert(probe_ping_async(pair->client, options, keep_void, result, NULL));
    Peer second = peer_accept(pair->listener);
    peer_receive(second);
    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
    return second;
}

START_TEST(served_connection_yields_to_one_that_waits) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.calls_per_connection = 1), NULL);
    Result waiting = RESULT;
    g_auto(Peer) second = open_second_connection(pair, NULL, &waiting);
    peer_expect_end(pair->peer);
    peer_send_message(second, REPLY, "ping", pair->seqid + 1, "00");
    expect_value(&waiting, 0);
}
END_TEST

START_TEST(silence_closes_the_idle_connections_too) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.calls_per_connection = 1), NULL);
    Result result = RESULT;
    g_auto(Peer) second = open_second_connection(pair, NULL, &result);
    peer_send_message(second, REPLY, "ping", pair->seqid + 1, "00");
    expect_value(&result, 0);

    g_autoptr(GError) error = NULL;
    while (!probe_ping(pair->client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), &error) && spry_error_not_run(error))
        g_clear_error(&error);
    peer_receive(pair->peer);
    peer_expect_end(pair->peer);
    peer_expect_end(second);
}
END_TEST

static void count_success(const GError *error, int64_t sum G_GNUC_UNUSED, void *ended) {
    latch_open((Latch *)ended + (error != NULL));
}

START_TEST(budget_grows_with_the_calls_in_flight) {
    const unsigned count = 500;
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1, .retry_percent = 100), IDEMPOTENT);
    set_servers(pair, true, false);
    Latch ended[2] = { LATCH, LATCH };
    for (unsigned i = 0; i < count; i++) {
        ck_assert(probe_add_async(pair->client, IDEMPOTENT, 2, 3, count_success, ended, NULL));
        peer_receive(pair->peer);
    }
    set_servers(pair, false, true);
    peer_reset(&pair->peer);
    expect_value(&pair->result, 5);
    while (latch_count(&ended[0]) + latch_count(&ended[1]) < count)
        sched_yield();
    ck_assert_uint_eq(latch_count(&ended[0]), count);
}
END_TEST

/* The real server's one connection is busy, and the played one is free again as soon as it has refused. */
START_TEST(retry_waits_for_a_server_that_has_not_had_it) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1, .calls_per_connection = 1), NULL);
    ck_assert(probe_block_async(pair->client, NULL, 1, NULL, NULL, NULL));
    latch_wait(&pair->real->started);
    SpryTime start = spry_now();
    refuse(pair->peer, pair->seqid, "Server overloaded");
    int32_t seqid = peer_receive(pair->peer).seqid;
    ck_assert_int_ge(spry_now() - start, 250 * SPRY_MS);
    latch_open(&pair->real->release);
    refuse(pair->peer, seqid, "Server overloaded");
    expect_value(&pair->result, 5);
}
END_TEST

START_TEST(oneway_in_the_kernel_survives_the_close) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
    const int count = 10000; /* More than the peer's buffer holds, and less than the client's. */
    Result last = RESULT;
    for (int i = 1; i <= count; i++)
        probe_note_async(pair->client, NULL, i, i == count ? keep_void : NULL, &last, NULL);
    expect_value(&last, 0);
    set_servers(pair, false, true);
    add_times(pair->client, 1);

    peer_send_message(pair->peer, REPLY, "note", 0, "00");
    for (int i = 0; i < count; i++)
        peer_receive(pair->peer);
    peer_expect_end(pair->peer);
}
END_TEST

START_TEST(retries_of_overload_stay_within_the_budget) {
    Fixture *full[2];
    Peer holders[2];
    for (size_t i = 0; i < 2; i++) {
        full[i] = SERVE(.workers = 1, .queue = SPRY_NONE);
        holders[i] = peer_connect(full[i]->port);
        peer_call_i32(holders[i], "block", 1);
        latch_wait(&full[i]->started);
    }
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), full[0]->port, full[1]->port);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 1000; i++) {
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_OVERLOADED, true, "Server overloaded");
    }
    uint64_t sent = backend_on(client, full[0]->port).rejected + backend_on(client, full[1]->port).rejected;
    ck_assert_uint_eq(sent, 1000 + 100 + 99); /* The first call finds the savings full, and earns nothing. */
    for (size_t i = 0; i < 2; i++) {
        latch_open(&full[i]->release);
        peer_close(holders[i]);
        fixture_free(full[i]);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, address_that_only_ever_drains_gets_few_repeats);
    tcase_add_test(tests, server_that_gets_seqids_wrong_is_left_out);
    tcase_add_test(tests, oneway_in_the_kernel_survives_the_close);
    tcase_add_test(tests, budget_grows_with_the_calls_in_flight);
    tcase_add_test(tests, timeouts_leave_the_other_calls_of_a_connection_waiting);
    tcase_add_test(tests, silence_closes_the_idle_connections_too);
    tcase_add_test(tests, server_that_answers_for_another_method_is_left_out);
    tcase_add_test(tests, served_connection_yields_to_one_that_waits);
    tcase_add_test(tests, retry_waits_for_a_server_that_has_not_had_it);
    tcase_add_loop_test(tests, only_a_call_that_is_safe_to_repeat_is_retried, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, idl_can_mark_a_method_idempotent);
    tcase_add_test(tests, retried_call_that_may_have_run_never_claims_otherwise);
    tcase_add_test(tests, last_address_is_tried_again_on_a_new_connection);
    tcase_add_test(tests, silent_server_is_left_out_until_it_replies);
    tcase_add_test(tests, retries_of_overload_stay_within_the_budget);
}
