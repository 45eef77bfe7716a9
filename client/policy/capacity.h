/* Policy: how many connections a server gets. Some serve only a few at a time, such as TSimpleServer.
 *
 * The kernel takes the other connections and their calls, which then wait unseen. They cannot be sent again, as they
 * run once the server gets to them. So when a connection goes without a first reply, an older one yields: it finishes
 * its calls and closes. If the reply follows at once, that shows how many the server serves, and the client keeps to
 * that number for a while. A server that is merely slow loses a connection, which is replaced.
 *
 * A connection that has only oneways is owed no reply. So a scout goes after it, which is a connection that sends only
 * its FIN. The server's close is the scout's reply, and shows that the server has got to those before it.
 *
 * Beyond the first few, connections are added only as the server shows that it serves them, and idle ones close. */
#ifndef SPRY_CLIENT_POLICY_CAPACITY_H
#define SPRY_CLIENT_POLICY_CAPACITY_H

#include "client/policy/jitter.h"

/* One connection. Times are 0 until they have come. */
typedef struct {
    SpryTime dialled_at;  /* Only until it is connected. */
    unsigned ahead;       /* How many were in use when it was dialled. */
    SpryTime asked_at;    /* Its first request, ... */
    SpryTime timeout;     /* ... the shortest of any before its first reply, ... */
    SpryTime answered_at; /* ... and that reply. */
    SpryTime expected;    /* What its first call should take, if that is known. */
    SpryTime used_at;
    unsigned load;
    bool is_working;
    bool has_only_oneways;
    bool is_pinned;    /* The server may not have run its last oneway yet. */
    bool is_overtaken; /* A younger one had a reply before it, so it was not waiting for a place. */
} SpryLinkUsage;

/* What is known of one server. */
typedef struct {
    unsigned served;    /* The most connections that it has served at once, since it last kept one waiting. */
    unsigned limit;     /* As last seen, ... */
    unsigned sightings; /* ... so many times in a row. */
    SpryTime limit_ends_at;
    SpryTime dial_time, reply_time; /* How long the last connection took, and the last first reply. */
    SpryTime yielded_at;            /* When a connection was last told to yield, ... */
    SpryTime vacated_at;            /* ... and when one did. */
    SpryTime scouted_at;            /* When the last scout was dialled. */
    SpryTime grow_at;               /* No further connection is opened before this, beside those that work. */
    SpryJitter jitter;
} SpryCapacity;

typedef struct {
    int yielding; /* The link to drain, or -1. */
    SpryTime again_at;
    bool wants_scout;
} SpryCapacityDecision;

/* What limits a server's connections, whatever the server does. */
typedef struct {
    unsigned eager, most;
    uint64_t in_process, descriptors; /* The connections of all clients, and the process's limit. */
} SpryCapacityBounds;

void spry_capacity_init(SpryCapacity *capacity, uint64_t seed);

/* `links` are the server's connections, oldest first. */
SpryCapacityDecision spry_capacity_review(SpryCapacity *capacity, const SpryLinkUsage *links, unsigned count,
                                          SpryTime now);

/* The same for a link that is no longer needed. */
SpryCapacityDecision spry_capacity_find_surplus(const SpryLinkUsage *links, unsigned count, SpryTime now);

/* How many connections the load may ask for. */
unsigned spry_capacity_bound(const SpryCapacity *capacity, const SpryCapacityBounds *bounds, unsigned working);
/* How many the server allows. */
unsigned spry_capacity_limit(const SpryCapacity *capacity, SpryTime now);
/* Whether to open one beside the `working`, where the program allows `most`. */
bool spry_capacity_allows_another(const SpryCapacity *capacity, unsigned working, unsigned most, SpryTime now);

void spry_capacity_on_dialled(SpryCapacity *capacity, SpryTime dial_time);
void spry_capacity_on_scout(SpryCapacity *capacity, SpryTime now);
/* One that was told to yield has ended its output. */
void spry_capacity_on_yielded(SpryCapacity *capacity, SpryTime now);
/* One has failed while others work. */
void spry_capacity_on_lost_link(SpryCapacity *capacity, SpryTime now);
/* `older` connections are open. */
void spry_capacity_on_first_reply(SpryCapacity *capacity, const SpryLinkUsage *link, unsigned older, SpryTime now);
/* The server closed a connection without a reply, and went on serving `served` others. */
void spry_capacity_on_refused_link(SpryCapacity *capacity, unsigned served, SpryTime now);

#endif
