/* Chooses every public C name. docs/idl.md states the rules, which users' programs depend on. */
#ifndef SPRY_IDL_EMIT_NAMES_H
#define SPRY_IDL_EMIT_NAMES_H

#include "idl/model/model.h"

/* Sets the c_ members throughout a checked program. `prefix`, if not NULL, replaces each file's own. No file gets
 * `taken_stem`, which may be NULL. */
void idl_name(IdlProgram *program, const char *prefix, const char *taken_stem);

/* Sets only each file's `c_stem`, which ends in `suffix`, and its `c_guard`. */
void idl_name_files(IdlProgram *program, const char *suffix, const char *taken_stem);

#endif
