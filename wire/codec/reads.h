/* The library's side of compiled decoders, and the quick ways through strings and lists that the table walk shares with
 * them. Included once by each binary protocol, after wire/codec/decoder.h, when it has also defined:
 *
 *   read_compiled                          its member of SpryStructCodec
 *   get_short_size(at, &size)              returns the size's end. Right if `size` is below SPRY_SHORT_STRING
 *   get_scalar(&at, kind, value)           false if it is malformed
 *   get_field(at, &id, &wire_type)         as read_field, for no STOP. Returns the header's end, up to three bytes on
 *   get_bool_field(header, body, &value)   returns the field's end
 *   get_few(&at, layout, &count)           false unless it heads up to SPRY_FEW_ENTRIES entries of the right types
 *   read_numbers(in, kind, items, count)   takes as many as it can without a fault, and returns how many
 *
 * Those that start with get_ check no bounds. A quick way takes only what is plainly sound, and leaves the rest to
 * wire/codec/decoder.h. No byte is decoded twice: the general decoder goes on where a quick one stopped, and hands
 * the structs within to theirs. */
#include "wire/codec/plain.h"

enum {
    MOST_REQUIRED = 64,                    /* What read_rest takes. */
    READ_MARGIN = 3 + SPRY_LONGEST_VARINT, /* For get_field and get_scalar. */
};
_Static_assert(READ_MARGIN - SPRY_READ_MARGIN >= 0, "Compiled decoders rely on their own margin.");

static const SpryReads reads;

SPRY_INLINE SpryReader *reader_at(SpryDecoder *seam, const uint8_t *at) {
    SpryReader *in = SPRY_CONTAINER_OF(seam, SpryReader, seam);
    in->at = at;
    return in;
}

/* What a SpryReadValue returns. */
SPRY_INLINE const uint8_t *position(SpryReader *in, bool is_sound) {
    if (SPRY_LIKELY(is_sound))
        return in->at;
    in->failed_at = spry_reader_stop(in);
    in->has_failed = true;
    return in->end;
}

/* The reverse. */
SPRY_INLINE bool go_on_at(SpryReader *in, const uint8_t *at) {
    in->at = at;
    return SPRY_LIKELY(!in->has_failed);
}

static SpryReadValue read_by_rows;

/* A compiled decoder, or else read_by_rows. */
SPRY_INLINE bool has_quick_read(const SpryReader *in, const SpryType *type) {
    return SPRY_LIKELY(!in->is_general && !in->strict)
           && (spry_struct_codec(type)
               || (type->kind == SPRY_KIND_STRUCT && type->count <= FEW_FIELDS && type->required <= MOST_REQUIRED));
}

SPRY_INLINE const uint8_t *read_quickly(SpryReader *in, const uint8_t *at, const SpryStructCodec *codec,
                                        const SpryType *type, void *value) {
    return codec ? codec->read_compiled(&in->seam, at, value) : read_by_rows(&in->seam, at, value, type);
}

SPRY_INLINE bool decode_struct(SpryReader *in, const SpryType *type, void *value) {
    return descend(in)
           && (has_quick_read(in, type) ? go_on_at(in, read_quickly(in, in->at, spry_struct_codec(type), type, value))
                                        : walk_struct(in, type, value))
           && ascend(in);
}

SPRY_INLINE bool decode_quick_items(SpryReader *in, const SpryType *type, uint8_t *item, size_t count) {
    if (!descend(in))
        return false;
    const SpryStructCodec *codec = spry_struct_codec(type);
    const uint8_t *at = in->at;
    for (; count && SPRY_LIKELY(!in->has_failed); count--, item += type->size)
        at = read_quickly(in, at, codec, type, item);
    return go_on_at(in, at) && ascend(in);
}

/* Decodes in runs. The general decoder takes the entry that ends one, and ever more after each that comes to nothing.
 */
SPRY_INLINE bool decode_plain_entries(SpryReader *in, SpryLayout layout, const SpryType *type, SprySpan span) {
    uint8_t *entry = (uint8_t *)span.data;
    for (size_t left = span.len, detour = 1; left;) {
        size_t taken = take_plain_entries(in, layout, entry, left);
        entry += taken * layout.size;
        left -= taken;
        detour = MIN(left, taken > 1 ? 1 : 2 * detour);
        left -= detour;
        for (const uint8_t *end = entry + detour * layout.size; entry != end; entry += layout.size)
            if (!decode_value(in, layout.first, type->item, entry)
                || (layout.is_map && !decode_value(in, layout.second, type->value, entry + layout.offset)))
                return false;
    }
    return true;
}

SPRY_INLINE bool decode_list_of(SpryReader *in, SpryKind kind, const SpryType *type, SprySpan *list) {
    if (!begin_list(in, type, kind, list))
        return false;
    uint8_t *items = (uint8_t *)list->data;
    size_t count = list->len;
    if (kind == SPRY_KIND_STRUCT && count && has_quick_read(in, type->item))
        return decode_quick_items(in, type->item, items, count);
    if (kind == SPRY_KIND_STRING && count > SPRY_FEW_ENTRIES)
        return decode_plain_entries(in, spry_list_layout(kind), type, *list);
    if (spry_number_width(kind) && count > SPRY_FEW_ENTRIES) {
        size_t taken = read_numbers(in, kind, items, count);
        items += taken * type->item->size;
        count -= taken;
    }
    return decode_items(in, kind, type->item, items, count);
}

