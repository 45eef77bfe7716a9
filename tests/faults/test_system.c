/* The system fails at its first call of a kind, then at its second, and so on, in server and client alike. */
#include "tests/faults/scenario.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/usage.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    LARGE = 70000, /* More than a loop reads at once. */
};

/* A call that these disturb is simply made again, so one run can disturb many. */
static const Plan harmless[] = {
    { AT_RECV | AT_SEND | AT_ACCEPT, .period = 2, .error = EINTR },
    { AT_RECV | AT_SEND | AT_ACCEPT, .period = 5, .error = EINTR },
    { AT_RECV | AT_SEND, .period = 2, .most_bytes = 1 },
    { AT_RECV | AT_SEND, .period = 5, .most_bytes = 1 },
    { AT_ACCEPT, .error = ENFILE },
};

static const Plan harmful[] = {
    { AT_RECV, .error = ECONNRESET },
    { AT_SEND, .error = ENOBUFS },
    { AT_SOCKET | AT_CONNECT, .error = ENOBUFS },
    { AT_THREAD, .error = EAGAIN, .lasts = true },
    { AT_WATCH, .error = ENOSPC },
};

/* While one lasts, the client waits longer before each retry, so those runs take a second or two. */
static const Plan shortages[] = {
    { AT_BLOCK | AT_MALLOC, .error = ENOMEM },
    { AT_BLOCK | AT_MALLOC, .error = ENOMEM, .lasts = true },
};

/* The first call may still meet a connection that the failure has doomed. */
static void expect_recovery(const Scenario *scenario) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    for (int tries = 2; tries; tries--) {
        uint32_t id;
        g_autoptr(GByteArray) argument = accounts_open(ANSWER, 0, &id);
        g_clear_error(&error);
        bool ok = probe_echo(scenario->client, NULL, (SpryBytes){ argument->data, argument->len }, arena,
                             &(SpryBytes){ 0 }, &error);
        accounts_close(id, ok ? RAN : UNKNOWN);
        if (ok)
            return;
    }
    ck_abort_msg("calls go on failing: %s", error->message);
}

/* Returns how many calls failed in all. */
static unsigned try_at_every_call(Plan plan, int way) {
    capture_warnings();
    unsigned failures = 0;
    for (bool has_disturbed = true; has_disturbed && (!plan.period || plan.skip < plan.period); plan.skip++) {
        g_debug("way %d, after %u calls", way, plan.skip);
        Scenario scenario;
        scenario_begin(&scenario, way);
        inject(plan);
        scenario_call(&scenario, plan.points & AT_BLOCK ? LARGE : 100);
        has_disturbed = stop_injecting();
        expect_recovery(&scenario);
        failures += scenario_end(&scenario).failures;
    }
    ck_assert_msg(plan.skip > 1, "nothing was disturbed");
    return failures;
}

START_TEST(interruption_costs_no_call) {
    ck_assert_uint_eq(try_at_every_call(harmless[_i / SOCKET_WAYS], _i % SOCKET_WAYS), 0);
}
END_TEST

START_TEST(failure_ends_calls_promptly_and_truthfully_and_the_next_ones_work) {
    try_at_every_call(harmful[_i / SOCKET_WAYS], _i % SOCKET_WAYS);
}
END_TEST

START_TEST(so_does_a_lack_of_memory) {
    ck_assert_uint_gt(try_at_every_call(shortages[_i / WAYS], _i % WAYS), 0);
}
END_TEST

START_TEST(every_read_and_write_may_be_short) {
    Scenario scenario;
    scenario_begin(&scenario, _i);
    inject((Plan){ AT_RECV | AT_SEND, .most_bytes = 1, .lasts = true });
    scenario_call(&scenario, 100);
    ck_assert(stop_injecting());
    ck_assert_uint_eq(scenario_end(&scenario).failures, 0);
}
END_TEST

static const Plan start_failures[] = {
    { AT_SOCKET, .error = ENFILE },
    { AT_EVENTFD, .error = ENFILE },
    { AT_THREAD, .error = EAGAIN },
};

