/* Writes C text. Whatever comes from an IDL file's strings or comments goes through here, and stays text. */
#ifndef SPRY_IDL_WRITER_H
#define SPRY_IDL_WRITER_H

#include "idl/spelling.h"

enum {
    IDL_COLUMNS = 120,
};

typedef struct {
    IdlProgram *program;
    GString *text;
    IdlNames names; /* Of the file's static definitions. */
} IdlWriter;

/* `viewer` is the file whose C this is, or NULL if it is that of all. */
IdlWriter idl_writer_new(IdlProgram *program, const IdlFile *viewer);
/* Returns the text, which the program owns. */
const char *idl_writer_finish(IdlWriter *out);

void idl_write(IdlWriter *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes `head`, the strings in `items` between commas, and `tail`. Lines that wrap align after `head`. */
void idl_write_list(IdlWriter *out, const char *head, const GPtrArray *items, const char *tail);

/* Writes a doc comment on lines of its own. Accepts NULL. */
void idl_write_doc(IdlWriter *out, const char *indent, const char *doc);

/* The first line of a generated file. */
void idl_write_banner(IdlWriter *out, const IdlFile *file);

/* Stops the compiler if <spry/table.h> has another layout than the generator's. */
void idl_write_version_check(IdlWriter *out);

/* `text` as a C string literal. */
const char *idl_string_literal(IdlProgram *program, const char *text);

#endif
