/* The fields that a struct or union was sent with and that its table lacks.
 *
 * They lie in the arena, and the struct has only a ticket: a key of the registry that is never used again. A pointer
 * would not do. Programs assign a struct of numbers to a variable that outlives the arena, or set each field of one
 * that was never initialised, and no peer may make that unsafe. Such a ticket finds nothing, unless it is left over
 * from a struct of the same type whose fields are still there: that cannot be told from an assignment. */
#ifndef SPRY_WIRE_VALUE_UNKNOWN_H
#define SPRY_WIRE_VALUE_UNKNOWN_H

#include "wire/value/arena.h"
#include "wire/value/type.h"

/* A field's value is a flat run of tokens that belong to no protocol, so nothing recurses to copy, compare or write it.
 * A token is a tag of one byte and the first spry_token_size(tag) bytes of this union, unaligned. The tag is a
 * SpryWireType, or SPRY_TOKEN_FIELD. A struct is its fields and then SPRY_WIRE_STOP. A container's items follow it. */
typedef union {
    bool flag;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    double real;
    SpryUuid uuid;
    uint32_t len; /* Of the bytes that follow the token. */
    struct {
        uint32_t count;
        uint8_t item, value; /* An empty container may have SPRY_WIRE_STOP, for none. */
    } shape;
    struct {
        int16_t previous_id, id;
        uint8_t wire_type;
    } field;
} SpryToken;

#define SPRY_TOKEN_FIELD SPRY_WIRE_INVALID

static inline size_t spry_token_size(SpryWireType tag) {
    static const uint8_t sizes[] = {
        [SPRY_TOKEN_FIELD] = 5, [SPRY_WIRE_BOOL] = 1, [SPRY_WIRE_I8] = 1,     [SPRY_WIRE_I16] = 2,
        [SPRY_WIRE_I32] = 4,    [SPRY_WIRE_I64] = 8,  [SPRY_WIRE_DOUBLE] = 8, [SPRY_WIRE_BYTES] = 4,
        [SPRY_WIRE_UUID] = 16,  [SPRY_WIRE_MAP] = 6,  [SPRY_WIRE_SET] = 5,    [SPRY_WIRE_LIST] = 5,
    };
    return sizes[tag];
}

/* Reads the token at `*at` and passes it. Returns its tag. */
static inline SpryWireType spry_token_next(const uint8_t **at, SpryToken *token) {
    SpryWireType tag = **at;
    memcpy(token, *at + 1, spry_token_size(tag));
    *at += 1 + spry_token_size(tag);
    return tag;
}

/* Takes down tokens. */
typedef struct {
    uint8_t *tokens; /* NULL to only count them. */
    size_t len;
    unsigned deepest; /* The reader's greatest depth. */
} SpryTape;

/* These two accept a NULL tape, and return true for the caller to pass on. */
SPRY_INLINE bool spry_tape_add(SpryTape *tape, SpryWireType tag, const SpryToken *token) {
    if (!tape)
        return true;
    if (tape->tokens) {
        tape->tokens[tape->len] = (uint8_t)tag;
        memcpy(tape->tokens + tape->len + 1, token, spry_token_size(tag));
    }
    tape->len += 1 + spry_token_size(tag);
    return true;
}

static inline bool spry_tape_add_bytes(SpryTape *tape, SprySpan bytes) {
    if (!tape)
        return true;
    spry_tape_add(tape, SPRY_WIRE_BYTES, &(SpryToken){ .len = (uint32_t)bytes.len });
    if (tape->tokens)
        memcpy(tape->tokens + tape->len, bytes.data, bytes.len);
    tape->len += bytes.len;
    return true;
}

typedef struct SpryUnknownField SpryUnknownField;
struct SpryUnknownField {
    SpryUnknownField *next; /* In the order in which they came. */
    size_t len;             /* Of `tokens`. */
    int16_t id;             /* Never one that the type has. */
    uint16_t depth;         /* Of the structs in it. */
    uint8_t wire_type;
    uint8_t tokens[];
};

static inline size_t spry_unknown_field_size(size_t len) {
    return spry_arena_round(offsetof(SpryUnknownField, tokens) + len);
}

/* Those of one value. They never change once it has the ticket. */
typedef struct {
    SpryListing listing; /* Its key is the ticket. */
    const SpryType *type;
    SpryUnknownField *first;
} SpryUnknown;

/* With no field yet. NULL if memory has run out. */
SpryUnknown *spry_unknown_new(SpryArena *arena, const SpryType *type);

/* `type` is a struct or union with an `unknown_offset`. */
static inline SpryUnknownFields *spry_ticket_in(const SpryType *type, const void *value) {
    return (SpryUnknownFields *)(void *)((uint8_t *)value + type->unknown_offset);
}

/* False if the struct or union surely has none. */
static inline bool spry_has_ticket(const SpryType *type, const void *value) {
    return type->unknown_offset && SPRY_UNLIKELY(*spry_ticket_in(type, value));
}

/* What the value has, or NULL. A union that has been given a member has none. Clearing their arena waits for the
 * release, so do not block before it. */
SpryUnknown *spry_unknown_hold(const SpryType *type, const void *value);
/* Accepts NULL. */
void spry_unknown_release(SpryUnknown *unknown);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryUnknown, spry_unknown_release)

bool spry_has_unknown(const SpryType *type, const void *value);

/* Whether the union has a member, known or not. */
static inline bool spry_union_is_set(const SpryType *type, const void *value) {
    return *(const int32_t *)value != 0 || (spry_has_ticket(type, value) && spry_has_unknown(type, value));
}

/* Replaces the ticket in `*value` with one for a copy in `arena`. False if memory has run out. */
bool spry_unknown_detach(SpryArena *arena, const SpryType *type, void *value);

/* Appends bytes that are the same for equal fields, whichever protocol brought them. None is the start of another. */
void spry_unknown_append_form(GString *out, const SpryType *type, const void *value);

#endif
