#include "base/histogram.h"

uint64_t spry_histogram_bound(size_t bucket) {
    if (bucket >= SPRY_HISTOGRAM_BUCKETS - 1)
        return UINT64_MAX;
    size_t place = spry_histogram_place(SPRY_HISTOGRAM_FIRST_BOUND) + bucket;
    return (uint64_t)(place % SPRY_HISTOGRAM_STEPS + SPRY_HISTOGRAM_STEPS + 1) << (place / SPRY_HISTOGRAM_STEPS - 1);
}

static uint64_t least_in(size_t bucket) {
    return bucket ? spry_histogram_bound(bucket - 1) + 1 : 0;
}

/* Which of `counts` holds the time of `*rank`, where the least has rank 1. `*rank` becomes its rank there. Returns
 * `len` if there are fewer times. */
static size_t find_rank(const uint64_t *counts, size_t len, double *rank) {
    size_t index = 0;
    while (index < len && (double)counts[index] < *rank)
        *rank -= (double)counts[index++];
    return index;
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
    size_t bucket = find_rank(histogram->buckets, SPRY_HISTOGRAM_BUCKETS, &rank);
    if (bucket == SPRY_HISTOGRAM_BUCKETS)
        return histogram->max_ns;
    uint64_t low = least_in(bucket);
    uint64_t high = CLAMP(histogram->max_ns, low, spry_histogram_bound(bucket));
    return high - (uint64_t)((double)(high - low) * (1 - rank / (double)histogram->buckets[bucket]));
}

static uint64_t part_width(size_t bucket) {
    return (spry_histogram_bound(bucket) - least_in(bucket)) / SPRY_HISTOGRAM_PARTS + 1;
}

static size_t part_of(size_t bucket, uint64_t ns) {
    return (ns - least_in(bucket)) / part_width(bucket);
}

void spry_fine_histogram_record(SpryFineHistogram *histogram, SpryTime time) {
    uint64_t ns = (uint64_t)MAX(time, 0);
    size_t bucket = spry_histogram_bucket(ns);
    histogram->min_ns = histogram->whole.count ? MIN(histogram->min_ns, ns) : ns;
    histogram->parts[bucket][part_of(bucket, ns)]++;
    spry_histogram_record(&histogram->whole, time);
}

SpryTime spry_fine_histogram_quantile(const SpryFineHistogram *histogram, unsigned thousandths) {
    uint64_t whole_rank = (histogram->whole.count * thousandths + 999) / 1000;
    double rank = (double)MAX(whole_rank, 1);
    size_t bucket = find_rank(histogram->whole.buckets, SPRY_HISTOGRAM_BUCKETS - 1, &rank);
    size_t part = find_rank(histogram->parts[bucket], SPRY_HISTOGRAM_PARTS - 1, &rank);
    return (SpryTime)MIN(least_in(bucket) + (part + 1) * part_width(bucket) - 1, histogram->whole.max_ns);
}

uint64_t spry_fine_histogram_count_until(const SpryFineHistogram *histogram, SpryTime time) {
    size_t last = spry_histogram_bucket((uint64_t)time);
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < last; bucket++)
        count += histogram->whole.buckets[bucket];
    for (size_t part = 0; part <= part_of(last, (uint64_t)time); part++)
        count += histogram->parts[last][part];
    return count;
}
