/* What searching takes from equality. */
#ifndef SPRY_WIRE_VALUE_EQUAL_H
#define SPRY_WIRE_VALUE_EQUAL_H

#include "wire/value/walk.h"

/* As spry_value_equal, but unknown fields do not count. Nor do they below. */
bool spry_known_equal(const SpryType *type, const void *a, const void *b);

/* The last item or entry that has this key, in a container of `type`, or NULL. */
const uint8_t *spry_scan(const SpryType *type, SprySpan items, const void *key);

/* Equal values have one hash. Its secret is new in each process. */
uint64_t spry_value_hash(const SpryType *type, const void *value);

#endif
