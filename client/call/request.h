/* What a call asks, and how it has ended: the encoded message, its options and interceptors, the reply or the error.
 *
 * One thread has it at a time: the caller's, then the client's loop, then the thread that gets the result. */
#ifndef SPRY_CLIENT_CALL_REQUEST_H
#define SPRY_CLIENT_CALL_REQUEST_H

#include "client/call/reply.h"
#include "client/call/trace.h"
#include "client/discovery/fleet.h"
#include "wire/value/locals.h"

/* What the requests of one client share. Any thread. */
typedef struct {
    const SpryClientSettings *settings;
    SpryFleet *fleet;     /* Names the servers in an error that concerns none of them. */
    GArray *interceptors; /* Constant from the first request on. */
    SpryLineGap gap;      /* Every call writes to the rest. */
    atomic_uint next_seqid;
    atomic_uint admitted;   /* Those in flight, ... */
    atomic_size_t buffered; /* ... and their bytes. */
} SpryRequestFactory;

void spry_request_factory_init(SpryRequestFactory *factory, const SpryClientSettings *settings, SpryFleet *fleet);
void spry_request_factory_clear(SpryRequestFactory *factory);
/* Whether it has made no request, and has no heir. */
bool spry_request_factory_is_unused(const SpryRequestFactory *factory);
/* For a new one. It gets the interceptors of `parent`. */
void spry_request_factory_inherit(SpryRequestFactory *factory, SpryRequestFactory *parent);
/* As spry_client_intercept. */
bool spry_request_factory_intercept(SpryRequestFactory *factory, const SpryClientInterceptor *interceptor,
                                    GError **error);

/* What a call's options come to. */
typedef struct {
    SpryCanceller *canceller; /* A reference, or NULL. */
    bool is_idempotent;
    uint32_t timeout_ms;
    SpryTime deadline;
    uint32_t hedge_after_ms; /* Or 0. */
    uint64_t key_hash;       /* Or 0. */
} SpryRequestTerms;

struct SpryRequest {
    /* Constant once it is encoded. */
    SpryRequestFactory *factory;
    const SpryMethod *method;
    SpryRequestTerms terms;
    SpryAmbient ambient; /* For its callback. */
    SpryMessageHeader header;
    SpryBuffer message; /* Not framed yet, and kept for further attempts. */
    SpryArena *arena;   /* Gets the reply. */
    void (*on_headers)(SpryHeaders headers, void *data);
    void *headers_data;

    SpryTraffic traffic;
    size_t buffered; /* Its part of the factory's. */
    SpryHeaders headers;
    unsigned entered; /* How many interceptors are owed their `after`. */
    SpryLocal *locals;
    SpryRequestTrace trace;

    /* How it has ended, or until then how its last attempt has. */
    uint32_t attempts;
    bool may_have_run;  /* In an earlier one. */
    const char *server; /* In `own_arena`, or NULL. */
    GError *error;
    SpryReply reply;

    /* A small call needs no other memory. The arrays are not zeroed, and so come last. */
    SpryArena own_arena;
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[256];
    uint8_t message_start[256];
};

/* On the program's threads. */

/* Enters the interceptors and encodes `args`. The reply goes into `arena`, unless that is NULL. False if the request
 * has failed; it needs concluding and clearing even then. */
bool spry_request_init(SpryRequest *request, SpryRequestFactory *factory, const SpryCallOptions *options,
                       const SpryMethod *method, const void *args, SpryArena *arena);
/* Brings the deadline of one that has not been sent forward to `deadline`, if that is earlier. */
void spry_request_limit(SpryRequest *request, SpryTime deadline, SpryTime now);
/* These fail one that has not been sent, and return false. The second takes `error`. */
bool spry_request_refuse(SpryRequest *request, SpryErrorCode code, const char *why);
bool spry_request_refuse_with(SpryRequest *request, GError *error);

/* Counts its bytes until it is finished or cleared. False if they would take the client past `max_buffered`. */
bool spry_request_buffer(SpryRequest *request);

/* It passes these two in order. The first is false if `max_calls` are between them. */
static inline bool spry_request_admit(const SpryRequest *request) {
    SpryRequestFactory *factory = request->factory;
    if (factory->admitted++ < factory->settings->options.max_calls)
        return true;
    factory->admitted--;
    return false;
}

static inline void spry_request_release(const SpryRequest *request) {
    request->factory->admitted--;
}

/* Any thread. How many of its client's are between them. */
static inline unsigned spry_request_count_admitted(const SpryRequest *request) {
    return atomic_load_explicit(&request->factory->admitted, memory_order_relaxed);
}

/* Whether concluding it runs any of the program's code. */
static inline bool spry_request_has_hooks(const SpryRequest *request) {
    return request->entered || request->on_headers;
}

/* Decodes the reply, and runs those hooks. Returns the result, if there is one. Any failure is then in `error`. */
const void *spry_request_conclude(SpryRequest *request);
/* Returns whether it had succeeded, and otherwise sets `error`. */
bool spry_request_clear(SpryRequest *request, GError **error);

/* On the loop. */

/* Before an attempt is framed. Returns a reference to that attempt's context, or NULL. */
static inline SpryTraceContext *spry_request_trace_attempt(SpryRequest *request) {
    if (SPRY_LIKELY(!request->trace.context))
        return NULL;
    return spry_attempt_trace_begin(&request->trace, &request->headers, &request->own_arena,
                                    request->factory->settings->options.transport);
}

/* Fills in all but the handlers. The frame may borrow from the request. False if memory has run out. */
bool spry_request_frame(SpryRequest *request, const char *http_start, SpryOutgoing *outgoing);
/* Counts an attempt, and returns a copy of `server` that lasts as long as the request, or NULL. */
const char *spry_request_count_attempt(SpryRequest *request, SpryStr server);
/* For one of which nothing has left. */
void spry_request_uncount_attempt(SpryRequest *request);

/* Takes such a copy, to name in the errors that follow. */
static inline void spry_request_set_server(SpryRequest *request, const char *server) {
    request->server = server;
}

/* `server` has run the oneways that it follows. NULL if nothing is known of them. */
static inline void spry_request_on_followed(SpryRequest *request, const void *server) {
    request->traffic.followed = server;
}

/* An error of the SPRY_ERROR domain that begins with the method and the server's address. */
GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Keeps a reply. Returns an error if that is an exception, or with `*is_wrong` if it is no reply to this request. */
GError *spry_request_take_reply(SpryRequest *request, const SpryIncoming *incoming, bool *is_wrong);
/* Takes the error of an attempt that another is to make up for. */
void spry_request_note_failure(SpryRequest *request, GError *error);
/* Gives that error up, or returns NULL. */
GError *spry_request_steal_failure(SpryRequest *request);
/* Takes `error`, which is NULL for success. */
void spry_request_finish(SpryRequest *request, GError *error);

#endif
