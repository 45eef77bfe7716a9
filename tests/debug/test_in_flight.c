/* Which call is it: the list of those in flight, and the warnings that name one. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include "server/call/sample.h"

#include "tests/support/ideal_clock.h"

#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

/* As the server sees it. */
static char *address_of(Peer peer) {
    struct sockaddr_in address = { 0 };
    ck_assert(!getsockname(peer, (struct sockaddr *)&address, &(socklen_t){ sizeof address }));
    return g_strdup_printf("127.0.0.1:%u", ntohs(address.sin_port));
}

static char *name_of_thread(int id) {
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/comm", id);
    char *name;
    return g_file_get_contents(path, &name, NULL, NULL) ? g_strchomp(name) : g_strdup("none");
}

typedef struct {
    GString *text;
    uint64_t last_age_ns;
    char peer[64]; /* Of the last call, as is the next. */
    int thread_id;
} Listing;

static void list_call(const SpryCallStats *call, void *data) {
    Listing *listing = data;
    g_autofree char *thread = name_of_thread(call->thread_id);
    ck_assert_uint_le(call->age_ns, listing->last_age_ns);
    listing->last_age_ns = call->age_ns;
    listing->thread_id = call->thread_id;
    g_strlcpy(listing->peer, call->peer, sizeof listing->peer);
    g_string_append_printf(listing->text, "%s.%s %s%s %s; ", call->service, call->method,
                           spry_call_state_name(call->state), call->has_timed_out ? " late" : "", thread);
}

static Listing await_calls(const Fixture *fixture, const char *wanted) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (gint64 deadline = g_get_monotonic_time() + 20 * G_TIME_SPAN_SECOND;; g_usleep(1000)) {
        Listing listing = { .text = g_string_truncate(text, 0), .last_age_ns = UINT64_MAX };
        spry_server_call_stats(fixture->server, list_call, &listing);
        if (g_str_equal(text->str, wanted))
            return listing;
        ck_assert_msg(g_get_monotonic_time() < deadline, "the calls are \"%s\"", text->str);
    }
}

static void print_call(const SpryCallStats *call, void *file) {
    fprintf(file, "%s from %s is %s\n", call->method, call->peer, spry_call_state_name(call->state));
}

static void expect_printed(const Fixture *fixture, const char *wanted) {
    char text[256] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    spry_server_call_stats(fixture->server, print_call, file);
    fclose(file);
    ck_assert_str_eq(text, wanted);
}

#define DEFERRED "Probe.later deferred thrift-worker-1; "
#define ANSWERED "Probe.ping answered thrift-worker-1; "
#define RUNNING "Probe.block running thrift-worker-1; "

START_TEST(calls_are_listed_in_each_state_oldest_first) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 1, .max_deferred = 9, .io_threads = 2);
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port);
    await_calls(fixture, "");
    peer_call_i32(first, "later", 0);
    await_calls(fixture, DEFERRED);
    g_usleep(5000);
    ck_assert_uint_ge(await_calls(fixture, DEFERRED).last_age_ns, 5000000);
    peer_send_message(first, CALL, "ping", 1, "00");
    await_calls(fixture, DEFERRED ANSWERED);
    g_usleep(1000);
    peer_call_i32(second, "block", 1);
    g_autofree char *address = address_of(second);
    Listing listing = await_calls(fixture, DEFERRED ANSWERED RUNNING);
    ck_assert_str_eq(listing.peer, address);
    g_usleep(1000);
    peer_send_message(second, CALL, "noted", 2, "00");
    peer_send_message(second, CALL, "fail", 3, "00"); /* It is rejected, and its error waits for its turn. */
    await_calls(fixture, DEFERRED ANSWERED RUNNING "Probe.noted queued none; ");

    latch_open(&fixture->release);
    await_calls(fixture, DEFERRED ANSWERED);
    probe_later_reply(fixture->held[0], 0);
    await_calls(fixture, "");
}
END_TEST

START_TEST(deferred_call_tells_how_long_it_waited_to_start) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .no_adaptive = true);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    await_calls(fixture, RUNNING);
    peer_call_i32(peer, "later", 0);
    await_calls(fixture, RUNNING "Probe.later queued none; ");
    g_usleep(5000);
    latch_open(&fixture->release);
    await_calls(fixture, DEFERRED);
    latch_wait_for(&fixture->started, 2);

    SpryCallSample sample;
    ck_assert(spry_call_sample(spry_handle_address(fixture->held[0]), spry_now(), &sample));
    ck_assert(sample.waited >= 5 * SPRY_MS && sample.waited <= sample.age);
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

START_TEST(call_is_listed_after_its_timeout_and_its_connection) {
    g_autoptr(Fixture) fixture = SERVE(.task_timeout_ms = 100);
    Peer peer = peer_connect(fixture->port);
    g_autofree char *address = address_of(peer);
    peer_call_i32(peer, "later", 0);
    peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    peer_reset(&peer);
    await_calls(fixture, "Probe.later deferred late thrift-worker-1; ");
    g_autofree char *line = g_strdup_printf("later from %s is deferred\n", address);
    expect_printed(fixture, line);
    probe_later_reply(fixture->held[0], 0);
    await_calls(fixture, "");
}
END_TEST

