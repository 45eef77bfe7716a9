/* A request on the client's loop: its deadline, its attempts, and what follows each. It obeys policy/retry and
 * policy/hedge.
 *
 * A call either waits in its client's queue, or has one or two attempts in flight. The first answer completes it, and
 * leaves the other attempt behind. A failure counts only once no attempt is left. It completes exactly once. */
#ifndef SPRY_CLIENT_CALL_CALL_H
#define SPRY_CLIENT_CALL_CALL_H

#include "client/call/attempt.h"
#include "client/call/canceller.h"
#include "client/call/deadlines.h"
#include "client/policy/retry.h"

enum {
    SPRY_MAX_ATTEMPTS_IN_FLIGHT = 2,
};

typedef struct SpryClientCall SpryClientCall;

/* Starts a second attempt, on another server. False if none can take it at once. */
typedef bool (*SprySendSecond)(SpryClientCall *call);

/* What the calls of one client share. */
typedef struct {
    const SpryLinkContext *context;
    const SpryFleet *fleet;
    SpryJob *dispatch; /* Deferred when a call begins to wait. */
    SprySendSecond send_second;
    GQueue waiting; /* Oldest first. */
    SpryDeadlines deadlines;
    SpryRetries retries;
    GHashTable *hedge_delays; /* By the method's name. */
} SpryCallQueue;

/* On the loop. The call is the program's again, and its request says how it has ended. */
typedef void (*SpryClientCallDone)(SpryClientCall *call);

struct SpryClientCall {
    SpryCallQueue *queue;
    SpryClientCallDone done;
    SpryJob arrival;
    SpryAlarm alarm; /* For its hedge, and then for its deadline. */
    SpryCancellable cancellable;
    GList place;           /* In the queue. */
    SpryFollower follower; /* In place of that, while it waits for a oneway or an HTTP login. */
    SpryTime waiting_since;
    SpryTime first_sent_at;
    unsigned loans; /* Of policy/retry. */
    bool was_cut_off;
    uint8_t challenges; /* The 401s that it was sent again after. */
    SpryServerSet tried;
    SpryAttempt attempts[SPRY_MAX_ATTEMPTS_IN_FLIGHT];
    SpryRequest request;
};

void spry_call_queue_init(SpryCallQueue *queue, const SpryLinkContext *context, const SpryFleet *fleet,
                          SpryJob *dispatch, SprySendSecond send_second);
void spry_call_queue_clear(SpryCallQueue *queue);

/* Any thread. For an admitted call, of which only the request is set. Its `arrival` must then run on the queue's loop.
 */
void spry_client_call_init(SpryClientCall *call, SpryCallQueue *queue, SpryClientCallDone done);

/* The rest is for the loop. */

/* The call that has waited longest, or NULL. */
static inline SpryClientCall *spry_call_queue_first(const SpryCallQueue *queue) {
    return queue->waiting.head ? queue->waiting.head->data : NULL;
}

/* The one after a call that waits, or NULL. */
static inline SpryClientCall *spry_call_queue_next(const SpryClientCall *call) {
    return call->place.next ? call->place.next->data : NULL;
}

/* For the balancer. No two attempts in flight go to one server. */
static inline SpryDemand spry_client_call_demand(const SpryClientCall *call) {
    SpryDemand demand = {
        .tried = call->tried.count ? &call->tried : NULL,
        .key_hash = call->request.terms.key_hash,
        .waiting_since = call->waiting_since,
        .traffic = &call->request.traffic,
    };
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        demand.excluded |= spry_attempt_server(&call->attempts[i]);
    return demand;
}

static inline bool spry_client_call_has_expired(const SpryClientCall *call, SpryTime now) {
    return call->request.terms.deadline <= now;
}

/* These are for a call that waits. The first starts an attempt, and the others complete it. */
void spry_client_call_send(SpryClientCall *call, SpryBackend *backend, SpryLink *link);
void spry_client_call_time_out(SpryClientCall *call);
void spry_client_call_give_up(SpryClientCall *call, const char *why_unreachable);
void spry_client_call_fail(SpryClientCall *call, const char *why);
void spry_client_call_turn_away(SpryClientCall *call, SpryTime held_until);
void spry_client_call_abort(SpryClientCall *call);

/* For a SprySendSecond. It may fail. */
bool spry_client_call_send_second(SpryClientCall *call, SpryBackend *backend, SpryLink *link);

#endif
