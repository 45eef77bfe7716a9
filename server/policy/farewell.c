#include "server/policy/farewell.h"

#define LULL (250 * SPRY_MS)
#define HURRIED_LULL (20 * SPRY_MS)
#define LONGEST_WAIT_FOR_LULL (2 * SPRY_SECOND) /* A client that never pauses must not hold the server. */

static void enter(SpryFarewell *farewell, SpryFarewellStage stage, SpryTime now) {
    farewell->stage = stage;
    farewell->since = now;
}

void spry_farewell_begin(SpryFarewell *farewell, SpryFarewellCause cause, SpryTime now) {
    if (farewell->stage != SPRY_FAREWELL_NOT_BEGUN)
        return;
    farewell->cause = cause;
    enter(farewell, cause == SPRY_FAREWELL_FOR_DRAIN ? SPRY_FAREWELL_ANSWERING : SPRY_FAREWELL_OUTPUT_ENDED, now);
}

/* Calls that stand in line behind oneways have not been refused yet, and after FIN could not be. */
static SpryTime when_to_end_output(const SpryFarewell *farewell, const SpryTraffic *traffic) {
    if (traffic->owes_answers)
        return SPRY_NEVER;
    if (traffic->is_sending_last_request)
        return traffic->active_at + LONGEST_WAIT_FOR_LULL;
    SpryTime waiting_since =
        traffic->is_behind_on_oneways ? MAX(farewell->since, traffic->replied_at) : farewell->since;
    SpryTime lull_at = traffic->has_unsent || traffic->has_input ? SPRY_NEVER : traffic->active_at + LULL;
    return MIN(lull_at, waiting_since + LONGEST_WAIT_FOR_LULL);
}

/* A peer that has heard the FIN may still have megabytes of oneways on their way. */
static SpryTime when_to_end_input(const SpryFarewell *farewell, const SpryTraffic *traffic) {
    if (traffic->is_behind_on_oneways || traffic->output_is_at_risk)
        return SPRY_NEVER;
    SpryTime lull = farewell->cause == SPRY_FAREWELL_FOR_DESCRIPTOR ? HURRIED_LULL : LULL;
    SpryTime lull_at = traffic->has_input ? SPRY_NEVER : MAX(farewell->since, traffic->active_at) + lull;
    return MIN(lull_at, farewell->since + LONGEST_WAIT_FOR_LULL);
}

static SpryTime when_due(const SpryFarewell *farewell, const SpryTraffic *traffic) {
    switch (farewell->stage) {
    case SPRY_FAREWELL_ANSWERING:
        return traffic->owes_answers ? SPRY_NEVER : farewell->since;
    case SPRY_FAREWELL_AWAITING_LULL:
        return when_to_end_output(farewell, traffic);
    case SPRY_FAREWELL_OUTPUT_ENDED:
        return when_to_end_input(farewell, traffic);
    default:
        return SPRY_NEVER;
    }
}

SpryTime spry_farewell_advance(SpryFarewell *farewell, const SpryTraffic *traffic, SpryTime now) {
    SpryTime due;
    while ((due = when_due(farewell, traffic)) <= now)
        enter(farewell, farewell->stage + 1, now);
    return due;
}
