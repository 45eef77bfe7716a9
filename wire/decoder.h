/* Decodes values by their type tables. Included once by each protocol, after it has defined:
 *
 *   read_bool, read_i16, read_i32, read_i64, read_double (in, &value)
 *   read_bytes(in, &span)                 borrows from the input
 *   read_field(in, &id, &wire_type)       `id` comes in as that of the struct's previous field, or 0
 *   read_list(in, &shape), read_map(in, &shape)
 *   least_size(wire_type)                 the fewest bytes that a value takes; 0 for an invalid type
 *
 * Nothing is allocated before the input has been seen to be long enough for it and the budget to allow it. */

/* A protocol that defines SPRY_TEXT_PROTOCOL brings its own of these too. */
#ifndef SPRY_TEXT_PROTOCOL
#define read_i8(in, value) spry_read_raw(in, value, sizeof(int8_t))
#define read_uuid(in, value) spry_read_raw(in, value, sizeof(SpryUuid))
#define read_struct(in) true     /* What precedes the first field. */
#define read_mark(in, mark) true /* A container's punctuation. */
#define decode_bytes(in, kind, span)                                                                                   \
    ((kind) == SPRY_KIND_STRING || (in)->copy_binary ? decode_copy(in, span) : read_bytes(in, span))
#endif

static bool skip_value(SpryReader *in, SpryWireType wire_type);
static bool decode_struct(SpryReader *restrict in, const SpryType *type, void *value);
static bool decode_list(SpryReader *restrict in, const SpryType *type, SprySpan *list);
static bool decode_map(SpryReader *restrict in, const SpryType *type, SprySpan *map);

SPRY_INLINE bool descend(SpryReader *in) {
    return G_LIKELY(++in->depth <= SPRY_MAX_DEPTH) || spry_fault(&in->fault, SPRY_FAULT_TOO_DEEP);
}

SPRY_INLINE bool ascend(SpryReader *in) {
    in->depth--;
    return true;
}

/* Reads what precedes a container's contents. An empty one may name any types. */
SPRY_INLINE bool open_container(SpryReader *in, bool is_map, SpryShape *shape) {
    *shape = (SpryShape){ 0 };
    if (!descend(in) || !(is_map ? read_map(in, shape) : read_list(in, shape)))
        return false;
    if (shape->count == 0)
        return true;
    size_t item_size = least_size(shape->item), value_size = is_map ? least_size(shape->value) : 0;
    if (G_UNLIKELY(!item_size || (is_map && !value_size)))
        return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
    return spry_check_size(in, shape->count, item_size + value_size);
}

/* Reads what precedes an item or an entry. */
#define next_item(in, is_map, index) (((is_map) && (index) == 0) || read_mark(in, ','))

SPRY_INLINE bool close_container(SpryReader *in, bool is_map) {
    return (!is_map || read_mark(in, '}')) && read_mark(in, ']') && ascend(in);
}

static bool skip_struct(SpryReader *in) {
    if (!descend(in) || !read_struct(in))
        return false;
    int16_t id = 0;
    SpryWireType wire_type;
    while (read_field(in, &id, &wire_type)) {
        if (wire_type == SPRY_WIRE_STOP)
            return ascend(in);
        if (!skip_value(in, wire_type))
            break;
    }
    return false;
}

static bool skip_container(SpryReader *in, bool is_map) {
    SpryShape shape;
    if (!open_container(in, is_map, &shape))
        return false;
    for (uint32_t i = 0; i < shape.count; i++)
        if (!next_item(in, is_map, i) || !skip_value(in, shape.item)
            || (is_map && !(read_mark(in, ':') && skip_value(in, shape.value))))
            return false;
    return close_container(in, is_map);
}

static bool skip_value(SpryReader *in, SpryWireType wire_type) {
    switch (wire_type) {
    case SPRY_WIRE_BOOL:
        return read_bool(in, &(bool){ 0 });
    case SPRY_WIRE_I8:
        return read_i8(in, &(int8_t){ 0 });
    case SPRY_WIRE_I16:
        return read_i16(in, &(int16_t){ 0 });
    case SPRY_WIRE_I32:
        return read_i32(in, &(int32_t){ 0 });
    case SPRY_WIRE_I64:
        return read_i64(in, &(int64_t){ 0 });
    case SPRY_WIRE_DOUBLE:
        return read_double(in, &(double){ 0 });
    case SPRY_WIRE_BYTES:
        return read_bytes(in, &(SprySpan){ 0 });
    case SPRY_WIRE_UUID:
        return read_uuid(in, &(SpryUuid){ 0 });
    case SPRY_WIRE_STRUCT:
        return skip_struct(in);
    case SPRY_WIRE_LIST:
    case SPRY_WIRE_SET:
    case SPRY_WIRE_MAP:
        return skip_container(in, wire_type == SPRY_WIRE_MAP);
    default:
        return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
    }
}

