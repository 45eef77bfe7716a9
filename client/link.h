/* A connection to a backend, and the requests that have been written to it. On the client's loop.
 *
 * Only its own update, at the end of a turn, writes to the socket or frees the link. */
#ifndef SPRY_CLIENT_LINK_H
#define SPRY_CLIENT_LINK_H

#include "client/backend.h"
#include "client/dial.h"
#include "net/stream.h"

struct SpryLink {
    SpryBackend *backend;
    GList place; /* In its links. */
    SpryJob update;
    SpryDial *dial;     /* Until it is connected. */
    SpryStream stream;  /* Its `loop` is NULL until then. */
    SpryTimer timer;    /* Ends the TLS handshake, and the lingering. */
    SpryTime opened_at; /* When it could first take a request, or 0. */
    SpryTime closes_at; /* Once it lingers. */

    GQueue calls;            /* Those that await a reply, oldest first. */
    GHashTable *by_seqid;    /* The same. */
    GQueue oneways;          /* Those that the kernel has not taken in full, or HTTP not acknowledged. */
    uint64_t oneways_end;    /* Where the last one ends in the output, or 0 once a later call has a reply. */
    unsigned unacknowledged; /* Oneways whose HTTP response may still come. */
    uint64_t unawaited;      /* Requests that left it without a reply, and so explain one that finds no call. */

    char *failure;   /* Why it could not connect, or its input could not be followed. */
    bool is_garbled; /* The server is to blame for that. */
    bool is_lost;
    bool has_replied, has_strays;
    bool retired; /* It takes no more requests, and closes once it has none. */
};

/* Starts to connect. */
SpryLink *spry_link_new(SpryBackend *backend);
void spry_link_retire(SpryLink *link);

static inline void spry_link_schedule(SpryLink *link) {
    spry_loop_defer(link->backend->client->loop, &link->update);
}

static inline bool spry_link_is_working(const SpryLink *link) {
    return link->opened_at && !link->retired && !link->stream.in.stopped && !link->stream.out.broken;
}

static inline unsigned spry_link_load(const SpryLink *link) {
    return link->calls.length + link->oneways.length;
}

/* Requests wait in the client while the peer is slow to read. There one that times out is certain not to run. */
bool spry_link_has_room(const SpryLink *link);
/* Takes a request that is in no list. */
void spry_link_write(SpryLink *link, SpryRequest *request);

/* These take a request off its link, and its reply will be dropped. The second returns how to end the sentence "timed
 * out after 1 ms". */
void spry_link_abandon(SpryRequest *request);
const char *spry_link_time_out(SpryRequest *request);

/* Completes the request and returns true if it is a oneway that has been sent. */
bool spry_link_excuse(SpryRequest *request);

#endif
