/* Policy: which server gets a call, and which gets another connection.
 *
 * A call goes to the server with the fewest in flight, among those with an open connection that has room. So a server
 * that is slow to connect or to read holds none up while another can take it. */
#ifndef SPRY_CLIENT_POLICY_BALANCER_H
#define SPRY_CLIENT_POLICY_BALANCER_H

#include "client/policy/health.h"
#include "client/policy/lanes.h"

/* How long calls wait for one server before the next is tried too. */
#define SPRY_STAGGER (250 * SPRY_MS)

/* Servers, each as one bit. Among more than 64, some share theirs. */
typedef uint64_t SpryServerSet;

/* A server, as the balancer reads it. Its owner keeps it up to date. */
typedef struct {
    SpryServerSet bit;
    bool is_in_service;
    atomic_uint in_flight;
    SpryHealth health;
} SpryCandidate;

/* What a server's connections have to offer. */
typedef struct {
    void *link;      /* The one that would take the call, or NULL if none has room. */
    bool wants_link; /* None is idle, and it may have another. */
} SpryVacancy;

/* A call, as the balancer reads it. */
typedef struct {
    SpryServerSet tried;    /* It goes to others if it can, ... */
    SpryServerSet excluded; /* ... and never to these. */
    SpryTime waiting_since;
    const SpryTraffic *traffic; /* For the vacancies. */
} SpryDemand;

typedef SpryVacancy (*SpryFindVacancy)(const SpryCandidate *candidate, const SpryDemand *demand);

/* Either may be NULL. */
typedef struct {
    SpryCandidate *send_to;
    void *link; /* From the vacancy of that one. */
    SpryCandidate *connect_to;
} SpryChoice;

typedef struct {
    const GPtrArray *candidates;
    SpryFindVacancy find_vacancy; /* Asked only about those that could be chosen. */
    unsigned rotation;            /* Spreads the calls among equals. */
    bool has_good_candidate;
} SpryBalancer;

/* Borrows `candidates`, which may change between rounds. */
void spry_balancer_init(SpryBalancer *balancer, const GPtrArray *candidates, SpryFindVacancy find_vacancy,
                        unsigned seed);

/* A round is any number of choices at one time. */
void spry_balancer_begin_round(SpryBalancer *balancer, SpryTime now);
SpryChoice spry_balancer_choose(SpryBalancer *balancer, const SpryDemand *demand, SpryTime now);
/* When a call that has found no server should try again, if nothing happens until then. */
SpryTime spry_balancer_next_round(const SpryBalancer *balancer, SpryTime now);

/* Whether a server outside `tried` is in service and not failing. */
bool spry_balancer_has_untried(const SpryBalancer *balancer, SpryServerSet tried);

#endif
