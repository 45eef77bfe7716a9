#include "client/link.h"

#include "base/histogram.h"
#include "base/log.h"
#include "client/reply.h"
#include "client/retry.h"
#include "client/status.h"

/* How long a oneway waits for its HTTP response. Some servers send none, and some close the connection after it. */
#define ACKNOWLEDGEMENT_WAIT (250 * SPRY_MS)
#define PROBATION SPRY_SECOND /* A server that does not want a connection has closed it by then. */
#define LONGEST_LINGER (5 * SPRY_SECOND)
#define MISMATCH_HINT " (before any reply: the server may expect another transport or protocol)"
#define UNSERVED_HINT " (on a connection that has had no reply: if the server serves only a few, lower `connections`)"

enum {
    MAX_UNSENT = 64 << 10,
    LONGEST_SHOWN_NAME = 128,
};

static SpryLink *link_of(SpryStream *stream) {
    return SPRY_CONTAINER_OF(stream, SpryLink, stream);
}

static const SpryClientOptions *options_of(const SpryLink *link) {
    return &link->backend->client->settings.options;
}

static void take_off(SpryRequest *request) {
    SpryLink *link = g_steal_pointer(&request->link);
    link->backend->in_flight--;
    g_queue_unlink(spry_request_is_oneway(request) ? &link->oneways : &link->calls, &request->place);
    if (!spry_request_is_oneway(request))
        g_hash_table_remove(link->by_seqid, &request->header.seqid);
    spry_link_schedule(link);
}

void spry_link_retire(SpryLink *link) {
    link->retired = true;
    spry_link_schedule(link);
}

/* A retired link stays open for its other calls, so short calls among long ones could use up the descriptors. */
static void abandon(SpryRequest *request, bool is_suspect) {
    SpryLink *link = request->link;
    take_off(request);
    link->unawaited++;
    if (is_suspect && (!spry_link_load(link) || spry_backend_can_retire(link->backend)))
        spry_link_retire(link);
}

/* Where replies come in order, a call that is stuck would hold up all that came after it. */
static bool can_be_held_up(const SpryLink *link) {
    const SpryClientOptions *options = options_of(link);
    return options->transport != SPRY_TRANSPORT_HEADER || options->calls_per_connection != SPRY_UNLIMITED;
}

void spry_link_abandon(SpryRequest *request) {
    abandon(request, can_be_held_up(request->link));
}

const char *spry_link_time_out(SpryRequest *request) {
    SpryLink *link = request->link;
    SpryBackend *backend = link->backend;
    backend->timed_out++;
    if (backend->replied_at <= request->since)
        spry_backend_on_silence(backend, link, request->since);
    bool may_be_gone = link->stream.in.read_at <= request->since;
    abandon(request, may_be_gone || link->has_strays || can_be_held_up(link));
    if (link->has_strays)
        return " (replies came, with seqids of no call)";
    if (!link->has_replied && backend->replied_at && backend->links.length > 1)
        return UNSERVED_HINT;
    return backend->replied_at ? "" : MISMATCH_HINT;
}

static bool is_sent_oneway(const SpryRequest *request) {
    return request && spry_request_is_oneway(request) && request->ends_at <= request->link->stream.out.sent;
}

bool spry_link_excuse(SpryRequest *request) {
    if (!is_sent_oneway(request))
        return false;
    SpryLink *link = request->link;
    take_off(request);
    link->unawaited++;
    if (spry_link_is_working(link) && link->stream.loop->now >= link->opened_at + PROBATION)
        spry_backend_on_oneway(link->backend);
    spry_request_complete(request, NULL);
    return true;
}

/* The connection carries no more after it. A refusal that concerns the call alone must not rest the only server. */
static void on_failed_response(SpryLink *link, unsigned status, const char *why) {
    SpryBackend *backend = link->backend;
    SpryRequest *request = g_queue_peek_head(link->calls.head ? &link->calls : &link->oneways);
    SpryStatusMeaning meaning = spry_http_status_meaning(status);
    spry_link_retire(link);
    if (!request)
        return;
    take_off(request);
    if (meaning.code == SPRY_ERROR_OVERLOADED) {
        spry_backend_on_rejection(backend, link, meaning.code);
    } else {
        backend->lost++;
        if (!meaning.not_run || backend->client->backends->len > 1)
            spry_backend_on_loss(backend);
    }
    GError *error = spry_request_error(request, meaning.code, meaning.not_run, "%s", why);
    (meaning.is_passing ? spry_retry_or_fail : spry_request_complete)(request, error);
}

