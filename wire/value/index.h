/* A hash table of the positions in a set's or a map's array. Each function is given the container's type and items. */
#ifndef SPRY_WIRE_VALUE_INDEX_H
#define SPRY_WIRE_VALUE_INDEX_H

#include "wire/value/type.h"

typedef struct SpryIndex SpryIndex;

/* Free it with g_free. NULL if memory has run out. */
SpryIndex *spry_index_new(const SpryType *type, SprySpan items);

/* The bytes that it takes. Accepts NULL. */
size_t spry_index_size(const SpryIndex *index);

/* Takes in the last of `items`. Returns the index, which may have moved, or frees it and returns NULL. */
SpryIndex *spry_index_extend(SpryIndex *index, const SpryType *type, SprySpan items);

/* As spry_scan. */
const uint8_t *spry_index_find(const SpryIndex *index, const SpryType *type, SprySpan items, const void *key);

#endif
