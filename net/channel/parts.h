/* What the files that implement a channel share. Input is read into the loop's scratch buffer, and output is gathered
 * in the loop's spare block. */
#ifndef SPRY_NET_CHANNEL_PARTS_H
#define SPRY_NET_CHANNEL_PARTS_H

#include "net/channel/channel.h"

struct SpryChannel {
    SpryChannelStatus status; /* First, for spry_channel_status. */
    SpryLoop *loop;
    int fd;
    const SpryChannelHandlers *handlers;
    void *owner;
    SpryJob *update;
    SpryLayer socket, *top;

    struct {
        SpryWatch watch;
        SpryScanner scanner;
        SpryBuffer waiting; /* Bytes not yet delivered, ... */
        size_t start;       /* ... from this offset on. */
        size_t awaited;     /* The size of the partial frame that they begin with, if known. */
        size_t to_drop;     /* What is still to come of a dropped frame. */
    } in;

    struct {
        SpryWatch watch; /* On only after a short write. */
        SpryBlock *first, *last;
        size_t start; /* Within `first`. */
        bool is_blocked;
    } out;
};

static inline bool spry_channel_has_layers(const SpryChannel *channel) {
    return channel->top != &channel->socket;
}

/* life.c */
void spry_channel_watch(SpryChannel *channel, SpryWatch *watch, bool on);

/* layers.c */
extern const SpryLayerType spry_socket_layer_type;
/* Negotiates first, if need be. */
SpryRead spry_channel_read_layers(SpryChannel *channel, uint8_t *into, size_t room);
bool spry_channel_layers_have_input(const SpryChannel *channel);
/* Tells the owner if a layer has failed. */
void spry_channel_check_layers(SpryChannel *channel);
void spry_channel_end_layers(SpryChannel *channel);
void spry_channel_free_layers(SpryChannel *channel);

/* input.c */
void spry_channel_read(SpryWatch *watch);
SpryRead spry_channel_receive(SpryChannel *channel, uint8_t *into, size_t room, bool peek);
void spry_channel_garble(SpryChannel *channel, const char *why);
/* Nothing more will come, and what waits is dropped. */
void spry_channel_drop_input(SpryChannel *channel);

/* output.c */
void spry_channel_on_writable(SpryWatch *watch);
void spry_channel_gather(SpryChannel *channel, const uint8_t *data, size_t len);

#endif
