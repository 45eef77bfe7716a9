#include "server/observe/diagnosis.h"

#include "base/log.h"

#include <inttypes.h>

enum {
    MOST_NAMED_CALLS = 3,
};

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

static void append_call_facts(GString *text, const SpryCallSample *call) {
    if (!*call->peer)
        return;
    g_string_append_printf(text, " (from %s, ", call->peer);
    append_time(text, call->age);
    g_string_append_printf(text, " old, %s", spry_call_state_name(call->state));
    if (call->thread_id)
        g_string_append_printf(text, " on thread %d", call->thread_id);
    g_string_append(text, call->has_timed_out ? ", timed out)" : ")");
}

void spry_describe_calls(const GArray *calls, GString *text) {
    for (guint i = 0; i < calls->len && i < MOST_NAMED_CALLS; i++) {
        const SpryCallSample *call = &g_array_index(calls, SpryCallSample, i);
        append_method(g_string_append(text, i ? ", " : ": "), call->name);
        append_call_facts(text, call);
    }
    if (calls->len > MOST_NAMED_CALLS)
        g_string_append_printf(text, ", and %u more", calls->len - MOST_NAMED_CALLS);
}

void spry_describe_forgotten(const SpryCallSample *oldest, size_t others, GString *text) {
    append_method(g_string_append(text, "forgotten call: "), oldest->name);
    append_call_facts(g_string_append(text, " still awaits its answer"), oldest);
    if (others)
        g_string_append_printf(text, ", and so %s %zu more", others == 1 ? "does" : "do", others);
}

/* A limit that was lowered holds only once the handlers over it have returned. */
static void append_workers(GString *text, uint32_t count, uint32_t of, uint32_t busy) {
    bool has_limit = of != SPRY_UNLIMITED && busy <= of, is_one = (has_limit ? of : count) == 1;
    g_string_append_printf(text, "%u ", count);
    if (has_limit)
        g_string_append_printf(text, "of %u ", of);
    g_string_append(text, is_one ? "worker " : "workers ");
    if (busy > of)
        g_string_append_printf(text, "(the pool is shrinking to %u) ", of);
    g_string_append(text, is_one || count == 1 ? "is " : "are ");
}

static void append_loss(GString *text, const SpryLossVitals *loss) {
    static const char *const causes[SPRY_CAUSE_COUNT] = {
        [SPRY_CAUSE_POOL_FULL] = "were rejected because the pool was full",
        [SPRY_CAUSE_OVER_SHARE] = "were rejected as over their share of the pool",
        [SPRY_CAUSE_TOO_LATE] = "were shed because their callers would not have waited",
        [SPRY_CAUSE_CALLER_LEFT] = "were not run because their callers had left",
        [SPRY_CAUSE_QUEUE_TIMEOUT] = "timed out in the queue",
        [SPRY_CAUSE_MEMORY] = "were rejected for --max-buffered",
        [SPRY_CAUSE_DEFERRED] = "were rejected for --max-deferred",
        [SPRY_CAUSE_HANDLER] = "were refused by their handler",
        [SPRY_CAUSE_TIMEOUT] = "timed out before they were answered",
        [SPRY_CAUSE_FAILED] = "failed with an undeclared error",
        [SPRY_CAUSE_REFUSED] = "were refused by an interceptor",
        [SPRY_CAUSE_BAD_REQUEST] = "were bad requests that could not be decoded",
        [SPRY_CAUSE_NO_HANDLER] = "found no handler",
        [SPRY_CAUSE_UNDECLARED] = "named a method that no service declares",
        [SPRY_CAUSE_TOO_LARGE] = "were over --max-message",
    };
    double percent = 100.0 / (double)loss->ended, others = percent * (double)(loss->lost - loss->by_cause);
    g_string_append_printf(text, "%.0f%% of ", MAX(percent * (double)loss->by_cause, 1));
    if (loss->method.method)
        append_method(g_string_append(text, "the calls to "), loss->method);
    else
        g_string_append(text, "all calls");
    g_string_append_printf(text, " %s (%" PRIu64 " of %" PRIu64 ")", causes[loss->cause], loss->by_cause, loss->ended);
    if (others >= 1)
        g_string_append_printf(text, ", and %.0f%% were lost in other ways", others);
    if (loss->other_methods)
        g_string_append_printf(text, "; %zu more %s losing calls", loss->other_methods,
                               loss->other_methods == 1 ? "method is" : "methods are");
}

static void append_held_back(GString *text, const SpryHeldBackSample *held) {
    if (!held->method.method)
        return;
    append_method(g_string_append(text, "; calls to "), held->method);
    if (*held->host)
        append_name(g_string_append(text, " from "), held->host);
    g_string_append(text, " are held back to leave room for others");
}

