/* Whom a server lets in over HTTP, from requests that the test writes by hand. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include <sys/socket.h>

#define ALICE "Authorization: Basic YWxpY2U6c2U6c2FtZQ==\r\n" /* alice:se:same */
#define WRONG "Authorization: Basic YWxpY2U6aHVudGVyMg==\r\n" /* alice:hunter2 */
#define BOB "authorization: bearer  token-of-bob\r\n"
#define SLOW "Authorization: Bearer slow\r\n"
#define WHO "[1,\"threadName\",1,0,{}]"

static atomic_uint checks;
static Latch check_began = LATCH, check_may_end = LATCH;

static bool check_password(const char *user, const char *password, void *data G_GNUC_UNUSED, GError **error) {
    checks++;
    if (g_str_equal(user, "alice") && g_str_equal(password, "se:same"))
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_LOGIN, "%s is wrong", password);
    return false;
}

static char *check_token(const char *token, void *data G_GNUC_UNUSED, GError **error) {
    checks++;
    if (g_str_equal(token, "slow")) {
        latch_open(&check_began);
        latch_wait(&check_may_end);
        return g_strdup("sloth");
    }
    if (g_str_equal(token, "unlucky"))
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the directory is down");
    return g_str_has_prefix(token, "token-of-") ? g_strdup(token + strlen("token-of-")) : NULL;
}

static void tell_identity(SpryCall *call) {
    const SpryIdentity *identity = spry_call_identity(call);
    g_autofree char *text = g_strconcat(identity->user, " by ", spry_mechanism_name(identity->mechanism), NULL);
    probe_thread_name_reply(call, spry_str(text));
}

static Fixture *serve(SpryServerOptions options) {
    static ProbeHandlers handlers;
    handlers = fixture_handlers;
    handlers.thread_name = tell_identity;
    options.login = options.login ? options.login : "basic,bearer";
    options.check_password = check_password;
    options.check_token = check_token;
    capture_warnings();
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    return fixture;
}

static void send_head(Peer peer, const char *lines, size_t len) {
    g_autofree char *head =
        g_strdup_printf("POST / HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %zu\r\n\r\n", lines, len);
    peer_send(peer, head, strlen(head));
}

static void post(Peer peer, const char *lines, const char *body) {
    send_head(peer, lines, strlen(body));
    peer_send(peer, body, strlen(body));
}

static void expect(Peer peer, const char *status, const char *text) {
    g_autoptr(GString) response = g_string_new(NULL);
    size_t end = SIZE_MAX;
    for (char byte; response->len < end;) {
        ck_assert_int_eq(recv(peer, &byte, 1, 0), 1);
        g_string_append_c(response, byte);
        if (end == SIZE_MAX && g_str_has_suffix(response->str, "\r\n\r\n")) {
            const char *length = strstr(response->str, "Content-Length:");
            end = response->len + (length ? g_ascii_strtoull(strchr(length, ' '), NULL, 10) : 0);
        }
    }
    ck_assert_msg(g_str_has_prefix(response->str + strlen("HTTP/1.1 "), status), "%s", response->str);
    assert_contains(response->str, text);
}

START_TEST(each_request_has_its_own_identity_and_each_header_one_check) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int i = 0; i < 3; i++) {
        post(peer, ALICE, WHO);
        post(peer, BOB, WHO);
        post(peer, "", WHO);
    }
    for (int i = 0; i < 3; i++) {
        expect(peer, "200", "alice by basic");
        expect(peer, "200", "bob by bearer");
        expect(peer, "401", "WWW-Authenticate: Bearer realm=\"thrift\"\r\nWWW-Authenticate: Basic realm=");
    }
    ck_assert_uint_eq(checks, 2);
}
END_TEST

static const char *const refusals[][3] = {
    { "", "401", "the server asks for a login, by one of: basic, bearer" },
    { "Authorization:\r\n", "401", "asks for a login" },
    { "Authorization: Basic\r\n", "401", "asks for a login" },
    { "Authorization: Negotiate YQ==\r\n", "401", "asks for a login" },
    { "Authorization: Basic !\r\n", "401", "not USER:PASSWORD" },
    { "Authorization: Basic YWxpY2U=\r\n", "401", "not USER:PASSWORD" },
    { "Authorization: Basic YWxpY2U6c2U6c2FtZQB4\r\n", "401", "not USER:PASSWORD" }, /* With a NUL and more. */
    { "Authorization: Basic YWxpY2U6\r\n", "401", "not valid" },
    { WRONG, "401", "*** is wrong" },
    { "Authorization: Bearer other\r\n", "401", "not valid" },
    { "Authorization: Bearer unlucky\r\n", "503", "the directory is down" },
};