static void on_garbled(SpryStream *stream, const char *why) {
    SpryLink *link = link_of(stream);
    unsigned status = spry_scanner_response_head(&stream->in.scanner).status;
    spry_stream_stop_input(stream);
    if (status >= SPRY_FIRST_FAILED_STATUS && !stream->tls.failed) {
        on_failed_response(link, status, why);
    } else if (!link->failure) {
        link->is_garbled = !stream->tls.failed;
        link->failure = g_strconcat(link->is_garbled ? "cannot read the reply: " : "", why, NULL);
    }
}

/* An exception may come under any name: some servers keep the service's prefix, and some send none. */
static GError *check_reply(const SpryRequest *request, const SpryHeader *header) {
    char name[LONGEST_SHOWN_NAME];
    if (header->type == SPRY_MESSAGE_EXCEPTION)
        return NULL;
    if (header->type != SPRY_MESSAGE_REPLY)
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the server sent a message of type %u, no reply",
                                  header->type);
    if (!spry_str_equal(header->name, spry_str(request->method->name))
        && !spry_str_equal(header->name, request->header.name))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the reply is for the method \"%s\"",
                                  spry_printable(name, sizeof name, header->name.data, header->name.len));
    return NULL;
}

static GError *keep_reply(SpryRequest *request, SpryStream *stream, const SpryFrame *frame, const SpryHeader *header,
                          size_t body_len) {
    const uint8_t *message = spry_stream_keep(stream, frame, request->arena);
    bool wants_headers = request->on_headers || request->entered;
    if (!message || (wants_headers && !spry_headers_copy(request->arena, frame->headers, &request->reply_headers)))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "memory has run out");
    request->reply = (SpryBytes){ message + frame->message.len - body_len, body_len };
    request->max_decoded = spry_decode_budget(stream->in.scanner.max_decoded, MIN(frame->size, body_len));
    request->reply_protocol = frame->envelope.protocol;
    request->reply_type = header->type;
    return NULL;
}

static void on_exception(SpryLink *link, SpryRequest *request) {
    GError *error = spry_reply_exception(request);
    if (error->code == SPRY_ERROR_OVERLOADED || error->code == SPRY_ERROR_SHUTTING_DOWN)
        spry_backend_on_rejection(link->backend, link, (SpryErrorCode)error->code);
    spry_retry_or_fail(request, error);
}

/* One that finds no oneway is late, unless no oneway is owed one. */
static void on_acknowledgement(SpryLink *link) {
    if (!link->unacknowledged) {
        on_garbled(&link->stream, "the HTTP response is empty");
        return;
    }
    link->has_replied = true;
    spry_backend_on_reply(link->backend);
    if (--link->unacknowledged == 0 && link->oneways.head)
        spry_link_excuse(link->oneways.head->data);
}

/* A late reply, or one to a oneway, shows that the server works. Any other shows nothing of the kind. */
static void drop_reply(SpryLink *link) {
    if (link->has_strays || (!link->unawaited && !link->oneways.head)) {
        link->has_strays = true;
        return;
    }
    link->unawaited -= link->unawaited > 0;
    spry_backend_on_reply(link->backend);
}

static void on_message(SpryStream *stream, const SpryFrame *frame) {
    SpryLink *link = link_of(stream);
    SpryBackend *backend = link->backend;
    if (!frame->message.len) {
        on_acknowledgement(link);
        return;
    }
    SpryReader in = spry_reader(frame->message, NULL, 0);
    SpryHeader header;
    if (!spry_codec(frame->envelope.protocol)->read_header(&in, &header)) {
        on_garbled(stream, spry_fault_text(&in.fault).text);
        return;
    }
    link->has_replied = true;
    link->unacknowledged = 0;

    SpryRequest *request = g_hash_table_lookup(link->by_seqid, &header.seqid);
    if (!request) {
        drop_reply(link);
        return;
    }
    link->has_strays = false;
    GError *error = check_reply(request, &header);
    (error ? spry_backend_on_wrong_reply : spry_backend_on_reply)(backend);
    take_off(request);
    spry_histogram_record(&backend->latency, stream->loop->now - request->since);
    if (request->ends_at > link->oneways_end)
        link->oneways_end = 0;
    if (backend->pinned == link && !link->oneways_end)
        backend->pinned = NULL;

    error = error ? error : keep_reply(request, stream, frame, &header, spry_reader_left(&in));
    if (!error && header.type == SPRY_MESSAGE_EXCEPTION)
        on_exception(link, request);
    else
        spry_request_complete(request, error);
}

