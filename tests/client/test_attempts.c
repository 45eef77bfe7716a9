/* A hedged call with two attempts in flight, on two servers that the test plays. */
#include "client/client.h"
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#define SUM(digit) "0a 0000 000000000000000" #digit " 00"

typedef struct {
    Peer listeners[2], peers[2];
    uint16_t ports[2];
    SpryClient *client;
    SpryCanceller *canceller;
    int32_t seqid;
    Result result;
    uint32_t attempts; /* As the interceptor saw them at the end, ... */
    char server[32];   /* ... and this. */
} Race;

static void note_end(SpryRequest *request, const GError *error G_GNUC_UNUSED, void *data) {
    Race *race = data;
    race->attempts = spry_request_attempts(request);
    g_strlcpy(race->server, spry_request_server(request), sizeof race->server);
}

/* One server has the call, and is made the first. */
static Race *race_new(bool is_idempotent, uint32_t timeout_ms, uint32_t hedge_after_ms) {
    Race *race = g_new(Race, 1);
    *race = (Race){ .peers = { -1, -1 }, .canceller = spry_canceller_new(), .result = RESULT };
    for (int i = 0; i < 2; i++)
        race->listeners[i] = peer_listen(&race->ports[i]);
    race->client = client_of_two(SPRY_CLIENT_OPTIONS(.connections = 1, .hedge_after_ms = hedge_after_ms),
                                 race->ports[0], race->ports[1]);
    ck_assert(spry_client_intercept(race->client, &SPRY_CLIENT_INTERCEPTOR(.after = note_end, .data = race), NULL));
    SpryCallOptions options =
        SPRY_CALL_OPTIONS(.idempotent = is_idempotent, .canceller = race->canceller, .timeout_ms = timeout_ms);
    ck_assert(probe_add_async(race->client, &options, 2, 3, keep_i64, &race->result, NULL));
    while (!backend_on(race->client, race->ports[0]).sent && !backend_on(race->client, race->ports[1]).sent)
        sched_yield();
    if (!backend_on(race->client, race->ports[0]).sent) {
        uint16_t port = race->ports[0];
        Peer listener = race->listeners[0];
        race->ports[0] = race->ports[1], race->listeners[0] = race->listeners[1];
        race->ports[1] = port, race->listeners[1] = listener;
    }
    race->peers[0] = peer_accept(race->listeners[0]);
    race->seqid = peer_receive(race->peers[0]).seqid;
    return race;
}

/* Both servers have the call. */
static Race *race_start(uint32_t timeout_ms) {
    Race *race = race_new(true, timeout_ms, 5);
    race->peers[1] = peer_accept(race->listeners[1]);
    ck_assert_int_eq(peer_receive(race->peers[1]).seqid, race->seqid);
    for (int i = 0; i < 2; i++)
        ck_assert_uint_eq(backend_on(race->client, race->ports[i]).in_flight, 1);
    return race;
}

static void race_free(Race *race) {
    for (int i = 0; i < 2; i++) {
        while (backend_on(race->client, race->ports[i]).in_flight)
            sched_yield();
        peer_close(race->listeners[i]);
        if (race->peers[i] >= 0)
            peer_close(race->peers[i]);
    }
    spry_client_free(race->client);
    spry_canceller_free(race->canceller);
    g_free(race);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Race, race_free)

START_TEST(first_reply_wins_and_the_loser_is_dropped_in_the_end) {
    g_autoptr(Race) race = race_start(0);
    int winner = _i, loser = !_i;
    peer_send_message(race->peers[winner], REPLY, "add", race->seqid, SUM(5));
    expect_value(&race->result, 5);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", race->ports[winner]);
    ck_assert_str_eq(race->server, address);
    ck_assert_uint_eq(race->attempts, 2);

    peer_expect_end(race->peers[loser]); /* Later calls would have waited behind the attempt. */
    SpryBackendStats stats = backend_on(race->client, race->ports[loser]);
    ck_assert(!stats.is_failing && stats.sent == 1 && !stats.lost && !stats.timed_out);
    ck_assert_uint_eq(latch_count(&race->result.done), 1);
}
END_TEST

START_TEST(loser_that_replies_keeps_its_connection) {
    g_autoptr(Race) race = race_start(0);
    peer_send_message(race->peers[0], REPLY, "add", race->seqid, SUM(5));
    expect_value(&race->result, 5);
    peer_send_message(race->peers[1], REPLY, "add", race->seqid, SUM(6));
    while (backend_on(race->client, race->ports[1]).in_flight)
        sched_yield();
    spry_loop_sync(spry_client_dispatcher_loop(race->client->dispatcher));
    SpryBackendStats winner = backend_on(race->client, race->ports[0]),
                     loser = backend_on(race->client, race->ports[1]);
    ck_assert(loser.connections == 1 && loser.latency.count == 1 && winner.hedges + loser.hedges == 1);
    ck_assert_uint_eq(winner.retries + loser.retries, 0);
}
END_TEST

