/* The C back end: from a checked model to the text of files. It writes nothing to disk. */
#ifndef SPRY_IDL_GENERATOR_H
#define SPRY_IDL_GENERATOR_H

#include "idl/model.h"

typedef struct {
    const char *prefix; /* Replaces that of every file, or NULL. */
    bool recursive;     /* Included files too. */
    /* If not NULL, the C of all files, included ones too, goes to BUNDLE.c, and every header includes an empty
     * BUNDLE.h. A build system then knows two outputs on which all that was generated depends. */
    const char *bundle;
} IdlGeneratorOptions;

typedef struct {
    const char *name; /* With no folder. */
    const char *text;
} IdlOutput;

/* Once for a program, which owns the IdlOutputs that this returns. */
GPtrArray *idl_generate(IdlProgram *program, const IdlGeneratorOptions *options);

#endif
