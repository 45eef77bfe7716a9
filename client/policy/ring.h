/* Policy: which servers a key belongs to, by consistent hashing.
 *
 * Each server has many points on a circle, placed by its address alone. A key belongs to the server of the next point,
 * and failing that to those of the following ones. A change of the hashes would move every key of a mixed fleet of
 * clients, so a test pins them. */
#ifndef SPRY_CLIENT_POLICY_RING_H
#define SPRY_CLIENT_POLICY_RING_H

#include "client/policy/candidate.h"

typedef struct {
    uint64_t place;
    SpryCandidate *owner;
} SpryRingPoint;

/* All zero is empty. */
typedef struct {
    SpryRingPoint *points; /* In order. */
    size_t count;
} SpryRing;

/* Of a key or an address. Never 0. */
uint64_t spry_ring_hash(SpryBytes bytes);

/* It must be empty, and borrows the candidates until it is cleared. */
void spry_ring_build(SpryRing *ring, const GPtrArray *candidates);
void spry_ring_clear(SpryRing *ring);

/* The number of the key's first point. */
size_t spry_ring_find(const SpryRing *ring, uint64_t key_hash);

/* The numbers go on round the circle. */
static inline SpryCandidate *spry_ring_owner(const SpryRing *ring, size_t point) {
    return ring->points[point % ring->count].owner;
}

#endif
