/* A link's oneways: when each has succeeded, and what the link then owes it. */
#include "base/log.h"
#include "client/link/link.h"
#include "client/process/shutdown.h"

#define PROBE_WAIT (250 * SPRY_MS)

void spry_link_confirm_oneways(SpryLink *link, uint64_t end) {
    if (link->undelivered_end && end > link->undelivered_end) {
        link->undelivered_end = 0;
        spry_delivery_end(true);
    }
    if (end <= link->oneways_end)
        return;
    link->oneways_end = 0;
    if (link->backend->pinned == link)
        link->backend->pinned = NULL;
}

/* Otherwise arranges an update for when it has. */
static bool has_come(SpryLink *link, SpryTime time) {
    if (link->backend->client->loop->now < time)
        spry_timer_set_by(&link->timer, time);
    return link->backend->client->loop->now >= time;
}

/* A server that sends no tickets shows its consent only by not refusing. */
static bool is_accepted(SpryLink *link) {
    if (link->verdict == SPRY_VERDICT_PENDING && spry_channel_can_deliver(link->channel)
        && has_come(link, link->opened_at + SPRY_PROBATION + 2 * link->backend->turns.dial_time))
        link->verdict = SPRY_VERDICT_NOT_DUE;
    return link->verdict == SPRY_VERDICT_NOT_DUE && !spry_channel_status(link->channel)->error && !link->failure;
}

/* Responses come in order, so any success, also one for this request, shows that the server has taken the oneway. */
static void probe(SpryLink *link) {
    g_autofree char *request = g_strconcat("OPTIONS", strchr(link->backend->http_start, ' '), "\r\n", NULL);
    spry_channel_write(link->channel, &(SpryBuffer){ .data = (uint8_t *)request, .len = strlen(request) });
    link->was_probed = true;
    spry_link_retire(link);
}

/* A response with no length ends with the connection, which may be when the handler has returned. Only that to a probe
 * is worth the wait, for its headers. */
static void await_response(SpryLink *link, SpryRequest *oneway) {
    SpryResponseHead head = spry_scanner_response_head(spry_channel_scanner(link->channel));
    if (!spry_channel_can_deliver(link->channel) ? !link->failure : head.ends_with_input && !link->was_probed)
        spry_link_excuse(oneway);
    else if (link->backend->oneway_manner == SPRY_ONEWAYS_UNKNOWN && !head.status && !link->was_probed
             && spry_channel_can_deliver(link->channel) && has_come(link, oneway->since + PROBE_WAIT))
        probe(link);
}

static void succeed_unheard(SpryLink *link, SpryRequest *oneway) {
    if (!link->undelivered_end)
        spry_delivery_begin();
    link->undelivered_end = oneway->ends_at;
    link->unawaited++;
    spry_link_take_off(oneway);
    if (spry_link_is_working(link) && link->backend->client->loop->now >= link->opened_at + SPRY_PROBATION)
        spry_backend_on_oneway(link->backend);
    spry_request_complete(oneway, NULL);
}

void spry_link_settle_oneways(SpryLink *link) {
    if (spry_link_is_http(link) && (link->was_probed || link->backend->oneway_manner != SPRY_ONEWAYS_UNACKNOWLEDGED)) {
        await_response(link, link->oneways.head->data);
        return;
    }
    for (SpryRequest *oneway; (oneway = g_queue_peek_head(&link->oneways))
                              && oneway->ends_at <= spry_channel_status(link->channel)->sent && is_accepted(link);)
        succeed_unheard(link, oneway);
}

/* The FIN counts as a byte. */
static SpryLingerPeer look_at_peer(const SpryLink *link) {
    const SpryChannel *channel = link->channel;
    uint64_t written =
        spry_channel_status(channel)->sent + (spry_channel_status(channel)->output != SPRY_OUTPUT_ENDING);
    uint64_t acknowledged = written - MIN(spry_channel_unacknowledged(channel), written);
    return (SpryLingerPeer){
        .acknowledged = acknowledged,
        .has_all = acknowledged >= link->undelivered_end || !spry_channel_output_is_at_risk(channel),
        .has_closed = spry_channel_status(channel)->input == SPRY_INPUT_ENDED,
        .heard_at = spry_channel_status(channel)->read_at,
    };
}

bool spry_link_lingers(SpryLink *link) {
    if (!link->undelivered_end)
        return false;
    const SpryChannel *channel = link->channel;
    SpryLingerPeer peer = look_at_peer(link);
    bool is_over = link->backend->client->cancelled || spry_channel_has_failed(channel);
    SpryTime again_at = is_over ? 0 : spry_linger_review(&link->linger, peer, link->backend->client->loop->now);
    spry_timer_set(&link->timer, again_at ? again_at : SPRY_NEVER);
    if (again_at)
        return true;
    if (!peer.has_all && !link->backend->client->is_ending)
        spry_warn("the connection to %s ended before the server had all its oneways", link->backend->address.data);
    spry_delivery_end(peer.has_all);
    return false;
}
