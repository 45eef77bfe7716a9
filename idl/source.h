/* Writes the SprySource tables, in which native stubs carry their IDL. Each file's text is written once. */
#ifndef SPRY_IDL_SOURCE_H
#define SPRY_IDL_SOURCE_H

#include "idl/writer.h"

/* For a file that has a C file of its own, where those that include it find its table. */
void idl_declare_source(IdlWriter *out, const IdlFile *file);
void idl_write_source(IdlWriter *out, const IdlFile *file);

/* For a bundle: static tables, of only the files that some service needs. */
void idl_write_bundled_sources(IdlWriter *out);

#endif
