/* Bytes that grow at the end. A buffer may start in its owner's memory, and moves to a block when that is full. */
#ifndef SPRY_BASE_BUFFER_H
#define SPRY_BASE_BUFFER_H

#include "base/block.h"
#include "base/hint.h"

#include <string.h>

/* {0} is an empty buffer. */
typedef struct {
    uint8_t *data;
    size_t len;
    size_t capacity;
    SpryBlock *block; /* Holds `data`, or is NULL while that is borrowed. */
} SpryBuffer;

#define SPRY_BUFFER_IN(array) ((SpryBuffer){ .data = (array), .capacity = sizeof(array) })

/* Moves to a block of at least `capacity` bytes. False if memory has run out, as for the three below. */
SPRY_PRIVATE bool spry_buffer_resize(SpryBuffer *buffer, size_t capacity);

/* Small steps would each cost a copy and the cache's lock, so the first ones are larger. */
static inline bool spry_buffer_reserve(SpryBuffer *buffer, size_t more) {
    return SPRY_LIKELY(more <= buffer->capacity - buffer->len)
           || (more <= SIZE_MAX - buffer->len
               && spry_buffer_resize(buffer,
                                     MAX(buffer->len + more, (buffer->capacity < 4096 ? 4 : 2) * buffer->capacity)));
}

static inline bool spry_buffer_append(SpryBuffer *buffer, const void *data, size_t len) {
    if (!spry_buffer_reserve(buffer, len))
        return false;
    if (len)
        memcpy(buffer->data + buffer->len, data, len);
    buffer->len += len;
    return true;
}

bool spry_buffer_prepend(SpryBuffer *buffer, const void *prefix, size_t len);

/* Empties the buffer, and returns its block with `len` set, if it had one. */
static inline SpryBlock *spry_buffer_steal(SpryBuffer *buffer) {
    SpryBlock *block = buffer->block;
    if (block)
        block->len = buffer->len;
    *buffer = (SpryBuffer){ 0 };
    return block;
}

static inline void spry_buffer_clear(SpryBuffer *buffer) {
    SpryBlock *block = spry_buffer_steal(buffer);
    if (block)
        spry_block_free(block);
}

#endif
