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

void spry_tally_hold(SpryTally *tally, const SpryRoute *route, SpryTime held) {
    _Atomic SpryHold *longest = route->is_inline ? &tally->loop_hold : &tally->worker_hold;
    SpryHold hold = { route->index, (uint32_t)MIN(held / SPRY_MS, UINT32_MAX) }, before = *longest;
    if (hold.ms > before.ms)
        *longest = hold;
}
