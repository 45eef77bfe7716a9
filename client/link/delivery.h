/* What a link owes its oneways. One succeeds when the kernel has it, so the link must then see to it that it arrives,
 * and a shutdown waits for that. */
#ifndef SPRY_CLIENT_LINK_DELIVERY_H
#define SPRY_CLIENT_LINK_DELIVERY_H

#include "client/link/context.h"
#include "client/policy/linger.h"
#include "net/channel/channel.h"

/* A call that waits, unsent, until a oneway is known to have run. */
typedef struct SpryFollower SpryFollower;
struct SpryFollower {
    GQueue *line; /* NULL while it does not. */
    GList place;
    uint64_t oneway_end;
    const void *server;
    /* Gets that if it has run the oneway, and NULL if nothing is known after all. */
    void (*resume)(SpryFollower *follower, const void *server);
};

static inline void spry_follower_leave(SpryFollower *follower) {
    g_queue_unlink(g_steal_pointer(&follower->line), &follower->place);
}

/* It starts as all zero. The first two ends are offsets in the link's output, and 0 once a later call has its reply. */
typedef struct {
    uint64_t sent_end; /* Of the last oneway, which the server may not have run yet. */
    uint64_t owed_end; /* Of the last that has succeeded without a word from the server. */
    uint64_t run_end;  /* The oneways that end before this have run. */
    GQueue followers;  /* In the order of their oneways. */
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

/* Its `server` and `resume` are set, and a call that was sent after that oneway awaits its reply. */
void spry_delivery_add_follower(SpryDelivery *delivery, SpryFollower *follower, uint64_t oneway_end);
/* For when such a reply may never come. */
void spry_delivery_dismiss_followers(SpryDelivery *delivery);

/* For a link that owes a delivery and has ended its output. Returns when to look again, or 0 if it may close. */
SpryTime spry_delivery_review(SpryDelivery *delivery, const SpryChannel *channel, const SpryLinkContext *context,
                              const char *server);

#endif
