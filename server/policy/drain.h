/* The stages of stopping a server. How each connection then goes is in farewell.h. */
#ifndef SPRY_SERVER_POLICY_DRAIN_H
#define SPRY_SERVER_POLICY_DRAIN_H

#include "base/clock.h"

typedef enum {
    SPRY_DRAIN_NOT_BEGUN,
    SPRY_DRAIN_ANNOUNCED,  /* Serving goes on, so that balancers can notice. */
    SPRY_DRAIN_CLOSING,    /* No connection is accepted, and what has arrived is answered. */
    SPRY_DRAIN_ABANDONING, /* The time is up. */
} SpryDrainStage;

/* Starts as zeroes. */
typedef struct {
    SpryDrainStage stage;
    SpryTime close_at, deadline; /* When the last two stages begin. */
} SpryDrain;

typedef struct {
    uint32_t delay_ms; /* Until closing, unless the drain has begun. */
    uint32_t grace_ms; /* From then. */
    uint32_t limit_ms; /* From now, for both together. */
} SpryStopOrder;

/* A later order can only bring the deadline forward. */
void spry_drain_stop(SpryDrain *drain, SpryStopOrder order, SpryTime now);

/* Moves to the stage that is due. Returns when the next one is. */
SpryTime spry_drain_advance(SpryDrain *drain, SpryTime now);

static inline SpryTime spry_drain_deadline(const SpryDrain *drain) {
    return drain->stage == SPRY_DRAIN_NOT_BEGUN ? SPRY_NEVER : drain->deadline;
}

#endif
