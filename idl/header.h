/* Writes NAME.h. */
#ifndef SPRY_IDL_HEADER_H
#define SPRY_IDL_HEADER_H

#include "idl/model.h"

/* The file has been named. `extra_include`, if not NULL, is another header for it to include. */
const char *idl_header(const IdlFile *file, const char *extra_include);

#endif
