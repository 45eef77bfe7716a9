#include "server/connection/closing.h"

#define LINGER_POLL (10 * SPRY_MS)

static bool has_ended_output(const SpryChannelStatus *status) {
    return status->output == SPRY_OUTPUT_ENDING || status->output == SPRY_OUTPUT_ENDED;
}

/* Closing a socket that has unread input resets it, which destroys what the peer has not received yet. So after FIN
 * the input is discarded until the peer has everything, or closes. */
void spry_close_if_done(SpryReplies *replies) {
    SpryChannel *channel = replies->peer.channel;
    const SpryChannelStatus *status = spry_channel_status(channel);
    if (status->output != SPRY_OUTPUT_BROKEN && (replies->first || status->unsent))
        return;
    if (status->output != SPRY_OUTPUT_BROKEN && status->input != SPRY_INPUT_ENDED) {
        spry_channel_end_output(channel);
        if (spry_channel_output_is_at_risk(channel))
            return;
    }
    spry_channel_close(channel);
}

static bool is_idle(const SpryReplies *replies) {
    return !spry_has_work(replies) && !spry_channel_unread(replies->peer.channel);
}

/* The kernel reports room only once much of its buffer is free, so a slow reader is told from a dead one by looking at
 * what it has acknowledged. */
static bool reader_has_stalled(SpryStalls *stalls, SpryPeer *peer, uint32_t timeout_ms) {
    const SpryChannelStatus *status = spry_peer_status(peer);
    bool is_waiting = status->unsent || (has_ended_output(status) && spry_channel_output_is_at_risk(peer->channel));
    if (SPRY_LIKELY(!is_waiting && !stalls->awaits_reader) && !has_ended_output(status))
        return false;
    uint64_t taken = is_waiting ? status->sent - spry_channel_unacknowledged(peer->channel) : 0;
    SpryTime now = spry_peer_now(peer);
    if (is_waiting || !spry_channel_can_deliver(peer->channel))
        spry_timer_set_by(&peer->timer, now + (has_ended_output(status) ? LINGER_POLL : timeout_ms * SPRY_MS / 4));
    return spry_peer_has_reached(peer, spry_reader_deadline(stalls, is_waiting, taken, timeout_ms, now));
}

static bool sender_has_stalled(SpryStalls *stalls, SpryPeer *peer, uint32_t timeout_ms) {
    const SpryChannelStatus *status = spry_peer_status(peer);
    return status->partial_since && !status->in_line_since
           && spry_peer_has_reached(peer,
                                    spry_sender_deadline(stalls, status->partial_since, status->read_at, timeout_ms));
}

static bool has_idled(const SpryStalls *stalls, SpryReplies *replies, uint32_t timeout_ms) {
    return timeout_ms != SPRY_UNLIMITED && !replies->first && !spry_peer_status(&replies->peer)->partial_since
           && spry_peer_has_reached(&replies->peer, spry_after(MAX(replies->active_at, stalls->taken_at), timeout_ms))
           && is_idle(replies);
}

static SpryTraffic look_at_traffic(const SpryClosing *closing, const SpryDispatcher *dispatcher) {
    const SpryReplies *replies = &dispatcher->replies;
    const SpryChannel *channel = replies->peer.channel;
    const SpryChannelStatus *status = spry_channel_status(channel);
    const SpryCall *first = replies->first;
    bool has_more = spry_channel_unread(channel) || status->in_line_since
                    || (spry_channel_is_paused(channel) && status->held_input);
    bool may_hold_output = first && (first != replies->oneway || spry_is_acknowledged(&first->question));
    return (SpryTraffic){
        .owes_answers = may_hold_output || (has_more && status->delivered < dispatcher->serve_until),
        .has_input = first || has_more,
        .is_behind_on_oneways = dispatcher->sent_oneway_last && (has_more || status->partial_since),
        .is_sending_last_request =
            (has_more || status->partial_since) && spry_channel_scanner(channel)->transport == SPRY_TRANSPORT_HTTP,
        .has_unsent = status->unsent,
        .output_is_at_risk = has_ended_output(status) && spry_channel_output_is_at_risk(channel),
        .active_at = MAX(MAX(replies->active_at, status->read_at), closing->stalls.taken_at),
        .replied_at = replies->replied_at,
    };
}

/* A peer that has closed answers any byte with a reset, which destroys the oneways that it has yet to send. So for one
 * that is behind, not even TLS says goodbye. */
