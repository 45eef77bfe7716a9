/* Writes the SpryType tables of a source file. */
#ifndef SPRY_IDL_EMIT_TABLES_H
#define SPRY_IDL_EMIT_TABLES_H

#include "idl/emit/writer.h"

typedef struct {
    IdlWriter *out;
    GHashTable *statics;  /* Stock only: by IdlType, the names of the tables that have been written or declared. */
    const char *members;  /* Stock only: the name of the SpryCglibStruct of the struct that is written next. */
    bool is_stock;        /* The tables are all static, have the layout of <spry/cglib.h>, and name no C type. */
    GHashTable *compiled; /* Native only: the set of IdlDefinitions that get compiled codecs. */
} IdlTables;

/* The table of an enum, struct, union or exception. */
void idl_write_table(IdlTables *tables, const IdlDefinition *definition);

/* The static table `name`, for a method's arguments in the C struct `c_type`, which is NULL if it has none. */
void idl_write_args_table(IdlTables *tables, const IdlMethod *method, const char *name, const char *c_type);

/* The static table `name`, for a method's result and exceptions. */
void idl_write_outcome_table(IdlTables *tables, const IdlMethod *method, const char *name);

/* A method, with the names of the static definitions that its SpryMethod refers to. Those that it lacks are NULL. */
typedef struct {
    const IdlMethod *method;
    const char *args_table, *outcome_table, *invoke, *complete;
} IdlMethodRow;

void idl_write_method_row(IdlWriter *out, const IdlDefinition *service, const IdlMethodRow *row);

#endif
