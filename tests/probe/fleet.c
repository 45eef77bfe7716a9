#include "tests/probe/fleet.h"

#include "tests/probe/results.h"

SpryClient *client_of_two(SpryClientOptions options, uint16_t first, uint16_t second) {
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u, 127.0.0.1:%u", first, second);
    return spry_client_new(address, &options, NULL);
}

typedef struct {
    uint16_t port;
    SpryBackendStats found;
} Search;

static void find_port(const SpryBackendStats *stats, void *data) {
    Search *search = data;
    if (g_ascii_strtoull(strrchr(stats->address, ':') + 1, NULL, 10) == search->port)
        search->found = *stats;
}

SpryBackendStats backend_on(SpryClient *client, uint16_t port) {
    Search search = { .port = port };
    spry_client_stats(client, find_port, &search);
    return search.found;
}

void add_times(SpryClient *client, int times) {
    g_autoptr(GError) error = NULL;
    while (times--)
        assert_ok(probe_add(client, NULL, 1, 2, NULL, &error), error);
}

void add_until_it_reaches(SpryClient *client, const Fixture *fixture) {
    for (unsigned before = fixture->added; fixture->added == before; sched_yield())
        add_times(client, 1);
}