static void follow_farewell(SpryClosing *closing, SpryDispatcher *dispatcher) {
    SpryPeer *peer = &dispatcher->replies.peer;
    SpryTraffic traffic = look_at_traffic(closing, dispatcher);
    spry_timer_set_by(&peer->timer, spry_farewell_advance(&closing->farewell, &traffic, spry_peer_now(peer)));
    if (closing->farewell.stage >= SPRY_FAREWELL_OUTPUT_ENDED && spry_peer_status(peer)->output == SPRY_OUTPUT_OPEN) {
        (traffic.is_behind_on_oneways ? spry_channel_cut_output : spry_channel_end_output)(peer->channel);
        spry_peer_schedule(peer);
    }
    if (closing->farewell.stage == SPRY_FAREWELL_INPUT_ENDED)
        spry_channel_end_input(peer->channel);
}

static void drop_stalled(SpryPeer *peer, const char *why) {
    spry_count(&peer->shard->tally->dropped_stalled, 1);
    spry_peer_give_up(peer, why);
    spry_peer_schedule(peer);
}

void spry_closing_watch(SpryClosing *closing, SpryDispatcher *dispatcher) {
    SpryPeer *peer = &dispatcher->replies.peer;
    const SpryServerOptions *settings = &peer->caller.config->settings;
    if (spry_peer_status(peer)->state == SPRY_CHANNEL_CLOSED)
        return;

    if (reader_has_stalled(&closing->stalls, peer, settings->read_timeout_ms)) {
        drop_stalled(peer, "it took none of its replies within the read timeout");
        spry_channel_close(peer->channel);
    } else if (sender_has_stalled(&closing->stalls, peer, settings->read_timeout_ms)) {
        const char *negotiation = spry_channel_negotiation(peer->channel);
        g_autofree char *why =
            negotiation ? g_strdup_printf("its %s did not finish within the read timeout", negotiation) : NULL;
        drop_stalled(peer, why ? why : "a message did not arrive in full within the read timeout");
    } else if (!spry_channel_can_deliver(peer->channel)) {
        /* It closes once its replies have left. */
    } else if (SPRY_UNLIKELY(closing->farewell.stage != SPRY_FAREWELL_NOT_BEGUN)) {
        follow_farewell(closing, dispatcher);
    } else if (has_idled(&closing->stalls, &dispatcher->replies, settings->idle_timeout_ms)) {
        spry_count(&peer->shard->tally->dropped_idle, 1);
        spry_farewell_begin(&closing->farewell, SPRY_FAREWELL_FOR_IDLING, spry_peer_now(peer));
        spry_peer_schedule(peer);
    }
}

/* Requests that wait behind a cap are refused, as far as the peer takes the refusals. */
static void abandon(SpryDispatcher *dispatcher) {
    SpryReplies *replies = &dispatcher->replies;
    SpryChannel *channel = replies->peer.channel;
    SpryAbandoned abandoned = {
        .unsent = spry_channel_status(channel)->unsent > 0,
        .unread = dispatcher->sent_oneway_last && spry_channel_unread(channel),
    };
    abandoned.calls = spry_replies_abandon(replies);
    for (spry_replies_send(replies); spry_channel_is_paused(channel) && !spry_channel_status(channel)->unsent;
         spry_replies_send(replies))
        spry_channel_resume(channel);
    spry_channel_close(channel);
    spry_ledger_note_abandoned(&replies->peer.shard->commons->ledger, abandoned);
}

void spry_closing_follow_drain(SpryClosing *closing, SpryDispatcher *dispatcher) {
    SpryPeer *peer = &dispatcher->replies.peer;
    spry_dispatcher_close(dispatcher);
    spry_farewell_begin(&closing->farewell, SPRY_FAREWELL_FOR_DRAIN, spry_peer_now(peer));
    if (peer->shard->stage == SPRY_SHARD_ABANDONING)
        abandon(dispatcher);
}

/* A farewell takes time, and is worth it only to a peer that would not notice a loss. */
bool spry_closing_evict(SpryClosing *closing, SpryDispatcher *dispatcher) {
    SpryPeer *peer = &dispatcher->replies.peer;
    if (!is_idle(&dispatcher->replies) || spry_channel_output_is_at_risk(peer->channel))
        return false;
    spry_count(&peer->shard->tally->dropped_idle, 1);
    spry_warn_limited(&peer->shard->commons->peer_log,
                      "closing the idle connection from %s: descriptors are running short; raise ulimit -n",
                      peer->address.text);
    if (dispatcher->has_sent_oneways)
        spry_farewell_begin(&closing->farewell, SPRY_FAREWELL_FOR_DESCRIPTOR, spry_peer_now(peer));
    else
        spry_channel_close(peer->channel);
    return true;
}
