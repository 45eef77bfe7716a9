/* The library's side of compiled encoders, and the quick ways through strings and lists that the table walk shares with
 * them. Included once by each binary protocol, after wire/codec/encoder.h, when it has also defined:
 *
 *   write_compiled                        its member of SpryStructCodec
 *   most_size(kind)                       the room that a number needs
 *   put_numbers(at, kind, items, count)   writes a list's numbers without a check */

static const SpryWrites writes;

SPRY_INLINE SpryWriter *writer_of(SpryEncoder *seam) {
    return SPRY_CONTAINER_OF(seam, SpryWriter, seam);
}

G_GNUC_NO_INLINE static uint8_t *grow(SpryEncoder *seam, uint8_t *at) {
    commit(writer_of(seam), at);
    return extend(writer_of(seam), SPRY_WRITE_ROOM);
}

/* Passes NULL on. */
SPRY_INLINE uint8_t *leave_room(SpryWriter *out, uint8_t *at) {
    return SPRY_UNLIKELY(!at) || SPRY_LIKELY(out->seam.end - at >= SPRY_WRITE_ROOM) ? at : grow(&out->seam, at);
}

SPRY_RARE uint8_t *lend_or_copy(SpryWriter *out, uint8_t *at, SpryBytes bytes) {
    at = make_room(out, at, STEP);
    if (!at || !commit(out, put_size(at, (uint32_t)bytes.len)))
        return NULL;
    if (spry_loans_lend(out->loans, bytes)) {
        out->buffer = &out->loans->piece;
        return extend(out, STEP);
    }
    at = extend(out, STEP + bytes.len);
    return at ? spry_put_raw(at, bytes.data, bytes.len) : NULL;
}

G_GNUC_NO_INLINE static uint8_t *encode_any_bytes(SpryWriter *out, uint8_t *at, const SprySpan *span) {
    if (!check_span(out, span))
        return NULL;
    if (SPRY_UNLIKELY(span->len >= SPRY_LEAST_LOAN) && out->loans)
        return lend_or_copy(out, at, (SpryBytes){ span->data, span->len });
    at = make_room(out, at, STEP + span->len);
    return at ? spry_put_raw(put_size(at, (uint32_t)span->len), span->data, span->len) : NULL;
}

enum {
    PLAIN_OUTPUT = 4 + SPRY_SHORT_STRING, /* The most that a plain value takes, or a container's header. */
};

/* Makes no check for room. False if the string is long or invalid. */
SPRY_INLINE bool put_short_string(uint8_t **at, const SprySpan *span) {
    SprySpan bytes = *span;
    if (SPRY_UNLIKELY(bytes.len > SPRY_SHORT_STRING) || SPRY_UNLIKELY(!bytes.data && bytes.len))
        return false;
    uint8_t *to = put_size(*at, (uint32_t)bytes.len);
    spry_copy_short(to, bytes.data, bytes.len);
    *at = to + bytes.len;
    return true;
}

/* Likewise for any plain kind. */
SPRY_INLINE bool put_plain(SpryWriter *out, uint8_t **at, SpryKind kind, const void *value) {
    if (kind == SPRY_KIND_STRING)
        return put_short_string(at, value);
    *at = encode_value(out, *at, kind, NULL, value);
    return true;
}

SPRY_INLINE bool has_room(const SpryWriter *out, const uint8_t *at, size_t size) {
    return SPRY_LIKELY(size <= (size_t)(out->seam.end - at));
}

/* These two do the work of a SpryWriteValue after one check for room, or return false. */

SPRY_INLINE bool try_put_value(SpryWriter *out, uint8_t **at, SpryKind kind, const void *value) {
    return has_room(out, *at, PLAIN_OUTPUT + SPRY_WRITE_ROOM) && put_plain(out, at, kind, value);
}

SPRY_INLINE bool try_put_container(SpryWriter *out, uint8_t **at, SpryLayout layout, const SprySpan *span) {
    SprySpan left = *span;
    if (SPRY_UNLIKELY(left.len > SPRY_FEW_ENTRIES) || SPRY_UNLIKELY(!left.data && left.len)
        || !has_room(out, *at, (1 + left.len * (1 + layout.is_map)) * PLAIN_OUTPUT + SPRY_WRITE_ROOM))
        return false;
    *at = layout.is_map ? put_map_of(*at, layout.first, layout.second, left.len)
                        : put_list_of(*at, layout.first, left.len);
    for (; left.len; left.len--, left.data += layout.size)
        if (!put_plain(out, at, layout.first, left.data)
            || (layout.is_map && !put_plain(out, at, layout.second, left.data + layout.offset)))
            return false;
    return true;
}

SPRY_INLINE uint8_t *encode_bytes(SpryWriter *out, uint8_t *at, SpryKind kind G_GNUC_UNUSED, const SprySpan *span) {
    return has_room(out, at, PLAIN_OUTPUT) && put_short_string(&at, span) ? at : encode_any_bytes(out, at, span);
}

G_GNUC_NO_INLINE static uint8_t *write_with_unknown(SpryEncoder *seam, uint8_t *at, const void *value,
                                                    const SpryType *type) {
    g_autoptr(SpryUnknown) unknown = spry_unknown_hold(type, value);
    return walk_fields(writer_of(seam), at, type, value, unknown ? unknown->first : NULL);
}

#include "wire/codec/row_writes.h"

/* A compiled encoder, or else write_by_rows. */
SPRY_INLINE bool has_quick_write(const SpryWriter *out, const SpryType *type) {
    return SPRY_LIKELY(!out->is_general) && (spry_struct_codec(type) || type->kind == SPRY_KIND_STRUCT);
}

