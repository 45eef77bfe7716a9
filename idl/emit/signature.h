/* How types and stubs are declared, which a header and its source must agree on. */
#ifndef SPRY_IDL_EMIT_SIGNATURE_H
#define SPRY_IDL_EMIT_SIGNATURE_H

#include "idl/emit/writer.h"

/* The C type for a use. A typedef keeps its name. */
const char *idl_c_type(const IdlTypeUse *use);

/* Declares `name`, which may be empty, as a parameter: a struct by const pointer, all else by value. */
const char *idl_parameter(IdlProgram *program, const IdlTypeUse *use, const char *name);

/* The names of the parameters for a method's arguments. They hide nothing, and differ from the stubs' own. */
GPtrArray *idl_parameter_names(IdlWriter *out, const IdlMethod *method);

/* Whether the blocking stub takes an arena. Any struct does, so that adding a string to one breaks no caller. */
bool idl_needs_arena(const IdlMethod *method);

/* The members of a struct or a union, each on a line. */
void idl_write_members(IdlWriter *out, const IdlDefinition *owner, bool with_docs);

/* Each writes a declaration, with `tail` after its closing parenthesis. */
void idl_declare_handler(IdlWriter *out, const IdlMethod *method, const char *tail);
void idl_declare_service_new(IdlWriter *out, const IdlDefinition *service, const char *tail);
void idl_declare_reply(IdlWriter *out, const IdlMethod *method, const char *tail);
void idl_declare_throw(IdlWriter *out, const IdlField *thrown, const char *tail);
void idl_declare_call(IdlWriter *out, const IdlMethod *method, const char *tail);
void idl_declare_callback(IdlWriter *out, const IdlMethod *method, const char *tail);
void idl_declare_async(IdlWriter *out, const IdlMethod *method, const char *tail);
void idl_declare_catch(IdlWriter *out, const IdlField *thrown, const char *tail);

#endif
