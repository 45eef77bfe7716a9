/* Encodes values by their type tables. Included once by each protocol, after it has defined these, which write at `at`
 * without a check and return the end of what they wrote:
 *
 *   put_bool, put_i16, put_i32, put_i64, put_double, put_size (at, value)
 *   put_field(at, previous_id, id, wire_type), put_bool_field(at, previous_id, id, value)
 *   put_list(at, shape), put_map(at, shape)
 *
 * Every function here takes and returns the write position in the same way, NULL meaning a fault. Whoever calls
 * encode_value has made room for STEP bytes, less a field header.
 *
 * A protocol that has compiled codecs goes on to include wire/codec/writes.h. */
#include "base/checker.h"
#include "wire/value/touch.h"

/* A protocol that defines SPRY_TEXT_PROTOCOL brings its own of these, and needs no put_size. */
#ifndef SPRY_TEXT_PROTOCOL
enum {
    STEP = 32, /* Holds a field header, with any scalar, size or container header after it. */
    STRUCT_END = SPRY_WIRE_STOP,
};
#define put_i8(at, value) spry_put_raw(at, value, sizeof(int8_t))
#define put_uuid(at, value) spry_put_raw(at, value, sizeof(SpryUuid))
#define put_struct(at) (at)             /* What precedes the first field. */
#define encode_mark(out, at, mark) (at) /* Punctuation. Makes its own room, and passes NULL on. */
#define encode_key encode_item
#define makes_own_room(kind) ((kind) == SPRY_KIND_STRING)
SPRY_INLINE uint8_t *encode_bytes(SpryWriter *out, uint8_t *at, SpryKind kind, const SprySpan *span);
#else
#define makes_own_room(kind) false
#endif

/* These are defined at the end for a text protocol, and otherwise by wire/codec/writes.h. */
SPRY_INLINE uint8_t *encode_struct(SpryWriter *out, uint8_t *at, const SpryType *type, const void *value);
static uint8_t *encode_list(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *list);
static uint8_t *encode_map(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *map);

static uint8_t *refuse(SpryWriter *out, SpryFaultCause cause) {
    spry_fault(&out->fault, cause);
    return NULL;
}

/* Ends a run of writes: the buffer's length catches up with `at`. */
SPRY_INLINE bool commit(SpryWriter *out, const uint8_t *at) {
    if (at)
        out->buffer->len = (size_t)(at - out->buffer->data);
    return at != NULL;
}

/* Starts a run of writes at the buffer's end, with room for `size` bytes. */
static uint8_t *extend(SpryWriter *out, size_t size) {
    SpryBuffer *buffer = out->buffer;
    if (size > SPRY_MAX_FRAME || buffer->len + size > SPRY_MAX_FRAME)
        return refuse(out, SPRY_FAULT_TOO_LARGE);
    if (size > buffer->capacity - buffer->len && !spry_buffer_reserve(buffer, size + STEP))
        return refuse(out, SPRY_FAULT_NO_MEMORY);
    out->seam.end = buffer->data + buffer->capacity;
    return buffer->data + buffer->len;
}

SPRY_INLINE uint8_t *make_room(SpryWriter *out, uint8_t *at, size_t size) {
    if (SPRY_LIKELY(size <= (size_t)(out->seam.end - at)))
        return at;
    commit(out, at);
    return extend(out, size);
}

SPRY_INLINE bool check_span(SpryWriter *out, const SprySpan *span) {
    if (SPRY_UNLIKELY(span->len > SPRY_MAX_FRAME))
        return spry_fault(&out->fault, SPRY_FAULT_TOO_LARGE);
    return SPRY_LIKELY(span->data || !span->len) || spry_fault(&out->fault, SPRY_FAULT_NULL_VALUE);
}

SPRY_INLINE bool enter(SpryWriter *out) {
    return SPRY_LIKELY(++out->depth <= SPRY_MAX_DEPTH) || spry_allow_depth(out->depth, out->max_depth, &out->fault);
}

SPRY_INLINE uint8_t *leave(SpryWriter *out, uint8_t *at) {
    out->depth--;
    return at;
}

/* `kind` is that of `type`. Where a caller passes a constant, the switch folds away. */
SPRY_INLINE uint8_t *encode_value(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type,
                                  const void *value) {
    switch (kind) {
    case SPRY_KIND_BOOL:
        return put_bool(at, *(const bool *)value);
    case SPRY_KIND_I8:
        return put_i8(at, value);
    case SPRY_KIND_I16:
        return put_i16(at, *(const int16_t *)value);
    case SPRY_KIND_I32:
    case SPRY_KIND_ENUM:
        return put_i32(at, *(const int32_t *)value);
    case SPRY_KIND_I64:
        return put_i64(at, *(const int64_t *)value);
    case SPRY_KIND_DOUBLE:
        return put_double(at, *(const double *)value);
    case SPRY_KIND_STRING:
    case SPRY_KIND_BINARY:
        return encode_bytes(out, at, kind, value);
    case SPRY_KIND_UUID:
        return put_uuid(at, value);
    case SPRY_KIND_STRUCT:
    case SPRY_KIND_UNION:
        return encode_struct(out, at, type, value);
    case SPRY_KIND_LIST:
    case SPRY_KIND_SET:
        return encode_list(out, at, type, value);
    case SPRY_KIND_MAP:
        return encode_map(out, at, type, value);
    }
    return refuse(out, SPRY_FAULT_BAD_TYPE);
}

SPRY_INLINE uint8_t *encode_item(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type, const void *value) {
    if (!makes_own_room(kind))
        at = make_room(out, at, STEP);
    return at ? encode_value(out, at, kind, type, value) : NULL;
}

