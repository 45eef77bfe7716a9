/* Thrift's grammar. */
#ifndef SPRY_IDL_FRONT_PARSER_H
#define SPRY_IDL_FRONT_PARSER_H

#include "idl/model/model.h"

/* Fills in the file's prefix, includes, definitions and bare text. False with the program's error set. */
bool idl_parse(IdlFile *file);

#endif