bool spry_link_has_room(const SpryLink *link) {
    return spry_link_is_working(link) && link->stream.out.unsent < MAX_UNSENT
           && spry_link_load(link) < options_of(link)->calls_per_connection;
}

void spry_link_write(SpryLink *link, SpryRequest *request) {
    SpryBackend *backend = link->backend;
    SpryOutput *out = &link->stream.out;
    if (SPRY_UNLIKELY(g_hash_table_contains(link->by_seqid, &request->header.seqid))) {
        spry_link_retire(link); /* The seqids have come round to that of a call which is still waiting. */
        spry_client_enqueue(request);
        return;
    }
    SpryBuffer frame;
    if (!spry_request_seal(request, backend->http_start, &frame)) {
        spry_buffer_clear(&frame);
        spry_request_complete(request, spry_request_error(request, SPRY_ERROR_SYSTEM, true, "memory has run out"));
        return;
    }
    spry_stream_write(&link->stream, &frame);
    request->link = link;
    request->ends_at = out->broken ? UINT64_MAX : out->sent + out->unsent;
    request->since = link->stream.loop->now;
    request->attempts++;
    request->tried |= backend->bit;
    request->server = backend->address;
    backend->in_flight++;
    backend->sent++;

    if (spry_request_is_oneway(request)) {
        g_queue_push_tail_link(&link->oneways, &request->place);
        link->unacknowledged++;
        link->oneways_end = request->ends_at;
        backend->pinned = link;
    } else {
        g_queue_push_tail_link(&link->calls, &request->place);
        g_hash_table_insert(link->by_seqid, &request->header.seqid, request);
    }
    spry_link_schedule(link);
}

static void flush(SpryLink *link) {
    spry_stream_flush(&link->stream);
    bool awaits_acknowledgement = options_of(link)->transport == SPRY_TRANSPORT_HTTP;
    while (!awaits_acknowledgement && link->oneways.head && spry_link_excuse(link->oneways.head->data))
        continue;
    SpryRequest *oneway = g_queue_peek_head(&link->oneways);
    if (is_sent_oneway(oneway))
        spry_timer_set_by(&oneway->timer, link->stream.loop->now + ACKNOWLEDGEMENT_WAIT);
    /* Replies may still be on their way in, so the link is lost only when its input ends. This makes sure it will. */
    if (link->stream.out.broken)
        spry_stream_end_output(&link->stream);
}

static void fail_all(SpryLink *link, SpryErrorCode code, const char *why) {
    while (spry_link_load(link)) {
        SpryRequest *request = (link->calls.head ? link->calls.head : link->oneways.head)->data;
        bool not_run = request->ends_at > link->stream.out.sent;
        take_off(request);
        link->backend->lost++;
        spry_retry_or_fail(request, spry_request_error(request, code, not_run, "%s", why));
    }
}

/* A close is the server's right, unless it costs calls or comes at once. */
static void report_loss(SpryLink *link) {
    const SpryStream *stream = &link->stream;
    if (!link->opened_at) {
        spry_backend_on_failed_connect(
            link->backend, link->failure
                               ? link->failure
                               : "the server closed the connection in the TLS handshake; it may not speak TLS");
        return;
    }
    bool came_at_once = !link->has_replied && link->backend->client->loop->now < link->opened_at + PROBATION;
    if (!link->retired && (spry_link_load(link) || link->failure || came_at_once))
        spry_backend_on_loss(link->backend);

    g_autofree char *why = g_strconcat(stream->error ? "the connection was lost: " : "the server closed the connection",
                                       stream->error ? g_strerror(stream->error) : "",
                                       link->backend->replied_at ? "" : MISMATCH_HINT, NULL);
    fail_all(link, link->is_garbled ? SPRY_ERROR_PROTOCOL : SPRY_ERROR_TRANSPORT, link->failure ? link->failure : why);
}

