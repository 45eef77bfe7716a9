/* Fills histograms. One thread at a time records in each, and any thread may merge it meanwhile: every access is a
 * relaxed atomic one, which costs no more than a plain one. */
#ifndef SPRY_BASE_HISTOGRAM_H
#define SPRY_BASE_HISTOGRAM_H

#include "base/clock.h"

#include <spry/histogram.h>

enum {
    SPRY_HISTOGRAM_FIRST_BOUND = 256,
    SPRY_HISTOGRAM_STEP_BITS = 2,
    SPRY_HISTOGRAM_STEPS = 1 << SPRY_HISTOGRAM_STEP_BITS, /* Buckets for each doubling. */
    SPRY_HISTOGRAM_PARTS = 32,                            /* Of each bucket, in a fine histogram. */
};

/* Counts the steps up to `ns`, which is at least the first bound. The bounds are round numbers and count in their own
 * buckets, so this looks at one less. */
static inline size_t spry_histogram_place(uint64_t ns) {
    size_t shift = 63 - (size_t)__builtin_clzll(ns - 1) - SPRY_HISTOGRAM_STEP_BITS;
    return shift * SPRY_HISTOGRAM_STEPS + ((ns - 1) >> shift);
}

static inline size_t spry_histogram_bucket(uint64_t ns) {
    size_t bucket =
        spry_histogram_place(MAX(ns, SPRY_HISTOGRAM_FIRST_BOUND)) - spry_histogram_place(SPRY_HISTOGRAM_FIRST_BOUND);
    return MIN(bucket, SPRY_HISTOGRAM_BUCKETS - 1);
}

/* A negative time counts as zero. */
static inline void spry_histogram_record(SpryHistogram *histogram, SpryTime time) {
    time = MAX(time, 0);
    uint64_t *bucket = &histogram->buckets[spry_histogram_bucket((uint64_t)time)];
    double sum = histogram->sum_ns + (double)time;
    __atomic_store(&histogram->sum_ns, &sum, __ATOMIC_RELAXED);
    if (G_UNLIKELY((uint64_t)time > histogram->max_ns))
        __atomic_store_n(&histogram->max_ns, (uint64_t)time, __ATOMIC_RELAXED);
    __atomic_store_n(&histogram->count, histogram->count + 1, __ATOMIC_RELAXED);
    __atomic_store_n(bucket, *bucket + 1, __ATOMIC_RELAXED);
}

/* Adds `from` to `into`, which is the caller's alone. The count grows by exactly what the buckets do. */
void spry_histogram_merge(SpryHistogram *into, const SpryHistogram *from);

/* A histogram whose buckets are divided into equal parts, each of which spans under 1%. For one thread; {0} is empty.
 */
typedef struct {
    SpryHistogram whole;
    uint64_t min_ns;
    uint64_t parts[SPRY_HISTOGRAM_BUCKETS][SPRY_HISTOGRAM_PARTS];
} SpryFineHistogram;

void spry_fine_histogram_record(SpryFineHistogram *histogram, SpryTime time);

/* The time that so many thousandths of the times did not exceed, rounded up to its part's end or to the longest. */
SpryTime spry_fine_histogram_quantile(const SpryFineHistogram *histogram, unsigned thousandths);

/* How many of the times are in parts up to that of `time`. */
uint64_t spry_fine_histogram_count_until(const SpryFineHistogram *histogram, SpryTime time);

#endif
