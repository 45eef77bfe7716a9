#include "client/link.h"

#include "base/log.h"

/* How long a oneway waits for its HTTP response. Some servers send none, and some close the connection after it. */
#define ACKNOWLEDGEMENT_WAIT (250 * SPRY_MS)

enum {
    MAX_UNSENT = 64 << 10,
    LONGEST_SHOWN_NAME = 128,
};

static SpryLink *link_of(SpryStream *stream) {
    return SPRY_CONTAINER_OF(stream, SpryLink, stream);
}

static bool is_http(const SpryLink *link) {
    return link->stream.in.scanner.transport == SPRY_TRANSPORT_HTTP;
}

static bool is_oneway(const SpryRequest *request) {
    return request->header.type == SPRY_MESSAGE_ONEWAY;
}

void spry_link_remove(SpryRequest *request) {
    SpryLink *link = g_steal_pointer(&request->link);
    g_queue_unlink(is_oneway(request) ? &link->oneways : &link->calls, &request->place);
    if (!is_oneway(request))
        g_hash_table_remove(link->by_seqid, &request->header.seqid);
}

static void on_garbled(SpryStream *stream, const char *why) {
    link_of(stream)->garbled = g_strconcat(stream->tls.failed ? "" : "cannot read the reply: ", why, NULL);
}

/* An exception may come under any name: some servers keep the service's prefix, and some send none. */
static GError *check_reply(const SpryRequest *request, const SpryHeader *header) {
    char name[LONGEST_SHOWN_NAME];
    if (header->type == SPRY_MESSAGE_EXCEPTION)
        return NULL;
    if (header->type != SPRY_MESSAGE_REPLY)
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the server sent a message of type %u, no reply",
                                  header->type);
    if (!spry_str_equal(header->name, request->method) && !spry_str_equal(header->name, request->header.name))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the reply is for the method \"%s\"",
                                  spry_printable(name, sizeof name, header->name.data, header->name.len));
    return NULL;
}

static GError *keep_reply(SpryRequest *request, SpryStream *stream, const SpryFrame *frame, const SpryHeader *header,
                          size_t body_len) {
    const uint8_t *message = spry_stream_keep(stream, frame, request->arena);
    if (!message || (request->on_headers && !spry_headers_copy(request->arena, frame->headers, &request->headers)))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "memory has run out");
    request->reply = (SpryBytes){ message + frame->message.len - body_len, body_len };
    request->reply_protocol = frame->envelope.protocol;
    request->reply_type = header->type;
    return NULL;
}

/* One that finds no oneway is late, unless no oneway is owed one. */
static void on_acknowledgement(SpryLink *link) {
    link->has_replied = true;
    if (!link->unacknowledged) {
        spry_stream_stop_input(&link->stream);
        on_garbled(&link->stream, "the HTTP response is empty");
    } else if (--link->unacknowledged == 0 && link->oneways.head) {
        spry_link_excuse(link->oneways.head->data);
    }
}

static void on_message(SpryStream *stream, const SpryFrame *frame) {
    SpryLink *link = link_of(stream);
    if (!frame->message.len) {
        on_acknowledgement(link);
        return;
    }
    SpryReader in = spry_reader(frame->message, NULL, 0);
    SpryHeader header;
    if (!spry_codec(frame->envelope.protocol)->read_header(&in, &header)) {
        spry_stream_stop_input(stream);
        on_garbled(stream, spry_fault_text(&in.fault).text);
        return;
    }
    link->has_replied = true;
    link->unacknowledged = 0;

    SpryRequest *request = g_hash_table_lookup(link->by_seqid, &header.seqid);
    if (!request)
        return; /* It has timed out, or was a oneway. */
    spry_link_remove(request);
    GError *error = check_reply(request, &header);
    spry_request_complete(request, error ? error : keep_reply(request, stream, frame, &header, spry_reader_left(&in)));
}

static void on_handshake_timeout(SpryTimer *timer) {
    SpryLink *link = SPRY_CONTAINER_OF(timer, SpryLink, handshake);
    if (spry_link_is_open(link) || link->stream.in.stopped)
        return;
    link->garbled = g_strdup("the TLS handshake timed out");
    spry_stream_stop_input(&link->stream);
    spry_loop_defer(timer->loop, link->stream.update);
}

