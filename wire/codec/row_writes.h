/* Does the work of a compiled encoder for a struct that has none, from the rows of its table. Like one, it does not say
 * why it has failed. Included by wire/codec/writes.h. */

/* As a SpryWriteValue, with the field's header. There is room for that and a plain value. */
SPRY_INLINE uint8_t *write_row(SpryWriter *out, uint8_t *at, int16_t previous_id, int16_t id, const SpryType *type,
                               const void *value) {
    SpryKind kind = type->kind;
    if (kind <= SPRY_KIND_DOUBLE) {
        if (kind == SPRY_KIND_I32)
            return put_i32(put_field(at, previous_id, id, SPRY_WIRE_I32), *(const int32_t *)value);
        if (kind == SPRY_KIND_I64)
            return put_i64(put_field(at, previous_id, id, SPRY_WIRE_I64), *(const int64_t *)value);
        if (kind == SPRY_KIND_BOOL)
            return put_bool_field(at, previous_id, id, *(const bool *)value);
        if (kind == SPRY_KIND_DOUBLE)
            return put_double(put_field(at, previous_id, id, SPRY_WIRE_DOUBLE), *(const double *)value);
    } else if (kind == SPRY_KIND_STRING) {
        at = put_field(at, previous_id, id, SPRY_WIRE_BYTES);
        return put_short_string(&at, value) ? at : encode_any_bytes(out, at, value);
    } else if (kind == SPRY_KIND_STRUCT) {
        return encode_struct(out, put_field(at, previous_id, id, SPRY_WIRE_STRUCT), type, value);
    }
    return SPRY_FUNCTION_FOR(writes, type)(&out->seam, put_field(at, previous_id, id, spry_wire_type_of(kind)), value,
                                           type);
}

static uint8_t *write_by_rows(SpryEncoder *restrict seam, uint8_t *at, const void *base, const SpryType *type) {
    if (spry_has_ticket(type, base))
        return write_with_unknown(seam, at, base, type);
    SpryWriter *out = writer_of(seam);
    int16_t previous_id = 0;
    const SpryField *field = type->fields;
    for (uint32_t left = type->count; left; left--, field++) {
        const void *value = (const uint8_t *)base + field->offset;
        if (field->flags & SPRY_FIELD_OPTIONAL && !*((const bool *)base + field->has_offset))
            continue;
        if ((SPRY_UNLIKELY(field->flags & SPRY_FIELD_POINTER) || SPRY_UNLIKELY(field->type->kind == SPRY_KIND_UNION))
            && !find_value(field, base, &value)) {
            if (field->flags & SPRY_FIELD_REQUIRED)
                return NULL;
            continue;
        }
        if (!has_room(out, at, STEP + PLAIN_OUTPUT) && !(at = grow(seam, at)))
            return NULL;
        int16_t id = field->id;
        at = write_row(out, at, previous_id, id, field->type, value);
        if (SPRY_UNLIKELY(!at))
            return NULL;
        previous_id = id;
    }
    at = make_room(out, at, 1);
    if (SPRY_LIKELY(at))
        *at++ = STRUCT_END;
    return at;
}
