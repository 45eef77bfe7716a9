/* TLS between spry's client and server: what the client refuses, what a handler sees, and reloading. */
#include "tests/probe/fixture.h"
#include "tests/probe/results.h"

#include "net/layer/tls_context.h"

#include <glib/gstdio.h>

#define IDENTITY(name) .tls_cert = CERTIFICATES name ".pem", .tls_key = CERTIFICATES name ".key"
#define TRUST .tls = true, .tls_ca = CERTIFICATES "ca.pem"
#define CLIENT_CA .tls_client_ca = CERTIFICATES "ca.pem"

static const struct {
    SpryServerOptions server;
    SpryClientOptions client;
    const char *client_says, *server_says;
} refusals[] = {
    { { IDENTITY("expired-server") }, { TRUST }, "certificate has expired", "certificate expired" },
    { { IDENTITY("other-server") }, { TRUST }, "unable to get local issuer certificate", "unknown ca" },
    { { IDENTITY("server") }, { .tls = true }, "unable to get local issuer certificate", "unknown ca" },
    { { IDENTITY("wrong-name") }, { TRUST }, "IP address mismatch", "bad certificate" },
    { { IDENTITY("server") }, { TRUST, .tls_server_name = "other.test" }, "hostname mismatch", "bad certificate" },
    { { IDENTITY("server"), CLIENT_CA }, { TRUST }, "certificate required", "did not return a certificate" },
    { { IDENTITY("server"), CLIENT_CA },
      { TRUST, IDENTITY("expired-client") },
      "certificate expired",
      "refused: certificate has expired" },
    { { IDENTITY("server"), CLIENT_CA }, { TRUST, IDENTITY("other-client") }, "unknown ca", "local issuer" },
    { { 0 }, { TRUST }, "may not speak TLS", "the peer speaks TLS" },
    { { IDENTITY("server") }, { 0 }, "the server's log may say why", "takes only TLS" },
};

static Fixture *serve(SpryServerOptions options) {
    options.size = sizeof options;
    return fixture_serve(options);
}

static SpryClient *connect_to(const Fixture *fixture, SpryClientOptions options) {
    options.size = sizeof options;
    return fixture_client(fixture, &options);
}

START_TEST(refusal_is_explained_on_both_sides) {
    capture_warnings();
    g_autoptr(Fixture) fixture = serve(refusals[_i].server);
    g_autoptr(SpryClient) client = connect_to(fixture, refusals[_i].client);
    unsigned at_start = warning_count();
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add(client, NULL, 1, 2, NULL, &error));
    assert_contains(error->message, refusals[_i].client_says);
    ck_assert_int_eq(error->code, SPRY_ERROR_TRANSPORT);
    g_autofree char *warnings = await_warnings_until(at_start + 1);
    assert_contains(warnings, refusals[_i].server_says);
    ck_assert_uint_eq(fixture->added, 0);
}
END_TEST

static const struct {
    SpryServerOptions server;
    SpryClientOptions client;
} matches[] = {
    { { IDENTITY("server") }, { TRUST } },
    { { IDENTITY("server") }, { TRUST, .transport = SPRY_TRANSPORT_UNFRAMED } },
    { { IDENTITY("server") }, { TRUST, .transport = SPRY_TRANSPORT_HEADER } },
    { { IDENTITY("server") }, { TRUST, .transport = SPRY_TRANSPORT_HTTP } },
    { { IDENTITY("wrong-name") }, { TRUST, .tls_server_name = "elsewhere.test" } },
    { { IDENTITY("other-server") }, { .tls = true, .tls_ca = CERTIFICATES "other-server.pem" } },
    { { IDENTITY("other-server") }, { .tls = true, .tls_insecure = true } },
};

START_TEST(large_call_goes_through) {
    g_autoptr(Fixture) fixture = serve(matches[_i].server);
    g_autoptr(SpryClient) client = connect_to(fixture, matches[_i].client);
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autofree char *text = g_strnfill(1 << 20, 'x');
    g_autoptr(GError) error = NULL;
    SpryBytes echoed;
    assert_ok(probe_echo(client, NULL, (SpryBytes){ (uint8_t *)text, 1 << 20 }, arena, &echoed, &error), error);
    ck_assert(echoed.len == 1 << 20 && memcmp(echoed.data, text, echoed.len) == 0);
}
END_TEST

