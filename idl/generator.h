/* The C back end: from a checked model to the text of files. It writes nothing to disk. */
#ifndef SPRY_IDL_GENERATOR_H
#define SPRY_IDL_GENERATOR_H

#include "idl/emit/writer.h"

typedef struct {
    const char *prefix; /* Replaces that of every file, or NULL. */
    bool recursive;     /* Included files too. */
    bool cglib;         /* Tables for Apache's c_glib stubs, in place of native stubs. */
    /* If not NULL, the C of all files, included ones too, goes to BUNDLE.c, and every header includes an empty
     * BUNDLE.h. A build system then knows two outputs on which all that was generated depends. With `cglib`,
     * BUNDLE-stock.c includes the source files that Apache's compiler writes. */
    const char *bundle;
} IdlGeneratorOptions;

typedef struct {
    const char *name; /* With no folder. */
    const char *text;
} IdlOutput;

/* Once for a program, which owns the IdlOutputs that this returns. NULL with the program's error set if
 * `cglib` is asked of an IDL that stock stubs cannot express. */
GPtrArray *idl_generate(IdlProgram *program, const IdlGeneratorOptions *options);

#endif
