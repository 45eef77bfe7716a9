/* A connected socket, its layers and its frames, for server, client and admin port alike. It lives on one loop.
 *
 * A channel owns memory only for bytes that have to wait, so an idle one owns none. After any event it defers its
 * owner's `update` job, which reads the status, writes and flushes. What would take long, it does as the loop's chores.
 */
#ifndef SPRY_NET_CHANNEL_CHANNEL_H
#define SPRY_NET_CHANNEL_CHANNEL_H

#include "net/layer/layer.h"
#include "net/loop/loop.h"
#include "wire/frame/framing.h"

typedef struct SpryChannel SpryChannel;

typedef enum {
    SPRY_CHANNEL_NEGOTIATING, /* A layer is not open yet, and nothing may be written. */
    SPRY_CHANNEL_OPEN,
    SPRY_CHANNEL_FAILED, /* A layer has, and `garbled` has said why. */
    SPRY_CHANNEL_CLOSED,
} SpryChannelState;

typedef enum {
    SPRY_INPUT_OPEN,
    SPRY_INPUT_PAUSED,  /* The owner takes no messages. Only a frame that has begun is read on. */
    SPRY_INPUT_HELD,    /* The owner has given a frame back, and not even that is read on. */
    SPRY_INPUT_STOPPED, /* The owner takes none ever again. Bytes are read and discarded. */
    SPRY_INPUT_ENDED,   /* Nothing more will come. */
} SpryInputState;

/* In all but the first, writes are discarded. */
typedef enum {
    SPRY_OUTPUT_OPEN,
    SPRY_OUTPUT_ENDING, /* FIN follows what is queued. */
    SPRY_OUTPUT_ENDED,
    SPRY_OUTPUT_BROKEN, /* What was queued is lost. */
} SpryOutputState;

typedef struct {
    SpryChannelState state;
    SpryInputState input;
    SpryOutputState output;
    int error; /* The first errno that reading or writing met. */

    uint64_t received;      /* Bytes read so far, as the layers gave them. */
    uint64_t delivered;     /* Those passed on, the frame being delivered included. */
    size_t held_input;      /* The memory that input takes while it waits. */
    SpryTime read_at;       /* When bytes last came. */
    SpryTime partial_since; /* When the frame or the negotiation that is under way began, or 0. */
    /* Since when the input has waited in one of the loop's lines, or 0. The peer is then neither idle nor late, and
     * `partial_since` will move on by the wait. */
    SpryTime in_line_since;

    uint64_t sent; /* Bytes that the kernel has taken so far, where a message that had to wait counts as it came. */
    size_t unsent; /* Those that are queued, ... */
    size_t held_output; /* ... and the memory that they take. */
} SpryChannelStatus;

/* These may pause, hold or stop the input, and must not close the channel. A frame's bytes last until they return. */
typedef struct {
    void (*message)(void *owner, const SpryFrame *frame);
    /* Optional. A large frame has grown, by reading or inflating, or one waits for its `go_ahead`. False drops it, and
     * the rest of it as that arrives; or if its size is unknown, stops the input. */
    bool (*partial)(void *owner, const SpryFrame *frame);
    /* The input cannot be followed any further, and has been stopped. */
    void (*garbled)(void *owner, const char *why);
} SpryChannelHandlers;

/* Takes `fd`, and starts to read. */
SpryChannel *spry_channel_new(SpryLoop *loop, int fd, SpryScanner scanner, const SpryChannelHandlers *handlers,
                              void *owner, SpryJob *update);
/* Right after that, and once. Stacks their layers on the socket, the first lowest, and begins to negotiate. If the
 * scanner says `zlib`, that layer goes on top. */
void spry_channel_add_layers(SpryChannel *channel, const SpryLayerMaker *makers, size_t count);
/* Lets the peer's first bytes add the zlib layer. `objection` is asked then, and returns why not, or NULL. */
void spry_channel_allow_zlib(SpryChannel *channel, const char *(*objection)(void *owner));
/* Drops whatever waits in either direction. Does nothing the second time. */
void spry_channel_close(SpryChannel *channel);
/* Closes it first. Accepts NULL. */
void spry_channel_free(SpryChannel *channel);

