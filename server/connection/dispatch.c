#include "server/connection/dispatch.h"

#include "net/layer/zlib_stream.h"
#include "server/call/trace.h"
#include "server/connection/logbook.h"
#include "wire/frame/http_write.h"

#define BUDGET_POLL (10 * SPRY_MS) /* The room is made on other loops. */

enum {
    LONGEST_SHOWN_NAME = 128,
};

static SpryPeer *peer_of(SpryDispatcher *dispatcher) {
    return &dispatcher->replies.peer;
}

static SpryBudget *budget_of(SpryDispatcher *dispatcher) {
    return peer_of(dispatcher)->shard->account.budget;
}

static const char *object_to_zlib(void *owner) {
    SpryDispatcher *dispatcher = owner;
    dispatcher->pays_for_zlib = spry_budget_take_standing(budget_of(dispatcher), SPRY_ZLIB_LAYER_BYTES);
    if (!dispatcher->pays_for_zlib)
        return "it begins a zlib stream, and such streams may take only half of --max-buffered";
    spry_shard_count_bytes(peer_of(dispatcher)->shard, SPRY_ZLIB_LAYER_BYTES);
    return NULL;
}

void spry_dispatcher_init(SpryDispatcher *dispatcher) {
    spry_channel_allow_zlib(peer_of(dispatcher)->channel, object_to_zlib);
    spry_replies_init(&dispatcher->replies);
    dispatcher->serve_until = UINT64_MAX;
}

void spry_dispatcher_clear(SpryDispatcher *dispatcher) {
    g_clear_pointer(&dispatcher->http_logins, spry_http_logins_free);
    spry_budget_repay(budget_of(dispatcher), dispatcher);
    if (dispatcher->pays_for_zlib) {
        spry_budget_return_standing(budget_of(dispatcher), SPRY_ZLIB_LAYER_BYTES);
        spry_shard_count_bytes(peer_of(dispatcher)->shard, -SPRY_ZLIB_LAYER_BYTES);
    }
    dispatcher->pays_for_zlib = false;
}

void spry_dispatcher_close(SpryDispatcher *dispatcher) {
    const SpryPeer *peer = peer_of(dispatcher);
    if (dispatcher->serve_until == UINT64_MAX)
        dispatcher->serve_until = spry_peer_status(peer)->received + spry_channel_unread(peer->channel);
}

/* Pacing. */

/* Whether the next frame, which takes `len` bytes so far, fits in the server's budget. */
SPRY_RARE bool has_room(SpryDispatcher *dispatcher, size_t len, bool is_alone, bool may_borrow) {
    const SpryChannelStatus *status = spry_peer_status(peer_of(dispatcher));
    size_t others = spry_replies_count_bytes(&dispatcher->replies) - status->held_input;
    return spry_budget_fits(budget_of(dispatcher), others, len,
                            is_alone && !dispatcher->replies.first && !status->unsent)
           || (may_borrow && spry_budget_borrow(budget_of(dispatcher), dispatcher));
}

/* Nearly always so. Small changes are then counted at the end of the turn, and not for each request. */
static inline bool has_ample_room(const SpryDispatcher *dispatcher, size_t len) {
    const SpryReplies *replies = &dispatcher->replies;
    return replies->bytes + len < replies->counted_bytes + SPRY_LIGHT_REQUEST
           && spry_budget_is_ample(&replies->peer.shard->account);
}

static void await_room(SpryDispatcher *dispatcher, size_t len) {
    dispatcher->awaited_room = MAX(len, 1);
    spry_channel_hold(peer_of(dispatcher)->channel);
}

static inline bool must_pause(SpryDispatcher *dispatcher) {
    SpryReplies *replies = &dispatcher->replies;
    size_t unsent = spry_peer_status(&replies->peer)->unsent;
    return spry_must_pause((SpryConnectionLoad){
        .calls = replies->busy,
        .call_bytes = replies->bytes,
        .has_calls = replies->first,
        .unsent_bytes = unsent,
        .awaits_call = replies->awaited,
        .budget_is_tight = unsent && spry_budget_is_tight(budget_of(dispatcher), spry_replies_count_bytes(replies)),
    });
}

static bool still_awaits_room(SpryDispatcher *dispatcher) {
    SpryPeer *peer = peer_of(dispatcher);
    if (!dispatcher->replies.oneway && !spry_peer_status(peer)->partial_since)
        spry_budget_repay(budget_of(dispatcher), dispatcher);
    if (spry_peer_status(peer)->input != SPRY_INPUT_HELD || peer->shard->stage == SPRY_SHARD_ABANDONING
        || has_room(dispatcher, dispatcher->awaited_room, true, true))
        return false;
    spry_timer_set_by(&peer->timer, spry_peer_now(peer) + BUDGET_POLL);
    return true;
}

