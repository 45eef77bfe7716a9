/* The figures, as a program gets them. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

/* For a figure that a loop updates just after what the test can see. */
#define AWAIT(condition)                                                                                               \
    while (!(condition))                                                                                               \
    g_usleep(1000)

static void keep_if_named(const SpryMethodStats *stats, void *data) {
    SpryMethodStats *kept = data;
    if (!g_str_equal(stats->method, kept->method))
        return;
    *kept = *stats;
    kept->pool = g_intern_string(stats->pool);
}

static SpryMethodStats method(const Fixture *fixture, const char *name) {
    SpryMethodStats stats = { .method = name };
    spry_server_method_stats(fixture->server, keep_if_named, &stats);
    ck_assert_str_eq(stats.service, "Probe");
    return stats;
}

static SpryServerStats totals(const Fixture *fixture) {
    SpryServerStats stats = SPRY_SERVER_STATS;
    spry_server_stats(fixture->server, &stats);
    return stats;
}

/* The value on the metrics page of the one sample that has this name, and these among its labels. */
static double sample(const char *name, const char *labels) {
    g_autofree char *page = spry_metrics_text(), *start = g_strconcat(name, "{", NULL);
    g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
    double value = 0;
    unsigned found = 0;
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, start) && strstr(*line, labels)) {
            value = g_ascii_strtod(strrchr(*line, ' '), NULL);
            found++;
        }
    }
    ck_assert_uint_eq(found, 1);
    return value;
}

static void assert_only(const Fixture *fixture, const char *name, SpryResult result, uint64_t calls) {
    SpryMethodStats stats = method(fixture, name);
    for (size_t i = 0; i < SPRY_RESULT_SLOTS; i++)
        ck_assert_uint_eq(stats.calls[i], i == result ? calls : 0);
    ck_assert_uint_eq(stats.in_flight, 0);
}

START_TEST(each_call_has_one_outcome_over_all_loops) {
    g_autoptr(Fixture) fixture = SERVE(.io_threads = 3, .run_inline = _i);
    for (int i = 0; i < 4; i++) {
        g_auto(Peer) peer = peer_connect(fixture->port);
        peer_send_message(peer, ONEWAY, "note", 1, "0a 0001 0000000000000001 00");
        peer_send_message(peer, ONEWAY, "nobody", 1, "00");
        peer_call_i32(peer, "refuse", 2);
        peer_send_message(peer, CALL, "fail", 3, "00");
        peer_send_message(peer, CALL, "add", 4, "0a 0001");
        for (int reply = 0; reply < 3; reply++)
            peer_receive(peer);
        peer_ping(peer);
    }
    assert_only(fixture, "note", SPRY_RESULT_OK, 4);
    assert_only(fixture, "refuse", SPRY_RESULT_THROWN, 4);
    assert_only(fixture, "fail", SPRY_RESULT_FAILED, 4);
    assert_only(fixture, "add", SPRY_RESULT_BAD_REQUEST, 4);
    assert_only(fixture, "ping", SPRY_RESULT_OK, 4);
    assert_only(fixture, "echo", SPRY_RESULT_OK, 0);
    ck_assert_pstr_eq(method(fixture, "ping").pool, _i ? NULL : "thrift-worker");
    ck_assert_uint_eq(method(fixture, "ping").queue_wait.count, 4);
    ck_assert_uint_eq(method(fixture, "ping").handler_time.count, 4);
    ck_assert_uint_eq(totals(fixture).oneway_calls, 4);
    ck_assert_uint_eq(totals(fixture).unknown_calls, 4);
}
END_TEST

START_TEST(queue_wait_and_handler_time_are_apart) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 1);
    g_auto(Peer) running = peer_connect(fixture->port), queued = peer_connect(fixture->port),
                 rejected = peer_connect(fixture->port);
    peer_call_i32(running, "block", 1);
    latch_wait(&fixture->started);
    peer_send_echo(queued, 2, 1000);
    AWAIT(method(fixture, "echo").in_flight == 1);
    peer_send_message(rejected, CALL, "ping", 3, "00");
    peer_expect_error(rejected, 3, SPRY_EXCEPTION_INTERNAL_ERROR, "Server overloaded");
    assert_only(fixture, "ping", SPRY_RESULT_OVERLOADED, 1);
    ck_assert_uint_eq(method(fixture, "ping").queue_wait.count, 0);
    ck_assert_uint_eq(method(fixture, "block").running, 1);
    ck_assert_uint_eq(method(fixture, "echo").running, 0);
    ck_assert_uint_ge(totals(fixture).buffered_bytes, 1000);

    g_usleep(30000);
    latch_open(&fixture->release);
    peer_expect_reply(running, "block", 1);
    peer_expect_reply(queued, "echo", 2);
    ck_assert_uint_ge(method(fixture, "block").handler_time.max_ns, 30000000);
    ck_assert_uint_ge(method(fixture, "echo").queue_wait.max_ns, 30000000);
    ck_assert_uint_eq(method(fixture, "block").running, 0);
    AWAIT(totals(fixture).buffered_bytes == 0);
}
END_TEST

