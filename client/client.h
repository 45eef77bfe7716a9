/* A client: its settings, and the requests that wait for its connection.
 *
 * The program and each request hold a reference, so a callback may use the client that it came from. Events only note
 * what happened; `update` then runs once at the end of the turn, and sends all that is ready in one write. */
#ifndef SPRY_CLIENT_CLIENT_H
#define SPRY_CLIENT_CLIENT_H

#include "client/dial.h"
#include "client/link.h"

struct SpryClient {
    atomic_uint references;
    atomic_uint calls; /* In flight. */
    atomic_uint next_seqid;
    GList place; /* Among the clients that a shutdown knows. */

    /* Constant. */
    SpryClientSettings settings;
    SpryLoop *loop;

    /* The loop's. */
    SpryJob update;
    GQueue waiting;
    SpryDial *dial;
    SpryLink *link;
    SSL_SESSION *ticket;                  /* To resume TLS with. */
    GSList *retired;                      /* Earlier links that still have requests. */
    SpryTask *callbacks, **callbacks_end; /* For the pool, at the end of the turn. */
    bool has_replied;                     /* On a link that was retired. */
    bool cancelled;                       /* A shutdown has run out of time. */
    bool released;                        /* The last reference is gone. */
};

/* Any thread. */
SPRY_PRIVATE void spry_client_ref(SpryClient *client);
SPRY_PRIVATE void spry_client_unref(SpryClient *client);

/* Any thread. Hands an admitted request to its client's loop. */
void spry_client_send(SpryRequest *request);

/* On the loop. */
void spry_client_queue_callback(SpryRequest *request);

/* A job for the loop: fails every request, now and from now on. */
void spry_client_cancel(void *client);

#endif
