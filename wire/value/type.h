/* How the kinds of the type tables lie in memory and appear on the wire. */
#ifndef SPRY_WIRE_VALUE_TYPE_H
#define SPRY_WIRE_VALUE_TYPE_H

#include "base/private.h"

#include <spry/codec.h>

static inline SpryWireType spry_wire_type_of(SpryKind kind) {
    static const uint8_t by_kind[] = {
        [SPRY_KIND_BOOL] = SPRY_WIRE_BOOL,     [SPRY_KIND_I8] = SPRY_WIRE_I8,
        [SPRY_KIND_I16] = SPRY_WIRE_I16,       [SPRY_KIND_I32] = SPRY_WIRE_I32,
        [SPRY_KIND_I64] = SPRY_WIRE_I64,       [SPRY_KIND_DOUBLE] = SPRY_WIRE_DOUBLE,
        [SPRY_KIND_STRING] = SPRY_WIRE_BYTES,  [SPRY_KIND_BINARY] = SPRY_WIRE_BYTES,
        [SPRY_KIND_UUID] = SPRY_WIRE_UUID,     [SPRY_KIND_ENUM] = SPRY_WIRE_I32,
        [SPRY_KIND_STRUCT] = SPRY_WIRE_STRUCT, [SPRY_KIND_UNION] = SPRY_WIRE_STRUCT,
        [SPRY_KIND_LIST] = SPRY_WIRE_LIST,     [SPRY_KIND_SET] = SPRY_WIRE_SET,
        [SPRY_KIND_MAP] = SPRY_WIRE_MAP,
    };
    return by_kind[kind];
}

static inline bool spry_wire_is_container(SpryWireType wire_type) {
    return wire_type >= SPRY_WIRE_MAP && wire_type <= SPRY_WIRE_LIST;
}

static inline SpryWireType spry_wire_type(const SpryType *type) {
    return spry_wire_type_of(type->kind);
}

/* Runs `statement` with `value` as the variable `name`. It is compiled once for each common kind, with that as a
 * constant, so one jump replaces every test of the kind in what it inlines. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are a name and a statement. */
#define SPRY_WITH_CONSTANT_KIND(value, name, statement)                                                                \
    switch (value) {                                                                                                   \
        SPRY_KIND_CASE(case SPRY_KIND_BOOL, SPRY_KIND_BOOL, name, statement)                                           \
        SPRY_KIND_CASE(case SPRY_KIND_ENUM : case SPRY_KIND_I32, SPRY_KIND_I32, name, statement)                       \
        SPRY_KIND_CASE(case SPRY_KIND_I64, SPRY_KIND_I64, name, statement)                                             \
        SPRY_KIND_CASE(case SPRY_KIND_DOUBLE, SPRY_KIND_DOUBLE, name, statement)                                       \
        SPRY_KIND_CASE(case SPRY_KIND_STRING, SPRY_KIND_STRING, name, statement)                                       \
        SPRY_KIND_CASE(case SPRY_KIND_STRUCT, SPRY_KIND_STRUCT, name, statement)                                       \
        SPRY_KIND_CASE(case SPRY_KIND_LIST, SPRY_KIND_LIST, name, statement)                                           \
        SPRY_KIND_CASE(case SPRY_KIND_MAP, SPRY_KIND_MAP, name, statement)                                             \
        SPRY_KIND_CASE(default, value, name, statement)                                                                \
    }
#define SPRY_KIND_CASE(label, kind, name, statement)                                                                   \
    label : {                                                                                                          \
        const SpryKind name = kind;                                                                                    \
        statement;                                                                                                     \
        break;                                                                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The layout of every string, binary and container. It stands in for types that only generated code knows. */
typedef struct __attribute__((may_alias)) {
    const uint8_t *data;
    size_t len;
} SprySpan;

/* Likewise for a field that is held by pointer. */
typedef void *__attribute__((may_alias)) SpryPointer;

SPRY_PRIVATE const SpryField *spry_search_fields(const SpryType *type, int32_t id) G_GNUC_PURE;

/* NULL if `type` has no such field. Most types number theirs from 1 without a gap. */
static inline const SpryField *spry_field_by_id(const SpryType *type, int32_t id) {
    uint32_t row = (uint32_t)id - 1;
    return row < type->count && type->fields[row].id == id ? &type->fields[row] : spry_search_fields(type, id);
}

/* The member of a union that `tag` names, or NULL. */
static inline const SpryField *spry_field_by_tag(const SpryType *type, int32_t tag) {
    return tag == 0 ? NULL : spry_field_by_id(type, tag == SPRY_TAG(0) ? 0 : tag);
}

/* Gives `*value` its type's defaults. */
static inline void spry_value_init(const SpryType *type, void *value) {
    if (type->defaults)
        memcpy(value, type->defaults, type->size);
    else
        memset(value, 0, type->size);
}

/* Whether a value of `type` can point to memory of its own. Any struct or union is taken to. */
static inline bool spry_type_has_pointers(const SpryType *type) {
    return spry_wire_type(type) >= SPRY_WIRE_BYTES && type->kind != SPRY_KIND_UUID;
}

#endif
