/* What the client makes of each HTTP response, from a server that the test plays by hand. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <poll.h>
#include <sys/socket.h>

#define EMPTY "Content-Length: 0\r\n\r\n"
#define TEN "0123456789"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN

typedef struct {
    Peer listener, peer;
    SpryClient *client;
    Result result;
    char request[1024];
} Scene;

static Scene *scene_new(const char *path, uint32_t max_retries) {
    uint16_t port;
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){ .listener = peer_listen(&port), .peer = -1, .result = RESULT };
    g_autofree char *address = g_strdup_printf("http://127.0.0.1:%u%s", port, path);
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.protocol = SPRY_PROTOCOL_JSON, .max_retries = max_retries);
    g_autoptr(GError) error = NULL;
    assert_ok(scene->client = spry_client_new(address, &options, &error), error);
    return scene;
}

static void scene_free(Scene *scene) {
    spry_client_free(scene->client);
    peer_close(scene->peer);
    peer_close(scene->listener);
    g_free(scene);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

static void receive(Scene *scene) {
    if (scene->peer < 0)
        scene->peer = peer_accept(scene->listener);
    ssize_t len = recv(scene->peer, scene->request, sizeof scene->request - 1, 0);
    ck_assert_int_gt(len, 0);
    scene->request[len] = '\0';
}

static void start(Scene *scene, bool oneway, uint32_t timeout_ms) {
    SpryCallOptions options = SPRY_CALL_OPTIONS(.timeout_ms = timeout_ms);
    scene->result = (Result)RESULT;
    ck_assert(oneway ? probe_note_async(scene->client, &options, 1, keep_void, &scene->result, NULL)
                     : probe_add_async(scene->client, &options, 2, 3, keep_i64, &scene->result, NULL));
    receive(scene);
}

static void respond(const Scene *scene, const char *response) {
    peer_send(scene->peer, response, strlen(response));
}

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
    g_autoptr(Scene) scene = scene_new("", SPRY_NONE);
    start(scene, _i % 2, 0);
    respond(scene, failures[_i / 2].response);
    latch_wait(&scene->result.done);
    ck_assert_ptr_null(strstr(scene->result.error->message, "cannot read"));
    ck_assert_ptr_null(strpbrk(scene->result.error->message, "\r\n\x1b"));
    expect_failure(&scene->result, failures[_i / 2].code, failures[_i / 2].not_run, failures[_i / 2].text);
}
END_TEST

static const char *const acknowledgements[] = {
    "HTTP/1.1 200 OK\r\n" EMPTY,
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 202 Accepted\r\nContent-Length: 6\r\n\r\nqueued",
    "HTTP/1.1 204 No Content\r\n\r\n",
};

START_TEST(any_success_acknowledges_a_oneway_and_no_call) {
    g_autoptr(Scene) scene = scene_new("", 0);
    for (int i = 0; i < 3; i++) {
        start(scene, i < 2, 0);
        respond(scene, acknowledgements[_i]);
        if (i < 2)
            expect_value(&scene->result, 0);
    }
    expect_failure(&scene->result, SPRY_ERROR_PROTOCOL, false, "the HTTP response is empty");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, status_is_named_and_judged, 0, 2 * G_N_ELEMENTS(failures));
    tcase_add_loop_test(tests, any_success_acknowledges_a_oneway_and_no_call, 0, G_N_ELEMENTS(acknowledgements));
}
