/* Chooses the structs that get compiled codecs. The others are coded by their tables. */
#ifndef SPRY_IDL_EMIT_ALLOWANCE_H
#define SPRY_IDL_EMIT_ALLOWANCE_H

#include "idl/model/model.h"

/* Adds IdlDefinitions of `file` to the set `chosen`. */
void idl_choose_compiled(const IdlFile *file, GHashTable *chosen);

#endif
