#include "base/buffer.h"

bool spry_buffer_resize(SpryBuffer *buffer, size_t capacity) {
    SpryBlock *block = spry_block_new(capacity);
    if (!block)
        return false;
    if (buffer->len)
        memcpy(block->data, buffer->data, buffer->len);
    spry_block_free(buffer->block);
    *buffer = (SpryBuffer){ .data = block->data, .len = buffer->len, .capacity = block->capacity, .block = block };
    return true;
}
