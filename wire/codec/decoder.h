/* Decodes values by their type tables. Included once by each protocol, after it has defined:
 *
 *   read_bool, read_i16, read_i32, read_i64, read_double (in, &value)
 *   read_bytes(in, &span)                 borrows from the input
 *   read_field(in, &id, &wire_type)       `id` comes in as that of the struct's previous field, or 0
 *   read_list(in, &shape), read_map(in, &shape)
 *   least_size(wire_type)                 the fewest bytes that a value takes; 0 for an invalid type
 *
 * A protocol that has compiled codecs goes on to include wire/codec/reads.h.
 *
 * Nothing is allocated before the input has been seen to be long enough for it and the budget to allow it. */

/* A protocol that defines SPRY_TEXT_PROTOCOL brings its own of these too. */
#ifndef SPRY_TEXT_PROTOCOL
#define keeps_unknown(type) ((type)->unknown_offset != 0)
#define read_i8(in, value) spry_read_raw(in, value, sizeof(int8_t))
#define read_uuid(in, value) spry_read_raw(in, value, sizeof(SpryUuid))
#define read_struct(in) true                   /* What precedes the first field. */
#define read_mark(in, mark) ((void)(in), true) /* A container's punctuation. */
#else
#define keeps_unknown(type) false /* Without the IDL, a string cannot be told from a binary in base64. */
#endif

/* `tape` may be NULL. */
static bool skip_value(SpryReader *in, SpryWireType wire_type, SpryTape *tape);

/* These are defined at the end for a text protocol, and otherwise by wire/codec/reads.h. */
SPRY_INLINE bool decode_struct(SpryReader *in, const SpryType *type, void *value);
static bool decode_list(SpryReader *restrict in, const SpryType *type, SprySpan *list);
static bool decode_map(SpryReader *restrict in, const SpryType *type, SprySpan *map);

SPRY_INLINE bool descend(SpryReader *in) {
    return SPRY_LIKELY(++in->depth <= SPRY_MAX_DEPTH) || spry_allow_depth(in->depth, in->max_depth, &in->fault);
}

SPRY_INLINE bool ascend(SpryReader *in) {
    in->depth--;
    return true;
}

/* Reads what precedes a container's contents. An empty one may name any types. */
SPRY_INLINE bool read_shape(SpryReader *in, bool is_map, SpryShape *shape) {
    *shape = (SpryShape){ 0 };
    return is_map ? read_map(in, shape) : read_list(in, shape);
}

SPRY_INLINE bool check_shape(SpryReader *in, bool is_map, SpryShape shape) {
    size_t item_size = least_size(shape.item), value_size = is_map ? least_size(shape.value) : 0;
    if (SPRY_UNLIKELY(!item_size || (is_map && !value_size)))
        return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
    return spry_check_size(in, shape.count, item_size + value_size);
}

SPRY_INLINE bool open_container(SpryReader *in, bool is_map, SpryShape *shape) {
    return read_shape(in, is_map, shape) && (!shape->count || check_shape(in, is_map, *shape));
}

/* Reads what precedes an item or an entry. */
#define next_item(in, is_map, index) (((is_map) && (index) == 0) || read_mark(in, ','))

SPRY_INLINE bool close_container(SpryReader *in, bool is_map) {
    return (!is_map || read_mark(in, '}')) && read_mark(in, ']');
}

/* An empty container may name a type that does not exist. */
static uint8_t or_stop(SpryWireType wire_type) {
    return least_size(wire_type) ? (uint8_t)wire_type : SPRY_WIRE_STOP;
}

static bool skip_struct(SpryReader *in, SpryTape *tape) {
    if (!descend(in) || !read_struct(in))
        return false;
    if (tape)
        tape->deepest = MAX(tape->deepest, in->depth);
    int16_t id = 0;
    SpryWireType wire_type;
    for (int16_t previous_id = 0; read_field(in, &id, &wire_type); previous_id = id) {
        if (wire_type == SPRY_WIRE_STOP)
            return spry_tape_add(tape, SPRY_WIRE_STOP, &(SpryToken){ 0 }) && ascend(in);
        spry_tape_add(tape, SPRY_TOKEN_FIELD, &(SpryToken){ .field = { previous_id, id, (uint8_t)wire_type } });
        if (!skip_value(in, wire_type, tape))
            break;
    }
    return false;
}

