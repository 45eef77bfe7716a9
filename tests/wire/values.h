/* Makes and compares values of any type, by its table and without the codecs. */
#ifndef SPRY_TESTS_VALUES_H
#define SPRY_TESTS_VALUES_H

#include <spry/table.h>

/* Doubles are compared bit for bit, and unset fields are ignored. */
bool values_equal(const SpryType *type, const void *a, const void *b);

/* A value that can be encoded, and that decodes to an equal one. */
const void *random_value(const SpryType *type, GRand *random, SpryArena *memory);
/* Likewise, with strings in UTF-8, as other languages need. */
const void *random_portable_value(const SpryType *type, GRand *random, SpryArena *memory);

#endif
