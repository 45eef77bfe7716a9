/* The names that generated code must leave to the compiler and the libraries.
 *
 * The lists are fixed, not read from the machine, so that an IDL gives the same C everywhere. Adding to one renames
 * something in somebody's program. No name that ends in an underscore is reserved. */
#ifndef SPRY_IDL_RESERVED_H
#define SPRY_IDL_RESERVED_H

#include <stdbool.h>

/* For a member of a struct, whose name is in lower case. */
bool idl_is_reserved_member(const char *name);

/* For a type, function, variable, parameter or macro. */
bool idl_is_reserved_global(const char *name);

/* Whether `stem`.h would hide a system header. */
bool idl_is_system_header(const char *stem);

#endif
