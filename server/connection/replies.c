#include "server/connection/replies.h"

#include "pool/calls.h"
#include "server/call/sample.h"
#include "server/call/trace.h"
#include "server/connection/logbook.h"
#include "wire/frame/http_write.h"

#include <errno.h>

#define OUT_OF_MEMORY "memory has run out"

static SpryReplies *replies_of(const SpryCall *call) {
    return SPRY_CONTAINER_OF(call->caller, SpryReplies, peer.caller);
}

void spry_replies_init(SpryReplies *replies) {
    replies->end = &replies->first;
    replies->active_at = spry_peer_now(&replies->peer);
    replies->next_expiry = SPRY_NEVER;
}

static void free_call(SpryReplies *replies, SpryCall *call) {
    *(call->place.detached ? &replies->detached_bytes : &replies->bytes) -= call->place.charged;
    spry_shard_free_call(replies->peer.shard, call);
}

static void end_busy(SpryReplies *replies, SpryCall *call) {
    replies->busy -= call->place.is_busy;
    call->place.is_busy = false;
}

/* A call that is not busy counts with its own size, since no cap on their number bounds those. */
static void charge(SpryReplies *replies, SpryCall *call, size_t size) {
    size += call->place.is_busy ? 0 : sizeof *call;
    replies->bytes += size - call->place.charged;
    call->place.charged = size;
}

/* Its reply may have to wait for earlier ones, and its arguments need not. */
static void take_back(SpryJob *back) {
    SpryCall *call = SPRY_CONTAINER_OF(back, SpryCall, place.back);
    SpryReplies *replies = replies_of(call);
    SpryShard *shard = replies->peer.shard;
    spry_peer_schedule(&replies->peer);
    if (call->started_at) {
        spry_call_count_times(call, shard->tally);
    } else {
        call->returned_at = spry_peer_now(&replies->peer);
        spry_call_unlist(call);
    }
    spry_call_drop_arguments(call);
    if (SPRY_UNLIKELY(replies->awaited == call))
        replies->awaited = replies->oneway = NULL;
    if (SPRY_UNLIKELY(call->place.detached)) {
        spry_ledger_remove_detached(&shard->commons->ledger, call->place.detached);
        free_call(replies, call);
        return;
    }
    end_busy(replies, call);
    charge(replies, call, spry_answer_len(&call->answer));
    call->place.is_out = false;
}

static void on_news(SpryJob *job) {
    SpryCall *call = SPRY_CONTAINER_OF(job, SpryCall, place.news);
    SpryReplies *replies = replies_of(call);
    spry_peer_schedule(&replies->peer);
    if (spry_call_is_oneway(call))
        return;
    if (replies->awaited == call)
        replies->awaited = NULL;
    if (call->place.is_busy) {
        end_busy(replies, call);
        charge(replies, call, call->place.charged);
    }
}

static inline SpryCall *new_call(SpryReplies *replies, const SpryQuestion *question) {
    SpryCall *call = spry_shard_new_call(replies->peer.shard, &replies->peer.caller);
    if (SPRY_UNLIKELY(!call)) {
        spry_peer_give_up(&replies->peer, OUT_OF_MEMORY);
        return NULL;
    }
    call->question = *question;
    call->place.back.run = take_back;
    call->place.news.run = on_news;
    return call;
}

static SpryCall *append(SpryReplies *replies, const SpryQuestion *question) {
    SpryCall *call = new_call(replies, question);
    if (call) {
        *replies->end = call;
        replies->end = &call->place.next;
        replies->active_at = spry_peer_now(&replies->peer);
    }
    return call;
}

SpryCall *spry_replies_add(SpryReplies *replies, const SpryQuestion *question) {
    SpryCall *call = append(replies, question);
    if (call) {
        call->place.tally = spry_tally_open(replies->peer.shard->tally, question->route);
        if (SPRY_UNLIKELY(!call->place.tally))
            spry_logbook_keep_name(call);
    }
    replies->is_in_any_order |= question->envelope.any_order;
    return call;
}

