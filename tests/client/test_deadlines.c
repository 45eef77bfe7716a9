/* A handler's deadline flows into the calls that it leads to, and a call that has expired ends as a timeout. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

enum {
    FRONT_MS = 20000,
    OWN_MS = 500000,
};

/* The front's handlers call the back, over THeader, so its `held` calls show what time they were given. */
static Fixture *back;
static SpryClient *backend;
static bool is_detached;

static void call_back(int32_t index) {
    probe_later_async(backend, &SPRY_CALL_OPTIONS(.detached = is_detached), index, NULL, NULL, NULL);
}

static void call_back_later(const GError *error G_GNUC_UNUSED, void *hops) {
    if (hops)
        probe_ping_async(backend, NULL, call_back_later, GINT_TO_POINTER(GPOINTER_TO_INT(hops) - 1), NULL);
    else
        call_back(0);
}

/* The call at the back is made after `hops` callbacks. */
static void forward(SpryCall *call, int32_t hops) {
    call_back_later(NULL, GINT_TO_POINTER(hops));
    probe_later_reply(call, 0);
}

static void forward_detached(SpryCall *call, int32_t argument) {
    probe_ping_async(backend, &SPRY_CALL_OPTIONS(.detached = true), call_back_later, NULL, NULL);
    probe_block_reply(call, argument);
}

static void forward_oneway(SpryCall *call G_GNUC_UNUSED, int64_t amount G_GNUC_UNUSED) {
    call_back(0);
}

static Fixture *serve_front(SpryServerOptions options, const ProbeHandlers *handlers) {
    back = SERVE();
    backend = fixture_client(back, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER, .timeout_ms = OWN_MS));
    Fixture *front = fixture_new(options);
    ck_assert(spry_server_add(front->server, probe_service_new(handlers, NULL), NULL));
    fixture_start(front);
    return front;
}

static const ProbeHandlers forwarders = { .later = forward, .block = forward_detached, .note = forward_oneway };

static uint32_t time_given_to_the_back(void) {
    latch_wait(&back->started);
    uint32_t left = spry_call_time_left(back->held[0]);
    probe_later_reply(back->held[0], 0);
    return left;
}

static void stop_back(void) {
    spry_client_free(backend);
    fixture_free(back);
}

START_TEST(callers_deadline_flows_through_handlers_and_callbacks) {
    g_autoptr(Fixture) front = serve_front(SPRY_SERVER_OPTIONS(.run_inline = _i == 1), &forwarders);
    g_autoptr(SpryClient) client = fixture_client(front, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER));
    ck_assert(probe_later(client, &SPRY_CALL_OPTIONS(.timeout_ms = FRONT_MS), _i, NULL, NULL));
    ck_assert_uint_le(time_given_to_the_back(), FRONT_MS + 2); /* Each hop rounds up. */
    stop_back();
}
END_TEST

START_TEST(detached_calls_and_oneways_inherit_nothing) {
    g_autoptr(Fixture) front = serve_front(SPRY_SERVER_OPTIONS(.task_timeout_ms = FRONT_MS), &forwarders);
    g_autoptr(SpryClient) client = fixture_client(front, NULL);
    is_detached = _i == 0;
    ck_assert(_i == 0   ? probe_later(client, NULL, 0, NULL, NULL)
              : _i == 1 ? probe_block(client, NULL, 0, NULL, NULL)
                        : probe_note(client, NULL, 0, NULL));
    ck_assert_uint_gt(time_given_to_the_back(), 2 * FRONT_MS);
    stop_back();
}
END_TEST

static Result first = RESULT, second = RESULT, oneway = RESULT;

static void outlast(SpryCall *call, int32_t index) {
    g_autoptr(GError) error = NULL;
    probe_later(backend, NULL, index, NULL, &error);
    keep_void(error, &first);
    probe_ping_async(backend, NULL, keep_void, &second, NULL);
    probe_note_async(backend, NULL, 1, keep_void, &oneway, NULL);
    probe_later_reply(call, 0);
}

START_TEST(after_the_task_timeout_only_oneways_are_sent) {
    g_autoptr(Fixture) front =
        serve_front(SPRY_SERVER_OPTIONS(.task_timeout_ms = 500), &(ProbeHandlers){ .later = outlast });
    g_autoptr(SpryClient) client = fixture_client(front, NULL);
    probe_later(client, NULL, 0, NULL, NULL); /* The handler's answer and the timeout race. */
    expect_failure(&first, SPRY_ERROR_TIMEOUT, false, "timed out");
    expect_failure(&second, SPRY_ERROR_TIMEOUT, true, "timed out");
    expect_value(&oneway, 0);
    time_given_to_the_back();
    stop_back();
}
END_TEST

/* The server is told the same deadline, so either side may notice it first. */
START_TEST(expired_calls_all_end_as_timeouts) {
    g_autoptr(Fixture) fixture = SERVE(.workers = _i ? 1 : 0, .no_adaptive = true);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER));
    for (int i = 0; i < 40; i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!probe_block(client, &SPRY_CALL_OPTIONS(.timeout_ms = 10), 1, NULL, &error));
        ck_assert_msg(error->code == SPRY_ERROR_TIMEOUT, "%s", error->message);
    }
    latch_open(&fixture->release);
}
END_TEST

/* The first ends early, so that the timer which it has set finds nothing due. The last is out of order. */
START_TEST(deadlines_pass_in_any_order_and_never_early) {
    static const uint32_t timeouts_ms[] = { 20, 60, 60, 100000, 40 };
    uint16_t port;
    g_auto(Peer) silent G_GNUC_UNUSED = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
    g_autoptr(SpryCanceller) early = spry_canceller_new(), late = spry_canceller_new();
    spry_canceller_cancel(early);
    Result results[] = { RESULT, RESULT, RESULT, RESULT, RESULT };
    gint64 start = g_get_monotonic_time();
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        ck_assert(probe_ping_async(client,
                                   &SPRY_CALL_OPTIONS(.timeout_ms = timeouts_ms[i], .canceller = i ? late : early),
                                   keep_void, &results[i], NULL));
    latch_wait(&results[1].done);
    ck_assert_int_ge(g_get_monotonic_time() - start, 60000);
    latch_wait(&results[2].done);
    latch_wait(&results[4].done);
    spry_canceller_cancel(late);
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        latch_wait(&results[i].done);
        ck_assert_int_eq(results[i].error->code, i == 0 || i == 3 ? SPRY_ERROR_CANCELLED : SPRY_ERROR_TIMEOUT);
        g_error_free(results[i].error);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, deadlines_pass_in_any_order_and_never_early);
    tcase_add_loop_test(tests, callers_deadline_flows_through_handlers_and_callbacks, 0, 3);
    tcase_add_loop_test(tests, detached_calls_and_oneways_inherit_nothing, 0, 3);
    tcase_add_test(tests, after_the_task_timeout_only_oneways_are_sent);
    tcase_add_loop_test(tests, expired_calls_all_end_as_timeouts, 0, 2);
}
