/* A program that goes on using a call after its end reaches no other caller. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include "base/checker.h"
#include "base/log.h"
#include "server/call/handle.h"

static atomic_uint complaints;

static void count_complaint(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED, const char *message,
                            void *data G_GNUC_UNUSED) {
    complaints += strstr(message, "was answered twice") || strstr(message, "was given a call that has ended");
}

/* Calls are recycled here even under AddressSanitizer, which would otherwise end the test at the first mistake. */
static void expect_mistakes(void) {
    spry_has_checker = false;
    g_log_set_always_fatal(0);
    g_log_set_handler("spry", G_LOG_LEVEL_CRITICAL, count_complaint, NULL);
}

static void expect_complaints(unsigned count) {
    ck_assert(spry_log_wait(30 * SPRY_SECOND));
    ck_assert_uint_eq(complaints, count);
}

static SpryCall *defer(Fixture *fixture, Peer peer, int32_t index) {
    unsigned started = latch_count(&fixture->started);
    peer_call_i32(peer, "later", index);
    latch_wait_for(&fixture->started, started + 1);
    return fixture->held[index];
}

static void expect_result(Peer peer, int32_t result) {
    g_autofree char *fields = g_strdup_printf("080000%08x00", (unsigned)result);
    Message reply = peer_receive(peer);
    ck_assert_int_eq(reply.type, REPLY);
    ck_assert_str_eq(reply.fields, fields);
}

static void reply(SpryCall *call) {
    int32_t *result = spry_arena_alloc(spry_call_arena(call), 1, sizeof *result);
    probe_later_reply(call, *result);
}

static void reply_as_another_method(SpryCall *call) {
    probe_add_reply(call, 0);
}

static void fail_late(SpryCall *call) {
    spry_call_fail(call, "too late");
}

static void refuse_late(SpryCall *call) {
    spry_call_reject(call, "too late");
}

static void ask_about(SpryCall *call) {
    ck_assert(!spry_call_data(call) && !spry_call_connection(call) && !spry_call_identity(call));
    ck_assert(!spry_call_service(call) && !spry_call_method(call) && !spry_call_headers(call).len);
    ck_assert(!spry_call_trace_id(call) && !spry_call_traceparent(call) && !spry_call_local(call, call));
    ck_assert(spry_call_is_abandoned(call) && spry_call_time_left(call) == 1);
}

static void add_to(SpryCall *call) {
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_call_set_local(call, call, call));
    ck_assert(!spry_call_set_header(call, "Set-Cookie", SPRY_STR("secret"), &error));
    assert_contains(error->message, "has been answered");
    spry_call_defer(call);
}

static const struct {
    void (*make)(SpryCall *ended);
    unsigned complaints;
} mistakes[] = {
    { reply, 2 },       { reply_as_another_method, 1 }, { fail_late, 1 },
    { refuse_late, 1 }, { spry_call_end, 1 },           { ask_about, 11 },
    { add_to, 3 },
};

START_TEST(ended_call_is_not_the_one_that_has_its_memory_now) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port);
    SpryCall *ended = defer(fixture, first, 1);
    probe_later_reply(ended, 1);
    expect_result(first, 1);
    SpryCall *next = defer(fixture, second, 2);
    ck_assert_ptr_eq(spry_handle_address(next), spry_handle_address(ended));

    mistakes[_i].make(ended);
    probe_later_reply(next, 2);
    expect_result(second, 2);
    expect_complaints(mistakes[_i].complaints);
}
END_TEST

START_TEST(ended_call_stays_ended_while_its_memory_is_spare_or_used_again) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    SpryCall *ended = defer(fixture, peer, 1);
    probe_later_reply(ended, 1);
    expect_result(peer, 1);
    probe_later_reply(ended, -1);
    for (int32_t i = 0; i < 100; i++) {
        SpryCall *next = defer(fixture, peer, 2);
        probe_later_reply(ended, -1);
        probe_later_reply(next, i);
        expect_result(peer, i);
    }
    expect_complaints(101);
}
END_TEST

enum {
    RACES = 100,
    LONG_ERROR = 100000, /* So that each answer takes a while. */
};

typedef struct {
    pthread_barrier_t gate;
    SpryCall *call;
    char *text;
} Race;

static void run_race(Race *race) {
    pthread_barrier_wait(&race->gate);
    spry_call_fail(race->call, "%s", race->text);
    pthread_barrier_wait(&race->gate);
}

static void *run_races(void *race) {
    for (int i = 0; i < RACES; i++)
        run_race(race);
    return NULL;
}

START_TEST(of_two_answers_at_once_one_is_sent) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autofree char *text = g_strnfill(LONG_ERROR, 'x');
    Race race = { .text = text };
    pthread_t rival;
    pthread_barrier_init(&race.gate, NULL, 2);
    ck_assert(!pthread_create(&rival, NULL, run_races, &race));
    for (int i = 0; i < RACES; i++) {
        race.call = defer(fixture, peer, 1);
        run_race(&race);
        Message error = peer_receive(peer);
        ck_assert(error.type == EXCEPTION && error.len > LONG_ERROR && error.len < LONG_ERROR + 100);
    }
    pthread_join(rival, NULL);
    peer_ping(peer);
    expect_complaints(RACES);
}
END_TEST

/* An answer that could still claim the call now might finish only when another caller has its memory. */
static void note_if_claimed(SpryCall *call, SpryResult result G_GNUC_UNUSED, const char *why G_GNUC_UNUSED,
                            void *count) {
    *(atomic_uint *)count += !spry_handle_claim(call);
}

static bool refuse_add(SpryCall *call, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return !g_str_equal(spry_call_method(call), "add");
}

START_TEST(call_that_spry_ends_is_claimed_too) {
    atomic_uint claimed = 0;
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    SpryServer *server = fixture->server;
    ck_assert(spry_server_intercept(server, &SPRY_SERVER_INTERCEPTOR(.after = note_if_claimed, .data = &claimed), NULL)
              && spry_server_intercept(server, &SPRY_SERVER_INTERCEPTOR(.before = refuse_add), NULL)
              && spry_server_add(server, fixture_service(fixture), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "note", 1, "00");
    peer_send_message(peer, CALL, "add", 2, "00");
    peer_expect_error(peer, 2, SPRY_EXCEPTION_INTERNAL_ERROR, "an interceptor refused it");
    ck_assert_uint_eq(claimed, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, expect_mistakes, NULL);
    if (SPRY_SERIAL_BITS) {
        tcase_add_loop_test(tests, ended_call_is_not_the_one_that_has_its_memory_now, 0, G_N_ELEMENTS(mistakes));
        tcase_add_test(tests, ended_call_stays_ended_while_its_memory_is_spare_or_used_again);
    }
    tcase_add_test(tests, of_two_answers_at_once_one_is_sent);
    tcase_add_test(tests, call_that_spry_ends_is_claimed_too);
}
