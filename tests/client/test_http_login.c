/* How a client logs in with Basic and Bearer, to a server that the test plays by hand and to spry's own. */
#include "tests/probe/scene.h"

#include <poll.h>

#define OK "HTTP/1.1 200 OK\r\n" FIVE("0")
#define REFUSED "HTTP/1.1 401 No\r\nWWW-Authenticate: Negotiate c2VjcmV0\r\nWWW-Authenticate: Basic realm=x\r\n"
#define LOGIN(how, ...) &SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_##how, __VA_ARGS__)

static Latch fetch_began = LATCH, fetch_may_end = LATCH;

static char *count_up(void *is_slow, GError **error G_GNUC_UNUSED) {
    latch_open(&fetch_began);
    unsigned count = latch_count(&fetch_began);
    if (is_slow)
        latch_wait_for(&fetch_may_end, count);
    return g_strdup_printf("token-%u\n", count);
}

static char *copy(void *text, GError **error) {
    if (!text)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "the vault is sealed");
    return g_strdup(text);
}

static void expect_request(Scene *scene, const char *authorization, const char *response) {
    g_autofree char *line = g_strdup_printf("\r\nAuthorization: %s\r\n", authorization);
    scene_receive(scene);
    assert_contains(scene->request, line);
    scene_respond(scene, response);
}

static void expect_silence(const Scene *scene) {
    ck_assert_int_eq(poll(&(struct pollfd){ .fd = scene->peer, .events = POLLIN }, 1, 0), 0);
}

START_TEST(password_goes_with_each_request_unless_that_has_its_own) {
    g_setenv("SPRY_PASSWORD", "s\xc3\xa9:same", true);
    g_autoptr(Scene) scene = scene_new("/cliservice?auth=basic&user=alice", SCENE_OPTIONS());
    for (int i = 0; i < 3; i++) {
        SpryHeaderField own = { SPRY_STR("Authorization"), SPRY_STR("Own") };
        scene_call(scene, SPRY_CALL_OPTIONS(.headers = &(SpryHeaders){ &own, i == 1 }));
        expect_request(scene, i == 1 ? "Own" : "Basic YWxpY2U6c8OpOnNhbWU=", OK);
        ck_assert(g_str_has_prefix(scene->request, "POST /cliservice HTTP/1.1\r\n"));
        assert_contains(scene->request, "\r\nX-XSRF-HEADER: true\r\n");
        ck_assert_int_eq(strstr(scene->request, "Basic") == NULL, i == 1);
        expect_value(&scene->result, 5);
    }
}
END_TEST

START_TEST(refusal_says_why_and_the_password_is_not_tried_again) {
    g_autoptr(Scene) scene =
        SCENE(.login = LOGIN(BASIC, .user = "a", .secret = { .fetch = copy, .data = (void *)"b" }), .connections = 1);
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_request(scene, "Basic YTpi", REFUSED "Content-Length: 6\r\n\r\nlocked");
    expect_failure(&scene->result, SPRY_ERROR_LOGIN, true,
                   "the login failed: the server answered HTTP 401 Unauthorized: locked (it takes Negotiate, Basic)");
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_failure(&scene->result, SPRY_ERROR_LOGIN, true, "Basic) (it is not tried again for ");
    expect_silence(scene);
}
END_TEST

START_TEST(what_a_server_repeats_of_a_secret_is_hidden) {
    g_autofree char *filler = g_strnfill(150, 'x');
    g_autofree char *body =
        g_strconcat("p\xc3\xa4ssword YTpww6Rzc3dvcmQ= ", filler, " ..................p\xc3\xa4ssword", NULL);
    g_autofree char *response =
        g_strdup_printf("HTTP/1.1 %d No\r\nContent-Length: %zu\r\n\r\n%s", _i ? 500 : 401, strlen(body), body);
    g_setenv("SPRY_PASSWORD", "p\xc3\xa4ssword", true);
    g_autoptr(Scene) scene = SCENE(.login = LOGIN(BASIC, .user = "a"));
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_request(scene, "Basic YTpww6Rzc3dvcmQ=", response);
    latch_wait(&scene->result.done);
    assert_contains(scene->result.error->message, ": ********* **************** xxx");
    expect_failure(&scene->result, _i ? SPRY_ERROR_TRANSPORT : SPRY_ERROR_LOGIN, !_i, "...****");
}
END_TEST

/* That needs no retry, and a session's calls keep their connection and their order. */
START_TEST(expired_token_is_renewed) {
    g_autoptr(Scene) scene =
        SCENE(.login = LOGIN(BEARER, .secret.fetch = count_up), .max_retries = SPRY_NONE, .connections = 1);
    g_autoptr(SpryClient) session = _i ? spry_session_new(scene->client) : NULL;
    Result results[] = { RESULT, RESULT, RESULT };
    for (int i = 0; i < 3; i++)
        ck_assert(probe_add_async(session ? session : scene->client, NULL, i, 9, keep_i64, &results[i], NULL));
    for (int i = 0; i < 3; i++) {
        g_autofree char *old = g_strdup_printf("Bearer token-%d", i + 1),
                        *fresh = g_strdup_printf("Bearer token-%d", i + 2);
        g_autofree char *argument = g_strdup_printf("{\"1\":{\"i64\":%d}", i);
        expect_request(scene, old, REFUSED EMPTY);
        expect_request(scene, fresh, OK);
        assert_contains(scene->request, argument);
    }
    for (int i = 0; i < 3; i++)
        expect_value(&results[i], 5);
}
END_TEST

