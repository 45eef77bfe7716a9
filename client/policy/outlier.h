/* Policy: whether a server's failures stand out from those of its peers.
 *
 * A failure opens a comparison, in which each of the server's calls is set against those that its peers ended at about
 * the same time. So a fault that strikes them all at once, or a method that fails everywhere, singles none of them out.
 */
#ifndef SPRY_CLIENT_POLICY_OUTLIER_H
#define SPRY_CLIENT_POLICY_OUTLIER_H

#include <spry/base.h>

typedef struct {
    uint64_t calls, failures;
} SpryFailureCount;

typedef struct {
    SpryFailureCount own;
    double expected; /* The failures that its peers would have had in those calls, ... */
    double spread;   /* ... and how uncertain that is: its variance, in units of one call's. */
} SpryComparison;

/* One server's. It starts as all zero. */
typedef struct {
    SpryComparison comparison; /* No calls: none is open. */
    SpryFailureCount batch;    /* Its latest calls, which are not in that yet, ... */
    SpryFailureCount start;    /* ... and the fleet's count before them. */
    double rate;               /* Of its failures, when it last stood out. */
} SpryOutlier;

/* Counts a call, in the tally of the whole `fleet` too. Returns whether the server now stands out. */
bool spry_outlier_observe(SpryOutlier *outlier, SpryFailureCount *fleet, bool has_failed);

/* For a server that has stood out, and whose calls have not been counted since: whether its peers have failed nearly as
 * often as it did, since then or since this was last asked. */
bool spry_outlier_is_matched(SpryOutlier *outlier, const SpryFailureCount *fleet);

#endif