/* A frame that is held back again at once must wait for the timer. Within this turn no room can be made for it. */
static void resume(SpryPeer *peer) {
    const SpryChannelStatus *status = spry_peer_status(peer);
    uint64_t delivered = status->delivered;
    spry_channel_resume(peer->channel);
    if (SPRY_UNLIKELY(status->input == SPRY_INPUT_HELD) && status->delivered == delivered)
        spry_timer_set_by(&peer->timer, spry_peer_now(peer) + BUDGET_POLL);
    else
        spry_peer_schedule(peer);
}

void spry_dispatcher_pace(SpryDispatcher *dispatcher) {
    SpryPeer *peer = peer_of(dispatcher);
    if (SPRY_UNLIKELY(dispatcher->has_sent_oneways) && still_awaits_room(dispatcher))
        return;
    spry_replies_count_bytes(&dispatcher->replies);
    if (must_pause(dispatcher)) {
        spry_channel_pause(peer->channel);
    } else if (spry_channel_is_paused(peer->channel)
               && !(dispatcher->http_logins && spry_http_logins_await_check(dispatcher->http_logins))) {
        resume(peer);
    }
}

/* Reading a request. */

typedef struct {
    SpryQuestion question;
    SpryStr full_name;
    SpryReader args; /* Or the fault, if the header cannot be read. */
} Request;

/* A connection tends to call one method again, and comparing a name costs less than looking it up. */
static const SpryRoute *find_route(SpryDispatcher *dispatcher, SpryStr name) {
    const SpryRouteName *found = dispatcher->last_called;
    if (!found || !spry_str_equal(found->name, name))
        found = dispatcher->last_called = spry_router_find(&peer_of(dispatcher)->caller.config->router, name);
    return found ? found->route : NULL;
}

/* The IDL says whether to reply, since some clients send oneways as CALL. */
SPRY_INLINE bool read_request(SpryDispatcher *dispatcher, const SpryFrame *frame, Request *request) {
    SpryQuestion *question = &request->question;
    request->args = spry_reader(frame->message, NULL, 0);
    if (!spry_codec(frame->envelope.protocol)->read_header(&request->args, &question->header))
        return false;
    const SpryPeer *peer = peer_of(dispatcher);
    const SpryServerOptions *settings = &peer->caller.config->settings;
    const SpryRoute *route = question->route = find_route(dispatcher, question->header.name);
    request->full_name = question->header.name;
    question->header.name = route ? route->name : spry_bare_name(request->full_name);
    question->envelope = frame->envelope;
    question->size = MAX(frame->size, frame->message.len);
    question->headers = (SpryHeaders){ 0 };
    question->states_timeout = false;
    question->limits = (SpryTimeLimits){
        .read_at = spry_peer_status(peer)->read_at,
        .queue_timeout_ms = settings->queue_timeout_ms,
        .timeout_ms = settings->task_timeout_ms,
        .is_oneway = route ? route->method->flags & SPRY_METHOD_ONEWAY : question->header.type == SPRY_MESSAGE_ONEWAY,
    };
    dispatcher->sent_oneway_last = question->limits.is_oneway;
    dispatcher->has_sent_oneways |= question->limits.is_oneway;
    return true;
}

static SpryIntake intake_of(SpryDispatcher *dispatcher) {
    const SpryPeer *peer = peer_of(dispatcher);
    const SpryChannelStatus *status = spry_peer_status(peer);
    if (peer->shard->stage == SPRY_SHARD_ABANDONING)
        return SPRY_INTAKE_ABANDONED;
    if (status->output == SPRY_OUTPUT_ENDING || status->output == SPRY_OUTPUT_ENDED)
        return SPRY_INTAKE_SILENCED;
    return status->delivered > dispatcher->serve_until ? SPRY_INTAKE_LATE : SPRY_INTAKE_OPEN;
}

static SpryAdmission ask_admission(SpryDispatcher *dispatcher, const SpryQuestion *question, size_t size) {
    return spry_admit((SpryArrival){
        .is_call = spry_is_call(question->header.type),
        .has_handler = question->route && question->route->handler,
        .is_oneway = question->limits.is_oneway,
        .is_answered = !question->limits.is_oneway || spry_is_acknowledged(question),
        .can_be_last = question->envelope.transport == SPRY_TRANSPORT_HTTP,
        .fits_budget = SPRY_LIKELY(has_ample_room(dispatcher, size))
                       || has_room(dispatcher, size, true, question->limits.is_oneway),
        .intake = intake_of(dispatcher),
    });
}

