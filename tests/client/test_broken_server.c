/* The client against a server that the test plays by hand. */
#include "client/client.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/usage.h"

#include <poll.h>
#include <sys/socket.h>

#define FIVE "0a 0000 0000000000000005 00"

typedef struct {
    Peer listener, peer;
    SpryClient *client;
    Result result;
    int32_t seqid;
} Scene;

static SpryClient *client_of(uint16_t port) {
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    return spry_client_new(address, &SPRY_CLIENT_OPTIONS(.max_message = 40 << 20, .connections = 1), NULL);
}

static void call_add(Scene *scene) {
    scene->result = (Result)RESULT;
    ck_assert(probe_add_async(scene->client, NULL, 2, 3, keep_i64, &scene->result, NULL));
    if (scene->peer < 0)
        scene->peer = peer_accept(scene->listener);
    scene->seqid = peer_receive(scene->peer).seqid;
}

/* A call of `add` has been received. */
static Scene *scene_new(void) {
    uint16_t port;
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){ .listener = peer_listen(&port), .peer = -1 };
    scene->client = client_of(port);
    call_add(scene);
    return scene;
}

static void hang_up(Scene *scene) {
    peer_close(scene->peer);
    scene->peer = -1;
}

static void scene_free(Scene *scene) {
    spry_client_free(scene->client);
    hang_up(scene);
    peer_close(scene->listener);
    g_free(scene);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

static void answer(Scene *scene) {
    peer_send_message(scene->peer, REPLY, "add", scene->seqid, FIVE);
    expect_value(&scene->result, 5);
}

static const struct {
    int type;
    const char *name, *fields;
    SpryErrorCode code;
    const char *text;
} bad_replies[] = {
    { REPLY, "sub", FIVE, SPRY_ERROR_PROTOCOL, "the method \"sub\"" },
    { CALL, "add", FIVE, SPRY_ERROR_PROTOCOL, "type 1" },
    { REPLY, "add", "0a 0000 00", SPRY_ERROR_PROTOCOL, "truncated" },
    { REPLY, "add", "00", SPRY_ERROR_APPLICATION, "no result" },
    { EXCEPTION, "", "0b 0001 7fffffff", SPRY_ERROR_PROTOCOL, "beyond the end" },
    { EXCEPTION, "", "08 0002 0000002a 00", SPRY_ERROR_APPLICATION, "type 42" },
};

START_TEST(bad_reply_fails_only_its_call) {
    g_autoptr(Scene) scene = scene_new();
    peer_send_message(scene->peer, bad_replies[_i].type, bad_replies[_i].name, scene->seqid, bad_replies[_i].fields);
    expect_failure(&scene->result, bad_replies[_i].code, false, bad_replies[_i].text);
    call_add(scene);
    answer(scene);
}
END_TEST

static const struct {
    const char *hex;
    SpryErrorCode code;
    const char *text;
} bad_streams[] = {
    { "", SPRY_ERROR_TRANSPORT, "closed the connection (before any reply; " },
    { "00000020 8001", SPRY_ERROR_TRANSPORT, "closed the connection" },
    { "00000008 deadbeef deadbeef", SPRY_ERROR_PROTOCOL, "not Thrift" },
    { "10000000 8001", SPRY_ERROR_PROTOCOL, "over the limit" },
    { "00000008 80010002 7fffffff", SPRY_ERROR_PROTOCOL, "beyond the end" },
};

START_TEST(broken_connection_fails_its_calls_and_the_next_reconnects) {
    g_autoptr(Scene) scene = scene_new();
    peer_send_hex(scene->peer, bad_streams[_i].hex);
    hang_up(scene);
    expect_failure(&scene->result, bad_streams[_i].code, false, bad_streams[_i].text);
    call_add(scene);
    answer(scene);
}
END_TEST

START_TEST(replies_are_matched_by_seqid) {
    g_autoptr(Scene) scene = scene_new();
    Result second = RESULT;
    ck_assert(probe_add_async(scene->client, NULL, 3, 3, keep_i64, &second, NULL));
    int32_t seqid = peer_receive(scene->peer).seqid;
    peer_send_message(scene->peer, REPLY, "add", -1, FIVE);
    peer_send_message(scene->peer, REPLY, "add", seqid, "0a 0000 0000000000000006 00");
    peer_send_message(scene->peer, REPLY, "add", seqid, FIVE);
    answer(scene);
    expect_value(&second, 6);
}
END_TEST

START_TEST(reply_to_a_oneway_is_dropped) {
    g_autoptr(Scene) scene = scene_new();
    ck_assert(probe_note(scene->client, NULL, 1, NULL));
    peer_send_message(scene->peer, _i ? EXCEPTION : REPLY, "note", peer_receive(scene->peer).seqid, "00");
    answer(scene);
    call_add(scene);
    answer(scene);
}
END_TEST

START_TEST(seqid_that_comes_round_takes_another_connection) {
    g_autoptr(Scene) scene = scene_new();
    scene->client->requests.next_seqid = (unsigned)scene->seqid + (1U << 31);
    Result second = RESULT;
    ck_assert(probe_add_async(scene->client, NULL, 3, 3, keep_i64, &second, NULL));
    g_auto(Peer) other = peer_accept(scene->listener);
    ck_assert_int_eq(peer_receive(other).seqid, scene->seqid);
    peer_send_message(other, REPLY, "add", scene->seqid, "0a 0000 0000000000000006 00");
    expect_value(&second, 6);
    answer(scene);
}
END_TEST

static bool dawdle(SpryRequest *request G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    g_usleep(2000);
    return true;
}

START_TEST(call_that_is_out_of_time_is_not_sent) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = dawdle), NULL));
    ck_assert(probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = SPRY_NONE), NULL));
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 1), &error));
    expect_error(&error, SPRY_ERROR_TIMEOUT, true, "before it was sent");
}
END_TEST

