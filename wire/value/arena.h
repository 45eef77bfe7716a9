/* The arena's layout, so that a call can embed one and the decoder can allocate inline. */
#ifndef SPRY_WIRE_VALUE_ARENA_H
#define SPRY_WIRE_VALUE_ARENA_H

#include "base/block.h"
#include "base/hint.h"
#include "base/private.h"
#include "wire/value/registry.h"

#include <spry/value.h>

enum {
    SPRY_ARENA_ALIGNMENT = 8,
};

/* Counts an arena's memory. */
typedef struct SpryMeter SpryMeter;
struct SpryMeter {
    bool (*charge)(SpryMeter *meter, size_t size); /* Before the arena grows. It may refuse. */
    /* Optional. For the indexes of its values, which any thread that searches may make. */
    void (*note_index)(SpryMeter *meter, long long change);
};

/* {0} is an empty arena. */
struct SpryArena {
    uint8_t *at;
    size_t left;
    size_t next_block; /* The least capacity of the next block. */
    SpryBlock *blocks;
    SpryMeter *meter;      /* Optional. */
    SpryListing *listings; /* The newest. An arena that has any also has blocks. */
};

/* An arena that uses up an aligned array of its owner's first. */
#define SPRY_ARENA_IN(array) ((SpryArena){ .at = (array), .left = SPRY_EXACT_ALLOCATIONS ? 0 : sizeof(array) })

SPRY_PRIVATE void *spry_arena_take_from_new_block(SpryArena *arena, size_t size);

static inline size_t spry_arena_round(size_t size) {
    return (size + SPRY_ARENA_ALIGNMENT - 1) & ~(size_t)(SPRY_ARENA_ALIGNMENT - 1);
}

/* Takes the `size` bytes at `at`, which the caller may have filled already. Rounded up, they are within `left`. */
static inline void *spry_arena_advance(SpryArena *arena, size_t size) {
    void *memory = arena->at;
    arena->at += spry_arena_round(size);
    arena->left -= spry_arena_round(size);
    return memory;
}

/* Uninitialised memory, or NULL if it has run out. `size` is above zero and below SIZE_MAX / 2. */
static inline void *spry_arena_take(SpryArena *arena, size_t size) {
    size_t rounded = spry_arena_round(size);
    if (SPRY_UNLIKELY(rounded > arena->left))
        return spry_arena_take_from_new_block(arena, SPRY_EXACT_ALLOCATIONS ? size : rounded);
    return spry_arena_advance(arena, size);
}

/* Takes `size` zeroed bytes that start with a SpryListing, which is in the registry under `key` until the arena is
 * cleared. NULL if memory has run out. */
void *spry_arena_list(SpryArena *arena, size_t size, uint64_t key);

/* The arena will free `block` and those that follow it. */
void spry_arena_adopt(SpryArena *arena, SpryBlock *block);

#endif
