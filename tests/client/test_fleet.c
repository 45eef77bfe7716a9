/* One client and several servers: balancing, connections, and lists that change. */
#include "base/clock.h"
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#include <netinet/in.h>

START_TEST(calls_go_to_the_server_with_the_fewest_in_flight) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE();
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), a->port, b->port);
    add_until_it_reaches(client, a);
    add_until_it_reaches(client, b);
    a->added = b->added = 0;
    add_times(client, 100);
    ck_assert(a->added >= 49 && a->added <= 51); /* The calls may begin and end in the middle of a lap. */

    Result held = RESULT;
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &held, NULL));
    a->added = b->added = 0;
    add_times(client, 100);
    Fixture *busy = backend_on(client, a->port).in_flight ? a : b;
    ck_assert_uint_eq(busy->added, 0);
    latch_open(&busy->release);
    expect_value(&held, 1);
    SpryBackendStats stats = backend_on(client, busy->port);
    ck_assert(stats.sent > 50 && stats.latency.count == stats.sent && !stats.is_failing && stats.connections == 1);
}
END_TEST

START_TEST(connections_open_on_demand_up_to_their_cap) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 3, .calls_per_connection = 1));
    add_times(client, 10);
    ck_assert_uint_eq(backend_on(client, fixture->port).connections, 1);

    Result results[3] = { RESULT, RESULT, RESULT };
    for (size_t i = 0; i < 3; i++)
        ck_assert(probe_block_async(client, NULL, 1, keep_i32, &results[i], NULL));
    latch_wait_for(&fixture->started, 3);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), &error));
    expect_error(&error, SPRY_ERROR_TIMEOUT, true, "not ready for more");
    ck_assert_uint_eq(backend_on(client, fixture->port).connections, 3);
    latch_open(&fixture->release);
    for (size_t i = 0; i < 3; i++)
        expect_value(&results[i], 1);
}
END_TEST

START_TEST(call_follows_a_oneway_on_its_connection) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 2));
    while (backend_on(client, fixture->port).connections < 2) {
        ck_assert(probe_ping_async(client, NULL, NULL, NULL, NULL));
        add_times(client, 1);
    }
    Result noted[2] = { RESULT, RESULT };
    ck_assert(probe_note(client, NULL, -1, NULL));
    for (size_t i = 0; i < 2; i++)
        ck_assert(probe_noted_async(client, NULL, keep_i64, &noted[i], NULL));
    latch_wait(&fixture->started);
    while (backend_on(client, fixture->port).in_flight < 2 && !latch_count(&noted[1].done))
        sched_yield();
    latch_open(&fixture->release);
    for (size_t i = 0; i < 2; i++)
        expect_value(&noted[i], -1);
}
END_TEST

START_TEST(call_waits_behind_a_oneway_whose_connection_is_backed_up) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 2));
    while (backend_on(client, fixture->port).connections < 2) {
        ck_assert(probe_ping_async(client, NULL, NULL, NULL, NULL));
        add_times(client, 1);
    }
    const size_t len = 16 << 20; /* More than the kernel takes while the server reads nothing. */
    g_autofree uint8_t *large = g_malloc0(len);
    Result noted = RESULT;
    ck_assert(probe_note(client, NULL, -1, NULL));
    ck_assert(probe_echo_async(client, NULL, (SpryBytes){ large, len }, NULL, NULL, NULL));
    ck_assert(probe_noted_async(client, NULL, keep_i64, &noted, NULL));
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 100), &error));
    latch_open(&fixture->release);
    expect_value(&noted, -1);
}
END_TEST

START_TEST(abandoned_calls_cannot_use_up_the_descriptors) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 1));
    for (unsigned i = 1; i <= 40; i++) {
        g_autoptr(SpryCanceller) canceller = spry_canceller_new();
        Result cancelled = RESULT;
        ck_assert(probe_block_async(client, NULL, 1, NULL, NULL, NULL));
        ck_assert(probe_block_async(client, &SPRY_CALL_OPTIONS(.canceller = canceller), 1, keep_i32, &cancelled, NULL));
        latch_wait_for(&fixture->started, 2 * i);
        spry_canceller_cancel(canceller);
        expect_failure(&cancelled, SPRY_ERROR_CANCELLED, false, "cancelled");
    }
    ck_assert_uint_eq(backend_on(client, fixture->port).connections, 16 + 1);
    latch_open(&fixture->release);
    add_times(client, 1);
}
END_TEST

