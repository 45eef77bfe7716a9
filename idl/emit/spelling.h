/* Spells names in C's three cases, and keeps those of one scope apart. The program owns every result. */
#ifndef SPRY_IDL_EMIT_SPELLING_H
#define SPRY_IDL_EMIT_SPELLING_H

#include "idl/model/model.h"

/* Each gives an identifier that starts with a letter, whatever `name` holds. */
const char *idl_snake_case(IdlProgram *program, const char *name);
const char *idl_upper_case(IdlProgram *program, const char *name);
const char *idl_camel_case(IdlProgram *program, const char *name);

typedef struct IdlNames IdlNames;
struct IdlNames {
    IdlProgram *program;
    bool (*is_reserved)(const char *name); /* May be NULL. */
    const IdlNames *outer;                 /* An enclosing scope, whose names must not be hidden. May be NULL. */
    bool avoids_public;                    /* Nor must the public names that `viewer` sees. */
    const IdlFile *viewer;                 /* NULL sees every file. */
    GHashTable *taken;                     /* For each name, how many have asked for it. */
};

void idl_names_clear(IdlNames *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdlNames, idl_names_clear)

/* Takes the first of NAME, NAME_, NAME_2_, NAME_3_ ... that is free. `name` must live as long as the program. */
const char *idl_claim(IdlNames *names, const char *name);

#endif
