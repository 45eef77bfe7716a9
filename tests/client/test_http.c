/* What the client makes of each HTTP response, from a server that the test plays by hand. */
#include "tests/probe/scene.h"
#include "tests/support/ideal_clock.h"

#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

static const struct {
    const char *response;
    SpryErrorCode code;
    bool not_run;
    const char *text;
} failures[] = {
    { "HTTP/1.1 301 Moved\r\n" EMPTY, SPRY_ERROR_TRANSPORT, true, "HTTP 301 Moved Permanently" },
    { "HTTP/1.1 303 Other\r\n" EMPTY, SPRY_ERROR_TRANSPORT, false, "HTTP 303 See Other" },
    { "HTTP/1.1 401 No\r\nContent-Length: 11\r\n\r\nlog\r\nin \x1b!\n", SPRY_ERROR_TRANSPORT, true,
      "HTTP 401 Unauthorized: log in " },
    { "HTTP/1.1 403 No\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nno\r\n3\r\npe!\r\n0\r\n\r\n", SPRY_ERROR_TRANSPORT,
      true, "HTTP 403 Forbidden: nope!" },
    { "HTTP/1.1 404 No\r\nContent-Length: 99999999999\r\n\r\n" HUNDRED HUNDRED HUNDRED, SPRY_ERROR_TRANSPORT, true,
      "HTTP 404 Not Found: " TEN },
    { "HTTP/1.1 408 Late\r\n" EMPTY, SPRY_ERROR_TRANSPORT, true, "HTTP 408 Request Timeout" },
    { "HTTP/1.1 429 Slow\r\n" EMPTY, SPRY_ERROR_OVERLOADED, true, "HTTP 429 Too Many Requests" },
    { "HTTP/1.1 500 Oops\r\n\r\n", SPRY_ERROR_TRANSPORT, false, "HTTP 500 Internal Server Error" },
    { "HTTP/1.1 503 No\r\nContent-Length: 17\r\n\r\nServer overloaded", SPRY_ERROR_TRANSPORT, false,
      "HTTP 503 Service Unavailable: Server overloaded" },
};

START_TEST(status_is_named_and_judged) {
    g_autoptr(Scene) scene = SCENE(.max_retries = SPRY_NONE);
    scene_start(scene, _i % 2, 0);
    scene_respond(scene, failures[_i / 2].response);
    latch_wait(&scene->result.done);
    ck_assert_ptr_null(strstr(scene->result.error->message, "cannot read"));
    ck_assert_ptr_null(strpbrk(scene->result.error->message, "\r\n\x1b"));
    expect_failure(&scene->result, failures[_i / 2].code, failures[_i / 2].not_run, failures[_i / 2].text);
}
END_TEST

static const char *const acknowledgements[] = {
    "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 202 Accepted\r\nContent-Length: 6\r\n\r\nqueued",
    "HTTP/1.1 204 No Content\r\n\r\n",
};

START_TEST(any_success_acknowledges_a_oneway_and_no_call) {
    g_autoptr(Scene) scene = SCENE();
    for (int i = 0; i < 3; i++) {
        scene_start(scene, i < 2, 0);
        scene_respond(scene, acknowledgements[_i]);
        if (i < 2)
            expect_value(&scene->result, 0);
    }
    expect_failure(&scene->result, SPRY_ERROR_PROTOCOL, false, "the HTTP response is empty");
}
END_TEST

/* The client has waited for a while, and asks whether the server has read past the oneway. */
static void expect_probe(Scene *scene) {
    scene_receive(scene);
    ck_assert(g_str_has_prefix(scene->request, "OPTIONS / HTTP/1.1\r\n"));
    ck_assert_uint_eq(latch_count(&scene->result.done), 0);
}

START_TEST(slow_refusal_fails_a_oneway) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, true, 0);
    expect_probe(scene);
    scene_respond(scene, "HTTP/1.1 401 No\r\n" EMPTY);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, true, "HTTP 401");
}
END_TEST

