/* Values to and from bytes, outside any call. */
#include "wire/codec/codec.h"

#include <spry/error.h>

static void free_block(void *block) {
    spry_block_free(block);
}

/* A block that is mostly full is handed over, to save a copy. */
static GBytes *take_bytes(SpryBuffer *buffer) {
    SpryBuffer full = *buffer;
    if (!full.block || full.len < full.capacity / 2)
        return g_bytes_new(full.data, full.len);
    return g_bytes_new_with_free_func(full.data, full.len, free_block, spry_buffer_steal(buffer));
}

GBytes *spry_encode(const SpryType *type, const void *value, SpryProtocol protocol, GError **error) {
    g_return_val_if_fail(type && value && spry_wire_type(type) == SPRY_WIRE_STRUCT, NULL);
    g_return_val_if_fail(protocol <= SPRY_PROTOCOL_OLD_BINARY, NULL);

    uint8_t start[2048];
    SpryBuffer buffer = SPRY_BUFFER_IN(start);
    SpryWriter out = { .buffer = &buffer };
    GBytes *bytes = NULL;
    if (spry_codec(protocol)->write(&out, type, value))
        bytes = take_bytes(&buffer);
    else
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot encode %s: %s", type->name,
                    spry_fault_text(&out.fault).text);
    spry_buffer_clear(&buffer);
    return bytes;
}

bool spry_decode(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, SpryArena *arena, void *value,
                 size_t *used, GError **error) {
    g_return_val_if_fail(type && arena && value && spry_wire_type(type) == SPRY_WIRE_STRUCT, false);
    g_return_val_if_fail(protocol <= SPRY_PROTOCOL_OLD_BINARY, false);

    SpryReader in = spry_reader(bytes.data ? bytes : (SpryBytes){ (const uint8_t *)"", 0 }, arena, 0);
    in.copy_binary = true;
    if (!spry_codec(protocol)->read(&in, type, value)) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot decode %s: %s", type->name,
                    spry_fault_text(&in.fault).text);
    } else if (!used && spry_reader_left(&in)) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot decode %s: %zu bytes follow its end", type->name,
                    spry_reader_left(&in));
    } else {
        if (used)
            *used = bytes.len - spry_reader_left(&in);
        return true;
    }
    spry_value_init(type, value);
    return false;
}
