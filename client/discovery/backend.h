/* One server of a client: its links, its health and its counters. On the client's loop.
 *
 * It hears what happens to its links and to the attempts on them, tells the policies, and obeys. */
#ifndef SPRY_CLIENT_DISCOVERY_BACKEND_H
#define SPRY_CLIENT_DISCOVERY_BACKEND_H

#include "client/link/pool.h"
#include "client/policy/balancer.h"

/* A client's backends. One that was removed stays until its links have closed. */
typedef struct {
    SpryLinkContext *context;
    pthread_mutex_t lock; /* The loop changes `all` only with it held, so other threads may read that way. */
    GPtrArray *all;
    SpryBalancer balancer; /* Has those that are not removed. */
    GQueue seekers;        /* Jobs that wait for a name's lookup. */
    atomic_bool is_proven; /* Another client with the same settings has had a reply. Any thread sets it. */
} SpryBackends;

typedef struct {
    SpryCandidate candidate;
    SpryBackends *list;
    guint index; /* In that. */
    void *owner; /* Who added it, or NULL once it is removed. */
    SpryRemote remote;
    SpryLinkPool links;
    SpryLink *silent_link;   /* It stays open, so that a late reply can show that the server is back. */
    SpryTime unreachable_at; /* When connecting last failed, ... */
    char *unreachable;       /* ... and why. */
    SpryTime hung_up_at;     /* Since then, when it first closed a connection before any reply, or 0. */

    /* Other threads read these. */
    atomic_uint connections;
    SpryCounter sent, rejected, timed_out, lost, failed, retries, hedges, failed_connects;
    SpryHistogram latency;
} SpryBackend;

void spry_backends_init(SpryBackends *list, SpryLinkContext *context);
/* It must be empty. */
void spry_backends_clear(SpryBackends *list);
/* Any thread. As spry_client_stats. */
void spry_backends_visit(SpryBackends *list, void (*visit)(const SpryBackendStats *stats, void *data), void *data);

/* `job` is deferred at each wake until it is forgotten. `place` starts as all zero, and has data in between. */
void spry_backends_add_seeker(SpryBackends *list, GList *place, SpryJob *job);
void spry_backends_forget_seeker(SpryBackends *list, GList *place);
void spry_backends_wake_seekers(const SpryBackends *list);

/* `named` is the server as the program wrote it, and `host` one of its addresses. It starts in service. */
SpryBackend *spry_backend_add(SpryBackends *list, void *owner, const SpryEndpoint *named, const char *host);
/* Its attempts still finish. It is freed with its last link. */
void spry_backend_remove(SpryBackend *backend);
void spry_backend_set_in_service(SpryBackend *backend, bool is_in_service);

static inline SpryBackend *spry_backend_of(SpryCandidate *candidate) {
    return SPRY_CONTAINER_OF(candidate, SpryBackend, candidate);
}

static inline SpryBackend *spry_backend_of_link(const SpryLink *link) {
    return SPRY_CONTAINER_OF(link->remote, SpryBackend, remote);
}

typedef enum {
    SPRY_REPLY_ANSWER,
    SPRY_REPLY_FAILURE,
    SPRY_REPLY_OVERLOADED,
    SPRY_REPLY_DRAINING,
    SPRY_REPLY_WRONG, /* It is no reply to its call. */
    SPRY_REPLY_UNREAD,
} SpryReplyKind;

/* An attempt begins with the first of these, and a retry or a hedge is counted too, ... */
void spry_backend_send(SpryBackend *backend, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing);
void spry_backend_count_retry(SpryBackend *backend);
void spry_backend_count_hedge(SpryBackend *backend);

/* ... and ends with one of these. Three are for the handlers of its exchange, ... */
void spry_backend_on_reply(SpryBackend *backend, SpryLink *link, const SpryExchange *exchange, SpryReplyKind kind);
void spry_backend_on_delivery(SpryBackend *backend);
void spry_backend_on_failure(SpryBackend *backend, SpryLink *link, const SpryExchangeFailure *failure);
/* ... and two take it off its link. The second returns how to end the sentence "timed out after 1 ms". */
void spry_backend_abandon(SpryBackend *backend, SpryLink *link, SpryExchange *exchange);
const char *spry_backend_time_out(SpryBackend *backend, SpryLink *link, SpryExchange *exchange);

/* For an exchange whose link the server has closed without a word. Returns what to add to the error, if anything. */
const char *spry_backend_explain_close(SpryBackend *backend, const SpryLink *link);

#endif
