/* Policy: whether a blocked caller polls for its reply before it sleeps.
 *
 * A server on the same host can answer in less time than it takes to sleep and be woken. A slower one is not worth the
 * CPU, nor is one that needs this core to answer. So each spin in vain doubles the calls that then go without one. */
#ifndef SPRY_CLIENT_POLICY_SPIN_H
#define SPRY_CLIENT_POLICY_SPIN_H

#include "base/clock.h"

#define SPRY_SPIN_TIME (SPRY_MS / 20)

enum {
    SPRY_SPIN_MISS_COST = 8, /* In hits. */
    SPRY_SPIN_MOST_DOUBLINGS = 10,
};

/* It starts as all zero. */
typedef struct {
    unsigned debt;  /* What the misses have cost, less the hits since. */
    unsigned pause; /* In calls. */
} SprySpin;

/* For each call. If it is true, the next follows. */
static inline bool spry_spin_is_due(SprySpin *spin) {
    if (!spin->pause)
        return true;
    spin->pause--;
    return false;
}

static inline void spry_spin_on_end(SprySpin *spin, bool has_hit) {
    if (has_hit) {
        spin->debt -= spin->debt > 0;
    } else {
        spin->debt = MIN(spin->debt + SPRY_SPIN_MISS_COST, SPRY_SPIN_MOST_DOUBLINGS * SPRY_SPIN_MISS_COST);
        spin->pause = 1U << spin->debt / SPRY_SPIN_MISS_COST;
    }
}

#endif
