/* A session's calls take one connection, which nobody else uses. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/sessions/table_server.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    SCANNERS = 4,
    ROWS = 100,
    FEW_ROWS = 10,
};

static bool read_rows(SpryClient *client, int32_t first, int32_t *rows, size_t count, GError **error) {
    g_autoptr(SpryClient) session = spry_session_new(client);
    if (!table_seek(session, NULL, first, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!table_next(session, NULL, &rows[i], error))
            return false;
    return true;
}

typedef struct {
    pthread_t thread;
    SpryClient *client;
    int32_t first, count, rows[ROWS];
    GError *error;
} Scanner;

static void *scan(void *data) {
    Scanner *scanner = data;
    read_rows(scanner->client, scanner->first, scanner->rows, (size_t)scanner->count, &scanner->error);
    return NULL;
}

static const struct {
    const char *format;
    bool is_tls;
} roads[] = {
    { "%s", false },
    { "thrift://%s?transport=header", false },
    { "http://%s/table", false },
    { "thrift+tls://%s?ca=" CERTIFICATES "ca.pem", true },
};

START_TEST(four_scanners_on_one_client_of_a_fleet_get_no_wrong_row) {
    SpryServerOptions options = roads[_i].is_tls ? SPRY_SERVER_OPTIONS(.tls_cert = CERTIFICATES "server.pem",
                                                                       .tls_key = CERTIFICATES "server.key")
                                                 : SPRY_SERVER_OPTIONS();
    g_autoptr(Fixture) one = serve_table(options), other = serve_table(options);
    g_autofree char *servers = g_strconcat(one->address, ",", other->address, NULL);
    g_autoptr(GString) address = g_string_new(roads[_i].format);
    g_string_replace(address, "%s", servers, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryClient) client = spry_client_new(address->str, NULL, &error);
    assert_ok(client, error);

    Scanner scanners[SCANNERS];
    for (int i = 0; i < SCANNERS; i++) {
        scanners[i] = (Scanner){ .client = client, .first = (i + 1) * 1000, .count = _i ? FEW_ROWS : ROWS };
        pthread_create(&scanners[i].thread, NULL, scan, &scanners[i]);
    }
    for (int i = 0; i < FEW_ROWS; i++)
        ck_assert_int_lt(next_row(client), 1000);
    for (int i = 0; i < SCANNERS; i++) {
        pthread_join(scanners[i].thread, NULL);
        assert_ok(!scanners[i].error, scanners[i].error);
        for (int row = 0; row < scanners[i].count; row++)
            ck_assert_int_eq(scanners[i].rows[row], scanners[i].first + row);
    }
}
END_TEST

START_TEST(the_end_of_a_session_closes_its_connection_and_its_state_reaches_nobody) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    spry_client_free(spry_session_new(client));
    SpryClient *session = spry_session_new(client);
    seek_to(session, 7);
    ck_assert_uint_eq(backend_on(session, fixture->port).connections, 1);
    spry_client_free(session);
    latch_wait(&connections_closed);

    g_autoptr(SpryClient) later = spry_session_new(client);
    ck_assert_int_eq(next_row(later), 0);
    ck_assert_int_eq(next_row(client), 0);
    ck_assert_uint_eq(latch_count(&connections_opened), 3);
    ck_assert(!spry_session_is_lost(later) && !spry_session_is_lost(client));
}
END_TEST

START_TEST(callback_calls_and_oneways_keep_their_order_after_both_handles_are_freed) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    SpryClient *client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.calls_per_connection = 1));
    SpryClient *session = spry_session_new(client);
    spry_client_free(client);
    Result rows[] = { RESULT, RESULT, RESULT };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        ck_assert(table_skip_async(session, NULL, 10, NULL, NULL, NULL)
                  && table_next_async(session, NULL, keep_i32, &rows[i], NULL));
    spry_client_free(session);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect_value(&rows[i], 10 + 11 * (int64_t)i);
    latch_wait(&connections_closed);
}
END_TEST

START_TEST(the_closing_of_idle_connections_passes_a_session_by) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.calls_per_connection = 1));
    g_autoptr(SpryClient) session = spry_session_new(client);
    seek_to(session, 7); /* Its connection is the idlest from now on. */
    Result held = RESULT;
    ck_assert(table_hold_async(client, NULL, keep_void, &held, NULL));
    latch_wait(&fixture->started);
    next_row(client);
    latch_open(&fixture->release);
    expect_value(&held, 0);
    latch_wait(&connections_closed);
    ck_assert_int_eq(next_row(session), 7);
}
END_TEST

START_TEST(a_timeout_keeps_the_connection) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL), session = spry_session_new(client);
    seek_to(session, 7);
    for (bool was_sent = false; !was_sent;) {
        g_autoptr(GError) error = NULL;
        ck_assert(!table_hold(session, &SPRY_CALL_OPTIONS(.timeout_ms = 20), &error));
        ck_assert_int_eq(error->code, SPRY_ERROR_TIMEOUT);
        was_sent = !spry_error_not_run(error);
    }
    latch_open(&fixture->release);
    ck_assert_int_eq(next_row(session), 7);
    ck_assert_uint_eq(latch_count(&connections_opened), 1);
}
END_TEST

