/* One request, from being read to being answered.
 *
 * Its loop makes it and lends it out to be run. It comes back through the mailbox once it has been answered and its
 * handler has returned: whichever happens last posts it. While it is out, the loop touches only the loop's fields and
 * `state`, and reads what is constant. */
#ifndef SPRY_SERVER_CALL_H
#define SPRY_SERVER_CALL_H

#include "net/loop.h"
#include "server/service.h"
#include "wire/exception.h"
#include "wire/framing.h"

#include <spry/pool.h>
#include <spry/server.h>

enum {
    SPRY_CALL_STARTED = 1 << 0,
    SPRY_CALL_CANCELLED = 1 << 1, /* If this comes before STARTED, the handler never runs. */
    SPRY_CALL_ANSWERED = 1 << 2,
    SPRY_CALL_RETURNED = 1 << 3,
};

typedef struct SpryConnection SpryConnection;

struct SpryCall {
    /* Constant while the call is out. */
    SpryLoop *loop;
    const SpryServerOptions *settings;
    SpryConnection *connection;
    const SpryRoute *route; /* NULL for an unknown method. */
    SpryEnvelope envelope;
    SpryHeader header; /* With the bare method name. */
    SpryBytes args;    /* In the arena. */
    SpryTime read_at;
    bool oneway;

    /* The loop's. */
    bool out;
    bool detached;  /* Given up on: a stand-in has its place in the connection's order. */
    SpryCall *next; /* In that order. */
    size_t charged; /* The bytes that count against the connection. */

    atomic_uint state;
    SpryTask task;
    SpryJob back;

    /* Whoever runs or answers the call has these. */
    SpryArena arena;
    SpryBuffer reply;

    /* A small call needs no other memory. These are not zeroed, and so come last. */
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[512];
    uint8_t reply_start[256];
};

/* Readies new or recycled memory, for the caller to fill in what is constant. */
void spry_call_init(SpryCall *call);
void spry_call_clear(SpryCall *call);

/* Runs the call on this thread, its loop, and says whether it is back already. */
bool spry_call_run_inline(SpryCall *call);

/* For a call that is not out: makes a TApplicationException its reply, unless it is oneway. */
void spry_call_set_error(SpryCall *call, SpryExceptionType type, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The texts of the two timeouts, which the loop or a worker may be first to notice. Each takes milliseconds. */
#define SPRY_TEXT_QUEUE_TIMEOUT SPRY_TEXT_NOT_RUN "it waited past the queue timeout of %u ms"
#define SPRY_TEXT_TASK_TIMEOUT "The call timed out: it was not answered within %u ms"

/* For adapters: a reader of the arguments, and the ways to answer, which do nothing for a oneway. */
static inline SpryReader spry_call_reader(SpryCall *call) {
    return spry_reader(call->args, &call->arena, call->settings->max_decoded);
}
void spry_call_answer(SpryCall *call, const SpryType *type, const void *body);
void spry_call_answer_error(SpryCall *call, SpryExceptionType type, const char *format, ...) G_GNUC_PRINTF(3, 4);
void spry_call_answer_failure(SpryCall *call, SpryExceptionType type, const char *why); /* Of the handler. */
void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault);

#endif
