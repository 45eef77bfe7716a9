/* Warnings about what a peer or load can repeat at will. They go to GLib's logging, in the domain "spry". */
#ifndef SPRY_BASE_LOG_H
#define SPRY_BASE_LOG_H

#include "base/clock.h"

#include <stdatomic.h>

/* The state of one kind of warning. Starts zeroed. */
typedef struct {
    _Atomic SpryTime quiet_until;
    atomic_uint suppressed;
} SpryLogLimit;

/* Logs at most once a second for each `limit`; the next line says how many were left out. Any thread. */
void spry_warn_limited(SpryLogLimit *limit, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Copies a peer's text into `out` with a NUL, replacing whatever is not printable UTF-8 by '?' and cutting the rest. */
const char *spry_printable(char *out, size_t size, const char *text, size_t len);

#endif
