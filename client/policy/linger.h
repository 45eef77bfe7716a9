/* Policy: how long a connection stays half closed for the oneways on it.
 *
 * Any byte that reaches a closed socket, such as a TLS ticket, resets the connection. That destroys what is still in
 * this kernel, and may keep the peer from reading what is in its own. So the best end is the peer's close. */
#ifndef SPRY_CLIENT_POLICY_LINGER_H
#define SPRY_CLIENT_POLICY_LINGER_H

#include "base/clock.h"

/* It starts as all zero. */
typedef struct {
    uint64_t acknowledged;
    SpryTime progress_at;
} SpryLinger;

typedef struct {
    uint64_t acknowledged; /* Bytes, by the peer's kernel. */
    bool has_all;          /* They include the oneways. */
    bool has_closed;
    SpryTime heard_at;
} SpryLingerPeer;

/* Returns when to look again, or 0 if it is time to close. */
SpryTime spry_linger_review(SpryLinger *linger, SpryLingerPeer peer, SpryTime now);

#endif
