/* A client, as the program holds it: its parts and its lifetime.
 *
 * The program and each call hold a reference, so a callback may use the client that it came from. A session is a client
 * too. It has requests and a queue of its own, and shares the rest with the root: the client that has the address. */
#ifndef SPRY_CLIENT_CLIENT_H
#define SPRY_CLIENT_CLIENT_H

#include "base/private.h"
#include "client/registry.h"

#include <spry/session.h>

struct SpryClient {
    void (*end)(SpryClient *client); /* On the thread that drops the last reference. */
    const SpryClientSettings *settings;
    SpryClientDispatcher *dispatcher; /* The loop's, as is the next. */
    SpryCallQueue *calls;             /* The dispatcher's, or the session's. */
    SpryRequestFactory requests;
    atomic_uint references; /* Beside the counters of that, which every call writes too. */
    SpryLineGap gap;

    /* The loop's. */
    struct {
        SpryJob submit; /* At the end of the turn, under one lock. */
        SpryPool *pool;
        SpryTask *first, **end;
    } callbacks;
};

typedef struct {
    SpryClient client;
    SpryClientSettings settings;
    SpryClientEntry entry;
    SpryClientDispatcher dispatcher;
    struct {
        SpryConnectHook run; /* Or NULL. */
        void *data;
        GDestroyNotify free_data;
    } hook;
} SpryRootClient;

static inline SpryRootClient *spry_client_root(const SpryClient *client) {
    return SPRY_CONTAINER_OF(client->dispatcher, SpryRootClient, dispatcher);
}

static inline bool spry_client_is_root(const SpryClient *client) {
    return client->calls == &client->dispatcher->calls;
}

/* Any thread. It starts with one reference, and its `end` sees to it that it is cleared. */
void spry_client_init(SpryClient *client, SpryRootClient *root, SpryCallQueue *calls, void (*end)(SpryClient *client));
void spry_client_clear(SpryClient *client);

/* Any thread. */
SPRY_PRIVATE void spry_client_ref(SpryClient *client);
SPRY_PRIVATE void spry_client_unref(SpryClient *client);

/* On the loop. `task` has a place reserved in `pool`, which is the same for all of a client's callbacks. */
void spry_client_queue_callback(SpryClient *client, SpryPool *pool, SpryTask *task);

#endif
