/* One call of a client, and the seam for a kind of stubs: "bytes out, bytes in later".
 *
 * The calling thread encodes the request and posts it to the client's loop. The loop has it until it completes, exactly
 * once, and then wakes the caller or hands it to the callback pool. That thread decodes the reply. */
#ifndef SPRY_CLIENT_REQUEST_H
#define SPRY_CLIENT_REQUEST_H

#include "net/loop.h"
#include "wire/framing.h"

#include <semaphore.h>
#include <spry/client.h>

typedef struct SpryLink SpryLink;
typedef struct SpryRequest SpryRequest;

struct SpryRequest {
    SpryClient *client;
    SpryStr method; /* Bare, with a NUL after it. */
    SpryHeader header;
    uint32_t timeout_ms;
    SpryTime deadline;
    SpryBuffer frame;    /* Filled by spry_request_encode. */
    SpryHeaders headers; /* Its own until then, and in the end the reply's. */
    void (*on_headers)(SpryHeaders headers, void *data);
    void *headers_data;

    /* The loop's. */
    SpryJob arrival;
    SpryTimer timer;
    GList place;      /* In the client's waiting requests, or in the link's. */
    SpryLink *link;   /* Once it has been written to one. */
    uint64_t ends_at; /* Its end, as an offset in the link's output. */

    /* Who waits for it: a blocked thread, else a callback if `pool` is set, else nobody. */
    sem_t *blocked;
    SpryPool *pool;
    SpryTask task;
    void (*deliver)(SpryRequest *request);

    /* How it ended. */
    GError *error;
    SpryArena *arena; /* Gets the reply. The stubs may replace it. */
    SpryProtocol reply_protocol;
    SpryMessageType reply_type;
    SpryBytes reply; /* What follows the header. */

    /* A small call needs no other memory. The arrays are not zeroed, and so come last. */
    SpryArena own_arena;
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t arena_start[256];
    uint8_t frame_start[256];
};

/* Borrows `method`. The request needs spry_request_clear even if this fails. */
bool spry_request_init(SpryRequest *request, SpryClient *client, const SpryCallOptions *options, SpryStr method,
                       bool oneway, GError **error);
void spry_request_clear(SpryRequest *request);

/* Makes `frame` of the arguments. */
bool spry_request_encode(SpryRequest *request, const SpryType *type, const void *args, GError **error);

/* Sends `frame` and waits. True if a REPLY came, or a oneway has been written. */
bool spry_request_call(SpryRequest *request, GError **error);

/* Sends `frame`, and on success takes `request`, which came from g_malloc. If `deliver` is not NULL it runs on the
 * callback pool, where `error` is NULL in just the cases above. */
bool spry_request_start(SpryRequest *request, void (*deliver)(SpryRequest *request), GError **error);

/* A reader of the reply. */
SpryReader spry_request_reader(const SpryRequest *request);

/* An error of the SPRY_ERROR domain that begins with the method and the server's address. */
GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* On the loop, for a request that is in no list. Takes `error`, which is NULL for success. */
void spry_request_complete(SpryRequest *request, GError *error);

#endif
