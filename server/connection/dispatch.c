#include "server/connection/dispatch.h"

#include "server/connection/connection.h"
#include "server/connection/deadlines.h"
#include "server/overdraft.h"
#include "server/server.h"
#include "wire/codec/exception.h"
#include "wire/frame/http_write.h"

#define TEXT_OUT_OF_BUFFERS SPRY_TEXT_OVERLOADED ": it is at its limit of buffered bytes"

enum {
    LONGEST_SHOWN_NAME = 128,
};

static bool read_header(const SpryFrame *frame, SpryReader *in, SpryMessageHeader *header) {
    *in = spry_reader(frame->message, NULL, 0);
    return spry_codec(frame->envelope.protocol)->read_header(in, header);
}

/* Clients refuse a reply that keeps the service's prefix. */
static SpryStr bare_name(SpryStr name) {
    const char *colon = memchr(name.data, ':', name.len);
    return colon ? (SpryStr){ colon + 1, name.len - (size_t)(colon + 1 - name.data) } : name;
}

/* A connection tends to call one method again, and comparing a name costs less than looking it up. */
static const SpryRoute *find_route(SpryConnection *connection, SpryStr name) {
    const SpryRouteName *found = connection->last_called;
    if (!found || !spry_str_equal(found->name, name))
        found = connection->last_called = spry_router_find(&connection->shard->server->router, name);
    return found ? found->route : NULL;
}

/* The IDL says whether to reply, since some clients send oneways as CALL. */
static bool is_oneway(const SpryRoute *route, const SpryMessageHeader *header) {
    return route ? route->method->flags & SPRY_METHOD_ONEWAY : header->type == SPRY_MESSAGE_ONEWAY;
}

static SpryCall *open_call(SpryConnection *connection, const SpryFrame *frame, const SpryMessageHeader *header,
                           const SpryRoute *route) {
    SpryCall *call = spry_connection_add_call(connection);
    if (call) {
        call->envelope = frame->envelope;
        call->header = *header;
        call->header.name = route ? spry_str(route->method->name) : bare_name(header->name);
        connection->any_order |= frame->envelope.any_order;
        call->route = route;
        connection->sent_oneway_last = call->oneway = is_oneway(route, header);
        if (call->oneway)
            call->queue_timeout_ms = SPRY_UNLIMITED;
        spry_tally_open(&connection->shard->tally, call);
    }
    return call;
}

static void refuse_for_budget(SpryCall *call) {
    spry_count(&call->connection->shard->tally.out_of_buffers, 1);
    spry_call_set_error(call, SPRY_RESULT_OVERLOADED, TEXT_OUT_OF_BUFFERS);
}

/* Refusing helps only a caller that hears it and can go elsewhere. HTTP's way to say so is `Connection: close` on a
 * real answer, since a balancer passes an exception on. */
static bool comes_too_late(SpryCall *call) {
    SpryConnection *connection = call->connection;
    if (connection->shard->abandoning) {
        connection->shard->abandoned_oneways += call->oneway;
        return true;
    }
    if (call->oneway && !spry_call_is_acknowledged(call))
        return false;
    bool is_late = spry_channel_status(connection->channel)->delivered > connection->serve_until;
    if (call->envelope.transport != SPRY_TRANSPORT_HTTP || connection->lingering)
        return is_late || connection->lingering;
    call->envelope.is_last |= is_late;
    return false;
}

