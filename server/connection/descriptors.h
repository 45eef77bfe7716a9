/* Shares the process's descriptors among the connections of all its servers, by closing idle ones. */
#ifndef SPRY_SERVER_CONNECTION_DESCRIPTORS_H
#define SPRY_SERVER_CONNECTION_DESCRIPTORS_H

#include "net/loop/loop.h"
#include "server/policy/crowd.h"

/* A connection's claim to its descriptor. Its owner sets `loop` and `eviction.run`, and zeroes the rest. */
typedef struct {
    SpryCrowdMember member;
    bool is_evicted; /* It has left the crowd, and still has its descriptor. */
    SpryLoop *loop;
    SpryJob eviction;               /* Posted to the loop when the connection is to make room. */
    atomic_bool eviction_is_posted; /* The owner clears it in that job, and is not freed until then. */
} SpryClaim;

/* Any thread. A server is about to accept: the descriptors up to `listener` are not for connections. */
void spry_descriptors_note_use(int listener);

/* On an acceptor. Has connections closed while there are too many, or one in any case if the system has just refused a
 * descriptor. Says whether another may be accepted now. */
bool spry_descriptors_make_room(bool was_refused, SpryTime now);

/* Any thread. Also for an evicted connection that turns out to be in use. */
void spry_descriptors_claim(SpryClaim *claim, const char *host, SpryTime now);
/* On the claim's loop, once the descriptor is closed. */
void spry_descriptors_release(SpryClaim *claim);

#endif
