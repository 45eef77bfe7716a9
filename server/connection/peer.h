/* What the parts of a connection share: who is at the other end, the channel, and the ways to ask for an update. On the
 * shard's loop. */
#ifndef SPRY_SERVER_CONNECTION_PEER_H
#define SPRY_SERVER_CONNECTION_PEER_H

#include "net/channel/channel.h"
#include "net/socket/socket.h"
#include "server/connection/shard.h"

typedef struct {
    SpryCaller caller;
    SpryShard *shard;
    SpryChannel *channel;
    SpryJob update;
    SpryTimer timer; /* One serves all its deadlines. */
    SpryAddressText address;
    bool is_on_loopback; /* Its listener is. */
} SpryPeer;

static inline const SpryChannelStatus *spry_peer_status(const SpryPeer *peer) {
    return spry_channel_status(peer->channel);
}

static inline SpryTime spry_peer_now(const SpryPeer *peer) {
    return peer->caller.loop->now;
}

static inline void spry_peer_schedule(SpryPeer *peer) {
    spry_loop_defer(peer->caller.loop, &peer->update);
}

/* Says whether `deadline` has passed. If not, the connection will be updated when it does. */
static inline bool spry_peer_has_reached(SpryPeer *peer, SpryTime deadline) {
    if (deadline <= spry_peer_now(peer))
        return true;
    spry_timer_set_by(&peer->timer, deadline);
    return false;
}

/* Takes no more requests, says why in the log, and closes once the earlier ones are answered. */
static inline void spry_peer_give_up(SpryPeer *peer, const char *why) {
    spry_warn_limited(&peer->shard->commons->peer_log, "closing the connection from %s: %s", peer->address.text, why);
    spry_channel_stop_input(peer->channel);
}

#endif
