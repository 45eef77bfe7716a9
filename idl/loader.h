/* The compiler's front end: from paths to a checked model. */
#ifndef SPRY_IDL_LOADER_H
#define SPRY_IDL_LOADER_H

#include "idl/model.h"

/* Reads, parses and checks `paths` and all that they include. An include is looked for beside the file that names it,
 * then in `include_dirs`, which may be NULL. Both lists end with NULL. Once for a program; false with its error set. */
bool idl_load(IdlProgram *program, const char *const *paths, const char *const *include_dirs);

#endif
