/* One request, from being read to being answered.
 *
 * Its loop makes it and lends it out to be run. It comes back through the mailbox once it is settled and its worker
 * has let go: whichever happens last posts it. While it is out, the loop touches only its place and its state, and
 * reads what is constant. */
#ifndef SPRY_SERVER_CALL_CALL_H
#define SPRY_SERVER_CALL_CALL_H

#include "net/trace/context.h"
#include "pool/task.h"
#include "server/call/answer.h"
#include "server/call/handle.h"
#include "server/call/memory.h"
#include "server/config/config.h"
#include "server/observe/tally.h"
#include "wire/value/locals.h"

enum {
    SPRY_CALL_STARTED = 1 << 0,
    SPRY_CALL_CANCELLED = 1 << 1, /* If this comes before STARTED, the handler never runs. */
    SPRY_CALL_ACCEPTED = 1 << 2,  /* Its handler is starting. Set only if its caller waits to hear that. */
    SPRY_CALL_ANSWERED = 1 << 3,
    SPRY_CALL_HANDLED = 1 << 4,  /* Its handler has returned. Set only if interceptors wait for that. */
    SPRY_CALL_SETTLED = 1 << 5,  /* It is answered, and no interceptor is owed its `after`. */
    SPRY_CALL_RETURNED = 1 << 6, /* The thread that ran it has let go. */
    SPRY_CALL_EXCUSED = 1 << 7,  /* Its handler is itself waiting for the drain. */
    SPRY_CALL_FINISHED = SPRY_CALL_SETTLED | SPRY_CALL_RETURNED,
};

/* Where a call has come from. All calls of a connection share it. */
typedef struct {
    const SpryServerConfig *config;
    SpryLoop *loop;
    SpryConnection *connection;
    SpryMemoryBooks books;
    SpryHost host;
    atomic_bool has_left;
} SpryCaller;

typedef struct SpryKeptForLog SpryKeptForLog;

/* A call's place among its connection's replies. The loop's. */
typedef struct {
    SpryCall *next;
    SpryJob back; /* Posted when the call has finished. */
    SpryJob news; /* Posted, before `back`, when it is accepted or deferred. */
    bool is_out;
    bool is_busy; /* It is out, and not known to be deferred. */
    bool is_acknowledged, stands_for_accepted;
    size_t charged;         /* The bytes that count against the connection. */
    GList *detached;        /* In the drain's ledger, once a stand-in has taken this place. */
    SpryMethodTally *tally; /* NULL without a route. */
    SpryKeptForLog *kept;   /* Nearly always NULL. */
} SpryCallPlace;

/* What any thread may read of a call, through its loop's roll. */
typedef struct {
    _Atomic(const SpryRoute *) route; /* NULL unless the call is in flight. */
    _Atomic(const char *) peer;
    _Atomic SpryTime read_at;
    atomic_int thread_id;    /* Once it has STARTED. */
    _Atomic SpryTime waited; /* Once it is deferred: from its reading to its start. */
} SpryCallCard;

struct SpryCall {
    /* Other threads read these at any time, so they are not zeroed. */
    _Atomic SprySerial serial;
    atomic_uint state;
    SpryCallCard card;

    SpryCaller *caller;
    SpryQuestion question;   /* Constant while the call is out. */
    SpryTraceContext *trace; /* A reference, or NULL. Constant too. */
    SpryCallPlace place;
    bool finds_loop_vacant; /* Its worker should try to enter the loop. Constant too. */
    SpryCallTask work;

    /* Whoever runs or answers the call has these. */
    SpryArena arena;
    SpryCallMemory memory;
    SpryAnswer answer;
    unsigned entered; /* How many interceptors are owed their `after`. */
    SpryLocal *locals;
    SpryTime started_at, returned_at;
    bool has_run;     /* Its handler ran, ... */
    bool is_deferred; /* ... and returned before it was answered. */
    bool counts_as_deferred;
    bool awaits_end; /* It is a oneway that its handler has deferred. */

    /* A small call needs no other memory. These are not zeroed, and so come last. */
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[512];
    uint8_t answer_start[256];
    GList roll_entry;
};

static inline bool spry_call_is_oneway(const SpryCall *call) {
    return call->question.limits.is_oneway;
}