/* NULL with the fault set. */
SPRY_INLINE void *allocate(SpryReader *in, uint64_t size) {
    if (G_UNLIKELY(size > in->budget)) {
        spry_fault(&in->fault, SPRY_FAULT_DECODED_TOO_LARGE);
        return NULL;
    }
    in->budget -= size;
    void *memory = spry_arena_take(in->arena, size);
    if (G_UNLIKELY(!memory))
        spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY);
    return memory;
}

/* Copies a string or binary to the arena, with a NUL after it. */
SPRY_INLINE bool decode_copy(SpryReader *in, SprySpan *out) {
    SprySpan span;
    if (!read_bytes(in, &span))
        return false;
    uint8_t *copy = allocate(in, span.len + 1);
    if (!copy)
        return false;
    *out = (SprySpan){ copy, span.len };
    copy[span.len] = '\0';
    spry_copy(copy, span.data, span.len);
    return true;
}

/* `kind` is that of `type`. Where a caller passes a constant, the switch folds away. */
SPRY_INLINE bool decode_value(SpryReader *in, SpryKind kind, const SpryType *type, void *value) {
    switch (kind) {
    case SPRY_KIND_BOOL:
        return read_bool(in, value);
    case SPRY_KIND_I8:
        return read_i8(in, value);
    case SPRY_KIND_I16:
        return read_i16(in, value);
    case SPRY_KIND_I32:
    case SPRY_KIND_ENUM:
        return read_i32(in, value);
    case SPRY_KIND_I64:
        return read_i64(in, value);
    case SPRY_KIND_DOUBLE:
        return read_double(in, value);
    case SPRY_KIND_STRING:
    case SPRY_KIND_BINARY:
        return decode_bytes(in, kind, value);
    case SPRY_KIND_UUID:
        return read_uuid(in, value);
    case SPRY_KIND_STRUCT:
    case SPRY_KIND_UNION:
        return decode_struct(in, type, value);
    case SPRY_KIND_LIST:
    case SPRY_KIND_SET:
        return decode_list(in, type, value);
    case SPRY_KIND_MAP:
        return decode_map(in, type, value);
    }
    return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
}

/* Opens a container of `type` and allocates its contents, for the caller to fill. */
SPRY_INLINE bool begin_contents(SpryReader *in, const SpryType *type, bool is_map, uint8_t **contents, size_t *count) {
    SpryShape shape;
    if (!open_container(in, is_map, &shape))
        return false;
    *contents = NULL;
    *count = shape.count;
    if (shape.count == 0)
        return true;
    if (G_UNLIKELY(shape.item != spry_wire_type(type->item) || (is_map && shape.value != spry_wire_type(type->value))))
        return spry_fault(&in->fault, SPRY_FAULT_WRONG_ITEM_TYPE);
    if (G_UNLIKELY(in->strict) && type->kind != SPRY_KIND_LIST && shape.count > in->max_entries)
        return spry_fault(&in->fault, SPRY_FAULT_TOO_MANY_ENTRIES);
    *contents = allocate(in, (uint64_t)shape.count * (is_map ? type->entry_size : type->item->size));
    return *contents != NULL;
}

SPRY_INLINE bool decode_items(SpryReader *in, SpryKind kind, const SpryType *type, uint8_t *items, size_t count) {
    for (size_t size = type->size; count; count--, items += size)
        if (!read_mark(in, ',') || !decode_value(in, kind, type, items))
            return false;
    return true;
}

static bool decode_list(SpryReader *restrict in, const SpryType *type, SprySpan *list) {
    uint8_t *items;
    size_t count;
    if (!begin_contents(in, type, false, &items, &count))
        return false;

    const SpryType *item = type->item;
    bool decoded = false;
    SPRY_WITH_CONSTANT_KIND(item->kind, kind, decoded = decode_items(in, kind, item, items, count));
    if (!decoded)
        return false;
    *list = (SprySpan){ items, count };
    return close_container(in, false);
}

