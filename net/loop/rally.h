/* Whether lone calls follow each other so quickly that it pays to vacate their loop for the thread that takes part. */
#ifndef SPRY_NET_LOOP_RALLY_H
#define SPRY_NET_LOOP_RALLY_H

#include "base/clock.h"

#define SPRY_RALLY_GAP (SPRY_MS / 2)

enum {
    SPRY_RALLY_LENGTH = 8,
};

/* Starts zeroed. */
typedef struct {
    SpryTime last_at;
    unsigned length;
} SpryRally;

/* Notes a call, and says whether it goes on a rally. */
static inline bool spry_rally_note(SpryRally *rally, bool is_alone, SpryTime now) {
    rally->length = is_alone && now - rally->last_at < SPRY_RALLY_GAP ? MIN(rally->length + 1, SPRY_RALLY_LENGTH) : 0;
    rally->last_at = now;
    return rally->length == SPRY_RALLY_LENGTH;
}

#endif
