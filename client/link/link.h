/* One connection to a server, from dialling to closing. It knows exchanges, and nothing of calls or retries.
 *
 * Only its own update, at the end of a turn of the client's loop, writes to the socket or closes the link. */
#ifndef SPRY_CLIENT_LINK_LINK_H
#define SPRY_CLIENT_LINK_LINK_H

#include "client/link/delivery.h"
#include "client/link/dial.h"
#include "client/link/layers.h"

/* A link only moves down this list, and may skip any step. */
typedef enum {
    SPRY_LINK_DIALLING,
    SPRY_LINK_NEGOTIATING,
    SPRY_LINK_PREPARING, /* It takes exchanges only from its preparer, ... */
    SPRY_LINK_HELD,      /* ... only from its holder, which is in place of the next, ... */
    SPRY_LINK_OPEN,      /* ... or from anyone. */
    SPRY_LINK_DRAINING,  /* It takes no more exchanges, and closes once it has none. */
    SPRY_LINK_CLOSING,   /* It has none, and lingers only until its oneways have arrived. */
    SPRY_LINK_LOST,      /* The same, after its input has ended or failed. */
} SpryLinkState;

/* What a link tells its owner. How an exchange ends goes to that exchange's handlers. */
typedef enum {
    SPRY_LINK_DIALLED,
    SPRY_LINK_OPENED,      /* It is HELD or OPEN, unless it was drained early. */
    SPRY_LINK_UNREACHABLE, /* In place of that. Its `failure` says why. */
    SPRY_LINK_FIRST_REPLY,
    SPRY_LINK_SIGN_OF_LIFE, /* A reply that no call gets shows that the server works. */
    SPRY_LINK_TOOK_ONEWAY,  /* After it had lasted. */
    SPRY_LINK_REFUSED,      /* The server has closed it at once, without a reply. */
    SPRY_LINK_BROKE,        /* It has ended in a way that speaks against the server, such as that. */
    SPRY_LINK_ENDED,        /* It had opened, and is closing. */
    SPRY_LINK_CLOSED,       /* The last. The owner frees the link. */
} SpryLinkEvent;

/* Who has a link to itself. */
typedef struct SpryLinkHolder SpryLinkHolder;
struct SpryLinkHolder {
    SpryJob *wake; /* Deferred whenever the link may have room. */
    /* The link takes no more exchanges. This comes before any of them fails for that reason. A holder must forget the
     * link, while a preparer keeps it, and may hear this again. */
    void (*lose)(SpryLinkHolder *holder, const char *why);
};

typedef void (*SpryLinkListener)(SpryLink *link, SpryLinkEvent event);

struct SpryLink {
    SpryLinkContext *context;
    SpryRemote *remote;
    SpryLinkListener tell;
    SpryLinkState state;
    bool is_kept_open;                 /* For a late reply, although it is draining. */
    bool is_scout;                     /* Until it is told to drain. */
    bool is_held;                      /* For life, so that no other caller meets what a holder has left on it. */
    bool is_ready;                     /* It has told OPENED. */
    bool is_unwanted;                  /* It drains once it is prepared. */
    SpryLinkHolder *preparer, *holder; /* The second hears nothing while there is a first. */

    SpryJob update;
    SpryTimer timer;      /* Ends the negotiation, and after that asks for an update. */
    SpryDial *dial;       /* Until it is connected, ... */
    SpryChannel *channel; /* ... and from then on. */
    SpryTime dialled_at, dial_time;
    SpryTime opened_at; /* When it could first take an exchange, or 0. */

    char *failure; /* Why it could not connect, or its input could not be followed. */
    SpryErrorCode failure_code;

    SpryLinkLayers layers;
    SpryPipeline pipeline;
    SpryHttpLink http;
    SpryDelivery delivery;
};

/* Starts to connect. Borrows `remote` until it has closed. */
void spry_link_start(SpryLink *link, SpryRemote *remote, SpryLinkListener tell);
/* Right after that. It sends only its FIN, and takes the server's close for its first reply. */
void spry_link_make_scout(SpryLink *link);
/* Likewise. It becomes HELD, and drains when the holder lets go. */
void spry_link_hold(SpryLink *link, SpryLinkHolder *holder);
void spry_link_let_go(SpryLink *link);