static void append_wait_share(GString *text, double wait_ns, double run_ns) {
    g_string_append_printf(text, ", and %.0f%% of latency is queue wait", 100 * wait_ns / MAX(wait_ns + run_ns, 1));
}

void spry_describe_stall(const SpryHoldSample *loop, GString *text) {
    g_string_append(text, "IO loop stalled: ");
    if (loop->by.method) {
        append_method(g_string_append(text, "the inline handler of "), loop->by);
        append_time(g_string_append(text, " has held it for "), loop->time);
        append_call_facts(text, &loop->call);
    } else {
        append_time(g_string_append(text, "it has kept a job waiting for "), loop->time);
    }
}

static void describe_pool(const SpryPoolVitals *pool, GString *text) {
    append_name(text, pool->name ? pool->name : "worker");
    g_string_append(text, " pool saturated: ");
    if (pool->fullness == SPRY_POOL_FULL_IN_BURSTS || !pool->busy) {
        g_string_append(text, "it fills in bursts");
    } else if (pool->in_busiest) {
        append_workers(text, pool->in_busiest, pool->workers, pool->busy);
        append_method(g_string_append(text, "in "), pool->busiest);
    } else {
        append_workers(text, pool->busy, pool->workers, pool->busy);
        g_string_append(text, "busy");
    }
    if (pool->finished)
        append_wait_share(text, pool->wait_ns, pool->run_ns);
    else
        g_string_append(text, ", and no call is finishing");
    append_held_back(text, &pool->held_back);
    if (pool->rejected && !pool->loss.lost)
        g_string_append(text, "; calls are being rejected");
}

void spry_describe_saturation(const SpryPoolVitals *pool, GString *text) {
    describe_pool(pool, text);
    if (pool->loss.lost)
        append_loss(g_string_append(text, "; "), &pool->loss);
}

static void describe_pile(const SpryPileVitals *pile, GString *text) {
    g_string_append_printf(text, "deferred calls piling up: %" PRIu64 " to ", pile->waiting);
    append_method(text, pile->method);
    g_string_append_printf(text, " await their answers, and %" PRIu64 " got one in the last 2 s", pile->answered);
}

void spry_describe_slow_handler(const SpryHoldSample *worker, GString *text) {
    append_method(g_string_append(text, "slow handler: "), worker->by);
    append_time(g_string_append(text, " has held a worker for "), worker->time);
    append_call_facts(text, &worker->call);
}

static uint64_t kept_from_running(const SpryPoolVitals *pool) {
    return pool->queued + MAX(pool->rejected, pool->loss.lost);
}

/* Of several, the one that keeps the most calls from running. */
static const SpryPoolVitals *most_saturated(const SpryVitals *vitals) {
    const SpryPoolVitals *worst = NULL;
    for (size_t i = 0; i < vitals->pool_count; i++) {
        const SpryPoolVitals *pool = &vitals->pools[i];
        if (pool->fullness != SPRY_POOL_HAS_ROOM && (!worst || kept_from_running(pool) > kept_from_running(worst)))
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
    append_workers(text, (uint32_t)busy, (uint32_t)MIN(workers, SPRY_UNLIMITED), (uint32_t)busy);
    g_string_append(text, "busy");
    if (finished && wait_ns >= (double)finished * SPRY_MS) /* Waking a worker is most of a quick call, and no news. */
        append_wait_share(text, wait_ns, run_ns);
}

/* Leaves out the loss, which goes with any condition. */
static SpryCondition describe_condition(const SpryVitals *vitals, GString *text) {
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
        describe_pool(saturated, text);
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
    if (vitals->pile.method.method) {
        describe_pile(&vitals->pile, text);
        return SPRY_CONDITION_DEFERRED_CALLS;
    }
    if (vitals->loss.lost && !vitals->loss_age) {
        g_string_append(text, "calls failing");
        return SPRY_CONDITION_CALLS_FAILING;
    }
    describe_clear(vitals, text);
    return SPRY_CONDITION_CLEAR;
}

SpryCondition spry_diagnose(const SpryVitals *vitals, GString *text) {
    SpryCondition condition = describe_condition(vitals, text);
    if (!vitals->loss.lost)
        return condition;
    g_string_append(text, condition == SPRY_CONDITION_CALLS_FAILING ? ": " : "; ");
    if (vitals->loss_age)
        g_string_append_printf(text, "%" PRId64 " s ago, ", vitals->loss_age / SPRY_SECOND);
    append_loss(text, &vitals->loss);
    return condition;
}
