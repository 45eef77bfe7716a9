/* Adds up what the loops have counted. */
#include "pool/registry.h"
#include "server/call/runners.h"
#include "server/server.h"

#include <spry/metrics.h>

G_STATIC_ASSERT(SPRY_RESULT_COUNT <= SPRY_RESULT_SLOTS);

static uint64_t oneway_calls(const SpryRouter *router, const SpryTally *tally) {
    uint64_t calls = 0;
    for (guint i = 0; i < router->by_index->len; i++) {
        const SpryMethodTally *method = tally->methods[i];
        if (method && spry_router_at(router, i)->method->flags & SPRY_METHOD_ONEWAY)
            calls += method->received;
    }
    return calls;
}

void spry_server_stats(SpryServer *server, SpryServerStats *stats) {
    g_return_if_fail(server && server->started && stats && stats->size >= sizeof stats->size);
    SpryServerStats sum = {
        .size = stats->size,
        .connections = server->connections,
        .accepted = server->acceptor.accepted,
        .refused = server->acceptor.refused,
    };
    SpryTime now = spry_now();
    for (uint32_t i = 0; i < server->settings.io_threads; i++) {
        const SpryTally *tally = &server->shards[i].tally;
        sum.dropped_garbage += tally->dropped_garbage;
        sum.dropped_too_large += tally->dropped_too_large;
        sum.dropped_stalled += tally->dropped_stalled;
        sum.dropped_idle += tally->dropped_idle;
        sum.received_bytes += tally->received_bytes;
        sum.sent_bytes += tally->sent_bytes;
        sum.buffered_bytes += tally->buffered_bytes;
        sum.oneway_calls += oneway_calls(&server->router, tally);
        sum.unknown_calls += tally->unknown_calls;
        uint64_t stall = (uint64_t)spry_tally_stall(tally, now);
        sum.loop_stall_ns = MAX(sum.loop_stall_ns, stall);
        spry_histogram_merge(&sum.loop_lag, &tally->lag);
    }
    memcpy(stats, &sum, MIN(sum.size, sizeof sum));
}

/* Ends are read before beginnings, so that there never seem to be more of them. */
static void add_method(SpryMethodStats *sum, const SpryMethodTally *method) {
    for (size_t result = 0; result < SPRY_RESULT_COUNT; result++) {
        uint64_t ended = method->ended[result];
        sum->calls[result] += ended;
        sum->in_flight -= ended;
    }
    sum->in_flight += method->received;
    spry_histogram_merge(&sum->queue_wait, &method->queue_wait);
    spry_histogram_merge(&sum->handler_time, &method->handler_time);
}

void spry_server_method_stats(SpryServer *server, void (*visit)(const SpryMethodStats *stats, void *data), void *data) {
    g_return_if_fail(server && server->started && visit);
    g_autofree SpryRunning *running = spry_runners_survey(&server->router);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < server->router.by_index->len; i++) {
        const SpryRoute *route = spry_router_at(&server->router, i);
        if (route->pool && !g_hash_table_contains(labels, route->pool))
            g_hash_table_insert(labels, route->pool, spry_pool_label(route->pool));
        SpryMethodStats sum = {
            .service = route->service->name,
            .method = route->method->name,
            .pool = g_hash_table_lookup(labels, route->pool),
            .running = running[i].threads,
        };
        for (uint32_t shard = 0; shard < server->settings.io_threads; shard++) {
            const SpryMethodTally *method = server->shards[shard].tally.methods[i];
            if (method)
                add_method(&sum, method);
        }
        visit(&sum, data);
    }
}
