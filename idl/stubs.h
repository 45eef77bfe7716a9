/* Writes a service's part of a source file: its table of methods, and typed functions over <spry/stub.h>. */
#ifndef SPRY_IDL_STUBS_H
#define SPRY_IDL_STUBS_H

#include "idl/tables.h"

void idl_write_stubs(IdlTables *tables, const IdlDefinition *service);

#endif
