/* Notices that a caller has left, so that its queued calls do not run and the pool learns how long such callers wait.
 * On the shard's loop.
 *
 * A FIN alone does not tell: a caller that has only half-closed still wants its replies. So the server sends a probe,
 * which only a socket that is closed for good answers with a reset. */
#ifndef SPRY_SERVER_CONNECTION_DEPARTURE_H
#define SPRY_SERVER_CONNECTION_DEPARTURE_H

#include "server/connection/dispatch.h"

typedef enum {
    SPRY_CALLER_IS_THERE,
    SPRY_CALLER_HAS_CLOSED, /* Perhaps only its own side. */
    SPRY_CALLER_IS_PROBED,
    SPRY_CALLER_IS_GONE,
} SpryCallerState;

/* Starts as zeroes. */
typedef struct {
    SpryCallerState state;
    SpryTime since;   /* When it closed. */
    SpryTime look_at; /* When to look at the socket again. */
} SpryDeparture;

void spry_departure_look(SpryDeparture *departure, SpryDispatcher *dispatcher);

/* In each update. */
static inline void spry_departure_watch(SpryDeparture *departure, SpryDispatcher *dispatcher) {
    const SpryChannelStatus *status = spry_peer_status(&dispatcher->replies.peer);
    if (SPRY_UNLIKELY(status->input != SPRY_INPUT_OPEN || status->output == SPRY_OUTPUT_BROKEN))
        spry_departure_look(departure, dispatcher);
}

#endif
