/* Types and methods as the IDL spells them, with typedefs resolved. The program owns the text. */
#ifndef SPRY_CLI_VALUE_SIGNATURE_H
#define SPRY_CLI_VALUE_SIGNATURE_H

#include "idl/model/model.h"

const char *cli_type_name(IdlProgram *program, const IdlType *type);
const char *cli_signature(IdlProgram *program, const IdlMethod *method);

#endif
