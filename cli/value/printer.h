/* What printing a call's result as JSON shares with printing nodes: scalars, containers and punctuation. */
#ifndef SPRY_CLI_VALUE_PRINTER_H
#define SPRY_CLI_VALUE_PRINTER_H

#include "idl/model/model.h"

typedef struct CliPrinter CliPrinter;
struct CliPrinter {
    bool indents;
    int depth;
    /* Prints an item, a key or a map's value, which takes `part_size` bytes, or if that is 0 what its type does. */
    void (*print_part)(CliPrinter *out, const IdlType *type, const void *value);
    size_t part_size;
};

void cli_print(CliPrinter *out, const IdlType *type, const void *value);

void cli_open_bracket(CliPrinter *out, char bracket);
void cli_begin_member(const CliPrinter *out, size_t index);
void cli_close_bracket(CliPrinter *out, char bracket, size_t members);

#endif
