/* What the files that implement a channel share. Input is read into the loop's scratch buffer, and output is gathered
 * in the loop's spare block. */
#ifndef SPRY_NET_CHANNEL_PARTS_H
#define SPRY_NET_CHANNEL_PARTS_H

#include "net/channel/channel.h"

enum {
    SPRY_TRANSFER_STEP = 1 << 20, /* The most bytes that are read or sent in one go. */
};

typedef struct {
    SpryBlock *first, *last;
} SpryBlockQueue;

struct SpryChannel {
    SpryChannelStatus status; /* First, for spry_channel_status. */
    SpryLoop *loop;
    int fd;
    const SpryChannelHandlers *handlers;
    void *owner;
    SpryJob *update;
    SpryLayer socket, *top;

    struct {
        const char *(*objection)(void *owner); /* NULL unless the peer may begin a stream. */
        size_t held;                           /* Input that waits to be inflated. */
        uint64_t counts_from;                  /* Where the frame begins that the scanner's `zlib_len` is for. */
        size_t deflated;                       /* At once, since the output was last empty. */
    } zlib;

    struct {
        SpryWatch watch;
        SpryScanner scanner;
        SpryBuffer waiting;  /* Bytes not yet delivered, ... */
        size_t start;        /* ... from this offset on. */
        size_t awaited;      /* The size of the partial frame that they begin with, if known. */
        size_t to_drop;      /* What is still to come of a dropped frame. */
        uint32_t last_kept;  /* The size of the last frame that was kept and not small, ... */
        uint32_t lone_frame; /* ... the same if it was all of its read, ... */
        uint32_t expected;   /* ... and the room for the next, if it is likely to be such a one. */
        SpryChore chore;
        bool is_scanning; /* The chore's next step is a scan, and not a read. */
        SpryLine turn;    /* The line whose step is running, if any. */
        bool has_moved;   /* The frame being delivered was taken, and what follows it waits in a new block. */
    } in;

    struct {
        SpryWatch watch; /* On only after a short write. */
        SpryBlockQueue queue;
        bool is_blocked; /* It waits for the kernel or in line. */
        SpryChore chore;
        SpryBlockQueue unwrapped; /* Messages that have yet to pass the layers, a block each. */
        size_t uncounted;         /* What the layers have added to the piece of those that is queued. */
        bool is_wrapping;
        bool owes_last_words;
    } out;
};

static inline bool spry_channel_has_layers(const SpryChannel *channel) {
    return channel->top != &channel->socket;
}

static inline bool spry_channel_has_zlib(const SpryChannel *channel) {
    return channel->in.scanner.zlib != SPRY_ZLIB_NONE;
}

/* life.c */
void spry_channel_watch(SpryChannel *channel, SpryWatch *watch, bool on);

/* layers.c */
extern const SpryLayerType spry_socket_layer_type;
/* Negotiates first, if need be. */
SpryRead spry_channel_read_layers(SpryChannel *channel, uint8_t *into, size_t room);
bool spry_channel_layers_have_input(const SpryChannel *channel);
/* The scanner has refused the `input`. Adds the zlib layer if that is what it met, or else returns why it is refused.
 */
const char *spry_channel_try_zlib(SpryChannel *channel, SpryBytes input);
/* Tells the owner if a layer has failed. */
void spry_channel_check_layers(SpryChannel *channel);
void spry_channel_say_last_words(SpryChannel *channel);
void spry_channel_end_layers(SpryChannel *channel);
void spry_channel_free_layers(SpryChannel *channel);

/* input.c */
void spry_channel_read(SpryWatch *watch);
/* Says whether the input may take a step of that line now. If not, it waits there. */
bool spry_channel_take_turn(SpryChannel *channel, SpryLine line);
void spry_channel_step_input(SpryChore *chore, SpryLine line);
SpryRead spry_channel_receive(SpryChannel *channel, uint8_t *into, size_t room, bool peek);
void spry_channel_garble(SpryChannel *channel, const char *why);
/* Nothing more will come, and what waits is dropped. */
void spry_channel_drop_input(SpryChannel *channel);

/* output.c */
void spry_channel_on_writable(SpryWatch *watch);
void spry_channel_step_output(SpryChore *chore, SpryLine line);
void spry_channel_gather(SpryChannel *channel, const uint8_t *data, size_t len);

#endif
