/** @file
 * Snapshots of how long things took.
 *
 * The buckets are the same for every histogram and in every release. There are four for each doubling, from 256 ns to
 * about 14 minutes. Every function here is safe on any thread. */
#ifndef SPRY_HISTOGRAM_H
#define SPRY_HISTOGRAM_H

#include <spry/base.h>

G_BEGIN_DECLS

/** The number of buckets in a SpryHistogram. */
#define SPRY_HISTOGRAM_BUCKETS 128

/** A snapshot of many times. A zeroed histogram is empty. */
typedef struct {
    /** Counts the times. */
    uint64_t count;
    /** Holds the sum of the times. It is a double because a busy queue would overflow an integer within a year. */
    double sum_ns;
    /** Holds the longest time. */
    uint64_t max_ns;
    /** Each bucket counts the times above the previous bucket's bound, up to its own. */
    uint64_t buckets[SPRY_HISTOGRAM_BUCKETS];
} SpryHistogram;

/** Returns the longest time that `bucket` counts, in nanoseconds. For the last bucket it returns UINT64_MAX. */
SPRY_API uint64_t spry_histogram_bound(size_t bucket);

/** Estimates the nanoseconds that `percent` of the times did not exceed. `percent` is from 0 to 100. The estimate is in
 * the same bucket as the true figure, and a bucket spans at most 25%. It returns 0 for an empty histogram. */
SPRY_API uint64_t spry_histogram_percentile(const SpryHistogram *histogram, double percent);

G_END_DECLS

#endif
