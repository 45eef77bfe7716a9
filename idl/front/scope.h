/* Finds what a name refers to: a definition of the same file or, as `stem.Name`, of one that it includes itself. */
#ifndef SPRY_IDL_FRONT_SCOPE_H
#define SPRY_IDL_FRONT_SCOPE_H

#include "idl/model/model.h"

/* Types, constants and services may share names. */
typedef enum {
    IDL_SCOPE_TYPES,
    IDL_SCOPE_CONSTANTS,
    IDL_SCOPE_SERVICES,
} IdlScope;

/* Indexes the file's definitions, their members and its includes. Fails if a name or a field id is used twice. */
bool idl_declare(IdlFile *file);

/* NULL if there is none. */
IdlDefinition *idl_find(const IdlFile *file, IdlScope scope, const char *name);

/* NULL with the program's error set. */
IdlDefinition *idl_require(IdlScope scope, IdlName name);

#endif