START_TEST(renewed_token_that_is_refused_fails_the_call) {
    g_autoptr(Scene) scene = SCENE(.login = LOGIN(BEARER, .secret.fetch = count_up));
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_request(scene, "Bearer token-1", REFUSED "Connection: close\r\n" EMPTY);
    scene_hang_up(scene);
    expect_request(scene, "Bearer token-2", REFUSED EMPTY);
    expect_failure(&scene->result, SPRY_ERROR_LOGIN, true, "HTTP 401");
    ck_assert_uint_eq(latch_count(&fetch_began), 2);
}
END_TEST

START_TEST(token_that_cannot_be_had_or_sent_fails_the_call) {
    static const char *const cases[][2] = {
        { NULL, "the login failed: cannot fetch the secret: the vault is sealed" },
        { "a\r\nAdmin: yes", "a character that HTTP cannot carry" },
        { " ", "the token is empty" },
    };
    g_autoptr(Scene) scene = SCENE(.login = LOGIN(BEARER, .secret = { .fetch = copy, .data = (void *)cases[_i][0] }));
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_failure(&scene->result, SPRY_ERROR_LOGIN, true, cases[_i][1]);
}
END_TEST

START_TEST(fetch_that_hangs_holds_neither_a_call_nor_its_client) {
    Scene *scene = SCENE(.login = LOGIN(BEARER, .secret = { .fetch = count_up, .data = &fetch_may_end }));
    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    Result cancelled = RESULT;
    ck_assert(
        probe_add_async(scene->client, &SPRY_CALL_OPTIONS(.canceller = canceller), 2, 3, keep_i64, &cancelled, NULL));
    latch_wait(&fetch_began);
    scene_call(scene, SPRY_CALL_OPTIONS(.timeout_ms = 50));
    expect_failure(&scene->result, SPRY_ERROR_TIMEOUT, true, "timed out after 50 ms");
    spry_canceller_cancel(canceller);
    expect_failure(&cancelled, SPRY_ERROR_CANCELLED, true, "cancelled");
    scene_free(scene);
    latch_open(&fetch_may_end);
}
END_TEST

/* Against spry's server. */

enum {
    CROWD = 100,
};

static atomic_uint checks;

static bool check_password(const char *user G_GNUC_UNUSED, const char *password, void *right,
                           GError **error G_GNUC_UNUSED) {
    checks++;
    return g_str_equal(password, right);
}

static char *check_token(const char *token, void *right, GError **error G_GNUC_UNUSED) {
    return g_str_equal(token, right) ? g_strdup("bob") : NULL;
}

static Fixture *serve(const char *right) {
    capture_warnings();
    return SERVE(.login = "basic,bearer", .check_password = check_password, .check_token = check_token,
                 .data = (void *)right);
}

static void call_in_a_crowd(SpryClient *client, Result results[CROWD]) {
    for (int i = 0; i < CROWD; i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_add_async(client, NULL, 2, 3, keep_i64, &results[i], NULL));
    }
}

START_TEST(crowd_of_calls_shares_each_fetch) {
    g_autoptr(Fixture) fixture = serve("token-2");
    g_autoptr(SpryClient) client =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP,
                                                     .login = LOGIN(BEARER, .secret.fetch = count_up)));
    Result results[CROWD];
    call_in_a_crowd(client, results);
    for (int i = 0; i < CROWD; i++)
        expect_value(&results[i], 5);
    ck_assert_uint_eq(latch_count(&fetch_began), 2);
    ck_assert_uint_eq(fixture->added, CROWD);
}
END_TEST

START_TEST(crowd_of_calls_tries_a_wrong_password_once) {
    g_setenv("SPRY_PASSWORD", "wrong", true);
    g_autoptr(Fixture) fixture = serve("right");
    g_autoptr(SpryClient) client = fixture_client(
        fixture, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HTTP, .login = LOGIN(BASIC, .user = "a")));
    Result results[CROWD];
    call_in_a_crowd(client, results);
    for (int i = 0; i < CROWD; i++)
        expect_failure(&results[i], SPRY_ERROR_LOGIN, true, "the credentials are not valid");
    ck_assert_uint_eq(checks, 1);
}
END_TEST

START_TEST(calls_avoid_the_one_server_that_refuses_the_login) {
    g_setenv("SPRY_PASSWORD", "right", true);
    g_autoptr(Fixture) good = serve("right"), bad = serve("other");
    g_autofree char *address = g_strdup_printf("http://%s,%s/?auth=basic&user=a", good->address, bad->address);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    Result results[CROWD];
    call_in_a_crowd(client, results);
    for (int i = 0; i < CROWD; i++) {
        latch_wait(&results[i].done);
        g_clear_error(&results[i].error);
    }
    ck_assert_uint_ge(good->added, CROWD - 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, password_goes_with_each_request_unless_that_has_its_own);
    tcase_add_test(tests, refusal_says_why_and_the_password_is_not_tried_again);
    tcase_add_loop_test(tests, what_a_server_repeats_of_a_secret_is_hidden, 0, 2);
    tcase_add_loop_test(tests, expired_token_is_renewed, 0, 2);
    tcase_add_test(tests, renewed_token_that_is_refused_fails_the_call);
    tcase_add_loop_test(tests, token_that_cannot_be_had_or_sent_fails_the_call, 0, 3);
    tcase_add_test(tests, fetch_that_hangs_holds_neither_a_call_nor_its_client);
    tcase_add_test(tests, crowd_of_calls_shares_each_fetch);
    tcase_add_test(tests, crowd_of_calls_tries_a_wrong_password_once);
    tcase_add_test(tests, calls_avoid_the_one_server_that_refuses_the_login);
}
