/* Random spread for a policy's delays, so that clients do not act in step. The same seed gives the same delays. */
#ifndef SPRY_CLIENT_POLICY_JITTER_H
#define SPRY_CLIENT_POLICY_JITTER_H

#include "base/clock.h"

typedef struct {
    uint64_t state; /* Any seed will do. */
} SpryJitter;

/* Between a half and the whole of `time`. */
static inline SpryTime spry_jitter(SpryJitter *jitter, SpryTime time) {
    uint64_t random = jitter->state += UINT64_C(0x9e3779b97f4a7c15);
    random = (random ^ random >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 16;
    return time - (SpryTime)(random % (uint64_t)(time / 2 + 1));
}

#endif
