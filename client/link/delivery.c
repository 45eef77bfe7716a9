#include "client/link/delivery.h"

#include "base/log.h"

void spry_delivery_on_send(SpryDelivery *delivery, uint64_t end) {
    delivery->sent_end = end;
}

void spry_delivery_on_success(SpryDelivery *delivery, uint64_t end) {
    if (!delivery->owed_end)
        spry_deliveries_enter();
    delivery->owed_end = end;
}

static uint64_t oneway_end_of(const GList *place) {
    return ((const SpryFollower *)place->data)->oneway_end;
}

void spry_delivery_add_follower(SpryDelivery *delivery, SpryFollower *follower, uint64_t oneway_end) {
    GList *before = delivery->followers.tail;
    while (before && oneway_end_of(before) > oneway_end)
        before = before->prev;
    follower->line = &delivery->followers;
    follower->place = (GList){ .data = follower };
    follower->oneway_end = oneway_end;
    g_queue_insert_after_link(follower->line, before, &follower->place);
}

static void resume_first(SpryDelivery *delivery, bool has_run) {
    SpryFollower *follower = delivery->followers.head->data;
    spry_follower_leave(follower);
    follower->resume(follower, has_run ? follower->server : NULL);
}

void spry_delivery_dismiss_followers(SpryDelivery *delivery) {
    while (delivery->followers.head)
        resume_first(delivery, false);
}

/* The server has read all that came before the call. */
void spry_delivery_on_reply(SpryDelivery *delivery, uint64_t end) {
    delivery->run_end = MAX(delivery->run_end, end);
    while (delivery->followers.head && oneway_end_of(delivery->followers.head) < end)
        resume_first(delivery, true);
    if (delivery->owed_end && end > delivery->owed_end) {
        delivery->owed_end = 0;
        spry_deliveries_leave(true);
    }
    if (end > delivery->sent_end)
        delivery->sent_end = 0;
}

/* The FIN counts as a byte. Under zlib the kernel counts fewer bytes than the channel, so only all of them will do. */
static SpryLingerPeer look_at_peer(const SpryDelivery *delivery, const SpryChannel *channel) {
    const SpryChannelStatus *status = spry_channel_status(channel);
    uint64_t written = status->sent + (status->output != SPRY_OUTPUT_ENDING);
    uint64_t acknowledged = written - MIN(spry_channel_unacknowledged(channel), written);
    return (SpryLingerPeer){
        .acknowledged = acknowledged,
        .has_all = (acknowledged >= delivery->owed_end && !spry_channel_scanner(channel)->zlib)
                   || !spry_channel_output_is_at_risk(channel),
        .has_closed = status->input == SPRY_INPUT_ENDED,
        .heard_at = status->read_at,
    };
}

SpryTime spry_delivery_review(SpryDelivery *delivery, const SpryChannel *channel, const SpryLinkContext *context,
                              const char *server) {
    SpryLingerPeer peer = look_at_peer(delivery, channel);
    bool is_over = context->phase == SPRY_CLIENT_ABORTING || spry_channel_has_failed(channel);
    SpryTime again_at = is_over ? 0 : spry_linger_review(&delivery->linger, peer, context->loop->now);
    if (again_at)
        return again_at;
    if (!peer.has_all && context->phase == SPRY_CLIENT_RUNNING) /* A shutdown reports it otherwise. */
        spry_warn("the connection to %s ended before the server had all its oneways", server);
    spry_deliveries_leave(peer.has_all);
    return 0;
}