START_TEST(undeclared_exception_does_not_win) {
    g_autoptr(Race) race = race_start(0);
    peer_send_message(race->peers[0], EXCEPTION, "add", race->seqid, "00");
    while (!backend_on(race->client, race->ports[0]).failed)
        sched_yield();
    peer_send_message(race->peers[1], REPLY, "add", race->seqid, SUM(6));
    expect_value(&race->result, 6);
}
END_TEST

static void hold_loop(void *latches) {
    latch_open(latches);
    latch_wait((Latch *)latches + 1);
}

START_TEST(replies_that_come_together_complete_the_call_once) {
    g_autoptr(Race) race = race_start(0);
    SpryLoop *loop = spry_client_dispatcher_loop(race->client->dispatcher);
    Latch latches[2] = { LATCH, LATCH };
    spry_loop_call(loop, hold_loop, latches);
    latch_wait(&latches[0]);
    for (int i = 0; i < 2; i++)
        peer_send_message(race->peers[i], REPLY, "add", race->seqid, SUM(5));
    latch_open(&latches[1]);
    expect_value(&race->result, 5);
    spry_loop_sync(loop);
    ck_assert_uint_eq(latch_count(&race->result.done), 1);
}
END_TEST

START_TEST(failed_attempt_leaves_the_call_to_the_other) {
    g_autoptr(Race) race = race_start(0);
    peer_reset(&race->peers[_i]);
    while (!backend_on(race->client, race->ports[_i]).lost)
        sched_yield();
    peer_send_message(race->peers[!_i], REPLY, "add", race->seqid, SUM(6));
    expect_value(&race->result, 6);
    ck_assert_uint_eq(race->attempts, 2);
}
END_TEST

START_TEST(retry_is_counted_for_the_server_that_gets_it) {
    g_autoptr(Race) race = race_new(true, 0, SPRY_NONE);
    peer_reset(&race->peers[0]);
    race->peers[1] = peer_accept(race->listeners[1]);
    peer_send_message(race->peers[1], REPLY, "add", peer_receive(race->peers[1]).seqid, SUM(6));
    expect_value(&race->result, 6);
    SpryBackendStats first = backend_on(race->client, race->ports[0]),
                     second = backend_on(race->client, race->ports[1]);
    ck_assert(first.retries == 0 && second.retries == 1 && second.hedges == 0);
}
END_TEST

START_TEST(cancelling_ends_both) {
    g_autoptr(Race) race = race_start(0);
    spry_canceller_cancel(race->canceller);
    expect_failure(&race->result, SPRY_ERROR_CANCELLED, false, "it was cancelled");
    for (int i = 0; i < 2; i++)
        peer_expect_end(race->peers[i]);
}
END_TEST

START_TEST(deadline_ends_both) {
    g_autoptr(Race) race = race_start(2000);
    expect_failure(&race->result, SPRY_ERROR_TIMEOUT, false, "timed out after 2000 ms");
    for (int i = 0; i < 2; i++)
        ck_assert_uint_eq(backend_on(race->client, race->ports[i]).timed_out, 1);
}
END_TEST

START_TEST(call_that_must_not_run_twice_gets_no_second_attempt) {
    g_autoptr(Race) race = race_new(false, 0, 5);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(race->client, &SPRY_CALL_OPTIONS(.timeout_ms = 100), &error)); /* Long after the delay. */
    peer_send_message(race->peers[0], REPLY, "add", race->seqid, SUM(5));
    expect_value(&race->result, 5);
    ck_assert_uint_eq(race->attempts, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, loser_that_replies_keeps_its_connection);
    tcase_add_test(tests, undeclared_exception_does_not_win);
    tcase_add_loop_test(tests, first_reply_wins_and_the_loser_is_dropped_in_the_end, 0, 2);
    tcase_add_test(tests, replies_that_come_together_complete_the_call_once);
    tcase_add_loop_test(tests, failed_attempt_leaves_the_call_to_the_other, 0, 2);
    tcase_add_test(tests, retry_is_counted_for_the_server_that_gets_it);
    tcase_add_test(tests, cancelling_ends_both);
    tcase_add_test(tests, deadline_ends_both);
    tcase_add_test(tests, call_that_must_not_run_twice_gets_no_second_attempt);
}
