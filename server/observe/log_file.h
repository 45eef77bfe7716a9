/* Appends whole lines to a file, a FIFO or stdout from a thread of its own, so that whoever adds one never waits for a
 * disk or a reader. It follows the path when the file is rotated. Any thread. */
#ifndef SPRY_SERVER_OBSERVE_LOG_FILE_H
#define SPRY_SERVER_OBSERVE_LOG_FILE_H

#include <limits.h>
#include <spry/error.h>

enum {
    SPRY_LONGEST_LOG_LINE = PIPE_BUF, /* So much enters a pipe whole or not at all. */
};

typedef struct SpryLogFile SpryLogFile;

/* "-" is stdout. NULL with `error` set. */
SpryLogFile *spry_log_file_open(const char *path, GError **error);

/* `line` ends with its line break. It is dropped and counted if there is no room. */
void spry_log_file_add(SpryLogFile *log, const char *line, size_t len);

/* The next three accept NULL. */
uint64_t spry_log_file_dropped(SpryLogFile *log);
/* Waits until the lines added so far are written, but only briefly for a reader or a disk that takes none. */
void spry_log_file_flush(SpryLogFile *log);
/* Gives up on what is not written by now. */
void spry_log_file_close(SpryLogFile *log);

#endif