SpryBuffer *spry_replies_add_notice(SpryReplies *replies) {
    SpryCall *notice = append(replies, &(SpryQuestion){ .limits.is_oneway = true }); /* It may stay empty. */
    if (notice)
        charge(replies, notice, 0);
    return notice ? &notice->answer.bytes : NULL;
}

/* A oneway's time counts from a start that the loop does not hear of. */
static void watch_time(SpryReplies *replies, const SpryCall *call) {
    const SpryTimeLimits *limits = &call->question.limits;
    SpryTime due = spry_call_is(call, SPRY_CALL_STARTED) ? spry_answer_deadline(limits, call->started_at)
                   : limits->is_oneway                   ? spry_answer_deadline(limits, spry_peer_now(&replies->peer))
                                                         : spry_start_deadline(limits);
    replies->next_expiry = MIN(replies->next_expiry, due);
}

/* A caller shows what it will wait for by sending another call after such a wait. */
static void fill_in_ticket(const SpryReplies *replies, SpryCall *call) {
    const SpryTimeLimits *limits = &call->question.limits;
    SpryTicket *ticket = &call->work.ticket;
    ticket->method = &call->question.route->load->share;
    ticket->host = call->caller->config->settings.no_adaptive ? NULL : &call->caller->host;
    ticket->arrived_at = limits->read_at;
    ticket->timeout = call->question.states_timeout ? limits->timeout_ms * SPRY_MS : 0;
    ticket->proven = replies->longest_wait;
    ticket->must_run = limits->is_oneway;
}

void spry_replies_lend(SpryCall *call, size_t size) {
    SpryReplies *replies = replies_of(call);
    call->place.is_out = call->place.is_busy = true;
    replies->busy++;
    charge(replies, call, size);
    fill_in_ticket(replies, call);
    spry_call_list(call, replies->peer.address.text);
    if (SPRY_UNLIKELY(spry_call_is_oneway(call) | call->question.route->is_ordered)) {
        replies->awaited = call;
        replies->oneway = spry_call_is_oneway(call) ? call : NULL;
    }
    if (SPRY_UNLIKELY(spry_can_expire(&call->question.limits)))
        watch_time(replies, call);
    if (!call->question.route->is_inline)
        spry_shard_submit(replies->peer.shard, call, replies->first == call && !replies->oneway);
    else if (spry_call_run_inline(call))
        take_back(&call->place.back);
}

void spry_replies_note_answered(SpryCall *call) {
    take_back(&call->place.back);
}

/* Sending. */

/* A server that is stopping ends an HTTP connection with the last response that it owes there. A balancer then never
 * sends a request that crosses the close. */
static void write_response(SpryPeer *peer, const SpryCall *call, SpryBuffer *response) {
    if (SPRY_UNLIKELY(call->question.envelope.transport == SPRY_TRANSPORT_HTTP) && response->len && !call->place.next
        && peer->shard->commons->ledger.is_stopping && !spry_peer_status(peer)->held_input
        && !spry_channel_unread(peer->channel)) {
        spry_http_mark_last(response);
        spry_channel_stop_input(peer->channel);
    }
    spry_channel_write(peer->channel, response);
}

static void acknowledge(SpryPeer *peer, SpryCall *call) {
    SpryBuffer response = { 0 };
    call->place.is_acknowledged = true;
    if (!spry_frame_seal(&response, &call->question.envelope, (SpryHeaders){ 0 }))
        spry_channel_break_output(peer->channel, ENOMEM);
    write_response(peer, call, &response);
}

static void acknowledge_if_accepted(SpryPeer *peer, SpryCall *call) {
    if (!call->place.is_acknowledged && (call->place.stands_for_accepted || spry_call_is(call, SPRY_CALL_ACCEPTED)))
        acknowledge(peer, call);
}

