/* A blocked caller that runs its client's loop. The tests vacate the loop themselves, as a run of quick calls would. */
#include "client/client.h"
#include "client/process/threads.h"
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <netinet/in.h>
#include <poll.h>

static SpryLoop *loop_of(const SpryClient *client) {
    return spry_client_dispatcher_loop(client->dispatcher);
}

/* At the end of the turn, when no further call can arrive in it. */
static void expect_guest_if_idle(SpryJob *job G_GNUC_UNUSED) {
    if (!spry_client_loop_load(spry_loop_current())->calls)
        spry_loop_expect_guest(spry_loop_current());
}

static void vacate_if_idle(void *data G_GNUC_UNUSED) {
    static _Thread_local SpryJob job = { .run = expect_guest_if_idle };
    spry_loop_defer(spry_loop_current(), &job);
}

static void ask_for_vacancy(SpryLoop *loop) {
    spry_loop_call(loop, vacate_if_idle, NULL);
    g_usleep(200);
}

/* A vacancy is short, and this thread may miss it. */
static void enter(SpryClient *client) {
    while (!spry_loop_enter(loop_of(client)))
        ask_for_vacancy(loop_of(client));
}

/* Returns the count of visits, which a call that follows as a guest raises. */
static unsigned leave_vacant(SpryClient *client) {
    SpryLoop *loop = loop_of(client);
    unsigned visits = loop->visits;
    spry_loop_expect_guest(loop);
    spry_loop_leave(loop);
    return visits;
}

static unsigned vacate(SpryClient *client) {
    enter(client);
    return leave_vacant(client);
}

static _Thread_local const char *own_method; /* The one that this thread calls. */
static atomic_uint judged_by_caller, judged_by_stranger;

static bool judge(const char *method, const void *result G_GNUC_UNUSED, const GError *thrown G_GNUC_UNUSED,
                  void *data G_GNUC_UNUSED) {
    if (own_method)
        atomic_fetch_add(g_str_equal(method, own_method) ? &judged_by_caller : &judged_by_stranger, 1);
    return false;
}

START_TEST(guest_reads_its_own_reply) {
    g_autoptr(Fixture) fixture =
        _i ? SERVE(.tls_cert = CERTIFICATES "server.pem", .tls_key = CERTIFICATES "server.key") : SERVE();
    g_autoptr(SpryClient) client = fixture_client(
        fixture, &SPRY_CLIENT_OPTIONS(.is_failure = judge, .tls = _i, .tls_ca = _i ? CERTIFICATES "ca.pem" : NULL));
    own_method = "add";
    unsigned calls = 0;
    for (; !judged_by_caller; calls++) {
        vacate(client);
        add_times(client, 1);
    }
    ck_assert_ptr_null(spry_loop_current());
    SpryBackendStats stats = backend_on(client, fixture->port);
    ck_assert(stats.sent == calls && stats.latency.count == calls && stats.in_flight == 0);
}
END_TEST

static void *cancel(void *canceller) {
    spry_canceller_cancel(canceller);
    return NULL;
}

START_TEST(guests_call_times_out_or_is_cancelled) {
    uint16_t port;
    g_auto(Peer) silent G_GNUC_UNUSED = peer_listen(&port);
    for (bool was_guest = false; !was_guest;) {
        g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
        g_autoptr(SpryCanceller) canceller = spry_canceller_new();
        unsigned visits = vacate(client);
        pthread_t other;
        if (_i)
            pthread_create(&other, NULL, cancel, canceller);
        g_autoptr(GError) error = NULL;
        probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = _i ? SPRY_NONE : 1, .canceller = canceller), &error);
        ck_assert(g_error_matches(error, SPRY_ERROR, _i ? SPRY_ERROR_CANCELLED : SPRY_ERROR_TIMEOUT));
        was_guest = loop_of(client)->visits > visits;
        if (_i)
            pthread_join(other, NULL);
    }
}
END_TEST

