/* A snapshot of how long things took. The buckets are the same for every histogram and in every release: four for each
 * doubling, from 256 ns to about 14 minutes. Every function is safe on any thread. */
#ifndef SPRY_HISTOGRAM_H
#define SPRY_HISTOGRAM_H

#include <spry/base.h>

G_BEGIN_DECLS

#define SPRY_HISTOGRAM_BUCKETS 128

/* {0} is empty. */
typedef struct {
    uint64_t count;
    double sum_ns; /* A busy queue would overflow an integer within a year. */
    uint64_t max_ns;
    uint64_t buckets[SPRY_HISTOGRAM_BUCKETS]; /* Each counts the times above the bound of the last, up to its own. */
} SpryHistogram;

/* The longest time that `bucket` counts, in nanoseconds; for the last one, UINT64_MAX. */
SPRY_API uint64_t spry_histogram_bound(size_t bucket);

/* Estimates the nanoseconds that `percent` (0 to 100) of the times did not exceed. The estimate is in the bucket of the
 * true figure, and a bucket spans at most 25%. 0 for an empty histogram. */
SPRY_API uint64_t spry_histogram_percentile(const SpryHistogram *histogram, double percent);

G_END_DECLS

#endif
