/* Which connection to close when there is no descriptor for a new one.
 *
 * It is an idle one of the host that holds most, and there first one that has never sent a request. The caller guards
 * the crowd with a lock. A member's owner reports its activity without that lock. */
#ifndef SPRY_SERVER_POLICY_CROWD_H
#define SPRY_SERVER_POLICY_CROWD_H

#include "base/clock.h"

#include <stdatomic.h>

typedef struct SpryCrowdHost SpryCrowdHost;

/* Embedded in a connection. */
typedef struct {
    _Atomic SpryTime idle_since; /* SPRY_NEVER while it is busy. */
    atomic_bool has_called;
    SpryCrowdHost *host;
    SpryTime joined_at;
    GQueue *line;
    GList place;
} SpryCrowdMember;

/* Starts as zeroes, and owns no memory while it is empty. */
typedef struct {
    GHashTable *hosts;
    GSequence *ranking; /* The same, largest first. */
    unsigned count;
} SpryCrowd;

void spry_crowd_add(SpryCrowd *crowd, SpryCrowdMember *member, const char *host, SpryTime now);
void spry_crowd_remove(SpryCrowd *crowd, SpryCrowdMember *member);

/* Any thread. Until its first report, a member has been silent since it was added. */
static inline void spry_crowd_report(SpryCrowdMember *member, SpryTime idle_since, bool has_called) {
    atomic_store_explicit(&member->idle_since, idle_since, memory_order_relaxed);
    atomic_store_explicit(&member->has_called, has_called, memory_order_relaxed);
}

/* Returns the member to close, or NULL if none should be yet. It looks at a bounded number, others each time. */
SpryCrowdMember *spry_crowd_choose(SpryCrowd *crowd, SpryTime now);

/* How many connections the process may hold, if it may have `limit` descriptors and had `in_use` before it served. The
 * rest are kept for the admin port, files and outgoing calls. */
unsigned spry_crowd_limit(uint64_t limit, unsigned in_use);

#endif
