/* One call of a client.
 *
 * The calling thread encodes the request and posts it to the client's loop. The loop has it until it completes, exactly
 * once, and then wakes the caller or hands it to the callback pool. That thread decodes the reply. */
#ifndef SPRY_CLIENT_CALL_REQUEST_H
#define SPRY_CLIENT_CALL_REQUEST_H

#include "net/loop/loop.h"
#include "wire/frame/framing.h"
#include "wire/value/locals.h"

#include <semaphore.h>
#include <spry/client.h>

typedef struct SpryLink SpryLink;

struct SpryRequest {
    /* Constant once it is sent. It holds a reference to the client and the canceller. */
    SpryClient *client;
    const SpryMethod *method;
    SpryCanceller *canceller;
    bool idempotent;
    uint32_t timeout_ms;
    SpryTime deadline;
    SpryMessageHeader header;
    SpryBuffer message; /* Not sealed yet, and kept for a retry. */

    /* The loop's. */
    SpryJob arrival;
    SpryTimer timer;
    GList place;                 /* In the client's waiting requests, or in the link's. */
    GList cancel_place;          /* In the canceller's. */
    SpryTime since;              /* When it took that first place. */
    SpryLink *link;              /* While it is on one. */
    uint64_t starts_at, ends_at; /* As offsets in the link's output. */
    SpryHeaders headers;
    uint32_t attempts;
    uint64_t tried;     /* The bits of the backends that it was sent to. */
    const char *server; /* The last of them. In `own_arena`. */
    bool was_cut_off;   /* A connection closed while it was being written. */
    bool may_have_run;  /* In an earlier attempt. */

    /* Who waits for it: a blocked thread, else a task if `pool` is set, else nobody. */
    sem_t *blocked;
    SpryPool *pool;
    SpryTask task;
    SpryFunction callback;
    void *callback_data;
    void (*on_headers)(SpryHeaders headers, void *data);
    void *headers_data;
    unsigned entered; /* How many interceptors are owed their `after`. */
    SpryLocal *locals;

    /* How it ended, or until then how its last attempt did. */
    GError *error;
    SpryArena *arena; /* Gets the reply. */
    SpryProtocol reply_protocol;
    SpryMessageType reply_type; /* 0 if there is no reply. */
    SpryBytes reply;            /* What follows the header. */
    SpryHeaders reply_headers;
    size_t max_decoded;

    /* A small call needs no other memory. The arrays are not zeroed, and so come last. */
    SpryArena own_arena;
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[256];
    uint8_t message_start[256];
};

/* Enters the interceptors and encodes `args`. False with the request's `error` set; it needs the next two even then. */
bool spry_request_init(SpryRequest *request, SpryClient *client, const SpryCallOptions *options,
                       const SpryMethod *method, const void *args);
void spry_request_leave_interceptors(SpryRequest *request);
void spry_request_clear(SpryRequest *request);

static inline bool spry_request_is_oneway(const SpryRequest *request) {
    return request->header.type == SPRY_MESSAGE_ONEWAY;
}

/* On the loop. Makes the bytes of one attempt, which may borrow from the request. False if memory has run out. */
bool spry_request_seal(SpryRequest *request, const char *http_start, SpryBuffer *frame);

/* On the loop. Copies `address`. */
void spry_request_set_server(SpryRequest *request, SpryStr address);

/* An error of the SPRY_ERROR domain that begins with the method and the server's address. */
GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* For a request whose `error` was made elsewhere. Returns false. */
bool spry_request_mark_not_run(SpryRequest *request);

/* On the loop, for a request that is in no list. Takes `error`, which is NULL for success. */
void spry_request_complete(SpryRequest *request, GError *error);
/* The last step of that. */
void spry_request_hand_back(SpryRequest *request);

#endif
