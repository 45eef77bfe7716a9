/* How long callers that state no deadline will wait, learnt from those that leave.
 *
 * Callers who time out leave one after the other, and callers who crash leave together. Once
 * calls are shed nobody leaves any more, so the wait that is allowed creeps up until some do, and the whole estimate
 * lapses soon after the overload. */
#ifndef SPRY_POOL_POLICY_PATIENCE_H
#define SPRY_POOL_POLICY_PATIENCE_H

#include "base/clock.h"

enum {
    SPRY_PATIENCE_SAMPLES = 5,
};

/* Starts as zeroes. */
typedef struct {
    SpryTime ages[SPRY_PATIENCE_SAMPLES]; /* At the latest departures, as a ring. */
    unsigned samples;
    SpryTime sampled_at;
    SpryTime typical_age;  /* Their median, or 0. */
    unsigned left, stayed; /* Recent calls that were given up at that age, and that were awaited for longer. */
    SpryTime halved_at;
    bool is_trusted;
    SpryTime shed_at;
} SpryPatience;

/* A caller has left `calls` unanswered, the youngest of them `age` old. */
void spry_patience_note_departure(SpryPatience *patience, SpryTime age, unsigned calls, SpryTime now);
/* A caller has shown that it will wait for `proven`. */
void spry_patience_note_proof(SpryPatience *patience, SpryTime proven, SpryTime now);
void spry_patience_note_shed(SpryPatience *patience, SpryTime now);

/* Whether it holds anything worth keeping. */
bool spry_patience_is_current(const SpryPatience *patience, SpryTime now);

/* How long a call may wait for a thread, if it then takes `work` and its caller has shown that it will wait for
 * `proven`. SPRY_NEVER if nothing says that it would be too late. */
SpryTime spry_patience_allowed_wait(const SpryPatience *patience, SpryTime proven, SpryTime work, SpryTime now);
/* The same for a caller that has stated its timeout. */
SpryTime spry_stated_allowed_wait(SpryTime timeout, SpryTime work);

#endif