static void expect_lost(SpryClient *session, const char *why) {
    ck_assert(spry_session_is_lost(session));
    for (int i = 0; i < 2; i++) {
        GError *error = NULL;
        ck_assert(!table_next(session, NULL, NULL, &error));
        assert_contains(error->message, why);
        expect_error(&error, SPRY_ERROR_TRANSPORT, true, " is lost: ");
    }
}

START_TEST(a_cancel_loses_a_session_that_cannot_pipeline) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP));
    g_autoptr(SpryClient) session = spry_session_new(client);
    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    Result held = RESULT, queued = RESULT;
    ck_assert(table_hold_async(session, &SPRY_CALL_OPTIONS(.canceller = canceller), keep_void, &held, NULL));
    ck_assert(table_next_async(session, NULL, keep_i32, &queued, NULL));
    latch_wait(&fixture->started);
    spry_canceller_cancel(canceller);
    expect_failure(&held, SPRY_ERROR_CANCELLED, false, "cancelled");
    expect_failure(&queued, SPRY_ERROR_TRANSPORT, true, "is lost");
    expect_lost(session, "timed out or was cancelled");
    latch_open(&fixture->release);
}
END_TEST

START_TEST(a_lost_session_neither_retries_nor_hedges_nor_reconnects) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(Fixture) other = SERVE_TABLE();
    g_autofree char *first = g_strdup_printf("127.0.0.1:%u", port),
                    *both = g_strconcat(first, ",", other->address, NULL);
    g_autoptr(SpryClient) client = spry_client_new(first, &SPRY_CLIENT_OPTIONS(.hedge_after_ms = 1), NULL);
    g_autoptr(SpryClient) session = spry_session_new(client);
    Result first_row = RESULT, second_row = RESULT;
    ck_assert(table_next_async(session, NULL, keep_i32, &first_row, NULL));
    Peer peer = peer_accept(listener);
    peer_receive(peer);
    ck_assert(spry_client_set_servers(client, both, NULL));
    ck_assert(table_next_async(session, NULL, keep_i32, &second_row, NULL));
    peer_receive(peer);
    g_usleep(20000); /* A hedge would be due. */
    peer_close(peer);

    expect_failure(&first_row, SPRY_ERROR_TRANSPORT, false, "is lost: the server closed the connection");
    expect_lost(session, "the server closed the connection");
    expect_failure(&second_row, SPRY_ERROR_TRANSPORT, false, "is lost");
    ck_assert_uint_eq(backend_on(client, port).sent, 2);
    ck_assert_uint_eq(latch_count(&connections_opened), 0);
}
END_TEST

START_TEST(a_session_that_its_server_closes_while_idle_is_lost) {
    Fixture *fixture = SERVE_TABLE();
    g_autoptr(Fixture) other = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL), session = spry_session_new(client);
    seek_to(session, 7);
    ck_assert(spry_client_set_servers(client, other->address, NULL));
    ck_assert_int_eq(port_of(client, NULL), other->port);
    ck_assert_int_eq(next_row(session), 7); /* Leaving the list ends no session. */
    fixture_free(fixture);
    while (!spry_session_is_lost(session))
        g_usleep(1000);
    expect_lost(session, "the server closed the connection");

    g_autoptr(SpryClient) successor = spry_session_new(session);
    ck_assert_int_eq(port_of(successor, NULL), other->port);
}
END_TEST

START_TEST(a_session_that_could_not_connect_is_not_lost) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autofree char *both = g_strdup_printf("unix:/nonexistent/table,localhost:%u", fixture->port);
    g_autoptr(SpryClient) client = spry_client_new("unix:/nonexistent/table", NULL, NULL);
    g_autoptr(SpryClient) session = spry_session_new(client);
    GError *error = NULL;
    ck_assert(!table_next(session, NULL, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot connect");
    ck_assert(!spry_session_is_lost(session));

    ck_assert(spry_client_set_servers(client, both, NULL));
    ck_assert_int_eq(port_of(session, NULL), fixture->port);
}
END_TEST

START_TEST(sessions_spread_over_a_fleet_unless_their_first_call_has_a_key) {
    g_autoptr(Fixture) one = SERVE_TABLE(), other = SERVE_TABLE();
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), one->port, other->port);
    SpryCallOptions keyed = SPRY_CALL_OPTIONS(.key = { (const uint8_t *)"ann", 3 });
    int32_t first = 0, home = 0;
    for (bool has_seen_both = false; !has_seen_both;) {
        g_autoptr(SpryClient) session = spry_session_new(client);
        int32_t port = port_of(session, NULL);
        ck_assert_int_eq(port_of(session, &keyed), port);
        has_seen_both = first && port != first;
        first = port;
    }
    for (int i = 0; i < 8; i++) {
        g_autoptr(SpryClient) session = spry_session_new(client);
        int32_t port = port_of(session, &keyed);
        ck_assert(!home || port == home);
        home = port;
    }
}
END_TEST

