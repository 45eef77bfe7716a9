#include "client/policy/outlier.h"

#define LEAST_EXCESS 0.05 /* A server that fails less than this share more is worth keeping. */
#define CERTAINTY 24.0    /* In standard deviations, squared. */

enum {
    LONGEST_COMPARISON = 512,
    CALLS_PER_PEER_CALL = 4, /* A batch waits until its peers have ended enough to compare with. */
};

static double rate_of(SpryFailureCount tally) {
    return tally.calls ? (double)tally.failures / (double)tally.calls : 0;
}

static SpryFailureCount peers_of(const SpryOutlier *outlier, const SpryFailureCount *fleet) {
    return (SpryFailureCount){ fleet->calls - outlier->start.calls - outlier->batch.calls,
                               fleet->failures - outlier->start.failures - outlier->batch.failures };
}

static void begin_batch(SpryOutlier *outlier, const SpryFailureCount *fleet) {
    outlier->batch = (SpryFailureCount){ 0 };
    outlier->start = *fleet;
}

static void add_batch(SpryComparison *comparison, SpryFailureCount own, SpryFailureCount peers) {
    comparison->own.calls += own.calls;
    comparison->own.failures += own.failures;
    comparison->expected += rate_of(peers) * (double)own.calls;
    comparison->spread += (double)(own.calls * own.calls) / (double)peers.calls;
}

static double excess_of(const SpryComparison *comparison) {
    return (double)comparison->own.failures - comparison->expected;
}

/* The variance is taken midway between the two rates. That of the pooled calls would be too small for rare failures. */
static bool is_beyond_chance(const SpryComparison *comparison) {
    double calls = (double)comparison->own.calls, excess = excess_of(comparison);
    double middle = (comparison->expected + excess / 2) / calls;
    return excess * excess >= CERTAINTY * middle * (1 - middle) * (calls + comparison->spread);
}

static void count(SpryFailureCount *tally, bool has_failed) {
    tally->calls++;
    tally->failures += has_failed;
}

bool spry_outlier_observe(SpryOutlier *outlier, SpryFailureCount *fleet, bool has_failed) {
    SpryComparison *comparison = &outlier->comparison;
    count(fleet, has_failed);
    count(&outlier->batch, has_failed);
    SpryFailureCount own = outlier->batch, peers = peers_of(outlier, fleet);
    bool is_comparable = peers.calls * CALLS_PER_PEER_CALL >= own.calls;
    if (is_comparable || own.calls >= LONGEST_COMPARISON || (!own.failures && !comparison->own.calls))
        begin_batch(outlier, fleet);
    if (!is_comparable)
        return false;

    add_batch(comparison, own, peers);
    bool is_worse = excess_of(comparison) >= LEAST_EXCESS * (double)comparison->own.calls;
    bool stands_out = is_worse && has_failed && is_beyond_chance(comparison);
    if (stands_out)
        outlier->rate = rate_of(comparison->own);
    if (stands_out || !is_worse || comparison->own.calls >= LONGEST_COMPARISON)
        *comparison = (SpryComparison){ 0 };
    return stands_out;
}

bool spry_outlier_is_matched(SpryOutlier *outlier, const SpryFailureCount *fleet) {
    double rate = rate_of(peers_of(outlier, fleet));
    begin_batch(outlier, fleet);
    return rate >= outlier->rate * 3 / 4;
}