static void close_link(SpryLink *link) {
    link->retired = true;
    link->backend->connections -= link->opened_at != 0;
    spry_dial_cancel(g_steal_pointer(&link->dial));
    spry_timer_set(&link->timer, SPRY_NEVER);
    if (link->stream.loop)
        spry_stream_close(&link->stream);
    spry_backend_on_close(link->backend, link);
    spry_tls_info_free(link->stream.tls.info);
    g_hash_table_unref(link->by_seqid);
    g_free(link->failure);
    g_free(link);
}

static void note_opening(SpryLink *link) {
    const SpryStreamTls *tls = &link->stream.tls;
    if (link->opened_at || !(tls->info || (!tls->session && !tls->failed)))
        return;
    link->opened_at = link->stream.loop->now;
    link->backend->connections++;
    link->backend->connecting = NULL;
    spry_timer_set(&link->timer, SPRY_NEVER);
}

/* Any byte that reaches a closed socket, such as a TLS ticket, resets it, and destroys the oneways still inside. */
static bool lingers(SpryLink *link) {
    const SpryClient *client = link->backend->client;
    if (!link->oneways_end || client->cancelled || !spry_stream_output_is_at_risk(&link->stream))
        return false;
    if (!link->closes_at) {
        link->closes_at = client->loop->now + LONGEST_LINGER;
        spry_timer_set(&link->timer, link->closes_at);
        spry_stream_end_output(&link->stream);
    }
    return client->loop->now < link->closes_at;
}

static void update(SpryJob *job) {
    SpryLink *link = SPRY_CONTAINER_OF(job, SpryLink, update);
    SpryClient *client = link->backend->client;
    if (link->stream.loop) {
        note_opening(link);
        flush(link);
    }
    if (client->cancelled) {
        link->retired = true;
        fail_all(link, SPRY_ERROR_SHUTTING_DOWN, SPRY_TEXT_CANCELLED);
    }
    if (!link->is_lost && (link->failure || link->stream.in.stopped)) {
        link->is_lost = true;
        report_loss(link);
    }

    bool is_done = link->retired && !spry_link_load(link) && link != link->backend->watched;
    if ((link->is_lost || (is_done && !lingers(link))) && !link->update.deferred)
        close_link(link);
    else if (client->waiting.head)
        spry_client_schedule(client);
}

static void fail_to_connect(SpryLink *link, const char *why) {
    if (!link->failure)
        link->failure = g_strdup(why);
    spry_link_schedule(link);
}

static void on_timer(SpryTimer *timer) {
    SpryLink *link = SPRY_CONTAINER_OF(timer, SpryLink, timer);
    if (link->closes_at)
        spry_link_schedule(link);
    else if (!link->stream.tls.info)
        fail_to_connect(link, "the TLS handshake timed out");
}

static void on_dialled(void *data, int fd, const char *why) {
    static const SpryStreamHandlers handlers = { .message = on_message, .garbled = on_garbled };
    SpryLink *link = data;
    SpryBackend *backend = link->backend;
    const SpryClientSettings *settings = &backend->client->settings;
    SpryLoop *loop = backend->client->loop;
    link->dial = NULL;
    if (fd < 0) {
        fail_to_connect(link, why);
        return;
    }
    SpryScanner scanner = {
        .max_message = settings->options.max_message,
        .max_decoded = settings->options.max_decoded,
        .reads_replies = true,
        .transport = settings->options.transport,
    };
    spry_stream_open(&link->stream, loop, fd, &handlers, &link->update, scanner);
    if (settings->tls) {
        spry_timer_set(&link->timer, spry_after(loop->now, settings->options.connect_timeout_ms));
        spry_stream_secure(&link->stream, spry_tls_client_session(settings->tls, backend->tls_name, &backend->ticket),
                           false);
    }
    spry_link_schedule(link);
}

SpryLink *spry_link_new(SpryBackend *backend) {
    SpryClient *client = backend->client;
    SpryLink *link = g_new(SpryLink, 1);
    *link = (SpryLink){
        .backend = backend,
        .place.data = link,
        .update.run = update,
        .by_seqid = g_hash_table_new(g_int_hash, g_int_equal),
    };
    spry_timer_init(&link->timer, client->loop, on_timer);
    link->dial = spry_dial_start(client->loop, &backend->endpoint, &client->settings, on_dialled, link);
    return link;
}