static void add_again(const GError *error G_GNUC_UNUSED, int64_t sum G_GNUC_UNUSED, void *data) {
    Scene *scene = data;
    g_autoptr(GError) failure = NULL;
    if (!probe_add_async(scene->client, NULL, 2, 3, keep_i64, &scene->result, &failure))
        keep_void(failure, &scene->result);
}

START_TEST(callback_may_take_its_own_calls_place) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.max_calls = 1));
    Scene scene = { .client = client, .result = RESULT };
    ck_assert(probe_add_async(client, NULL, 1, 1, add_again, &scene, NULL));
    expect_value(&scene.result, 5);
}
END_TEST

static const char *const transports[] = { "framed", "unframed", "header", "http" };

#define FIRST_CLOSE "(before any reply; the server's log may say why)"

static void hang_up_on_call(SpryClient *client, Peer listener, const char *text) {
    Result result = RESULT;
    ck_assert(probe_ping_async(client, NULL, keep_void, &result, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 1);
    shutdown(peer, SHUT_WR);
    expect_failure(&result, SPRY_ERROR_TRANSPORT, false, text);
}

START_TEST(only_a_second_close_before_any_reply_suggests_a_mismatch) {
    bool closes = _i % 2;
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u?transport=%s", port, transports[_i / 2]);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    g_autoptr(GError) error = NULL;
    if (!closes) {
        /* On a busy machine, one may time out before it has left. */
        while (!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), &error) && spry_error_not_run(error))
            g_clear_error(&error);
        expect_error(&error, SPRY_ERROR_TIMEOUT, false, " ms (the server has not replied to any call)");
        return;
    }
    hang_up_on_call(client, listener, FIRST_CLOSE);
    hang_up_on_call(client, listener, "(again before any reply: check the transport");
}
END_TEST

