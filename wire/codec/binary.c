/* Thrift's binary protocol: fixed-width numbers, big-endian. */
#include "wire/codec/codec.h"
#include "wire/codec/kinds.h"

#include <endian.h>

#define VERSION_1 0x80010000u
#define VERSION_MASK 0xffff0000u

SPRY_INLINE bool read_bool(SpryReader *in, bool *value) {
    uint8_t byte;
    if (!spry_read_raw(in, &byte, sizeof byte))
        return false;
    *value = byte != 0;
    return true;
}

SPRY_INLINE bool read_i16(SpryReader *in, int16_t *value) {
    uint16_t bits;
    if (!spry_read_raw(in, &bits, sizeof bits))
        return false;
    *value = (int16_t)be16toh(bits);
    return true;
}

SPRY_INLINE uint32_t u32_at(const uint8_t *at) {
    uint32_t bits;
    memcpy(&bits, at, sizeof bits);
    return be32toh(bits);
}

SPRY_INLINE bool read_u32(SpryReader *in, uint32_t *value) {
    const uint8_t *at;
    if (!spry_read_fixed(in, sizeof *value, &at))
        return false;
    *value = u32_at(at);
    return true;
}

SPRY_INLINE bool read_i32(SpryReader *in, int32_t *value) {
    return read_u32(in, (uint32_t *)value);
}

SPRY_INLINE bool read_i64(SpryReader *in, int64_t *value) {
    uint64_t bits;
    if (!spry_read_raw(in, &bits, sizeof bits))
        return false;
    *value = (int64_t)be64toh(bits);
    return true;
}

SPRY_INLINE bool read_double(SpryReader *in, double *value) {
    int64_t bits;
    if (!read_i64(in, &bits))
        return false;
    memcpy(value, &bits, sizeof bits);
    return true;
}

SPRY_INLINE bool read_bytes(SpryReader *in, SprySpan *span) {
    uint32_t size;
    return read_u32(in, &size) && spry_read_span(in, size, span);
}

/* Each header is checked for its length once. */
SPRY_INLINE bool read_field(SpryReader *in, int16_t *id, SpryWireType *wire_type) {
    if (SPRY_UNLIKELY(spry_reader_left(in) < 3) && (in->at == in->end || *in->at != SPRY_WIRE_STOP))
        return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
    const uint8_t *at = in->at;
    *wire_type = at[0];
    if (*wire_type == SPRY_WIRE_STOP) {
        in->at = at + 1;
        return true;
    }
    *id = (int16_t)(at[1] << 8 | at[2]);
    in->at = at + 3;
    return true;
}

SPRY_INLINE bool read_list(SpryReader *in, SpryShape *shape) {
    const uint8_t *at;
    if (!spry_read_fixed(in, 5, &at))
        return false;
    *shape = (SpryShape){ .item = at[0], .count = u32_at(at + 1) };
    return true;
}

SPRY_INLINE bool read_map(SpryReader *in, SpryShape *shape) {
    const uint8_t *at;
    if (!spry_read_fixed(in, 6, &at))
        return false;
    *shape = (SpryShape){ at[0], at[1], u32_at(at + 2) };
    return true;
}

SPRY_INLINE size_t least_size(SpryWireType wire_type) {
    static const uint8_t sizes[] = {
        [SPRY_WIRE_BOOL] = 1, [SPRY_WIRE_I8] = 1,  [SPRY_WIRE_DOUBLE] = 8, [SPRY_WIRE_I16] = 2,
        [SPRY_WIRE_I32] = 4,  [SPRY_WIRE_I64] = 8, [SPRY_WIRE_BYTES] = 4,  [SPRY_WIRE_STRUCT] = 1,
        [SPRY_WIRE_MAP] = 6,  [SPRY_WIRE_SET] = 5, [SPRY_WIRE_LIST] = 5,   [SPRY_WIRE_UUID] = 16,
    };
    return wire_type < G_N_ELEMENTS(sizes) ? sizes[wire_type] : 0;
}

#include "wire/codec/decoder.h"

#define read_compiled read_binary

SPRY_INLINE const uint8_t *get_short_size(const uint8_t *at, size_t *size) {
    *size = u32_at(at);
    return at + 4;
}

SPRY_INLINE bool get_scalar(const uint8_t **at, SpryKind kind, void *value) {
    if (kind == SPRY_KIND_BOOL)
        *(bool *)value = *(*at)++;
    else
        *at = kind == SPRY_KIND_I32 ? spry_get_big32(*at, value) : spry_get_big64(*at, value);
    return true;
}

SPRY_INLINE const uint8_t *get_field(const uint8_t *at, int *id, SpryWireType *wire_type) {
    int16_t number;
    const uint8_t *body = spry_get_big16(at + 1, &number);
    *id = number;
    *wire_type = *at;
    return body;
}

SPRY_INLINE const uint8_t *get_bool_field(const uint8_t *header G_GNUC_UNUSED, const uint8_t *body, bool *value) {
    *value = *body;
    return body + 1;
}

