#include "server/connection/departure.h"

#include "pool/calls.h"

#define POLL (20 * SPRY_MS)          /* For a connection that is not being read. */
#define SHORTEST_WAIT (20 * SPRY_MS) /* A close that follows the request more closely is no timeout. */

static void teach_pool(const SpryDispatcher *dispatcher) {
    const SpryReplies *replies = &dispatcher->replies;
    const SpryRoute *route = dispatcher->last_called ? dispatcher->last_called->route : NULL;
    SpryTime age = replies->longest_wait;
    unsigned unanswered = 0;
    for (const SpryCall *call = replies->first; call; call = call->place.next) {
        if (spry_call_is_oneway(call) || !call->question.route)
            continue;
        age = spry_peer_now(&replies->peer) - call->question.limits.read_at;
        route = call->question.route;
        unanswered++;
    }
    if (route && route->pool && age >= SHORTEST_WAIT)
        spry_pool_note_departure(route->pool, &route->load->share, &replies->peer.caller.host, age, unanswered);
}

static bool has_backlogged_call(const SpryReplies *replies) {
    for (const SpryCall *call = replies->first; call; call = call->place.next)
        if (call->place.is_busy && !spry_call_is_oneway(call) && !spry_call_is(call, SPRY_CALL_STARTED)
            && call->work.ticket.is_backlogged)
            return true;
    return false;
}

/* The socket is asked only now and then, and after a close ever more rarely. */
static SpryRemoteState look_at_socket(SpryDeparture *departure, SpryPeer *peer, bool is_worth_asking) {
    const SpryChannelStatus *status = spry_peer_status(peer);
    SpryTime now = spry_peer_now(peer);
    if (status->output == SPRY_OUTPUT_BROKEN)
        return SPRY_REMOTE_GONE;
    SpryRemoteState known = status->input == SPRY_INPUT_ENDED ? SPRY_REMOTE_HALF_CLOSED : SPRY_REMOTE_OPEN;
    if (!is_worth_asking || !spry_peer_has_reached(peer, departure->look_at))
        return known;
    departure->look_at = now + (departure->since ? CLAMP(now - departure->since, SPRY_MS, SPRY_SECOND) : POLL);
    spry_timer_set_by(&peer->timer, departure->look_at);
    return spry_channel_poll_remote(peer->channel);
}

void spry_departure_look(SpryDeparture *departure, SpryDispatcher *dispatcher) {
    SpryReplies *replies = &dispatcher->replies;
    SpryPeer *peer = &replies->peer;
    bool is_adaptive = !peer->caller.config->settings.no_adaptive;
    SpryRemoteState remote = look_at_socket(departure, peer, replies->first && replies->first != replies->oneway);
    if (remote != SPRY_REMOTE_OPEN && departure->state == SPRY_CALLER_IS_THERE) {
        *departure = (SpryDeparture){ SPRY_CALLER_HAS_CLOSED, .since = spry_peer_now(peer) };
        peer->caller.has_left = true;
        if (is_adaptive)
            teach_pool(dispatcher);
    }
    if (!is_adaptive || !replies->busy || departure->state == SPRY_CALLER_IS_THERE)
        return;

    spry_shard_flush(peer->shard);
    if (remote != SPRY_REMOTE_GONE && departure->state == SPRY_CALLER_HAS_CLOSED && has_backlogged_call(replies)
        && spry_channel_probe(peer->channel)) {
        departure->state = SPRY_CALLER_IS_PROBED;
        departure->look_at = 0;
        remote = look_at_socket(departure, peer, true);
    }
    if (remote == SPRY_REMOTE_GONE)
        departure->state = SPRY_CALLER_IS_GONE;
    if (departure->state == SPRY_CALLER_IS_GONE)
        spry_replies_drop_queued(replies);
}
