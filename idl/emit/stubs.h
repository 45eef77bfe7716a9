/* Writes a service's part of a source file: its table of methods, and typed functions over <spry/stub.h>. */
#ifndef SPRY_IDL_EMIT_STUBS_H
#define SPRY_IDL_EMIT_STUBS_H

#include "idl/emit/tables.h"

void idl_write_stubs(IdlTables *tables, const IdlDefinition *service);

#endif