SPRY_INLINE bool get_few(const uint8_t **at, SpryLayout layout, size_t *count) {
    const uint8_t *types = *at;
    *at = get_short_size(types + 1 + layout.is_map, count);
    return SPRY_LIKELY(*count <= SPRY_FEW_ENTRIES) && SPRY_LIKELY(types[0] == spry_wire_type_of(layout.first))
           && SPRY_LIKELY(!layout.is_map || types[1] == spry_wire_type_of(layout.second));
}

SPRY_INLINE uint8_t *put_numbers(uint8_t *at, SpryKind kind, const uint8_t *items, size_t count) {
    if (kind == SPRY_KIND_I8)
        memcpy(at, items, count);
    else
        spry_numbers()->swap(at, items, count, spry_number_width(kind));
    return at + count * spry_number_width(kind);
}

/* The list's size has been checked against the input, and a swap undoes itself. */
SPRY_INLINE size_t read_numbers(SpryReader *in, SpryKind kind, uint8_t *items, size_t count) {
    in->at += put_numbers(items, kind, in->at, count) - items;
    return count;
}

#include "wire/codec/reads.h"

/* It has no version, so only a name and a known type tell it from a run of zeroes. */
static bool read_old_header(SpryReader *in, uint32_t name_len, SpryMessageHeader *header) {
    uint8_t type;
    if (!spry_read_span(in, name_len, (SprySpan *)&header->name) || !spry_read_raw(in, &type, sizeof type))
        return false;
    if (!name_len || type < SPRY_MESSAGE_CALL || type > SPRY_MESSAGE_ONEWAY)
        return spry_fault(&in->fault, SPRY_FAULT_BAD_VERSION);
    header->type = type;
    return read_i32(in, &header->seqid);
}

static bool read_header(SpryReader *in, SpryMessageHeader *header) {
    uint32_t first;
    if (!read_u32(in, &first))
        return false;
    if (SPRY_UNLIKELY(first <= INT32_MAX))
        return read_old_header(in, first, header);
    if ((first & VERSION_MASK) != VERSION_1)
        return spry_fault(&in->fault, SPRY_FAULT_BAD_VERSION);
    header->type = first & 0xff;
    return read_bytes(in, (SprySpan *)&header->name) && read_i32(in, &header->seqid);
}

#include "wire/codec/measurer.h"

SPRY_INLINE uint8_t *put_bool(uint8_t *at, bool value) {
    *at = value;
    return at + 1;
}

SPRY_INLINE uint8_t *put_i16(uint8_t *at, int16_t value) {
    return spry_put_raw(at, &(uint16_t){ htobe16((uint16_t)value) }, sizeof value);
}

SPRY_INLINE uint8_t *put_size(uint8_t *at, uint32_t value) {
    return spry_put_raw(at, &(uint32_t){ htobe32(value) }, sizeof value);
}

SPRY_INLINE uint8_t *put_i32(uint8_t *at, int32_t value) {
    return put_size(at, (uint32_t)value);
}

SPRY_INLINE uint8_t *put_i64(uint8_t *at, int64_t value) {
    return spry_put_raw(at, &(uint64_t){ htobe64((uint64_t)value) }, sizeof value);
}

SPRY_INLINE uint8_t *put_double(uint8_t *at, double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return put_i64(at, bits);
}

SPRY_INLINE uint8_t *put_field(uint8_t *at, int16_t previous_id G_GNUC_UNUSED, int16_t id, SpryWireType wire_type) {
    *at = (uint8_t)wire_type;
    return put_i16(at + 1, id);
}

SPRY_INLINE uint8_t *put_bool_field(uint8_t *at, int16_t previous_id, int16_t id, bool value) {
    return put_bool(put_field(at, previous_id, id, SPRY_WIRE_BOOL), value);
}

SPRY_INLINE uint8_t *put_list(uint8_t *at, SpryShape shape) {
    *at = (uint8_t)shape.item;
    return put_size(at + 1, shape.count);
}

SPRY_INLINE uint8_t *put_map(uint8_t *at, SpryShape shape) {
    at[0] = (uint8_t)shape.item;
    at[1] = (uint8_t)shape.value;
    return put_size(at + 2, shape.count);
}

#include "wire/codec/encoder.h"

#define write_compiled write_binary
#define most_size spry_number_width

#include "wire/codec/writes.h"

static bool write_header(SpryWriter *out, const SpryMessageHeader *header) {
    uint8_t *at = extend(out, STEP + header->name.len);
    if (!at)
        return false;
    at = put_size(at, VERSION_1 | header->type);
    at = put_size(at, (uint32_t)header->name.len);
    at = spry_put_raw(at, header->name.data, header->name.len);
    return commit(out, put_i32(at, header->seqid));
}

static bool write_old_header(SpryWriter *out, const SpryMessageHeader *header) {
    uint8_t *at = extend(out, STEP + header->name.len);
    if (!at)
        return false;
    at = spry_put_raw(put_size(at, (uint32_t)header->name.len), header->name.data, header->name.len);
    *at = (uint8_t)header->type;
    return commit(out, put_i32(at + 1, header->seqid));
}

const SpryCodec spry_binary_codec = { read_header, decode, write_header, encode, measure };
const SpryCodec spry_old_binary_codec = { read_header, decode, write_old_header, encode, measure };

#include "wire/codec/untyped.h"

const SpryNodeCodec spry_binary_nodes = { read_nodes, write_nodes };
