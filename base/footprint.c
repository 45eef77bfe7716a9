#include "base/footprint.h"

#include <stdatomic.h>

static atomic_size_t in_use, peak;

void spry_note_allocated(size_t bytes) {
    size_t level = atomic_fetch_add(&in_use, bytes) + bytes, highest = peak;
    while (level > highest && !atomic_compare_exchange_weak(&peak, &highest, level))
        continue;
}

void spry_note_freed(size_t bytes) {
    atomic_fetch_sub(&in_use, bytes);
}

size_t spry_footprint_take_peak(void) {
    return atomic_exchange(&peak, in_use);
}
