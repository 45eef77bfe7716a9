/* The clients' part in the process's shutdown: finishing the calls in flight, delivering the oneways, then running the
 * callbacks. Any thread. */
#ifndef SPRY_CLIENT_PROCESS_SHUTDOWN_H
#define SPRY_CLIENT_PROCESS_SHUTDOWN_H

#include <spry/client.h>

typedef enum {
    SPRY_CLIENT_RUNNING,
    SPRY_CLIENT_FLUSHING, /* It closes the connections that carry oneways, so that those arrive. */
    SPRY_CLIENT_ABORTING, /* Time has run out. It fails every call, now and from now on. */
} SpryClientPhase;

#define SPRY_TEXT_ABORTED "this process shut down before the call ended"

/* Once. Adds the hooks, which call `announce` to move every client on. */
void spry_clients_hook_shutdown(void (*announce)(SpryClientPhase phase));

/* A call passes these two in order. The first is false if it is too late for new calls. */
bool spry_calls_enter(bool blocking);
void spry_calls_leave(void);

/* A connection passes these two in order, while it has oneways that have succeeded and may not have arrived. */
void spry_deliveries_enter(void);
void spry_deliveries_leave(bool has_arrived);

/* Whether this thread is running a callback. */
void spry_calls_set_in_callback(bool is_in);

#endif