static void assert_handler_sees(Fixture *fixture, SpryClient *client, const char *expected) {
    Result result = RESULT;
    unsigned started = latch_count(&fixture->started);
    ck_assert(probe_later_async(client, NULL, 0, keep_i32, &result, NULL));
    latch_wait_for(&fixture->started, started + 1);
    const SpryTlsInfo *tls = spry_connection_tls(spry_call_connection(fixture->held[0]));
    g_autofree char *names = tls ? g_strjoinv(" ", (char **)tls->names) : NULL;
    g_autofree char *seen = tls ? g_strdup_printf("%s %s %s [%s]", tls->version, tls->resumed ? "resumed" : "new",
                                                  tls->subject ? tls->subject : "anonymous", names)
                                : NULL;
    ck_assert_pstr_eq(seen, expected);
    probe_later_reply(fixture->held[0], 1);
    expect_value(&result, 1);
}

static const struct {
    SpryServerOptions server;
    SpryClientOptions client;
    const char *seen;
} peers[] = {
    { { IDENTITY("server"), CLIENT_CA },
      { TRUST, IDENTITY("client") },
      "TLSv1.3 new CN=client [URI:spiffe://spry.test/client]" },
    { { IDENTITY("server"), CLIENT_CA },
      { TRUST, IDENTITY("odd-client") },
      "TLSv1.3 new CN=odd-client [DNS:odd.test IP Address:127.0.0.1]" },
    { { IDENTITY("server") }, { TRUST, IDENTITY("other-client") }, "TLSv1.3 new anonymous []" },
    { { IDENTITY("server"), CLIENT_CA, .tls_allow_plain = true }, { 0 }, NULL },
};

START_TEST(handler_sees_only_a_verified_identity) {
    g_autoptr(Fixture) fixture = serve(peers[_i].server);
    g_autoptr(SpryClient) client = connect_to(fixture, peers[_i].client);
    assert_handler_sees(fixture, client, peers[_i].seen);
}
END_TEST

/* A request over the limit makes the server close. */
static void lose_connection(SpryClient *client) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    ck_assert(!probe_echo(client, NULL, (SpryBytes){ (uint8_t[200]){ 0 }, 200 }, arena, &(SpryBytes){ 0 }, NULL));
}

START_TEST(client_resumes_its_session_and_keeps_its_identity) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(IDENTITY("server"), CLIENT_CA, .max_message = 100);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(TRUST, IDENTITY("client")));
    assert_handler_sees(fixture, client, "TLSv1.3 new CN=client [URI:spiffe://spry.test/client]");
    for (int i = 0; i < 2; i++) {
        lose_connection(client);
        assert_handler_sees(fixture, client, "TLSv1.3 resumed CN=client [URI:spiffe://spry.test/client]");
    }
}
END_TEST

START_TEST(client_does_not_resume_past_the_servers_certificate) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(IDENTITY("expired-server"), .max_message = 100);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.tls = true, .tls_insecure = true));
    assert_handler_sees(fixture, client, "TLSv1.3 new anonymous []");
    lose_connection(client);
    assert_handler_sees(fixture, client, "TLSv1.3 new anonymous []");
}
END_TEST

