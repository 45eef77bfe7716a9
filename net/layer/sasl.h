/* A SASL login as a layer, by Apache's thrift-sasl-spec.txt and its Java library. It is the highest. */
#ifndef SPRY_NET_LAYER_SASL_H
#define SPRY_NET_LAYER_SASL_H

#include "net/layer/layer.h"
#include "net/login/dialogue.h"

#include <spry/pool.h>

extern const SpryLayerType spry_sasl_layer_type;

/* A peer that starts no SASL goes on without the layer, and so without an identity. Borrows `accounts` and `pool`. */
SpryLayer *spry_sasl_server_layer_new(const SpryAccounts *accounts, SpryPool *pool, size_t max_message);

/* Embedded in what gives a client's layer its credentials. */
typedef struct SprySaslOwner SprySaslOwner;
struct SprySaslOwner {
    /* The layers below are open. In a later job the owner calls `begin` or `give_up` below. */
    void (*start)(SprySaslOwner *owner);
    /* Comes once, perhaps without that: with NULL if the login has succeeded, and at the latest when the layer is
     * freed. */
    void (*end)(SprySaslOwner *owner, const GError *error);
    /* The server has closed the connection without a word. Says whether that is a refusal. */
    bool (*judge_hang_up)(SprySaslOwner *owner, bool had_token);
};

SpryLayer *spry_sasl_client_layer_new(SprySaslOwner *owner, size_t max_message);
/* Optional. Names the mechanism ahead of the first token. */
void spry_sasl_layer_announce(SpryLayer *layer, SpryMechanism mechanism);
/* Takes `dialogue`. Borrows `secret`, which may be NULL, until `end`, to keep it out of the server's words. */
void spry_sasl_layer_begin(SpryLayer *layer, SpryDialogue *dialogue, const char *secret);
void spry_sasl_layer_give_up(SpryLayer *layer, const GError *error);

#endif