/* A container that is being skipped. A map's keys and values each count as an item. */
typedef struct {
    uint32_t passed, count;
    uint8_t types[2]; /* Of the even items and of the odd ones. */
    bool is_map;
} Skipped;

/* Skips a container, and in the same loop those within it. No table bounds their nesting, so recursion would let any
 * peer take a frame of the stack for each. */
static bool skip_containers(SpryReader *in, SpryWireType wire_type, SpryTape *tape) {
    Skipped open[SPRY_MAX_CONTAINERS];
    for (unsigned depth = 0;;) {
        if (!depth || spry_wire_is_container(wire_type)) {
            bool is_map = wire_type == SPRY_WIRE_MAP;
            SpryShape shape;
            if (depth == SPRY_MAX_CONTAINERS)
                return spry_fault(&in->fault, SPRY_FAULT_TOO_DEEP);
            if (!open_container(in, is_map, &shape))
                return false;
            spry_tape_add(tape, wire_type,
                          &(SpryToken){ .shape = { shape.count, or_stop(shape.item), or_stop(shape.value) } });
            open[depth++] = (Skipped){
                .count = shape.count << is_map,
                .types = { (uint8_t)shape.item, (uint8_t)(is_map ? shape.value : shape.item) },
                .is_map = is_map,
            };
        } else if (!skip_value(in, wire_type, tape)) {
            return false;
        }

        Skipped *inner = &open[depth - 1];
        for (; inner->passed == inner->count; inner--) {
            if (!close_container(in, inner->is_map))
                return false;
            if (--depth == 0)
                return true;
        }
        bool is_value = inner->is_map && inner->passed % 2;
        if (!((is_value && read_mark(in, ':')) || (!is_value && next_item(in, inner->is_map, inner->passed))))
            return false;
        wire_type = inner->types[inner->passed++ % 2];
    }
}

static bool skip_value(SpryReader *in, SpryWireType wire_type, SpryTape *tape) {
    SpryToken token;
    SprySpan bytes;
    switch (wire_type) {
    case SPRY_WIRE_BOOL:
        return read_bool(in, &token.flag) && spry_tape_add(tape, SPRY_WIRE_BOOL, &token);
    case SPRY_WIRE_I8:
        return read_i8(in, &token.i8) && spry_tape_add(tape, SPRY_WIRE_I8, &token);
    case SPRY_WIRE_I16:
        return read_i16(in, &token.i16) && spry_tape_add(tape, SPRY_WIRE_I16, &token);
    case SPRY_WIRE_I32:
        return read_i32(in, &token.i32) && spry_tape_add(tape, SPRY_WIRE_I32, &token);
    case SPRY_WIRE_I64:
        return read_i64(in, &token.i64) && spry_tape_add(tape, SPRY_WIRE_I64, &token);
    case SPRY_WIRE_DOUBLE:
        return read_double(in, &token.real) && spry_tape_add(tape, SPRY_WIRE_DOUBLE, &token);
    case SPRY_WIRE_BYTES:
        return read_bytes(in, &bytes) && spry_tape_add_bytes(tape, bytes);
    case SPRY_WIRE_UUID:
        return read_uuid(in, &token.uuid) && spry_tape_add(tape, SPRY_WIRE_UUID, &token);
    case SPRY_WIRE_STRUCT:
        return skip_struct(in, tape);
    case SPRY_WIRE_LIST:
    case SPRY_WIRE_SET:
    case SPRY_WIRE_MAP:
        return skip_containers(in, wire_type, tape);
    default:
        return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
    }
}

/* NULL with the fault set. */
SPRY_INLINE void *allocate(SpryReader *in, uint64_t size) {
    if (SPRY_UNLIKELY(size > in->budget)) {
        spry_fault(&in->fault, SPRY_FAULT_DECODED_TOO_LARGE);
        return NULL;
    }
    in->budget -= size;
    void *memory = spry_arena_take(in->arena, size);
    if (SPRY_UNLIKELY(!memory))
        spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY);
    return memory;
}

