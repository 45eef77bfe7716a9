/* What the client says when the other end is not what it expects, or when it is used wrongly. */
#include "client/client.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/usage.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static SpryClient *client_of(uint16_t port, SpryClientOptions options) {
    options.size = sizeof options;
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    return spry_client_new(address, &options, NULL);
}

#define HTTP .transport = SPRY_TRANSPORT_HTTP
#define TLS .tls = true, .tls_insecure = true

static const struct {
    SpryClientOptions options;
    const char *answer, *text;
} strangers[] = {
    { { HTTP }, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", "the HTTP response is empty" },
    { { .protocol = SPRY_PROTOCOL_JSON }, "[1,\"add\",2,1,{}]", "uses the unframed transport" },
    { { TLS }, "SSH-2.0-example\r\n", "does not speak it" },
};

START_TEST(stranger_is_described) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    SpryClientOptions options = strangers[_i].options;
    options.max_retries = SPRY_NONE;
    g_autoptr(SpryClient) client = client_of(port, options);
    Result result = RESULT;
    ck_assert(probe_add_async(client, NULL, 2, 3, keep_i64, &result, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 1);
    peer_send(peer, strangers[_i].answer, strlen(strangers[_i].answer));
    expect_failure(&result, options.tls ? SPRY_ERROR_TRANSPORT : SPRY_ERROR_PROTOCOL, options.tls, strangers[_i].text);
}
END_TEST

/* Linux drops a SYN while the backlog is full. */
static Peer fill_backlog(Peer listener, uint16_t port) {
    ck_assert_int_eq(listen(listener, 0), 0);
    return peer_connect(port);
}

START_TEST(shutdown_cancels_a_call_that_waits_for_its_connection) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_auto(Peer) filler G_GNUC_UNUSED = fill_backlog(listener, port);
    g_autoptr(SpryClient) client = client_of(port, (SpryClientOptions){ .connect_timeout_ms = 60000 });
    Result result = RESULT;
    ck_assert(probe_ping_async(client, NULL, keep_void, &result, NULL));
    ck_assert(!spry_shutdown(20, NULL));
    expect_failure(&result, SPRY_ERROR_SHUTTING_DOWN, true, "");
}
END_TEST

START_TEST(first_client_after_the_shutdown_makes_no_call) {
    uint16_t port;
    g_auto(Peer) listener G_GNUC_UNUSED = peer_listen(&port);
    ck_assert(spry_shutdown(1000, NULL));
    g_autoptr(SpryClient) client = client_of(port, (SpryClientOptions){ 0 });
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_SHUTTING_DOWN, true, "");
}
END_TEST

START_TEST(retries_end_at_their_limit) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of(port, (SpryClientOptions){ .max_retries = 1 });
    Result result = RESULT;
    ck_assert(probe_noted_async(client, NULL, keep_i64, &result, NULL));
    for (int attempt = 0; attempt < 2; attempt++) {
        g_auto(Peer) peer = peer_accept(listener);
        ck_assert_str_eq(peer_receive(peer).name, "noted");
    }
    expect_failure(&result, SPRY_ERROR_TRANSPORT, false, "");
}
END_TEST

START_TEST(balancer_without_a_server_counts_as_a_lost_connection) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of(port, (SpryClientOptions){ HTTP, .max_retries = 2 });
    Result result = RESULT;
    ck_assert(probe_noted_async(client, NULL, keep_i64, &result, NULL));
    for (int status = 502; status <= 504; status++) {
        g_auto(Peer) peer = peer_accept(listener);
        g_autofree char *answer = g_strdup_printf("HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n", status);
        ck_assert_int_gt(recv(peer, (char[1024]){ 0 }, 1024, 0), 0);
        peer_send(peer, answer, strlen(answer));
        peer_expect_end(peer);
    }
    expect_failure(&result, SPRY_ERROR_TRANSPORT, false, "HTTP 504 Gateway Timeout");
}
END_TEST

static bool refuse_silently(SpryRequest *request G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED) {
    return false;
}

START_TEST(misuse_is_explained) {
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_set_callback_threads(0, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "1 to 100000 threads");
    ck_assert(!spry_client_new("127.0.0.1:1", &(SpryClientOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_CLIENT_OPTIONS");
    ck_assert(!spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.connections = SPRY_NONE), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "connections");
    ck_assert(!spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.max_calls = SPRY_NONE), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "max_calls is 0");
    ck_assert(!spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.max_message = SPRY_NONE), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "max_message is 0");
    ck_assert(!spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.max_decoded = SPRY_NONE), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "max_decoded is 0");

    uint16_t port;
    g_auto(Peer) listener G_GNUC_UNUSED = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of(port, (SpryClientOptions){ 0 });
    ck_assert(!spry_client_intercept(client, &(SpryClientInterceptor){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "SPRY_CLIENT_INTERCEPTOR");
    ck_assert(spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = refuse_silently), NULL));
    ck_assert(!probe_ping(client, &(SpryCallOptions){ 0 }, &error));
    expect_error(&error, SPRY_ERROR_OPTION, true, "SPRY_CALL_OPTIONS");
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_CANCELLED, true, "an interceptor refused it");
}
END_TEST

START_TEST(child_of_a_fork_gets_an_error_and_no_hang) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_ping(client, NULL, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        signal(SIGALRM, SIG_DFL);
        GError *error = NULL;
        _exit(probe_ping(client, NULL, &error) || !strstr(error->message, "fork") || !spry_error_not_run(error));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(servers_that_left_take_no_memory) {
    g_autoptr(SpryClient) client = client_of(1, (SpryClientOptions){ 0 });
    size_t before = 0;
    for (unsigned i = 0; i < 21000; i++) {
        g_autofree char *list = g_strdup_printf("127.0.0.1:%u,127.0.0.1:1", 2 + i);
        ck_assert(spry_client_set_servers(client, list, NULL));
        spry_loop_sync(spry_client_dispatcher_loop(client->dispatcher));
        before = i == 1000 ? heap_bytes() : before;
    }
    ck_assert_uint_lt(heap_bytes(), before + 200000);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, child_of_a_fork_gets_an_error_and_no_hang);
    tcase_add_test(tests, servers_that_left_take_no_memory);
    tcase_add_loop_test(tests, stranger_is_described, 0, G_N_ELEMENTS(strangers));
    tcase_add_test(tests, balancer_without_a_server_counts_as_a_lost_connection);
    tcase_add_test(tests, shutdown_cancels_a_call_that_waits_for_its_connection);
    tcase_add_test(tests, first_client_after_the_shutdown_makes_no_call);
    tcase_add_test(tests, retries_end_at_their_limit);
    tcase_add_test(tests, misuse_is_explained);
}
