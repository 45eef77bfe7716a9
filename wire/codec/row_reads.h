/* Does the work of a compiled decoder for a struct that has none, from the rows of its table. Like one, it raises no
 * fault, and hands the rest of the struct to the general decoder at the first surprise. Included by wire/codec/reads.h.
 *
 * It passes no required row without its field, so a count says which of them have come. */

/* As spry_value_init, without a call if the struct is small. */
SPRY_INLINE void init_struct(const SpryType *type, void *value) {
    static const uint8_t zeroes[SPRY_SHORT_STRING];
    if (type->size > SPRY_SHORT_STRING)
        spry_value_init(type, value);
    else
        spry_copy_short(value, type->defaults ? type->defaults : zeroes, type->size);
}

/* For a field that is not in the row `next`, while `missing` required ones have yet to come. NULL is a surprise. */
SPRY_INLINE const SpryField *find_row(const SpryType *type, const SpryField *next, int id, int64_t missing) {
    if (missing <= 0)
        return spry_field_by_id(type, id);
    while (next->id != id && !(next->flags & SPRY_FIELD_REQUIRED))
        next++;
    return next->id == id ? next : NULL;
}

/* Returns the end of the field whose header lies from `at` to `body`, as a SpryReadValue does, or NULL for a surprise.
 */
SPRY_INLINE const uint8_t *read_row(SpryReader *in, const uint8_t *at, const uint8_t *body, SpryWireType wire_type,
                                    const SpryField *field, void *value) {
    const SpryType *type = field->type;
    SpryKind kind = type->kind;
    if (SPRY_UNLIKELY(field->flags & SPRY_FIELD_POINTER))
        return wire_type == SPRY_WIRE_STRUCT && spry_wire_type_of(kind) == wire_type
                   ? read_pointer(&in->seam, body, value, type)
                   : NULL;
    if (kind <= SPRY_KIND_DOUBLE) {
        if (kind == SPRY_KIND_I32 && SPRY_LIKELY(wire_type == SPRY_WIRE_I32))
            return get_scalar(&body, SPRY_KIND_I32, value) ? body : NULL;
        if (kind == SPRY_KIND_I64 && SPRY_LIKELY(wire_type == SPRY_WIRE_I64))
            return get_scalar(&body, SPRY_KIND_I64, value) ? body : NULL;
        if (kind == SPRY_KIND_BOOL && SPRY_LIKELY(wire_type == SPRY_WIRE_BOOL))
            return get_bool_field(at, body, value);
        if (kind == SPRY_KIND_DOUBLE && SPRY_LIKELY(wire_type == SPRY_WIRE_DOUBLE))
            return get_scalar(&body, SPRY_KIND_DOUBLE, value) ? body : NULL;
    } else if (kind == SPRY_KIND_STRING && SPRY_LIKELY(wire_type == SPRY_WIRE_BYTES)) {
        const uint8_t *end = try_plain_value(in, body, SPRY_KIND_STRING, value);
        return SPRY_LIKELY(end) ? end : read_one_string_in_full(&in->seam, body, value, type);
    } else if (kind == SPRY_KIND_STRUCT && SPRY_LIKELY(wire_type == SPRY_WIRE_STRUCT)) {
        return position(in, decode_struct(reader_at(&in->seam, body), type, value));
    }
    return SPRY_LIKELY(spry_wire_type_of(kind) == wire_type)
               ? SPRY_FUNCTION_FOR(reads, type)(&in->seam, body, value, type)
               : NULL;
}

static const uint8_t *read_by_rows(SpryDecoder *restrict seam, const uint8_t *at, void *value,
                                   const SpryType *restrict type) {
    SpryReader *in = SPRY_CONTAINER_OF(seam, SpryReader, seam);
    const SpryField *field = type->fields, *last = type->count ? field + type->count : field;
    int64_t missing = type->required;
    int id = 0;
    init_struct(type, value);
    for (; SPRY_LIKELY(at < seam->limit) && *at != SPRY_WIRE_STOP; field++) {
        int next_id = id;
        SpryWireType wire_type;
        const uint8_t *body = get_field(at, &next_id, &wire_type);
        if ((SPRY_UNLIKELY(field == last) || SPRY_UNLIKELY(field->id != next_id))
            && !(field = find_row(type, field, next_id, missing)))
            break;
        const uint8_t *end = read_row(in, at, body, wire_type, field, (uint8_t *)value + field->offset);
        if (SPRY_UNLIKELY(!end))
            break;
        if (field->flags & SPRY_FIELD_OPTIONAL)
            *((bool *)value + field->has_offset) = true;
        missing -= field->flags & SPRY_FIELD_REQUIRED;
        id = next_id;
        at = end;
    }
    if (SPRY_LIKELY(at != in->end) && SPRY_LIKELY(*at == SPRY_WIRE_STOP) && SPRY_LIKELY(missing <= 0))
        return at + 1;
    int64_t seen = type->required - MAX(missing, 0);
    return read_rest(seam, at, value, type, id, seen ? UINT64_MAX >> (MOST_REQUIRED - seen) : 0);
}