#ifndef SPRY_TEXT_PROTOCOL
/* A string, or a binary that must outlive the input, is copied to the arena with a NUL after it. */
SPRY_INLINE bool decode_bytes(SpryReader *in, SpryKind kind, SprySpan *out) {
    if (kind != SPRY_KIND_STRING && !in->copy_binary)
        return read_bytes(in, out);
    SprySpan span;
    uint8_t *copy = read_bytes(in, &span) ? allocate(in, span.len + 1) : NULL;
    if (!copy)
        return false;
    *out = (SprySpan){ copy, span.len };
    copy[span.len] = '\0';
    if (span.len > SPRY_SHORT_STRING)
        memcpy(copy, span.data, span.len);
    else
        spry_copy_short(copy, span.data, span.len);
    return true;
}
#endif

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

static bool refuse_shape(SpryReader *in, bool is_map, SpryShape shape) {
    return check_shape(in, is_map, shape) && spry_fault(&in->fault, SPRY_FAULT_WRONG_ITEM_TYPE);
}

/* Opens a container, and allocates its contents for the caller to fill. `wanted` has the types that it must hold. */
SPRY_INLINE bool begin_contents(SpryReader *in, const SpryType *type, SpryShape wanted, bool is_map, SprySpan *span) {
    SpryShape shape;
    if (!read_shape(in, is_map, &shape))
        return false;
    if (shape.count == 0) {
        *span = (SprySpan){ 0 };
        return true;
    }
    if (SPRY_UNLIKELY(shape.item != wanted.item || shape.value != wanted.value))
        return refuse_shape(in, is_map, shape);
    wanted.count = shape.count;
    if (!check_shape(in, is_map, wanted))
        return false;
    if (SPRY_UNLIKELY(in->strict) && type->kind != SPRY_KIND_LIST && shape.count > in->max_entries)
        return spry_fault(&in->fault, SPRY_FAULT_TOO_MANY_ENTRIES);
    span->len = shape.count;
    span->data = allocate(in, (uint64_t)shape.count * (is_map ? type->entry_size : type->item->size));
    return span->data && (spry_arrays_note(in->arena, type, *span) || spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY));
}

SPRY_INLINE bool begin_list(SpryReader *in, const SpryType *type, SpryKind kind, SprySpan *list) {
    return begin_contents(in, type, (SpryShape){ .item = spry_wire_type_of(kind) }, false, list);
}

SPRY_INLINE bool decode_items(SpryReader *in, SpryKind kind, const SpryType *type, uint8_t *item, size_t count) {
    for (size_t size = type->size; count; count--, item += size)
        if (SPRY_UNLIKELY(!read_mark(in, ',') || !decode_value(in, kind, type, item)))
            return false;
    return true;
}

SPRY_INLINE bool begin_map(SpryReader *in, const SpryType *type, SpryKind key_kind, SpryKind kind, SprySpan *map) {
    return begin_contents(in, type, (SpryShape){ spry_wire_type_of(key_kind), spry_wire_type_of(kind), 0 }, true, map);
}

SPRY_INLINE bool decode_entries(SpryReader *in, SpryKind key_kind, SpryKind kind, const SpryType *type, SprySpan map) {
    uint8_t *entry = (uint8_t *)map.data;
    for (size_t count = map.len, left = count; left; left--, entry += type->entry_size)
        if (SPRY_UNLIKELY(!next_item(in, true, count - left) || !decode_value(in, key_kind, type->item, entry)
                          || !read_mark(in, ':') || !decode_value(in, kind, type->value, entry + type->value_offset)))
            return false;
    return close_container(in, true);
}

typedef enum {
    FIELD_DECODED,
    FIELD_MISTYPED,
    FIELD_FAULTY,
} FieldResult;

/* Decodes a field of the struct at `base`, and says where to. */
SPRY_INLINE FieldResult decode_field(SpryReader *in, const SpryField *field, SpryKind kind, SpryWireType wire_type,
                                     uint8_t *base, void **value) {
    if (SPRY_UNLIKELY(spry_wire_type_of(kind) != wire_type))
        return FIELD_MISTYPED;
    *value = base + field->offset;
    if (SPRY_UNLIKELY(field->flags & SPRY_FIELD_POINTER)) {
        if (in->strict && *(SpryPointer *)*value) {
            spry_fault(&in->fault, SPRY_FAULT_REPEATED_FIELD);
            return FIELD_FAULTY;
        }
        *value = allocate(in, field->type->size);
        if (!*value)
            return FIELD_FAULTY;
    }
    return SPRY_LIKELY(decode_value(in, kind, field->type, *value)) ? FIELD_DECODED : FIELD_FAULTY;
}

