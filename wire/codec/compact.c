/* Thrift's compact protocol: zigzag varints, little-endian doubles, field ids as deltas, bools in field headers. */
#include "wire/codec/kinds.h"
#include "wire/codec/varint.h"

#include <endian.h>

enum {
    PROTOCOL_ID = 0x82,
    VERSION = 1,
    VERSION_BITS = 5,
    LONG_LIST = 15, /* In a list's size nibble: the size follows. */
};

static const uint8_t wire_types[16] = {
    SPRY_WIRE_STOP,   SPRY_WIRE_BOOL,   SPRY_WIRE_BOOL,    SPRY_WIRE_I8,      SPRY_WIRE_I16, SPRY_WIRE_I32,
    SPRY_WIRE_I64,    SPRY_WIRE_DOUBLE, SPRY_WIRE_BYTES,   SPRY_WIRE_LIST,    SPRY_WIRE_SET, SPRY_WIRE_MAP,
    SPRY_WIRE_STRUCT, SPRY_WIRE_UUID,   SPRY_WIRE_INVALID, SPRY_WIRE_INVALID,
};

static const uint8_t compact_types[] = {
    [SPRY_WIRE_BOOL] = SPRY_COMPACT_TRUE,     [SPRY_WIRE_I8] = SPRY_COMPACT_I8,
    [SPRY_WIRE_I16] = SPRY_COMPACT_I16,       [SPRY_WIRE_I32] = SPRY_COMPACT_I32,
    [SPRY_WIRE_I64] = SPRY_COMPACT_I64,       [SPRY_WIRE_DOUBLE] = SPRY_COMPACT_DOUBLE,
    [SPRY_WIRE_BYTES] = SPRY_COMPACT_BYTES,   [SPRY_WIRE_LIST] = SPRY_COMPACT_LIST,
    [SPRY_WIRE_SET] = SPRY_COMPACT_SET,       [SPRY_WIRE_MAP] = SPRY_COMPACT_MAP,
    [SPRY_WIRE_STRUCT] = SPRY_COMPACT_STRUCT, [SPRY_WIRE_UUID] = SPRY_COMPACT_UUID,
};

SPRY_INLINE bool read_i64(SpryReader *in, int64_t *value) {
    uint64_t zigzag;
    if (!spry_read_varint(in, &zigzag))
        return false;
    *value = spry_unzigzag(zigzag);
    return true;
}

