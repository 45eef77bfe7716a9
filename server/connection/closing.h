/* When and how the server closes a connection: for a stall, for idling, for a descriptor, or in a drain. On the shard's
 * loop. */
#ifndef SPRY_SERVER_CONNECTION_CLOSING_H
#define SPRY_SERVER_CONNECTION_CLOSING_H

#include "server/connection/dispatch.h"
#include "server/policy/farewell.h"
#include "server/policy/stalls.h"

/* Starts as zeroes. */
typedef struct {
    SpryStalls stalls;
    SpryFarewell farewell;
} SpryClosing;

static inline bool spry_has_work(const SpryReplies *replies) {
    const SpryChannelStatus *status = spry_peer_status(&replies->peer);
    return replies->first || status->unsent || status->in_line_since || spry_channel_is_paused(replies->peer.channel);
}

/* Acts on the deadlines that have passed, and sets the timer for the next. */
void spry_closing_watch(SpryClosing *closing, SpryDispatcher *dispatcher);

/* In each update, once the shard has stopped serving. */
void spry_closing_follow_drain(SpryClosing *closing, SpryDispatcher *dispatcher);

/* Frees the connection's descriptor for another. False if it is not idle after all. */
bool spry_closing_evict(SpryClosing *closing, SpryDispatcher *dispatcher);

/* For a connection that takes no more requests. */
void spry_close_if_done(SpryReplies *replies);

#endif
