#include "server/connection/guard.h"

#include "wire/frame/http_write.h"

static const SpryIdentity *identity_of(const SpryPeer *peer) {
    return spry_channel_identity(peer->channel);
}

static bool is_logged_in(const SpryDispatcher *dispatcher) {
    return identity_of(&dispatcher->replies.peer);
}

static const char identity_key;

const SpryIdentity *spry_call_identity(const SpryCall *call) {
    g_return_val_if_fail(call, NULL);
    const SpryIdentity *own = spry_call_local(call, &identity_key);
    return own ? own : identity_of(SPRY_CONTAINER_OF(call->caller, SpryPeer, caller));
}

/* The answer is the same for every method, and ends the connection. */
static void turn_away(SpryDispatcher *dispatcher, const SpryFrame *frame) {
    SpryPeer *peer = &dispatcher->replies.peer;
    g_autofree char *mechanisms = spry_accounts_list_mechanisms(&peer->caller.config->login.accounts);
    g_autofree char *why = g_strconcat("the server asks for a login, by one of: ", mechanisms, NULL);
    SpryQuestion question = { .envelope = frame->envelope };
    SpryReader in = spry_reader(frame->message, NULL, 0);
    if (frame->envelope.transport == SPRY_TRANSPORT_HTTP) {
        SpryBuffer *notice = spry_replies_add_notice(&dispatcher->replies);
        if (notice)
            spry_http_say(notice, HTTP_STATUS_FORBIDDEN, &(SpryEnvelope){ .is_last = true }, why);
    } else if (spry_codec(frame->envelope.protocol)->read_header(&in, &question.header)) {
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

static void on_message(void *dispatcher, const SpryFrame *frame) {
    if (is_logged_in(dispatcher))
        spry_dispatch_handlers.message(dispatcher, frame);
    else
        turn_away(dispatcher, frame);
}

/* A stranger gets no memory for a large frame. */
static bool on_partial(void *dispatcher, const SpryFrame *frame) {
    if (is_logged_in(dispatcher))
        return spry_dispatch_handlers.partial(dispatcher, frame);
    turn_away(dispatcher, frame);
    return false;
}

static void on_garbled(void *dispatcher, const char *why) {
    spry_dispatch_handlers.garbled(dispatcher, why);
}

const SpryChannelHandlers spry_guard_handlers = { on_message, on_partial, on_garbled };