/* It stays up to date, and lives as long as the channel. */
static inline const SpryChannelStatus *spry_channel_status(const SpryChannel *channel) {
    return (const SpryChannelStatus *)(const void *)channel;
}

static inline bool spry_channel_is_paused(const SpryChannel *channel) {
    SpryInputState input = spry_channel_status(channel)->input;
    return input == SPRY_INPUT_PAUSED || input == SPRY_INPUT_HELD;
}

/* Whether a message may yet be delivered. */
static inline bool spry_channel_can_deliver(const SpryChannel *channel) {
    return spry_channel_status(channel)->input < SPRY_INPUT_STOPPED;
}

/* For what it knows of the current frame. */
const SpryScanner *spry_channel_scanner(const SpryChannel *channel);
/* NULL if it has none of that type. Any thread once a message has been delivered. */
const SpryLayer *spry_channel_layer(const SpryChannel *channel, const SpryLayerType *type);
/* Who has logged in to it, or NULL. Any thread, likewise. */
const SpryIdentity *spry_channel_identity(const SpryChannel *channel);
/* What the channel is negotiating, such as "TLS handshake", or NULL. */
const char *spry_channel_negotiation(const SpryChannel *channel);

/* Input. */

/* Within `message`: returns the frame's message in memory that lasts as long as `arena`, or NULL if there is none. A
 * large frame is not copied. */
const uint8_t *spry_channel_keep(SpryChannel *channel, const SpryFrame *frame, SpryArena *arena);

void spry_channel_pause(SpryChannel *channel);
/* Within `message` or `partial`: gives the frame back, to be delivered again after the pause. */
void spry_channel_hold(SpryChannel *channel);
/* Ends a pause, and delivers the frames that have waited. */
void spry_channel_resume(SpryChannel *channel);
void spry_channel_stop_input(SpryChannel *channel);
/* Makes what the kernel holds the last input. The peer learns that whatever it sends later has not arrived. */
void spry_channel_end_input(SpryChannel *channel);
/* How many bytes the kernel holds that have not been read. */
size_t spry_channel_unread(const SpryChannel *channel);

/* Output. */

/* Queues the contents of `bytes`, and empties it. */
void spry_channel_write(SpryChannel *channel, SpryBuffer *bytes);
/* Queues each block's bytes from `start` to `len`, and frees the blocks. */
void spry_channel_write_blocks(SpryChannel *channel, SpryBlock *blocks);
/* Sends as much as the kernel takes, or a step's worth and the rest as a chore. */
void spry_channel_flush(SpryChannel *channel);
/* Sends FIN, after what is queued. Does nothing the second time. */
void spry_channel_end_output(SpryChannel *channel);
/* The same without the layers' last words. */
void spry_channel_cut_output(SpryChannel *channel);
/* Drops what is queued. With an errno for a cause, it also sends FIN, or both ends would wait for the lost bytes. */
void spry_channel_break_output(SpryChannel *channel, int error);

/* How many sent bytes the peer has not acknowledged. */
size_t spry_channel_unacknowledged(const SpryChannel *channel);
/* Whether a close could still destroy some of the output. */
bool spry_channel_output_is_at_risk(const SpryChannel *channel);

typedef enum {
    SPRY_REMOTE_OPEN,
    SPRY_REMOTE_HALF_CLOSED, /* Or closed for good, if nothing has been sent to it since. */
    SPRY_REMOTE_GONE,
} SpryRemoteState;

/* What has become of the peer's end, even while the input is not being read. */
SpryRemoteState spry_channel_poll_remote(const SpryChannel *channel);
/* At most once. Sends a byte of TCP's urgent data, which a peer that reads passes over, and one that is gone answers
 * with a reset. False if other output waits, which does the same. */
bool spry_channel_probe(SpryChannel *channel);
/* Whether the connection has failed, even if no read or write has met that yet. */
bool spry_channel_has_failed(const SpryChannel *channel);

#endif