static Peer listen_beside(Peer held) {
    struct sockaddr_storage address;
    socklen_t len = sizeof address;
    Peer listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_ge(listener, 0);
    ck_assert(!getsockname(held, (struct sockaddr *)&address, &len));
    ck_assert(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
    ck_assert(!bind(listener, (struct sockaddr *)&address, len) && !listen(listener, 1));
    return listener;
}

START_TEST(server_that_crashes_twice_suggests_no_mismatch) {
    uint16_t port;
    g_auto(Peer) held = hold_port(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    for (int life = 0; life < 2; life++) {
        Peer listener = listen_beside(held);
        hang_up_on_call(client, listener, FIRST_CLOSE);
        peer_close(listener);
        g_autoptr(GError) error = NULL;
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot connect");
    }
}
END_TEST

static const char *const stalls[][2] = {
    { "", "cannot connect: Connection timed out" },
    { "thrift+tls://", "cannot connect: the TLS handshake timed out" },
    { "unused.test:1?proxy=", "cannot connect: the SOCKS proxy: Connection timed out" },
};

START_TEST(connecting_has_a_timeout_of_its_own) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port), filler G_GNUC_UNUSED = -1;
    if (_i == 0) { /* The kernel ignores a connection that finds the backlog full. */
        listen(listener, 0);
        filler = peer_connect(port);
        poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1);
    }
    g_autofree char *address = g_strdup_printf("%s127.0.0.1:%u", stalls[_i][0], port);
    g_autoptr(SpryClient) client =
        spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = 50, .timeout_ms = SPRY_NONE), NULL);
    g_autoptr(GError) error = NULL;
    SpryTime start = spry_now();
    ck_assert(!probe_ping(client, NULL, &error));
    ck_assert_int_ge(spry_now() - start, 50 * SPRY_MS);
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, stalls[_i][1]);
}
END_TEST

static void *refuse_for_ever(void *listener) {
    for (Peer peer; (peer = accept(*(Peer *)listener, NULL, NULL)) >= 0; peer_close(peer))
        peer_send_message(peer, EXCEPTION, "ping", peer_receive(peer).seqid,
                          "0b 0001 00000014 536572766572207368757474696e6720646f776e 08 0002 00000006"
                          " 08 7370 00000002 00");
    return NULL;
}

START_TEST(server_that_is_always_shutting_down_is_not_dialled_for_ever) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    pthread_t thread;
    pthread_create(&thread, NULL, refuse_for_ever, &listener);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connections = SPRY_UNLIMITED), NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_SHUTTING_DOWN, true, "Server shutting down");
    shutdown(listener, SHUT_RD);
    pthread_join(thread, NULL);
}
END_TEST

START_TEST(close_while_idle_is_noticed) {
    g_autoptr(Scene) scene = scene_new();
    answer(scene);
    shutdown(scene->peer, SHUT_WR);
    peer_expect_end(scene->peer);
    hang_up(scene);
    call_add(scene);
    answer(scene);
}
END_TEST

START_TEST(freed_client_closes_after_its_last_call) {
    g_autoptr(Scene) scene = scene_new();
    spry_client_free(g_steal_pointer(&scene->client));
    answer(scene);
    peer_expect_end(scene->peer);
}
END_TEST

START_TEST(call_that_never_left_is_known_not_to_have_run) {
    g_autoptr(Scene) scene = scene_new();
    g_autofree uint8_t *large = g_malloc0(32 << 20);
    g_autoptr(GError) error = NULL;
    ck_assert(probe_echo_async(scene->client, NULL, (SpryBytes){ large, 32 << 20 }, NULL, NULL, NULL));
    ck_assert(!probe_ping(scene->client, &SPRY_CALL_OPTIONS(.timeout_ms = 20), &error));
    expect_error(&error, SPRY_ERROR_TIMEOUT, true, "not ready for more");
    peer_reset(&scene->peer);
    expect_failure(&scene->result, SPRY_ERROR_TRANSPORT, false, "the connection was lost");
}
END_TEST

START_TEST(refused_connection_is_named) {
    uint16_t port;
    g_auto(Peer) bound = peer_listen(&port);
    shutdown(bound, SHUT_RD);
    g_autoptr(SpryClient) client = client_of(port);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_note(client, NULL, 1, &error));
    assert_contains(error->message, "calling note on 127.0.0.1:");
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot connect: Connection refused");
}
END_TEST

