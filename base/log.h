/* All that the library logs. Lines go to GLib's logging, in the domain "spry", from a thread of their own: stderr may
 * be a full pipe, and a program's handler may block. Any thread. */
#ifndef SPRY_BASE_LOG_H
#define SPRY_BASE_LOG_H

#include "base/clock.h"

#include <stdatomic.h>

/* Never waits. A line that finds the queue full is dropped and counted, and a very long one is cut. */
void spry_log(GLogLevelFlags level, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define spry_warn(...) spry_log(G_LOG_LEVEL_WARNING, __VA_ARGS__)

/* The state of one kind of warning. Starts zeroed. */
typedef struct {
    _Atomic SpryTime quiet_until;
    atomic_uint suppressed;
} SpryLogLimit;

/* For what a peer or load can repeat at will. Warns at most once a second for each `limit`; the next line says how many
 * were left out. */
void spry_warn_limited(SpryLogLimit *limit, const char *format, ...) G_GNUC_PRINTF(2, 3);

uint64_t spry_log_dropped(void);

/* Waits until the queued lines are logged. False after `patience`, which counts from when the log got stuck if it is.
 */
bool spry_log_wait(SpryTime patience);
/* Call it before the program may end, or free what its log handler uses. On a thread of spry's it does not wait. */
void spry_log_flush(void);

/* The log's thread is started in advance, since the refusal of a thread is among what it logs. It stays while held. */
void spry_log_hold(void);
void spry_log_release(void);

/* Copies a peer's text into `out` with a NUL, replacing whatever is not printable UTF-8 by '?' and cutting the rest. */
const char *spry_printable(char *out, size_t size, const char *text, size_t len);

#endif
