#include "wire/value/arena.h"

#include <stdio.h>

enum {
    LARGEST_STEP = 1 << 20,
};

void spry_arena_adopt(SpryArena *arena, SpryBlock *block) {
    while (block) {
        SpryBlock *next = block->next;
        block->next = arena->blocks;
        arena->blocks = block;
        block = next;
    }
}

void *spry_arena_take_from_new_block(SpryArena *arena, size_t size) {
    size_t capacity = SPRY_EXACT_ALLOCATIONS ? size : MAX(size, arena->next_block);
    SpryBlock *block = !arena->meter || arena->meter->charge(arena->meter, capacity) ? spry_block_new(capacity) : NULL;
    if (!block)
        return NULL;
    spry_arena_adopt(arena, block);
    arena->next_block = MIN(2 * block->capacity, LARGEST_STEP);
    if (block->capacity - size > arena->left) {
        arena->at = block->data + size;
        arena->left = block->capacity - size;
    }
    return block->data;
}

void *spry_arena_list(SpryArena *arena, size_t size, uint64_t key) {
    SpryListing *listing =
        arena->blocks ? spry_arena_take(arena, size) : spry_arena_take_from_new_block(arena, spry_arena_round(size));
    if (!listing)
        return NULL;
    memset(listing, 0, size);
    listing->key = key;
    listing->older = arena->listings;
    spry_registry_add(listing);
    return arena->listings = listing;
}

SpryArena *spry_arena_new(void) {
    return g_new0(SpryArena, 1);
}

void *spry_arena_alloc(SpryArena *arena, size_t count, size_t size) {
    size_t total;
    if (!g_size_checked_mul(&total, count, size) || total >= SIZE_MAX / 2)
        return NULL;
    void *memory = spry_arena_take(arena, MAX(total, 1));
    return memory ? memset(memory, 0, total) : NULL;
}

/* Most text fits what is left of the block, and is formatted only once. */
SpryStr spry_str_printf(SpryArena *arena, const char *format, ...) {
    g_return_val_if_fail(arena && format, (SpryStr){ 0 });
    size_t room = MIN(arena->left, (size_t)LARGEST_STEP) / SPRY_ARENA_ALIGNMENT * SPRY_ARENA_ALIGNMENT;
    va_list args;
    va_start(args, format);
    int len = vsnprintf((char *)arena->at, room, format, args);
    va_end(args);
    if (len >= 0 && (size_t)len < room)
        return (SpryStr){ spry_arena_advance(arena, (size_t)len + 1), (size_t)len };

    char *text = len < 0 ? NULL : spry_arena_take(arena, (size_t)len + 1);
    if (!text)
        return (SpryStr){ 0 };
    va_start(args, format);
    vsnprintf(text, (size_t)len + 1, format, args);
    va_end(args);
    return (SpryStr){ text, (size_t)len };
}

void spry_arena_clear(SpryArena *arena) {
    if (arena->listings)
        spry_registry_end(arena->listings);
    spry_block_free(arena->blocks);
    *arena = (SpryArena){ .meter = arena->meter };
}

void spry_arena_free(SpryArena *arena) {
    if (!arena)
        return;
    spry_arena_clear(arena);
    g_free(arena);
}
