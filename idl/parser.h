/* Thrift's grammar. */
#ifndef SPRY_IDL_PARSER_H
#define SPRY_IDL_PARSER_H

#include "idl/model.h"

/* Fills in the file's prefix, includes and definitions from its text. False with the program's error set. */
bool idl_parse(IdlFile *file);

#endif