/* Returns when the client's end has the FIN. */
static void hang_up(Peer peer) {
    struct sockaddr_in theirs = { 0 }, each = { 0 };
    getpeername(peer, (struct sockaddr *)&theirs, &(socklen_t){ sizeof theirs });
    peer_close(peer);
    int fd = 0;
    while (getsockname(fd, (struct sockaddr *)&each, &(socklen_t){ sizeof each }) != 0
           || each.sin_port != theirs.sin_port)
        fd++;
    ck_assert_int_eq(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1), 1);
}

START_TEST(guest_sees_that_its_idle_connection_has_closed) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    for (bool was_guest = false; !was_guest;) {
        g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(.max_retries = SPRY_NONE), port, port);
        Result first = RESULT;
        ck_assert(probe_ping_async(client, NULL, keep_void, &first, NULL));
        Peer old = peer_accept(listener);
        peer_send_message(old, REPLY, "ping", peer_receive(old).seqid, "00");
        expect_value(&first, 0);
        enter(client);
        hang_up(old);
        unsigned visits = leave_vacant(client);
        ck_assert(probe_note(client, NULL, 1, NULL));
        was_guest = loop_of(client)->visits > visits;
        g_auto(Peer) fresh = peer_accept(listener);
        ck_assert_int_eq(peer_receive(fresh).type, ONEWAY);
    }
}
END_TEST

static atomic_bool stopping;

static void *ping_now_and_then(void *client) {
    own_method = "ping";
    for (unsigned i = 0; !stopping; i++, g_usleep(i % 8 * 100))
        if (i % 2 ? !probe_ping(client, NULL, NULL) : !probe_ping_async(client, NULL, NULL, NULL, NULL))
            return NULL;
    return client;
}

START_TEST(guest_runs_no_code_of_other_callers) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.is_failure = judge));
    own_method = "add";
    pthread_t other;
    pthread_create(&other, NULL, ping_now_and_then, client);
    for (int i = 0; i < 300; i++) {
        ask_for_vacancy(loop_of(client));
        add_times(client, 3);
    }
    stopping = true;
    void *succeeded;
    pthread_join(other, &succeeded);
    ck_assert(succeeded);
    ck_assert_uint_eq(judged_by_stranger, 0);
}
END_TEST

START_TEST(only_a_run_of_lone_calls_invites_a_guest) {
    SpryLoopLoad load = { 0 };
    for (int i = 1; i <= SPRY_RALLY_LENGTH; i++) {
        spry_loop_load_add(&load, i);
        ck_assert(!spry_loop_load_invites_guest(&load));
        spry_loop_load_remove(&load);
        ck_assert_int_eq(spry_loop_load_invites_guest(&load), i == SPRY_RALLY_LENGTH);
    }
    for (int i = 0; i < 2; i++)
        spry_loop_load_add(&load, SPRY_RALLY_LENGTH);
    for (int i = 0; i < 2; i++)
        spry_loop_load_remove(&load);
    ck_assert(!spry_loop_load_invites_guest(&load));
}
END_TEST

/* One spin in `period` misses. */
static unsigned count_spins(SprySpin *spin, unsigned period) {
    unsigned spins = 0;
    for (int i = 0; i < 100000; i++)
        if (spry_spin_is_due(spin))
            spry_spin_on_end(spin, ++spins % period != 0);
    return spins;
}

START_TEST(guest_spins_only_while_that_mostly_pays) {
    SprySpin spin = { 0 };
    ck_assert_uint_lt(count_spins(&spin, 1), 200);
    ck_assert_uint_lt(count_spins(&spin, 3), 400);
    ck_assert_uint_gt(count_spins(&spin, 100), 95000);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, guest_reads_its_own_reply, 0, 2);
    tcase_add_loop_test(tests, guests_call_times_out_or_is_cancelled, 0, 2);
    tcase_add_test(tests, guest_sees_that_its_idle_connection_has_closed);
    tcase_add_test(tests, guest_runs_no_code_of_other_callers);
    tcase_add_test(tests, only_a_run_of_lone_calls_invites_a_guest);
    tcase_add_test(tests, guest_spins_only_while_that_mostly_pays);
}
