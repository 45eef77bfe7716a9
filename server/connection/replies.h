/* A connection's calls in the order of their requests, until their replies are written. On the shard's loop. */
#ifndef SPRY_SERVER_CONNECTION_REPLIES_H
#define SPRY_SERVER_CONNECTION_REPLIES_H

#include "server/connection/peer.h"

/* Only replies.c writes these. */
typedef struct {
    SpryPeer peer;
    SpryCall *first, **end;
    unsigned busy;         /* Those that are queued or hold a thread. */
    SpryCall *awaited;     /* What follows waits for this call, which may be detached. */
    SpryCall *oneway;      /* The same call, if it is a oneway and not detached. */
    bool is_in_any_order;  /* Some calls may overtake others. */
    size_t bytes;          /* What the calls in order hold. */
    size_t detached_bytes; /* What those hold that were given up on and are still out. */
    size_t counted_bytes;  /* What the shard was last told of all that the connection holds. */
    SpryTime active_at;    /* When a request last came or a reply last left. */
    SpryTime replied_at;
    SpryTime longest_wait; /* For any of the replies so far. */
    SpryTime next_expiry;  /* No call times out before this. */
} SpryReplies;

/* Once `peer` is filled in. */
void spry_replies_init(SpryReplies *replies);

/* Appends a call, for one of the two functions below. NULL, after giving up, if memory has run out. */
SpryCall *spry_replies_add(SpryReplies *replies, const SpryQuestion *question);
/* Runs the call, or hands it to its pool. Its request takes `size` bytes. */
void spry_replies_lend(SpryCall *call, size_t size);
/* It has been given an error instead. */
void spry_replies_note_answered(SpryCall *call);

/* Takes a place in the order for bytes that answer no call. NULL as above. */
SpryBuffer *spry_replies_add_notice(SpryReplies *replies);

/* Writes the replies whose turn has come, in one write. */
void spry_replies_send(SpryReplies *replies);

/* Answers the calls whose time is up, and sets the timer for the next. */
void spry_replies_expire(SpryReplies *replies);
/* Refuses the calls that have not started, since nobody is there to hear their answers. */
void spry_replies_drop_queued(SpryReplies *replies);
/* Gives up on every call that is out, each with an error. Returns how many there were. */
unsigned spry_replies_abandon(SpryReplies *replies);
/* A job for the loop of a call whose handler is itself waiting for the drain: lets the drain go on without it. */
void spry_replies_excuse(void *data);

/* Brings the server's count of buffered bytes up to date, and returns it. */
static inline size_t spry_replies_count_bytes(SpryReplies *replies) {
    const SpryChannelStatus *status = spry_peer_status(&replies->peer);
    size_t bytes = replies->bytes + replies->detached_bytes + status->held_output + status->held_input;
    long long change = (long long)bytes - (long long)replies->counted_bytes;
    replies->counted_bytes = bytes;
    return spry_shard_count_bytes(replies->peer.shard, change);
}

#endif
