/* A serial stock handler that ends the program, while other calls wait for their turn. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    DRAIN_TIMEOUT_MS = 10 * 1000,
};

static void count_queued(const SpryCallStats *call, void *count) {
    *(unsigned *)count += call->state == SPRY_CALL_STATE_QUEUED;
}

static void release_once_a_call_is_queued(Fixture *fixture) {
    latch_wait(&fixture->started);
    for (unsigned count = 0; !count; sched_yield())
        spry_server_call_stats(fixture->server, count_queued, &count);
    latch_open(&fixture->release);
}

static void send_both(Peer peer, int32_t ending) {
    peer_call_i32(peer, "act", ending);
    peer_call_i32(peer, "deposit", 1);
}

static void expect_both(Peer peer, int32_t ending) {
    peer_expect_error(peer, ending, SPRY_EXCEPTION_INTERNAL_ERROR, "it shut the server down");
    peer_expect_reply(peer, "deposit", 1);
}

START_TEST(queued_calls_run_while_a_handler_shuts_down) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.drain_timeout_ms = DRAIN_TIMEOUT_MS), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    send_both(peer, SHUT_DOWN_WHEN_RELEASED);
    release_once_a_call_is_queued(fixture);
    expect_both(peer, SHUT_DOWN_WHEN_RELEASED);
    ck_assert(spry_shutdown_wait(NULL));
}
END_TEST

START_TEST(queued_calls_run_while_a_handler_exits) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.drain_timeout_ms = DRAIN_TIMEOUT_MS));
    ck_assert(spry_server_add(fixture->server, shop_service_new(fixture, NULL), NULL));
    ck_assert(spry_server_bind(fixture->server, NULL));
    pid_t child = fork();
    if (child == 0) {
        if (!spry_server_start(fixture->server, NULL))
            _exit(1);
        release_once_a_call_is_queued(fixture);
        spry_shutdown_wait(NULL);
        _exit(1);
    }
    Peer peer = peer_connect(spry_server_port(fixture->server));
    send_both(peer, EXIT_WHEN_RELEASED);
    expect_both(peer, EXIT_WHEN_RELEASED);
    peer_close(peer);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == 3);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, queued_calls_run_while_a_handler_shuts_down);
    tcase_add_test(tests, queued_calls_run_while_a_handler_exits);
}
