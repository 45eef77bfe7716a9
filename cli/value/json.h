/* Values as ordinary JSON, both ways. docs/cli.md has the forms, and cli/value/tables.h the layout in memory. */
#ifndef SPRY_CLI_VALUE_JSON_H
#define SPRY_CLI_VALUE_JSON_H

#include "cli/value/reference.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Parses a command's ARGS: JSON, `@FILE`, `-` for stdin, or NULL for no arguments. NULL with `error` set. */
json_t *cli_load_arguments(const char *given, GError **error);

/* The arguments of `method`, which the program owns, from the `json` that was loaded for `given`. NULL with an error
 * that names the one at fault. */
const void *cli_read_arguments(IdlProgram *program, const IdlMethod *method, const char *given, json_t *json,
                               CliEarlier earlier, GError **error);

/* Prints `*value` to stdout: as `{"LABEL": value}` if there is a label, and indented only for a terminal. */
void cli_print_value(const char *label, const IdlType *type, const void *value);

/* Whether the keys of a map of this type can be those of a JSON object. */
static inline bool cli_has_text_keys(const IdlType *map) {
    IdlKind kind = map->item->kind;
    return (kind <= IDL_UUID && kind != IDL_DOUBLE) || kind == IDL_ENUM;
}

#endif
