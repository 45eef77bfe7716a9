/* Many connections, and rude ones: what they cost in memory and descriptors. */
#include "net/socket/listen.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/usage.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <unistd.h>

enum {
    CROWD = 1000,
    CACHED = 16 << 20, /* Freed blocks that the process keeps for reuse. */
};

static Peer crowd[CROWD];
static Latch closed = LATCH;

static void count_close(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    latch_open(&closed);
}

static void gather(const Fixture *fixture, size_t count) {
    limit_descriptors(2 * CROWD + 100);
    for (size_t i = 0; i < count; i++)
        crowd[i] = peer_connect(fixture->port);
}

static void disperse(size_t count) {
    for (size_t i = 0; i < count; i++)
        peer_close(crowd[i]);
}

/* The only loop has then been through all that was sent before. */
static void settle(const Fixture *fixture) {
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int i = 0; i < 100; i++)
        peer_ping(peer);
}

START_TEST(idle_connection_costs_under_2_kib_after_use) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    settle(fixture);
    size_t before = heap_bytes();
    gather(fixture, CROWD);
    for (size_t i = 0; i < CROWD; i++) {
        peer_send_echo(crowd[i], 1, 20000);
        peer_expect_reply(crowd[i], "echo", 1);
    }
    settle(fixture);
    ck_assert_uint_lt(heap_bytes(), before + (size_t)CROWD * 2048);
    disperse(CROWD);
}
END_TEST

START_TEST(large_call_leaves_no_buffer_behind) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    size_t count = repeats(100), before = 0;
    gather(fixture, count);
    for (size_t i = 0; i < count; i++) {
        peer_send_echo(crowd[i], 1, 10 << 20);
        peer_expect_reply(crowd[i], "echo", 1);
        peer_ping(crowd[i]);
        before = i == 1 ? held_bytes() : before;
    }
    ck_assert_uint_lt(held_bytes(), before + CACHED);
    disperse(count);
}
END_TEST

START_TEST(declared_sizes_reserve_nothing) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    gather(fixture, CROWD);
    settle(fixture);
    size_t before = held_bytes();
    for (size_t i = 0; i < CROWD; i++)
        peer_send_hex(crowd[i], "00fa0000 8001");
    settle(fixture);
    ck_assert_uint_lt(held_bytes(), before + (4 << 20));
    disperse(CROWD);
}
END_TEST

START_TEST(ssh_banner_costs_one_connection) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    settle(fixture);
    size_t before = held_bytes();
    g_auto(Peer) scanner = peer_connect(fixture->port);
    peer_send(scanner, "SSH-2.0-scan\r\n", 14);
    peer_expect_end(scanner);
    ck_assert_uint_lt(held_bytes(), before + (1 << 20));
    settle(fixture);
}
END_TEST

START_TEST(port_checks_leak_nothing_and_log_nothing) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.on_close = count_close);
    unsigned before = open_descriptors();
    for (unsigned done = 0; done < 10000; done += 100) {
        gather(fixture, 100);
        for (size_t i = 0; i < 100; i++)
            if (i % 10)
                peer_reset(&crowd[i]);
            else /* Each of these keeps its port for a minute. */
                peer_close(crowd[i]);
        latch_wait_for(&closed, done + 100);
    }
    ck_assert_uint_eq(open_descriptors(), before);
    ck_assert_uint_eq(warning_count(), 0);
}
END_TEST

/* Leaves one for the test's next connection, and none for the server to accept it with. */
static GArray *use_up_descriptors(void) {
    limit_descriptors(100);
    GArray *files = g_array_new(false, false, sizeof(int));
    for (int fd; (fd = dup(STDOUT_FILENO)) >= 0;)
        g_array_append_val(files, fd);
    close(g_array_index(files, int, --files->len));
    return files;
}

/* The second warning comes a second after the first, and says how many attempts failed in between. */
START_TEST(acceptor_rests_while_descriptors_are_short) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) served = peer_connect(fixture->port);
    peer_call_i32(served, "later", 0); /* An idle connection would have to make room. */
    latch_wait(&fixture->started);
    g_autoptr(GArray) files = use_up_descriptors();
    g_auto(Peer) waiting = peer_connect(fixture->port);

    g_autofree char *log = await_warnings_until(2);
    assert_contains(log, "cannot accept connections for now");
    ck_assert_uint_lt(g_ascii_strtoull(strrchr(log, '(') + 1, NULL, 10), 20);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(served, "later", 0);
    peer_ping(waiting); /* It gets the descriptor of the other, which is idle now. */
    peer_expect_end(served);
    spry_close_all(files);
}
END_TEST

static Latch opened = LATCH, may_go_on = LATCH;

/* Holds the loop at the second connection, and turns that one away. */
static bool stall_at_second(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    latch_open(&opened);
    if (latch_count(&opened) != 2)
        return true;
    latch_wait(&may_go_on);
    return false;
}

START_TEST(silent_connection_goes_before_a_caller_though_its_loop_was_late) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.on_open = stall_at_second);
    g_auto(Peer) caller = peer_connect(fixture->port);
    peer_ping(caller);
    g_auto(Peer) second = peer_connect(fixture->port);
    latch_wait_for(&opened, 2);
    g_auto(Peer) silent = peer_connect(fixture->port);
    g_usleep(200 * G_TIME_SPAN_MILLISECOND); /* Longer than a newcomer is waited for. */
    latch_open(&may_go_on);
    peer_expect_end(second);
    latch_wait_for(&opened, 3);

    g_autoptr(GArray) files = use_up_descriptors();
    g_auto(Peer) waiting G_GNUC_UNUSED = peer_connect(fixture->port);
    peer_expect_end(silent);
    peer_ping(caller);
    spry_close_all(files);
}
END_TEST

