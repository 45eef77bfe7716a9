/* bench-fleet: one call at a time to a fleet in this process, whose servers answer a call in 100 after 100 times as
 * long. Every server is another spelling of the path of one socket, so that a fleet of any size is cheap. */
#include "measure.h"
#include "probe.h"

#include <spry/spry.h>
#include <unistd.h>

typedef struct {
    uint64_t sent, connections;
} Totals;

static void block(SpryCall *call, int32_t micros) {
    if (micros)
        g_usleep((gulong)micros * (g_random_int_range(0, 100) ? 1 : 100));
    probe_block_reply(call, micros);
}

static char *list_servers(const char *folder, unsigned count) {
    GString *list = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        g_string_append_printf(list, "%sunix:%s/", i ? "," : "", folder);
        for (unsigned bits = i; bits; bits /= 2)
            g_string_append(list, bits % 2 ? "./" : "/");
        g_string_append_c(list, 's');
    }
    return g_string_free(list, false);
}

static void add_up(const SpryBackendStats *stats, void *data) {
    Totals *totals = data;
    totals->sent += stats->sent;
    totals->connections += stats->connections;
}

static int compare_times(const void *a, const void *b) {
    double one = *(const double *)a, other = *(const double *)b;
    return (one > other) - (one < other);
}

static void measure(SpryClient *client, const SpryCallOptions *options, int32_t micros, size_t calls) {
    g_autofree double *times = g_new(double, calls);
    for (size_t i = 0; i < calls; i++) {
        double start = now();
        require(probe_block(client, options, micros, NULL, NULL), "a call failed");
        times[i] = (now() - start) * 1000;
    }
    qsort(times, calls, sizeof *times, compare_times);
    Totals totals = { 0 };
    spry_client_stats(client, add_up, &totals);
    printf("p50_ms=%.3f p999_ms=%.3f requests_per_call=%.4f connections=%" G_GUINT64_FORMAT "\n", times[calls / 2],
           times[calls * 999 / 1000], (double)totals.sent / (double)calls, totals.connections);
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: plain|hedged SERVERS HANDLER_MICROSECONDS CALLS");
    unsigned servers = (unsigned)g_ascii_strtoull(argv[2], NULL, 10);
    size_t calls = g_ascii_strtoull(argv[4], NULL, 10);
    g_autofree char *folder = servers && calls ? g_dir_make_tmp("spry-XXXXXX", NULL) : NULL;
    require(folder, "it takes a server, a call and a temporary folder");
    g_autofree char *path = g_build_filename(folder, "s", NULL), *list = list_servers(folder, servers);
    SpryServer *server = spry_server_new(&SPRY_SERVER_OPTIONS(.unix_path = path), NULL);
    require(server && spry_server_add(server, probe_service_new(&(ProbeHandlers){ .block = block }, NULL), NULL)
                && spry_server_start(server, NULL),
            "cannot serve");

    SpryClient *client = spry_client_new(list, NULL, NULL);
    uint32_t hedge_after_ms = g_str_equal(argv[1], "hedged") ? SPRY_HEDGE_P95 : 0;
    measure(client, &SPRY_CALL_OPTIONS(.idempotent = true, .hedge_after_ms = hedge_after_ms),
            (int32_t)g_ascii_strtoll(argv[3], NULL, 10), calls);
    spry_client_free(client);
    spry_server_free(server);
    rmdir(folder);
    return EXIT_SUCCESS;
}
