/* A file or a pipe, read a piece at a time, so that memory follows the largest record and not the file. */
#ifndef SPRY_CLI_FILE_INPUT_H
#define SPRY_CLI_FILE_INPUT_H

#include "base/buffer.h"

#include <spry/value.h>

typedef struct {
    const char *name; /* For errors. */
    int fd;
    SpryBuffer buffer;
    SpryBytes pending; /* What has been read, and not yet passed. */
    size_t offset;     /* Of `pending` in the file. */
    size_t lines;      /* That cli_input_pass_text has passed. */
    bool at_end;       /* Nothing follows `pending`. */
} CliInput;

/* A `path` of NULL or "-" is stdin. */
bool cli_input_open(CliInput *input, const char *path, GError **error);
void cli_input_clear(CliInput *input);

/* Adds to `pending`, which may move, or sets `at_end`. It flushes stdout first, so that a pipe's reader does not wait
 * for what is done. It tries to double `pending`, so a caller may parse that afresh each time, in linear time. */
bool cli_input_read(CliInput *input, GError **error);

/* Reads until `len` bytes are pending, or to the end. */
bool cli_input_want(CliInput *input, size_t len, GError **error);

/* Reads to the end, and leaves at least the last `len` bytes pending. */
bool cli_input_read_tail(CliInput *input, size_t len, GError **error);

void cli_input_pass(CliInput *input, size_t len);
void cli_input_pass_text(CliInput *input, size_t len);

/* Passes white space and byte order marks. Then something is pending, unless the input has ended. */
bool cli_input_pass_space(CliInput *input, GError **error);

static inline bool cli_starts_with(SpryBytes bytes, const char *start) {
    return bytes.len >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

#endif
