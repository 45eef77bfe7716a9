/* Sessions and the connect hook of a client that logs in. */
#include "tests/sessions/table_server.h"

static atomic_uint logins;

static bool check_password(const char *user G_GNUC_UNUSED, const char *password, void *data G_GNUC_UNUSED,
                           GError **error) {
    logins++;
    if (g_str_equal(password, "sesame"))
        return true;
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_LOGIN, "who goes there");
    return false;
}

static char *copy_password(void *password, GError **error G_GNUC_UNUSED) {
    return g_strdup(password);
}

static const struct {
    SpryMechanism mechanism;
    SpryTransport transport;
} ways[] = {
    { SPRY_MECHANISM_PLAIN, SPRY_TRANSPORT_FRAMED },
    { SPRY_MECHANISM_BASIC, SPRY_TRANSPORT_HTTP },
};

static SpryClient *log_in(const Fixture *fixture, int way, const char *password) {
    SpryLoginOptions login = SPRY_LOGIN_OPTIONS(.mechanism = ways[way].mechanism, .user = "ann",
                                                .secret = { .fetch = copy_password, .data = (char *)password });
    return fixture_client(
        fixture, &SPRY_CLIENT_OPTIONS(.transport = ways[way].transport, .login = &login, .calls_per_connection = 1));
}

static bool start_at_seven(SpryClient *connection, void *data G_GNUC_UNUSED, GError **error) {
    return table_seek(connection, NULL, 7, error);
}

START_TEST(the_hook_and_the_sessions_calls_are_logged_in_and_keep_their_order) {
    g_autoptr(Fixture) fixture = SERVE_TABLE(.login = "plain,basic", .check_password = check_password);
    g_autoptr(SpryClient) client = log_in(fixture, _i / 2, "sesame");
    bool has_hook = _i % 2;
    if (has_hook)
        spry_client_on_connect(client, start_at_seven, NULL, NULL);
    g_autoptr(SpryClient) session = spry_session_new(client);
    Result rows[] = { RESULT, RESULT, RESULT };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        ck_assert(table_skip_async(session, NULL, 10, NULL, NULL, NULL)
                  && table_next_async(session, NULL, keep_i32, &rows[i], NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect_value(&rows[i], 7 * has_hook + 10 + 11 * (int64_t)i);
    ck_assert_uint_eq(latch_count(&connections_opened), 1);
}
END_TEST

START_TEST(many_sessions_do_not_each_try_a_wrong_password) {
    g_autoptr(Fixture) fixture = SERVE_TABLE(.login = "plain,basic", .check_password = check_password);
    g_autoptr(SpryClient) client = log_in(fixture, _i, "open up");
    Result results[16];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        g_autoptr(SpryClient) session = spry_session_new(client);
        results[i] = (Result)RESULT;
        ck_assert(table_next_async(session, NULL, keep_i32, &results[i], NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        expect_failure(&results[i], SPRY_ERROR_LOGIN, true, "who goes there");
    ck_assert_uint_lt(logins, G_N_ELEMENTS(results) / 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_hook_and_the_sessions_calls_are_logged_in_and_keep_their_order, 0,
                        2 * G_N_ELEMENTS(ways));
    tcase_add_loop_test(tests, many_sessions_do_not_each_try_a_wrong_password, 0, G_N_ELEMENTS(ways));
}
