/* Random spread for a policy's delays, so that clients do not act in step. The same seed gives the same delays. */
#ifndef SPRY_CLIENT_POLICY_JITTER_H
#define SPRY_CLIENT_POLICY_JITTER_H

#include "base/clock.h"

#define SPRY_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint64_t state; /* Any seed will do. */
} SpryJitter;

/* Makes each bit of the result depend on every bit of `value`. */
static inline uint64_t spry_scramble(uint64_t value) {
    value = (value ^ value >> 32) * SPRY_GOLDEN_RATIO;
    value = (value ^ value >> 29) * SPRY_GOLDEN_RATIO;
    return value ^ value >> 32;
}

/* From 0 to `count` - 1. */
static inline uint64_t spry_random_below(SpryJitter *jitter, uint64_t count) {
    return spry_scramble(jitter->state += SPRY_GOLDEN_RATIO) % count;
}

/* Between a half and the whole of `time`. */
static inline SpryTime spry_jitter(SpryJitter *jitter, SpryTime time) {
    return time - (SpryTime)spry_random_below(jitter, (uint64_t)(time / 2 + 1));
}

#endif
