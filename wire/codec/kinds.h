/* What lets the binary protocols compile a function for each common kind, with all that follows from it constant. */
#ifndef SPRY_WIRE_CODEC_KINDS_H
#define SPRY_WIRE_CODEC_KINDS_H

#include "wire/codec/numbers.h"
#include "wire/value/type.h"

enum {
    SPRY_FEW_ENTRIES = 14, /* What the first byte of a list can count in the compact protocol. */
};

/* What a container holds: items of the kind `first`, or keys of that and values of `second`. */
typedef struct {
    bool is_map;
    SpryKind first, second;
    size_t offset, size; /* Of a map's value within its entry, and of an entry or item. */
} SpryLayout;

/* Only for a string, a bool or a number. */
SPRY_INLINE size_t spry_plain_size(SpryKind kind) {
    return kind == SPRY_KIND_STRING ? sizeof(SpryStr) : kind == SPRY_KIND_BOOL ? 1 : spry_number_width(kind);
}

SPRY_INLINE SpryLayout spry_list_layout(SpryKind kind) {
    return (SpryLayout){ false, kind, kind, 0, spry_plain_size(kind) };
}

SPRY_INLINE SpryLayout spry_map_layout(SpryKind key_kind, SpryKind kind, const SpryType *type) {
    return (SpryLayout){ true, key_kind, kind, type->value_offset, type->entry_size };
}

SPRY_INLINE size_t spry_strings_in(SpryLayout layout) {
    return (size_t)(layout.first == SPRY_KIND_STRING) + (layout.is_map && layout.second == SPRY_KIND_STRING);
}

SPRY_INLINE bool spry_is_plain(SpryKind kind) {
    return kind == SPRY_KIND_BOOL || kind == SPRY_KIND_I32 || kind == SPRY_KIND_I64 || kind == SPRY_KIND_DOUBLE
           || kind == SPRY_KIND_STRING;
}

/* A family has a function for each plain kind, one for structs, and one for all others, where the expression `other`
 * finds the kind at run time. Each is defined by `PLAIN` or `GENERAL`, from its name, its kind and what follows. */
#define SPRY_DEFINE_BY_KIND(PLAIN, GENERAL, family, other, ...)                                                        \
    PLAIN(family##_bool, SPRY_KIND_BOOL, __VA_ARGS__)                                                                  \
    PLAIN(family##_i32, SPRY_KIND_I32, __VA_ARGS__)                                                                    \
    PLAIN(family##_i64, SPRY_KIND_I64, __VA_ARGS__)                                                                    \
    PLAIN(family##_double, SPRY_KIND_DOUBLE, __VA_ARGS__)                                                              \
    PLAIN(family##_string, SPRY_KIND_STRING, __VA_ARGS__)                                                              \
    GENERAL(family##_struct, SPRY_KIND_STRUCT, __VA_ARGS__)                                                            \
    GENERAL(family##_other, other, __VA_ARGS__)

#define SPRY_BY_KIND(family)                                                                                           \
    {                                                                                                                  \
        [SPRY_KIND_BOOL] = family##_bool, [SPRY_KIND_I8] = family##_other, [SPRY_KIND_I16] = family##_other,           \
        [SPRY_KIND_I32] = family##_i32, [SPRY_KIND_I64] = family##_i64, [SPRY_KIND_DOUBLE] = family##_double,          \
        [SPRY_KIND_STRING] = family##_string, [SPRY_KIND_BINARY] = family##_other, [SPRY_KIND_UUID] = family##_other,  \
        [SPRY_KIND_ENUM] = family##_i32, [SPRY_KIND_STRUCT] = family##_struct, [SPRY_KIND_UNION] = family##_other,     \
        [SPRY_KIND_LIST] = family##_other, [SPRY_KIND_SET] = family##_other, [SPRY_KIND_MAP] = family##_other,         \
    }

/* The function for `type` in a SpryReads or a SpryWrites. */
#define SPRY_FUNCTION_FOR(table, type)                                                                                 \
    ((type)->kind == SPRY_KIND_LIST ? (table).list[(type)->item->kind]                                                 \
     : (type)->kind == SPRY_KIND_MAP && (type)->item->kind == SPRY_KIND_STRING                                         \
         ? (table).string_map[(type)->value->kind]                                                                     \
         : (table).value[(type)->kind])

#endif
