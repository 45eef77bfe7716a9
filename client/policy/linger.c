#include "client/policy/linger.h"

#define LONGEST_STALL (60 * SPRY_SECOND)
#define LONGEST_QUIET SPRY_SECOND   /* A server may close only when its handlers have returned. */
#define SHORTEST_POLL (2 * SPRY_MS) /* No event says that bytes have been acknowledged. */
#define LONGEST_POLL (250 * SPRY_MS)

SpryTime spry_linger_review(SpryLinger *linger, SpryLingerPeer peer, SpryTime now) {
    if (!linger->progress_at || peer.acknowledged > linger->acknowledged)
        *linger = (SpryLinger){ peer.acknowledged, now };
    SpryTime stalled = now - linger->progress_at;
    if (stalled >= LONGEST_STALL)
        return 0;
    if (!peer.has_all)
        return now + CLAMP(stalled / 2, SHORTEST_POLL, LONGEST_POLL);
    SpryTime quiet_at = MAX(linger->progress_at, peer.heard_at) + LONGEST_QUIET;
    return peer.has_closed || now >= quiet_at ? 0 : quiet_at;
}
