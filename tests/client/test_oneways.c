/* A oneway that has succeeded reaches its server: past a shutdown, a FIN, and TLS 1.3's late verdict. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

enum {
    MANY = 3000, /* More than the peer's buffer holds, and less than the client's. */
};

/* A client that has sent MANY oneways to a peer that reads none. */
typedef struct {
    Peer listener, peer;
    uint16_t port;
    SpryClient *client;
} Scene;

static Scene *scene_new(void) {
    Scene *scene = g_new(Scene, 1);
    scene->listener = peer_listen(&scene->port);
    setsockopt(scene->listener, SOL_SOCKET, SO_RCVBUF, &(int){ 4096 }, sizeof(int));
    scene->client = client_of_two(SPRY_CLIENT_OPTIONS(), scene->port, scene->port);
    Result last = RESULT;
    for (int i = 1; i <= MANY; i++)
        ck_assert(probe_note_async(scene->client, NULL, i, i == MANY ? keep_void : NULL, &last, NULL));
    scene->peer = peer_accept(scene->listener);
    expect_value(&last, 0);
    return scene;
}

static void scene_free(Scene *scene) {
    spry_client_free(scene->client);
    peer_close(scene->listener);
    peer_close(scene->peer);
    g_free(scene);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

START_TEST(shutdown_reports_oneways_that_the_peer_lacks) {
    g_autoptr(Scene) scene = scene_new();
    if (_i)
        spry_client_free(g_steal_pointer(&scene->client));
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_shutdown(200, &error));
    expect_error(&error, SPRY_ERROR_ABANDONED, false, "oneways");
}
END_TEST

static void *shut_down(void *result) {
    g_autoptr(GError) error = NULL;
    spry_shutdown(SPRY_UNLIMITED, &error);
    keep_void(error, result);
    return NULL;
}

static bool announce(void *latch, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    latch_open(latch);
    return true;
}

/* The peer answers each oneway, as some do, which would reset a connection that is closed. */
START_TEST(shutdown_waits_until_the_peer_has_the_oneways) {
    g_autoptr(Scene) scene = scene_new();
    if (_i)
        spry_client_free(g_steal_pointer(&scene->client));
    Latch begun = LATCH;
    spry_shutdown_add(SPRY_STAGE_WORKERS, announce, &begun, NULL);
    Result result = RESULT;
    pthread_t thread;
    pthread_create(&thread, NULL, shut_down, &result);
    latch_wait(&begun);
    for (int i = 0; i < MANY; i++) {
        if (i < MANY / 2)
            ck_assert_uint_eq(latch_count(&result.done), 0);
        peer_send_message(scene->peer, REPLY, "note", peer_receive(scene->peer).seqid, "00");
    }
    peer_expect_end(scene->peer);
    shutdown(scene->peer, SHUT_WR);
    expect_value(&result, 0);
    pthread_join(thread, NULL);
}
END_TEST

START_TEST(shutdown_still_waits_after_the_peers_fin) {
    g_autoptr(Scene) scene = scene_new();
    shutdown(scene->peer, SHUT_WR);
    while (backend_on(scene->client, scene->port).connections)
        sched_yield();
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_shutdown(200, &error));
    expect_error(&error, SPRY_ERROR_ABANDONED, false, "oneways");
    for (int i = 0; i < MANY; i++)
        peer_receive(scene->peer);
    peer_expect_end(scene->peer);
}
END_TEST

/* The call is more than the kernel takes. It is cut off twice, and may be retried once. */
START_TEST(what_is_not_written_at_a_fin_goes_elsewhere_and_costs_no_retry) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(.max_retries = 1, .connections = 1), port, port);
    ck_assert(probe_note(client, NULL, 1, NULL));
    const size_t len = 32 << 20;
    g_autofree uint8_t *large = g_malloc0(len);
    ck_assert(probe_echo_async(client, NULL, (SpryBytes){ large, len }, NULL, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        g_auto(Peer) peer = peer_accept(listener);
        if (i == 0)
            ck_assert_int_eq(peer_receive(peer).type, ONEWAY);
        ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 1);
        shutdown(peer, SHUT_WR);
        while (backend_on(client, port).lost <= (uint64_t)i)
            sched_yield();
    }
    g_auto(Peer) last = peer_accept(listener);
    ck_assert_uint_gt(peer_receive(last).len, len);
}
END_TEST

