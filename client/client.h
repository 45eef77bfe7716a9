/* A client: its settings, its servers, and the requests that wait for a connection.
 *
 * The program and each request hold a reference, so a callback may use the client that it came from. Events only note
 * what happened; `update` then runs once at the end of the turn, and gives the waiting requests to connections. */
#ifndef SPRY_CLIENT_CLIENT_H
#define SPRY_CLIENT_CLIENT_H

#include "base/private.h"
#include "client/call/request.h"
#include "client/config/settings.h"

struct SpryClient {
    atomic_uint references;
    atomic_uint calls; /* In flight. */
    atomic_uint next_seqid;
    GList place; /* Among the clients of the process. */

    /* Constant from the first call on. */
    SpryClientSettings settings;
    GArray *interceptors;
    SpryLoop *loop;

    /* The loop's. It changes `label` and `backends` only with `lock` held, so other threads may read them that way. */
    pthread_mutex_t lock;
    char *label;         /* Its servers, for errors. */
    GPtrArray *backends; /* Those that no target has any more stay until their links have closed. */
    GPtrArray *targets;
    SpryJob update;
    SpryTimer timer; /* For when waiting requests have a new chance. */
    GQueue waiting;
    unsigned turn; /* Rotates the choice among equal backends. */
    unsigned backends_made;
    uint64_t retry_credit;                /* In hundredths of a retry. */
    SpryTask *callbacks, **callbacks_end; /* For the pool, at the end of the turn. */
    bool is_ending;                       /* A shutdown waits for its oneways to arrive. */
    bool cancelled;                       /* A shutdown has run out of time. */
    bool released;                        /* The last reference is gone. */
};

/* Any thread. */
SPRY_PRIVATE void spry_client_ref(SpryClient *client);
SPRY_PRIVATE void spry_client_unref(SpryClient *client);

/* Any thread. Hands an admitted request to its client's loop. */
void spry_client_send(SpryRequest *request);

/* The rest is for the loop. */

static inline void spry_client_schedule(SpryClient *client) {
    spry_loop_defer(client->loop, &client->update);
}

/* Puts a request that is in no list among the waiting ones. */
void spry_client_enqueue(SpryRequest *request);
void spry_client_time_out(SpryRequest *request);
void spry_client_cancel_request(SpryRequest *request);
void spry_client_queue_callback(SpryRequest *request);

/* For a shutdown. The first closes the connections that carry oneways. The second fails every request, now and from
 * now on. */
void spry_client_end(SpryClient *client);
void spry_client_cancel(SpryClient *client);

#define SPRY_TEXT_CANCELLED "this process shut down before the call ended"

#endif