static void note_reply(SpryReplies *replies, const SpryCall *call) {
    replies->replied_at = spry_peer_now(&replies->peer);
    replies->longest_wait = MAX(replies->longest_wait, replies->replied_at - call->question.limits.read_at);
}

static void send_reply(SpryReplies *replies, SpryCall *call) {
    SpryPeer *peer = &replies->peer;
    if (SPRY_UNLIKELY(peer->caller.config->access_log))
        spry_logbook_write(peer, call);
    if (SPRY_UNLIKELY(spry_call_is_oneway(call)))
        acknowledge_if_accepted(peer, call);
    else
        note_reply(replies, call);

    if (SPRY_UNLIKELY(call->place.is_acknowledged)) {
        /* Its caller has been told all that it waits for. */
    } else if (SPRY_LIKELY(call->answer.bytes.len)) {
        write_response(peer, call, &call->answer.bytes);
        if (SPRY_UNLIKELY(call->answer.loans))
            spry_channel_write_blocks(peer->channel, spry_loans_take_chain(call->answer.loans));
    } else if (!spry_call_is_oneway(call) || spry_is_acknowledged(&call->question)) {
        spry_peer_give_up(peer, OUT_OF_MEMORY); /* The next reply would be taken for this one. */
        spry_channel_close(peer->channel);
    }
    if (call->place.tally)
        spry_tally_close(call->place.tally, call->answer.result, call->answer.overload);
    if (SPRY_UNLIKELY(call->trace))
        spry_call_end_span(call, peer->address.text);
    replies->active_at = spry_peer_now(peer);
    free_call(replies, call);
}

void spry_replies_send(SpryReplies *replies) {
    SpryCall **link = &replies->first;
    for (SpryCall *call; (call = *link) && (!call->place.is_out || replies->is_in_any_order);) {
        if (call->place.is_out || (link != &replies->first && !call->question.envelope.any_order)) {
            link = &call->place.next;
        } else {
            *link = call->place.next;
            send_reply(replies, call);
        }
    }
    if (!*link)
        replies->end = link;
    else if (SPRY_UNLIKELY(replies->first == replies->oneway))
        acknowledge_if_accepted(&replies->peer, replies->oneway);
    spry_channel_flush(replies->peer.channel);
}

/* Giving up on calls that are out. */

/* An ordered service's next handler must not run beside this one, even after a timeout. */
static bool holds_up_next(const SpryCall *call) {
    return call->question.route->is_ordered && !spry_call_is(call, SPRY_CALL_RETURNED);
}

/* Returns the stand-in that takes the call's place, to be given an answer; or NULL, after breaking the connection, if
 * memory has run out. */
static SpryCall *detach(SpryReplies *replies, SpryCall *call) {
    SpryCall *stand_in = new_call(replies, &call->question), **link = &replies->first;
    while (*link != call)
        link = &(*link)->place.next;
    spry_logbook_hand_over(call, stand_in);
    if (stand_in) {
        stand_in->place.tally = call->place.tally;
        stand_in->place.is_acknowledged = call->place.is_acknowledged;
        stand_in->place.stands_for_accepted = spry_call_is(call, SPRY_CALL_ACCEPTED);
        spry_call_share_span(stand_in, call);
        *link = stand_in;
        link = &stand_in->place.next;
    } else {
        spry_count(&call->place.tally->ended[SPRY_RESULT_TIMEOUT], 1);
        spry_channel_break_output(replies->peer.channel, ENOMEM);
    }
    *link = call->place.next;
    if (!call->place.next)
        replies->end = link;

    call->place.detached = spry_ledger_add_detached(&replies->peer.shard->commons->ledger, call);
    end_busy(replies, call);
    charge(replies, call, call->place.charged);
    replies->bytes -= call->place.charged;
    replies->detached_bytes += call->place.charged;
    if (replies->oneway == call)
        replies->oneway = NULL;
    if (replies->awaited == call && !holds_up_next(call))
        replies->awaited = NULL;
    spry_peer_schedule(&replies->peer);
    return stand_in;
}

