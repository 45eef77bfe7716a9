/* Makes at run time the tables that `spry gen` writes as C, so that the command uses the codecs of generated code.
 *
 * Values are laid out simply. A struct is a pointer for each field, in declared order, which is NULL when the field is
 * unset. A union is a SpryOutcome. A map's entry is its key and its value, each padded to 8 bytes. */
#ifndef SPRY_CLI_VALUE_TABLES_H
#define SPRY_CLI_VALUE_TABLES_H

#include "idl/model/model.h"

#include <spry/table.h>

size_t cli_size_of(const IdlType *type);
/* Of a struct, a union, an exception or a list of arguments. */
size_t cli_size_of_fields(const IdlDefinition *owner);
/* From one item or entry of a container to the next, and from a map's key to its value. */
size_t cli_stride(const IdlType *container);
size_t cli_value_offset(const IdlType *map);

/* The same, unless every item, key and value takes `part_size` bytes. */
static inline size_t cli_part_stride(const IdlType *container, size_t part_size) {
    return part_size ? part_size * (container->kind == IDL_MAP ? 2 : 1) : cli_stride(container);
}

static inline size_t cli_part_offset(const IdlType *map, size_t part_size) {
    return part_size ? part_size : cli_value_offset(map);
}

/* The value of `field` in `*base`, which is of the type `owner`. NULL if it is unset. */
const void *cli_get_field(const IdlDefinition *owner, const IdlField *field, const void *base);
void cli_set_field(const IdlDefinition *owner, const IdlField *field, void *base, const void *value);

/* `number` is within the range of `kind`: a bool, an integer or an enum. */
void cli_set_integer(IdlKind kind, void *value, int64_t number);
int64_t cli_get_integer(IdlKind kind, const void *value);

/* The program owns what `*value` then points to. */
void cli_set_constant(IdlProgram *program, const IdlValue *constant, void *value);

/* The program owns what these return. The default is NULL if the field has none. */
void *cli_allocate(IdlProgram *program, size_t count, size_t size);
const void *cli_default_of(IdlProgram *program, const IdlField *field);
SpryMethod *cli_method_table(IdlProgram *program, const IdlMethod *method);

#endif