static void install(const char *path, const char *cert, const char *key) {
    g_autofree char *first = NULL, *second = NULL;
    ck_assert(g_file_get_contents(cert, &first, NULL, NULL) && g_file_get_contents(key, &second, NULL, NULL));
    g_autofree char *both = g_strconcat(first, second, NULL);
    ck_assert(g_file_set_contents_full(path, both, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

static bool answers_as(const Fixture *fixture, const char *name) {
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(TRUST, .tls_server_name = name));
    return probe_ping(client, NULL, NULL);
}

static const struct {
    SpryServerOptions server;
    const char *name;
    bool matches;
} namings[] = {
    { { IDENTITY("server") }, "localhost.", true },
    { { IDENTITY("server") }, "LocalHost", true },
    { { IDENTITY("server") }, "::1", true },
    { { IDENTITY("server") }, "server", false },
    { { IDENTITY("cn-only.test") }, "cn-only.test", true },
    { { IDENTITY("cn-only.test") }, "other.test", false },
    { { IDENTITY("uri-only.test") }, "uri-only.test", false },
    { { IDENTITY("ip-only.test") }, "ip-only.test", false },
    { { IDENTITY("ip-only.test") }, "127.0.0.1", true },
    { { IDENTITY("wildcards") }, "a.spry.test.", true },
    { { IDENTITY("wildcards") }, "a.b.spry.test", false },
    { { IDENTITY("wildcards") }, "spry.test", false },
    { { IDENTITY("wildcards") }, "db1.partial.test", false },
};

START_TEST(certificate_passes_only_for_its_names) {
    capture_warnings();
    g_autoptr(Fixture) fixture = serve(namings[_i].server);
    ck_assert_msg(answers_as(fixture, namings[_i].name) == namings[_i].matches, "wrong for %s", namings[_i].name);
}
END_TEST

START_TEST(final_dot_is_not_sent) {
    g_autoptr(SSL_CTX) context = spry_tls_client_context(&(SpryTlsFiles){ 0 }, NULL);
    SSL_SESSION *ticket = NULL;
    SSL *session = spry_tls_client_session(context, "localhost.", &ticket);
    ck_assert_str_eq(SSL_get_servername(session, TLSEXT_NAMETYPE_host_name), "localhost");
    SSL_free(session);
}
END_TEST

static const struct {
    const char *address, *option;
} bad_names[] = {
    { "thrift+tls://127.0.0.1:1", "" },
    { "thrift+tls://127.0.0.1:1", "." },
    { "thrift+tls://127.0.0.1:1", ".test" },
    { "thrift+tls://127.0.0.1:1", "localhost.." },
    { "thrift+tls://127.0.0.1:1?server-name=", NULL },
    { "https://127.0.0.1:1/?server-name=.test", NULL },
    { "thrift+tls://127.0.0.1:1,.localhost:1?proxy=127.0.0.1:1", NULL },
};

START_TEST(name_that_would_widen_the_check_is_refused) {
    g_autoptr(GError) error = NULL;
    ck_assert(
        !spry_client_new(bad_names[_i].address, &SPRY_CLIENT_OPTIONS(.tls_server_name = bad_names[_i].option), &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "the TLS server name");
}
END_TEST

static const char *const bad_files[][3] = {
    { CERTIFICATES "expired-server.pem", CERTIFICATES "expired-server.key", "has expired" },
    { CERTIFICATES "wrong-name.pem", CERTIFICATES "server.key", "key values mismatch" },
    { CERTIFICATES "empty.pem", CERTIFICATES "empty.key", "it holds none" },
};

START_TEST(reload_takes_good_files_and_keeps_the_old_for_bad_ones) {
    capture_warnings();
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(folder, "both.pem", NULL);
    install(path, CERTIFICATES "server.pem", CERTIFICATES "server.key");
    g_autoptr(Fixture) fixture = SERVE(.tls_cert = path);
    g_autoptr(GError) error = NULL;

    install(path, bad_files[_i][0], bad_files[_i][1]);
    ck_assert(!spry_server_reload_tls(fixture->server, &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, bad_files[_i][2]);
    ck_assert(answers_as(fixture, "localhost"));

    install(path, CERTIFICATES "wrong-name.pem", CERTIFICATES "wrong-name.key");
    assert_ok(spry_server_reload_tls(fixture->server, &error), error);
    ck_assert(answers_as(fixture, "elsewhere.test") && !answers_as(fixture, "localhost"));
    ck_assert(g_remove(path) == 0 && g_remove(folder) == 0);
}
END_TEST

/* A file in a folder of its own, and word of each time that spry has read it again. */
static char *rotated;
static Latch reloads = LATCH;

static void note_reload(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED, const char *message,
                        void *data G_GNUC_UNUSED) {
    if (strstr(message, "now using") && strstr(message, rotated))
        latch_open(&reloads);
}

static void begin_rotating(const char *cert, const char *key) {
    capture_warnings();
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    rotated = g_build_filename(folder, "rotated.pem", NULL);
    install(rotated, cert, key);
    g_log_set_handler("spry", G_LOG_LEVEL_MESSAGE, note_reload, NULL);
}

static void end_rotating(void) {
    g_autofree char *folder = g_path_get_dirname(rotated);
    ck_assert(g_remove(rotated) == 0 && g_remove(folder) == 0);
}

START_TEST(client_shows_its_new_certificate_and_resumes_no_older_session) {
    begin_rotating(CERTIFICATES "client.pem", CERTIFICATES "client.key");
    g_autoptr(Fixture) fixture = SERVE(IDENTITY("server"), CLIENT_CA, .max_message = 100);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(TRUST, .tls_cert = rotated));
    assert_handler_sees(fixture, client, "TLSv1.3 new CN=client [URI:spiffe://spry.test/client]");

    install(rotated, CERTIFICATES "odd-client.pem", CERTIFICATES "odd-client.key");
    latch_wait(&reloads);
    assert_handler_sees(fixture, client, "TLSv1.3 new CN=client [URI:spiffe://spry.test/client]");
    lose_connection(client);
    assert_handler_sees(fixture, client, "TLSv1.3 new CN=odd-client [DNS:odd.test IP Address:127.0.0.1]");
    lose_connection(client);
    assert_handler_sees(fixture, client, "TLSv1.3 resumed CN=odd-client [DNS:odd.test IP Address:127.0.0.1]");
    end_rotating();
}
END_TEST

START_TEST(client_trusts_the_new_ca_and_no_longer_the_old) {
    begin_rotating(CERTIFICATES "ca.pem", CERTIFICATES "empty.pem");
    g_autoptr(Fixture) old = SERVE(IDENTITY("server"), .max_message = 100), new = SERVE(IDENTITY("other-server"));
    g_autoptr(SpryClient) client = fixture_client(old, &SPRY_CLIENT_OPTIONS(.tls = true, .tls_ca = rotated));
    ck_assert(probe_ping(client, NULL, NULL));

    install(rotated, CERTIFICATES "other-ca.pem", CERTIFICATES "empty.pem");
    latch_wait(&reloads);
    lose_connection(client);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    assert_contains(error->message, "unable to get local issuer certificate");
    ck_assert(spry_client_set_servers(client, new->address, NULL) && probe_ping(client, NULL, NULL));
    end_rotating();
}
END_TEST

START_TEST(client_keeps_its_certificate_for_a_bad_one) {
    begin_rotating(CERTIFICATES "client.pem", CERTIFICATES "client.key");
    g_autoptr(Fixture) fixture = SERVE(IDENTITY("server"), CLIENT_CA);
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(TRUST, .tls_cert = rotated));
    install(rotated, CERTIFICATES "odd-client.pem", CERTIFICATES "client.key");
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "keeping the old TLS certificate: cannot use");
    assert_handler_sees(fixture, client, "TLSv1.3 new CN=client [URI:spiffe://spry.test/client]");
    end_rotating();
}
END_TEST

#define END_OF_2000 978220800 /* When the expired certificates ended. */

static int64_t expiry_of(const char *side, const Fixture *fixture, const char *file) {
    g_autofree char *text = spry_metrics_text();
    g_autofree char *series =
        g_strdup_printf("spry_%s_tls_expiry_time_seconds{%s=\"%s\",file=\"%s\"} ", side, side, fixture->address, file);
    const char *found = strstr(text, series);
    return found ? g_ascii_strtoll(found + strlen(series), NULL, 10) : -1;
}

START_TEST(both_sides_export_the_earliest_expiry_of_the_files_in_use) {
    begin_rotating(CERTIFICATES "client.pem", CERTIFICATES "expired-server.pem");
    g_autoptr(Fixture) fixture =
        SERVE(.tls_cert = rotated, .tls_key = CERTIFICATES "client.key", .tls_client_ca = rotated);
    g_autoptr(SpryClient) client G_GNUC_UNUSED =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.tls = true, .tls_ca = rotated));
    ck_assert_int_eq(expiry_of("server", fixture, "cert"), END_OF_2000);
    ck_assert_int_eq(expiry_of("server", fixture, "ca"), END_OF_2000);
    ck_assert_int_eq(expiry_of("client", fixture, "ca"), END_OF_2000);
    ck_assert_int_eq(expiry_of("client", fixture, "cert"), -1);

    install(rotated, CERTIFICATES "client.pem", CERTIFICATES "ca.pem");
    latch_wait_for(&reloads, 2);
    ck_assert_int_gt(expiry_of("server", fixture, "cert"), time(NULL));
    ck_assert_int_gt(expiry_of("server", fixture, "ca"), time(NULL));
    ck_assert_int_gt(expiry_of("client", fixture, "ca"), time(NULL));
    end_rotating();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, refusal_is_explained_on_both_sides, 0, G_N_ELEMENTS(refusals));
    tcase_add_loop_test(tests, large_call_goes_through, 0, G_N_ELEMENTS(matches));
    tcase_add_loop_test(tests, handler_sees_only_a_verified_identity, 0, G_N_ELEMENTS(peers));
    tcase_add_test(tests, client_resumes_its_session_and_keeps_its_identity);
    tcase_add_test(tests, client_does_not_resume_past_the_servers_certificate);
    tcase_add_loop_test(tests, certificate_passes_only_for_its_names, 0, G_N_ELEMENTS(namings));
    tcase_add_test(tests, final_dot_is_not_sent);
    tcase_add_loop_test(tests, name_that_would_widen_the_check_is_refused, 0, G_N_ELEMENTS(bad_names));
    tcase_add_loop_test(tests, reload_takes_good_files_and_keeps_the_old_for_bad_ones, 0, G_N_ELEMENTS(bad_files));
    tcase_add_test(tests, client_shows_its_new_certificate_and_resumes_no_older_session);
    tcase_add_test(tests, client_trusts_the_new_ca_and_no_longer_the_old);
    tcase_add_test(tests, client_keeps_its_certificate_for_a_bad_one);
    tcase_add_test(tests, both_sides_export_the_earliest_expiry_of_the_files_in_use);
}
