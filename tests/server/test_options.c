/* Flags, options, and failures to start. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

static bool parse(const char *line, SpryServerOptions *options, GError **error) {
    *options = SPRY_SERVER_OPTIONS();
    g_autofree char *command = g_strconcat("server ", line, NULL);
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_add_group(flags, spry_server_option_group(options));
    return g_option_context_parse_strv(flags, &words, error);
}

START_TEST(flags_set_their_fields) {
    SpryServerOptions options;
    ck_assert(parse("--host ::1 --port 0 --workers=8 --queue 0 --queue-timeout 250ms --task-timeout 2m --read-timeout "
                    "none --max-message 64k --max-buffered 2GiB --max-connections 5 --drain-delay 1.5s --inline",
                    &options, NULL));
    ck_assert_str_eq(options.host, "::1");
    ck_assert_uint_eq(options.port, SPRY_NONE);
    ck_assert_uint_eq(options.workers, 8);
    ck_assert_uint_eq(options.queue, SPRY_NONE);
    ck_assert_uint_eq(options.queue_timeout_ms, 250);
    ck_assert_uint_eq(options.task_timeout_ms, 120000);
    ck_assert_uint_eq(options.read_timeout_ms, SPRY_UNLIMITED);
    ck_assert_uint_eq(options.max_message, 65536);
    ck_assert_uint_eq(options.max_buffered, 2ULL << 30);
    ck_assert_uint_eq(options.max_connections, 5);
    ck_assert_uint_eq(options.drain_delay_ms, 1500);
    ck_assert(options.run_inline);
}
END_TEST

static const char *const bad_flags[][2] = {
    { "--port http", "--port" },
    { "--port 70000", "port is 70000" },
    { "--workers 0", "workers is 0" },
    { "--workers -1", "--workers" },
    { "--queue-timeout 5", "250ms" },
    { "--max-message 1XB", "64MiB" },
    { "--io-threads 0", "io_threads" },
    { "--queue 99999999999999999999", "--queue" },
    { "--max-decoded 0", "max_decoded is 0" },
};

START_TEST(bad_flag_is_named) {
    SpryServerOptions options;
    g_autoptr(GError) error = NULL;
    ck_assert(!parse(bad_flags[_i][0], &options, &error) || !spry_server_new(&options, &error));
    assert_contains(error->message, bad_flags[_i][1]);
}
END_TEST

START_TEST(port_in_use_is_named_and_the_start_can_be_repeated) {
    uint16_t port;
    Peer taken = peer_listen(&port);
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.port = port));
    g_autoptr(GError) error = NULL;
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(!spry_server_start(fixture->server, &error));
    g_autofree char *expected = g_strdup_printf("cannot listen on 127.0.0.1:%u: Address already in use", port);
    assert_contains(error->message, expected);

    peer_close(taken);
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(port);
    peer_ping(peer);
}
END_TEST

START_TEST(server_without_a_service_does_not_start) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_start(fixture->server, &error));
    assert_contains(error->message, "no service");
}
END_TEST

START_TEST(server_without_tls_has_nothing_to_reload) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_reload_tls(fixture->server, &error));
    assert_contains(error->message, "no TLS certificate");
}
END_TEST

START_TEST(later_releases_use_of_a_reserved_field_is_refused) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(spry_loops_new(&SPRY_LOOPS_OPTIONS(.reserved = 1), &error));
    assert_contains(error->message, "upgrade the library");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, later_releases_use_of_a_reserved_field_is_refused);
    tcase_add_test(tests, server_without_tls_has_nothing_to_reload);
    tcase_add_test(tests, flags_set_their_fields);
    tcase_add_loop_test(tests, bad_flag_is_named, 0, G_N_ELEMENTS(bad_flags));
    tcase_add_test(tests, port_in_use_is_named_and_the_start_can_be_repeated);
    tcase_add_test(tests, server_without_a_service_does_not_start);
}
