/* Values that a program keeps with a call, under keys of its choice, in the call's arena. */
#ifndef SPRY_WIRE_VALUE_LOCALS_H
#define SPRY_WIRE_VALUE_LOCALS_H

#include "wire/value/arena.h"

/* A list, which starts as NULL. */
typedef struct SpryLocal SpryLocal;

/* False if memory has run out. */
bool spry_locals_set(SpryLocal **locals, SpryArena *arena, const void *key, void *value);
/* NULL for a key that was not set. */
void *spry_locals_get(SpryLocal *locals, const void *key);

#endif
