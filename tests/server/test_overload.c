/* Pools in trouble: full under each rejection policy, short of threads, and flooded with calls that nobody awaits. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#define INTERNAL SPRY_EXCEPTION_INTERNAL_ERROR

static bool drop_task(SpryPool *pool G_GNUC_UNUSED, SpryTask *task, void *data G_GNUC_UNUSED) {
    task->finish(task, false);
    return true;
}

enum {
    OWN_POLICY = SPRY_REJECT_CALLER_RUNS + 1,
};

/* It has two places. */
static SpryPool *pool_with_policy(int policy) {
    return NEW_POOL(.name = "own", .max_threads = 1, .max_queued = 1, .reject = policy == OWN_POLICY ? drop_task : NULL,
                    .rejection = policy == OWN_POLICY ? SPRY_REJECT_ABORT : (SpryRejection)policy);
}

static void await_queued(SpryPool *pool, uint64_t count) {
    while (stats_of(pool).queued != count)
        sched_yield();
}

START_TEST(server_ignores_the_rejection_policy) {
    g_autoptr(SpryPool) pool = pool_with_policy(_i);
    g_autoptr(Fixture) fixture = SERVE(.pool = pool);
    g_auto(Peer) admitted = peer_connect(fixture->port), late = peer_connect(fixture->port);
    peer_call_i32(admitted, "block", 1);
    latch_wait(&fixture->started);
    peer_send_message(admitted, CALL, "add", 2, "00");
    await_queued(pool, 1);
    peer_send_message(late, CALL, "add", 3, "00");
    peer_expect_error(late, 3, INTERNAL, "Server overloaded");

    Held own; /* Nor does a task of the user's displace a call. */
    if (_i == SPRY_REJECT_DISCARD_OLDEST)
        assert_submitted(pool, quick(&own));
    latch_open(&fixture->release);
    peer_expect_reply(admitted, "block", 1);
    peer_expect_reply(admitted, "add", 2);
    ck_assert_uint_eq(fixture->added, 1);
    ck_assert_uint_eq(stats_of(pool).submitted, 2);
}
END_TEST

START_TEST(client_ignores_the_rejection_policy) {
    g_autoptr(SpryPool) pool = pool_with_policy(_i);
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.callback_pool = pool));
    Held busy, own;
    assert_submitted(pool, held(&busy));
    Result admitted = RESULT, late = RESULT;
    ck_assert(probe_add_async(client, NULL, 1, 2, keep_i64, &admitted, NULL));
    await_queued(pool, 1);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add_async(client, NULL, 3, 4, keep_i64, &late, &error));
    expect_error(&error, SPRY_ERROR_OVERLOADED, true, "callback pool");

    if (_i == SPRY_REJECT_DISCARD_OLDEST)
        assert_submitted(pool, quick(&own));
    ck_assert_ptr_null(spry_pool_shutdown_now(pool));
    release_all(&busy, 1);
    expect_value(&admitted, 3);
    ck_assert_str_eq(admitted.thread, "own-1");
    ck_assert_uint_eq(latch_count(&late.done), 0);
    ck_assert_uint_eq(fixture->added, 1);
}
END_TEST

START_TEST(refused_thread_rejects_or_queues_one_call_and_the_pool_grows_later) {
    capture_warnings();
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 2);
    g_autoptr(Fixture) fixture = SERVE(.pool = pool);
    refuse_threads(true);
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "add", 1, "00");
    peer_expect_error(peer, 1, INTERNAL, "Server overloaded");
    g_autofree char *log = await_warnings();
    assert_contains(log, "cannot start thread");

    refuse_threads(false);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    refuse_threads(true);
    peer_send_message(peer, CALL, "add", 2, "00");
    await_queued(pool, 1);
    ck_assert_uint_eq(stats_of(pool).threads, 1);

    refuse_threads(false);
    peer_ping(other);
    ck_assert_uint_eq(stats_of(pool).threads, 2);
    latch_open(&fixture->release);
    peer_expect_reply(peer, "block", 1);
    peer_expect_reply(peer, "add", 2);
    ck_assert_uint_eq(fixture->added, 1);
}
END_TEST

/* The only worker is held throughout, so nothing but the timeout can empty the queue. */
START_TEST(burst_leaves_no_work_behind_after_one_timeout) {
    enum {
        CALLS = 100,
    };
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1);
    Held busy;
    assert_submitted(pool, held(&busy));
    g_autoptr(Fixture) fixture = SERVE(.pool = pool, .queue_timeout_ms = _i ? 0 : 20, .task_timeout_ms = _i ? 20 : 0);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < CALLS; i++)
        append_message(burst, CALL, "add", i, "00");
    Peer gone = peer_connect(fixture->port);
    peer_send(gone, burst->data, burst->len);
    while (stats_of(pool).submitted < CALLS)
        sched_yield();
    peer_reset(&gone);

    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send(peer, burst->data, burst->len);
    for (int32_t i = 0; i < CALLS; i++)
        peer_expect_error(peer, i, INTERNAL, _i ? "timed out" : "queue timeout");
    await_queued(pool, 0);
    ck_assert_uint_eq(stats_of(pool).removed, 2 * (uint64_t)CALLS);
    release_all(&busy, 1);
    spry_pool_shutdown(pool);
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));
    ck_assert_uint_eq(fixture->added, 0);
}
END_TEST

static void outlast_the_timeout(SpryCall *call) {
    while (!spry_call_is_abandoned(call))
        sched_yield();
    probe_ping_reply(call);
}

/* The calls are read in one turn, which is so slow that they expire before the end of it hands them to the pool. */
START_TEST(calls_that_expire_in_a_slow_turn_take_no_place) {
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1);
    Held busy;
    assert_submitted(pool, held(&busy));
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.pool = pool, .task_timeout_ms = 5));
    ProbeHandlers handlers = fixture_handlers;
    handlers.ping = outlast_the_timeout;
    SpryService *service = probe_service_new(&handlers, fixture);
    ck_assert(spry_service_set_inline(service, "ping", NULL) && spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);

    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    append_message(burst, CALL, "ping", 0, "00");
    append_message(burst, CALL, "add", 1, "00");
    append_message(burst, CALL, "add", 3, "00");
    peer_send(peer, burst->data, burst->len);
    ck_assert_int_eq(peer_receive(peer).seqid, 0);
    peer_expect_error(peer, 1, INTERNAL, "timed out");
    peer_expect_error(peer, 3, INTERNAL, "timed out");
    ck_assert_uint_eq(stats_of(pool).queued, 0);
    release_all(&busy, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, server_ignores_the_rejection_policy, SPRY_REJECT_DISCARD, OWN_POLICY + 1);
    tcase_add_loop_test(tests, client_ignores_the_rejection_policy, SPRY_REJECT_DISCARD, OWN_POLICY + 1);
    tcase_add_test(tests, refused_thread_rejects_or_queues_one_call_and_the_pool_grows_later);
    tcase_add_loop_test(tests, burst_leaves_no_work_behind_after_one_timeout, 0, 2);
    tcase_add_test(tests, calls_that_expire_in_a_slow_turn_take_no_place);
}
