/* Stopping a server: on request, by the process's shutdown, and on a signal. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define INTERNAL SPRY_EXCEPTION_INTERNAL_ERROR

/* Calls until the server says that it is draining. */
static void await_refusal(Peer peer) {
    for (;;) {
        peer_send_message(peer, CALL, "threadName", 1, "00");
        Message reply = peer_receive(peer);
        if (g_str_has_prefix(reply.text, "Server shutting down"))
            return;
        ck_assert_int_eq(reply.type, REPLY);
    }
}

START_TEST(drain_answers_running_queued_and_deferred_calls) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) peer = peer_connect(fixture->port), idle = peer_connect(fixture->port),
                 half_sent = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    append_message(burst, CALL, "later", 0, "08 0001 00000000 00");
    append_message(burst, CALL, "block", 1, "08 0001 00000001 00");
    append_message(burst, CALL, "add", 2, "00");
    peer_send(peer, burst->data, burst->len);
    peer_send_hex(half_sent, "00000020 8001");
    latch_wait_for(&fixture->started, 2);

    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    peer_expect_end(idle);
    ck_assert_int_eq(peer_try_connect(fixture->port), -1);
    peer_send_message(peer, CALL, "add", 3, "00");

    latch_open(&fixture->release);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(peer, "later", 0);
    peer_expect_reply(peer, "block", 1);
    peer_expect_reply(peer, "add", 2);
    peer_expect_error(peer, 3, INTERNAL, "Server shutting down");
    peer_expect_end(peer);
    ck_assert(spry_server_wait(fixture->server, NULL));
    ck_assert_uint_eq(fixture->added, 1);
}
END_TEST

START_TEST(large_reply_survives_the_close) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port), idle = peer_connect(fixture->port);
    g_autoptr(GByteArray) requests = g_byte_array_new();
    append_echo(requests, 1, 1 << 20);
    append_message(requests, CALL, "block", 2, "08 0001 00000000 00");
    peer_send(peer, requests->data, requests->len);
    latch_wait(&fixture->started);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    peer_expect_end(idle);
    peer_send_hex(peer, "0000"); /* Unread input at the close would reset the connection. */
    peer_expect_reply(peer, "echo", 1);
    peer_expect_reply(peer, "block", 2);
    peer_expect_end(peer);
}
END_TEST

START_TEST(serving_goes_on_for_the_drain_delay) {
    g_autoptr(Fixture) fixture = SERVE(.drain_delay_ms = 600000);
    spry_server_stop(fixture->server, 1000);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    spry_shutdown(0, NULL); /* Cuts the delay short. */
    peer_expect_end(peer);
}
END_TEST

START_TEST(drain_past_its_grace_says_what_it_left) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);

    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 20);
    peer_expect_error(peer, 0, INTERNAL, "timed out");
    peer_expect_end(peer);
    ck_assert(!spry_server_wait(fixture->server, &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_ABANDONED));
    assert_contains(error->message, "1 unanswered call");

    spry_server_free(g_steal_pointer(&fixture->server));
    probe_later_reply(fixture->held[0], 0); /* Safe after the server's end. */
}
END_TEST

START_TEST(abandoning_refuses_what_waited_behind_the_cap) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < 200; i++)
        append_message(burst, CALL, "block", i, "08 0001 00000001 00");
    peer_send(peer, burst->data, burst->len);
    latch_wait_for(&fixture->started, 128);
    spry_server_stop(fixture->server, 0);
    for (int32_t i = 0; i < 200; i++)
        peer_expect_error(peer, i, INTERNAL, i < 128 ? "timed out" : "Server shutting down");
    fixture_release_abandoned(fixture);
}
END_TEST

static void shut_down_from_handler(SpryCall *call) {
    probe_noted_reply(call, spry_shutdown(20000, NULL));
}

START_TEST(handlers_may_run_the_shutdown) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    const ProbeHandlers handlers = { .noted = shut_down_from_handler };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, NULL), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) both = g_byte_array_new();
    append_message(both, CALL, "noted", 1, "00");
    append_message(both, CALL, "noted", 2, "00");
    peer_send(peer, both->data, both->len);
    peer_expect_error(peer, 1, INTERNAL, "shut the server down before answering");
    peer_expect_error(peer, 2, INTERNAL, "shut the server down before answering");
    g_autoptr(GError) error = NULL;
    assert_ok(spry_shutdown_wait(&error), error);
}
END_TEST

typedef struct {
    Fixture *fixture;
    Latch ready;
    pthread_t thread;
    GError *error;
} Runner;

static void on_ready(SpryServer *server G_GNUC_UNUSED, void *runner) {
    latch_open(&((Runner *)runner)->ready);
}

static void *run(void *data) {
    Runner *runner = data;
    spry_server_run(runner->fixture->server, &runner->error);
    return NULL;
}

/* Returns a connection whose call `later(0)` is in flight. */
static Peer run_with_a_call(Runner *runner) {
    *runner = (Runner){ .ready = LATCH };
    Fixture *fixture = runner->fixture = fixture_new(SPRY_SERVER_OPTIONS(.on_ready = on_ready, .data = runner));
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert_int_eq(pthread_create(&runner->thread, NULL, run, runner), 0);
    latch_wait(&runner->ready);
    fixture->port = spry_server_port(fixture->server);

    Peer peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    return peer;
}

START_TEST(signal_drains_the_server) {
    Runner runner;
    g_auto(Peer) peer = run_with_a_call(&runner), watcher = peer_connect(runner.fixture->port);
    kill(getpid(), _i ? SIGINT : SIGTERM);
    await_refusal(watcher);
    probe_later_reply(runner.fixture->held[0], 0);
    peer_expect_reply(peer, "later", 0);
    pthread_join(runner.thread, NULL);
    assert_ok(!runner.error, runner.error);
    fixture_free(runner.fixture);
}
END_TEST

START_TEST(second_signal_abandons_the_drain) {
    Runner runner;
    g_auto(Peer) peer = run_with_a_call(&runner), watcher = peer_connect(runner.fixture->port);
    kill(getpid(), SIGTERM);
    await_refusal(watcher);
    kill(getpid(), SIGTERM);
    pthread_join(runner.thread, NULL);
    g_autoptr(GError) error = runner.error;
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_ABANDONED));
    assert_contains(error->message, "1 unanswered call");
    peer_expect_error(peer, 0, INTERNAL, "timed out");
    probe_later_reply(runner.fixture->held[0], 0);
    fixture_free(runner.fixture);
}
END_TEST

START_TEST(peer_that_never_reads_cannot_hold_the_drain) {
    g_autoptr(Fixture) fixture = SERVE(.read_timeout_ms = SPRY_NONE);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_echo(peer, 1, 16 << 20);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, MSG_PEEK), 1);

    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 20);
    ck_assert(!spry_server_wait(fixture->server, &error));
    assert_contains(error->message, "1 connection with unsent replies");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, drain_answers_running_queued_and_deferred_calls);
    tcase_add_test(tests, large_reply_survives_the_close);
    tcase_add_test(tests, serving_goes_on_for_the_drain_delay);
    tcase_add_test(tests, drain_past_its_grace_says_what_it_left);
    tcase_add_test(tests, abandoning_refuses_what_waited_behind_the_cap);
    tcase_add_test(tests, handlers_may_run_the_shutdown);
    tcase_add_loop_test(tests, signal_drains_the_server, 0, 2);
    tcase_add_test(tests, second_signal_abandons_the_drain);
    tcase_add_test(tests, peer_that_never_reads_cannot_hold_the_drain);
}
