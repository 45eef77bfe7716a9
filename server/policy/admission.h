/* Whether a request may run, until when, and whether its connection may send another. */
#ifndef SPRY_SERVER_POLICY_ADMISSION_H
#define SPRY_SERVER_POLICY_ADMISSION_H

#include "base/clock.h"

/* What has become of the connection by the time that a request has arrived. */
typedef enum {
    SPRY_INTAKE_OPEN,
    SPRY_INTAKE_LATE,      /* The listeners had closed. */
    SPRY_INTAKE_SILENCED,  /* The server has sent FIN, and so cannot answer. */
    SPRY_INTAKE_ABANDONED, /* The drain's time is up. */
} SpryIntake;

typedef struct {
    bool is_call; /* And no other type of message. */
    bool has_handler;
    bool is_oneway;
    bool is_answered; /* Its caller waits to hear of it. Over HTTP that holds for a oneway too. */
    bool can_be_last; /* Its answer can tell the caller to leave the connection. */
    bool fits_budget;
    SpryIntake intake;
} SpryArrival;

typedef enum {
    SPRY_ADMIT,
    SPRY_ADMIT_AS_LAST,
    SPRY_AWAIT_BUDGET,
    SPRY_REFUSE_MESSAGE_TYPE,
    SPRY_REFUSE_UNKNOWN_METHOD,
    SPRY_REFUSE_SHUTTING_DOWN,
    SPRY_REFUSE_OVER_BUDGET,
} SpryAdmission;

/* Refusing helps only a caller that hears it and can go elsewhere, so a oneway waits instead. A balancer would pass a
 * refusal on to a client that cannot, so where the connection can be closed with an answer, a late call is served. */
static inline SpryAdmission spry_admit(SpryArrival arrival) {
    if (!arrival.is_call)
        return SPRY_REFUSE_MESSAGE_TYPE;
    if (!arrival.has_handler)
        return SPRY_REFUSE_UNKNOWN_METHOD;
    bool is_late = arrival.is_answered && arrival.intake != SPRY_INTAKE_OPEN;
    if (arrival.intake == SPRY_INTAKE_ABANDONED
        || (is_late && !(arrival.can_be_last && arrival.intake == SPRY_INTAKE_LATE)))
        return SPRY_REFUSE_SHUTTING_DOWN;
    if (!arrival.fits_budget)
        return arrival.is_oneway ? SPRY_AWAIT_BUDGET : SPRY_REFUSE_OVER_BUDGET;
    return is_late ? SPRY_ADMIT_AS_LAST : SPRY_ADMIT;
}

/* What a connection has in flight. */
typedef struct {
    bool has_calls;
    unsigned calls; /* Those that are queued or hold a thread. */
    size_t call_bytes, unsent_bytes;
    bool awaits_call; /* A oneway, or one of an ordered service. */
    bool budget_is_tight;
} SpryConnectionLoad;

enum {
    SPRY_MAX_CONNECTION_CALLS = 128,
    SPRY_MAX_CONNECTION_BYTES = 4 << 20,
};

/* Whether it must send no further request for now. Each limit is lifted by the connection's own progress. */
static inline bool spry_must_pause(SpryConnectionLoad load) {
    return load.awaits_call || load.calls >= SPRY_MAX_CONNECTION_CALLS
           || ((load.has_calls || load.unsent_bytes)
               && load.call_bytes + load.unsent_bytes >= SPRY_MAX_CONNECTION_BYTES)
           || (load.unsent_bytes && load.budget_is_tight);
}

typedef struct {
    SpryTime read_at;
    uint32_t queue_timeout_ms, timeout_ms; /* From then. The second is the task timeout or the caller's. */
    bool is_oneway;
} SpryTimeLimits;

static inline bool spry_can_expire(const SpryTimeLimits *limits) {
    return limits->queue_timeout_ms != SPRY_UNLIMITED || limits->timeout_ms != SPRY_UNLIMITED;
}

/* When a call that has not started is given up on. A oneway runs however long it waits. */
static inline SpryTime spry_start_deadline(const SpryTimeLimits *limits) {
    return limits->is_oneway ? SPRY_NEVER
                             : spry_after(limits->read_at, MIN(limits->queue_timeout_ms, limits->timeout_ms));
}

/* Whether it is the queue timeout that sets that deadline. */
static inline bool spry_expires_in_queue(const SpryTimeLimits *limits) {
    return limits->queue_timeout_ms <= limits->timeout_ms;
}

/* When one that has started is given up on. For a oneway that only lets its connection go on. */
static inline SpryTime spry_answer_deadline(const SpryTimeLimits *limits, SpryTime started_at) {
    return spry_after(limits->is_oneway ? started_at : limits->read_at, limits->timeout_ms);
}

#endif
