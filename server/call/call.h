/* One request, from being read to being answered.
 *
 * Its loop makes it and lends it out to be run. It comes back through the mailbox once it is settled and its worker
 * has let go: whichever happens last posts it. While it is out, the loop touches only the loop's fields and `state`,
 * and reads what is constant. */
#ifndef SPRY_SERVER_CALL_CALL_H
#define SPRY_SERVER_CALL_CALL_H

#include "net/loop/loop.h"
#include "server/service/service.h"
#include "wire/codec/exception.h"
#include "wire/frame/framing.h"
#include "wire/value/locals.h"

#include <spry/pool.h>
#include <spry/server.h>

enum {
    SPRY_CALL_STARTED = 1 << 0,
    SPRY_CALL_CANCELLED = 1 << 1, /* If this comes before STARTED, the handler never runs. */
    SPRY_CALL_ANSWERED = 1 << 2,
    SPRY_CALL_HANDLED = 1 << 3,  /* Its handler has returned. Set only if interceptors wait for that. */
    SPRY_CALL_SETTLED = 1 << 4,  /* It is answered, and no interceptor is owed its `after`. */
    SPRY_CALL_RETURNED = 1 << 5, /* The thread that ran it has let go. */
    SPRY_CALL_EXCUSED = 1 << 6,  /* Its handler is itself waiting for the drain. */
    SPRY_CALL_ACCEPTED = 1 << 7, /* Its handler is starting. Set only if its caller waits to hear that. */
    SPRY_CALL_FINISHED = SPRY_CALL_SETTLED | SPRY_CALL_RETURNED,
};

enum {
    SPRY_RESULT_COUNT = SPRY_RESULT_SHUTTING_DOWN + 1,
};

typedef struct SpryMethodTally SpryMethodTally;

struct SpryCall {
    /* Constant while the call is out. */
    SpryLoop *loop;
    SpryServer *server;
    SpryConnection *connection;
    const SpryRoute *route; /* NULL for an unknown method. */
    SpryEnvelope envelope;
    SpryMessageHeader header; /* With the bare method name. */
    SpryBytes args;           /* In the arena, as are the next. */
    SpryHeaders headers;
    size_t max_decoded;
    SpryTime read_at;
    uint32_t queue_timeout_ms, timeout_ms; /* From then. */
    bool oneway;

    /* The loop's. */
    bool out;
    bool was_acknowledged;
    GList *detached; /* Its place in the drain's list, once a stand-in has its place in the connection's order. */
    SpryCall *next;  /* In that order. */
    size_t charged;  /* The bytes that count against the connection. */
    SpryMethodTally *tally; /* NULL without a route, unless it stands in for a call that has one. */

    atomic_uint state;
    SpryTask task;
    SpryJob back;
    SpryJob accepted; /* Posted with that state, and so before `back`. */

    /* Whoever runs or answers the call has these. */
    SpryArena arena;
    SpryBuffer reply;
    SpryHeaders reply_headers;
    SpryResult result;
    unsigned entered; /* How many interceptors are owed their `after`. */
    char *why;        /* For them. */
    SpryLocal *locals;
    SpryTime started_at, returned_at;
    bool admitted; /* Its handler ran, ... */
    bool deferred; /* ... and returned before it was answered. */

    /* A small call needs no other memory. These are not zeroed, and so come last. */
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[512];
    uint8_t reply_start[256];
};

/* Readies new or recycled memory, for the caller to fill in what is constant. */
void spry_call_init(SpryCall *call);
void spry_call_clear(SpryCall *call);

/* Runs the call on this thread, its loop, and says whether it is back already. */
bool spry_call_run_inline(SpryCall *call);

/* Of the task timeout and the caller's. A oneway runs however long it has waited, so ask only once it has started. */
static inline SpryTime spry_call_deadline(const SpryCall *call) {
    return spry_after(call->oneway ? call->started_at : call->read_at, call->timeout_ms);
}

/* Whether its caller waits to hear that it runs, though it is oneway. */
static inline bool spry_call_is_acknowledged(const SpryCall *call) {
    return call->oneway && call->envelope.acknowledges_oneway;
}

static inline bool spry_is_call(SpryMessageType type) {
    return type == SPRY_MESSAGE_CALL || type == SPRY_MESSAGE_ONEWAY;
}

/* For whoever has the reply: these set the result, and unless the call is oneway a TApplicationException. The second
 * is for the timeouts of `expired`, which the loop or a worker may be first to notice. */
SPRY_PRIVATE void spry_call_set_error(SpryCall *call, SpryResult result, const char *format, ...) G_GNUC_PRINTF(3, 4);
void spry_call_set_expired(SpryCall *call, const SpryCall *expired, bool in_queue);
/* The reply is ready. The call may be gone when this returns. */
SPRY_PRIVATE void spry_call_end_answer(SpryCall *call);

/* For adapters: the arguments are sound, and the handler is about to run. */
SPRY_PRIVATE void spry_call_accept(SpryCall *call);

/* For adapters: a reader of the arguments, and the ways to answer. All but the first two of those accept a oneway. */
SPRY_PRIVATE SpryReader spry_call_reader(SpryCall *call);
SPRY_PRIVATE void spry_call_answer(SpryCall *call, const SpryOutcome *outcome);
/* The outcome has the member `tag`, and is encoded in the call's protocol already. */
SPRY_PRIVATE void spry_call_answer_encoded(SpryCall *call, int32_t tag, SpryBytes outcome);
/* The handler has failed. */
SPRY_PRIVATE void spry_call_answer_failure(SpryCall *call, SpryExceptionType type, const char *why);
SPRY_PRIVATE void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault);

#endif
