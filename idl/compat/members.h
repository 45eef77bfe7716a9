/* The rules for fields, which the wire knows by their ids, and for enum values, which it knows by their numbers. */
#ifndef SPRY_IDL_COMPAT_MEMBERS_H
#define SPRY_IDL_COMPAT_MEMBERS_H

#include "idl/compat/comparison.h"

/* Compares the arguments and the exceptions. `name` is what messages call the method. */
void idl_compare_signatures(IdlComparison *comparison, const IdlMethod *was, const IdlMethod *now, const char *name);

/* Compares the members of each queued pair, and of all that those hold, until the queue is empty. */
void idl_compare_queued(IdlComparison *comparison);

#endif
