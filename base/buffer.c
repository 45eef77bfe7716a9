#include "base/buffer.h"

bool spry_buffer_resize(SpryBuffer *buffer, size_t capacity) {
    SpryBlock *block = buffer->block ? spry_block_extend(buffer->block, capacity) : NULL;
    if (!block) {
        block = spry_block_new(capacity);
        if (!block)
            return false;
        if (buffer->len)
            memcpy(block->data, buffer->data, buffer->len);
        spry_block_free(buffer->block);
    }
    *buffer = (SpryBuffer){ .data = block->data, .len = buffer->len, .capacity = block->capacity, .block = block };
    return true;
}

bool spry_buffer_prepend(SpryBuffer *buffer, const void *prefix, size_t len) {
    if (!spry_buffer_reserve(buffer, len))
        return false;
    memmove(buffer->data + len, buffer->data, buffer->len);
    memcpy(buffer->data, prefix, len);
    buffer->len += len;
    return true;
}
