#include "server/observe/forgotten.h"

#include "server/observe/diagnosis.h"

#define BETWEEN_LOOKS SPRY_SECOND
#define BETWEEN_WARNINGS (10 * SPRY_SECOND)

/* A method whose answers often take long, as a long poll's do, is given longer. */
static SpryTime patience_for(const SpryStats *stats, uint32_t route, SpryTime least) {
    SpryHistogram times = { 0 };
    for (uint32_t loop = 0; loop < stats->config->settings.io_threads; loop++) {
        const SpryMethodTally *tally = stats->tallies[loop].methods[route];
        if (tally)
            spry_histogram_merge(&times, &tally->handler_time);
    }
    return MAX(least, 2 * (SpryTime)spry_histogram_percentile(&times, 99));
}

static bool has_deferred_calls(const SprySample *sample) {
    for (size_t i = 0; i < sample->method_count; i++)
        if (sample->methods[i].deferred)
            return true;
    return false;
}

char *spry_forgotten_look(SpryForgotten *forgotten, const SpryStats *stats, const SprySample *sample, SpryTime now) {
    SpryTime slow = spry_after(0, stats->config->settings.slow_handler_ms);
    if (now < forgotten->quiet_until || slow == SPRY_NEVER || !has_deferred_calls(sample))
        return NULL;
    forgotten->quiet_until = now + BETWEEN_LOOKS;

    g_autoptr(GArray) calls = spry_stats_list_calls(stats, now, slow);
    SpryTime *patience = g_new0(SpryTime, stats->config->router.by_index->len);
    const SpryCallSample *oldest = NULL;
    size_t count = 0;
    for (guint i = 0; i < calls->len; i++) {
        const SpryCallSample *call = &g_array_index(calls, SpryCallSample, i);
        if (!patience[call->route])
            patience[call->route] = patience_for(stats, call->route, slow);
        SpryTime due_at = now - call->age + call->waited + patience[call->route];
        if (call->state == SPRY_CALL_STATE_DEFERRED && due_at > forgotten->warned_at && due_at <= now && !count++)
            oldest = call;
    }
    g_free(patience);
    if (!oldest)
        return NULL;
    *forgotten = (SpryForgotten){ now, now + BETWEEN_WARNINGS };
    GString *text = g_string_new(NULL);
    spry_describe_forgotten(oldest, count - 1, text);
    return g_string_free(text, false);
}
