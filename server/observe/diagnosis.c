#include "server/observe/diagnosis.h"

#include "base/log.h"

#include <inttypes.h>

static void append_name(GString *text, const char *name) {
    char shown[128];
    g_string_append(text, spry_printable(shown, sizeof shown, name, strlen(name)));
}

static void append_method(GString *text, SpryMethodName name) {
    append_name(text, name.service);
    append_name(g_string_append_c(text, '.'), name.method);
}

static void append_time(GString *text, SpryTime time) {
    SpryTime ms = time / SPRY_MS;
    if (ms < 1000)
        g_string_append_printf(text, "%" PRId64 " ms", ms);
    else
        g_string_append_printf(text, "%" PRId64 ".%" PRId64 " s", ms / 1000, ms % 1000 / 100);
}

static void append_workers(GString *text, uint32_t count, uint32_t of) {
    g_string_append_printf(text, "%u ", count);
    if (of != SPRY_UNLIMITED)
        g_string_append_printf(text, "of %u ", of);
    bool is_one = (of == SPRY_UNLIMITED ? count : of) == 1;
    g_string_append_printf(text, "%s %s ", is_one ? "worker" : "workers", is_one || count == 1 ? "is" : "are");
}

static void append_wait_share(GString *text, double wait_ns, double run_ns) {
    g_string_append_printf(text, ", and %.0f%% of latency is queue wait", 100 * wait_ns / MAX(wait_ns + run_ns, 1));
}

void spry_describe_stall(const SpryHoldVitals *loop, GString *text) {
    g_string_append(text, "IO loop stalled: ");
    if (loop->by.method) {
        append_method(g_string_append(text, "the inline handler of "), loop->by);
        append_time(g_string_append(text, " has held it for "), loop->time);
    } else {
        append_time(g_string_append(text, "it has kept a job waiting for "), loop->time);
    }
}

void spry_describe_saturation(const SpryPoolVitals *pool, GString *text) {
    append_name(text, pool->name ? pool->name : "worker");
    g_string_append(text, " pool saturated: ");
    if (pool->in_busiest) {
        append_workers(text, pool->in_busiest, pool->workers);
        append_method(g_string_append(text, "in "), pool->busiest);
    } else if (pool->busy) {
        append_workers(text, pool->busy, pool->workers);
        g_string_append(text, "busy");
    } else {
        g_string_append(text, "it fills in bursts and is idle between them");
    }
    if (pool->finished)
        append_wait_share(text, pool->wait_ns, pool->run_ns);
    else
        g_string_append(text, ", and no call is finishing");
    if (pool->rejected)
        g_string_append(text, "; calls are being rejected");
}

void spry_describe_slow_handler(const SpryHoldVitals *worker, GString *text) {
    append_method(g_string_append(text, "slow handler: "), worker->by);
    append_time(g_string_append(text, " has held a worker for "), worker->time);
}

/* Of several, the one that keeps the most calls from running. */
static const SpryPoolVitals *most_saturated(const SpryVitals *vitals) {
    const SpryPoolVitals *worst = NULL;
    for (size_t i = 0; i < vitals->pool_count; i++) {
        const SpryPoolVitals *pool = &vitals->pools[i];
        if (pool->is_saturated && (!worst || pool->queued + pool->rejected > worst->queued + worst->rejected))
            worst = pool;
    }
    return worst;
}

static void describe_clear(const SpryVitals *vitals, GString *text) {
    uint64_t busy = 0, workers = 0, finished = 0;
    double wait_ns = 0, run_ns = 0;
    for (size_t i = 0; i < vitals->pool_count; i++) {
        busy += vitals->pools[i].busy;
        workers += vitals->pools[i].workers;
        finished += vitals->pools[i].finished;
        wait_ns += vitals->pools[i].wait_ns;
        run_ns += vitals->pools[i].run_ns;
    }
    g_string_append(text, "no bottleneck: ");
    if (!vitals->pool_count) {
        g_string_append(text, "the IO loops are keeping up");
        return;
    }
    append_workers(text, (uint32_t)busy, (uint32_t)MIN(workers, SPRY_UNLIMITED));
    g_string_append(text, "busy");
    if (finished && wait_ns >= (double)finished * SPRY_MS) /* Waking a worker is most of a quick call, and no news. */
        append_wait_share(text, wait_ns, run_ns);
}

SpryCondition spry_diagnose(const SpryVitals *vitals, GString *text) {
    const SpryPoolVitals *saturated = most_saturated(vitals);
    if (vitals->is_draining) {
        g_string_append(text, "draining: the server has been told to stop");
        return SPRY_CONDITION_DRAINING;
    }
    if (vitals->loop.time) {
        spry_describe_stall(&vitals->loop, text);
        return SPRY_CONDITION_LOOP_STALLED;
    }
    if (saturated) {
        spry_describe_saturation(saturated, text);
        return SPRY_CONDITION_POOL_SATURATED;
    }
    if (vitals->worker.time) {
        spry_describe_slow_handler(&vitals->worker, text);
        return SPRY_CONDITION_SLOW_HANDLER;
    }
    if (vitals->is_short_of_buffers || vitals->refused_connections) {
        g_string_append(text, vitals->is_short_of_buffers ? "at a limit: calls are being rejected for --max-buffered"
                                                          : "at a limit: connections are being refused for "
                                                            "--max-connections");
        return SPRY_CONDITION_AT_LIMIT;
    }
    describe_clear(vitals, text);
    return SPRY_CONDITION_CLEAR;
}
