/* Real servers that fail or own keys, and what the client's metrics say of them. */
#include "base/metrics.h"
#include "tests/probe/fleet.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#include <unistd.h>

enum {
    FULL = -1,
};

typedef enum {
    FAILS,
    THROWS,
    IS_FULL,
} Ailment;

static Ailment ailment;
static atomic_bool is_cured;

static void ailing_add(SpryCall *call, int64_t a, int64_t b) {
    if (is_cured)
        probe_add_reply(call, a + b);
    else if (ailment == FAILS)
        (fixture_handlers.fail)(call);
    else
        probe_add_reply(call, FULL);
}

static void accept_always(SpryCall *call, int32_t code G_GNUC_UNUSED) {
    probe_refuse_reply(call);
}

static void refuse_until_cured(SpryCall *call, int32_t code) {
    (is_cured ? accept_always : fixture_handlers.refuse)(call, code);
}

static Fixture *serve(bool is_ailing) {
    ProbeHandlers handlers = fixture_handlers;
    handlers.add = is_ailing ? ailing_add : handlers.add;
    handlers.refuse = is_ailing ? refuse_until_cured : accept_always;
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    return fixture;
}

static bool goes_well(SpryClient *client) {
    int64_t sum = 0;
    if (ailment == THROWS)
        return probe_refuse(client, NULL, 1, NULL);
    return probe_add(client, NULL, 1, 2, &sum, NULL) && sum != FULL;
}

static char *read_metrics(void) {
    SpryMetrics *metrics = spry_metrics_new();
    spry_metrics_collect(metrics);
    return spry_metrics_finish(metrics);
}

static bool is_full(const char *method, const void *result, const GError *thrown, void *data G_GNUC_UNUSED) {
    return thrown || (g_str_equal(method, "add") && *(const int64_t *)result == FULL);
}

static const struct {
    Ailment ailment;
    bool is_told, is_ejected;
} cases[] = {
    { FAILS, false, true },    { THROWS, false, false }, { THROWS, true, true },
    { IS_FULL, false, false }, { IS_FULL, true, true },
};

START_TEST(server_whose_calls_fail_is_ejected_and_probed_back) {
    ailment = cases[_i].ailment;
    is_cured = false;
    g_autoptr(Fixture) sick = serve(true), sound = serve(false);
    g_autoptr(SpryClient) client =
        client_of_two(SPRY_CLIENT_OPTIONS(.is_failure = cases[_i].is_told ? is_full : NULL), sick->port, sound->port);
    SpryBackendStats stats = { 0 };
    uint64_t bad = 0;
    for (; !stats.is_failing && stats.sent < 100; stats = backend_on(client, sick->port))
        bad += !goes_well(client);
    ck_assert_uint_eq(bad, stats.sent);
    ck_assert_int_eq(stats.ejection, cases[_i].is_ejected ? SPRY_EJECTION_FAILURES : SPRY_EJECTION_NONE);
    ck_assert_uint_eq(stats.failed, cases[_i].is_ejected ? stats.sent : 0);
    g_autofree char *metrics = read_metrics();
    g_autofree char *line = g_strdup_printf(":%u\",reason=\"failures\"} %d\n", sick->port, cases[_i].is_ejected);
    ck_assert(strstr(metrics, line));

    is_cured = true;
    for (; backend_on(client, sick->port).is_failing; g_usleep(10000))
        ck_assert(goes_well(client));
    ck_assert_uint_eq(backend_on(client, sound->port).ejections, 0);
}
END_TEST

START_TEST(clients_agree_on_the_server_of_a_key) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE();
    g_autoptr(SpryClient) one = client_of_two(SPRY_CLIENT_OPTIONS(), a->port, b->port);
    g_autoptr(SpryClient) other = client_of_two(SPRY_CLIENT_OPTIONS(), b->port, a->port);
    unsigned keys_of_a = 0;
    for (uint8_t user = 0; user < 64; user++) {
        a->added = 0;
        SpryCallOptions options = SPRY_CALL_OPTIONS(.key = { &user, sizeof user });
        for (int i = 0; i < 4; i++)
            ck_assert(probe_add(i % 2 ? one : other, &options, 1, 2, NULL, NULL));
        ck_assert_uint_eq(a->added % 4, 0);
        keys_of_a += a->added / 4;
    }
    ck_assert(keys_of_a > 0 && keys_of_a < 64);
}
END_TEST

typedef struct {
    unsigned servers, connections;
} Totals;

static void add_up(const SpryBackendStats *stats, void *data) {
    Totals *totals = data;
    totals->servers++;
    totals->connections += stats->connections;
}

static Totals totals_of(SpryClient *client) {
    Totals totals = { 0 };
    spry_client_stats(client, add_up, &totals);
    return totals;
}

/* Each is another spelling of the path of one socket. */
START_TEST(large_fleet_takes_few_connections_and_short_labels) {
    g_autofree char *folder = g_dir_make_tmp("spry-XXXXXX", NULL);
    g_autofree char *host = g_strdup_printf("unix:%s/s", folder);
    Fixture *fixture = SERVE(.unix_path = host + strlen("unix:"));
    g_autoptr(GString) list = g_string_new(host);
    for (unsigned i = 1; i < 1000; i++) {
        g_string_append_printf(list, ",unix:%s/", folder);
        for (unsigned bits = i; bits; bits /= 2)
            g_string_append(list, bits % 2 ? "./" : "/");
        g_string_append_c(list, 's');
    }
    g_autoptr(SpryClient) client = spry_client_new(list->str, NULL, NULL);
    add_times(client, 3000);
    ck_assert_uint_eq(totals_of(client).servers, 1000);
    ck_assert_uint_le(totals_of(client).connections, 20);
    g_autofree char *metrics = read_metrics();
    ck_assert(strstr(metrics, "/s and 999 more\""));
    ck_assert_uint_le(strlen(metrics), 8 << 20);

    ck_assert(spry_client_set_servers(client, host, NULL));
    while (totals_of(client).servers > 1)
        sched_yield();
    fixture_free(fixture);
    rmdir(folder);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, server_whose_calls_fail_is_ejected_and_probed_back, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, clients_agree_on_the_server_of_a_key);
    tcase_add_test(tests, large_fleet_takes_few_connections_and_short_labels);
}
