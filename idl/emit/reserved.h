/* The names that generated code must leave to the compiler and the libraries.
 *
 * The lists are fixed, not read from the machine, so that an IDL gives the same C everywhere. Adding to one renames
 * something in somebody's program. */
#ifndef SPRY_IDL_EMIT_RESERVED_H
#define SPRY_IDL_EMIT_RESERVED_H

#include "idl/model/model.h"

/* For a member of a struct, whose name is in lower case. */
bool idl_is_reserved_member(const char *name);

/* For a type, function, variable, parameter or macro. */
bool idl_is_reserved_global(const char *name);

/* Libraries own every name that starts in certain ways, such as g_, and so no suffix can make one safe. Returns `name`,
 * with a prefix if it is one of those. */
const char *idl_outside_families(IdlProgram *program, const char *name);

/* Whether `stem`.h would hide a system header. */
bool idl_is_system_header(const char *stem);

#endif