START_TEST(failed_start_names_the_cause_leaves_nothing_and_can_be_repeated) {
    Plan plan = start_failures[_i];
    /* ThreadSanitizer adds a thread of its own to the first. */
    g_autoptr(SpryLoops) first G_GNUC_UNUSED = spry_loops_new(NULL, NULL);
    unsigned threads = count_threads(""), descriptors = open_descriptors();
    for (bool started = false; !started; plan.skip++) {
        g_autoptr(Fixture) fixture =
            fixture_new(SPRY_SERVER_OPTIONS(.io_threads = 2, .admin_port = SPRY_NONE, .reflection = true));
        ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
        g_autoptr(GError) error = NULL;
        inject(plan);
        started = spry_server_start(fixture->server, &error);
        ck_assert(stop_injecting() != started);
        if (!started) {
            ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_SYSTEM));
            assert_contains(error->message, g_strerror(plan.error));
            await_usage(threads, descriptors);
            fixture_start(fixture);
        }
    }
    ck_assert_uint_gt(plan.skip, 1);
}
END_TEST

static Latch refusals = LATCH;

static void count_refusal(void) {
    latch_open(&refusals);
}

START_TEST(listeners_that_cannot_be_watched_accept_once_they_can) {
    capture_warnings();
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.admin_port = SPRY_NONE));
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    for (Plan plan = { AT_WATCH, .error = ENOSPC, .lasts = true, .act = count_refusal };; plan.skip++) {
        g_autoptr(GError) error = NULL;
        inject(plan);
        if (spry_server_start(fixture->server, &error))
            break;
        assert_contains(error->message, g_strerror(ENOSPC));
    }
    latch_wait_for(&refusals, latch_count(&refusals) + 5); /* Both listeners have tried again by then. */
    stop_injecting();
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "cannot accept connections for now: No space left on device");

    g_auto(Peer) caller = peer_connect(spry_server_port(fixture->server));
    peer_ping(caller);
    g_auto(Peer) checker = peer_connect(spry_server_admin_port(fixture->server));
    const char request[] = "GET /healthz HTTP/1.0\r\n\r\n";
    peer_send(checker, request, strlen(request));
    char status[sizeof "HTTP/1.1 200"] = "";
    recv(checker, status, sizeof status - 1, MSG_WAITALL);
    ck_assert_str_eq(status, "HTTP/1.1 200");
}
END_TEST

START_TEST(client_or_scheduler_without_a_thread_is_refused_and_the_next_is_made) {
    g_autoptr(GError) client_error = NULL, scheduler_error = NULL;
    inject((Plan){ AT_THREAD, .error = EAGAIN, .lasts = true });
    ck_assert(!spry_client_new("127.0.0.1:1", NULL, &client_error));
    ck_assert(!spry_scheduler_new(NULL, &scheduler_error));
    stop_injecting();
    assert_contains(client_error->message, "cannot start thread thrift-cio-1");
    assert_contains(scheduler_error->message, "cannot start thread spry-timer-");

    Scenario scenario;
    scenario_begin(&scenario, 0);
    scenario_call(&scenario, 0);
    ck_assert_uint_eq(scenario_end(&scenario).failures, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, interruption_costs_no_call, 0, SOCKET_WAYS * (int)G_N_ELEMENTS(harmless));
    tcase_add_loop_test(tests, failure_ends_calls_promptly_and_truthfully_and_the_next_ones_work, 0,
                        SOCKET_WAYS * (int)G_N_ELEMENTS(harmful));
    tcase_add_loop_test(tests, so_does_a_lack_of_memory, 0, WAYS * (int)G_N_ELEMENTS(shortages));
    tcase_add_loop_test(tests, every_read_and_write_may_be_short, 0, WAYS);
    tcase_add_loop_test(tests, failed_start_names_the_cause_leaves_nothing_and_can_be_repeated, 0,
                        (int)G_N_ELEMENTS(start_failures));
    tcase_add_test(tests, listeners_that_cannot_be_watched_accept_once_they_can);
    tcase_add_test(tests, client_or_scheduler_without_a_thread_is_refused_and_the_next_is_made);
}
