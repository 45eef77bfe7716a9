/* A server, as the policies that choose among servers know it. */
#ifndef SPRY_CLIENT_POLICY_CANDIDATE_H
#define SPRY_CLIENT_POLICY_CANDIDATE_H

#include "base/counter.h"
#include "client/policy/health.h"
#include "client/policy/outlier.h"
#include "client/policy/pace.h"

/* The hash of a server's address, and so the same in every client. Never 0. */
typedef uint64_t SpryServerId;

typedef struct {
    SpryServerId id;
    bool is_in_service; /* Its owner decides. */
    atomic_uint in_flight;
    SpryHealth health;

    /* The balancer's. */
    SpryPace pace;
    SpryOutlier outlier;
    bool has_just_failed;
    uint64_t last_pick, last_lap; /* The balancer's counts when it was last chosen. */

    /* The roster's. */
    guint index;
    GList visit;        /* Has data while it is a guest. */
    SpryTime wanted_at; /* As a guest, ... */
    bool is_awaited;    /* ... by a call that it could not take yet. */
} SpryCandidate;

#endif