START_TEST(refused_request_is_not_run_and_the_next_may_follow) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autofree char *padding = g_strnfill(200000, ' ');
    g_autofree char *large = g_strconcat("[1,\"note\",4,0,{\"1\":{\"i64\":7}}", padding, "]", NULL);
    post(peer, refusals[_i][0], "[1,\"add\",1,0,{}]");
    expect(peer, refusals[_i][1], refusals[_i][2]);
    post(peer, refusals[_i][0], large);
    expect(peer, refusals[_i][1], refusals[_i][2]);
    post(peer, BOB, large);
    expect(peer, "200", "Content-Length: 0");
    post(peer, BOB, "[1,\"noted\",1,0,{}]");
    expect(peer, "200", "{\"i64\":7}");
    ck_assert_uint_eq(fixture->added, 0);
}
END_TEST

START_TEST(log_names_a_refusal_without_its_secret) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    post(peer, WRONG, WHO);
    g_autofree char *log = await_warnings();
    assert_contains(log, "refusing a login from 127.0.0.1:");
    assert_contains(log, ": *** is wrong");
}
END_TEST

START_TEST(request_that_awaits_a_go_ahead_gets_that_or_the_challenge) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    send_head(peer, ALICE "Expect: 100-continue\r\n", strlen(WHO));
    expect(peer, "100", "");
    peer_send(peer, WHO, strlen(WHO));
    expect(peer, "200", "alice");
    send_head(peer, "Expect: 100-continue\r\n", strlen(WHO));
    expect(peer, "401", "Connection: close");
    peer_expect_end(peer);
}
END_TEST

/* The server has one IO thread. */
START_TEST(slow_check_holds_up_only_its_own_connection) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) slow = peer_connect(fixture->port), quick = peer_connect(fixture->port);
    post(slow, SLOW, WHO);
    post(slow, BOB, WHO);
    shutdown(slow, SHUT_WR);
    latch_wait(&check_began);
    post(quick, ALICE, WHO);
    expect(quick, "200", "alice");
    latch_open(&check_may_end);
    expect(slow, "200", "sloth");
    expect(slow, "200", "bob");
}
END_TEST

START_TEST(check_that_hangs_holds_neither_its_request_nor_the_server) {
    Fixture *fixture = serve(SPRY_SERVER_OPTIONS(.read_timeout_ms = _i ? 0 : 1000));
    g_auto(Peer) peer = peer_connect(fixture->port);
    static const char request[] = "POST / HTTP/1.0\r\n" SLOW "Content-Length: 23\r\n\r\n" WHO;
    peer_send(peer, request, strlen(request));
    if (_i) {
        latch_wait(&check_began);
        spry_server_stop(fixture->server, 50);
    }
    expect(peer, "503", _i ? "shutting down" : "the check of the login timed out");
    latch_open(&check_may_end);
    fixture_free(fixture);
}
END_TEST

START_TEST(page_of_another_site_cannot_try_passwords) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.allow_origins = "https://app.example"));
    g_auto(Peer) peer = peer_connect(fixture->port);
    static const char preflight[] = "OPTIONS / HTTP/1.1\r\nHost: localhost\r\nOrigin: https://app.example\r\n\r\n";
    peer_send(peer, preflight, strlen(preflight));
    expect(peer, "200", "Access-Control-Allow-Methods");
    post(peer, "Origin: https://app.example\r\n", WHO);
    expect(peer, "401", "Access-Control-Allow-Origin: https://app.example");
    post(peer, ALICE "Origin: https://other.example\r\n", WHO);
    expect(peer, "403", "--allow-origin");
    ck_assert_uint_eq(checks, 0);
}
END_TEST

START_TEST(server_with_only_sasl_forbids_http) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.login = "plain"));
    g_auto(Peer) peer = peer_connect(fixture->port);
    post(peer, _i ? ALICE : "Authorization: Plain YQ==\r\n", WHO);
    expect(peer, "403", "by one of: plain");
    ck_assert_uint_eq(checks, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_request_has_its_own_identity_and_each_header_one_check);
    tcase_add_loop_test(tests, refused_request_is_not_run_and_the_next_may_follow, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, log_names_a_refusal_without_its_secret);
    tcase_add_test(tests, request_that_awaits_a_go_ahead_gets_that_or_the_challenge);
    tcase_add_test(tests, slow_check_holds_up_only_its_own_connection);
    tcase_add_loop_test(tests, check_that_hangs_holds_neither_its_request_nor_the_server, 0, 2);
    tcase_add_test(tests, page_of_another_site_cannot_try_passwords);
    tcase_add_loop_test(tests, server_with_only_sasl_forbids_http, 0, 2);
}
