#include "base/reclaim.h"

#include "base/block.h"

#include <malloc.h>
#include <stdatomic.h>

enum {
    LEAST_FALL = 4 << 20,
};

static atomic_size_t in_use;
static atomic_size_t interval_peak;
static atomic_size_t peak; /* Since malloc was last asked. */
static _Atomic SpryTime next_look;

void spry_note_allocated(size_t bytes) {
    size_t level = atomic_fetch_add(&in_use, bytes) + bytes, highest = interval_peak;
    while (level > highest && !atomic_compare_exchange_weak(&interval_peak, &highest, level))
        continue;
}

void spry_note_freed(size_t bytes) {
    atomic_fetch_sub(&in_use, bytes);
}

bool spry_reclaim_memory(SpryTime now) {
    SpryTime due = next_look;
    if (now < due || !atomic_compare_exchange_strong(&next_look, &due, now + SPRY_RECLAIM_INTERVAL))
        return false;
    spry_block_free_unused();
    size_t recent = atomic_exchange(&interval_peak, in_use), highest = MAX(peak, recent);
    bool has_fallen = highest - recent >= MAX(highest / 4, (size_t)LEAST_FALL);
    peak = has_fallen ? recent : highest;
    if (has_fallen)
        malloc_trim(0);
    return has_fallen;
}