SPRY_RARE void refuse(SpryDispatcher *dispatcher, const Request *request, const SpryFrame *frame, SpryAdmission why) {
    SpryShard *shard = peer_of(dispatcher)->shard;
    SpryCall *call = spry_replies_add(&dispatcher->replies, &request->question);
    char name[LONGEST_SHOWN_NAME];
    if (!call)
        return;
    spry_call_trace(call, &frame->headers);
    if (dispatcher->http_logins)
        spry_logbook_keep_user(call, spry_http_logins_user(dispatcher->http_logins));
    if (!call->question.route)
        spry_logbook_set_name(call, request->full_name);
    if (why == SPRY_REFUSE_MESSAGE_TYPE) {
        spry_call_set_error(call, SPRY_RESULT_BAD_REQUEST, "A message of type %u is not a call",
                            call->question.header.type);
    } else if (why == SPRY_REFUSE_UNKNOWN_METHOD) {
        spry_call_set_error(call, SPRY_RESULT_UNKNOWN_METHOD, "Unknown method \"%s\"%s",
                            spry_printable(name, sizeof name, request->full_name.data, request->full_name.len),
                            call->question.route ? ": the server has no handler for it" : "");
    } else if (why == SPRY_REFUSE_SHUTTING_DOWN) {
        spry_call_set_error(call, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
        if (spry_call_is_oneway(call) && shard->stage == SPRY_SHARD_ABANDONING)
            spry_ledger_note_abandoned(&shard->commons->ledger, (SpryAbandoned){ .calls = 1 });
    } else {
        spry_answer_with_overload(&call->answer, &call->question, SPRY_OVERLOAD_MEMORY);
        spry_count(&shard->tally->out_of_buffers, 1);
    }
    spry_replies_note_answered(call);
}

/* Nobody waits for a oneway, so its caller's deadline says nothing. */
SPRY_RARE bool take_headers(const SpryDispatcher *dispatcher, SpryCall *call, SpryHeaders headers) {
    SpryQuestion *question = &call->question;
    if (dispatcher->http_logins)
        spry_logbook_keep_user(call, spry_http_logins_user(dispatcher->http_logins));
    if (!spry_headers_copy(&call->arena, headers, &question->headers)
        || (dispatcher->http_logins && !spry_http_logins_stamp(dispatcher->http_logins, call)))
        return false;
    const char *timeout = spry_headers_get(question->headers, SPRY_HEADER_TIMEOUT).data;
    guint64 timeout_ms;
    question->states_timeout = timeout && !question->limits.is_oneway
                               && g_ascii_string_to_unsigned(timeout, 10, 1, INT32_MAX, &timeout_ms, NULL);
    if (question->states_timeout)
        question->limits.timeout_ms = MIN(question->limits.timeout_ms, (uint32_t)timeout_ms);
    return true;
}

static void start(SpryDispatcher *dispatcher, const Request *request, const SpryFrame *frame, size_t size) {
    SpryCall *call = spry_replies_add(&dispatcher->replies, &request->question);
    if (!call)
        return;
    spry_call_trace(call, &frame->headers);
    SpryQuestion *question = &call->question;
    const uint8_t *message = spry_channel_keep(peer_of(dispatcher)->channel, frame, &call->arena);
    if (!message || (SPRY_UNLIKELY(frame->headers.len) && !take_headers(dispatcher, call, frame->headers))) {
        spry_answer_with_overload(&call->answer, question, SPRY_OVERLOAD_MEMORY);
        spry_replies_note_answered(call);
        return;
    }
    size_t args_len = spry_reader_left(&request->args);
    question->args = (SpryBytes){ message + frame->message.len - args_len, args_len };
    question->max_decoded =
        spry_scanner_budget(spry_channel_scanner(peer_of(dispatcher)->channel), MIN(frame->size, args_len));
    spry_replies_lend(call, size);
    if (SPRY_UNLIKELY(size >= SPRY_LIGHT_REQUEST))
        spry_replies_count_bytes(&dispatcher->replies);
}

static void on_garbled(void *dispatcher, const char *why) {
    SpryPeer *peer = peer_of(dispatcher);
    const SpryScanner *scanner = spry_channel_scanner(peer->channel);
    SpryBuffer *notice = spry_replies_add_notice(&((SpryDispatcher *)dispatcher)->replies);
    if (notice)
        spry_scanner_explain(scanner, why, notice);
    if (spry_scanner_met_visitor(scanner))
        return;
    spry_logbook_write_refusal(peer, SPRY_RESULT_BAD_REQUEST, notice ? notice->len : 0);
    SpryTally *tally = peer->shard->tally;
    spry_count(spry_scanner_met_oversize(scanner) ? &tally->dropped_too_large : &tally->dropped_garbage, 1);
    spry_peer_give_up(peer, why);
}

static void dispatch(SpryDispatcher *dispatcher, const SpryFrame *frame) {
    Request request;
    if (SPRY_UNLIKELY(!read_request(dispatcher, frame, &request))) {
        on_garbled(dispatcher, spry_fault_text(&request.args.fault).text);
        return;
    }
    size_t size = request.question.size;
    SpryAdmission admission = ask_admission(dispatcher, &request.question, size);
    if (SPRY_UNLIKELY(admission == SPRY_ADMIT_AS_LAST)) {
        request.question.envelope.is_last = true;
        spry_channel_stop_input(peer_of(dispatcher)->channel);
    }
    if (SPRY_LIKELY(admission == SPRY_ADMIT || admission == SPRY_ADMIT_AS_LAST))
        start(dispatcher, &request, frame, size);
    else if (admission == SPRY_AWAIT_BUDGET)
        await_room(dispatcher, size);
    else
        refuse(dispatcher, &request, frame, admission);
}

void spry_dispatcher_respond(SpryDispatcher *dispatcher, unsigned status, SpryEnvelope envelope, const char *line) {
    SpryBuffer *notice = spry_replies_add_notice(&dispatcher->replies);
    if (notice)
        spry_http_say(notice, status, &envelope, line);
    if (status != HTTP_STATUS_OK)
        spry_logbook_write_refusal(peer_of(dispatcher), SPRY_RESULT_REFUSED, notice ? notice->len : 0);
    if (must_pause(dispatcher))
        spry_channel_pause(peer_of(dispatcher)->channel);
}

SPRY_RARE void dispatch_http(SpryDispatcher *dispatcher, SpryFrame frame) {
    SpryPeer *peer = peer_of(dispatcher);
    const char *forbidden = spry_browser_rules_check(&peer->caller.config->browser_rules, frame.headers,
                                                     peer->is_on_loopback, &frame.envelope.http_lines);
    if (forbidden) {
        spry_dispatcher_respond(dispatcher, HTTP_STATUS_FORBIDDEN, (SpryEnvelope){ .is_last = true }, forbidden);
        spry_peer_give_up(peer, forbidden);
    } else if (!frame.message.len) {
        g_autofree char *lines = spry_preflight_lines(frame.headers, frame.envelope.http_lines);
        frame.envelope.http_lines = lines;
        spry_dispatcher_respond(dispatcher, HTTP_STATUS_OK, frame.envelope, "ok");
    } else {
        dispatch(dispatcher, &frame);
    }
}

static void on_message(void *dispatcher, const SpryFrame *frame) {
    if (SPRY_UNLIKELY(frame->request.method))
        dispatch_http(dispatcher, *frame);
    else
        dispatch(dispatcher, frame);
    if (must_pause(dispatcher))
        spry_channel_pause(peer_of(dispatcher)->channel);
}

/* Refusing a call that outgrows the budget frees its bytes for the others. A compressed frame may be a oneway. */
static bool on_partial(void *owner, const SpryFrame *frame) {
    SpryDispatcher *dispatcher = owner;
    SpryBuffer *notice = frame->go_ahead.len ? spry_replies_add_notice(&dispatcher->replies) : NULL;
    if (notice)
        spry_buffer_append(notice, frame->go_ahead.data, frame->go_ahead.len);

    Request request;
    size_t held = spry_peer_status(peer_of(dispatcher))->held_input, len = MAX(frame->message.len, held);
    bool has_header = read_request(dispatcher, frame, &request);
    bool may_be_oneway = has_header ? request.question.limits.is_oneway : !frame->message.len;
    dispatcher->has_sent_oneways |= may_be_oneway;
    if (has_room(dispatcher, len, false, may_be_oneway))
        return true;
    if (may_be_oneway) {
        await_room(dispatcher, len);
        return true;
    }
    if (has_header) {
        request.question.envelope.is_last |= !frame->size; /* The channel cannot find the next frame. */
        refuse(dispatcher, &request, frame, SPRY_REFUSE_OVER_BUDGET);
        return false;
    }
    if (held < SPRY_LIGHT_REQUEST + SPRY_MAX_HEADER_BYTES)
        return true;
    on_garbled(dispatcher, spry_fault_text(&request.args.fault).text);
    return false;
}

const SpryChannelHandlers spry_dispatch_handlers = { on_message, on_partial, on_garbled };
