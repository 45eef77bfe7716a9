#include "server/observe/sampler.h"

#include "net/loop/loops.h"
#include "pool/calls.h"
#include "pool/pool.h"
#include "pool/registry.h"
#include "server/observe/runners.h"

static SpryMethodName name_of(const SpryRoute *route) {
    return (SpryMethodName){ route->service->name, route->method->name };
}

static void add_tally(SpryMethodSample *method, const SpryMethodTally *tally) {
    uint64_t *lost = method->outcomes.lost;
    method->outcomes.served += tally->ended[SPRY_RESULT_OK] + tally->ended[SPRY_RESULT_THROWN];
    lost[SPRY_CAUSE_POOL_FULL] += tally->overloads[SPRY_OVERLOAD_POOL_FULL];
    lost[SPRY_CAUSE_OVER_SHARE] += tally->overloads[SPRY_OVERLOAD_OVER_SHARE];
    lost[SPRY_CAUSE_TOO_LATE] += tally->overloads[SPRY_OVERLOAD_TOO_LATE];
    lost[SPRY_CAUSE_CALLER_LEFT] += tally->overloads[SPRY_OVERLOAD_CALLER_LEFT];
    lost[SPRY_CAUSE_MEMORY] += tally->overloads[SPRY_OVERLOAD_MEMORY];
    lost[SPRY_CAUSE_DEFERRED] += tally->overloads[SPRY_OVERLOAD_DEFERRED];
    lost[SPRY_CAUSE_HANDLER] += tally->overloads[SPRY_OVERLOAD_HANDLER];
    lost[SPRY_CAUSE_QUEUE_TIMEOUT] += tally->ended[SPRY_RESULT_QUEUE_TIMEOUT];
    lost[SPRY_CAUSE_TIMEOUT] += tally->ended[SPRY_RESULT_TIMEOUT];
    lost[SPRY_CAUSE_FAILED] += tally->ended[SPRY_RESULT_FAILED];
    lost[SPRY_CAUSE_REFUSED] += tally->ended[SPRY_RESULT_REFUSED];
    lost[SPRY_CAUSE_BAD_REQUEST] += tally->ended[SPRY_RESULT_BAD_REQUEST];
    lost[SPRY_CAUSE_NO_HANDLER] += tally->ended[SPRY_RESULT_UNKNOWN_METHOD];
}

static void sample_methods(SprySample *sample, const SpryStats *stats, GPtrArray *pools, const SpryRunning *running) {
    GArray *methods = g_array_new(false, false, sizeof(SpryMethodSample));
    for (guint i = 0; i < stats->config->router.by_index->len; i++) {
        const SpryRoute *route = spry_router_at(&stats->config->router, i);
        SpryMethodSample method = {
            i, name_of(route), .pool = SPRY_NO_POOL, .running = running[i].threads, .deferred = route->load->deferred,
        };
        bool was_called = false;
        for (uint32_t loop = 0; loop < stats->config->settings.io_threads; loop++) {
            const SpryMethodTally *tally = stats->tallies[loop].methods[i];
            if (tally) {
                add_tally(&method, tally);
                was_called = true;
            }
        }
        if (!was_called)
            continue;
        g_ptr_array_find(pools, route->pool, &method.pool);
        g_array_append_val(methods, method);
    }
    sample->method_count = methods->len;
    sample->methods = (void *)g_array_free(methods, false);
}

static SpryHeldBackSample sample_held_back(const SpryRouter *router, SpryPool *pool) {
    SpryHeldBack held = spry_pool_held_back(pool);
    SpryHeldBackSample sample = { .at = 0 };
    for (guint i = 0; held.method && i < router->by_index->len; i++) {
        if (&spry_router_at(router, i)->load->share == held.method) { /* Or else it is another server's. */
            sample = (SpryHeldBackSample){ name_of(spry_router_at(router, i)), .at = held.at };
            g_strlcpy(sample.host, held.host.name, sizeof sample.host);
        }
    }
    return sample;
}

