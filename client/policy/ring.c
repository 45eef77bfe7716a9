#include "client/policy/ring.h"

#include <stdlib.h>

enum {
    POINTS_PER_SERVER = 128, /* A server's share of the keys then strays by about 9%. */
};

/* FNV-1a, whose high bits alone would hardly differ between similar keys. */
uint64_t spry_ring_hash(SpryBytes bytes) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < bytes.len; i++)
        hash = (hash ^ bytes.data[i]) * UINT64_C(0x100000001b3);
    return spry_scramble(hash) | 1;
}

static int compare_points(const void *a, const void *b) {
    const SpryRingPoint *one = a, *other = b;
    return (one->place > other->place) - (one->place < other->place);
}

void spry_ring_build(SpryRing *ring, const GPtrArray *candidates) {
    if (!candidates->len)
        return;
    ring->points = g_new(SpryRingPoint, (size_t)candidates->len * POINTS_PER_SERVER);
    for (guint i = 0; i < candidates->len; i++) {
        SpryCandidate *each = candidates->pdata[i];
        for (uint64_t point = 0; point < POINTS_PER_SERVER; point++)
            ring->points[ring->count++] = (SpryRingPoint){ spry_scramble(each->id + point * SPRY_GOLDEN_RATIO), each };
    }
    qsort(ring->points, ring->count, sizeof *ring->points, compare_points);
}

void spry_ring_clear(SpryRing *ring) {
    g_free(ring->points);
    *ring = (SpryRing){ 0 };
}

size_t spry_ring_find(const SpryRing *ring, uint64_t key_hash) {
    size_t low = 0, high = ring->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ring->points[middle].place < key_hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
