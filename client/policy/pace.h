/* Policy: how fast a server answers.
 *
 * As TCP does for round trips, it keeps a moving mean and a moving deviation. A server counts as slower than another
 * only if their ranges lie well apart, so one slow call, or a mix of slow and fast methods, says nothing against it. */
#ifndef SPRY_CLIENT_POLICY_PACE_H
#define SPRY_CLIENT_POLICY_PACE_H

#include "base/clock.h"

enum {
    SPRY_PAR = 4, /* The slowness of a server that is as fast as any. */
};

/* All zero until the first answer. */
typedef struct {
    SpryTime mean, deviation;
} SpryPace;

static inline SpryTime spry_pace_at_best(const SpryPace *pace) {
    return pace->mean - pace->deviation;
}

static inline SpryTime spry_pace_at_worst(const SpryPace *pace) {
    return pace->mean ? pace->mean + pace->deviation : SPRY_NEVER;
}

/* A slow server gets few calls, so one answer that is clearly faster lets it start afresh. */
static inline void spry_pace_record(SpryPace *pace, SpryTime time) {
    time = MAX(time, 1);
    if (!pace->mean || time < spry_pace_at_best(pace) / 4 * 3) {
        *pace = (SpryPace){ time, MAX(time, pace->mean) };
        return;
    }
    pace->deviation += (ABS(time - pace->mean) - pace->deviation) / 4;
    pace->mean += (time - pace->mean) / 4;
}

/* SPRY_PAR times the ratio to `fastest`, which is another server's pace at worst. Less than a millisecond is noise. */
static inline uint64_t spry_pace_slowness(const SpryPace *pace, SpryTime fastest) {
    SpryTime best = spry_pace_at_best(pace);
    if (best <= fastest || best - fastest <= fastest / 2 + SPRY_MS)
        return SPRY_PAR;
    return (uint64_t)MIN(best * SPRY_PAR / fastest, 1 << 20);
}

#endif
