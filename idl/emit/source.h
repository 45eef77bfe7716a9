/* Writes the SprySource tables, in which native stubs carry their IDL. Each file's text is written once. */
#ifndef SPRY_IDL_EMIT_SOURCE_H
#define SPRY_IDL_EMIT_SOURCE_H

#include "idl/emit/writer.h"

/* For a file that has a C file of its own, where those that include it find its table. */
void idl_declare_source(IdlWriter *out, const IdlFile *file);
void idl_write_source(IdlWriter *out, const IdlFile *file);

/* For a bundle or stock stubs: static tables, of only the files that the services of `users` need. */
void idl_write_static_sources(IdlWriter *out, IdlFile *const *users, size_t count);

#endif