START_TEST(a_deferred_call_is_timed_to_its_answer_and_holds_no_thread) {
    g_autoptr(Fixture) fixture = SERVE(.run_inline = _i);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    latch_wait(&fixture->started);
    AWAIT(method(fixture, "later").running == 0);
    ck_assert_uint_eq(method(fixture, "later").in_flight, 1);
    g_usleep(30000);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(peer, "later", 0);
    ck_assert_uint_ge(method(fixture, "later").handler_time.max_ns, 30000000);
}
END_TEST

START_TEST(a_call_that_times_out_counts_once_and_is_still_timed) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue_timeout_ms = 500, .task_timeout_ms = 600);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    peer_send_message(peer, CALL, "ping", 2, "00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    peer_expect_error(peer, 2, SPRY_EXCEPTION_INTERNAL_ERROR, "queue timeout");
    assert_only(fixture, "ping", SPRY_RESULT_QUEUE_TIMEOUT, 1);
    ck_assert_uint_ge(method(fixture, "ping").queue_wait.max_ns, 500000000);
    ck_assert_uint_eq(method(fixture, "ping").handler_time.count, 0);
    ck_assert_uint_eq(method(fixture, "block").running, 1);
    ck_assert_double_eq(sample("spry_method_calls_total", "method=\"ping\",outcome=\"queue_timeout\""), 1);
    ck_assert_double_eq(sample("spry_method_calls_total", "method=\"block\",outcome=\"timeout\""), 1);
    ck_assert_double_ge(sample("spry_method_queue_wait_seconds_sum", "method=\"ping\""), 0.5);

    latch_open(&fixture->release);
    AWAIT(method(fixture, "block").handler_time.count == 1);
    assert_only(fixture, "block", SPRY_RESULT_TIMEOUT, 1);
}
END_TEST

static void fail_note(SpryCall *call, int64_t amount G_GNUC_UNUSED) {
    spry_call_fail(call, "no");
}

START_TEST(a_oneway_that_fails_is_counted_and_gets_no_reply) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.workers = 1));
    const ProbeHandlers handlers = { .ping = fixture_handlers.ping, .note = fail_note };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "note", 1, "00");
    peer_send_message(peer, ONEWAY, "note", 2, "00");
    peer_ping(peer);
    assert_only(fixture, "note", SPRY_RESULT_FAILED, 2);
}
END_TEST

START_TEST(connections_and_bytes_are_counted) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.max_connections = 1);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    g_auto(Peer) extra = peer_connect(fixture->port);
    peer_expect_end(extra);
    AWAIT(totals(fixture).sent_bytes == 21); /* A length, a header of 16 bytes, and the stop. */
    SpryServerStats stats = totals(fixture);
    ck_assert_uint_eq(stats.received_bytes, 21);
    ck_assert_uint_eq(stats.connections, 1);
    ck_assert_uint_eq(stats.accepted, 1);
    ck_assert_uint_eq(stats.refused, 1);
    AWAIT(totals(fixture).loop_lag.count >= 2);
}
END_TEST

static const char *const last_bytes[] = { "ffffffff ffffffff", "00001000 8001", "00000020 8001", "" };

START_TEST(a_dropped_connection_counts_under_its_reason) {
    capture_warnings();
    g_autoptr(Fixture) fixture =
        SERVE(.max_message = 100, .read_timeout_ms = _i == 2 ? 20 : 0, .idle_timeout_ms = _i == 3 ? 20 : 0);
    g_auto(Peer) peer = peer_connect(fixture->port);
    if (*last_bytes[_i])
        peer_send_hex(peer, last_bytes[_i]);
    peer_expect_end(peer);
    SpryServerStats stats = totals(fixture);
    uint64_t dropped[] = { stats.dropped_garbage, stats.dropped_too_large, stats.dropped_stalled, stats.dropped_idle };
    const char *reasons[] = { "\"garbage\"", "\"too_large\"", "\"stalled\"", "\"idle\"" };
    for (int i = 0; i < 4; i++) {
        ck_assert_uint_eq(dropped[i], i == _i);
        ck_assert_double_eq(sample("spry_server_dropped_connections_total", reasons[i]), i == _i);
    }
}
END_TEST

