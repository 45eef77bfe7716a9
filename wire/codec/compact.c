/* Thrift's compact protocol: zigzag varints, little-endian doubles, field ids as deltas, bools in field headers. */
#include "wire/codec/varint.h"

#include <endian.h>

enum {
    PROTOCOL_ID = 0x82,
    VERSION = 1,
    VERSION_BITS = 5,
    COMPACT_TRUE = 1,
    COMPACT_FALSE = 2,
    LONG_LIST = 15, /* In a list's size nibble: the size follows. */
    LONGEST_DELTA = 15,
};

static const uint8_t wire_types[16] = {
    SPRY_WIRE_STOP,   SPRY_WIRE_BOOL,   SPRY_WIRE_BOOL,    SPRY_WIRE_I8,      SPRY_WIRE_I16, SPRY_WIRE_I32,
    SPRY_WIRE_I64,    SPRY_WIRE_DOUBLE, SPRY_WIRE_BYTES,   SPRY_WIRE_LIST,    SPRY_WIRE_SET, SPRY_WIRE_MAP,
    SPRY_WIRE_STRUCT, SPRY_WIRE_UUID,   SPRY_WIRE_INVALID, SPRY_WIRE_INVALID,
};

static const uint8_t compact_types[] = {
    [SPRY_WIRE_BOOL] = 1, [SPRY_WIRE_I8] = 3,     [SPRY_WIRE_I16] = 4,     [SPRY_WIRE_I32] = 5,
    [SPRY_WIRE_I64] = 6,  [SPRY_WIRE_DOUBLE] = 7, [SPRY_WIRE_BYTES] = 8,   [SPRY_WIRE_LIST] = 9,
    [SPRY_WIRE_SET] = 10, [SPRY_WIRE_MAP] = 11,   [SPRY_WIRE_STRUCT] = 12, [SPRY_WIRE_UUID] = 13,
};

SPRY_INLINE bool read_i64(SpryReader *in, int64_t *value) {
    uint64_t zigzag;
    if (!spry_read_varint(in, &zigzag))
        return false;
    *value = (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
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
    *value = byte == COMPACT_TRUE;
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
    return put_size(at, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

#define put_i16 put_i64
#define put_i32 put_i64

SPRY_INLINE uint8_t *put_bool(uint8_t *at, bool value) {
    return put_byte(at, value ? COMPACT_TRUE : COMPACT_FALSE);
}

SPRY_INLINE uint8_t *put_double(uint8_t *at, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return spry_put_raw(at, &(uint64_t){ htole64(bits) }, sizeof bits);
}

SPRY_INLINE uint8_t *put_field_header(uint8_t *at, int16_t previous_id, int16_t id, unsigned compact_type) {
    int delta = id - previous_id;
    if (SPRY_LIKELY(delta > 0 && delta <= LONGEST_DELTA))
        return put_byte(at, (unsigned)delta << 4 | compact_type);
    return put_i16(put_byte(at, compact_type), id);
}

SPRY_INLINE uint8_t *put_field(uint8_t *at, int16_t previous_id, int16_t id, SpryWireType wire_type) {
    return put_field_header(at, previous_id, id, compact_types[wire_type]);
}

SPRY_INLINE uint8_t *put_bool_field(uint8_t *at, int16_t previous_id, int16_t id, bool value) {
    return put_field_header(at, previous_id, id, value ? COMPACT_TRUE : COMPACT_FALSE);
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

const SpryCodec spry_compact_codec = { read_header, decode_struct, write_header, encode, measure };
