/* The buckets of every histogram. Each doubling is divided into 2 to the power `step_bits` equal ones, so a bucket's
 * width is a bounded share of its values. The smallest values have one each. */
#ifndef SPRY_BASE_SCALE_H
#define SPRY_BASE_SCALE_H

#include <spry/base.h>

static inline size_t spry_scale_bucket(unsigned step_bits, uint64_t value) {
    size_t shift = 63 - (size_t)__builtin_clzll(value | UINT64_C(1) << step_bits) - step_bits;
    return (shift << step_bits) + (value >> shift);
}

/* The largest value in `bucket`. */
static inline uint64_t spry_scale_end(unsigned step_bits, size_t bucket) {
    size_t steps = (size_t)1 << step_bits;
    return bucket < steps ? bucket : ((uint64_t)(bucket % steps + steps + 1) << (bucket / steps - 1)) - 1;
}

/* The bucket that holds the value of `*rank`, where the least has rank 1. `*rank` becomes its rank within that bucket.
 * Returns `len` if there are fewer values. */
static inline size_t spry_scale_find(const uint64_t *counts, size_t len, double *rank) {
    size_t bucket = 0;
    for (; bucket<len && * rank>(double) counts[bucket]; bucket++)
        *rank -= (double)counts[bucket];
    return bucket;
}

#endif
