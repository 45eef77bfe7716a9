#include "cli/latency.h"

enum {
    STEPS = 1 << CLI_LATENCY_STEP_BITS,
};

static size_t bucket_of(SpryTime time) {
    uint64_t ns = (uint64_t)time;
    if (ns < STEPS)
        return ns;
    size_t shift = 63 - (size_t)__builtin_clzll(ns) - CLI_LATENCY_STEP_BITS;
    return shift * STEPS + (ns >> shift);
}

static SpryTime end_of(size_t bucket) {
    if (bucket < STEPS)
        return (SpryTime)bucket;
    return (SpryTime)(((uint64_t)(bucket % STEPS + STEPS + 1) << (bucket / STEPS - 1)) - 1);
}

void cli_latency_record(CliLatency *latency, SpryTime time) {
    time = MAX(time, 0);
    latency->least = latency->count++ ? MIN(latency->least, time) : time;
    latency->most = MAX(latency->most, time);
    latency->sum += (double)time;
    latency->buckets[bucket_of(time)]++;
}

SpryTime cli_latency_quantile(const CliLatency *latency, unsigned thousandths) {
    uint64_t rank = (latency->count * thousandths + 999) / 1000;
    size_t bucket = bucket_of(latency->least);
    for (uint64_t seen = latency->buckets[bucket]; seen < rank;)
        seen += latency->buckets[++bucket];
    return MIN(end_of(bucket), latency->most);
}

uint64_t cli_latency_count_until(const CliLatency *latency, SpryTime time) {
    uint64_t count = 0;
    for (size_t bucket = 0, last = bucket_of(time); bucket <= last; bucket++)
        count += latency->buckets[bucket];
    return count;
}
