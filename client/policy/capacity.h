/* Policy: gets every connection served by a server that serves only a few at a time, such as TSimpleServer.
 *
 * The kernel takes the other connections and their calls, which then wait unseen. They cannot be sent again, as they
 * run once the server gets to them. So when a connection goes without a first reply, an older one yields: it finishes
 * its calls and closes. If the reply follows at once, that shows how many the server serves, and the client keeps to
 * that number for a while. A server that is merely slow loses a connection, which is replaced. */
#ifndef SPRY_CLIENT_POLICY_CAPACITY_H
#define SPRY_CLIENT_POLICY_CAPACITY_H

#include "base/clock.h"

/* One connection. Times are 0 until they have come. */
typedef struct {
    SpryTime dialled_at;  /* Only until it is connected. */
    unsigned ahead;       /* How many were in use when it was dialled. */
    SpryTime asked_at;    /* Its first request, ... */
    SpryTime timeout;     /* ... the shortest of any before its first reply, ... */
    SpryTime answered_at; /* ... and that reply. */
    unsigned load;
    bool is_working, is_pinned;
} SprySeat;

/* What is known of one server. It starts as all zero. */
typedef struct {
    unsigned served;    /* The most connections that it has served at once, since it last kept one waiting. */
    unsigned limit;     /* As last seen, ... */
    unsigned sightings; /* ... so many times in a row. */
    SpryTime limit_ends_at;
    SpryTime dial_time, reply_time; /* How long the last connection took, and the last first reply. */
    SpryTime yielded_at;            /* When a connection was last told to yield, ... */
    SpryTime vacated_at;            /* ... and when one did. */
} SpryTurns;

typedef struct {
    int yielding; /* The seat to retire, or -1. */
    SpryTime again_at;
} SpryTurnsDecision;

/* `seats` are the server's connections, oldest first. */
SpryTurnsDecision spry_turns_review(SpryTurns *turns, const SprySeat *seats, unsigned count, SpryTime now);

/* How many connections may be in use. */
unsigned spry_turns_limit(const SpryTurns *turns, SpryTime now);

/* `older` connections are open. */
void spry_turns_on_first_reply(SpryTurns *turns, const SprySeat *seat, unsigned older, SpryTime now);
/* The server closed a connection without a reply, and went on serving `served` others. */
void spry_turns_on_turned_away(SpryTurns *turns, unsigned served, SpryTime now);

#endif
