#include "server/connection/guard.h"

#include "wire/frame/http_write.h"

static const SpryIdentity *identity_of(const SpryPeer *peer) {
    return spry_channel_identity(peer->channel);
}

static bool is_logged_in(const SpryDispatcher *dispatcher) {
    return identity_of(&dispatcher->replies.peer);
}

const SpryIdentity *spry_call_identity(const SpryCall *call) {
    call = SPRY_OPEN(call);
    if (!call)
        return NULL;
    const SpryIdentity *own = spry_http_identity(call);
    return own ? own : identity_of(SPRY_CONTAINER_OF(call->caller, SpryPeer, caller));
}

static char *ask_for_login(const SpryPeer *peer) {
    g_autofree char *mechanisms = spry_accounts_list_mechanisms(&peer->caller.config->login.accounts);
    return g_strconcat("the server asks for a login, by one of: ", mechanisms, NULL);
}

/* The answer is the same for every method, and ends the connection. */
static void turn_away(SpryDispatcher *dispatcher, const SpryFrame *frame) {
    SpryPeer *peer = &dispatcher->replies.peer;
    g_autofree char *why = ask_for_login(peer);
    SpryQuestion question = { .envelope = frame->envelope,
                              .size = frame->size,
                              .limits.read_at = spry_peer_status(peer)->read_at };
    SpryReader in = spry_reader(frame->message, NULL, 0);
    if (spry_codec(frame->envelope.protocol)->read_header(&in, &question.header)) {
        question.header.name = spry_bare_name(question.header.name);
        question.limits.is_oneway = question.header.type == SPRY_MESSAGE_ONEWAY;
        SpryCall *call = spry_replies_add(&dispatcher->replies, &question);
        if (call) {
            spry_call_set_error(call, SPRY_RESULT_REFUSED, SPRY_TEXT_NOT_RUN "%s", why);
            spry_replies_note_answered(call);
        }
    }
    spry_peer_give_up(peer, "it sent a call without logging in");
}

/* HTTP. */

/* The connection goes on, for the next try, unless it is unknown where the next request would start. */
static void refuse_request(SpryDispatcher *dispatcher, const SpryFrame *frame, unsigned status, const char *cors_lines,
                           const char *why) {
    SpryPeer *peer = &dispatcher->replies.peer;
    g_autoptr(GString) lines = g_string_new(cors_lines);
    size_t len = lines->len;
    if (status == HTTP_STATUS_UNAUTHORIZED)
        spry_http_write_challenges(&peer->caller.config->login.accounts, lines);
    else if (status != HTTP_STATUS_FORBIDDEN)
        g_string_append(lines, "Retry-After: 1\r\n");
    status = lines->len == len ? HTTP_STATUS_FORBIDDEN : status;
    bool is_last = frame->envelope.is_last || !frame->size || frame->go_ahead.len || status == HTTP_STATUS_FORBIDDEN;
    spry_dispatcher_respond(dispatcher, status, (SpryEnvelope){ .is_last = is_last, .http_lines = lines->str }, why);
    if (status == HTTP_STATUS_FORBIDDEN)
        spry_peer_give_up(peer, why);
    else if (is_last)
        spry_channel_stop_input(peer->channel);
}

/* Returns HTTP_STATUS_OK if the request may pass, 0 if it is held back, or what it was answered with. The browsers'
 * rules come first, or any web page could try passwords. */
static unsigned screen_request(SpryDispatcher *dispatcher, const SpryFrame *frame, uint64_t starts_at) {
    SpryPeer *peer = &dispatcher->replies.peer;
    const char *cors_lines = NULL;
    g_autofree char *why = g_strdup(spry_browser_rules_check(&peer->caller.config->browser_rules, frame->headers,
                                                             peer->is_on_loopback, &cors_lines));
    if (!dispatcher->http_logins)
        dispatcher->http_logins = spry_http_logins_new(peer);
    unsigned status =
        why ? HTTP_STATUS_FORBIDDEN : spry_http_logins_judge(dispatcher->http_logins, frame, starts_at, &why);
    if (status && status != HTTP_STATUS_OK)
        refuse_request(dispatcher, frame, status, cors_lines, why ? why : (why = ask_for_login(peer)));
    return status;
}

/* A request is screened as soon as its head has come, which is bounded. The channel offers the go-ahead only once. */
static bool on_partial_request(SpryDispatcher *dispatcher, const SpryFrame *frame) {
    if (!frame->request.method)
        return true;
    unsigned status = screen_request(dispatcher, frame, spry_peer_status(&dispatcher->replies.peer)->delivered);
    if (status == HTTP_STATUS_OK)
        return spry_dispatch_handlers.partial(dispatcher, frame);
    SpryBuffer *notice = !status && frame->go_ahead.len ? spry_replies_add_notice(&dispatcher->replies) : NULL;
    if (notice)
        spry_buffer_append(notice, frame->go_ahead.data, frame->go_ahead.len);
    return !status;
}

/* A browser's preflight has no credentials, and no message to run. */
static void on_request(SpryDispatcher *dispatcher, const SpryFrame *frame) {
    uint64_t starts_at = spry_peer_status(&dispatcher->replies.peer)->delivered - frame->size;
    if (!frame->message.len || screen_request(dispatcher, frame, starts_at) == HTTP_STATUS_OK)
        spry_dispatch_handlers.message(dispatcher, frame);
}

/* Any transport. */

static void on_message(void *dispatcher, const SpryFrame *frame) {
    if (is_logged_in(dispatcher))
        spry_dispatch_handlers.message(dispatcher, frame);
    else if (frame->envelope.transport == SPRY_TRANSPORT_HTTP)
        on_request(dispatcher, frame);
    else
        turn_away(dispatcher, frame);
}

/* A stranger gets no memory for a large frame. */
static bool on_partial(void *dispatcher, const SpryFrame *frame) {
    if (is_logged_in(dispatcher))
        return spry_dispatch_handlers.partial(dispatcher, frame);
    if (frame->envelope.transport == SPRY_TRANSPORT_HTTP)
        return on_partial_request(dispatcher, frame);
    turn_away(dispatcher, frame);
    return false;
}

static void on_garbled(void *dispatcher, const char *why) {
    spry_dispatch_handlers.garbled(dispatcher, why);
}

const SpryChannelHandlers spry_guard_handlers = { on_message, on_partial, on_garbled };
