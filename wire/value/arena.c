#include "wire/value/arena.h"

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

void spry_arena_clear(SpryArena *arena) {
    spry_block_free(arena->blocks);
    *arena = (SpryArena){ .meter = arena->meter };
}

void spry_arena_free(SpryArena *arena) {
    if (!arena)
        return;
    spry_arena_clear(arena);
    g_free(arena);
}