static void expect_facts(const char *text, const char *before, Peer peer, const char *state, int thread_id) {
    g_autofree char *address = address_of(peer);
    g_autofree char *pattern =
        g_strdup_printf("%s \\(from %s, [0-9.]+ m?s old, %s on thread %d\\)", before, address, state, thread_id);
    ck_assert_msg(g_regex_match_simple(pattern, text, 0, 0), "\"%s\" does not match \"%s\"", text, pattern);
}

START_TEST(slow_handler_is_listed_and_named_even_on_a_stuck_loop) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.run_inline = _i, .slow_handler_ms = 50);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    int thread_id = await_calls(fixture, _i ? "Probe.block running thrift-io-1; " : RUNNING).thread_id;
    g_autofree char *warning = await_warnings();
    expect_facts(warning, "Probe.block has held (it|a worker) for [0-9.]+ m?s", peer, "running", thread_id);
    latch_open(&fixture->release);
}
END_TEST

START_TEST(handler_that_ends_between_two_looks_is_named_too) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.slow_handler_ms = 1);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    int thread_id = await_calls(fixture, RUNNING).thread_id;
    g_usleep(2000);
    latch_open(&fixture->release);
    g_autofree char *warning = await_warnings();
    expect_facts(warning, "slow handler: Probe.block .*", peer, "(answered|running)", thread_id);
}
END_TEST

START_TEST(forgotten_call_is_named) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.slow_handler_ms = 100);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    int thread_id = await_calls(fixture, DEFERRED).thread_id;
    g_autofree char *warning = await_warnings();
    expect_facts(warning, "forgotten call: Probe.later still awaits its answer", peer, "deferred", thread_id);
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

START_TEST(abandoned_calls_are_named) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 9);
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port);
    peer_call_i32(first, "later", 0);
    await_calls(fixture, DEFERRED);
    g_usleep(1000);
    peer_call_i32(second, "block", 1);
    int thread_id = await_calls(fixture, DEFERRED RUNNING).thread_id;
    g_usleep(1000);
    for (int32_t seqid = 2; seqid < 5; seqid++)
        peer_send_message(second, CALL, "ping", seqid, "00");
    await_calls(fixture, DEFERRED RUNNING "Probe.ping queued none; Probe.ping queued none; Probe.ping queued none; ");

    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 50);
    ck_assert(!spry_server_wait(fixture->server, &error));
    expect_facts(error->message, "abandoned 5 unanswered calls: Probe.later", first, "deferred", thread_id);
    expect_facts(error->message, ", Probe.block", second, "running", thread_id);
    assert_contains(error->message, " old, queued), and 2 more");
    fixture_release_abandoned(fixture);
    probe_later_reply(fixture->held[0], 0);
}
END_TEST

START_TEST(handler_that_outlasts_its_timeout_and_the_drain_is_named) {
    g_autoptr(Fixture) fixture = SERVE(.task_timeout_ms = 100);
    Peer peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    peer_close(peer);
    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 200);
    ck_assert(!spry_server_wait(fixture->server, &error));
    assert_contains(error->message, "left handlers running: Probe.block (from 127.0.0.1:");
    assert_contains(error->message, ", timed out)");
    fixture_release_abandoned(fixture);
}
END_TEST

static void check_call(const SpryCallStats *call, void *seen) {
    ck_assert(g_str_equal(call->method, "ping") && g_str_has_prefix(call->peer, "127.0.0.1:"));
    ck_assert_int_eq(call->state == SPRY_CALL_STATE_QUEUED, call->thread_id == 0);
    ++*(unsigned *)seen;
}

typedef struct {
    uint16_t port;
    atomic_bool is_over;
} Churn;

static void *come_and_go(void *data) {
    Churn *churn = data;
    for (int connections = 0; connections < 100; connections++) {
        g_auto(Peer) peer = peer_connect(churn->port);
        for (int calls = 0; calls < 5; calls++)
            peer_ping(peer);
    }
    churn->is_over = true;
    return NULL;
}

/* The sanitizers are the judges of this one. */
START_TEST(listing_is_safe_while_calls_and_connections_come_and_go) {
    g_autoptr(Fixture) fixture = SERVE();
    Churn churn = { .port = fixture->port };
    unsigned seen = 0;
    pthread_t caller;
    ck_assert(!pthread_create(&caller, NULL, come_and_go, &churn));
    for (; !churn.is_over; g_usleep(20))
        spry_server_call_stats(fixture->server, check_call, &seen);
    pthread_join(caller, NULL);
    await_calls(fixture, "");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, calls_are_listed_in_each_state_oldest_first);
    tcase_add_test(tests, deferred_call_tells_how_long_it_waited_to_start);
    tcase_add_test(tests, call_is_listed_after_its_timeout_and_its_connection);
    tcase_add_loop_test(tests, slow_handler_is_listed_and_named_even_on_a_stuck_loop, 0, 2);
    tcase_add_test(tests, handler_that_ends_between_two_looks_is_named_too);
    tcase_add_test(tests, forgotten_call_is_named);
    tcase_add_test(tests, abandoned_calls_are_named);
    tcase_add_test(tests, handler_that_outlasts_its_timeout_and_the_drain_is_named);
    tcase_add_test(tests, listing_is_safe_while_calls_and_connections_come_and_go);
}