START_TEST(shutdown_cancels_what_does_not_end_in_time) {
    g_autoptr(Scene) scene = scene_new();
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_shutdown(200, &error));
    assert_contains(error->message, "1 client call did not finish in time");
    expect_failure(&scene->result, SPRY_ERROR_SHUTTING_DOWN, false, "shut down before the call ended");
}
END_TEST

static void shut_down_from_callback(const GError *error G_GNUC_UNUSED, void *result) {
    g_autoptr(GError) failure = NULL;
    spry_shutdown(SPRY_UNLIMITED, &failure);
    keep_void(failure, result);
}

static bool join_from_callback(void *data, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    Scene *scene = data;
    peer_send_message(scene->peer, REPLY, "add", scene->seqid, FIVE);
    return true;
}

static void shut_down_after_add(const GError *error, int64_t sum G_GNUC_UNUSED, void *result) {
    shut_down_from_callback(error, result);
}

START_TEST(shutdown_does_not_wait_for_a_callback_that_joins_it) {
    g_autoptr(Scene) scene = scene_new();
    answer(scene);
    Result result = RESULT;
    ck_assert(probe_add_async(scene->client, NULL, 2, 3, shut_down_after_add, &result, NULL));
    scene->seqid = peer_receive(scene->peer).seqid;
    spry_shutdown_add(SPRY_STAGE_ANNOUNCE, join_from_callback, scene, NULL);
    ck_assert(spry_shutdown(SPRY_UNLIMITED, NULL));
    expect_value(&result, 0);
}
END_TEST

START_TEST(calls_without_callbacks_are_bounded_too) {
    uint16_t port;
    g_auto(Peer) silent G_GNUC_UNUSED = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.max_calls = 2), NULL);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(probe_ping_async(client, NULL, NULL, NULL, &error), i < 2);
    expect_error(&error, SPRY_ERROR_OVERLOADED, true, "max_calls");
}
END_TEST

START_TEST(callback_may_run_the_shutdown) {
    g_autoptr(Scene) scene = scene_new();
    Result result = RESULT;
    ck_assert(probe_note_async(scene->client, NULL, 1, shut_down_from_callback, &result, NULL));
    ck_assert_int_eq(peer_receive(scene->peer).type, ONEWAY);
    answer(scene);
    expect_value(&result, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, bad_reply_fails_only_its_call, 0, G_N_ELEMENTS(bad_replies));
    tcase_add_loop_test(tests, broken_connection_fails_its_calls_and_the_next_reconnects, 0, G_N_ELEMENTS(bad_streams));
    tcase_add_test(tests, replies_are_matched_by_seqid);
    tcase_add_loop_test(tests, reply_to_a_oneway_is_dropped, 0, 2);
    tcase_add_test(tests, seqid_that_comes_round_takes_another_connection);
    tcase_add_test(tests, call_that_is_out_of_time_is_not_sent);
    tcase_add_test(tests, callback_may_take_its_own_calls_place);
    tcase_add_test(tests, server_that_crashes_twice_suggests_no_mismatch);
    tcase_add_loop_test(tests, only_a_second_close_before_any_reply_suggests_a_mismatch, 0,
                        2 * G_N_ELEMENTS(transports));
    tcase_add_loop_test(tests, connecting_has_a_timeout_of_its_own, 0, G_N_ELEMENTS(stalls));
    tcase_add_test(tests, server_that_is_always_shutting_down_is_not_dialled_for_ever);
    tcase_add_test(tests, close_while_idle_is_noticed);
    tcase_add_test(tests, freed_client_closes_after_its_last_call);
    tcase_add_test(tests, call_that_never_left_is_known_not_to_have_run);
    tcase_add_test(tests, refused_connection_is_named);
    tcase_add_test(tests, shutdown_cancels_what_does_not_end_in_time);
    tcase_add_test(tests, shutdown_does_not_wait_for_a_callback_that_joins_it);
    tcase_add_test(tests, calls_without_callbacks_are_bounded_too);
    tcase_add_test(tests, callback_may_run_the_shutdown);
}
