/* Decides which fields are held by pointer, and in which order structs can be defined. */
#ifndef SPRY_IDL_FRONT_LAYOUT_H
#define SPRY_IDL_FRONT_LAYOUT_H

#include "idl/model/model.h"

/* Sets the file's `structs`, their `size`, `depth` and `has_defaults`, and their fields' `by_pointer`. Fails if one is
 * too large or too deep. */
bool idl_lay_out(IdlFile *file);

#endif
