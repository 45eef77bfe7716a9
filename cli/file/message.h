/* A message as JSON: its header, its envelope, and its body under the names that its method gives. */
#ifndef SPRY_CLI_FILE_MESSAGE_H
#define SPRY_CLI_FILE_MESSAGE_H

#include "cli/file/job.h"
#include "cli/value/nodes.h"
#include "wire/frame/frame.h"

typedef struct {
    SpryEnvelope envelope;
    SpryHeaders headers;
    SpryMessageHeader header;
    SpryNode body;
} CliMessage;

/* The types that messages have as JSON. */
typedef struct CliMessageTypes CliMessageTypes;

CliMessageTypes *cli_message_types_new(const CliJob *job);
void cli_message_types_free(CliMessageTypes *types);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CliMessageTypes, cli_message_types_free)

bool cli_print_message(CliMessageTypes *types, CliMessage *message, SpryArena *arena, bool indents, GError **error);

/* Reads into memory of `scratch`. */
bool cli_read_message(CliMessageTypes *types, IdlProgram *scratch, json_t *json, CliMessage *message, GError **error);

#endif
