/* Gives a parsed file its meaning. */
#ifndef SPRY_IDL_FRONT_CHECKER_H
#define SPRY_IDL_FRONT_CHECKER_H

#include "idl/model/model.h"

/* Resolves names, evaluates constants and lays out structs. The files that it includes have been checked. False with
 * the program's error set. */
bool idl_check(IdlFile *file);

#endif