/* Notes that a field has been decoded to `value`, where that takes more than the value itself. */
SPRY_INLINE void mark_field(const SpryType *type, const SpryField *field, uint8_t *base, void *value, uint64_t *seen) {
    if (field->flags & SPRY_FIELD_POINTER)
        *(SpryPointer *)(base + field->offset) = value;
    if (field->flags & SPRY_FIELD_OPTIONAL)
        *(bool *)(base + field->has_offset) = true;
    if (field->flags & SPRY_FIELD_REQUIRED)
        seen[(size_t)(field - type->fields) / 64] |= UINT64_C(1) << (size_t)(field - type->fields) % 64;
}

/* The unknown fields of the struct or union that is being decoded. */
typedef struct {
    SpryUnknownFields ticket;
    SpryUnknownField **end; /* NULL before the first. */
} Kept;

static bool start_keeping(SpryReader *in, const SpryType *type, Kept *kept) {
    if (sizeof(SpryUnknown) > in->budget)
        return spry_fault(&in->fault, SPRY_FAULT_DECODED_TOO_LARGE);
    in->budget -= sizeof(SpryUnknown);
    SpryUnknown *unknown = spry_unknown_new(in->arena, type);
    if (!unknown)
        return spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY);
    *kept = (Kept){ unknown->listing.key, &unknown->first };
    return true;
}

/* Passes the value twice: to check and measure it, and then to record it. */
G_GNUC_NO_INLINE static bool keep_field(SpryReader *in, const SpryType *type, int16_t id, SpryWireType wire_type,
                                        Kept *kept) {
    const uint8_t *start = in->at;
    uint8_t field_bool = in->field_bool;
    SpryTape tape = { .deepest = in->depth };
    if (!skip_value(in, wire_type, &tape) || !(kept->end || start_keeping(in, type, kept)))
        return false;
    SpryUnknownField *field = allocate(in, spry_unknown_field_size(tape.len));
    if (!field)
        return false;
    *field = (SpryUnknownField){ NULL, tape.len, id, (uint16_t)(tape.deepest - in->depth), (uint8_t)wire_type };
    *kept->end = field;
    kept->end = &field->next;
    in->at = start;
    in->field_bool = field_bool;
    return skip_value(in, wire_type, &(SpryTape){ .tokens = field->tokens });
}

/* `seen` has a bit for each field. */
static bool check_required(SpryReader *in, const SpryType *type, const uint64_t *seen) {
    for (uint32_t i = 0; i < type->count; i++)
        if ((type->fields[i].flags & SPRY_FIELD_REQUIRED) && !(seen[i / 64] >> i % 64 & 1))
            return spry_fault(&in->fault, SPRY_FAULT_MISSING_FIELD)
                   || spry_fault_in(&in->fault, type, &type->fields[i]);
    return true;
}

/* Makes `field`, which is next in the input with the right type, the member of the union at `base`. */
static bool decode_member(SpryReader *in, const SpryType *type, const SpryField *field, uint8_t *base) {
    void *value = base + field->offset;
    memset(base, 0, type->size);
    *(int32_t *)base = SPRY_TAG(field->id);
    if (field->flags & SPRY_FIELD_POINTER)
        value = *(SpryPointer *)value = allocate(in, field->type->size);
    return value && decode_value(in, field->type->kind, field->type, value);
}

static bool holds_default(const SpryType *type, const void *value) {
    return type->defaults && spry_known_equal(type, value, type->defaults);
}

/* For a member that follows the chosen one. */
static bool pass_default(SpryReader *in, const SpryType *type, const SpryField *field) {
    uint8_t *other = allocate(in, type->size);
    return other && decode_member(in, type, field, other)
           && (holds_default(type, other) || spry_fault(&in->fault, SPRY_FAULT_TWO_MEMBERS));
}

/* Apache's Python sends a union's default beside the member that was chosen, so the default gives way to any other
 * member, even one that the table lacks. Not inlined, to keep its variables out of every struct's frame. */
