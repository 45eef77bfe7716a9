/* Chunked and gzipped replies, cookies and Retry-After, from a server that the test plays by hand. */
#include "base/clock.h"
#include "tests/probe/scene.h"

#define ZLIB_CONST
#include <zlib.h>

#define OK "HTTP/1.1 200 OK\r\n"
#define GZIPPED "Content-Encoding: gzip\r\n"

static void append_gzip(GString *out, const char *data, size_t len) {
    z_stream stream = { .next_in = (const uint8_t *)data, .avail_in = (uInt)len };
    ck_assert_int_eq(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    size_t start = out->len;
    stream.avail_out = (uInt)deflateBound(&stream, len);
    stream.next_out = (uint8_t *)g_string_set_size(out, start + stream.avail_out)->str + start;
    ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
    g_string_truncate(out, start + stream.total_out);
    deflateEnd(&stream);
}

/* The result 5, after a field of `padding` letters that the client skips. */
static GString *padded_five(size_t padding) {
    GString *reply = g_string_new("[1,\"add\",2,0,{\"0\":{\"i64\":5},\"9\":{\"str\":\"");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < padding; i++)
        g_string_append_c(reply, i % 8 ? 'a' : (char)g_rand_int_range(random, 'a', 'z'));
    return g_string_append(reply, "\"}}]");
}

typedef enum {
    WITH_LENGTH,
    IN_CHUNKS,
    UNTIL_CLOSED,
    DELIMITINGS
} Delimiting;

static void respond_with(Scene *scene, const char *lines, const GString *body, Delimiting delimiting) {
    g_autoptr(GString) out = g_string_new(OK);
    g_string_append(out, lines);
    if (delimiting == WITH_LENGTH)
        g_string_append_printf(out, "Content-Length: %zu\r\n", body->len);
    g_string_append(out, delimiting == IN_CHUNKS ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    for (size_t at = 0, len = 1; delimiting == IN_CHUNKS && len; at += len) {
        len = MIN(body->len - at, at + 1);
        g_string_append_printf(out, "%zx\r\n", len);
        g_string_append(g_string_append_len(out, body->str + at, (gssize)len), "\r\n");
    }
    if (delimiting != IN_CHUNKS)
        g_string_append_len(out, body->str, (gssize)body->len);
    peer_send(scene->peer, out->str, out->len);
    if (delimiting == UNTIL_CLOSED)
        scene_hang_up(scene);
}

START_TEST(reply_is_read_however_it_is_packed_and_delimited) {
    int members = _i / DELIMITINGS;
    g_autoptr(Scene) scene = SCENE(.zlib = members == 1);
    for (size_t padding = 0; padding <= 600000; padding += 600000) {
        g_autoptr(GString) reply = padded_five(padding), packed = g_string_new(NULL);
        if (members == 2)
            append_gzip(packed, reply->str, 1);
        if (members)
            append_gzip(packed, reply->str + members - 1, reply->len + 1 - (size_t)members);
        scene_start(scene, false, 0);
        ck_assert_int_eq(strstr(scene->request, "\r\nAccept-Encoding: gzip\r\n") != NULL, members == 1);
        assert_contains(scene->request, "\r\n\r\n[1,\"add\",1,");
        respond_with(scene, members ? GZIPPED : "", members ? packed : reply, (Delimiting)(_i % DELIMITINGS));
        expect_value(&scene->result, 5);
    }
}
END_TEST

START_TEST(bad_gzip_fails_the_call_and_says_why) {
    static const char *const causes[] = { "which is max_message", "it is truncated", "data error", "other than gzip" };
    int fault = _i / DELIMITINGS;
    g_autoptr(Scene) scene = SCENE(.max_message = 50000);
    g_autoptr(GString) reply = padded_five(fault == 0 ? 50000 : 0), packed = g_string_new(NULL);
    append_gzip(packed, reply->str, reply->len);
    if (fault == 1)
        g_string_truncate(packed, packed->len - 1);
    if (fault == 2)
        packed->str[packed->len - 5] ^= 1;
    scene_start(scene, false, 0);
    respond_with(scene, fault == 3 ? "Content-Encoding: br\r\n" : GZIPPED, packed, (Delimiting)(_i % DELIMITINGS));
    expect_failure(&scene->result, SPRY_ERROR_PROTOCOL, false, causes[fault]);
}
END_TEST

static const char *const cut_responses[] = {
    OK "Content-Len",
    OK "Content-Length: 29\r\n\r\n",
    OK "Content-Length: 29\r\n\r\n[1,\"add\",2,",
    OK GZIPPED "Content-Length: 29\r\n\r\n\x1f\x8b",
    OK "Transfer-Encoding: chunked\r\n\r\n1d\r\n[1,\"add\",2,",
    OK "Transfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n",
};

START_TEST(close_within_a_response_is_a_lost_connection) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, false, 0);
    scene_respond(scene, cut_responses[_i]);
    scene_hang_up(scene);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, false, "the server closed the connection");
}
END_TEST

START_TEST(idempotent_call_is_sent_again_after_such_a_close) {
    g_autoptr(Scene) scene = SCENE();
    scene_call(scene, SPRY_CALL_OPTIONS(.idempotent = true));
    scene_receive(scene);
    scene_respond(scene, cut_responses[_i]);
    scene_hang_up(scene);
    scene_receive(scene);
    scene_respond(scene, OK FIVE("0"));
    expect_value(&scene->result, 5);
}
END_TEST

START_TEST(gzip_of_nothing_acknowledges_a_oneway) {
    g_autoptr(Scene) scene = SCENE();
    g_autoptr(GString) packed = g_string_new(NULL);
    for (int i = 0; i < 2; i++) {
        scene_start(scene, true, 0);
        respond_with(scene, GZIPPED, packed, WITH_LENGTH);
        expect_value(&scene->result, 0);
        append_gzip(packed, "", 0);
    }
}
END_TEST

