#include "base/histogram.h"

uint64_t spry_histogram_bound(size_t bucket) {
    if (bucket >= SPRY_HISTOGRAM_BUCKETS - 1)
        return UINT64_MAX;
    return spry_scale_end(SPRY_HISTOGRAM_STEP_BITS, spry_histogram_place(SPRY_HISTOGRAM_FIRST_BOUND) + bucket) + 1;
}

void spry_histogram_merge(SpryHistogram *into, const SpryHistogram *from) {
    for (size_t i = 0; i < SPRY_HISTOGRAM_BUCKETS; i++) {
        uint64_t count = __atomic_load_n(&from->buckets[i], __ATOMIC_RELAXED);
        into->buckets[i] += count;
        into->count += count;
    }
    double sum;
    __atomic_load(&from->sum_ns, &sum, __ATOMIC_RELAXED);
    into->sum_ns += sum;
    uint64_t max = __atomic_load_n(&from->max_ns, __ATOMIC_RELAXED);
    into->max_ns = MAX(into->max_ns, max);
}

/* Takes the times in a bucket to be evenly spread. */
uint64_t spry_histogram_percentile(const SpryHistogram *histogram, double percent) {
    g_return_val_if_fail(histogram && percent >= 0 && percent <= 100, 0);
    double rank = MAX((double)histogram->count * percent / 100, 1);
    size_t bucket = spry_scale_find(histogram->buckets, SPRY_HISTOGRAM_BUCKETS, &rank);
    if (bucket == SPRY_HISTOGRAM_BUCKETS)
        return histogram->max_ns;
    uint64_t low = bucket ? spry_histogram_bound(bucket - 1) + 1 : 0;
    uint64_t high = CLAMP(histogram->max_ns, low, spry_histogram_bound(bucket));
    return high - (uint64_t)((double)(high - low) * (1 - rank / (double)histogram->buckets[bucket]));
}