/* For the context's `prepare`. The link is not freed between the two. With a `failure`, it counts as unreachable. */
void spry_link_begin_preparing(SpryLink *link, SpryLinkHolder *preparer);
void spry_link_end_preparing(SpryLink *link, const char *failure);

/* The first is for a link that is not needed, and the second for one that cannot go on. */
void spry_link_drain(SpryLink *link);
void spry_link_retire(SpryLink *link, const char *why);
/* The error for the calls of a holder that has lost it. The caller frees that. */
char *spry_link_explain_loss(const SpryLink *link, const char *why);
void spry_link_keep_open(SpryLink *link, bool is_kept_open);

/* Has it look at its context again. */
static inline void spry_link_schedule(SpryLink *link) {
    spry_loop_defer(link->context->loop, &link->update);
}

static inline unsigned spry_link_load(const SpryLink *link) {
    return spry_pipeline_load(&link->pipeline);
}

/* Whether a reply may yet come. */
static inline bool spry_link_can_receive(const SpryLink *link) {
    return !link->channel || spry_channel_can_deliver(link->channel);
}

static inline bool spry_link_works_as(const SpryLink *link, SpryLinkState state) {
    return link->state == state && spry_channel_can_deliver(link->channel)
           && spry_channel_status(link->channel)->output != SPRY_OUTPUT_BROKEN;
}

/* For any caller. */
static inline bool spry_link_is_working(const SpryLink *link) {
    return spry_link_works_as(link, SPRY_LINK_OPEN);
}

/* Whether its exchanges are those of a preparer or a holder. */
static inline bool spry_link_is_exclusive(const SpryLink *link) {
    return link->is_held || !link->is_ready;
}

static inline bool spry_link_is_below_call_limit(const SpryLink *link) {
    return spry_link_load(link) < link->context->settings->options.calls_per_connection;
}

enum {
    SPRY_LINK_MAX_UNSENT = 64 << 10,
};

/* Calls wait in the client while the peer is slow to read. There one that times out is certain not to run. */
static inline bool spry_link_has_room_as(const SpryLink *link, SpryLinkState state) {
    return spry_link_works_as(link, state) && spry_channel_status(link->channel)->unsent < SPRY_LINK_MAX_UNSENT
           && spry_link_is_below_call_limit(link);
}

static inline bool spry_link_has_room(const SpryLink *link) {
    return spry_link_has_room_as(link, SPRY_LINK_OPEN);
}

static inline bool spry_link_has_room_for(const SpryLink *link, const SpryLinkHolder *holder) {
    return spry_link_has_room_as(link, holder == link->preparer ? SPRY_LINK_PREPARING : SPRY_LINK_HELD);
}

/* False if the seqids have come round to that of a call which is still waiting. The link then drains. */
static inline bool spry_link_admit_seqid(SpryLink *link, int32_t seqid) {
    if (SPRY_LIKELY(!spry_pipeline_has_seqid(&link->pipeline, seqid)))
        return true;
    spry_link_retire(link, "the seqids have come round to that of an unanswered call");
    return false;
}

/* It must have room, and have admitted the seqid. */
static inline void spry_link_send(SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing) {
    spry_pipeline_send(&link->pipeline, exchange, outgoing);
    if (exchange->is_oneway)
        spry_delivery_on_send(&link->delivery, exchange->ends_at);
}

/* None of its handlers is called, and its reply will be dropped. */
void spry_link_abandon(SpryLink *link, SpryExchange *exchange);
/* Whether a call that is stuck would hold up those that come after it. */
bool spry_link_can_be_held_up(const SpryLink *link);

/* For an exchange whose time is up. The first is true if it has succeeded after all, and its handler knows. */
bool spry_link_settle_early(SpryLink *link, SpryExchange *exchange);

typedef struct {
    bool blames_server;
    bool blames_link; /* Later exchanges would fare no better on it. */
    const char *hint; /* Ends the sentence "timed out after 1 ms", or is NULL. */
} SpryTimeoutCause;

SpryTimeoutCause spry_link_explain_timeout(const SpryLink *link, const SpryExchange *exchange);

#endif