SpryLink *spry_link_new(SpryLoop *loop, int fd, SpryJob *update, const SpryClientSettings *settings,
                        SSL_SESSION **ticket) {
    static const SpryStreamHandlers handlers = { .message = on_message, .garbled = on_garbled };
    const SpryClientOptions *options = &settings->options;
    SpryScanner scanner = {
        .max_message = options->max_message,
        .max_decoded = options->max_decoded,
        .reads_replies = true,
        .transport = options->transport,
    };
    SpryLink *link = g_new0(SpryLink, 1);
    link->by_seqid = g_hash_table_new(g_int_hash, g_int_equal);
    spry_timer_init(&link->handshake, loop, on_handshake_timeout);
    spry_stream_open(&link->stream, loop, fd, &handlers, update, scanner);
    if (settings->tls) {
        spry_timer_set(&link->handshake, spry_after(loop->now, options->connect_timeout_ms));
        spry_stream_secure(&link->stream, spry_tls_client_session(settings->tls, options->tls_server_name, ticket),
                           false);
    }
    return link;
}

static void fail_all(SpryLink *link, GQueue *requests, SpryErrorCode code, const char *why) {
    while (requests->head) {
        SpryRequest *request = requests->head->data;
        bool not_run = request->ends_at > link->stream.out.sent;
        spry_link_remove(request);
        spry_request_complete(request, spry_request_error(request, code, not_run, "%s", why));
    }
}

void spry_link_free(SpryLink *link, SpryErrorCode code, const char *why) {
    if (!link)
        return;
    spry_stream_close(&link->stream);
    fail_all(link, &link->calls, code, why);
    fail_all(link, &link->oneways, code, why);
    spry_timer_set(&link->handshake, SPRY_NEVER);
    spry_tls_info_free(link->stream.tls.info);
    g_hash_table_unref(link->by_seqid);
    g_free(link->garbled);
    g_free(link);
}

bool spry_link_is_open(const SpryLink *link) {
    return link->stream.tls.info || !(link->stream.tls.session || link->stream.tls.failed);
}

char *spry_link_why_unusable(const SpryLink *link) {
    if (spry_link_is_open(link) || !link->stream.in.stopped)
        return NULL;
    return g_strconcat("cannot connect: ",
                       link->garbled ? link->garbled
                                     : "the server closed the connection in the TLS handshake; it may not speak TLS",
                       NULL);
}

/* HTTP servers may close after any response, so they get one request at a time. */
bool spry_link_has_room(const SpryLink *link) {
    return !link->stream.out.broken && link->stream.out.unsent < MAX_UNSENT && spry_link_is_open(link)
           && !(is_http(link) && (link->calls.head || link->oneways.head));
}

void spry_link_write(SpryLink *link, SpryRequest *request) {
    SpryOutput *out = &link->stream.out;
    spry_stream_write(&link->stream, &request->frame);
    request->link = link;
    request->ends_at = out->broken ? UINT64_MAX : out->sent + out->unsent;
    g_queue_push_tail_link(is_oneway(request) ? &link->oneways : &link->calls, &request->place);
    if (is_oneway(request))
        link->unacknowledged++;
    else
        g_hash_table_insert(link->by_seqid, &request->header.seqid, request);
}

static bool is_sent_oneway(const SpryRequest *request) {
    return request && is_oneway(request) && request->ends_at <= request->link->stream.out.sent;
}

bool spry_link_excuse(SpryRequest *request) {
    if (!is_sent_oneway(request))
        return false;
    spry_loop_defer(request->link->stream.loop, request->link->stream.update);
    spry_link_remove(request);
    spry_request_complete(request, NULL);
    return true;
}

void spry_link_flush(SpryLink *link) {
    spry_stream_flush(&link->stream);
    while (!is_http(link) && link->oneways.head && spry_link_excuse(link->oneways.head->data))
        continue;
    SpryRequest *oneway = g_queue_peek_head(&link->oneways);
    if (is_sent_oneway(oneway))
        spry_timer_set_by(&oneway->timer, link->stream.loop->now + ACKNOWLEDGEMENT_WAIT);
    /* Replies may still be on their way in, so the link is lost only when its input ends. This makes sure it will. */
    if (link->stream.out.broken)
        spry_stream_end_output(&link->stream);
}

bool spry_link_free_if_over(SpryLink *link) {
    if (!link->stream.in.stopped && (!link->retired || link->calls.head || link->oneways.head))
        return false;
    if (link->garbled) {
        spry_link_free(link, link->stream.tls.failed ? SPRY_ERROR_TRANSPORT : SPRY_ERROR_PROTOCOL, link->garbled);
        return true;
    }
    g_autofree char *why =
        g_strconcat(link->stream.error ? "the connection was lost: " : "the server closed the connection",
                    link->stream.error ? g_strerror(link->stream.error) : "",
                    link->has_replied ? "" : " (before any reply: it may expect another transport or protocol)", NULL);
    spry_link_free(link, SPRY_ERROR_TRANSPORT, why);
    return true;
}
