#include "client/link/link.h"

#include "client/policy/retry.h"
#include "net/layer/tls.h"

#define MISMATCH_HINT " (before any reply: the server may expect another transport or protocol)"

enum {
    MAX_UNSENT = 64 << 10,
};

static const SpryClientOptions *options_of(const SpryLink *link) {
    return &link->backend->client->settings.options;
}

void spry_link_take_off(SpryRequest *request) {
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
    spry_link_take_off(request);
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
    bool is_oneway = spry_request_is_oneway(request), is_sent = request->ends_at <= spry_link_status(link)->sent;
    if (is_oneway && is_sent && link->verdict == SPRY_VERDICT_PENDING && !spry_link_is_http(link)) {
        abandon(request, false);
        return " (the server may yet refuse the client's certificate)";
    }
    if (backend->replied_at <= request->since)
        spry_backend_on_silence(backend, link, request->since);
    bool may_be_gone = spry_link_status(link)->read_at <= request->since;
    abandon(request, may_be_gone || link->has_strays || can_be_held_up(link));
    if (link->has_strays)
        return " (replies came, with seqids of no call)";
    if (is_oneway && is_sent)
        return " (the server sent no HTTP response to the oneway)";
    return backend->replied_at ? "" : MISMATCH_HINT;
}

bool spry_link_has_room(const SpryLink *link) {
    return spry_link_is_working(link) && spry_link_status(link)->unsent < MAX_UNSENT
           && spry_link_load(link) < options_of(link)->calls_per_connection;
}

static void note_unanswered(SpryLink *link, const SpryRequest *request) {
    SprySeat *seat = &link->seat;
    SpryTime timeout = request->deadline - request->since;
    if (!seat->asked_at || timeout < seat->timeout / 2)
        spry_backend_on_change(link->backend);
    seat->timeout = MIN(seat->timeout, timeout);
    if (!seat->asked_at) {
        seat->asked_at = request->since;
        link->first_end = request->ends_at;
    }
}

void spry_link_write(SpryLink *link, SpryRequest *request) {
    SpryBackend *backend = link->backend;
    const SpryChannelStatus *out = spry_link_status(link);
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
    request->starts_at = out->sent + out->unsent;
    spry_channel_write(link->channel, &frame);
    request->link = link;
    request->ends_at = out->output != SPRY_OUTPUT_OPEN ? UINT64_MAX : out->sent + out->unsent;
    request->since = link->backend->client->loop->now;
    request->attempts++;
    request->tried |= backend->bit;
    spry_request_set_server(request, backend->address);
    backend->in_flight++;
    backend->sent++;
    if (SPRY_UNLIKELY(!spry_link_has_replied(link)))
        note_unanswered(link, request);

    if (spry_request_is_oneway(request)) {
        g_queue_push_tail_link(&link->oneways, &request->place);
        link->oneways_end = request->ends_at;
        backend->pinned = link;
    } else {
        g_queue_push_tail_link(&link->calls, &request->place);
        g_hash_table_insert(link->by_seqid, &request->header.seqid, request);
    }
    spry_link_schedule(link);
}

/* Nothing more is sent once the server has closed its side, so that what has not left can go elsewhere. */
static void flush(SpryLink *link) {
    if (spry_channel_can_deliver(link->channel))
        spry_channel_flush(link->channel);
    if (link->oneways.head)
        spry_link_settle_oneways(link);
    /* Replies may still be on their way in, so the link is lost only when its input ends. This makes sure it will. */
    if (spry_link_status(link)->output == SPRY_OUTPUT_BROKEN && !link->is_closing)
        spry_channel_end_output(link->channel);
}

/* A request of which nothing has left was not sent at all. The link's first one pays even so, or a server that closes
 * every connection would be dialled for ever. */
static void fail(SpryLink *link, SpryRequest *request, SpryErrorCode code, const char *why) {
    uint64_t sent = spry_link_status(link)->sent;
    bool is_refused = link->verdict == SPRY_VERDICT_REFUSED, is_whole = request->ends_at <= sent;
    spry_link_take_off(request);
    link->backend->lost++;
    if (is_refused) {
        spry_request_complete(request, spry_request_error(request, code, true, "%s", why));
    } else if (code == SPRY_ERROR_TRANSPORT && request->starts_at >= MAX(sent, link->first_end)) {
        request->attempts--;
        spry_client_enqueue(request);
    } else {
        request->was_cut_off |= !is_whole;
        spry_retry_or_fail(request, spry_request_error(request, code, !is_whole, "%s", why));
    }
}

/* What is still queued is dropped, since its requests are about to count as not run. */
static void fail_all(SpryLink *link, SpryErrorCode code, const char *why) {
    if (spry_link_status(link)->unsent)
        spry_channel_break_output(link->channel, 0);
    while (spry_link_load(link))
        fail(link, (link->calls.head ? link->calls.head : link->oneways.head)->data, code, why);
}

