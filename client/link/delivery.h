/* What a link owes its oneways. One succeeds when the kernel has it, so the link must then see to it that it arrives,
 * and a shutdown waits for that. */
#ifndef SPRY_CLIENT_LINK_DELIVERY_H
#define SPRY_CLIENT_LINK_DELIVERY_H

#include "client/link/context.h"
#include "client/policy/linger.h"
#include "net/channel/channel.h"

/* It starts as all zero. The ends are offsets in the link's output, and 0 once a later call has its reply. */
typedef struct {
    uint64_t sent_end; /* Of the last oneway, which the server may not have run yet. */
    uint64_t owed_end; /* Of the last that has succeeded without a word from the server. */
    SpryLinger linger;
} SpryDelivery;

static inline bool spry_delivery_is_unconfirmed(const SpryDelivery *delivery) {
    return delivery->sent_end != 0;
}

static inline bool spry_delivery_is_owed(const SpryDelivery *delivery) {
    return delivery->owed_end != 0;
}

/* Each takes where a message ends: a oneway that is sent, one that has succeeded, and a call that has its reply. */
void spry_delivery_on_send(SpryDelivery *delivery, uint64_t end);
void spry_delivery_on_success(SpryDelivery *delivery, uint64_t end);
void spry_delivery_on_reply(SpryDelivery *delivery, uint64_t end);

/* For a link that owes a delivery and has ended its output. Returns when to look again, or 0 if it may close. */
SpryTime spry_delivery_review(SpryDelivery *delivery, const SpryChannel *channel, const SpryLinkContext *context,
                              const char *server);

#endif
