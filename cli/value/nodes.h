/* Nodes as JSON, both ways. A field that the IDL has goes by its name, as in `spry call`. Any other goes by its id,
 * with its type: "7": {"list<i32>": [1]}. So the JSON holds all that the bytes do, with or without an IDL.
 *
 * Where no IDL says more, a struct's type has no definition, and a container's no `item`. */
#ifndef SPRY_CLI_VALUE_NODES_H
#define SPRY_CLI_VALUE_NODES_H

#include "cli/value/json.h"
#include "wire/codec/node.h"

SpryWireType cli_wire_type(const IdlType *type);

/* What is known of a value from its SpryWireType alone. NULL if that is invalid. */
const IdlType *cli_bare_type(unsigned wire_type);

/* The field of `owner`, which may be NULL, that has the id and the type of `node`, or NULL. */
const IdlField *cli_field_of(const IdlDefinition *owner, const SpryNode *node);

/* The field of the struct `node` that has `id`, or NULL. */
SpryNode *cli_find_part(const SpryNode *node, int id);

/* Checks that what has been read has its required fields, and takes the JSON protocol's binaries out of base64. */
bool cli_check_node(const IdlType *type, SpryNode *node, SpryProtocol protocol, SpryArena *arena, GError **error);

/* Prints a struct to stdout, and ends the line. */
void cli_print_node(const IdlType *type, const SpryNode *node, bool indents);

/* Reads a struct into memory of `scratch`. An error's path starts with `name`, which may be NULL. */
bool cli_read_node(IdlProgram *scratch, const char *name, const IdlType *type, json_t *json, SpryNode *node,
                   GError **error);

#endif
