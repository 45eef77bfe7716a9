/* A link's oneways: when each has succeeded, and what the link then owes it. */
#include "base/log.h"
#include "client/drain.h"
#include "client/link.h"
#include "net/socket/socket.h"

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
    if (link->stream.loop->now < time)
        spry_timer_set_by(&link->timer, time);
    return link->stream.loop->now >= time;
}

/* A server that sends no tickets shows its consent only by not refusing. */
static bool is_accepted(SpryLink *link) {
    if (link->verdict == SPRY_VERDICT_PENDING && !link->stream.in.stopped
        && has_come(link, link->opened_at + SPRY_PROBATION + 2 * link->backend->turns.dial_time))
        link->verdict = SPRY_VERDICT_NOT_DUE;
    return link->verdict == SPRY_VERDICT_NOT_DUE && !link->stream.error && !link->failure;
}

/* Responses come in order, so any success, also one for this request, shows that the server has taken the oneway. */
static void probe(SpryLink *link) {
    g_autofree char *request = g_strconcat("OPTIONS", strchr(link->backend->http_start, ' '), "\r\n", NULL);
    spry_stream_write(&link->stream, &(SpryBuffer){ .data = (uint8_t *)request, .len = strlen(request) });
    link->was_probed = true;
    spry_link_retire(link);
}

/* A response with no length ends with the connection, which may be when the handler has returned. Only that to a probe
 * is worth the wait, for its headers. */
static void await_response(SpryLink *link, SpryRequest *oneway) {
    SpryResponseHead head = spry_scanner_response_head(&link->stream.in.scanner);
    if (link->stream.in.stopped ? !link->failure : head.ends_with_input && !link->was_probed)
        spry_link_excuse(oneway);
    else if (link->backend->oneway_manner == SPRY_ONEWAYS_UNKNOWN && !head.status && !link->was_probed
             && !link->stream.in.stopped && has_come(link, oneway->since + PROBE_WAIT))
        probe(link);
}

static void succeed_unheard(SpryLink *link, SpryRequest *oneway) {
    if (!link->undelivered_end)
        spry_delivery_begin();
    link->undelivered_end = oneway->ends_at;
    link->unawaited++;
    spry_link_take_off(oneway);
    if (spry_link_is_working(link) && link->stream.loop->now >= link->opened_at + SPRY_PROBATION)
        spry_backend_on_oneway(link->backend);
    spry_request_complete(oneway, NULL);
}

void spry_link_settle_oneways(SpryLink *link) {
    if (spry_link_is_http(link) && (link->was_probed || link->backend->oneway_manner != SPRY_ONEWAYS_UNACKNOWLEDGED)) {
        await_response(link, link->oneways.head->data);
        return;
    }
    for (SpryRequest *oneway;
         (oneway = g_queue_peek_head(&link->oneways)) && oneway->ends_at <= link->stream.out.sent && is_accepted(link);)
        succeed_unheard(link, oneway);
}

/* The FIN counts as a byte. */
static SpryLingerPeer look_at_peer(const SpryLink *link) {
    const SpryStream *stream = &link->stream;
    uint64_t written = stream->out.sent + !stream->out.ending;
    uint64_t acknowledged = written - MIN(spry_stream_unacknowledged(stream), written);
    return (SpryLingerPeer){
        .acknowledged = acknowledged,
        .has_all = acknowledged >= link->undelivered_end || !spry_stream_output_is_at_risk(stream),
        .has_closed = stream->in.ended,
        .heard_at = stream->in.read_at,
    };
}

bool spry_link_lingers(SpryLink *link) {
    if (!link->undelivered_end)
        return false;
    const SpryStream *stream = &link->stream;
    SpryLingerPeer peer = look_at_peer(link);
    bool is_over = link->backend->client->cancelled || stream->error || spry_socket_error(stream->fd);
    SpryTime again_at = is_over ? 0 : spry_linger_review(&link->linger, peer, stream->loop->now);
    spry_timer_set(&link->timer, again_at ? again_at : SPRY_NEVER);
    if (again_at)
        return true;
    if (!peer.has_all && !link->backend->client->is_ending)
        spry_warn("the connection to %s ended before the server had all its oneways", link->backend->address.data);
    spry_delivery_end(peer.has_all);
    return false;
}
