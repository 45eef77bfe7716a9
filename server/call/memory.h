/* Counts what a running call holds beside its request against the server's budget: its decoded values, what its handler
 * takes from its arena, and its reply. For whoever has the call. */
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

/* Its owner sets `meter.charge` to spry_memory_charge, and `books`. */
typedef struct {
    SpryMeter meter;
    const SpryMemoryBooks *books;
    SpryMemoryRule rule;
    size_t held;
    size_t for_reply; /* The part of that which was taken in advance. */
} SpryCallMemory;

bool spry_memory_charge(SpryMeter *meter, size_t size);

/* Before the handler runs: takes as much as the method's replies usually need. */
bool spry_memory_expect_reply(SpryCallMemory *memory, SpryRouteLoad *load);
/* The reply has turned out to take `size` bytes, beside those that the request has lent it. */
void spry_memory_note_reply(SpryCallMemory *memory, SpryRouteLoad *load, size_t size);

/* On the loop, once the call is back. */
void spry_memory_release(SpryCallMemory *memory);

#endif
