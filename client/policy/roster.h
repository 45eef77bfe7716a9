/* Policy: which of a client's servers it keeps connections to.
 *
 * In a small fleet, all are members. In a large one, the members are a random few, about one for each call in flight.
 * They take turns with the others, so that all get equal shares in the long run, and one that fails is replaced. A call
 * may still need a server that is no member, which is then a guest for as long as it is used. */
#ifndef SPRY_CLIENT_POLICY_ROSTER_H
#define SPRY_CLIENT_POLICY_ROSTER_H

#include "client/policy/candidate.h"

/* The server's connections should close once their calls have ended. */
typedef void (*SpryDismiss)(SpryCandidate *candidate);

typedef struct {
    GPtrArray *all;   /* The members come first, ... */
    guint members;    /* ... and are so many. */
    guint most;       /* Members and idle guests together. */
    guint next_spare; /* Counts through the others. */
    GQueue guests;    /* The one that was wanted last is at the tail. */
    SpryDismiss dismiss;
    unsigned peak_load;      /* Since the last review. */
    unsigned calls_in_shift; /* Since a member last gave up its turn. */
    guint next_relieved;
    SpryTime review_at;
    SpryJitter jitter;
} SpryRoster;

void spry_roster_init(SpryRoster *roster, SpryDismiss dismiss, guint most, uint64_t seed);
void spry_roster_clear(SpryRoster *roster);

void spry_roster_add(SpryRoster *roster, SpryCandidate *candidate);
void spry_roster_remove(SpryRoster *roster, SpryCandidate *candidate);

static inline SpryCandidate *spry_roster_at(const SpryRoster *roster, guint index) {
    return roster->all->pdata[index];
}

/* Before calls are placed. `load` is how many the client has, sent or not. */
void spry_roster_review(SpryRoster *roster, unsigned load, SpryTime now);
/* For a member that cannot take calls. Another server takes its index, if one that can is found at once. */
void spry_roster_replace(SpryRoster *roster, guint index, SpryTime now);
/* A call goes to that server, or else needs a connection to it. */
void spry_roster_on_wanted(SpryRoster *roster, SpryCandidate *candidate, bool takes_call, SpryTime now);

#endif
