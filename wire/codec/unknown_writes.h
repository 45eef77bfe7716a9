/* Writes the fields that were kept although the table lacks them. Included by wire/codec/encoder.h, for a binary
 * protocol. */

/* Writes a field's header. A bool goes with it, so then it passes the token at `*tokens` too. */
static uint8_t *put_unknown_header(uint8_t *at, int16_t previous_id, int16_t id, SpryWireType wire_type,
                                   const uint8_t **tokens) {
    if (wire_type != SPRY_WIRE_BOOL)
        return put_field(at, previous_id, id, wire_type);
    SpryToken token = { .i64 = 0 };
    spry_token_next(tokens, &token);
    return put_bool_field(at, previous_id, id, token.flag);
}

/* Writes the token at `*tokens`, and passes it. There is room for STEP bytes. */
static uint8_t *encode_token(SpryWriter *out, uint8_t *at, const uint8_t **tokens) {
    SpryToken token = { .i64 = 0 };
    switch (spry_token_next(tokens, &token)) {
    case SPRY_TOKEN_FIELD:
        return put_unknown_header(at, token.field.previous_id, token.field.id, token.field.wire_type, tokens);
    case SPRY_WIRE_BOOL:
        return put_bool(at, token.flag);
    case SPRY_WIRE_I8:
        return put_i8(at, &token.i8);
    case SPRY_WIRE_I16:
        return put_i16(at, token.i16);
    case SPRY_WIRE_I32:
        return put_i32(at, token.i32);
    case SPRY_WIRE_I64:
        return put_i64(at, token.i64);
    case SPRY_WIRE_DOUBLE:
        return put_double(at, token.real);
    case SPRY_WIRE_UUID:
        return put_uuid(at, &token.uuid);
    case SPRY_WIRE_BYTES:
        *tokens += token.len;
        return encode_bytes(out, at, SPRY_KIND_BINARY, &(SprySpan){ *tokens - token.len, token.len });
    case SPRY_WIRE_LIST:
    case SPRY_WIRE_SET:
        return put_list(at, (SpryShape){ .item = token.shape.item, .count = token.shape.count });
    case SPRY_WIRE_MAP:
        return put_map(at, (SpryShape){ token.shape.item, token.shape.value, token.shape.count });
    default:
        *at = STRUCT_END;
        return at + 1;
    }
}

/* The program may have put the struct deeper than it was when it came. */
static uint8_t *encode_unknown(SpryWriter *out, uint8_t *at, int16_t previous_id, const SpryUnknownField *field) {
    unsigned depth = out->depth + field->depth;
    if ((depth > SPRY_MAX_DEPTH && !spry_allow_depth(depth, out->max_depth, &out->fault))
        || !(at = make_room(out, at, STEP)))
        return NULL;
    const uint8_t *tokens = field->tokens, *end = tokens + field->len;
    at = put_unknown_header(at, previous_id, field->id, field->wire_type, &tokens);
    while (at && tokens != end && (at = make_room(out, at, STEP)))
        at = encode_token(out, at, &tokens);
    return at;
}

/* Writes the fields from `*next` on until one has an id of `limit` or more, so that a struct that came in order leaves
 * in order. */
G_GNUC_NO_INLINE static uint8_t *encode_unknown_below(SpryWriter *out, uint8_t *at, int32_t limit,
                                                      const SpryUnknownField **next, int16_t *previous_id) {
    for (; at && *next && (*next)->id < limit; *next = (*next)->next) {
        at = encode_unknown(out, at, *previous_id, *next);
        *previous_id = (*next)->id;
    }
    return at;
}
