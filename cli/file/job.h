/* What `spry decode` and `spry encode` share: their command line, their input and their IDL. */
#ifndef SPRY_CLI_FILE_JOB_H
#define SPRY_CLI_FILE_JOB_H

#include "cli/file/input.h"
#include "idl/model/model.h"

/* A Parquet file starts with it, and ends with its footer, the footer's length in four bytes, and this again. */
#define CLI_PARQUET_MAGIC "PAR1"

typedef enum {
    CLI_FORMAT_MESSAGES,
    CLI_FORMAT_RECORDS,
    CLI_FORMAT_PARQUET,
} CliFormat;

typedef struct {
    const char *name, *summary, *description;
    const char *limit_help;
    size_t default_limit;
    bool reads_bytes; /* So it knows a Parquet file by its start. */
} CliFileCommand;

typedef struct {
    char **operands, **idl_files, **include_dirs;
    char *type_name, *service_name, *protocol_name, *limit_text;
    gboolean is_parquet, allows_neg_keys;

    CliInput input;
    CliFormat format;
    SpryProtocol protocol; /* Of records or a footer, as the next is. */
    const IdlType *type;
    size_t limit;                 /* For one record or message in the input. */
    IdlProgram *program;          /* With no files if there is no IDL. */
    const IdlDefinition *service; /* NULL unless one was named. */
} CliJob;

/* `*job` starts as zeroes. */
bool cli_job_start(CliJob *job, const CliFileCommand *command, int argc, char **argv, GError **error);
void cli_job_clear(CliJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliJob, cli_job_clear)

/* The index of `name` in `names`, which end with NULL. Negative with an error that lists them as choices for `what`. */
int cli_choose(const char *what, const char *const *names, const char *name, GError **error);

#endif
