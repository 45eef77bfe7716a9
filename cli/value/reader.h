/* What reading a call's arguments from JSON shares with reading nodes: scalars, containers and errors. */
#ifndef SPRY_CLI_VALUE_READER_H
#define SPRY_CLI_VALUE_READER_H

#include "cli/value/json.h"

typedef struct CliReader CliReader;
struct CliReader {
    IdlProgram *program;
    const IdlMethod *method; /* NULL unless these are its arguments. */
    GString *path;           /* Of the value being read, such as `.batch.items[2]`. A failure leaves it as it is. */
    bool reads_files;
    CliEarlier earlier;
    GError **error;
    /* Reads an item, a key or a map's value, which takes `part_size` bytes, or if that is 0 what its type does. */
    bool (*read_part)(CliReader *in, const IdlType *type, json_t *json, void *value);
    size_t part_size;
};

/* `*value` starts as zeroes. */
bool cli_read_value(CliReader *in, const IdlType *type, json_t *json, void *value);

/* These set the error, and return false. */
bool cli_refuse(CliReader *in, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool cli_refuse_value(CliReader *in, const IdlType *type, const json_t *json);
bool cli_refuse_name(CliReader *in, const IdlDefinition *owner, const char *name);
bool cli_refuse_missing(CliReader *in, const IdlField *field);

#endif
