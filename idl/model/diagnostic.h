/* Errors and warnings. A program keeps only its first error, since later ones mostly follow from it. */
#ifndef SPRY_IDL_MODEL_DIAGNOSTIC_H
#define SPRY_IDL_MODEL_DIAGNOSTIC_H

#include "idl/model/model.h"

#include <stdio.h>

/* Records "file:line:column: error: cause", the source line and a caret. Returns false. */
bool idl_fail(IdlPlace place, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Records a warning in the same form, unless the place has one. Returns true. */
bool idl_warn(IdlPlace place, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints a warning for every field whose id was replaced, however many there are, since each changes the wire. */
void idl_print_renumbered(const IdlProgram *program, FILE *out);

typedef enum {
    IDL_WARNING,
    IDL_ERROR,
} IdlSeverity;

/* A message about a valid program. */
typedef struct {
    IdlSeverity severity;
    IdlPlace place;
    const char *cause;
} IdlFinding;

/* Prints an array of IdlFindings in the form above. If they are in the order of their places, that takes one pass. */
void idl_print_findings(const GArray *findings, FILE *out);

/* Returns `; did you mean "NAME"?` for the key of `names` that is nearest to `name`, or "" if none is near. */
const char *idl_suggest(IdlProgram *program, const char *name, GHashTable *names);
/* Likewise for one of `keywords`, which spaces separate. It is "" if `name` is one. */
const char *idl_suggest_keyword(IdlProgram *program, const char *name, const char *keywords);

#endif
