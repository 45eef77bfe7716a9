/* Writes compiled codecs: for a struct, a decoder and an encoder in each of the binary and compact protocols. */
#ifndef SPRY_IDL_EMIT_CODECS_H
#define SPRY_IDL_EMIT_CODECS_H

#include "idl/emit/writer.h"

/* Opens the lines that count only if <spry/codec.h> has the version that the generator writes for. */
#define IDL_IF_CODECS "#if SPRY_WANTS_CODECS(2)\n"

/* `fields` are those of `owner`, by ascending id. Returns the name of the static SpryStructCodec. */
const char *idl_write_codec(IdlWriter *out, const IdlDefinition *owner, const GPtrArray *fields);

#endif