static bool decode_map(SpryReader *restrict in, const SpryType *type, SprySpan *map) {
    uint8_t *entries;
    size_t count;
    if (!begin_contents(in, type, true, &entries, &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint8_t *entry = entries + i * type->entry_size;
        if (!next_item(in, true, i) || !decode_value(in, type->item->kind, type->item, entry) || !read_mark(in, ':')
            || !decode_value(in, type->value->kind, type->value, entry + type->value_offset))
            return false;
    }
    *map = (SprySpan){ entries, count };
    return close_container(in, true);
}

/* Decodes a field of the struct at `base`, and says where to. A container that turns out to hold the wrong type leaves
 * it as it was. */
SPRY_INLINE bool decode_field(SpryReader *in, const SpryField *field, uint8_t *base, void **value) {
    *value = base + field->offset;
    if (G_UNLIKELY(field->flags & SPRY_FIELD_POINTER)) {
        if (in->strict && *(SpryPointer *)*value)
            return spry_fault(&in->fault, SPRY_FAULT_REPEATED_FIELD);
        *value = allocate(in, field->type->size);
        if (!*value)
            return false;
    }
    return decode_value(in, field->type->kind, field->type, *value);
}

/* Notes that a field has been decoded to `value`, where that takes more than the value itself. */
SPRY_INLINE void mark_field(const SpryType *type, const SpryField *field, uint8_t *base, void *value, uint64_t *seen) {
    if (field->flags & SPRY_FIELD_POINTER)
        *(SpryPointer *)(base + field->offset) = value;
    if (field->flags & SPRY_FIELD_OPTIONAL)
        *(bool *)(base + field->has_offset) = true;
    if (field->flags & SPRY_FIELD_REQUIRED)
        seen[(size_t)(field - type->fields) / 64] |= UINT64_C(1) << (size_t)(field - type->fields) % 64;
    if (type->kind == SPRY_KIND_UNION)
        *(int32_t *)base = SPRY_TAG(field->id);
}

/* `seen` has a bit for each field. */
static bool check_required(SpryReader *in, const SpryType *type, const uint64_t *seen) {
    for (uint32_t i = 0; i < type->count; i++)
        if ((type->fields[i].flags & SPRY_FIELD_REQUIRED) && !(seen[i / 64] >> i % 64 & 1))
            return spry_fault(&in->fault, SPRY_FAULT_MISSING_FIELD)
                   || spry_fault_in(&in->fault, type, &type->fields[i]);
    return true;
}

static bool decode_struct(SpryReader *restrict in, const SpryType *type, void *value) {
    if (!descend(in) || !read_struct(in))
        return false;
    spry_value_init(type, value);

    uint64_t few_seen = 0, *seen = &few_seen;
    if (G_UNLIKELY(type->required && type->count > 64)) {
        size_t size = (type->count / 64 + 1) * sizeof *seen;
        seen = allocate(in, size);
        if (!seen)
            return false;
        memset(seen, 0, size);
    }

    unsigned depth = in->depth;
    bool is_union = type->kind == SPRY_KIND_UNION;
    const SpryField *next = type->fields,
                    *end = type->count ? next + type->count : next; /* They mostly come in order. */
    int16_t id = 0;
    SpryWireType wire_type;
    while (read_field(in, &id, &wire_type)) {
        if (wire_type == SPRY_WIRE_STOP)
            return (!type->required || check_required(in, type, seen)) && ascend(in);

        const SpryField *field = G_LIKELY(next != end && next->id == id) ? next : spry_field_by_id(type, id);
        if (G_LIKELY(field && spry_wire_type(field->type) == wire_type)) {
            const uint8_t *start = in->at;
            void *place;
            next = field + 1;
            if (G_LIKELY(decode_field(in, field, value, &place))) {
                if (field->flags | is_union)
                    mark_field(type, field, value, place, seen);
                continue;
            }
            if (in->fault.cause != SPRY_FAULT_WRONG_ITEM_TYPE || in->strict)
                return spry_fault_in(&in->fault, type, field);
            in->at = start;
            in->depth = depth;
        }
        if (!skip_value(in, wire_type))
            break;
    }
    return false;
}