/* Returns how many oneways came whole. */
static unsigned read_to_the_end(Peer peer) {
    const size_t frame_len = 32;
    size_t total = 0;
    ssize_t got;
    while ((got = recv(peer, (char[16384]){ 0 }, 16384, 0)) > 0)
        total += (size_t)got;
    ck_assert_int_eq(got, 0);
    return (unsigned)(total / frame_len);
}

/* With no retries at all, only the one that the FIN cuts in two may fail. */
START_TEST(oneways_move_off_at_a_fin_and_arrive_once) {
    const unsigned count = 160000; /* More than the kernel takes. */
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    SpryClient *client = client_of_two(
        SPRY_CLIENT_OPTIONS(.max_retries = SPRY_NONE, .max_calls = count, .timeout_ms = SPRY_NONE), port, port);
    unsigned started = 0;
    for (unsigned i = 0; i < count; i++)
        started += probe_note_async(client, NULL, 1, NULL, NULL, NULL);
    ck_assert_uint_eq(started, count);
    g_auto(Peer) first = peer_accept(listener);
    shutdown(first, SHUT_WR);
    spry_client_free(client);
    unsigned arrived = read_to_the_end(first);
    if (arrived < count - 1) {
        g_auto(Peer) second = peer_accept(listener);
        arrived += read_to_the_end(second);
    }
    ck_assert_uint_ge(arrived, count - 1);
    ck_assert_uint_le(arrived, count);
}
END_TEST

#define IDENTITY(name) .tls_cert = CERTIFICATES name ".pem", .tls_key = CERTIFICATES name ".key"
#define TRUST .tls = true, .tls_ca = CERTIFICATES "ca.pem"

static const struct {
    SpryClientOptions options;
    const char *refusal;
} identities[] = {
    { { TRUST }, "certificate required" },
    { { TRUST, IDENTITY("other-client") }, "unknown ca" },
    { { TRUST, IDENTITY("client") }, NULL },
};

START_TEST(oneway_fails_if_the_certificate_is_refused) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(IDENTITY("server"), .tls_client_ca = CERTIFICATES "ca.pem");
    SpryClientOptions options = identities[_i].options;
    options.size = sizeof options;
    g_autoptr(SpryClient) client = fixture_client(fixture, &options);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(probe_note(client, NULL, 1, &error), !identities[_i].refusal);
        if (error)
            expect_error(&error, SPRY_ERROR_TRANSPORT, true, identities[_i].refusal);
    }
}
END_TEST

/* Nothing shows that such a server has accepted the certificate, but that it goes on not refusing it. */
START_TEST(server_that_sends_no_ticket_delays_only_the_first_oneway) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = client_of_two(SPRY_CLIENT_OPTIONS(TRUST), port, port);
    Result first = RESULT;
    gint64 start = g_get_monotonic_time();
    ck_assert(probe_note_async(client, NULL, 1, keep_void, &first, NULL));

    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    SSL_CTX_use_certificate_chain_file(context, CERTIFICATES "server.pem");
    SSL_CTX_use_PrivateKey_file(context, CERTIFICATES "server.key", SSL_FILETYPE_PEM);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_num_tickets(context, 0);
    SSL *session = SSL_new(context);
    g_auto(Peer) peer = peer_accept(listener);
    SSL_set_fd(session, peer);
    ck_assert_int_eq(SSL_accept(session), 1);
    expect_value(&first, 0);
    ck_assert_int_ge(g_get_monotonic_time() - start, G_USEC_PER_SEC);
    ck_assert(probe_note(client, &SPRY_CALL_OPTIONS(.timeout_ms = 900), 1, NULL));
    SSL_free(session);
    SSL_CTX_free(context);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, shutdown_reports_oneways_that_the_peer_lacks, 0, 2);
    tcase_add_loop_test(tests, shutdown_waits_until_the_peer_has_the_oneways, 0, 2);
    tcase_add_test(tests, shutdown_still_waits_after_the_peers_fin);
    tcase_add_test(tests, what_is_not_written_at_a_fin_goes_elsewhere_and_costs_no_retry);
    tcase_add_test(tests, oneways_move_off_at_a_fin_and_arrive_once);
    tcase_add_loop_test(tests, oneway_fails_if_the_certificate_is_refused, 0, G_N_ELEMENTS(identities));
    tcase_add_test(tests, server_that_sends_no_ticket_delays_only_the_first_oneway);
}
