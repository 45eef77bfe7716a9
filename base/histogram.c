#include "base/histogram.h"

uint64_t spry_histogram_bound(size_t bucket) {
    if (bucket >= SPRY_HISTOGRAM_BUCKETS - 1)
        return UINT64_MAX;
    uint64_t steps = SPRY_HISTOGRAM_STEPS + bucket % SPRY_HISTOGRAM_STEPS;
    return steps << (SPRY_HISTOGRAM_FIRST_BITS - SPRY_HISTOGRAM_STEP_BITS + bucket / SPRY_HISTOGRAM_STEPS);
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
    for (size_t i = 0; i < SPRY_HISTOGRAM_BUCKETS; i++) {
        double count = (double)histogram->buckets[i];
        if (rank <= count) {
            uint64_t low = i ? spry_histogram_bound(i - 1) + 1 : 0;
            uint64_t high = CLAMP(histogram->max_ns, low, spry_histogram_bound(i));
            return high - (uint64_t)((double)(high - low) * (1 - rank / count));
        }
        rank -= count;
    }
    return histogram->max_ns;
}
