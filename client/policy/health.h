/* Policy: whether a server is to be trusted with calls.
 *
 * A failure ejects the server, for a time that doubles with each further one. It is then probed until it replies. A
 * client that has nowhere else to go cuts the ejection short. A server whose calls fail does reply, so that one is
 * probed until a few in a row succeed. */
#ifndef SPRY_CLIENT_POLICY_HEALTH_H
#define SPRY_CLIENT_POLICY_HEALTH_H

#include "client/policy/jitter.h"

#include <spry/client.h>
#include <stdatomic.h>

typedef enum {
    SPRY_HEALTH_GOOD,
    SPRY_HEALTH_PAUSED, /* It works, and has just rejected a call. */
    SPRY_HEALTH_EJECTED,
    SPRY_HEALTH_PROBING,
} SpryHealthState;

typedef enum {
    SPRY_HEALTH_TOOK_ONEWAY, /* A client that sends only oneways gets no better sign. */
    SPRY_HEALTH_FAILED,      /* It cannot be reached, has lost its last connection, or has sent a wrong reply. */
    SPRY_HEALTH_OVERLOADED,
    SPRY_HEALTH_DRAINING,
    SPRY_HEALTH_HUNG_UP,   /* It has closed the connection on which it was silent, so its successor may be there. */
    SPRY_HEALTH_STOOD_OUT, /* By its failed calls, or by a failed probe after that. The next two are for such probes. */
    SPRY_HEALTH_PASSED_PROBE,
    SPRY_HEALTH_FAILED_LIKE_PEERS,
} SpryHealthEvent;

typedef struct {
    _Atomic SpryEjection ejection; /* Other threads read this, ... */
    atomic_ullong ejections;       /* ... and how often one has begun. */
    unsigned failures;             /* Since its last reply. */
    unsigned offences;             /* How often it has stood out lately, ... */
    unsigned probes_owed;          /* ... and how many must still succeed. */
    SpryTime fresh_at;             /* When it was new, or last came back. */
    SpryTime back_at;              /* When the pause or the ejection is over, ... */
    SpryTime last_resort_at;       /* ... and when it may be cut short. */
    SpryTime held_until;           /* The server has asked for no calls before this. Neither of those is earlier. */
    SpryTime replied_at;           /* 0 if it never has. */
    SpryTime silent_at;            /* When a timeout last counted as a failure. */
    SpryJitter jitter;
} SpryHealth;

void spry_health_init(SpryHealth *health, uint64_t seed, SpryTime now);

void spry_health_observe(SpryHealth *health, SpryHealthEvent event, SpryTime now);
void spry_health_on_reply(SpryHealth *health, SpryTime now);
/* The server has asked for no calls for that long. */
void spry_health_hold(SpryHealth *health, SpryTime wait, SpryTime now);
/* Returns whether the server has been silent since the call was sent, and so is ejected. */
bool spry_health_on_timeout(SpryHealth *health, SpryTime sent_at, SpryTime now);

/* Any thread. Why it is ejected or being probed, and whether it is. */
static inline SpryEjection spry_health_ejection(const SpryHealth *health) {
    return atomic_load_explicit(&health->ejection, memory_order_relaxed);
}

static inline bool spry_health_is_failing(const SpryHealth *health) {
    return spry_health_ejection(health) != SPRY_EJECTION_NONE;
}

static inline SpryHealthState spry_health_state(const SpryHealth *health, SpryTime now) {
    if (spry_health_is_failing(health))
        return now < health->back_at ? SPRY_HEALTH_EJECTED : SPRY_HEALTH_PROBING;
    return now < health->back_at ? SPRY_HEALTH_PAUSED : SPRY_HEALTH_GOOD;
}

/* Whether it may have calls while no server is in good health. */
static inline bool spry_health_allows_last_resort(const SpryHealth *health, SpryTime now) {
    return now >= health->last_resort_at;
}

static inline bool spry_health_has_ever_replied(const SpryHealth *health) {
    return health->replied_at != 0;
}

/* When time alone will next change one of those answers, or SPRY_NEVER. */
SpryTime spry_health_next_change(const SpryHealth *health, SpryTime now);

#endif
