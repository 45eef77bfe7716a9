/* Recycled memory for messages and arenas.
 *
 * One thread often allocates what another frees, and malloc then trims and faults the same pages in again for each
 * message. So freed blocks wait in caches of bounded size: a small one for each core, whose lock is hardly ever
 * contended, and behind those one that all share. */
#ifndef SPRY_BASE_BLOCK_H
#define SPRY_BASE_BLOCK_H

#include "base/checker.h"
#include "base/hint.h"
#include "base/private.h"

#include <spry/value.h>

/* Under a memory checker nothing is recycled or rounded up, so that it sees every overrun and late use. */
#define SPRY_EXACT_ALLOCATIONS SPRY_UNLIKELY(spry_has_checker)

typedef struct SpryBlock SpryBlock;
struct SpryBlock {
    SpryBlock *next; /* Its owner's, as are `len` and `start`. */
    size_t len;
    size_t capacity;
    uint32_t start; /* Of the bytes that are still to be sent. */
    uint32_t slack; /* See spry_block_begin_slack. */
    _Alignas(16) uint8_t data[];
};

static inline bool spry_block_holds(const SpryBlock *block, SpryBytes bytes) {
    size_t offset = (uintptr_t)bytes.data - (uintptr_t)block->data;
    return offset < block->capacity && bytes.len <= block->capacity - offset;
}

/* An empty block of at least `capacity` bytes, or NULL if memory has run out. */
SpryBlock *spry_block_new(size_t capacity);

/* Gives a block that is too large to recycle more room, by moving its pages and not its bytes. Returns it, or NULL if
 * that cannot be done, with `block` left as it was. */
SpryBlock *spry_block_extend(SpryBlock *block, size_t capacity);

/* A recycled block has pages from its earlier use, which no budget counts while it is only filled to `len`. If a peer
 * can make that last, say so: beyond a small allowance for all such blocks, those pages are given back. */
void spry_block_begin_slack(SpryBlock *block, size_t len);
/* It is full now. Freeing it does the same. */
void spry_block_end_slack(SpryBlock *block);

/* Frees `block` and those that follow it. Accepts NULL. */
SPRY_PRIVATE void spry_block_free(SpryBlock *block);

/* Empties the cache of the sizes that nobody has asked for since the last call. */
void spry_block_free_unused(void);

#endif
