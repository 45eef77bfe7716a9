/* Writes NAME.h. */
#ifndef SPRY_IDL_EMIT_HEADER_H
#define SPRY_IDL_EMIT_HEADER_H

#include "idl/model/model.h"

/* The file has been named. `bundle_header`, if not NULL, is that of the bundle that has its definitions. */
const char *idl_header(const IdlFile *file, const char *bundle_header);

#endif