START_TEST(a_server_that_is_slow_to_connect_holds_no_session_up) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    listen(listener, 0); /* The kernel ignores a connection that finds the backlog full. */
    g_auto(Peer) filler G_GNUC_UNUSED = peer_connect(port);
    poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1);
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client =
        client_of_two(SPRY_CLIENT_OPTIONS(.connect_timeout_ms = SPRY_NONE), port, fixture->port);
    for (uint8_t i = 0; i < 4; i++) {
        g_autoptr(SpryClient) session = spry_session_new(client);
        ck_assert_int_eq(port_of(session, &SPRY_CALL_OPTIONS(.key = { i < 2 ? NULL : &i, 1 })), fixture->port);
    }
}
END_TEST

static void answer_next(Peer peer) {
    peer_send_message(peer, REPLY, "next", peer_receive(peer).seqid, "08 0000 00000007 00");
}

START_TEST(a_shared_connection_yields_to_a_session_and_never_the_other_way) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL), session = spry_session_new(client);
    Result before = RESULT, held = RESULT;
    ck_assert(table_next_async(client, NULL, keep_i32, &before, NULL));
    g_auto(Peer) shared = peer_accept(listener);
    answer_next(shared);
    expect_value(&before, 7);

    ck_assert(table_next_async(session, NULL, keep_i32, &held, NULL));
    peer_expect_end(shared);
    g_auto(Peer) own = peer_accept(listener);
    answer_next(own);
    expect_value(&held, 7);

    g_autoptr(GError) error = NULL;
    ck_assert(!table_next(client, &SPRY_CALL_OPTIONS(.timeout_ms = 200), NULL, &error));
    ck_assert_int_eq(error->code, SPRY_ERROR_TIMEOUT);
    Result after = RESULT;
    ck_assert(table_next_async(session, NULL, keep_i32, &after, NULL));
    answer_next(own);
    expect_value(&after, 7);
}
END_TEST

static bool count_call(SpryRequest *request G_GNUC_UNUSED, void *count, GError **error G_GNUC_UNUSED) {
    ++*(int *)count;
    return true;
}

START_TEST(a_session_has_its_clients_interceptors_and_its_own) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    int all = 0, own = 0;
    ck_assert(spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = count_call, .data = &all), NULL));
    g_autoptr(SpryClient) session = spry_session_new(client);
    ck_assert(spry_client_intercept(session, &SPRY_CLIENT_INTERCEPTOR(.before = count_call, .data = &own), NULL));
    next_row(session);
    next_row(client);
    ck_assert(all == 2 && own == 1);
}
END_TEST

START_TEST(a_shutdown_fails_the_calls_of_a_session_that_do_not_finish) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.calls_per_connection = 1), NULL);
    g_autoptr(SpryClient) session = spry_session_new(client);
    static Result answered = RESULT, sent = RESULT, queued = RESULT;
    ck_assert(table_next_async(session, NULL, keep_i32, &answered, NULL));
    ck_assert(table_next_async(session, NULL, keep_i32, &sent, NULL));
    ck_assert(table_next_async(session, NULL, keep_i32, &queued, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    answer_next(peer);
    peer_receive(peer);
    ck_assert(!spry_shutdown(200, NULL));
    expect_value(&answered, 7);
    expect_failure(&sent, SPRY_ERROR_SHUTTING_DOWN, false, "shut down");
    expect_failure(&queued, SPRY_ERROR_SHUTTING_DOWN, true, "shut down");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, four_scanners_on_one_client_of_a_fleet_get_no_wrong_row, 0, G_N_ELEMENTS(roads));
    tcase_add_test(tests, the_end_of_a_session_closes_its_connection_and_its_state_reaches_nobody);
    tcase_add_test(tests, callback_calls_and_oneways_keep_their_order_after_both_handles_are_freed);
    tcase_add_test(tests, the_closing_of_idle_connections_passes_a_session_by);
    tcase_add_test(tests, a_timeout_keeps_the_connection);
    tcase_add_test(tests, a_cancel_loses_a_session_that_cannot_pipeline);
    tcase_add_test(tests, a_lost_session_neither_retries_nor_hedges_nor_reconnects);
    tcase_add_test(tests, a_session_that_its_server_closes_while_idle_is_lost);
    tcase_add_test(tests, a_session_that_could_not_connect_is_not_lost);
    tcase_add_test(tests, sessions_spread_over_a_fleet_unless_their_first_call_has_a_key);
    tcase_add_test(tests, a_server_that_is_slow_to_connect_holds_no_session_up);
    tcase_add_test(tests, a_shared_connection_yields_to_a_session_and_never_the_other_way);
    tcase_add_test(tests, a_session_has_its_clients_interceptors_and_its_own);
    tcase_add_test(tests, a_shutdown_fails_the_calls_of_a_session_that_do_not_finish);
}
