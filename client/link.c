#include "client/link.h"

#include "base/log.h"

enum {
    MAX_UNSENT = 64 << 10,
    LONGEST_SHOWN_NAME = 128,
};

static SpryLink *link_of(SpryStream *stream) {
    return SPRY_CONTAINER_OF(stream, SpryLink, stream);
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
    link_of(stream)->garbled = g_strconcat("cannot read the reply: ", why, NULL);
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
    if (!message)
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "memory has run out");
    request->reply = (SpryBytes){ message + frame->message.len - body_len, body_len };
    request->reply_protocol = frame->envelope.protocol;
    request->reply_type = header->type;
    return NULL;
}

static void on_message(SpryStream *stream, const SpryFrame *frame) {
    SpryLink *link = link_of(stream);
    SpryReader in = spry_reader(frame->message, NULL, 0);
    SpryHeader header;
    if (!spry_codec(frame->envelope.protocol)->read_header(&in, &header)) {
        spry_stream_stop_input(stream);
        on_garbled(stream, spry_fault_text(&in.fault).text);
        return;
    }
    link->has_replied = true;

    SpryRequest *request = g_hash_table_lookup(link->by_seqid, &header.seqid);
    if (!request)
        return; /* It has timed out, or was a oneway. */
    spry_link_remove(request);
    GError *error = check_reply(request, &header);
    spry_request_complete(request, error ? error : keep_reply(request, stream, frame, &header, spry_reader_left(&in)));
}

SpryLink *spry_link_new(SpryLoop *loop, int fd, SpryJob *update, size_t max_message) {
    static const SpryStreamHandlers handlers = { .message = on_message, .garbled = on_garbled };
    SpryLink *link = g_new0(SpryLink, 1);
    link->by_seqid = g_hash_table_new(g_int_hash, g_int_equal);
    spry_stream_open(&link->stream, loop, fd, &handlers, update, max_message);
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
    g_hash_table_unref(link->by_seqid);
    g_free(link->garbled);
    g_free(link);
}

bool spry_link_has_room(const SpryLink *link) {
    return !link->stream.out.broken && link->stream.out.unsent < MAX_UNSENT;
}

void spry_link_write(SpryLink *link, SpryRequest *request) {
    SpryOutput *out = &link->stream.out;
    request->link = link;
    request->ends_at = out->sent + out->unsent + request->frame.len;
    g_queue_push_tail_link(is_oneway(request) ? &link->oneways : &link->calls, &request->place);
    if (!is_oneway(request))
        g_hash_table_insert(link->by_seqid, &request->header.seqid, request);
    spry_stream_write(&link->stream, &request->frame);
}

void spry_link_flush(SpryLink *link) {
    spry_stream_flush(&link->stream);
    for (SpryRequest *sent; (sent = g_queue_peek_head(&link->oneways)) && sent->ends_at <= link->stream.out.sent;) {
        spry_link_remove(sent);
        spry_request_complete(sent, NULL);
    }
    /* Replies may still be on their way in, so the link is lost only when its input ends. This makes sure it will. */
    if (link->stream.out.broken)
        spry_stream_end_output(&link->stream);
}

bool spry_link_free_if_over(SpryLink *link) {
    if (!link->stream.in.stopped && (!link->retired || link->calls.head || link->oneways.head))
        return false;
    if (link->garbled) {
        spry_link_free(link, SPRY_ERROR_PROTOCOL, link->garbled);
        return true;
    }
    g_autofree char *why =
        g_strconcat(link->stream.error ? "the connection was lost: " : "the server closed the connection",
                    link->stream.error ? g_strerror(link->stream.error) : "",
                    link->has_replied ? "" : " (before any reply: it may expect another transport or protocol)", NULL);
    spry_link_free(link, SPRY_ERROR_TRANSPORT, why);
    return true;
}
