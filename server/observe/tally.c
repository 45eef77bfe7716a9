#include "server/observe/tally.h"

const char *spry_overload_name(SpryOverload overload) {
    static const char *const names[SPRY_OVERLOAD_COUNT] = {
        "pool_full", "over_share", "too_late", "caller_left", "memory", "deferred", "handler",
    };
    return names[overload];
}

static void on_probe(SpryJob *job) {
    SpryTally *tally = SPRY_CONTAINER_OF(job, SpryTally, probe);
    spry_histogram_record(&tally->lag, spry_now() - tally->probed_at);
    tally->probed_at = 0;
}

void spry_tally_probe(SpryTally *tally, SpryLoop *loop, SpryTime now) {
    if (tally->probed_at)
        return;
    tally->probed_at = now;
    spry_loop_post(loop, &tally->probe);
}

void spry_tally_init(SpryTally *tally, uint32_t method_count, SpryTime worker_limit) {
    *tally = (SpryTally){
        .methods = g_malloc0_n(method_count, sizeof *tally->methods),
        .method_count = method_count,
        .worker_limit = worker_limit,
        .roll.lock = PTHREAD_MUTEX_INITIALIZER,
        .probe.run = on_probe,
    };
}

void spry_tally_clear(SpryTally *tally) {
    for (uint32_t i = 0; i < tally->method_count; i++)
        g_free(atomic_load(&tally->methods[i]));
    g_free((void *)tally->methods);
}

SpryMethodTally *spry_tally_add_method(SpryTally *tally, const SpryRoute *route) {
    SpryMethodTally *method = g_new0(SpryMethodTally, 1);
    atomic_store(&tally->methods[route->index], method);
    return method;
}

void spry_tally_hold(SpryTally *tally, const SpryCall *call, bool is_inline, SpryTime held) {
    SpryHoldSample *longest = is_inline ? &tally->loop_hold : &tally->worker_hold;
    SpryCallSample sample;
    pthread_mutex_lock(&tally->roll.lock);
    if (held > longest->time && tally->roll.sample(call, spry_now(), &sample))
        *longest = (SpryHoldSample){ sample.name, held, sample };
    pthread_mutex_unlock(&tally->roll.lock);
}

SpryHoldSample spry_tally_take_hold(SpryTally *tally, bool is_inline) {
    SpryHoldSample *longest = is_inline ? &tally->loop_hold : &tally->worker_hold;
    pthread_mutex_lock(&tally->roll.lock);
    SpryHoldSample taken = *longest;
    longest->time = 0;
    pthread_mutex_unlock(&tally->roll.lock);
    return taken;
}
