/* Growing and searching containers.
 *
 * A container is only a pointer and a length, and may point anywhere. So the arrays that the library has made itself,
 * and knows more about, are in the registry under their address: one that grows with its capacity, and a large set or
 * map with its index, once it has been searched often enough to pay for one. */
#ifndef SPRY_WIRE_VALUE_ARRAYS_H
#define SPRY_WIRE_VALUE_ARRAYS_H

#include "base/hint.h"
#include "wire/value/type.h"

enum {
    SPRY_LARGE_ARRAY = 128, /* From here on, listing a set or map costs little beside filling it. */
};

bool spry_arrays_list(SpryArena *arena, SprySpan items);

/* `items` lie in `arena`, and once filled they never change. False if memory has run out. */
static inline bool spry_arrays_note(SpryArena *arena, const SpryType *type, SprySpan items) {
    return SPRY_LIKELY(items.len < SPRY_LARGE_ARRAY) || type->kind == SPRY_KIND_LIST || spry_arrays_list(arena, items);
}

#endif
