#include "server/observe/stats.h"

#include "server/observe/log_file.h"

#include "pool/registry.h"
#include "server/observe/runners.h"

G_STATIC_ASSERT(SPRY_RESULT_COUNT <= SPRY_RESULT_SLOTS);

void spry_stats_init(SpryStats *stats, const SpryServerConfig *config) {
    *stats = (SpryStats){
        .config = config,
        .started_us = g_get_real_time(),
        .tallies = g_new(SpryTally, config->settings.io_threads),
    };
    for (uint32_t i = 0; i < config->settings.io_threads; i++)
        spry_tally_init(&stats->tallies[i], config->router.by_index->len,
                        spry_after(0, config->settings.slow_handler_ms));
}

void spry_stats_clear(SpryStats *stats) {
    for (uint32_t i = 0; stats->tallies && i < stats->config->settings.io_threads; i++)
        spry_tally_clear(&stats->tallies[i]);
    g_clear_pointer(&stats->tallies, g_free);
}

/* Ends are read before beginnings, here and below, so that there never seem to be more of them. */
uint64_t spry_stats_connections(const SpryStats *stats) {
    uint64_t closed = 0;
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++)
        closed += stats->tallies[i].closed;
    return stats->accepted - closed;
}

static uint64_t oneway_calls(const SpryRouter *router, const SpryTally *tally) {
    uint64_t calls = 0;
    for (guint i = 0; i < router->by_index->len; i++) {
        const SpryMethodTally *method = tally->methods[i];
        if (method && spry_router_at(router, i)->method->flags & SPRY_METHOD_ONEWAY)
            calls += method->received;
    }
    return calls;
}

SpryServerStats spry_stats_of_server(const SpryStats *stats) {
    SpryServerStats sum = {
        .connections = spry_stats_connections(stats),
        .accepted = stats->accepted,
        .refused = stats->refused,
        .access_log_dropped = spry_log_file_dropped(stats->config->access_log),
    };
    SpryTime now = spry_now();
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        const SpryTally *tally = &stats->tallies[i];
        sum.dropped_garbage += tally->dropped_garbage;
        sum.dropped_too_large += tally->dropped_too_large;
        sum.dropped_stalled += tally->dropped_stalled;
        sum.dropped_idle += tally->dropped_idle;
        sum.received_bytes += tally->received_bytes;
        sum.sent_bytes += tally->sent_bytes;
        sum.buffered_bytes += tally->buffered_bytes + (uint64_t)tally->working_bytes;
        sum.oneway_calls += oneway_calls(&stats->config->router, tally);
        sum.unknown_calls += tally->unknown_calls;
        uint64_t stall = (uint64_t)spry_tally_stall(tally, now);
        sum.loop_stall_ns = MAX(sum.loop_stall_ns, stall);
        spry_histogram_merge(&sum.loop_lag, &tally->lag);
    }
    return sum;
}

static void add_method(SpryMethodStats *sum, const SpryMethodTally *method) {
    for (size_t result = 0; result < SPRY_RESULT_COUNT; result++) {
        uint64_t ended = method->ended[result];
        sum->calls[result] += ended;
        sum->in_flight -= ended;
    }
    sum->in_flight += method->received;
    sum->overloaded_pool_full += method->overloads[SPRY_OVERLOAD_POOL_FULL];
    sum->overloaded_over_share += method->overloads[SPRY_OVERLOAD_OVER_SHARE];
    sum->overloaded_too_late += method->overloads[SPRY_OVERLOAD_TOO_LATE];
    sum->overloaded_caller_left += method->overloads[SPRY_OVERLOAD_CALLER_LEFT];
    sum->overloaded_memory += method->overloads[SPRY_OVERLOAD_MEMORY];
    sum->overloaded_deferred += method->overloads[SPRY_OVERLOAD_DEFERRED];
    sum->overloaded_handler += method->overloads[SPRY_OVERLOAD_HANDLER];
    spry_histogram_merge(&sum->queue_wait, &method->queue_wait);
    spry_histogram_merge(&sum->handler_time, &method->handler_time);
}

void spry_stats_of_methods(const SpryStats *stats, void (*visit)(const SpryMethodStats *stats, void *data),
                           void *data) {
    g_autofree SpryRunning *running = spry_runners_survey(&stats->config->router);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < stats->config->router.by_index->len; i++) {
        const SpryRoute *route = spry_router_at(&stats->config->router, i);
        if (route->pool && !g_hash_table_contains(labels, route->pool))
            g_hash_table_insert(labels, route->pool, spry_pool_label(route->pool));
        SpryMethodStats sum = {
            .service = route->service->name,
            .method = route->method->name,
            .pool = g_hash_table_lookup(labels, route->pool),
            .running = running[i].threads,
            .deferred = route->load->deferred,
        };
        for (uint32_t shard = 0; shard < stats->config->settings.io_threads; shard++) {
            const SpryMethodTally *method = stats->tallies[shard].methods[i];
            if (method)
                add_method(&sum, method);
        }
        visit(&sum, data);
    }
}

static int oldest_first(const void *a, const void *b) {
    SpryTime left = ((const SpryCallSample *)a)->age, right = ((const SpryCallSample *)b)->age;
    return (left < right) - (left > right);
}

GArray *spry_stats_list_calls(const SpryStats *stats, SpryTime now, SpryTime least_age) {
    GArray *calls = g_array_new(false, false, sizeof(SpryCallSample));
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++)
        spry_roll_read(&stats->tallies[i].roll, now, least_age, calls);
    g_array_sort(calls, oldest_first);
    return calls;
}

void spry_stats_of_calls(const SpryStats *stats, void (*visit)(const SpryCallStats *stats, void *data), void *data) {
    g_autoptr(GArray) calls = spry_stats_list_calls(stats, spry_now(), 0);
    for (guint i = 0; i < calls->len; i++) {
        const SpryCallSample *call = &g_array_index(calls, SpryCallSample, i);
        visit(&(SpryCallStats){ call->name.service, call->name.method, call->peer, (uint64_t)call->age, call->state,
                                call->thread_id, call->has_timed_out },
              data);
    }
}

const char *spry_call_state_name(SpryCallState state) {
    static const char *const names[] = { "queued", "running", "deferred", "answered" };
    g_return_val_if_fail((unsigned)state < G_N_ELEMENTS(names), NULL);
    return names[state];
}
