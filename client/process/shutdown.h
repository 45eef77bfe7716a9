/* The clients' part in the process's shutdown: finishing the calls in flight, delivering the oneways, then running the
 * callbacks. Any thread. */
#ifndef SPRY_CLIENT_PROCESS_SHUTDOWN_H
#define SPRY_CLIENT_PROCESS_SHUTDOWN_H

#include <spry/client.h>

/* The first client adds the hooks. One that the program has freed stays until its connections have closed. */
void spry_clients_add(SpryClient *client);
void spry_clients_stop_reporting(SpryClient *client);
void spry_clients_remove(SpryClient *client);

/* A call passes these two in order. The first is false if it is too late for new calls. */
bool spry_calls_enter(bool blocking);
void spry_calls_leave(void);

/* A connection passes these two in order, while it has oneways that have succeeded and may not have arrived. */
void spry_delivery_begin(void);
void spry_delivery_end(bool has_arrived);

/* Whether this thread is running a callback. */
void spry_calls_set_in_callback(bool is_in);

#endif