G_GNUC_NO_INLINE static bool decode_union(SpryReader *in, const SpryType *type, void *value) {
    const SpryField *member = NULL;
    bool has_unknown = false;
    Kept kept = { 0 };
    int16_t id = 0;
    SpryWireType wire_type;
    while (read_field(in, &id, &wire_type)) {
        if (wire_type == SPRY_WIRE_STOP) {
            if (has_unknown && (!member || holds_default(type, value))) {
                memset(value, 0, type->size);
                if (kept.ticket)
                    *spry_ticket_in(type, value) = kept.ticket;
            } else if (!member) {
                spry_value_init(type, value);
            }
            return true;
        }

        const SpryField *field = spry_field_by_id(type, id);
        if (!field || spry_wire_type(field->type) != wire_type) {
            has_unknown = true;
            if (!field && keeps_unknown(type) ? !keep_field(in, type, id, wire_type, &kept)
                                              : !skip_value(in, wire_type, NULL))
                break;
            continue;
        }
        if (!member || holds_default(type, value))
            member = field;
        if (!(field == member ? decode_member(in, type, field, value) : pass_default(in, type, field)))
            return spry_fault_in(&in->fault, type, field);
    }
    return false;
}

/* Decodes what is left of a struct. `id` is that of its last field, or 0. */
SPRY_INLINE bool decode_fields(SpryReader *in, const SpryType *type, void *value, int16_t id, uint64_t *seen) {
    const SpryField *next = type->fields,
                    *end = type->count ? next + type->count : next; /* They mostly come in order. */
    Kept kept = { 0 };
    SpryWireType wire_type;
    while (read_field(in, &id, &wire_type)) {
        if (wire_type == SPRY_WIRE_STOP)
            return !type->required || check_required(in, type, seen);

        const SpryField *field = SPRY_LIKELY(next != end && next->id == id) ? next : spry_field_by_id(type, id);
        if (SPRY_LIKELY(field)) {
            void *place = NULL;
            FieldResult result;
            next = field + 1;
            SPRY_WITH_CONSTANT_KIND(field->type->kind, kind,
                                    result = decode_field(in, field, kind, wire_type, value, &place));
            if (SPRY_LIKELY(result == FIELD_DECODED)) {
                if (field->flags)
                    mark_field(type, field, value, place, seen);
                continue;
            }
            if (result == FIELD_FAULTY)
                return spry_fault_in(&in->fault, type, field);
        } else if (keeps_unknown(type)) {
            if (!keep_field(in, type, id, wire_type, &kept))
                break;
            *spry_ticket_in(type, value) = kept.ticket;
            continue;
        }
        if (!skip_value(in, wire_type, NULL))
            break;
    }
    return false;
}

enum {
    FEW_FIELDS = 256, /* No struct with more has a quick decoder. */
};

/* Decodes a struct or union by its table. The caller counts the depth. */
static bool walk_struct(SpryReader *restrict in, const SpryType *type, void *value) {
    if (!read_struct(in))
        return false;
    if (type->kind == SPRY_KIND_UNION)
        return decode_union(in, type, value);
    spry_value_init(type, value);

    uint64_t few_seen[FEW_FIELDS / 64] = { 0 }, *seen = few_seen;
    if (SPRY_UNLIKELY(type->count > FEW_FIELDS) && type->required) {
        size_t size = (type->count / 64 + 1) * sizeof *seen;
        seen = allocate(in, size);
        if (!seen)
            return false;
        memset(seen, 0, size);
    }
    return decode_fields(in, type, value, 0, seen);
}

#ifdef SPRY_TEXT_PROTOCOL
SPRY_INLINE bool decode_struct(SpryReader *in, const SpryType *type, void *value) {
    return descend(in) && walk_struct(in, type, value) && ascend(in);
}

static bool decode_list(SpryReader *restrict in, const SpryType *type, SprySpan *list) {
    SPRY_WITH_CONSTANT_KIND(type->item->kind, kind,
                            return begin_list(in, type, kind, list)
                                   && decode_items(in, kind, type->item, (uint8_t *)list->data, list->len)
                                   && close_container(in, false));
}

static bool decode_map(SpryReader *restrict in, const SpryType *type, SprySpan *map) {
    SpryKind key_kind = type->item->kind, kind = type->value->kind;
    return begin_map(in, type, key_kind, kind, map) && decode_entries(in, key_kind, kind, type, *map);
}
#endif
