/* The bytes that follow a SASL login. They go in pieces, each after its length in four bytes, and wrapped if the
 * login has agreed on a protection. A piece's bounds mean nothing to the messages. */
#ifndef SPRY_NET_LAYER_SASL_FRAMES_H
#define SPRY_NET_LAYER_SASL_FRAMES_H

#include "net/layer/layer.h"
#include "net/layer/lengths.h"
#include "net/login/dialogue.h"

/* It holds memory only for bytes that have to wait. */
typedef struct {
    SpryLayer layer;
    SpryDialogue *dialogue;
    size_t max_message;
    SpryBuffer inbox;    /* Read from below. */
    SpryLengths lengths; /* Without protection. */
    /* With it: what has been unwrapped, and how much of that has been passed on. */
    SpryBuffer plain;
    size_t taken;
} SprySaslFrames;

static inline uint32_t spry_sasl_length(const uint8_t *bytes) {
    uint32_t length;
    memcpy(&length, bytes, sizeof length);
    return GUINT32_FROM_BE(length);
}

/* Reads at most `room` bytes into the inbox. False if the input has ended, or memory has run out. */
bool spry_sasl_fill_inbox(SprySaslFrames *frames, size_t room);
void spry_sasl_drop_from_inbox(SprySaslFrames *frames, size_t len);

/* For a SpryLayerType. It cannot peek. */
SpryRead spry_sasl_read(SpryLayer *layer, uint8_t *into, size_t room, bool peek);
bool spry_sasl_has_input(const SpryLayer *layer);
bool spry_sasl_has_partial(const SpryLayer *layer);
bool spry_sasl_write(SpryLayer *layer, const uint8_t *data, size_t len);

#endif
