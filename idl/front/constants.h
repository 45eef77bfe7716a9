/* Turns literals into values of their declared types. */
#ifndef SPRY_IDL_FRONT_CONSTANTS_H
#define SPRY_IDL_FRONT_CONSTANTS_H

#include "idl/model/model.h"

/* Sets the `value` of the file's constants and of its fields that have defaults. Its types have been resolved. */
bool idl_evaluate(IdlFile *file);

#endif
