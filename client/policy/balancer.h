/* Policy: which server gets a call, and which gets another connection.
 *
 * It compares a few of the roster's members, from a random place on, so a choice costs the same in any fleet. The call
 * goes to the one with the least product of slowness and calls in flight, among those with an open connection that has
 * room. So a server that is slow to connect or to read holds none up while another can take it. Equals take turns, in
 * laps. While calls fail they are picked at random instead: turns could fall in step with the program's failing calls,
 * and make one server stand out. */
#ifndef SPRY_CLIENT_POLICY_BALANCER_H
#define SPRY_CLIENT_POLICY_BALANCER_H

#include "client/policy/lanes.h"
#include "client/policy/ring.h"
#include "client/policy/roster.h"

/* How long calls wait for one server before the next is tried too. */
#define SPRY_STAGGER (250 * SPRY_MS)

enum {
    SPRY_SERVERS_REMEMBERED = 8,
};

/* The servers that a call was last sent to. It is empty if `count` is 0. */
typedef struct {
    unsigned count;
    SpryServerId ids[SPRY_SERVERS_REMEMBERED];
} SpryServerSet;

static inline void spry_server_set_add(SpryServerSet *set, SpryServerId id) {
    set->ids[set->count++ % SPRY_SERVERS_REMEMBERED] = id;
}

/* What a server's connections have to offer. */
typedef struct {
    void *link;      /* The one that would take the call, or NULL if none has room. */
    bool wants_link; /* None is idle, and it may have another. */
    bool is_pinned;  /* The call must wait for one certain link. */
} SpryVacancy;

/* A call, as the balancer reads it. */
typedef struct {
    const SpryServerSet *tried; /* It goes to others if it can, ... */
    SpryServerId excluded;      /* ... and never to this one. NULL and 0 for none. */
    uint64_t key_hash;          /* Or 0. */
    SpryTime waiting_since;
    const SpryTraffic *traffic; /* For the vacancies. NULL if it will open a connection of its own. */
} SpryDemand;

typedef SpryVacancy (*SpryFindVacancy)(const SpryCandidate *candidate, const SpryDemand *demand);

/* Either server may be NULL. */
typedef struct {
    SpryCandidate *send_to;
    void *link; /* From the vacancy of that one. */
    SpryCandidate *connect_to;
    bool holds_out; /* The call waits for certain servers or links, so others may well find one. */
} SpryChoice;

typedef struct {
    SpryRoster roster;
    SpryRing ring;                /* Built for the first call with a key. */
    unsigned unresolved;          /* Names that may yet add servers. The owner counts them. */
    SpryFindVacancy find_vacancy; /* Asked only about those that could be chosen. */
    bool has_good_candidate;
    unsigned in_flight;
    SpryFailureCount tally;
    SpryTime started_at; /* Its first round. */
    uint64_t picks, laps;
    uint64_t laps_resume_at; /* In picks. */
    uint64_t recheck_pick;   /* A slow server gets a call when this many are picked, ... */
    SpryTime recheck_at;     /* ... or then. */
    SpryJitter jitter;
} SpryBalancer;

/* It keeps idle connections to no more than `most_servers`. */
void spry_balancer_init(SpryBalancer *balancer, SpryFindVacancy find_vacancy, SpryDismiss dismiss, guint most_servers,
                        uint64_t seed);
void spry_balancer_clear(SpryBalancer *balancer);

/* Between rounds. The first fills `candidate` in, and borrows it until the second. Its attempts may end after that. */
void spry_balancer_add(SpryBalancer *balancer, SpryCandidate *candidate, SpryStr address, SpryTime now);
void spry_balancer_remove(SpryBalancer *balancer, SpryCandidate *candidate);

/* A round is any number of choices at one time. `load` is how many calls the client has, sent or not. */
void spry_balancer_begin_round(SpryBalancer *balancer, unsigned load, SpryTime now);
SpryChoice spry_balancer_choose(SpryBalancer *balancer, const SpryDemand *demand, SpryTime now);
/* If every server has asked for no calls, when the first will take them again; else 0. */
SpryTime spry_balancer_held_until(const SpryBalancer *balancer, SpryTime now);
/* When a call that has found no server should try again, if nothing happens until then. */
SpryTime spry_balancer_next_round(const SpryBalancer *balancer, SpryTime now);

/* Whether a server outside `tried` is in service and not failing. */
bool spry_balancer_has_untried(const SpryBalancer *balancer, const SpryServerSet *tried);

/* What the end of an attempt says about its server. */
typedef enum {
    SPRY_VERDICT_NONE,
    SPRY_VERDICT_ANSWERED, /* With a result or a declared exception. */
    SPRY_VERDICT_FAILED,
    SPRY_VERDICT_TIMED_OUT,
    SPRY_VERDICT_DROPPED, /* Its answer would have taken at least so long. */
} SpryVerdict;

/* An attempt passes these two. */
static inline void spry_balancer_on_send(SpryBalancer *balancer, SpryCandidate *candidate) {
    balancer->in_flight++;
    spry_adjust(&candidate->in_flight, 1);
}

void spry_balancer_on_end(SpryBalancer *balancer, SpryCandidate *candidate, SpryVerdict verdict, SpryTime sent_at,
                          SpryTime now);

#endif
