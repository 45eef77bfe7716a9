#include "server/admin/calls.h"

#include "base/log.h"

#include <inttypes.h>
#include <spry/metrics.h>

enum {
    MOST_LISTED = 1000, /* The thread that builds the table also answers health checks. */
};

typedef struct {
    GString *text;
    size_t count;
} Table;

static void add_row(const SpryCallStats *call, void *data) {
    Table *table = data;
    if (++table->count > MOST_LISTED)
        return;
    char service[128], method[128];
    g_string_append_printf(table->text, "%" PRIu64 "\t%s\t%s\t%d\t%s\t%s.%s\n", call->age_ns / SPRY_MS,
                           spry_call_state_name(call->state), call->has_timed_out ? "yes" : "no", call->thread_id,
                           call->peer, spry_printable(service, sizeof service, call->service, strlen(call->service)),
                           spry_printable(method, sizeof method, call->method, strlen(call->method)));
}

char *spry_calls_table(SpryServer *server) {
    Table table = { .text = g_string_new("age_ms\tstate\ttimed_out\tthread_id\tpeer\tmethod\n") };
    spry_server_call_stats(server, add_row, &table);
    if (table.count > MOST_LISTED)
        g_string_append_printf(table.text, "# and %zu younger\n", table.count - MOST_LISTED);
    return g_string_free(table.text, false);
}