/* A close is the server's right, unless it costs calls or comes at once. */
static void report_loss(SpryLink *link) {
    if (!link->opened_at) {
        spry_backend_on_failed_connect(
            link->backend, link->failure
                               ? link->failure
                               : "the server closed the connection in the TLS handshake; it may not speak TLS");
        return;
    }
    spry_link_on_cut_response(link);
    bool came_at_once =
        !spry_link_has_replied(link) && link->backend->client->loop->now < link->opened_at + SPRY_PROBATION;
    if (!link->retired && came_at_once)
        spry_backend_on_turned_away(link->backend);
    if (!link->retired && (spry_link_load(link) || link->failure || came_at_once))
        spry_backend_on_loss(link->backend);

    g_autofree char *why =
        g_strconcat(spry_link_status(link)->error ? "the connection was lost: " : "the server closed the connection",
                    spry_link_status(link)->error ? g_strerror(spry_link_status(link)->error) : "",
                    link->backend->replied_at ? "" : MISMATCH_HINT, NULL);
    fail_all(link, link->is_garbled ? SPRY_ERROR_PROTOCOL : SPRY_ERROR_TRANSPORT, link->failure ? link->failure : why);
}

static void begin_closing(SpryLink *link) {
    link->is_closing = true;
    link->backend->connections -= link->opened_at != 0;
    if (link->yields)
        link->backend->turns.vacated_at = link->backend->client->loop->now;
    if (link->undelivered_end)
        spry_channel_end_output(link->channel);
}

static void close_link(SpryLink *link) {
    spry_dial_cancel(g_steal_pointer(&link->dial));
    spry_timer_set(&link->timer, SPRY_NEVER);
    spry_channel_free(g_steal_pointer(&link->channel));
    spry_backend_on_close(link->backend, link);
    g_hash_table_unref(link->by_seqid);
    g_free(link->failure);
    g_free(link);
}

static void note_opening(SpryLink *link) {
    if (link->opened_at || spry_channel_negotiation(link->channel))
        return;
    link->opened_at = link->backend->client->loop->now;
    link->backend->connections++;
    link->backend->connecting = NULL;
    spry_timer_set(&link->timer, SPRY_NEVER);
}

static void update(SpryJob *job) {
    SpryLink *link = SPRY_CONTAINER_OF(job, SpryLink, update);
    SpryClient *client = link->backend->client;
    if (link->channel) {
        note_opening(link);
        flush(link);
    }
    if (client->cancelled)
        fail_all(link, SPRY_ERROR_SHUTTING_DOWN, SPRY_TEXT_CANCELLED);
    link->retired |= client->cancelled || (client->is_ending && link->undelivered_end);
    if (!link->is_lost && (link->failure || spry_link_status(link)->input >= SPRY_INPUT_STOPPED)) {
        link->is_lost = true;
        report_loss(link);
        link->retired = true;
    }

    bool is_watched = link == link->backend->watched && !link->is_lost && !client->is_ending;
    bool is_done = link->retired && !spry_link_load(link) && !is_watched;
    if (is_done && !link->is_closing)
        begin_closing(link);
    if (is_done && !link->update.deferred && !spry_link_lingers(link))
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
    if (link->opened_at)
        spry_link_schedule(link);
    else if (spry_link_status(link)->state == SPRY_CHANNEL_NEGOTIATING)
        fail_to_connect(link, "the TLS handshake timed out");
}

static SpryLayer *make_tls(void *data) {
    SpryLink *link = data;
    SpryBackend *backend = link->backend;
    SSL *session = spry_tls_client_session(backend->client->settings.tls, backend->tls_name, &backend->ticket);
    return spry_tls_layer_new(spry_verdict_follow(session, &link->verdict), false);
}

static void on_dialled(void *data, int fd, const char *why) {
    static const SpryChannelHandlers handlers = { .message = spry_link_on_message, .garbled = spry_link_on_garbled };
    SpryLink *link = data;
    SpryBackend *backend = link->backend;
    const SpryClientSettings *settings = &backend->client->settings;
    SpryLoop *loop = backend->client->loop;
    SpryTime dial_time = loop->now - link->seat.dialled_at;
    link->dial = NULL;
    link->seat.dialled_at = 0;
    if (fd < 0) {
        fail_to_connect(link, why);
        return;
    }
    backend->turns.dial_time = dial_time;
    SpryScanner scanner = {
        .max_message = settings->options.max_message,
        .max_decoded = settings->options.max_decoded,
        .reads_replies = true,
        .transport = settings->options.transport,
    };
    link->channel = spry_channel_new(loop, fd, scanner, &handlers, link, &link->update);
    if (settings->tls) {
        spry_timer_set(&link->timer, spry_after(loop->now, settings->options.connect_timeout_ms));
        spry_channel_add_layers(link->channel, &(SpryLayerMaker){ make_tls, link }, 1);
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
