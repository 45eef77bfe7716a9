/* A client's connection. It belongs to its shard's loop, and outlives its socket until every call is back.
 *
 * Events only note what happened and schedule the connection. Its update then runs once at the end of the turn: it
 * sends the replies that are ready in one write, resumes reading, applies the timeouts, and closes or frees. */
#ifndef SPRY_SERVER_CONNECTION_CONNECTION_H
#define SPRY_SERVER_CONNECTION_CONNECTION_H

#include "net/channel/channel.h"
#include "net/socket/socket.h"
#include "server/connection/descriptors.h"
#include "server/connection/shard.h"
#include "server/policy/farewell.h"
#include "server/service/router.h"

struct SpryConnection {
    /* Handlers read these too. */
    SpryAddressText peer;
    atomic_bool peer_has_left;
    _Atomic(void *) data;
    GDestroyNotify release_data;

    SpryShard *shard;
    GList link; /* In the shard's connections. */
    SpryJob update;
    SpryTimer timer;
    int fd; /* Until the channel has it. */
    SpryChannel *channel;
    SpryClaim claim;

    SpryCall *calls, **calls_end; /* In request order, until their replies are written. */
    unsigned call_count;
    size_t call_bytes;                /* What the calls in order hold. */
    size_t detached_bytes;            /* What calls hold that were given up on and are still out. */
    size_t counted_bytes;             /* What the shard was last told of all that the connection holds. */
    uint64_t counted_in, counted_out; /* The bytes read and written that its tally has. */
    const SpryRouteName *last_called; /* The router's, or NULL. */
    SpryCall *oneway;                 /* What follows waits for this call. */

    size_t awaited_room; /* The size of a oneway that is held back for `max_buffered`, or 0. */

    SpryTime active_at; /* When a request last came or a reply last left. */
    SpryTime replied_at;
    SpryTime resumed_at;  /* When the process was last found to have been paused during a message. */
    SpryTime next_expiry; /* No call times out before this. */
    SpryTime taken_at;    /* When the peer was last seen to take bytes; 0 while none wait for it. */
    uint64_t taken;       /* How many it had taken then. */
    uint64_t serve_until; /* Requests that end past this offset of the input came after the listeners closed. */
    SpryFarewell farewell;
    bool lingering; /* FIN has been sent. */
    bool any_order; /* Some of its calls may overtake others. */
    bool sent_oneway_last, has_sent_oneways;
    bool is_loopback; /* Of its listener. */
    bool let_in;      /* By `on_open`. */
    bool busy;        /* Counted in the shard's `busy`. */
};

/* Any thread. Takes `fd`. */
void spry_connection_start(SpryShard *shard, int fd, const SpryAddressText *peer, bool is_loopback);

static inline void spry_connection_schedule(SpryConnection *connection) {
    spry_loop_defer(connection->shard->loop, &connection->update);
}

/* The listeners have closed. */
void spry_connection_drain(SpryConnection *connection);

/* Sends FIN after what is queued. Does nothing the second time. */
void spry_connection_end_output(SpryConnection *connection);

/* Whether it has nothing to do, even counting the bytes that the kernel holds. */
bool spry_connection_is_idle(const SpryConnection *connection);

/* Takes no more requests, says why in the log, and closes once the earlier ones are answered. */
void spry_connection_give_up(SpryConnection *connection, const char *why);

/* Appends a call, for the caller to fill in. NULL, after giving up, if memory has run out. */
SpryCall *spry_connection_add_call(SpryConnection *connection);

/* A call is no longer out. */
void spry_connection_take_back(SpryCall *call);

/* Stops waiting for a call that is out. Returns the stand-in that takes its place, for the caller to give a reply; or
 * NULL, after closing the connection, if memory has run out. */
SpryCall *spry_connection_detach(SpryCall *call);

/* Brings the server's count of buffered bytes up to date, and returns it. */
size_t spry_connection_count_bytes(SpryConnection *connection);

/* Whether the connection is at a limit, and must take no further request for now. */
bool spry_connection_is_full(const SpryConnection *connection, size_t server_bytes);

/* Above this many buffered bytes, the server keeps what is left for connections that hold nothing. */
static inline size_t spry_soft_limit(const SpryServerOptions *settings) {
    return settings->max_buffered - settings->max_buffered / 8;
}

#endif
