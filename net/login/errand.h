/* Runs a step of a login that may block on another thread, and comes back to the loop. */
#ifndef SPRY_NET_LOGIN_ERRAND_H
#define SPRY_NET_LOGIN_ERRAND_H

#include "net/loop/loop.h"

#include <spry/pool.h>

#define SPRY_TEXT_LOGINS_BUSY "too many logins are under way"

typedef struct SpryErrand SpryErrand;

/* Either `done` or `drop` is called, once. */
typedef struct {
    void (*work)(void *data); /* On a login thread, which has `data` to itself. */
    void (*done)(void *data); /* On the loop, in a later job. The errand is gone. */
    void (*drop)(void *data); /* If it was cancelled: on any thread, once `work` cannot run. */
} SpryErrandType;

/* A few threads, which start on demand, and a bounded queue. A server's give way to those that serve calls. */
SpryPool *spry_server_login_pool_new(void);
/* The one that all clients share. Any thread. */
SpryPool *spry_client_login_pool(void);

/* On a loop. NULL if the pool is full, and nothing is called then. */
SpryErrand *spry_errand_start(SpryPool *pool, const SpryErrandType *type, void *data);
/* On the same loop, which may then stop: the errand will not touch it again. Accepts NULL. */
void spry_errand_cancel(SpryErrand *errand);

#endif
