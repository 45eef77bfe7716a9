/* What turns bytes into bytes between a socket and the frames: TLS, or anything else that negotiates and then wraps.
 *
 * A channel stacks layers on its socket, which is the lowest. It lets each negotiate once those below it are open, and
 * reads and writes through the highest once all are. A layer knows only the one below it. On the channel's loop. */
#ifndef SPRY_NET_LAYER_LAYER_H
#define SPRY_NET_LAYER_LAYER_H

#include <spry/login.h>

typedef enum {
    SPRY_LAYER_OPTIONAL, /* The peer's first bytes will tell whether it uses this layer. */
    SPRY_LAYER_NEGOTIATING,
    SPRY_LAYER_OPEN,
    SPRY_LAYER_UNUSED, /* They have told that it does not. The channel frees the layer. */
    SPRY_LAYER_FAILED,
} SpryLayerState;

/* What a read has found. */
typedef struct {
    size_t len;
    bool ended; /* Only with a `len` of 0: nothing more will come. */
} SpryRead;

typedef struct SpryLayer SpryLayer;

/* Nothing here may block. */
typedef struct {
    const char *negotiation; /* For errors, such as "TLS handshake". */
    /* Goes on as far as the input allows. False if that has ended. */
    bool (*negotiate)(SpryLayer *layer);
    /* With `peek`, the bytes are there again for the next read. */
    SpryRead (*read)(SpryLayer *layer, uint8_t *into, size_t room, bool peek);
    /* Whether it holds input, or its end, which the socket will not announce. */
    bool (*has_input)(const SpryLayer *layer);
    /* Passes them all on, at once. The socket's queue takes any amount, so this fails only for good. */
    bool (*write)(SpryLayer *layer, const uint8_t *data, size_t len);
    /* Optional. Writes its last words, before the FIN. */
    void (*end_output)(SpryLayer *layer);
    void (*free)(SpryLayer *layer);
    /* Optional. Who has logged in, once it is open. */
    const SpryIdentity *(*identity)(const SpryLayer *layer);
    /* Optional. Whether it awaits the rest of something, of which it can pass on nothing yet. */
    bool (*has_partial)(const SpryLayer *layer);
    /* The socket's alone. See spry_layer_wake. */
    void (*wake)(SpryLayer *layer);
} SpryLayerType;

/* Begins each layer's own struct. The channel writes `below`, and the layer the rest. */
struct SpryLayer {
    const SpryLayerType *type;
    SpryLayer *below;
    SpryLayerState state;
    bool is_costly; /* Its next steps of negotiation must wait their turn on the loop. */
    char *failure;  /* Why it has failed. The channel frees it. */
};

static inline SpryRead spry_layer_read(SpryLayer *layer, uint8_t *into, size_t room, bool peek) {
    return layer->type->read(layer, into, room, peek);
}

static inline bool spry_layer_write(SpryLayer *layer, const uint8_t *data, size_t len) {
    return layer->type->write(layer, data, len);
}

/* From a job or a timer: a negotiation has moved on without any input. The channel looks at its layers again. */
static inline void spry_layer_wake(SpryLayer *layer) {
    while (layer->below)
        layer = layer->below;
    layer->type->wake(layer);
}

/* Takes `why`. */
static inline void spry_layer_fail(SpryLayer *layer, char *why) {
    layer->state = SPRY_LAYER_FAILED;
    layer->failure = why;
}

/* Makes the layer of each new connection, on that connection's loop. */
typedef struct {
    SpryLayer *(*make)(void *data);
    void *data;
} SpryLayerMaker;

#endif
