/* Turns a connection's frames into calls: finds the method, asks whether the call may run, and starts or refuses it. On
 * the shard's loop. */
#ifndef SPRY_SERVER_CONNECTION_DISPATCH_H
#define SPRY_SERVER_CONNECTION_DISPATCH_H

#include "server/connection/http_login.h"
#include "server/connection/replies.h"

/* Only dispatch.c writes these, but the guard makes `http_logins`. */
typedef struct {
    SpryReplies replies;
    const SpryRouteName *last_called; /* The router's, or NULL. */
    uint64_t serve_until;             /* Requests that end past this offset of the input came too late. */
    size_t awaited_room;              /* The size of a oneway that is held back for the budget, or 0. */
    SpryHttpLogins *http_logins;      /* NULL until an HTTP request has come to a server that asks for a login. */
    bool has_sent_oneways, sent_oneway_last;
    bool pays_for_zlib;
} SpryDispatcher;

/* Clients refuse a reply that keeps the service's prefix. */
static inline SpryStr spry_bare_name(SpryStr name) {
    const char *colon = memchr(name.data, ':', name.len);
    return colon ? (SpryStr){ colon + 1, name.len - (size_t)(colon + 1 - name.data) } : name;
}

/* Their owner is a SpryDispatcher. */
extern const SpryChannelHandlers spry_dispatch_handlers;

/* Once `replies.peer` is filled in. */
void spry_dispatcher_init(SpryDispatcher *dispatcher);
/* Once the channel is closed. */
void spry_dispatcher_clear(SpryDispatcher *dispatcher);

/* The listeners have closed, so only what has arrived by now is in time. */
void spry_dispatcher_close(SpryDispatcher *dispatcher);

/* Within a handler of the channel: answers a request with that status and a line of text. */
void spry_dispatcher_respond(SpryDispatcher *dispatcher, unsigned status, SpryEnvelope envelope, const char *line);

/* Pauses or resumes the input, as the connection's load requires. */
void spry_dispatcher_pace(SpryDispatcher *dispatcher);

#endif
