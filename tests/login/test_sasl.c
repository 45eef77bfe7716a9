/* SASL between spry's client and server, and with peers that the test plays by hand. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <sys/socket.h>

#define START_PLAIN "01 00000005 504c41494e "
#define AS_ALICE "05 0000000d 00 616c696365 00 736573616d65 "
#define AS_SLOTH "05 00000008 00 736c6f7468 00 7a "

enum {
    BAD = 3,
    ERROR = 4,
    COMPLETE = 5,
    LOGIN_THREADS = 8,
};

static atomic_uint checks;
static Latch check_began = LATCH, check_may_end = LATCH;

static bool check_password(const char *user, const char *password, void *data G_GNUC_UNUSED, GError **error) {
    checks++;
    if (g_str_equal(user, "sloth")) {
        latch_open(&check_began);
        latch_wait(&check_may_end);
        return true;
    }
    if (g_str_equal(password, "sesame"))
        return true;
    g_set_error(error, SPRY_ERROR, g_str_equal(user, "unlucky") ? SPRY_ERROR_OVERLOADED : SPRY_ERROR_LOGIN,
                "%s will not do", password);
    return false;
}

static char *find_password(const char *user G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return g_strdup("sesame");
}

static void tell_identity(SpryCall *call) {
    const SpryIdentity *identity = spry_call_identity(call);
    const SpryTlsInfo *tls = spry_connection_tls(spry_call_connection(call));
    g_autofree char *text =
        g_strconcat(identity->user, " by ", spry_mechanism_name(identity->mechanism), tls ? " over TLS" : "", NULL);
    probe_thread_name_reply(call, spry_str(text));
}

static Fixture *serve(SpryServerOptions options) {
    static ProbeHandlers handlers;
    handlers = fixture_handlers;
    handlers.thread_name = tell_identity;
    options.login = options.login ? options.login : "plain";
    options.check_password = check_password;
    options.find_password = find_password;
    capture_warnings();
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    return fixture;
}

static const char *_Atomic password = "sesame";

static char *fetch(void *data G_GNUC_UNUSED, GError **error) {
    if (!password)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "the vault is sealed");
    return g_strdup(password);
}

static uint32_t connections;

static SpryClient *connect_as(const char *user, uint16_t port, const char *query) {
    SpryLoginOptions login = SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_PLAIN, .user = user, .secret.fetch = fetch);
    g_autofree char *address =
        g_strdup_printf("%s127.0.0.1:%u?%s", strstr(query, "ca=") ? "thrift+tls://" : "", port, query);
    g_autoptr(GError) error = NULL;
    SpryClient *client = spry_client_new(
        address, &SPRY_CLIENT_OPTIONS(.login = &login, .connections = connections, .connect_timeout_ms = SPRY_NONE),
        &error);
    assert_ok(client, error);
    return client;
}

static void expect_identity(SpryClient *client, const char *expected) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    SpryStr text;
    assert_ok(probe_thread_name(client, NULL, arena, &text, &error), error);
    ck_assert_str_eq(text.data, expected);
}

static void expect_status(Peer peer, uint8_t status, const char *words) {
    uint8_t header[5];
    char payload[256] = "";
    ck_assert_int_eq(recv(peer, header, sizeof header, MSG_WAITALL), sizeof header);
    ck_assert(!header[4] || recv(peer, payload, header[4], MSG_WAITALL) == header[4]);
    ck_assert_msg(header[0] == status, "status %u: %s", header[0], payload);
    assert_contains(payload, words);
}

/* Both sides. */

#define TLS "ca=" CERTIFICATES "ca.pem"

static const char *const ways[][2] = {
    { "", "alice by plain" },
    { "protocol=compact", "alice by plain" },
    { "protocol=json", "alice by plain" },
    { "transport=header&zlib=true", "alice by plain" },
    { "zlib=true", "alice by plain" },
    { "sasl=digest-md5&zlib=true&" TLS, "alice by digest-md5 over TLS" },
    { TLS, "alice by plain over TLS" },
    { "sasl=digest-md5&transport=header", "alice by digest-md5" },
    { "sasl=digest-md5&" TLS, "alice by digest-md5 over TLS" },
};

START_TEST(calls_of_any_size_pass_in_any_transport) {
    enum {
        CALLS = 200,
        LARGE = 1500000
    };
    g_autoptr(Fixture) fixture =
        serve(SPRY_SERVER_OPTIONS(.login = "plain,digest-md5", .tls_allow_plain = true,
                                  .tls_cert = CERTIFICATES "server.pem", .tls_key = CERTIFICATES "server.key"));
    g_autoptr(SpryClient) client = connect_as("alice", fixture->port, ways[_i][0]);
    static Result results[CALLS];
    for (int i = 0; i < CALLS; i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_add_async(client, NULL, i, 1, keep_i64, &results[i], NULL));
    }
    g_autofree uint8_t *data = g_malloc(LARGE);
    for (size_t i = 0; i < LARGE; i++)
        data[i] = (uint8_t)(i % 251);
    for (size_t len = 4060; len <= LARGE; len = len < 4080 ? len + 1 : len * 19) {
        g_autoptr(SpryArena) arena = spry_arena_new();
        g_autoptr(GError) error = NULL;
        SpryBytes echo;
        assert_ok(probe_echo(client, NULL, (SpryBytes){ data, len }, arena, &echo, &error), error);
        ck_assert(echo.len == len && memcmp(echo.data, data, len) == 0);
    }
    for (int i = 0; i < CALLS; i++)
        expect_value(&results[i], i + 1);
    expect_identity(client, ways[_i][1]);
}
END_TEST