START_TEST(one_stuck_call_does_not_keep_its_server_out) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE();
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), a->port, b->port);
    while (!backend_on(client, a->port).timed_out && !backend_on(client, b->port).timed_out)
        ck_assert(!probe_block(client, &SPRY_CALL_OPTIONS(.timeout_ms = 20), 1, NULL, NULL));
    Fixture *stuck = backend_on(client, a->port).timed_out ? a : b;
    for (int tries = 0; !stuck->added; tries++, g_usleep(10000)) {
        ck_assert_int_lt(tries, 2500); /* The longest rest is at least 30 s. */
        add_times(client, 1);
    }
    latch_open(&stuck->release);
}
END_TEST

/* A port that refuses connections, and that nobody else can take before it is closed. */
static Peer refusing(uint16_t *port) {
    Peer bound = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    ck_assert_int_eq(bind(bound, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(bound, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    *port = ntohs(address.sin_port);
    return bound;
}

START_TEST(dead_server_costs_no_call_and_is_used_once_it_is_back) {
    uint16_t port;
    g_auto(Peer) dead G_GNUC_UNUSED = refusing(&port);
    g_autoptr(Fixture) live = SERVE();
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(.max_retries = SPRY_NONE), port, live->port);
    SpryTime start = spry_now();
    for (; backend_on(client, port).failed_connects < 4; sched_yield())
        add_times(client, 1);
    ck_assert_int_ge(spry_now() - start, (50 + 100 + 200) * SPRY_MS / 2); /* The first rest may be cut short. */
    ck_assert(backend_on(client, port).is_failing);

    g_autoptr(Fixture) back = SERVE(.port = port);
    add_until_it_reaches(client, back);
    ck_assert(!backend_on(client, port).is_failing);
}
END_TEST

START_TEST(server_recovers_for_a_client_that_sends_only_oneways) {
    uint16_t port;
    g_auto(Peer) dead G_GNUC_UNUSED = refusing(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), port, port);
    ck_assert(!probe_note(client, NULL, 1, NULL));
    ck_assert(backend_on(client, port).is_failing);
    g_autoptr(Fixture) back G_GNUC_UNUSED = SERVE(.port = port);
    for (; backend_on(client, port).is_failing; g_usleep(10000))
        ck_assert(probe_note(client, NULL, 1, NULL));
}
END_TEST

START_TEST(call_fails_once_every_server_has_refused) {
    uint16_t ports[2];
    g_auto(Peer) a G_GNUC_UNUSED = refusing(&ports[0]), b G_GNUC_UNUSED = refusing(&ports[1]);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), ports[0], ports[1]);
    g_autoptr(GError) error = NULL;
    for (unsigned i = 1; i <= 2; i++) {
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_TRANSPORT, true, "and 1 more: cannot connect: Connection refused");
        ck_assert(backend_on(client, ports[0]).failed_connects >= i
                  && backend_on(client, ports[1]).failed_connects >= i);
    }
}
END_TEST

START_TEST(bad_list_leaves_the_old_one) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_client_set_servers(client, _i ? "" : "127.0.0.1:1,nonsense", &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "HOST:PORT");
    add_times(client, 1);
}
END_TEST

static void count_server(const SpryBackendStats *stats G_GNUC_UNUSED, void *count) {
    ++*(unsigned *)count;
}

/* No call is made while the list holds other addresses than the server's. */
START_TEST(long_list_is_replaced_and_keeps_what_stays) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    add_times(client, 1);
    for (unsigned round = 1; round <= 2; round++) {
        g_autoptr(GString) list = g_string_new(fixture->address);
        for (unsigned i = 0; i < round * 1000; i++)
            g_string_append_printf(list, ",unix:/unused/%u", round * 250 + i / 2);
        ck_assert(spry_client_set_servers(client, list->str, NULL));
        for (unsigned count = 0; count != round * 500 + 1; spry_client_stats(client, count_server, &count))
            count = 0;
    }
    ck_assert(spry_client_set_servers(client, fixture->address, NULL));
    add_times(client, 1);
    ck_assert_uint_eq(backend_on(client, fixture->port).sent, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, calls_go_to_the_server_with_the_fewest_in_flight);
    tcase_add_test(tests, connections_open_on_demand_up_to_their_cap);
    tcase_add_test(tests, call_follows_a_oneway_on_its_connection);
    tcase_add_test(tests, call_waits_behind_a_oneway_whose_connection_is_backed_up);
    tcase_add_test(tests, abandoned_calls_cannot_use_up_the_descriptors);
    tcase_add_test(tests, one_stuck_call_does_not_keep_its_server_out);
    tcase_add_test(tests, server_recovers_for_a_client_that_sends_only_oneways);
    tcase_add_test(tests, long_list_is_replaced_and_keeps_what_stays);
    tcase_add_test(tests, dead_server_costs_no_call_and_is_used_once_it_is_back);
    tcase_add_test(tests, call_fails_once_every_server_has_refused);
    tcase_add_loop_test(tests, bad_list_leaves_the_old_one, 0, 2);
}
