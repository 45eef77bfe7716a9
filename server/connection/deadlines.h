/* Everything about a connection that depends on time. One timer serves all of it. On the connection's loop. */
#ifndef SPRY_SERVER_CONNECTION_DEADLINES_H
#define SPRY_SERVER_CONNECTION_DEADLINES_H

#include "server/connection/connection.h"

/* Acts on the deadlines that have passed, and sets the timer for the next. */
void spry_apply_deadlines(SpryConnection *connection);

/* A call is going out: its timeouts must be looked at when the first falls due. */
void spry_watch_call(SpryCall *call);

/* Gives up on every call that is out, each with an error reply. Returns how many there were. */
unsigned spry_abandon_calls(SpryConnection *connection);

/* A job for the loop of a call whose handler is itself waiting for the drain: lets the drain go on without it. */
void spry_excuse_call(void *call);

#endif
