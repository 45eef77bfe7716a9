/* A connection to a backend, and the requests that have been written to it. On the client's loop.
 *
 * Only its own update, at the end of a turn, writes to the socket or frees the link. */
#ifndef SPRY_CLIENT_LINK_LINK_H
#define SPRY_CLIENT_LINK_LINK_H

#include "client/discovery/backend.h"
#include "client/link/dial.h"
#include "client/link/layers.h"
#include "client/policy/linger.h"
#include "net/channel/channel.h"

struct SpryLink {
    SpryBackend *backend;
    GList place; /* In its links. */
    SpryJob update;
    SpryDial *dial;       /* Until it is connected. */
    SpryChannel *channel; /* NULL until then. */
    SpryTimer timer;      /* Ends the TLS handshake, and after that asks for an update. */
    SpryTime opened_at;   /* When it could first take a request, or 0. */
    SprySeat seat;
    SpryVerdict verdict;
    SpryLinger linger;

    GQueue calls;             /* Those that await a reply, oldest first. */
    GHashTable *by_seqid;     /* The same. */
    GQueue oneways;           /* Those that have not succeeded yet. */
    uint64_t first_end;       /* Where its first request ends in the output. */
    uint64_t oneways_end;     /* Likewise its last oneway, or 0 once a later call has a reply. */
    uint64_t undelivered_end; /* The same among those that succeeded without a word from the server. */
    uint64_t unawaited;       /* Requests that left it without a reply, and so explain one that finds no call. */

    char *failure;   /* Why it could not connect, or its input could not be followed. */
    bool is_garbled; /* The server is to blame for that. */
    bool is_lost;
    bool has_strays;
    bool was_probed; /* An OPTIONS request follows its oneway. */
    bool retired;    /* It takes no more requests, and closes once it has none. */
    bool yields;     /* It was retired so that the server gets to another. */
    bool is_closing; /* Its output has ended. */
};

/* Starts to connect. */
SpryLink *spry_link_new(SpryBackend *backend);
void spry_link_retire(SpryLink *link);

static inline void spry_link_schedule(SpryLink *link) {
    spry_loop_defer(link->backend->client->loop, &link->update);
}

/* While it is dialling, that of a channel which is negotiating. */
static inline const SpryChannelStatus *spry_link_status(const SpryLink *link) {
    static const SpryChannelStatus dialling = { .state = SPRY_CHANNEL_NEGOTIATING };
    return link->channel ? spry_channel_status(link->channel) : &dialling;
}

static inline bool spry_link_is_working(const SpryLink *link) {
    return link->opened_at && !link->retired && spry_channel_can_deliver(link->channel)
           && spry_channel_status(link->channel)->output != SPRY_OUTPUT_BROKEN;
}

static inline bool spry_link_has_replied(const SpryLink *link) {
    return link->seat.answered_at != 0;
}

static inline bool spry_link_is_http(const SpryLink *link) {
    return link->backend->client->settings.options.transport == SPRY_TRANSPORT_HTTP;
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

/* Completes the request and returns true if it is a oneway whose HTTP response has begun well. */
bool spry_link_excuse(SpryRequest *request);

/* Between the files that implement a link. */

#define SPRY_PROBATION SPRY_SECOND /* A server that does not want a connection has closed it by then. */

void spry_link_take_off(SpryRequest *request);

/* link_input.c */
void spry_link_on_message(void *owner, const SpryFrame *frame);
void spry_link_on_garbled(void *owner, const char *why);
/* For input that has ended within an HTTP response. */
void spry_link_on_cut_response(SpryLink *link);

/* link_oneways.c. The first completes those that have succeeded. */
void spry_link_settle_oneways(SpryLink *link);
/* A call that ends there in the output has its reply, so the server has read all before it. */
void spry_link_confirm_oneways(SpryLink *link, uint64_t end);
/* For a link that is done. Whether it must stay open for its oneways; if not, their delivery is over. */
bool spry_link_lingers(SpryLink *link);

#endif