/* A connection that was already under way may yet fail the first calls for an earlier reason. */
static void await_outcome(SpryClient *client, const char *words) {
    for (int tries = 0;; tries++) {
        g_autoptr(GError) error = NULL;
        if (probe_ping(client, NULL, &error)
                ? !words
                : words && strstr(error->message, words) && error->code == SPRY_ERROR_LOGIN)
            return;
        ck_assert_msg(tries < 4, "%s", error ? error->message : "it has succeeded");
    }
}

START_TEST(wrong_password_is_tried_once_and_a_new_one_at_once) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_autoptr(SpryClient) client = connect_as("alice", fixture->port, "");
    password = "hunter2";
    Result results[20];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_ping_async(client, NULL, keep_void, &results[i], NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        expect_failure(&results[i], SPRY_ERROR_LOGIN, true, "the server says: *** will not do");
    await_outcome(client, "not tried again");
    ck_assert_uint_eq(checks, 1);
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "the login failed: *** will not do");

    password = NULL;
    await_outcome(client, "the vault is sealed");
    password = "sesame";
    await_outcome(client, NULL);
}
END_TEST

START_TEST(check_that_cannot_be_made_is_tried_again) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_autoptr(SpryClient) client = connect_as("unlucky", fixture->port, "");
    password = "hunter2";
    for (unsigned i = 1; i <= 2; i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_TRANSPORT, true, "will not do");
        ck_assert_uint_ge(checks, i);
    }
}
END_TEST

START_TEST(server_without_logins_is_explained) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = connect_as("alice", fixture->port, "");
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "may not speak SASL");
}
END_TEST

/* The server. */

START_TEST(stranger_is_served_on_no_transport) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = (SpryTransport)_i));
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add(client, NULL, 1, 2, NULL, &error));
    assert_contains(error->message, "asks for a login");
    probe_note(client, NULL, 1, NULL);
    spry_server_stop(fixture->server, SPRY_UNLIMITED);
    ck_assert(spry_server_wait(fixture->server, NULL));
    ck_assert(!fixture->added && !fixture->noted);
}
END_TEST

START_TEST(calls_may_follow_at_once_and_in_any_frames) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_hex(peer, START_PLAIN AS_ALICE "00000003 800100 00000000 0000001f 01 00000004 70696e67 00000007 00"
                                             "80010001 00000004 70696e67 00000008 00");
    expect_status(peer, COMPLETE, "");
    peer_expect_reply(peer, "ping", 7);
    peer_expect_reply(peer, "ping", 8);
}
END_TEST

static const struct {
    const char *hex;
    uint8_t status;
    const char *words;
} bad_logins[] = {
    { "01 00000004 4e544c4d", BAD, "\"NTLM\" is not among the server's: plain" },
    { "01 00000000", BAD, "is not among" },
    { "01 00000015", ERROR, "over the limit of 20" },
    { START_PLAIN "02 00010001", ERROR, "over the limit of 65536" },
    { START_PLAIN START_PLAIN, ERROR, "out of place" },
    { START_PLAIN "80010001", ERROR, "does not speak SASL" },
    { START_PLAIN "05 00000000", BAD, "not that of PLAIN" },
    { START_PLAIN "05 00000006 00 61 00 62 00 63", BAD, "not that of PLAIN" },
    { START_PLAIN "05 0000000a 62 00 61 00 736573616d65", BAD, "may not act as another" },
    { START_PLAIN "05 00000007 00 736c6f7468 00", BAD, "not valid" },
    { START_PLAIN "05 00000009 00 0a 00 736573616d65", BAD, "not valid" },
};

START_TEST(bad_login_is_told_why) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS());
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_hex(peer, bad_logins[_i].hex);
    expect_status(peer, bad_logins[_i].status, bad_logins[_i].words);
    peer_expect_end(peer);
    ck_assert_uint_eq(checks, 0);
}
END_TEST

START_TEST(login_that_stalls_is_closed) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.read_timeout_ms = 50));
    g_auto(Peer) peer = peer_connect(fixture->port);
    if (_i)
        peer_send_hex(peer, START_PLAIN "05 000000");
    peer_expect_end(peer);
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "its SASL login did not finish");
}
END_TEST

static void find_queue(const char *name, const SpryPoolStats *stats, void *queued) {
    if (g_str_equal(name, "thrift-login"))
        *(uint64_t *)queued = stats->queued;
}