static inline bool spry_call_is(const SpryCall *call, unsigned states) {
    return (atomic_load(&call->state) & states) == states;
}

/* With the blocks that it has offered to the answer in vain. */
static inline void spry_call_clear_arena(SpryCall *call) {
    if (call->arena.blocks)
        spry_arena_clear(&call->arena);
    if (SPRY_UNLIKELY(call->answer.loans))
        spry_loans_withdraw(call->answer.loans);
}

/* For its loop. */

/* Readies new or recycled memory. */
void spry_call_init(SpryCall *call, SpryCaller *caller);
/* Puts it among the calls in flight, or takes it off. `peer` lasts as long as the call. */
static inline void spry_call_list(SpryCall *call, const char *peer) {
    atomic_store_explicit(&call->card.peer, peer, memory_order_relaxed);
    atomic_store_explicit(&call->card.read_at, call->question.limits.read_at, memory_order_relaxed);
    atomic_store_explicit(&call->card.route, call->question.route, memory_order_release);
}
static inline void spry_call_unlist(SpryCall *call) {
    atomic_store_explicit(&call->card.route, NULL, memory_order_relaxed);
}
/* For a call that is back. Gives up all that it holds, but for its answer. */
static inline void spry_call_drop_arguments(SpryCall *call) {
    spry_call_clear_arena(call);
    if (spry_memory_is_held(&call->memory))
        spry_memory_release(&call->memory);
    if (SPRY_UNLIKELY(call->counts_as_deferred))
        call->question.route->load->deferred--;
    call->counts_as_deferred = false;
}
void spry_call_clear(SpryCall *call);

/* Runs the call on this thread, and says whether it is back already. */
bool spry_call_run_inline(SpryCall *call);

/* For a call that its pool has given back, on any thread: sends it home with that error. */
void spry_call_turn_away(SpryCall *call, SpryOverload overload);

/* These say whether the handler is now certain never to run. The second leaves a call that has started as it is. */
bool spry_call_cancel(SpryCall *call);
bool spry_call_cancel_if_queued(SpryCall *call);

/* For whoever has the answer. */
#define spry_call_set_error(call, ...) spry_answer_with_error(&(call)->answer, &(call)->question, __VA_ARGS__)

/* As spry_call_current, but the call itself and not its handle. */
SpryCall *spry_call_running(void);
/* Visits that one, and the calls in whose handlers' waits it runs. */
void spry_calls_running(void (*visit)(SpryCall *call, const void *data), const void *data);

/* On the handler's thread, which is about to wait for the drain. */
void spry_call_excuse(SpryCall *call);

/* For adapters, which run a kind of stubs. */

SPRY_PRIVATE SpryReader spry_call_reader(SpryCall *call);
/* The arguments are sound, and the handler is about to run. */
SPRY_PRIVATE void spry_call_accept(SpryCall *call);

/* Whether this is the first answer to the call. If not, the program is at fault. */
static inline bool spry_call_claim(SpryCall *handle) {
    const SpryCall *call = spry_handle_address(handle);
    return spry_handle_claim(handle)
           && !(atomic_load_explicit(&call->state, memory_order_relaxed) & SPRY_CALL_ANSWERED);
}

/* The ways to answer, after which the call may be gone. The first two are for an unanswered call that is no oneway. */
SPRY_PRIVATE void spry_call_answer(SpryCall *call, const SpryOutcome *outcome);
/* The outcome has the member `tag`, and is encoded in the call's protocol already. */
SPRY_PRIVATE void spry_call_answer_encoded(SpryCall *call, int32_t tag, SpryBytes outcome);
/* These three take a handle too, and claim it. The handler has failed. */
SPRY_PRIVATE void spry_call_answer_failure(SpryCall *handle, SpryExceptionType type, const char *why);
/* It has done nothing, and says so. */
void spry_call_answer_refusal(SpryCall *handle, const char *why);
/* A oneway that was deferred is done. */
void spry_call_answer_nothing(SpryCall *handle);
SPRY_PRIVATE void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault);
/* After spry_call_set_error. */
SPRY_PRIVATE void spry_call_end_answer(SpryCall *call);

#endif
