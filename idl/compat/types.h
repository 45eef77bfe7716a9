/* Compares types and values by what they put on the wire. */
#ifndef SPRY_IDL_COMPAT_TYPES_H
#define SPRY_IDL_COMPAT_TYPES_H

#include "idl/compat/comparison.h"

/* Reports nothing. `place` is the new type's. Here and below, NULL is void. */
IdlLikeness idl_likeness(IdlComparison *comparison, const IdlType *was, const IdlType *now, IdlPlace place);

/* Reports a change in the type of `subject`, and returns whether the wire has the types alike. If so, it queues the
 * structs and enums that they hold in the same places, each pair once. */
bool idl_compare_types(IdlComparison *comparison, const IdlType *was, const IdlType *now, IdlPlace place,
                       const char *subject);

/* With typedefs resolved, and cut short if it is very long. */
const char *idl_spell_type(IdlComparison *comparison, const IdlType *type);

/* The order of a set, a map or a struct's fields makes no difference. NULL is no value. */
bool idl_same_value(IdlComparison *comparison, const IdlValue *was, const IdlValue *now, IdlPlace place);

#endif