static void await_queued_logins(uint64_t count) {
    for (uint64_t queued = UINT64_MAX; queued != count; g_usleep(1000))
        spry_pool_stats_each(find_queue, &queued);
}

START_TEST(checks_that_block_hold_up_no_call_and_are_dropped_with_their_callers) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.workers = 1));
    connections = 1;
    g_autoptr(SpryClient) client = connect_as("alice", fixture->port, "");
    expect_identity(client, "alice by plain");
    unsigned before = checks;
    Peer peers[LOGIN_THREADS + 20];
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        peer_send_hex(peers[i] = peer_connect(fixture->port), START_PLAIN AS_SLOTH);
    latch_wait_for(&check_began, LOGIN_THREADS);
    await_queued_logins(20);
    expect_identity(client, "alice by plain");

    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        peer_close(peers[i]);
    await_queued_logins(0);
    latch_open(&check_may_end);
    g_clear_pointer(&client, spry_client_free);
    g_clear_pointer(&fixture, fixture_free);
    ck_assert_uint_eq(checks - before, LOGIN_THREADS);
}
END_TEST

/* The client. */

static const struct {
    const char *query, *hex;
    SpryErrorCode code;
    const char *words;
} bad_servers[] = {
    { "", "03 0000000a 6e6f 20 736573616d65 1b", SPRY_ERROR_LOGIN, "the server says: no ***?" },
    { "", "04 00000004 62757379", SPRY_ERROR_TRANSPORT, "the server says: busy" },
    { "", "02 00000000", SPRY_ERROR_TRANSPORT, "out of place" },
    { "", "48545450", SPRY_ERROR_TRANSPORT, "does not speak SASL" },
    { "", "05 7fffffff", SPRY_ERROR_TRANSPORT, "over the limit" },
    { "sasl=digest-md5", "05 0000001c 6e6f6e63653d2261222c616c676f726974686d3d6d64352d73657373", SPRY_ERROR_TRANSPORT,
      "said that it was complete" },
};

START_TEST(bad_server_is_explained) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autoptr(SpryClient) client = connect_as("alice", port, bad_servers[_i].query);
    Result result = RESULT;
    ck_assert(probe_ping_async(client, NULL, keep_void, &result, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    expect_status(peer, 1, "");
    peer_send_hex(peer, bad_servers[_i].hex);
    expect_failure(&result, bad_servers[_i].code, true, bad_servers[_i].words);
}
END_TEST

typedef struct {
    Peer listener;
    atomic_uint passwords;
} Mute;

/* Refuses each password as Impala does. */
static void *close_at_each_password(void *data) {
    Mute *mute = data;
    for (int fd; (fd = accept(mute->listener, NULL, NULL)) >= 0; peer_close(fd)) {
        char login[sizeof "SLLLLPLAINSLLLL\0alice\0sesame" - 1];
        mute->passwords += recv(fd, login, sizeof login, MSG_WAITALL) == sizeof login;
    }
    return NULL;
}

/* A close that a busy machine has delayed for over a second cannot be judged, and costs a try. */
START_TEST(server_that_closes_at_each_password_has_refused_it) {
    uint16_t port;
    Mute mute = { .listener = peer_listen(&port) };
    pthread_t thread;
    pthread_create(&thread, NULL, close_at_each_password, &mute);
    g_autoptr(SpryClient) client = connect_as("alice", port, "");
    await_outcome(client, "closes the connection when it gets the password");
    unsigned passwords = mute.passwords;
    ck_assert_uint_ge(passwords, 2);
    await_outcome(client, "it is not tried again");
    shutdown(mute.listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    peer_close(mute.listener);
    ck_assert_uint_eq(mute.passwords, passwords);
}
END_TEST

START_TEST(silent_server_times_out) {
    uint16_t port;
    g_auto(Peer) listener G_GNUC_UNUSED = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u?sasl=anonymous", port);
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = 100), NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "timed out");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, calls_of_any_size_pass_in_any_transport, 0, G_N_ELEMENTS(ways));
    tcase_add_test(tests, wrong_password_is_tried_once_and_a_new_one_at_once);
    tcase_add_test(tests, check_that_cannot_be_made_is_tried_again);
    tcase_add_test(tests, server_without_logins_is_explained);
    tcase_add_loop_test(tests, stranger_is_served_on_no_transport, 0, SPRY_TRANSPORT_HTTP + 1);
    tcase_add_test(tests, calls_may_follow_at_once_and_in_any_frames);
    tcase_add_loop_test(tests, bad_login_is_told_why, 0, G_N_ELEMENTS(bad_logins));
    tcase_add_loop_test(tests, login_that_stalls_is_closed, 0, 2);
    tcase_add_test(tests, checks_that_block_hold_up_no_call_and_are_dropped_with_their_callers);
    tcase_add_loop_test(tests, bad_server_is_explained, 0, G_N_ELEMENTS(bad_servers));
    tcase_add_test(tests, server_that_closes_at_each_password_has_refused_it);
    tcase_add_test(tests, silent_server_times_out);
}