static SpryPoolSample sample_pool(const SpryStats *stats, SpryPool *pool) {
    SpryPoolStats now = SPRY_POOL_STATS;
    spry_pool_stats(pool, &now);
    bool awaits_context = now.queued && spry_pool_has_context(pool); /* Its thread is busy, if not with a task. */
    return (SpryPoolSample){
        .name = pool == stats->config->settings.pool ? NULL : spry_pool_label(pool),
        .busy = awaits_context ? 1 : now.active,
        .threads = now.threads,
        .max_threads = now.max_threads,
        .queued = now.queued,
        .finished = now.completed,
        .rejected = now.rejected,
        .wait_ns = now.queue_wait.sum_ns,
        .run_ns = now.run_time.sum_ns,
        .held_back = sample_held_back(&stats->config->router, pool),
    };
}

/* The handler may have returned since its thread was seen. */
static SpryCallSample find_running_call(const SpryStats *stats, const SpryRoute *route, SpryRunning running) {
    g_autoptr(GArray) calls = spry_stats_list_calls(stats, spry_now(), running.longest);
    for (guint i = 0; i < calls->len; i++) {
        const SpryCallSample *call = &g_array_index(calls, SpryCallSample, i);
        if (call->route == route->index && call->thread_id == running.thread_id
            && call->state == SPRY_CALL_STATE_RUNNING)
            return *call;
    }
    return (SpryCallSample){ .age = 0 };
}

/* Of the inline handlers or of the others: those that are running, and those that have ended since the last look. */
static SpryHoldSample longest_hold(SpryStats *stats, const SpryRunning *running, bool is_inline) {
    SpryHoldSample longest = { .time = 0 };
    const SpryRoute *holder = NULL;
    for (guint i = 0; i < stats->config->router.by_index->len; i++) {
        const SpryRoute *route = spry_router_at(&stats->config->router, i);
        if (route->is_inline == is_inline && running[i].longest > longest.time
            && spry_tally_is_hold(&stats->tallies[0], route, running[i].longest)) {
            holder = route;
            longest = (SpryHoldSample){ .by = name_of(route), .time = running[i].longest };
        }
    }
    if (holder)
        longest.call = find_running_call(stats, holder, running[holder->index]);
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        SpryHoldSample ended = spry_tally_take_hold(&stats->tallies[i], is_inline);
        if (ended.time > longest.time)
            longest = ended;
    }
    return longest;
}

/* Returns the longest that a loop has left its last probe waiting. */
static SpryTime probe_loops(SpryStats *stats, SpryTime now) {
    SpryTime longest = 0;
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        SpryTime stall = spry_tally_stall(&stats->tallies[i], now);
        longest = MAX(longest, stall);
        spry_tally_probe(&stats->tallies[i], stats->config->settings.loops->loops[i], now);
    }
    return longest;
}

SprySample spry_sample_take(SpryStats *stats, GPtrArray *pools, SpryTime now) {
    g_autofree SpryRunning *running = spry_runners_survey(&stats->config->router);
    SprySample sample = {
        .pools = g_new(SpryPoolSample, pools->len),
        .pool_count = pools->len,
        .refused_connections = stats->refused,
        .loop = longest_hold(stats, running, true),
        .worker = longest_hold(stats, running, false),
    };
    sample_methods(&sample, stats, pools, running);
    for (guint i = 0; i < pools->len; i++)
        sample.pools[i] = sample_pool(stats, pools->pdata[i]);
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        sample.nameless.lost[SPRY_CAUSE_UNDECLARED] += stats->tallies[i].unknown_calls;
        sample.nameless.lost[SPRY_CAUSE_TOO_LARGE] += stats->tallies[i].dropped_too_large;
        sample.out_of_buffers += stats->tallies[i].out_of_buffers;
    }
    SpryTime stall = probe_loops(stats, now);
    if (!sample.loop.time && stall >= SPRY_STALL)
        sample.loop.time = stall;
    return sample;
}