SPRY_INLINE uint8_t *write_quickly(SpryWriter *out, uint8_t *at, const SpryStructCodec *codec, const SpryType *type,
                                   const void *value) {
    if (!codec)
        return write_by_rows(&out->seam, at, value, type);
    at = leave_room(out, at);
    return SPRY_LIKELY(at) ? codec->write_compiled(&out->seam, at, value) : NULL;
}

SPRY_INLINE uint8_t *encode_struct(SpryWriter *out, uint8_t *at, const SpryType *type, const void *value) {
    if (!enter(out))
        return NULL;
    if (has_quick_write(out, type))
        return leave(out, write_quickly(out, at, spry_struct_codec(type), type, value));
    return leave(out, spry_has_ticket(type, value) ? write_with_unknown(&out->seam, at, value, type)
                                                   : walk_fields(out, at, type, value, NULL));
}

SPRY_INLINE uint8_t *encode_quick_items(SpryWriter *out, uint8_t *at, const SpryType *type, SprySpan list) {
    if (!enter(out))
        return NULL;
    const SpryStructCodec *codec = spry_struct_codec(type);
    for (; SPRY_LIKELY(at) && list.len; list.len--, list.data += type->size)
        at = write_quickly(out, at, codec, type, list.data);
    return leave(out, at);
}

/* In runs that are sure to fit, so that the buffer grows for what numbers take and not for what they might. */
SPRY_INLINE uint8_t *encode_numbers(SpryWriter *out, uint8_t *at, SpryKind kind, size_t size, SprySpan list) {
    while (list.len && (at = make_room(out, at, MAX(STEP, list.len * least_size(spry_wire_type_of(kind)))))) {
        size_t count = MIN(list.len, (size_t)(out->seam.end - at) / most_size(kind));
        at = put_numbers(at, kind, list.data, count);
        list = (SprySpan){ list.data + count * size, list.len - count };
    }
    return at;
}

SPRY_INLINE uint8_t *encode_list_of(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type,
                                    const SprySpan *span) {
    if (!check_span(out, span))
        return NULL;
    SprySpan list = *span;
    at = put_list_of(at, kind, list.len);
    if (kind == SPRY_KIND_STRUCT && list.len && has_quick_write(out, type->item))
        return encode_quick_items(out, at, type->item, list);
    if (spry_number_width(kind) && list.len > SPRY_FEW_ENTRIES)
        return encode_numbers(out, at, kind, type->item->size, list);
    return encode_items(out, at, kind, type->item, list);
}

SPRY_INLINE uint8_t *encode_string_map_of(SpryWriter *out, uint8_t *at, SpryKind kind, const SpryType *type,
                                          const SprySpan *map) {
    return encode_entries(out, at, SPRY_KIND_STRING, kind, type, map);
}

#define quick_encode_value(kind) try_put_value(out, &end, kind, value)
#define quick_encode_list_of(kind) try_put_container(out, &end, spry_list_layout(kind), value)
#define quick_encode_string_map_of(kind)                                                                               \
    try_put_container(out, &end, spry_map_layout(SPRY_KIND_STRING, kind, type), value)

#define DEFINE_WRITE(name, kind, encode)                                                                               \
    G_GNUC_NO_INLINE static uint8_t *name(SpryEncoder *restrict seam, uint8_t *at, const void *value,                  \
                                          const SpryType *type) {                                                      \
        return leave_room(writer_of(seam), encode(writer_of(seam), at, kind, type, value));                            \
    }

/* The quick way makes no call, so it is kept apart from the other, and then has few registers to save. */
#define DEFINE_PLAIN_WRITE(name, kind, encode)                                                                         \
    DEFINE_WRITE(name##_in_full, kind, encode)                                                                         \
    static uint8_t *name(SpryEncoder *restrict seam, uint8_t *at, const void *value, const SpryType *type) {           \
        SpryWriter *out = writer_of(seam);                                                                             \
        uint8_t *end = at;                                                                                             \
        return SPRY_LIKELY(quick_##encode(kind)) ? end : name##_in_full(seam, at, value, type);                        \
    }

SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_WRITE, DEFINE_WRITE, write_one, type->kind, encode_value)
SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_WRITE, DEFINE_WRITE, write_list_of, type->item->kind, encode_list_of)
SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_WRITE, DEFINE_WRITE, write_string_map_of, type->value->kind, encode_string_map_of)

static const SpryWrites writes = {
    SPRY_BY_KIND(write_one), SPRY_BY_KIND(write_list_of), SPRY_BY_KIND(write_string_map_of), grow, write_with_unknown,
    spry_has_unknown,
};

static uint8_t *encode_list(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *list) {
    return writes.list[type->item->kind](&out->seam, at, list, type);
}

static uint8_t *encode_map(SpryWriter *restrict out, uint8_t *at, const SpryType *type, const SprySpan *map) {
    if (type->item->kind == SPRY_KIND_STRING)
        return writes.string_map[type->value->kind](&out->seam, at, map, type);
    return encode_entries(out, at, type->item->kind, type->value->kind, type, map);
}

/* A quick encoder does not say why or where it failed, so the general one then runs, once, from the start. */
static bool encode(SpryWriter *out, const SpryType *type, const void *value) {
    SpryBuffer *buffer = out->buffer;
    size_t start = buffer->len;
    out->seam.write = &writes;
    if (SPRY_LIKELY(encode_root(out, type, value)))
        return true;
    if (out->is_general || out->fault.cause == SPRY_FAULT_NO_MEMORY)
        return false;
    if (out->loans)
        spry_loans_cancel(out->loans);
    buffer->len = start;
    *out = (SpryWriter){ .seam.write = &writes, .buffer = buffer, .max_depth = out->max_depth, .is_general = true };
    return encode_root(out, type, value);
}
