/* Fills histograms. One thread at a time records in each, and any thread may merge it meanwhile: every access is a
 * relaxed atomic one, which costs no more than a plain one. */
#ifndef SPRY_BASE_HISTOGRAM_H
#define SPRY_BASE_HISTOGRAM_H

#include "base/clock.h"
#include "base/scale.h"

#include <spry/histogram.h>

enum {
    SPRY_HISTOGRAM_FIRST_BOUND = 256,
    SPRY_HISTOGRAM_STEP_BITS = 2,
    SPRY_HISTOGRAM_STEPS = 1 << SPRY_HISTOGRAM_STEP_BITS, /* Buckets for each doubling. */
};

/* The bounds are round numbers and count in their own buckets, so the scale is asked about one less. */
static inline size_t spry_histogram_place(uint64_t ns) {
    return spry_scale_bucket(SPRY_HISTOGRAM_STEP_BITS, ns - 1);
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

#endif
