/* The hook that prepares each new connection. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/sessions/table_server.h"

static bool use_keyspace(SpryClient *connection, void *name, GError **error) {
    return table_set_keyspace(connection, NULL, spry_str(name), error);
}

static SpryClient *connect_to_shop(const char *address, const SpryClientOptions *options, GError **error) {
    SpryClient *client = spry_client_new(address, options, error);
    if (client)
        spry_client_on_connect(client, use_keyspace, g_strdup("shop"), g_free);
    return client;
}

static void count_shops(const GError *error, SpryStr name, void *result) {
    keep_i32(error, !error && g_str_equal(name.data, "shop"), result);
}

static const SpryTransport transports[] = { SPRY_TRANSPORT_FRAMED, SPRY_TRANSPORT_HTTP };

START_TEST(every_connection_is_prepared_before_its_first_call) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.transport = transports[_i], .calls_per_connection = 1);
    g_autoptr(SpryClient) client = connect_to_shop(fixture->address, &options, NULL);
    Result held[] = { RESULT, RESULT, RESULT };
    for (unsigned i = 0; i < G_N_ELEMENTS(held); i++) {
        expect_keyspace(client, "shop");
        ck_assert(table_hold_async(client, NULL, keep_void, &held[i], NULL));
        latch_wait_for(&fixture->started, i + 1); /* So the next call needs another connection. */
    }
    g_autoptr(SpryClient) session = spry_session_new(client);
    Result found = RESULT;
    ck_assert(table_keyspace_async(session, NULL, count_shops, &found, NULL));
    expect_value(&found, true);
    latch_open(&fixture->release);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        expect_value(&held[i], 0);
}
END_TEST

static void call_from_callback(const GError *error G_GNUC_UNUSED, void *client) {
    g_autoptr(SpryClient) session = spry_session_new(client);
    table_hold(session, NULL, NULL);
}

START_TEST(the_hook_runs_although_the_client_and_its_callback_pool_are_full) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    ck_assert(spry_set_callback_threads(1, NULL));
    g_autoptr(SpryClient) client = connect_to_shop(fixture->address, &SPRY_CLIENT_OPTIONS(.max_calls = 1), NULL);
    ck_assert(table_seek_async(client, NULL, 1, call_from_callback, client, NULL));
    latch_wait(&fixture->started);
    latch_open(&fixture->release);
    latch_wait(&connections_closed);
}
END_TEST

static bool skip_without_waiting(SpryClient *connection, void *data G_GNUC_UNUSED, GError **error) {
    return table_skip_async(connection, NULL, 5, NULL, NULL, error)
           && table_next_async(connection, NULL, NULL, NULL, error);
}

START_TEST(a_hooks_callback_calls_end_before_other_calls_begin) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    spry_client_on_connect(client, skip_without_waiting, NULL, NULL);
    ck_assert_int_eq(next_row(client), 6);
}
END_TEST

static bool refuse_port(SpryClient *connection, void *refused, GError **error) {
    int32_t port;
    if (!table_port(connection, NULL, &port, error))
        return false;
    if (port != *(atomic_int *)refused)
        return use_keyspace(connection, (char *)"shop", error);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "no such keyspace");
    return false;
}

START_TEST(waiting_calls_learn_why_the_hook_failed) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    static atomic_int refused;
    refused = fixture->port;
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    spry_client_on_connect(client, refuse_port, &refused, NULL);
    g_autoptr(SpryClient) session = spry_session_new(client);
    SpryClient *caller = _i ? session : client;
    GError *error = NULL;
    ck_assert(!table_next(caller, NULL, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot connect: the connect hook failed: no such keyspace");
    latch_wait(&connections_closed);
    SpryBackendStats stats = backend_on(client, fixture->port);
    ck_assert(stats.sent == 1 && stats.failed_connects == 1 && stats.connections == 0 && stats.is_failing);

    refused = 0;
    expect_keyspace(caller, "shop");
}
END_TEST

START_TEST(a_session_learns_why_although_other_connections_work) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    static atomic_int refused;
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 1));
    spry_client_on_connect(client, refuse_port, &refused, NULL);
    expect_keyspace(client, "shop");
    refused = fixture->port;
    g_autoptr(SpryClient) session = spry_session_new(client);
    GError *error = NULL;
    ck_assert(!table_next(session, NULL, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "no such keyspace");
    ck_assert_uint_eq(backend_on(client, fixture->port).failed_connects, 1);
}
END_TEST

