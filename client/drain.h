/* The clients' part in the process's shutdown: finishing the calls in flight, then their callbacks. Any thread. */
#ifndef SPRY_CLIENT_DRAIN_H
#define SPRY_CLIENT_DRAIN_H

#include <spry/client.h>

/* The first client adds the hooks. */
void spry_clients_add(SpryClient *client);
void spry_clients_remove(SpryClient *client);

/* A call passes these two in order. The first is false if it is too late for new calls. */
bool spry_calls_enter(bool blocking);
void spry_calls_leave(void);

/* Whether this thread is running a callback. */
void spry_calls_set_in_callback(bool is_in);

#endif