START_TEST(oneway_without_a_response_times_out) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, true, 0);
    scene_respond(scene, "HTTP/1.1 200 OK\r\nServer: Thrift/0.24.0\r\n" EMPTY);
    expect_value(&scene->result, 0);
    scene_start(scene, true, 600);
    expect_failure(&scene->result, SPRY_ERROR_TIMEOUT, false, "no HTTP response");
    peer_expect_end(scene->peer);
}
END_TEST

START_TEST(exception_fails_a_oneway) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, true, 0);
    scene_respond(scene, "HTTP/1.1 200 OK\r\nContent-Length: 33\r\n\r\n[1,\"note\",3,1,{\"1\":{\"str\":\"No\"}}]");
    expect_failure(&scene->result, SPRY_ERROR_APPLICATION, false, "No");
}
END_TEST

/* Python's server closes only when the handler has returned. */
START_TEST(head_without_a_length_acknowledges_a_oneway) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, true, SPRY_NONE);
    scene_respond(scene, "HTTP/1.0 200 OK\r\n\r\n");
    expect_value(&scene->result, 0);
}
END_TEST

/* What Apache's C++ server before 0.24 sends. It never answers a oneway. */
START_TEST(old_cpp_server_is_not_waited_for) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, _i, 0);
    if (_i) {
        expect_probe(scene);
        scene_respond(scene, "HTTP/1.1 200 OK\r\nAccess-Control-Allow-Methods: POST, OPTIONS\r\n\r\n");
        scene_hang_up(scene);
    } else {
        scene_respond(scene, "HTTP/1.1 200 OK\r\nServer: Thrift/0.17.0\r\n" FIVE("1"));
    }
    expect_value(&scene->result, _i ? 0 : 5);
    for (int i = 0; i < 2; i++) {
        scene_start(scene, true, SPRY_NONE);
        expect_value(&scene->result, 0);
    }
}
END_TEST

START_TEST(response_belongs_to_its_request) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, false, 5000);
    scene_respond(scene, "HTTP/1.1 200 OK\r\n" FIVE("0"));
    expect_value(&scene->result, 5);
    scene_start(scene, false, 5000);
    scene_respond(scene, "HTTP/1.1 200 OK\r\n" FIVE("9"));
    expect_failure(&scene->result, SPRY_ERROR_PROTOCOL, false, "the seqid 9");
}
END_TEST

START_TEST(call_that_crosses_a_408_is_sent_again) {
    g_autoptr(Scene) scene = SCENE();
    scene_start(scene, false, 0);
    scene_respond(scene, "HTTP/1.1 408 Late\r\n" EMPTY);
    scene_hang_up(scene);
    scene_receive(scene);
    scene_respond(scene, "HTTP/1.1 200 OK\r\n" FIVE("1"));
    expect_value(&scene->result, 5);
}
END_TEST

static const char *const targets[][2] = {
    { "/rpc?tenant=a%20b&protocol=json&flag", "/rpc?tenant=a%20b&flag" },
    { "?v=2", "/?v=2" },
    { "/a?protocol=json", "/a" },
    { "/a?%6Bey=secret&%70rotocols=2", "/a?%6Bey=secret&%70rotocols=2" },
    { "/a?q=x y\r\nAdmin: \xc3\xa9/?#part", "/a?q=x%20y%0D%0AAdmin:%20%C3%A9/?" },
};

START_TEST(url_keeps_a_query_of_its_own) {
    g_autoptr(Scene) scene = scene_new(targets[_i][0], SCENE_OPTIONS());
    scene_start(scene, false, 0);
    g_autofree char *line = g_strdup_printf("POST %s HTTP/1.1\r\n", targets[_i][1]);
    assert_contains(scene->request, line);
    scene_respond(scene, "HTTP/1.1 200 OK\r\n" FIVE("1"));
    expect_value(&scene->result, 5);
}
END_TEST

static const char *const slips[] = {
    "protocl=json", "Protocol=json", "server_name=a", "servername=a", "CA=a",     "cafile=a", "ca-cert=a",
    "tls_ca=a",     "tls=true",      "crt=a",         "cret=a",       "x=ca.pem", "porxy=a",
};

