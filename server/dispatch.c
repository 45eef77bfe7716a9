#include "server/dispatch.h"

#include "server/connection.h"
#include "server/deadlines.h"
#include "server/server.h"
#include "wire/exception.h"

#define TEXT_OUT_OF_BUFFERS SPRY_TEXT_OVERLOADED ": it is at its limit of buffered bytes"

enum {
    LIGHT_REQUEST = 16 << 10,
    LONGEST_SHOWN_NAME = 128,
};

static SpryConnection *connection_of(SpryStream *stream) {
    return SPRY_CONTAINER_OF(stream, SpryConnection, stream);
}

static bool read_header(const SpryFrame *frame, SpryReader *in, SpryHeader *header) {
    *in = spry_reader(frame->message, NULL, 0);
    return spry_codec(frame->envelope.protocol)->read_header(in, header);
}

/* Clients refuse a reply that keeps the service's prefix. */
static SpryStr bare_name(SpryStr name) {
    const char *colon = memchr(name.data, ':', name.len);
    return colon ? (SpryStr){ colon + 1, name.len - (size_t)(colon + 1 - name.data) } : name;
}

/* The IDL says whether to reply, since some clients send oneways as CALL. */
static SpryCall *open_call(SpryConnection *connection, const SpryFrame *frame, SpryHeader header) {
    const SpryRoute *route = spry_router_find(&connection->shard->server->router, header.name);
    header.name = route ? spry_str(route->method->name) : bare_name(header.name);
    SpryCall *call = spry_connection_add_call(connection, frame->envelope, &header);
    if (call) {
        call->route = route;
        call->oneway = route ? route->method->flags & SPRY_METHOD_ONEWAY : header.type == SPRY_MESSAGE_ONEWAY;
    }
    return call;
}

/* Whether the frame, as far as it has come, fits in the server's budget of bytes. The last part of the budget goes
 * only to a frame that is alone in the server, or light and alone on its connection. */
static bool fits_budget(SpryConnection *connection, const SpryFrame *frame, bool alone) {
    const SpryServerOptions *settings = &connection->shard->server->settings;
    size_t others = spry_connection_count_bytes(connection) - connection->stream.in.waiting.len;
    bool favoured = others == 0 || (frame->size <= LIGHT_REQUEST && alone && !connection->stream.out.unsent);
    return others + frame->message.len <= (favoured ? settings->max_buffered : spry_soft_limit(settings));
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
    else if (connection->stream.in.delivered > connection->serve_until)
        spry_call_set_error(call, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
    else if (!fits_budget(connection, frame, connection->calls == call))
        spry_call_set_error(call, SPRY_RESULT_OVERLOADED, TEXT_OUT_OF_BUFFERS);
    else
        return false;
    return true;
}

/* Returns true if the call is out. */
static bool start(SpryCall *call, const SpryFrame *frame, size_t args_len) {
    SpryConnection *connection = call->connection;
    const uint8_t *message = spry_stream_keep(&connection->stream, frame, &call->arena);
    if (!message) {
        spry_call_set_error(call, SPRY_RESULT_OVERLOADED, SPRY_TEXT_OVERLOADED ": memory has run out");
        return false;
    }
    call->args = (SpryBytes){ message + frame->message.len - args_len, args_len };
    call->charged = frame->size;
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

static void on_garbled(SpryStream *stream, const char *why) {
    spry_connection_give_up(connection_of(stream), why);
}

static void on_message(SpryStream *stream, const SpryFrame *frame) {
    SpryConnection *connection = connection_of(stream);
    SpryReader in;
    SpryHeader header;
    if (!read_header(frame, &in, &header)) {
        on_garbled(stream, spry_fault_text(&in.fault).text);
        return;
    }
    SpryCall *call = open_call(connection, frame, header);
    if (!call)
        return;
    if (refuse(call, frame, header.name) || !start(call, frame, spry_reader_left(&in)))
        spry_connection_take_back(call);
    stream->in.paused = spry_connection_is_full(connection, spry_connection_count_bytes(connection));
}

/* Refusing a frame that outgrows the budget frees its bytes for the others, where pausing them all would deadlock. */
static bool on_partial(SpryStream *stream, const SpryFrame *frame) {
    SpryConnection *connection = connection_of(stream);
    if (fits_budget(connection, frame, false))
        return true;

    SpryReader in;
    SpryHeader header;
    if (!read_header(frame, &in, &header)) {
        if (frame->message.len < LIGHT_REQUEST)
            return true;
        on_garbled(stream, spry_fault_text(&in.fault).text);
        return false;
    }
    SpryCall *call = open_call(connection, frame, header);
    if (call) {
        spry_call_set_error(call, SPRY_RESULT_OVERLOADED, TEXT_OUT_OF_BUFFERS);
        spry_connection_take_back(call);
    }
    return false;
}

const SpryStreamHandlers spry_request_handlers = { on_message, on_partial, on_garbled };
