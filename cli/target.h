/* What `call`, `describe` and `bench` share: their common flags, and the way from those to a call that can be made. */
#ifndef SPRY_CLI_TARGET_H
#define SPRY_CLI_TARGET_H

#include "base/units.h"
#include "cli/catalog.h"
#include "cli/value/json.h"

#include <spry/client.h>

typedef struct {
    const char *name, *operands, *summary, *description; /* For --help. */
    const GOptionEntry *entries;                         /* Its own flags. */
    bool takes_method;
    bool takes_several; /* With `then` between them. */
} CliCommand;

/* A METHOD and its ARGS. */
typedef struct {
    const char *name, *given; /* As typed. The second may be NULL. */
    json_t *json;             /* From cli_target_prepare on, as is the rest. */
    const IdlMethod *method;
    SpryMethod *table;
    const void *args;
    GPtrArray *references; /* The CliReferences among those. */
} CliStep;

/* Starts as {0}. */
typedef struct {
    char **operands; /* ADDRESS, and then perhaps the steps. */
    char **idl_files, **include_dirs, **header_texts;
    char *timeout, *max_message;
    gboolean allows_neg_keys;

    IdlProgram *program;       /* Owns what follows. */
    SpryClientOptions options; /* For spry_client_new. No call is ever repeated. */
    SpryHeaders headers;
    CliStep *steps;
    size_t step_count;
} CliTarget;

void cli_target_clear(CliTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliTarget, cli_target_clear)

bool cli_target_parse(CliTarget *target, const CliCommand *command, int argc, char **argv, GError **error);

/* Reads the flag `name`, which must be above zero. Leaves `*value` alone if `text` is NULL. */
bool cli_parse_quantity(const char *name, const char *text, SpryUnit unit, uint64_t most, uint64_t *value,
                        GError **error);

/* Asks the server for its IDL, which then lives in `arena`. */
bool cli_target_reflect(const CliTarget *target, SpryArena *arena, SpryIdl *idl, GError **error);

/* Finds the methods, in the files or the server's IDL, and reads their arguments. */
bool cli_target_prepare(CliTarget *target, GError **error);

/* For a prepared target. If the server gave the IDL, the client's errors do not say that it has never replied. */
SpryClient *cli_target_new_client(const CliTarget *target, const SpryClientOptions *options, GError **error);

#endif
