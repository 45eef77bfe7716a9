/* Counts what a running call holds beside its request against the server's budget: its decoded values, what its handler
 * takes from its arena, the indexes of both, and its reply. For whoever has the call. */
#ifndef SPRY_SERVER_CALL_MEMORY_H
#define SPRY_SERVER_CALL_MEMORY_H

#include "server/observe/tally.h"
#include "server/policy/budget.h"
#include "wire/value/arena.h"

typedef enum {
    SPRY_MEMORY_IS_COUNTED, /* The handler's, or an inline oneway's. */
    SPRY_MEMORY_MAY_BE_REFUSED,
    SPRY_MEMORY_IS_AWAITED, /* A oneway's. */
    SPRY_MEMORY_WAS_REFUSED,
} SpryMemoryRule;

/* Where a loop's calls count. */
typedef struct {
    SpryBudget *budget;
    SpryTally *tally;
} SpryMemoryBooks;

/* Its owner sets `meter` to SPRY_CALL_METER, and `books`. */
typedef struct {
    SpryMeter meter;
    const SpryMemoryBooks *books;
    SpryMemoryRule rule;
    size_t held;
    size_t for_reply;     /* The part of that which was taken in advance. */
    atomic_llong indexed; /* Beside `held`. */
} SpryCallMemory;

bool spry_memory_charge(SpryMeter *meter, size_t size);
void spry_memory_note_index(SpryMeter *meter, long long change); /* Any thread. */
#define SPRY_CALL_METER ((SpryMeter){ spry_memory_charge, spry_memory_note_index })

static inline bool spry_memory_is_held(const SpryCallMemory *memory) {
    return memory->held || atomic_load_explicit(&memory->indexed, memory_order_relaxed);
}

/* Before the handler runs: takes as much as the method's replies usually need. */
bool spry_memory_expect_reply(SpryCallMemory *memory, SpryRouteLoad *load);
/* The reply has turned out to take `size` bytes, beside those that the request has lent it. */
void spry_memory_note_reply(SpryCallMemory *memory, SpryRouteLoad *load, size_t size);

/* On the loop, once the call is back. */
void spry_memory_release(SpryCallMemory *memory);

#endif
