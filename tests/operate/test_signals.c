/* The program's own metrics and readiness checks. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include <math.h>
#include <unistd.h>

static SpryMetric *metric_of(SpryMetricOptions options) {
    g_autoptr(GError) error = NULL;
    SpryMetric *metric;
    assert_ok(metric = spry_metric_new(&options, &error), error);
    return metric;
}
#define METRIC(...) metric_of(SPRY_METRIC_OPTIONS(__VA_ARGS__))

static void expect_on_page(const char *lines) {
    g_autofree char *page = spry_metrics_text();
    assert_contains(page, lines);
}

START_TEST(each_kind_is_on_the_page) {
    g_autoptr(SpryMetric) counter = METRIC(.name = "c_total", .help = "Two\nlines, \"a\" \\.", .labels = "a, b");
    g_autoptr(SpryMetric) gauge = METRIC(.name = "g", .kind = SPRY_METRIC_GAUGE);
    g_autoptr(SpryMetric) sizes =
        METRIC(.name = "h", .kind = SPRY_METRIC_HISTOGRAM, .bounds = (double[]){ 1, 10 }, .bound_count = 2);
    g_autoptr(SpryMetric) times = METRIC(.name = "t_seconds", .kind = SPRY_METRIC_HISTOGRAM, .labels = "a");
    expect_on_page("# HELP g g\n# TYPE g gauge\ng{} 0\n");

    spry_metric_add(counter, 1, "x", "\"\né", NULL);
    spry_metric_add(counter, 1.5, "x", "\"\né", NULL);
    spry_metric_add(counter, 1, "", "x", NULL);
    expect_on_page("# HELP c_total Two\\nlines, \"a\" \\\\.\n# TYPE c_total counter\n"
                   "c_total{a=\"x\",b=\"\\\"\\né\"} 2.5\nc_total{a=\"\",b=\"x\"} 1\n");
    spry_metric_set(gauge, 5, NULL);
    spry_metric_add(gauge, -7, NULL);
    expect_on_page("\ng{} -2\n");
    spry_metric_set(gauge, -INFINITY, NULL);
    expect_on_page("\ng{} -Inf\n");
    spry_metric_observe(sizes, 1, NULL);
    spry_metric_observe(sizes, 2, NULL);
    spry_metric_observe(sizes, 11, NULL);
    expect_on_page("h_bucket{le=\"1\"} 1\nh_bucket{le=\"10\"} 2\nh_bucket{le=\"+Inf\"} 3\nh_sum{} 14\nh_count{} 3\n");
    spry_metric_observe(times, 1, "x", NULL);
    expect_on_page("t_seconds_bucket{a=\"x\",le=\"0.536870912\"} 0\nt_seconds_bucket{a=\"x\",le=\"1.073741824\"} 1\n");
}
END_TEST

START_TEST(series_are_bounded_and_nothing_is_lost) {
    capture_warnings();
    g_autoptr(SpryMetric) counter = METRIC(.name = "c", .labels = "who", .max_series = 3);
    g_autofree char *huge = g_strnfill(257, 'x');
    const char *const values[] = { "a", huge, "\xff", "b", "c", "d", "a" };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        spry_metric_add(counter, 1, values[i], NULL);
    expect_on_page("counter\nc{who=\"a\"} 2\nc{who=\"(other)\"} 4\nc{who=\"b\"} 1\n");
    ck_assert_uint_eq(warning_count(), 1);
}
END_TEST

static double count_reads(void *reads) {
    return ++*(int *)reads;
}

START_TEST(a_value_can_be_read_for_each_page) {
    int reads = 0;
    SpryMetric *gauge = METRIC(.name = "g", .kind = SPRY_METRIC_GAUGE, .read = count_reads, .data = &reads);
    expect_on_page("\ng{} 1\n");
    expect_on_page("\ng{} 2\n");
    spry_metric_free(gauge);
}
END_TEST

static void *count_up(void *counter) {
    for (int i = 0; i < 2000; i++)
        spry_metric_add(counter, 1, i % 2 ? "odd" : "even", NULL);
    return NULL;
}

START_TEST(threads_count_while_the_page_is_read) {
    g_autoptr(SpryMetric) counter = METRIC(.name = "c", .labels = "kind");
    pthread_t threads[3];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, count_up, counter);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_free(spry_metrics_text());
        pthread_join(threads[i], NULL);
    }
    expect_on_page("c{kind=\"even\"} 3000\nc{kind=\"odd\"} 3000\n");
}
END_TEST

static void expect_refusal(SpryMetricOptions options, const char *why) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(spry_metric_new(&options, &error));
    assert_contains(error->message, why);
}

START_TEST(what_would_spoil_the_page_is_refused) {
    SpryMetric *taken = METRIC(.name = "h", .kind = SPRY_METRIC_HISTOGRAM);
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "h"), "another has the name h");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "h_sum"), "another has the name h_sum");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a b"), "\"a b\": a name has letters");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "spry_pool_threads"), "spry_");
    expect_refusal(SPRY_METRIC_OPTIONS(.help = "No name."), "a name has letters");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a", .labels = "le"), "\"le\" cannot be a label");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a", .labels = "b,"), "\"\" cannot be a label");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a", .labels = "b, b"), "twice");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a", .labels = "a,b,c,d,e,f,g,h,i"), "at most 8");
    expect_refusal(
        SPRY_METRIC_OPTIONS(.name = "a", .kind = SPRY_METRIC_HISTOGRAM, .bounds = (double[]){ 2, 2 }, .bound_count = 2),
        "rising");
    expect_refusal(SPRY_METRIC_OPTIONS(.name = "a", .labels = "b", .read = count_reads), "without labels");
    spry_metric_free(taken);
    g_autofree char *page = spry_metrics_text();
    ck_assert_ptr_null(strstr(page, "h_sum{"));
    spry_metric_free(METRIC(.name = "h_sum"));
}
END_TEST

/* Readiness. */

