/* A part of an earlier call's result as an argument, written {"$1": "rows.0.id"}. Its path and type are checked with
 * the other arguments, before any call is made, and its value is filled in later. */
#ifndef SPRY_CLI_VALUE_REFERENCE_H
#define SPRY_CLI_VALUE_REFERENCE_H

#include "idl/model/model.h"

typedef struct {
    size_t call;      /* From 0. */
    const char *path; /* Names of fields and indexes of items, with dots between them. Empty for the whole. */
    void *target;
} CliReference;

/* What the arguments of one call may refer to, and do. The program owns both lists. */
typedef struct {
    GPtrArray *results;    /* The IdlType of each earlier call's result, or NULL if it has none. */
    GPtrArray *references; /* Reading the arguments adds to these. */
} CliEarlier;

/* Moves `*type` along `path`, and `*value` too unless that is NULL. Returns NULL, or why it cannot. */
const char *cli_follow_path(IdlProgram *program, const char *path, const IdlType **type, const void **value);

#endif