START_TEST(an_older_program_gets_only_the_fields_it_knows) {
    g_autoptr(Fixture) fixture = SERVE();
    SpryServerStats stats = { .size = offsetof(SpryServerStats, refused), .accepted = 7, .refused = 7 };
    spry_server_stats(fixture->server, &stats);
    ck_assert_uint_eq(stats.accepted, 0);
    ck_assert_uint_eq(stats.refused, 7);
}
END_TEST

static bool page_has(const char *name, const char *label, const char *value) {
    g_autofree char *page = spry_metrics_text(), *sample = g_strdup_printf("\n%s{%s=\"%s\"", name, label, value);
    return strstr(page, sample);
}

static void on_ping(const GError *error G_GNUC_UNUSED, void *done) {
    latch_open(done);
}

START_TEST(the_page_follows_the_servers_and_clients_of_the_process) {
    g_autoptr(Fixture) kept = SERVE();
    Fixture *gone = SERVE();
    g_autofree char *gone_address = g_strdup(gone->address), *second = g_strconcat(kept->address, "#2", NULL);
    SpryClient *older = fixture_client(kept, NULL);
    g_autoptr(SpryClient) newer = fixture_client(kept, NULL);
    static Latch done = LATCH;
    ck_assert(probe_ping(older, NULL, NULL));
    ck_assert(probe_ping_async(newer, NULL, on_ping, &done, NULL));
    latch_wait(&done);
    ck_assert(page_has("spry_server_connections", "server", gone_address));
    ck_assert(page_has("spry_pool_threads", "pool", "thrift-worker#2"));
    ck_assert(page_has("spry_pool_threads", "pool", "thrift-client"));

    fixture_free(gone);
    spry_client_free(older);
    AWAIT(!page_has("spry_client_sent_total", "client", kept->address));
    ck_assert(page_has("spry_client_sent_total", "client", second));
    ck_assert(page_has("spry_server_connections", "server", kept->address));
    ck_assert(!page_has("spry_server_connections", "server", gone_address));
}
END_TEST

START_TEST(a_server_that_returns_before_its_calls_end_has_one_series) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(Fixture) other = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_block_async(client, NULL, 1, NULL, NULL, NULL));
    latch_wait(&fixture->started);
    ck_assert(spry_client_set_servers(client, other->address, NULL));
    ck_assert(probe_ping(client, NULL, NULL));
    ck_assert(spry_client_set_servers(client, fixture->address, NULL));
    ck_assert(probe_ping(client, NULL, NULL));

    g_autofree char *backend = g_strdup_printf("backend=\"%s\"", fixture->address);
    ck_assert_double_eq(sample("spry_client_sent_total", backend), 2);
    ck_assert_double_eq(sample("spry_client_in_flight", backend), 1);
    ck_assert_double_eq(sample("spry_client_connections", backend), 2);
    latch_open(&fixture->release);
}
END_TEST

static void *scrape_until_stopped(void *stop) {
    while (!latch_count(stop))
        g_free(spry_metrics_text());
    return NULL;
}

START_TEST(scraping_is_safe_while_everything_comes_and_goes) {
    Latch stop = LATCH;
    pthread_t scraper;
    ck_assert_int_eq(pthread_create(&scraper, NULL, scrape_until_stopped, &stop), 0);
    for (int round = 0; round < 10; round++) {
        g_autoptr(Fixture) fixture = SERVE(.io_threads = 2, .workers = 2, .admin_port = SPRY_NONE);
        g_auto(Peer) visitor = peer_connect(spry_server_admin_port(fixture->server));
        peer_send(visitor, "GET /metrics HTTP/1.0\r\n\r\n", 25);
        g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
        for (int call = 0; call < 20; call++)
            ck_assert(probe_ping(client, NULL, NULL));
        assert_only(fixture, "ping", SPRY_RESULT_OK, 20);
    }
    latch_open(&stop);
    pthread_join(scraper, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, each_call_has_one_outcome_over_all_loops, 0, 2);
    tcase_add_test(tests, queue_wait_and_handler_time_are_apart);
    tcase_add_loop_test(tests, a_deferred_call_is_timed_to_its_answer_and_holds_no_thread, 0, 2);
    tcase_add_test(tests, a_call_that_times_out_counts_once_and_is_still_timed);
    tcase_add_test(tests, a_oneway_that_fails_is_counted_and_gets_no_reply);
    tcase_add_test(tests, connections_and_bytes_are_counted);
    tcase_add_loop_test(tests, a_dropped_connection_counts_under_its_reason, 0, G_N_ELEMENTS(last_bytes));
    tcase_add_test(tests, an_older_program_gets_only_the_fields_it_knows);
    tcase_add_test(tests, the_page_follows_the_servers_and_clients_of_the_process);
    tcase_add_test(tests, a_server_that_returns_before_its_calls_end_has_one_series);
    tcase_add_test(tests, scraping_is_safe_while_everything_comes_and_goes);
}