/* Gives the call its error reply and returns true, if it cannot be served. */
static bool refuse(SpryCall *call, const SpryFrame *frame, SpryStr asked_for) {
    SpryConnection *connection = call->connection;
    char name[LONGEST_SHOWN_NAME];
    if (!spry_is_call(call->header.type))
        spry_call_set_error(call, SPRY_RESULT_BAD_REQUEST, "A message of type %u is not a call", call->header.type);
    else if (!call->route || !call->route->handler)
        spry_call_set_error(call, SPRY_RESULT_UNKNOWN_METHOD, "Unknown method \"%s\"%s",
                            spry_printable(name, sizeof name, asked_for.data, asked_for.len),
                            call->route ? ": the server has no handler for it" : "");
    else if (SPRY_UNLIKELY(connection->farewell.stage) && comes_too_late(call))
        spry_call_set_error(call, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
    else if (!call->oneway
             && !spry_fits_budget(connection, MAX(frame->size, frame->message.len), connection->calls == call))
        refuse_for_budget(call);
    else
        return false;
    return true;
}

/* Nobody waits for a oneway, so its caller's deadline says nothing. */
static bool take_headers(SpryCall *call, SpryHeaders headers) {
    if (!spry_headers_copy(&call->arena, headers, &call->headers))
        return false;
    const char *timeout = spry_headers_get(call->headers, SPRY_HEADER_TIMEOUT).data;
    guint64 timeout_ms;
    if (timeout && !call->oneway && g_ascii_string_to_unsigned(timeout, 10, 1, INT32_MAX, &timeout_ms, NULL))
        call->timeout_ms = MIN(call->timeout_ms, (uint32_t)timeout_ms);
    return true;
}

/* Returns true if the call is out. */
static bool start(SpryCall *call, const SpryFrame *frame, size_t args_len) {
    SpryConnection *connection = call->connection;
    const uint8_t *message = spry_channel_keep(connection->channel, frame, &call->arena);
    if (!message || (SPRY_UNLIKELY(frame->headers.len) && !take_headers(call, frame->headers))) {
        spry_call_set_error(call, SPRY_RESULT_OVERLOADED, SPRY_TEXT_OVERLOADED ": memory has run out");
        return false;
    }
    call->args = (SpryBytes){ message + frame->message.len - args_len, args_len };
    call->max_decoded = spry_decode_budget(call->server->settings.max_decoded, MIN(frame->size, args_len));
    call->charged = MAX(frame->size, frame->message.len);
    call->out = true;
    connection->call_bytes += call->charged;
    if (call->oneway)
        connection->oneway = call;
    spry_watch_call(call);

    if (call->route->is_inline)
        return !spry_call_run_inline(call);
    spry_shard_submit(connection->shard, call);
    return true;
}

/* Takes a place in the order of replies, for bytes that answer no call. */
static SpryBuffer *add_notice(SpryConnection *connection) {
    SpryCall *notice = spry_connection_add_call(connection);
    if (notice)
        notice->oneway = true; /* It may stay empty. */
    return notice ? &notice->reply : NULL;
}

static void on_garbled(void *owner, const char *why) {
    SpryConnection *connection = owner;
    SpryChannel *channel = connection->channel;
    SpryBuffer *notice = add_notice(connection);
    if (notice)
        spry_scanner_explain(spry_channel_scanner(channel), why, notice);
    if (spry_scanner_met_visitor(spry_channel_scanner(channel)))
        return;
    SpryTally *tally = &connection->shard->tally;
    spry_count(spry_scanner_met_oversize(spry_channel_scanner(channel)) ? &tally->dropped_too_large
                                                                        : &tally->dropped_garbage,
               1);
    spry_connection_give_up(connection, why);
}

static void dispatch(SpryConnection *connection, const SpryFrame *frame) {
    SpryReader in;
    SpryMessageHeader header;
    if (!read_header(frame, &in, &header)) {
        on_garbled(connection, spry_fault_text(&in.fault).text);
        return;
    }
    const SpryRoute *route = find_route(connection, header.name);
    if (is_oneway(route, &header) && !spry_oneway_enter(connection, MAX(frame->size, frame->message.len)))
        return;
    SpryCall *call = open_call(connection, frame, &header, route);
    if (!call)
        return;
    if (refuse(call, frame, header.name) || !start(call, frame, spry_reader_left(&in)))
        spry_connection_take_back(call);
    if (SPRY_UNLIKELY(call->envelope.is_last))
        spry_channel_stop_input(connection->channel);
}

static void respond(SpryConnection *connection, unsigned status, SpryEnvelope envelope, const char *line) {
    SpryBuffer *notice = add_notice(connection);
    if (notice)
        spry_http_say(notice, status, &envelope, line);
}

static void dispatch_http(SpryConnection *connection, SpryFrame frame) {
    const char *forbidden = spry_browser_rules_check(&connection->shard->server->browser_rules, frame.headers,
                                                     connection->is_loopback, &frame.envelope.http_lines);
    if (forbidden) {
        respond(connection, HTTP_STATUS_FORBIDDEN, (SpryEnvelope){ .is_last = true }, forbidden);
        spry_connection_give_up(connection, forbidden);
    } else if (!frame.message.len) {
        g_autofree char *lines = spry_preflight_lines(frame.headers, frame.envelope.http_lines);
        frame.envelope.http_lines = lines;
        respond(connection, HTTP_STATUS_OK, frame.envelope, "ok");
    } else {
        dispatch(connection, &frame);
    }
}

static void on_message(void *owner, const SpryFrame *frame) {
    SpryConnection *connection = owner;
    SpryChannel *channel = connection->channel;
    if (SPRY_UNLIKELY(frame->request.method))
        dispatch_http(connection, *frame);
    else
        dispatch(connection, frame);
    if (spry_connection_is_full(connection, spry_connection_count_bytes(connection)))
        spry_channel_pause(channel);
}

/* Refusing a call that outgrows the budget frees its bytes for the others. A compressed frame may be a oneway. */
static bool on_partial(void *owner, const SpryFrame *frame) {
    SpryConnection *connection = owner;
    SpryChannel *channel = connection->channel;
    SpryBuffer *notice = frame->go_ahead.len ? add_notice(connection) : NULL;
    if (notice)
        spry_buffer_append(notice, frame->go_ahead.data, frame->go_ahead.len);

    SpryReader in;
    SpryMessageHeader header;
    size_t len = MAX(frame->message.len, spry_channel_status(channel)->held_input);
    bool has_header = read_header(frame, &in, &header);
    const SpryRoute *route = has_header ? find_route(connection, header.name) : NULL;
    if (has_header ? is_oneway(route, &header) : !frame->message.len) {
        spry_oneway_enter(connection, MAX(len, 1));
        return true;
    }
    if (spry_fits_budget(connection, len, false))
        return true;
    if (!has_header) {
        if (spry_channel_status(channel)->held_input < SPRY_LIGHT_REQUEST + SPRY_MAX_HEADER_BYTES)
            return true;
        on_garbled(connection, spry_fault_text(&in.fault).text);
        return false;
    }
    SpryCall *call = open_call(connection, frame, &header, route);
    if (call) {
        call->envelope.is_last |= !frame->size; /* The channel cannot find the next frame. */
        refuse_for_budget(call);
        spry_connection_take_back(call);
    }
    return false;
}

const SpryChannelHandlers spry_request_handlers = { on_message, on_partial, on_garbled };