START_TEST(misspelt_parameter_is_not_taken_for_the_urls_own) {
    g_autofree char *address = g_strconcat("https://127.0.0.1:1/?a=b&", slips[_i], NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(spry_client_new(address, NULL, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "looks like one of spry's");
}
END_TEST

static const struct {
    SpryProtocol protocol;
    const char *fields;
    bool has_thrown;
} void_replies[] = {
    { SPRY_PROTOCOL_BINARY, "00", false },
    { SPRY_PROTOCOL_BINARY, "08 0000 00000001 00", false },
    { SPRY_PROTOCOL_BINARY, "0c 0001 00 00", true },
    { SPRY_PROTOCOL_BINARY, "0c 0100 00 00", true },
    { SPRY_PROTOCOL_COMPACT, "00", false },
    { SPRY_PROTOCOL_COMPACT, "05 00 02 00", false },
    { SPRY_PROTOCOL_COMPACT, "1c 00 00", true },
    { SPRY_PROTOCOL_COMPACT, "0c 01 00 00", true },
    { SPRY_PROTOCOL_JSON, "{ }]", false },
    { SPRY_PROTOCOL_JSON, "{\"0\":{\"i32\":1}}]", false },
    { SPRY_PROTOCOL_JSON, "{ \"10\":{\"rec\":{}}}]", true },
};

START_TEST(void_method_that_throws_what_the_idl_lacks_fails) {
    g_autoptr(GByteArray) body = g_byte_array_new();
    if (void_replies[_i].protocol == SPRY_PROTOCOL_JSON) {
        g_autofree char *json = g_strconcat("[1,\"ping\",2,1,", void_replies[_i].fields, NULL);
        g_byte_array_append(body, (const uint8_t *)json, (guint)strlen(json));
    } else {
        bool is_compact = void_replies[_i].protocol == SPRY_PROTOCOL_COMPACT;
        append_hex(body, is_compact ? "8241 01 04 70696e67" : "80010002 00000004 70696e67 00000001");
        append_hex(body, void_replies[_i].fields);
    }
    g_autoptr(Scene) scene = SCENE();
    ck_assert(probe_ping_async(scene->client, NULL, keep_void, &scene->result, NULL));
    scene_receive(scene);
    g_autofree char *head = g_strdup_printf("HTTP/1.1 200 OK\r\nContent-Length: %u\r\n\r\n", body->len);
    scene_respond(scene, head);
    peer_send(scene->peer, body->data, body->len);
    if (void_replies[_i].has_thrown)
        expect_failure(&scene->result, SPRY_ERROR_APPLICATION, false, "an exception that this client's IDL lacks");
    else
        expect_value(&scene->result, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, void_method_that_throws_what_the_idl_lacks_fails, 0, G_N_ELEMENTS(void_replies));
    tcase_add_test(tests, slow_refusal_fails_a_oneway);
    tcase_add_test(tests, oneway_without_a_response_times_out);
    tcase_add_test(tests, exception_fails_a_oneway);
    tcase_add_test(tests, head_without_a_length_acknowledges_a_oneway);
    tcase_add_loop_test(tests, old_cpp_server_is_not_waited_for, 0, 2);
    tcase_add_test(tests, response_belongs_to_its_request);
    tcase_add_test(tests, call_that_crosses_a_408_is_sent_again);
    tcase_add_loop_test(tests, url_keeps_a_query_of_its_own, 0, G_N_ELEMENTS(targets));
    tcase_add_loop_test(tests, misspelt_parameter_is_not_taken_for_the_urls_own, 0, G_N_ELEMENTS(slips));
    tcase_add_loop_test(tests, status_is_named_and_judged, 0, 2 * G_N_ELEMENTS(failures));
    tcase_add_loop_test(tests, any_success_acknowledges_a_oneway_and_no_call, 0, G_N_ELEMENTS(acknowledgements));
}