START_TEST(calls_go_to_the_servers_where_the_hook_succeeds) {
    g_autoptr(Fixture) bad = SERVE_TABLE(), good = SERVE_TABLE();
    static atomic_int refused;
    refused = bad->port;
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(), bad->port, good->port);
    spry_client_on_connect(client, refuse_port, &refused, NULL);
    while (backend_on(client, bad->port).failed_connects < 2) {
        g_autoptr(SpryClient) session = spry_session_new(client);
        ck_assert_int_eq(port_of(session, NULL), good->port);
        ck_assert_int_eq(port_of(client, NULL), good->port);
        g_usleep(10000); /* The bad one is tried again only after a pause. */
    }
}
END_TEST

START_TEST(waiting_calls_learn_of_a_connection_that_ends_in_the_hook) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = connect_to_shop(address, NULL, NULL), session = spry_session_new(client);
    Result result = RESULT;
    ck_assert(table_next_async(_i ? session : client, NULL, keep_i32, &result, NULL));
    Peer peer = peer_accept(listener);
    ck_assert_str_eq(peer_receive(peer).name, "setKeyspace");
    peer_close(peer);
    expect_failure(&result, SPRY_ERROR_TRANSPORT, true, "the connect hook failed: calling setKeyspace");
}
END_TEST

static Latch hook_started = LATCH, hook_released = LATCH, data_freed = LATCH;

static bool wait_for_test(SpryClient *connection, void *succeeded, GError **error) {
    latch_open(&hook_started);
    latch_wait(&hook_released);
    bool has_called = table_seek(connection, NULL, 1, error);
    *(atomic_bool *)succeeded = has_called;
    return has_called;
}

static void note_freed(void *data G_GNUC_UNUSED) {
    latch_open(&data_freed);
}

START_TEST(a_hook_that_takes_too_long_loses_its_connection_and_may_outlast_the_client) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    static atomic_bool succeeded = true;
    SpryClient *client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = 200));
    spry_client_on_connect(client, wait_for_test, &succeeded, note_freed);
    for (bool has_connected = false; !has_connected;) {
        g_autoptr(GError) error = NULL;
        ck_assert(!table_next(client, NULL, NULL, &error) && spry_error_not_run(error));
        has_connected = strstr(error->message, "the connect hook took longer than connect_timeout_ms");
    }
    latch_wait(&connections_closed);
    spry_client_free(client);
    ck_assert_uint_eq(latch_count(&data_freed), 0);
    latch_open(&hook_released);
    latch_wait(&data_freed);
    ck_assert(!succeeded);
}
END_TEST

START_TEST(a_session_that_ends_during_the_hook_leaves_the_server_blameless) {
    g_autoptr(Fixture) fixture = SERVE_TABLE();
    static atomic_bool succeeded;
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = SPRY_NONE));
    spry_client_on_connect(client, wait_for_test, &succeeded, NULL);
    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    SpryClient *session = spry_session_new(client);
    Result result = RESULT;
    ck_assert(table_next_async(session, &SPRY_CALL_OPTIONS(.canceller = canceller), keep_i32, &result, NULL));
    spry_client_free(session);
    latch_wait(&hook_started);
    spry_canceller_cancel(canceller);
    expect_failure(&result, SPRY_ERROR_CANCELLED, true, "cancelled");
    latch_open(&hook_released);
    latch_wait(&connections_closed);
    ck_assert(succeeded);
    ck_assert_uint_eq(backend_on(client, fixture->port).failed_connects, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_connection_is_prepared_before_its_first_call, 0, G_N_ELEMENTS(transports));
    tcase_add_test(tests, the_hook_runs_although_the_client_and_its_callback_pool_are_full);
    tcase_add_test(tests, a_hooks_callback_calls_end_before_other_calls_begin);
    tcase_add_loop_test(tests, waiting_calls_learn_why_the_hook_failed, 0, 2);
    tcase_add_test(tests, a_session_learns_why_although_other_connections_work);
    tcase_add_test(tests, calls_go_to_the_servers_where_the_hook_succeeds);
    tcase_add_loop_test(tests, waiting_calls_learn_of_a_connection_that_ends_in_the_hook, 0, 2);
    tcase_add_test(tests, a_hook_that_takes_too_long_loses_its_connection_and_may_outlast_the_client);
    tcase_add_test(tests, a_session_that_ends_during_the_hook_leaves_the_server_blameless);
}