static char *get(const Fixture *fixture, const char *path) {
    g_auto(Peer) peer = peer_connect(spry_server_admin_port(fixture->server));
    g_autofree char *request = g_strdup_printf("GET %s HTTP/1.0\r\n\r\n", path);
    peer_send(peer, request, strlen(request));
    GString *response = g_string_new(NULL);
    char piece[4096];
    for (ssize_t len; (len = read(peer, piece, sizeof piece)) > 0;)
        g_string_append_len(response, piece, len);
    return g_string_free(response, false);
}

static void await_answer(const Fixture *fixture, const char *path, const char *status, const char *end) {
    for (;; g_usleep(1000)) {
        g_autofree char *response = get(fixture, path);
        if (g_str_has_suffix(response, end)) {
            assert_contains(response, status);
            return;
        }
    }
}

/* The first three runs wait for their turn. The second fails. */
typedef struct {
    Latch started, turns;
} Checked;

static bool check_in_turn(void *data, GError **error) {
    Checked *checked = data;
    latch_open(&checked->started);
    unsigned run = latch_count(&checked->started);
    latch_wait_for(&checked->turns, MIN(run, 3));
    if (run == 2)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "it is\ndown");
    return run != 2;
}

static bool pass(void *runs, GError **error G_GNUC_UNUSED) {
    latch_open(runs);
    return true;
}

static Fixture *serve_checked(Checked *checked, Latch *passes, uint32_t timeout_ms) {
    capture_warnings();
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS(.admin_port = SPRY_NONE));
    SpryReadinessCheck slow = SPRY_READINESS_CHECK(.name = "db", .check = check_in_turn, .data = checked,
                                                   .interval_ms = 1, .timeout_ms = timeout_ms);
    SpryReadinessCheck quick = SPRY_READINESS_CHECK(.name = "quick", .check = pass, .data = passes, .interval_ms = 1);
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_add_check(fixture->server, &slow, NULL));
    ck_assert(spry_server_add_check(fixture->server, &quick, NULL));
    fixture_start(fixture);
    return fixture;
}

START_TEST(readiness_follows_the_last_results) {
    Checked checked = { LATCH, LATCH };
    Latch passes = LATCH;
    g_autoptr(Fixture) fixture = serve_checked(&checked, &passes, SPRY_NONE);
    await_answer(fixture, "/readyz", " 503 ", "\r\ndb: it has not answered yet\n");
    latch_open(&checked.turns);
    await_answer(fixture, "/readyz", " 200 ", "\r\nready\n");
    latch_open(&checked.turns);
    await_answer(fixture, "/readyz", " 503 ", "\r\ndb: it is?down\n");
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "the server is not ready: db: it is?down");
    latch_open(&checked.turns);
    await_answer(fixture, "/readyz", " 200 ", "\r\nready\n");
    spry_server_stop(fixture->server, 30000);
    await_answer(fixture, "/readyz", " 503 ", "\r\ndraining\n");
}
END_TEST

START_TEST(a_check_that_hangs_holds_nothing_up) {
    static Checked checked = { LATCH, LATCH };
    Latch passes = LATCH;
    g_autoptr(Fixture) fixture = serve_checked(&checked, &passes, 1);
    await_answer(fixture, "/readyz", " 503 ", "\r\ndb: it has not answered within 1 ms\n");
    await_answer(fixture, "/healthz", " 200 ", "\r\nok\n");
    latch_wait_for(&passes, latch_count(&passes) + 2);
    fixture_free(g_steal_pointer(&fixture));
    ck_assert_uint_eq(latch_count(&checked.started), 1);
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, "the readiness check db is left running");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_kind_is_on_the_page);
    tcase_add_test(tests, series_are_bounded_and_nothing_is_lost);
    tcase_add_test(tests, a_value_can_be_read_for_each_page);
    tcase_add_test(tests, threads_count_while_the_page_is_read);
    tcase_add_test(tests, what_would_spoil_the_page_is_refused);
    tcase_add_test(tests, readiness_follows_the_last_results);
    tcase_add_test(tests, a_check_that_hangs_holds_nothing_up);
}
