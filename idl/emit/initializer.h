/* Values as C initializers that are constant expressions. Each is on one line if it fits in what is left of the line,
 * and otherwise has a part on each. */
#ifndef SPRY_IDL_EMIT_INITIALIZER_H
#define SPRY_IDL_EMIT_INITIALIZER_H

#include "idl/emit/writer.h"

typedef struct {
    unsigned indent; /* Of the line on which it starts. */
    bool in_macro;
} IdlMargin;

/* Whether a constant of the type is a macro. Others are variables. */
bool idl_is_scalar(const IdlType *type);

void idl_write_value(IdlWriter *out, IdlMargin margin, const IdlValue *value);

/* The value that a struct or a union starts from. */
void idl_write_defaults(IdlWriter *out, IdlMargin margin, const IdlDefinition *owner);

/* Declares or defines each array that the defaults of `owner` point to. */
void idl_write_storage(IdlWriter *out, const IdlDefinition *owner, bool define);

#endif
