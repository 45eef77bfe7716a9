/* The threads that all clients of a process share. Each starts when it is first needed, and stays. Any thread. */
#ifndef SPRY_CLIENT_PROCESS_THREADS_H
#define SPRY_CLIENT_PROCESS_THREADS_H

#include "client/process/load.h"
#include "net/loop/loop.h"

#include <spry/pool.h>

#define SPRY_TEXT_FORKED                                                                                               \
    "this process is a fork of one that had clients, and lacks their threads; make clients after the fork"

/* Whether that is so. */
bool spry_client_threads_are_gone(void);

/* An IO loop for a new client. There is at most one for each core. NULL with `error` set, as for the pool. */
SpryLoop *spry_client_loop(GError **error);
SpryLoopLoad *spry_client_loop_load(const SpryLoop *loop);

/* The loop that follows clients' TLS files, which is no work for an IO loop. NULL with `error` set. */
SpryLoop *spry_certificates_loop(GError **error);

/* The pool for callbacks. */
SpryPool *spry_callback_pool(GError **error);
/* The same, or NULL if nothing has needed it. */
SpryPool *spry_callback_pool_if_started(void);

/* The pool that looks names up, which blocks. */
SpryPool *spry_resolver_pool(void);
/* The one that runs connect hooks. */
SpryPool *spry_connect_hook_pool(void);

#endif
