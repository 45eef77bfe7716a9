#include "cli/load/latency.h"

#include "base/scale.h"

static size_t bucket_of(SpryTime time) {
    return spry_scale_bucket(CLI_LATENCY_STEP_BITS, (uint64_t)time);
}

void cli_latency_record(CliLatency *latency, SpryTime time) {
    time = MAX(time, 0);
    latency->least = latency->count++ ? MIN(latency->least, time) : time;
    latency->most = MAX(latency->most, time);
    latency->sum += (double)time;
    latency->buckets[bucket_of(time)]++;
}

SpryTime cli_latency_quantile(const CliLatency *latency, unsigned thousandths) {
    uint64_t whole_rank = (latency->count * thousandths + 999) / 1000;
    double rank = (double)MAX(whole_rank, 1);
    size_t bucket = spry_scale_find(latency->buckets, CLI_LATENCY_BUCKETS, &rank);
    return (SpryTime)MIN(spry_scale_end(CLI_LATENCY_STEP_BITS, bucket), (uint64_t)latency->most);
}

uint64_t cli_latency_count_until(const CliLatency *latency, SpryTime time) {
    uint64_t count = 0;
    for (size_t bucket = 0, last = bucket_of(time); bucket <= last; bucket++)
        count += latency->buckets[bucket];
    return count;
}