SPRY_INLINE bool read_i32(SpryReader *in, int32_t *value) {
    int64_t wide;
    if (!read_i64(in, &wide))
        return false;
    *value = (int32_t)wide;
    return SPRY_LIKELY(*value == wide) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

SPRY_INLINE bool read_i16(SpryReader *in, int16_t *value) {
    int64_t wide;
    if (!read_i64(in, &wide))
        return false;
    *value = (int16_t)wide;
    return SPRY_LIKELY(*value == wide) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

/* Apache's implementations have written both 0 and 2 for false. */
SPRY_INLINE bool read_bool(SpryReader *in, bool *value) {
    uint8_t byte = in->field_bool;
    in->field_bool = 0;
    if (!byte && !spry_read_raw(in, &byte, sizeof byte))
        return false;
    *value = byte == SPRY_COMPACT_TRUE;
    return true;
}

SPRY_INLINE bool read_double(SpryReader *in, double *value) {
    uint64_t bits;
    if (!spry_read_raw(in, &bits, sizeof bits))
        return false;
    bits = le64toh(bits);
    memcpy(value, &bits, sizeof bits);
    return true;
}

SPRY_INLINE bool read_bytes(SpryReader *in, SprySpan *span) {
    uint32_t size;
    return spry_read_varint32(in, &size) && spry_read_span(in, size, span);
}

SPRY_INLINE bool read_field(SpryReader *in, int16_t *id, SpryWireType *wire_type) {
    uint8_t byte;
    if (!spry_read_raw(in, &byte, sizeof byte))
        return false;
    *wire_type = wire_types[byte & 0xf];
    if (*wire_type == SPRY_WIRE_STOP)
        return true;
    if (*wire_type == SPRY_WIRE_BOOL)
        in->field_bool = byte & 0xf;
    if (SPRY_UNLIKELY(byte >> 4 == 0))
        return read_i16(in, id);
    *id = (int16_t)(*id + (byte >> 4));
    return true;
}

SPRY_INLINE bool read_list(SpryReader *in, SpryShape *shape) {
    uint8_t byte;
    if (!spry_read_raw(in, &byte, sizeof byte))
        return false;
    *shape = (SpryShape){ .item = wire_types[byte & 0xf], .count = byte >> 4 };
    return shape->count != LONG_LIST || spry_read_varint32(in, &shape->count);
}

/* An empty map names no types. */
SPRY_INLINE bool read_map(SpryReader *in, SpryShape *shape) {
    uint8_t types = 0;
    if (!spry_read_varint32(in, &shape->count) || (shape->count && !spry_read_raw(in, &types, sizeof types)))
        return false;
    shape->item = wire_types[types >> 4];
    shape->value = wire_types[types & 0xf];
    return true;
}

SPRY_INLINE size_t least_size(SpryWireType wire_type) {
    if (wire_type == SPRY_WIRE_DOUBLE)
        return sizeof(double);
    return wire_type == SPRY_WIRE_UUID ? sizeof(SpryUuid) : wire_type > SPRY_WIRE_INVALID;
}

#include "wire/codec/decoder.h"

#define read_compiled read_compact

SPRY_INLINE const uint8_t *get_short_size(const uint8_t *at, size_t *size) {
    *size = *at;
    return at + 1;
}

SPRY_INLINE bool get_scalar(const uint8_t **at, SpryKind kind, void *value) {
    if (kind == SPRY_KIND_BOOL) {
        *(bool *)value = *(*at)++ == SPRY_COMPACT_TRUE;
        return true;
    }
    if (kind == SPRY_KIND_DOUBLE) {
        *at = spry_get_little64(*at, value);
        return true;
    }
    uint64_t zigzag;
    *at = spry_get_varint(*at, &zigzag);
    return SPRY_LIKELY(*at) && spry_store_zigzag(zigzag, value, spry_number_width(kind));
}

SPRY_INLINE const uint8_t *get_field(const uint8_t *at, int *id, SpryWireType *wire_type) {
    *wire_type = wire_types[*at & 0xf];
    if (SPRY_LIKELY(*at >> 4)) {
        *id += *at >> 4;
        return at + 1;
    }
    SpryFieldHeader header = spry_compact_long_header(at);
    *id = (int16_t)(header.key >> 8);
    if (header.key == SPRY_KEY_OTHER)
        *wire_type = SPRY_WIRE_INVALID;
    return header.body;
}

SPRY_INLINE const uint8_t *get_bool_field(const uint8_t *header, const uint8_t *body, bool *value) {
    *value = *header & SPRY_COMPACT_TRUE;
    return body;
}

SPRY_INLINE bool get_few(const uint8_t **at, SpryLayout layout, size_t *count) {
    const uint8_t *bytes = *at;
    unsigned first = compact_types[spry_wire_type_of(layout.first)];
    *count = layout.is_map ? bytes[0] : bytes[0] >> 4u;
    *at += 1 + (layout.is_map && *count);
    if (SPRY_UNLIKELY(*count > SPRY_FEW_ENTRIES))
        return false;
    if (layout.is_map)
        return !*count || SPRY_LIKELY(bytes[1] == (first << 4 | compact_types[spry_wire_type_of(layout.second)]));
    return SPRY_LIKELY((bytes[0] & 0xfu) == first);
}

/* Whether a number lies in memory as it does on the wire. */
SPRY_INLINE bool is_verbatim(SpryKind kind) {
    return kind == SPRY_KIND_I8 || (kind == SPRY_KIND_DOUBLE && G_BYTE_ORDER == G_LITTLE_ENDIAN);
}

SPRY_INLINE size_t read_numbers(SpryReader *in, SpryKind kind, uint8_t *items, size_t count) {
    size_t width = spry_number_width(kind);
    if (is_verbatim(kind))
        return spry_read_raw(in, items, count * width) ? count : 0;
    return kind == SPRY_KIND_DOUBLE ? 0 : spry_numbers()->get_zigzags(&in->at, in->end, items, count, width);
}

#include "wire/codec/reads.h"

/* The seqid is a plain varint, not a zigzag one. */
static bool read_header(SpryReader *in, SpryMessageHeader *header) {
    uint8_t first[2];
    if (!spry_read_raw(in, first, sizeof first))
        return false;
    if (first[0] != PROTOCOL_ID || (first[1] & ((1 << VERSION_BITS) - 1)) != VERSION)
        return spry_fault(&in->fault, SPRY_FAULT_BAD_VERSION);
    header->type = first[1] >> VERSION_BITS;
    return spry_read_varint32(in, (uint32_t *)&header->seqid) && read_bytes(in, (SprySpan *)&header->name);
}

#include "wire/codec/measurer.h"

SPRY_INLINE uint8_t *put_byte(uint8_t *at, unsigned byte) {
    *at = (uint8_t)byte;
    return at + 1;
}

#define put_size spry_put_varint

SPRY_INLINE uint8_t *put_i64(uint8_t *at, int64_t value) {
    return put_size(at, spry_zigzag(value));
}

#define put_i16 put_i64
#define put_i32 put_i64

SPRY_INLINE uint8_t *put_bool(uint8_t *at, bool value) {
    return put_byte(at, value ? SPRY_COMPACT_TRUE : SPRY_COMPACT_FALSE);
}

SPRY_INLINE uint8_t *put_double(uint8_t *at, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return spry_put_raw(at, &(uint64_t){ htole64(bits) }, sizeof bits);
}

SPRY_INLINE uint8_t *put_field(uint8_t *at, int16_t previous_id, int16_t id, SpryWireType wire_type) {
    return spry_put_compact_header(at, previous_id, id, compact_types[wire_type]);
}

SPRY_INLINE uint8_t *put_bool_field(uint8_t *at, int16_t previous_id, int16_t id, bool value) {
    return spry_put_compact_header(at, previous_id, id, value ? SPRY_COMPACT_TRUE : SPRY_COMPACT_FALSE);
}

SPRY_INLINE uint8_t *put_list(uint8_t *at, SpryShape shape) {
    at = put_byte(at, MIN(shape.count, (unsigned)LONG_LIST) << 4 | compact_types[shape.item]);
    return shape.count < LONG_LIST ? at : put_size(at, shape.count);
}

SPRY_INLINE uint8_t *put_map(uint8_t *at, SpryShape shape) {
    at = put_size(at, shape.count);
    return shape.count ? put_byte(at, (unsigned)compact_types[shape.item] << 4 | compact_types[shape.value]) : at;
}

#include "wire/codec/encoder.h"

#define write_compiled write_compact

SPRY_INLINE size_t most_size(SpryKind kind) {
    return is_verbatim(kind) ? spry_number_width(kind) : SPRY_LONGEST_VARINT;
}

SPRY_INLINE uint8_t *put_numbers(uint8_t *at, SpryKind kind, const uint8_t *items, size_t count) {
    if (is_verbatim(kind))
        return spry_put_raw(at, items, count * spry_number_width(kind));
    if (kind != SPRY_KIND_DOUBLE)
        return spry_numbers()->put_zigzags(at, items, count, spry_number_width(kind));
    for (size_t i = 0; i < count; i++)
        at = spry_put_little64(at, items + i * sizeof(double));
    return at;
}

#include "wire/codec/writes.h"

static bool write_header(SpryWriter *out, const SpryMessageHeader *header) {
    uint8_t *at = extend(out, STEP + header->name.len);
    if (!at)
        return false;
    at = put_byte(at, PROTOCOL_ID);
    at = put_byte(at, header->type << VERSION_BITS | VERSION);
    at = put_size(at, (uint32_t)header->seqid);
    at = put_size(at, header->name.len);
    return commit(out, spry_put_raw(at, header->name.data, header->name.len));
}

const SpryCodec spry_compact_codec = { read_header, decode, write_header, encode, measure };

#include "wire/codec/untyped.h"

const SpryNodeCodec spry_compact_nodes = { read_nodes, write_nodes };
