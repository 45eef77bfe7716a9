/* The keys of stock maps and sets. Stubs hash an i64 by 32 of its bits and a double by its whole part, so ordinary keys
 * collide; they take a GByteArray for a C string, so different binaries can pass as equal; and no hash of theirs has a
 * secret, so a peer can make any keys collide. Any thread. */
#ifndef SPRY_CGLIB_KEYS_H
#define SPRY_CGLIB_KEYS_H

#include "wire/value/type.h"

enum {
    SPRY_MAX_COLLIDING_KEYS = 256,
};

static inline bool spry_stock_is_table(const SpryType *type) {
    return type->kind == SPRY_KIND_MAP || type->kind == SPRY_KIND_SET;
}

/* Whether `type` is a map or set for which the stubs' table fails on ordinary keys. */
static inline bool spry_stock_needs_own_table(const SpryType *type) {
    return spry_stock_is_table(type)
           && (type->item->kind == SPRY_KIND_I64 || type->item->kind == SPRY_KIND_DOUBLE
               || type->item->kind == SPRY_KIND_BINARY);
}

/* For such a type: a table that holds and frees what theirs does, and hashes well. */
GHashTable *spry_stock_table_new(const SpryType *type);

/* Whether the stubs' table would have more than SPRY_MAX_COLLIDING_KEYS of these entries start at one place. */
bool spry_stock_keys_collide(const SpryType *type, const SprySpan *entries);

/* Whether stubs hold the list in a GArray, and not a GPtrArray. */
static inline bool spry_stock_is_flat_list(const SpryType *list) {
    return list->item->kind <= SPRY_KIND_DOUBLE || list->item->kind == SPRY_KIND_ENUM;
}

#endif
