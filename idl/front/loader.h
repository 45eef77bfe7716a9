/* The compiler's front end: from paths to a checked model. */
#ifndef SPRY_IDL_FRONT_LOADER_H
#define SPRY_IDL_FRONT_LOADER_H

#include "idl/model/model.h"

/* Reads, parses and checks `paths` and all that they include. An include is looked for beside the file that names it,
 * then in `include_dirs`, which may be NULL. Both lists end with NULL. Once for a program; false with its error set. */
bool idl_load(IdlProgram *program, const char *const *paths, const char *const *include_dirs);

/* Parses and checks a file that is in memory, and never touches the disk. `included` gives, by the path that an include
 * spells, an IdlFile that an earlier call returned. NULL with the program's error set. */
IdlFile *idl_load_text(IdlProgram *program, const char *name, const char *text, size_t len, GHashTable *included);

#endif