SPRY_INLINE uint8_t *encode_items(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type, SprySpan list) {
    for (size_t left = list.len, size = type->size; at && left; left--, list.data += size) {
        at = encode_mark(out, at, ',');
        if (at)
            at = encode_item(out, at, kind, type, list.data);
    }
    return at;
}

SPRY_INLINE uint8_t *put_list_of(uint8_t *at, SpryKind kind, size_t count) {
    return put_list(at, (SpryShape){ .item = spry_wire_type_of(kind), .count = (uint32_t)count });
}

SPRY_INLINE uint8_t *put_map_of(uint8_t *at, SpryKind key_kind, SpryKind kind, size_t count) {
    return put_map(at, (SpryShape){ spry_wire_type_of(key_kind), spry_wire_type_of(kind), (uint32_t)count });
}

SPRY_INLINE uint8_t *encode_entries(SpryWriter *out, uint8_t *at, SpryKind key_kind, SpryKind kind,
                                    const SpryType *type, const SprySpan *map) {
    if (!check_span(out, map))
        return NULL;
    SprySpan left = *map;
    at = put_map_of(at, key_kind, kind, left.len);
    for (; at && left.len; left.len--, left.data += type->entry_size) {
        at = encode_key(out, at, key_kind, type->item, left.data);
        if (at)
            at = encode_item(out, at, kind, type->value, left.data + type->value_offset);
    }
    return encode_mark(out, encode_mark(out, at, '}'), ']');
}

#ifdef SPRY_TEXT_PROTOCOL
#define is_union_set(type, value) (*(const int32_t *)(value) != 0)
#define encode_unknown_below(out, at, limit, next, previous_id) (at)
#else
#define is_union_set spry_union_is_set
#include "wire/codec/unknown_writes.h"
#endif

/* Finds the field's value in `base`. False if it is unset. A union with no member is: Java and Go cannot read one. */
SPRY_INLINE bool find_value(const SpryField *field, const uint8_t *base, const void **value) {
    *value = base + field->offset;
    if (field->flags & (SPRY_FIELD_POINTER | SPRY_FIELD_OPTIONAL)) {
        bool is_pointer = field->flags & SPRY_FIELD_POINTER;
        if (is_pointer)
            *value = *(const SpryPointer *)*value;
        if (is_pointer ? !*value : !*(const bool *)(base + field->has_offset))
            return false;
    }
    return SPRY_LIKELY(field->type->kind != SPRY_KIND_UNION) || is_union_set(field->type, *value);
}

SPRY_INLINE uint8_t *encode_field(SpryWriter *out, uint8_t *at, int16_t previous_id, const SpryField *field,
                                  SpryKind kind, const void *value) {
    at = make_room(out, at, STEP);
    if (!at)
        return NULL;
    if (kind == SPRY_KIND_BOOL)
        return put_bool_field(at, previous_id, field->id, *(const bool *)value);
    return encode_value(out, put_field(at, previous_id, field->id, spry_wire_type_of(kind)), kind, field->type, value);
}

/* Encodes a struct or union by its table, with the `unknown` fields among its own. The caller counts the depth. */
static uint8_t *walk_fields(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const uint8_t *base,
                            const SpryUnknownField *unknown) {
    const SpryField *fields = type->fields;
    uint32_t count = type->count;
    bool is_union = type->kind == SPRY_KIND_UNION;
    if (is_union) {
        int32_t tag = *(const int32_t *)base;
        fields = spry_field_by_tag(type, tag);
        count = tag != 0;
        if (count && !fields)
            return refuse(out, SPRY_FAULT_BAD_TAG);
    }

    at = put_struct(at);
    int16_t previous_id = 0;
    for (const SpryField *field = fields; count; count--, field++) {
        if (SPRY_UNLIKELY(unknown) && !(at = encode_unknown_below(out, at, field->id, &unknown, &previous_id)))
            return NULL;
        const void *value;
        if (SPRY_LIKELY(find_value(field, base, &value))) {
            SPRY_WITH_CONSTANT_KIND(field->type->kind, kind,
                                    at = encode_field(out, at, previous_id, field, kind, value));
            at = encode_mark(out, at, '}');
            previous_id = field->id;
        } else if (is_union || (field->flags & SPRY_FIELD_REQUIRED)) {
            at = refuse(out, SPRY_FAULT_MISSING_FIELD);
        }
        if (SPRY_UNLIKELY(!at)) {
            spry_fault_in(&out->fault, type, field);
            return NULL;
        }
    }
    if (SPRY_UNLIKELY(unknown) && !(at = encode_unknown_below(out, at, INT32_MAX, &unknown, &previous_id)))
        return NULL;

    at = make_room(out, at, 1);
    if (at)
        *at++ = STRUCT_END;
    return at;
}

static bool encode_root(SpryWriter *out, const SpryType *type, const void *value) {
    if (SPRY_UNLIKELY(spry_has_checker))
        spry_value_touch(type, value);
    uint8_t *at = extend(out, STEP);
    return at && commit(out, encode_struct(out, at, type, value));
}

#ifdef SPRY_TEXT_PROTOCOL
SPRY_INLINE uint8_t *encode_struct(SpryWriter *out, uint8_t *at, const SpryType *type, const void *value) {
    return enter(out) ? leave(out, walk_fields(out, at, type, value, NULL)) : NULL;
}

static uint8_t *encode_list(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *list) {
    if (!check_span(out, list))
        return NULL;
    at = put_list_of(at, type->item->kind, list->len);
    SPRY_WITH_CONSTANT_KIND(type->item->kind, kind, at = encode_items(out, at, kind, type->item, *list));
    return encode_mark(out, at, ']');
}

static uint8_t *encode_map(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *map) {
    return encode_entries(out, at, type->item->kind, type->value->kind, type, map);
}
#endif
