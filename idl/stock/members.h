/* Writes what a stock table says of a struct's C members: the SpryCglibStruct of <spry/cglib.h>. */
#ifndef SPRY_IDL_STOCK_MEMBERS_H
#define SPRY_IDL_STOCK_MEMBERS_H

#include "idl/emit/writer.h"

/* Defines the static `name` for `owner`, a struct or an argument list whose functions start with `stock_name`. */
void idl_write_stock_members(IdlWriter *out, const IdlDefinition *owner, const char *stock_name, const char *name);

#endif