/* Makes a call with that header, if any. It must carry those cookies, and gets those lines. */
static void converse(Scene *scene, const char *header, const char *cookies, const char *lines) {
    SpryHeaderField field = { spry_str(header ? header : "trace"), SPRY_STR("own") };
    scene_call(scene, SPRY_CALL_OPTIONS(.headers = &(SpryHeaders){ &field, 1 }));
    scene_receive(scene);
    g_auto(GStrv) parts = g_strsplit(scene->request, "\r\nCookie: ", -1);
    ck_assert_uint_eq(g_strv_length(parts), cookies ? 2 : 1);
    if (cookies)
        ck_assert_str_eq(g_strdelimit(parts[1], "\r", '\0'), cookies);
    g_autofree char *response = g_strconcat(OK, lines, FIVE("0"), NULL);
    scene_respond(scene, response);
    expect_value(&scene->result, 5);
}

START_TEST(cookies_go_back_on_every_connection) {
    g_autoptr(Scene) scene = scene_new("/cliservice", SCENE_OPTIONS());
    converse(scene, NULL, NULL, "SET-COOKIE: a=\"cu=x&s=1=\";Version=1\r\nSet-Cookie: b=2\r\nConnection: close\r\n");
    scene_hang_up(scene);
    converse(scene, NULL, "a=\"cu=x&s=1=\"; b=2", "Set-Cookie: a=; Max-Age=0\r\n");
    scene_start(scene, false, 0);
    scene_respond(scene, "HTTP/1.1 404 No\r\nSet-Cookie: b=3\r\n" EMPTY);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, true, "HTTP 404");
    scene_hang_up(scene);
    converse(scene, NULL, "b=3", "");
}
END_TEST

START_TEST(call_with_credentials_of_its_own_shares_no_cookies) {
    g_autoptr(Scene) scene = SCENE();
    converse(scene, NULL, NULL, "Set-Cookie: who=client\r\n");
    converse(scene, "authorization", NULL, "Set-Cookie: who=alice\r\n");
    converse(scene, "X-Hive-Delegation-Token", NULL, "Set-Cookie: who=bob\r\n");
    converse(scene, "Cookie", "own", "Set-Cookie: who=carol\r\n");
    converse(scene, NULL, "who=client", "");
}
END_TEST

START_TEST(connection_outlasts_a_challenge) {
    g_autoptr(Scene) scene = SCENE();
    g_autofree char *page = g_strnfill(5000, 'x');
    scene_start(scene, false, 0);
    scene_respond(scene, "HTTP/1.1 401 No\r\nContent-Length: 10000\r\n\r\n");
    scene_respond(scene, page);
    scene_respond(scene, page);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, true, "HTTP 401 Unauthorized: xxx");
    converse(scene, NULL, NULL, "");
}
END_TEST

#define DATED "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"

static const char *const postponements[] = {
    "HTTP/1.1 429 Slow\r\nRetry-After: 1\r\n" EMPTY,
    "HTTP/1.1 503 Later\r\n" DATED "Retry-After: Sun, 06 Nov 1994 08:49:38 GMT\r\n" EMPTY,
};

START_TEST(call_is_sent_again_when_the_server_said) {
    g_autoptr(Scene) scene = SCENE();
    SpryTime called_at = spry_now();
    scene_call(scene, SPRY_CALL_OPTIONS(.idempotent = _i == 1));
    scene_receive(scene);
    scene_respond(scene, postponements[_i]);
    scene_hang_up(scene);
    scene_receive(scene);
    ck_assert_int_ge(spry_now() - called_at, SPRY_SECOND);
    scene_respond(scene, OK FIVE("1"));
    expect_value(&scene->result, 5);
}
END_TEST

START_TEST(call_that_may_have_run_is_not_sent_again) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, false, 0);
    scene_respond(scene, postponements[1]);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, false, "HTTP 503");
}
END_TEST

START_TEST(calls_that_cannot_wait_that_long_fail_at_once) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, false, 0);
    scene_respond(scene, "HTTP/1.1 429 Slow\r\nRetry-After: 3600\r\n" EMPTY);
    expect_failure(&scene->result, SPRY_ERROR_OVERLOADED, true, "HTTP 429");
    scene_call(scene, SPRY_CALL_OPTIONS());
    expect_failure(&scene->result, SPRY_ERROR_OVERLOADED, true, "has asked for no calls for another");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, reply_is_read_however_it_is_packed_and_delimited, 0, 3 * DELIMITINGS);
    tcase_add_loop_test(tests, bad_gzip_fails_the_call_and_says_why, 0, 4 * DELIMITINGS);
    tcase_add_loop_test(tests, close_within_a_response_is_a_lost_connection, 0, G_N_ELEMENTS(cut_responses));
    tcase_add_loop_test(tests, idempotent_call_is_sent_again_after_such_a_close, 0, G_N_ELEMENTS(cut_responses));
    tcase_add_test(tests, gzip_of_nothing_acknowledges_a_oneway);
    tcase_add_test(tests, cookies_go_back_on_every_connection);
    tcase_add_test(tests, call_with_credentials_of_its_own_shares_no_cookies);
    tcase_add_test(tests, connection_outlasts_a_challenge);
    tcase_add_loop_test(tests, call_is_sent_again_when_the_server_said, 0, G_N_ELEMENTS(postponements));
    tcase_add_test(tests, call_that_may_have_run_is_not_sent_again);
    tcase_add_test(tests, calls_that_cannot_wait_that_long_fail_at_once);
}
