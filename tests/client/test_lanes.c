/* Calls do not wait behind slower ones, and follow only the oneways of their own thread. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    FULL_LANE = 128,
};

static void await_in_flight(SpryClient *client, uint16_t port, unsigned count) {
    while (backend_on(client, port).in_flight < count)
        sched_yield();
}

/* After each, a ping must get through. */
static void block_one_by_one(Fixture *fixture, SpryClient *client, unsigned count) {
    for (unsigned i = 1; i <= count; i++) {
        ck_assert(probe_block_async(client, NULL, 1, NULL, NULL, NULL));
        latch_wait_for(&fixture->started, i);
        ck_assert(probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 20000), NULL));
    }
}

START_TEST(connections_follow_slow_calls_up_and_down) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    block_one_by_one(fixture, client, 20);
    ck_assert_uint_gt(backend_on(client, fixture->port).connections, 10);
    latch_open(&fixture->release);
    while (backend_on(client, fixture->port).connections > 1) {
        add_times(client, 1);
        g_usleep(50000);
    }
}
END_TEST

START_TEST(connections_leave_the_process_its_descriptors) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 128;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    block_one_by_one(fixture, client, 40);
    ck_assert_uint_le(backend_on(client, fixture->port).connections, 128 / 8);
    latch_open(&fixture->release);
}
END_TEST

static void *add_once(void *client) {
    return probe_add(client, NULL, 2, 3, NULL, NULL) ? client : NULL;
}

static void *note_once(void *client) {
    return probe_note(client, NULL, 1, NULL) ? client : NULL;
}

static void *note_and_add(void *client) {
    return note_once(client) ? add_once(client) : NULL;
}

/* `calls` returns NULL if one fails. */
static void call_on_another_thread(void *(*calls)(void *client), SpryClient *client) {
    pthread_t other;
    void *succeeded;
    pthread_create(&other, NULL, calls, client);
    pthread_join(other, &succeeded);
    ck_assert(succeeded);
}

static void open_two(const Fixture *fixture, SpryClient *client) {
    while (backend_on(client, fixture->port).connections < 2) {
        ck_assert(probe_ping_async(client, NULL, NULL, NULL, NULL));
        add_times(client, 1);
    }
}

START_TEST(other_threads_do_not_follow_a_oneway) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    open_two(fixture, client);
    ck_assert(probe_note(client, NULL, -1, NULL));
    latch_wait(&fixture->started);
    call_on_another_thread(_i ? note_and_add : add_once, client);
    latch_open(&fixture->release);
}
END_TEST

/* It serves each connection to its end, as TSimpleServer does. */
START_TEST(server_of_one_connection_gets_the_oneways_of_every_thread) {
    const int threads = 3;
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
    for (int i = 0; i < threads; i++)
        call_on_another_thread(note_once, client);
    for (int served = 0; served < threads;) {
        g_auto(Peer) peer = peer_accept(listener);
        for (; served < threads && recv(peer, &(char){ 0 }, 1, MSG_PEEK) > 0; served++)
            ck_assert_int_eq(peer_receive(peer).type, ONEWAY);
    }
}
END_TEST

/* The server reads nothing behind the first oneway, so the rest fill their connection and then wait in the client. */
START_TEST(other_threads_pass_calls_that_wait_for_a_oneways_connection) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    open_two(fixture, client);
    ck_assert(probe_note(client, NULL, -1, NULL));
    latch_wait(&fixture->started);
    static const uint8_t megabyte[1 << 20];
    for (int i = 0; i < 40; i++)
        ck_assert(probe_echo_async(client, NULL, (SpryBytes){ megabyte, sizeof megabyte }, NULL, NULL, NULL));
    call_on_another_thread(add_once, client);
    latch_open(&fixture->release);
}
END_TEST

static Result noted = RESULT;

static void ask_what_is_noted(const GError *error G_GNUC_UNUSED, void *client) {
    probe_noted_async(client, NULL, keep_i64, &noted, NULL);
}

START_TEST(callback_of_a_oneway_follows_it) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    open_two(fixture, client);
    uint64_t sent = backend_on(client, fixture->port).sent;
    ck_assert(probe_note_async(client, NULL, -1, ask_what_is_noted, client, NULL));
    latch_wait(&fixture->started);
    while (backend_on(client, fixture->port).sent < sent + 2)
        sched_yield();
    latch_open(&fixture->release);
    expect_value(&noted, -1);
}
END_TEST

static void answer_block(Peer peer, int32_t seqid) {
    peer_send_message(peer, REPLY, "block", seqid, "08 0000 00000001 00");
}

/* While `busy` has a call. A call waits only briefly for a new connection, so this one may take either. */
static Peer open_another(SpryClient *client, uint16_t port, Peer listener, Peer busy) {
    Result pinged = RESULT;
    ck_assert(probe_ping_async(client, NULL, keep_void, &pinged, NULL));
    Peer other = peer_accept(listener);
    struct pollfd both[] = { { .fd = busy, .events = POLLIN }, { .fd = other, .events = POLLIN } };
    ck_assert_int_eq(poll(both, 2, -1), 1);
    Peer taken = both[0].revents ? busy : other;
    peer_send_message(taken, REPLY, "ping", peer_receive(taken).seqid, "00");
    expect_value(&pinged, 0);
    while (backend_on(client, port).connections < 2)
        sched_yield();
    return other;
}

/* The last call is held back. It then leaves for another connection, or is cancelled where it waits. */
START_TEST(call_leaves_a_jammed_connection_only_when_the_oneway_has_run) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
    Result timed = RESULT, last = RESULT;
    gint64 start = g_get_monotonic_time();
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &timed, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    int32_t seqid = peer_receive(peer).seqid;
    g_auto(Peer) other = open_another(client, port, listener, peer);
    g_usleep(50000); /* It is not quick. */
    answer_block(peer, seqid);
    expect_value(&timed, 1);
    gulong took = (gulong)(g_get_monotonic_time() - start);

    ck_assert(probe_note(client, NULL, 1, NULL));
    for (int i = 0; i < FULL_LANE; i++)
        ck_assert(probe_block_async(client, NULL, 1, NULL, NULL, NULL));
    await_in_flight(client, port, FULL_LANE);
    g_usleep(2 * took); /* They are late. */
    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    ck_assert(probe_block_async(client, &SPRY_CALL_OPTIONS(.canceller = canceller), 1, keep_i32, &last, NULL));
    ck_assert(probe_note(client, NULL, 1, NULL));

    ck_assert_int_eq(peer_receive(peer).type, ONEWAY);
    seqid = peer_receive(peer).seqid;
    for (int i = 1; i < FULL_LANE; i++)
        peer_receive(peer);
    ck_assert_int_eq(peer_receive(peer).type, ONEWAY);
    if (_i) {
        spry_canceller_cancel(canceller);
        expect_failure(&last, SPRY_ERROR_CANCELLED, true, "cancelled");
        return;
    }
    answer_block(peer, seqid);
    answer_block(other, peer_receive(other).seqid);
    expect_value(&last, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, connections_follow_slow_calls_up_and_down);
    tcase_add_test(tests, connections_leave_the_process_its_descriptors);
    tcase_add_loop_test(tests, other_threads_do_not_follow_a_oneway, 0, 2);
    tcase_add_test(tests, server_of_one_connection_gets_the_oneways_of_every_thread);
    tcase_add_test(tests, other_threads_pass_calls_that_wait_for_a_oneways_connection);
    tcase_add_test(tests, callback_of_a_oneway_follows_it);
    tcase_add_loop_test(tests, call_leaves_a_jammed_connection_only_when_the_oneway_has_run, 0, 2);
}
