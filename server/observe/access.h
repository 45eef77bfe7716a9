/* The line that the access log has for a call. Any thread. */
#ifndef SPRY_SERVER_OBSERVE_ACCESS_H
#define SPRY_SERVER_OBSERVE_ACCESS_H

#include "server/observe/log_file.h"
#include "server/observe/tally.h"

enum {
    SPRY_LONGEST_LOGGED_NAME = 128, /* In bytes. Longer ones are cut. */
};

/* Text may hold any bytes, and is NULL where the call has none. */
typedef struct {
    SpryTime read_at;
    const char *peer, *identity, *service, *outcome, *reason, *trace_id;
    SpryStr method;
    bool is_oneway;
    SpryTime queued, handled; /* The second is negative if no handler ran. */
    size_t request_bytes, reply_bytes;
} SpryAccess;

void spry_access_write(SpryLogFile *log, const SpryAccess *access);

#endif
