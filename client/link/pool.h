/* The links to one server: which takes the next call, and when one is opened or drained. It obeys policy/lanes and
 * policy/capacity. */
#ifndef SPRY_CLIENT_LINK_POOL_H
#define SPRY_CLIENT_LINK_POOL_H

#include "client/link/link.h"
#include "client/policy/capacity.h"

typedef struct SpryLinkPool SpryLinkPool;
typedef struct SpryPooledLink SpryPooledLink;
typedef struct SpryPin SpryPin;
typedef struct SpryKnownKind SpryKnownKind;

/* Gets every event of every link, after the pool has acted on it. With CLOSED it may clear the pool. */
typedef void (*SpryLinkPoolListener)(SpryLinkPool *pool, SpryLink *link, SpryLinkEvent event);

struct SpryLinkPool {
    SpryRemote *remote;
    SpryLinkPoolListener tell;
    GQueue links; /* Oldest first. A held one stays only until its first reply, since others may have to yield to it. */
    GQueue held;  /* After that, so that choosing among the rest costs no more. */
    SpryPooledLink *connecting; /* Never a held one. */
    SpryPin *pins;              /* Where each strand's last oneway went. NULL until there is one. */
    GHashTable *kinds;          /* Of the calls that it has sent. Likewise. */
    SpryKnownKind *last_kind;
    SpryLink *last_link;   /* Of the last call that was sent, ... */
    SpryTime last_sent_at; /* ... and when. */
    SpryRoad road;
    SpryTime dialled_at; /* When it last began to connect, or 0. */
    SpryCapacity capacity;
    SpryTimer review; /* For that. */
};

void spry_link_pool_init(SpryLinkPool *pool, SpryRemote *remote, SpryLinkPoolListener tell);
/* It must be empty. */
void spry_link_pool_clear(SpryLinkPool *pool);

static inline bool spry_link_pool_is_empty(const SpryLinkPool *pool) {
    return !pool->links.head && !pool->held.head;
}

/* Whether one of its links is working. */
bool spry_link_pool_is_connected(const SpryLinkPool *pool);
/* Whether none is, and one has been connecting for that long. */
bool spry_link_pool_is_slow_to_connect(const SpryLinkPool *pool, SpryTime time);
/* Whether none is, and it has dialled before. */
bool spry_link_pool_must_reconnect(const SpryLinkPool *pool);

/* Opens a link, for a choice that wants one. */
void spry_link_pool_grow(SpryLinkPool *pool);
/* Opens one that only `holder` may use. No bound applies to it, and the pool never drains it to save connections. */
SpryLink *spry_link_pool_open_held(SpryLinkPool *pool, SpryLinkHolder *holder);
/* One link has failed while others work. */
void spry_link_pool_pause_growth(SpryLinkPool *pool);

/* Whether one of its links is in that state. */
bool spry_link_pool_has_link_in(const SpryLinkPool *pool, SpryLinkState state);
/* Whether one of its links could take a call. */
bool spry_link_pool_has_room(const SpryLinkPool *pool);
/* The link that should take this call, and whether to open another. */
SpryLaneChoice spry_link_pool_pick(const SpryLinkPool *pool, const SpryTraffic *call, SpryTime waiting_since);
/* For the link that was picked. True if the call should not be sent yet, and now waits there as `follower`. */
bool spry_link_pool_hold_back(SpryLinkPool *pool, SpryLink *link, const SpryTraffic *call, SpryFollower *follower);
void spry_link_pool_send(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing);
/* With `blames_link`, that drains too, if the pool can afford it and no holder needs it. */
void spry_link_pool_abandon(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, bool blames_link);

/* These leave held links alone. */
void spry_link_pool_drain_all(SpryLinkPool *pool);
void spry_link_pool_drain_idle(SpryLinkPool *pool);
/* Has each link look at its context again. */
void spry_link_pool_schedule(SpryLinkPool *pool);

#endif