static int other_end(Peer peer) {
    struct sockaddr_in own = { 0 }, remote = { 0 };
    getsockname(peer, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    int fd = 0;
    while (getpeername(fd, (struct sockaddr *)&remote, &(socklen_t){ sizeof remote }) != 0
           || remote.sin_port != own.sin_port)
        fd++;
    return fd;
}

START_TEST(replies_leave_without_delay) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    int accepted = other_end(peer), on = 0;
    ck_assert_int_eq(getsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &on, &(socklen_t){ sizeof on }), 0);
    ck_assert(on);

    struct tcp_info before, after;
    getsockopt(accepted, IPPROTO_TCP, TCP_INFO, &before, &(socklen_t){ sizeof before });
    peer_ping(peer);
    getsockopt(accepted, IPPROTO_TCP, TCP_INFO, &after, &(socklen_t){ sizeof after });
    ck_assert_uint_eq(after.tcpi_data_segs_out - before.tcpi_data_segs_out, 1);
}
END_TEST

static Latch round_ended = LATCH;

static void hold_worker(SpryTask *task G_GNUC_UNUSED) {
    latch_wait(&round_ended);
}

START_TEST(flood_with_tiny_timeouts_answers_every_call) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 2, .queue = 200, .queue_timeout_ms = 1, .io_threads = 2);
    gather(fixture, 20);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < 100; i++)
        append_message(burst, CALL, "add", i, "00");
    static SpryTask holders[2] = { { .run = hold_worker }, { .run = hold_worker } }; /* For the first round. */
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(spry_pool_submit(spry_server_pool(fixture->server), &holders[i]), SPRY_OK);
    unsigned results = 0, expired = 0;
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < 20; i++)
            peer_send(crowd[i], burst->data, burst->len);
        for (int32_t i = 0; i < 20 * 100; i++) {
            Message reply = peer_receive(crowd[i / 100]);
            ck_assert_int_eq(reply.seqid, i % 100);
            results += reply.type == REPLY;
            expired += reply.type == EXCEPTION && strstr(reply.text, "queue timeout");
        }
        latch_open(&round_ended);
    }
    ck_assert_uint_ge(expired, 200);
    ck_assert_uint_eq(fixture->added, results);
    disperse(20);
}
END_TEST

START_TEST(vanished_peer_would_be_noticed) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    int accepted = other_end(peer), on = 0, idle_seconds = 0;
    getsockopt(accepted, SOL_SOCKET, SO_KEEPALIVE, &on, &(socklen_t){ sizeof on });
    getsockopt(accepted, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, &(socklen_t){ sizeof idle_seconds });
    ck_assert(on && idle_seconds == 60);
}
END_TEST

/* With no descriptor to spare the server accepts nothing, so each connection has to wait in the backlog. */
START_TEST(backlog_holds_a_crowd_that_arrives_together) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE();
    limit_descriptors(2 * CROWD + 100);
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = socket(AF_INET, SOCK_STREAM, 0);
    limit_descriptors(0);
    struct sockaddr_in address = { AF_INET, htons(fixture->port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    for (size_t i = 0; i < CROWD; i++)
        ck_assert_int_eq(connect(crowd[i], (struct sockaddr *)&address, sizeof address), 0);

    limit_descriptors(2 * CROWD + 100);
    for (size_t i = 0; i < CROWD; i++)
        peer_ping(crowd[i]);
    disperse(CROWD);
}
END_TEST

static int listener_on(uint16_t port) {
    struct sockaddr_in own = { 0 };
    int fd = 0;
    while (getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own }) != 0 || own.sin_port != htons(port))
        fd++;
    return fd;
}

/* For a listener, the kernel reports the backlog in place of selective acknowledgements. */
START_TEST(backlog_is_as_long_as_asked) {
    g_autoptr(Fixture) fixture = SERVE(.backlog = 77);
    struct tcp_info info = { 0 };
    ck_assert_int_eq(getsockopt(listener_on(fixture->port), IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info }),
                     0);
    ck_assert_uint_eq(info.tcpi_sacked, 77);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, idle_connection_costs_under_2_kib_after_use);
    tcase_add_test(tests, large_call_leaves_no_buffer_behind);
    tcase_add_test(tests, declared_sizes_reserve_nothing);
    tcase_add_test(tests, ssh_banner_costs_one_connection);
    tcase_add_test(tests, port_checks_leak_nothing_and_log_nothing);
    tcase_add_test(tests, acceptor_rests_while_descriptors_are_short);
    tcase_add_test(tests, silent_connection_goes_before_a_caller_though_its_loop_was_late);
    tcase_add_test(tests, replies_leave_without_delay);
    tcase_add_test(tests, vanished_peer_would_be_noticed);
    tcase_add_test(tests, flood_with_tiny_timeouts_answers_every_call);
    tcase_add_test(tests, backlog_holds_a_crowd_that_arrives_together);
    tcase_add_test(tests, backlog_is_as_long_as_asked);
}
