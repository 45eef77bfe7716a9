/* A count that one thread at a time writes, and any thread may read. So it takes no locked instruction. */
#ifndef SPRY_BASE_COUNTER_H
#define SPRY_BASE_COUNTER_H

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint64_t SpryCounter;

static inline void spry_count(SpryCounter *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount, memory_order_release);
}

/* The same for a level, which also falls. */
static inline void spry_adjust(atomic_uint *level, int change) {
    atomic_store_explicit(level, atomic_load_explicit(level, memory_order_relaxed) + (unsigned)change,
                          memory_order_release);
}

#endif