SPRY_INLINE bool decode_string_map_of(SpryReader *in, SpryKind kind, const SpryType *type, SprySpan *map) {
    const SpryKind key_kind = SPRY_KIND_STRING;
    if (!begin_map(in, type, key_kind, kind, map))
        return false;
    return spry_is_plain(kind) && map->len > SPRY_FEW_ENTRIES
               ? decode_plain_entries(in, spry_map_layout(key_kind, kind, type), type, *map)
               : decode_entries(in, key_kind, kind, type, *map);
}

#define quick_decode_value(kind) try_plain_value(in, at, kind, value)
#define quick_decode_list_of(kind) try_plain_container(in, at, spry_list_layout(kind), value)
#define quick_decode_string_map_of(kind)                                                                               \
    try_plain_container(in, at, spry_map_layout(SPRY_KIND_STRING, kind, type), value)

#define DEFINE_READ(name, kind, decode)                                                                                \
    G_GNUC_NO_INLINE static const uint8_t *name(SpryDecoder *restrict seam, const uint8_t *at, void *value,            \
                                                const SpryType *type) {                                                \
        SpryReader *in = reader_at(seam, at);                                                                          \
        return position(in, decode(in, kind, type, value));                                                            \
    }

/* The quick way makes no call, so it is kept apart from the other, and then has few registers to save. */
#define DEFINE_PLAIN_READ(name, kind, decode)                                                                          \
    DEFINE_READ(name##_in_full, kind, decode)                                                                          \
    static const uint8_t *name(SpryDecoder *restrict seam, const uint8_t *at, void *value, const SpryType *type) {     \
        SpryReader *in = SPRY_CONTAINER_OF(seam, SpryReader, seam);                                                    \
        const uint8_t *end = quick_##decode(kind);                                                                     \
        return SPRY_LIKELY(end) ? end : name##_in_full(seam, at, value, type);                                         \
    }

SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_READ, DEFINE_READ, read_one, type->kind, decode_value)
SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_READ, DEFINE_READ, read_list_of, type->item->kind, decode_list_of)
SPRY_DEFINE_BY_KIND(DEFINE_PLAIN_READ, DEFINE_READ, read_string_map_of, type->value->kind, decode_string_map_of)

static bool decode_list(SpryReader *restrict in, const SpryType *type, SprySpan *list) {
    return go_on_at(in, reads.list[type->item->kind](&in->seam, in->at, list, type));
}

static bool decode_map(SpryReader *restrict in, const SpryType *type, SprySpan *map) {
    SpryKind key_kind = type->item->kind, kind = type->value->kind;
    if (key_kind == SPRY_KIND_STRING)
        return go_on_at(in, reads.string_map[kind](&in->seam, in->at, map, type));
    if (!begin_map(in, type, key_kind, kind, map))
        return false;
    if (map->len > SPRY_FEW_ENTRIES && spry_is_plain(key_kind) && spry_is_plain(kind))
        return decode_plain_entries(in, spry_map_layout(key_kind, kind, type), type, *map);
    return decode_entries(in, key_kind, kind, type, *map);
}

static const uint8_t *read_pointer(SpryDecoder *seam, const uint8_t *at, void *pointer, const SpryType *type) {
    SpryReader *in = reader_at(seam, at);
    void *value = *(SpryPointer *)pointer = allocate(in, type->size);
    return position(in, value && decode_struct(in, type, value));
}

static const uint8_t *read_rest(SpryDecoder *restrict seam, const uint8_t *at, void *value, const SpryType *type,
                                int id, uint64_t required) {
    SpryReader *in = reader_at(seam, at);
    if (SPRY_UNLIKELY(in->has_failed))
        return position(in, spry_fault_in(&in->fault, type, spry_field_by_id(type, id)));

    uint64_t seen[FEW_FIELDS / 64] = { 0 };
    for (uint32_t i = 0; required; i++) {
        if (type->fields[i].flags & SPRY_FIELD_REQUIRED) {
            seen[i / 64] |= (required & 1) << i % 64;
            required >>= 1;
        }
    }
    return position(in, decode_fields(in, type, value, (int16_t)id, seen));
}

#include "wire/codec/row_reads.h"

static const SpryReads reads = {
    SPRY_BY_KIND(read_one), SPRY_BY_KIND(read_list_of), SPRY_BY_KIND(read_string_map_of), read_pointer, read_rest,
};

static bool decode(SpryReader *in, const SpryType *type, void *value) {
    in->seam = (SpryDecoder){ &reads, in->end - MIN(spry_reader_left(in), READ_MARGIN - 1) };
    in->has_failed = false;
    return decode_struct(in, type, value);
}
