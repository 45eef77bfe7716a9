/* A client's side on its loop: gives the waiting calls to servers. It obeys policy/balancer.
 *
 * Events only note what has happened. The dispatcher then runs once, at the end of the turn. */
#ifndef SPRY_CLIENT_CALL_DISPATCHER_H
#define SPRY_CLIENT_CALL_DISPATCHER_H

#include "client/call/call.h"

typedef struct SpryClientDispatcher SpryClientDispatcher;
struct SpryClientDispatcher {
    SpryLinkContext context;
    SpryFleet fleet;
    SpryCallQueue calls;
    SpryJob update;
    SpryTimer timer;                                   /* For when waiting calls have a new chance. */
    void (*stopped)(SpryClientDispatcher *dispatcher); /* Set once it is stopping. */
};

/* Any thread. Borrows `settings`. It is cleared when it has stopped. */
void spry_client_dispatcher_init(SpryClientDispatcher *dispatcher, SpryLoop *loop, const SpryClientSettings *settings);
void spry_client_dispatcher_clear(SpryClientDispatcher *dispatcher);

static inline SpryLoop *spry_client_dispatcher_loop(const SpryClientDispatcher *dispatcher) {
    return dispatcher->context.loop;
}

/* The rest is for the loop. */

void spry_client_dispatcher_set_servers(SpryClientDispatcher *dispatcher, const GArray *endpoints);

/* Follows the process's shutdown. */
void spry_client_dispatcher_enter_phase(SpryClientDispatcher *dispatcher, SpryClientPhase phase);
/* Once it has no call and will get none. Calls `stopped` when its last link has closed. */
void spry_client_dispatcher_stop(SpryClientDispatcher *dispatcher, void (*stopped)(SpryClientDispatcher *dispatcher));

#endif
