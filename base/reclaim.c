#include "base/reclaim.h"

#include "base/block.h"

#include <malloc.h>
#include <stdatomic.h>

enum {
    LEAST_FALL = 4 << 20,
};

static atomic_size_t peak; /* Since malloc was last asked. */
static _Atomic SpryTime next_look;

bool spry_reclaim_memory(SpryTime now) {
    SpryTime due = next_look;
    if (now < due || !atomic_compare_exchange_strong(&next_look, &due, now + SPRY_RECLAIM_INTERVAL))
        return false;
    spry_block_free_unused();
    size_t recent = spry_footprint_take_peak(), highest = MAX(peak, recent);
    bool has_fallen = highest - recent >= MAX(highest / 4, (size_t)LEAST_FALL);
    peak = has_fallen ? recent : highest;
    if (has_fallen)
        malloc_trim(0);
    return has_fallen;
}
