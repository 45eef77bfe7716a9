/* A client, as the program holds it: its parts and its lifetime.
 *
 * The program and each call hold a reference, so a callback may use the client that it came from. */
#ifndef SPRY_CLIENT_CLIENT_H
#define SPRY_CLIENT_CLIENT_H

#include "base/private.h"
#include "client/registry.h"

struct SpryClient {
    atomic_uint references;
    SpryClientSettings settings;
    SpryRequestFactory requests;
    SpryClientEntry entry;

    /* The loop's. */
    SpryClientDispatcher dispatcher;
    struct {
        SpryJob submit; /* At the end of the turn, under one lock. */
        SpryPool *pool;
        SpryTask *first, **end;
    } callbacks;
};

/* Any thread. */
SPRY_PRIVATE void spry_client_ref(SpryClient *client);
SPRY_PRIVATE void spry_client_unref(SpryClient *client);

/* On the loop. `task` has a place reserved in `pool`, which is the same for all of a client's callbacks. */
void spry_client_queue_callback(SpryClient *client, SpryPool *pool, SpryTask *task);

#endif