/* Returns the call to give the error to, or NULL. That is the call itself if its pool gives it back, which frees its
 * place there for a call that still has time. Flush the shard first, or the call may yet join the queue. */
static SpryCall *give_up_on(SpryReplies *replies, SpryCall *call) {
    if (spry_call_is(call, SPRY_CALL_STARTED) || !spry_pool_withdraw_call(call->question.route->pool, &call->work))
        return detach(replies, call);
    spry_histogram_record(&call->place.tally->queue_wait,
                          spry_peer_now(&replies->peer) - call->question.limits.read_at);
    take_back(&call->place.back);
    call->answer.headers = (SpryHeaders){ 0 }; /* A login's, which were in its arena. */
    return call;
}

static void expire(SpryReplies *replies, SpryCall *call) {
    const SpryTimeLimits *limits = &call->question.limits;
    SpryTime now = spry_peer_now(&replies->peer);
    bool never_runs = now >= spry_start_deadline(limits) && spry_call_cancel_if_queued(call);
    if (!never_runs
        && !(spry_call_is(call, SPRY_CALL_STARTED) && now >= spry_answer_deadline(limits, call->started_at))) {
        watch_time(replies, call);
        return;
    }
    spry_call_cancel(call);
    SpryCall *answering = give_up_on(replies, call);
    if (answering)
        spry_answer_with_timeout(&answering->answer, &answering->question, never_runs && spry_expires_in_queue(limits));
}

void spry_replies_expire(SpryReplies *replies) {
    if (!spry_peer_has_reached(&replies->peer, replies->next_expiry))
        return;
    replies->next_expiry = SPRY_NEVER;
    spry_shard_flush(replies->peer.shard);
    for (SpryCall *call = replies->first, *next; call; call = next) {
        next = call->place.next;
        if (call->place.is_out)
            expire(replies, call);
    }
    spry_timer_set_by(&replies->peer.timer, replies->next_expiry);
}

void spry_replies_drop_queued(SpryReplies *replies) {
    spry_shard_flush(replies->peer.shard);
    for (SpryCall *call = replies->first, *next; call; call = next) {
        next = call->place.next;
        if (!call->place.is_busy || spry_call_is_oneway(call) || !spry_call_cancel_if_queued(call))
            continue;
        SpryCall *answering = give_up_on(replies, call);
        if (answering)
            spry_answer_with_overload(&answering->answer, &answering->question, SPRY_OVERLOAD_CALLER_LEFT);
    }
}

unsigned spry_replies_abandon(SpryReplies *replies) {
    spry_shard_flush(replies->peer.shard);
    unsigned count = 0;
    for (SpryCall *call = replies->first, *next; call; call = next) {
        next = call->place.next;
        if (!call->place.is_out)
            continue;
        count++;
        bool never_runs = spry_call_cancel(call);
        SpryCall *answering = give_up_on(replies, call);
        if (answering && never_runs)
            spry_call_set_error(answering, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
        else if (answering)
            spry_call_set_error(answering, SPRY_RESULT_TIMEOUT, "The call timed out: the server's drain is over");
    }
    return count;
}

void spry_replies_excuse(void *data) {
    SpryCall *call = data;
    SpryReplies *replies = replies_of(call);
    SpryCall *stand_in = call->place.detached ? NULL : detach(replies, call);
    if (replies->awaited == call)
        replies->awaited = NULL;
    spry_peer_schedule(&replies->peer);
    if (stand_in && spry_call_is(call, SPRY_CALL_ANSWERED))
        spry_answer_copy(&stand_in->answer, &call->answer);
    else if (stand_in)
        spry_call_set_error(stand_in, SPRY_RESULT_FAILED,
                            SPRY_TEXT_HANDLER_FAILED "it shut the server down before answering");
}
