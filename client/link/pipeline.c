/* A link's input: gives each reply to its request. */
#include "base/histogram.h"
#include "base/log.h"
#include "client/call/reply.h"
#include "client/link/link.h"
#include "client/policy/retry.h"

enum {
    LONGEST_SHOWN_NAME = 128,
};

/* Over HTTP a link has one at a time. */
static SpryRequest *sole_request(SpryLink *link) {
    return g_queue_peek_head(link->calls.head ? &link->calls : &link->oneways);
}

static void note_reply(SpryLink *link) {
    link->verdict = SPRY_VERDICT_NOT_DUE;
    if (SPRY_UNLIKELY(!spry_link_has_replied(link)))
        spry_backend_on_first_reply(link->backend, link);
}

/* The connection carries no more after it. A refusal that concerns the call alone must not rest the only server. */
static void on_failed_response(SpryLink *link, unsigned status, const char *why) {
    SpryBackend *backend = link->backend;
    SpryRequest *request = sole_request(link);
    /* After a oneway that was not waited for, it may be the response to that. */
    SpryStatusMeaning meaning = spry_http_status_meaning(link->unawaited ? SPRY_FIRST_FAILED_STATUS : status);
    note_reply(link);
    if (backend->oneway_manner == SPRY_ONEWAYS_UNACKNOWLEDGED)
        backend->oneway_manner = SPRY_ONEWAYS_UNKNOWN;
    spry_link_retire(link);
    if (!request)
        return;
    spry_link_take_off(request);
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

void spry_link_on_cut_response(SpryLink *link) {
    unsigned status = spry_scanner_response_head(spry_channel_scanner(link->channel)).status;
    if (status < SPRY_FIRST_FAILED_STATUS)
        return;
    g_autofree char *why = g_strdup_printf("the server answered HTTP %u", status);
    on_failed_response(link, status, why);
}

void spry_link_on_garbled(void *owner, const char *why) {
    SpryLink *link = owner;
    SpryChannel *channel = link->channel;
    unsigned status = spry_scanner_response_head(spry_channel_scanner(channel)).status;
    spry_channel_stop_input(channel);
    if (status >= SPRY_FIRST_FAILED_STATUS && spry_channel_status(channel)->state != SPRY_CHANNEL_FAILED) {
        on_failed_response(link, status, why);
    } else if (!link->failure) {
        link->is_garbled = spry_channel_status(channel)->state != SPRY_CHANNEL_FAILED;
        link->failure = g_strconcat(link->is_garbled ? "cannot read the reply: " : "", why, NULL);
    }
}

/* An exception may come under any name: some servers keep the service's prefix, and some send none. */
static GError *check_reply(const SpryRequest *request, const SpryMessageHeader *header) {
    char name[LONGEST_SHOWN_NAME];
    if (header->type == SPRY_MESSAGE_EXCEPTION)
        return NULL;
    if (header->type != SPRY_MESSAGE_REPLY)
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the server sent a message of type %u, no reply",
                                  header->type);
    if (header->seqid != request->header.seqid && header->seqid != 0)
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the reply has the seqid %d, and the call %d",
                                  header->seqid, request->header.seqid);
    if (!spry_str_equal(header->name, spry_str(request->method->name))
        && !spry_str_equal(header->name, request->header.name))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "the reply is for the method \"%s\"",
                                  spry_printable(name, sizeof name, header->name.data, header->name.len));
    return NULL;
}

static GError *keep_reply(SpryRequest *request, SpryChannel *channel, const SpryFrame *frame,
                          const SpryMessageHeader *header, size_t body_len) {
    const uint8_t *message = spry_channel_keep(channel, frame, request->arena);
    bool wants_headers = request->on_headers || request->entered;
    if (!message || (wants_headers && !spry_headers_copy(request->arena, frame->headers, &request->reply_headers)))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "memory has run out");
    request->reply = (SpryBytes){ message + frame->message.len - body_len, body_len };
    request->max_decoded = spry_decode_budget(spry_channel_scanner(channel)->max_decoded, MIN(frame->size, body_len));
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

bool spry_link_excuse(SpryRequest *request) {
    SpryLink *link = request->link;
    unsigned status = spry_scanner_response_head(spry_channel_scanner(link->channel)).status;
    if (!spry_request_is_oneway(request) || status / 100 != 2)
        return false;
    note_reply(link);
    if (!link->was_probed)
        link->backend->oneway_manner = SPRY_ONEWAYS_ACKNOWLEDGED;
    spry_backend_on_reply(link->backend);
    spry_link_retire(link);
    spry_link_take_off(request);
    spry_request_complete(request, NULL);
    return true;
}

/* An HTTP response with no message. */
static void on_acknowledgement(SpryLink *link) {
    SpryRequest *oneway = g_queue_peek_head(&link->oneways);
    if (!oneway && !link->unawaited) {
        spry_link_on_garbled(link, "the HTTP response is empty");
        return;
    }
    note_reply(link);
    spry_backend_on_reply(link->backend);
    if (link->unawaited && !link->was_probed) {
        link->unawaited--;
        link->backend->oneway_manner = SPRY_ONEWAYS_ACKNOWLEDGED;
    } else if (oneway) {
        spry_link_take_off(oneway);
        spry_request_complete(oneway, NULL);
    }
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

/* An HTTP response is its request's whatever its seqid, unless an earlier request has had none. */
static SpryRequest *find_request(SpryLink *link, const SpryMessageHeader *header) {
    if (!spry_link_is_http(link))
        return g_hash_table_lookup(link->by_seqid, &header->seqid);
    SpryRequest *request = sole_request(link);
    if (!request || (link->unawaited && request->header.seqid != header->seqid))
        return NULL;
    link->unawaited = 0;
    return request;
}

void spry_link_on_message(void *owner, const SpryFrame *frame) {
    SpryLink *link = owner;
    SpryChannel *channel = link->channel;
    SpryBackend *backend = link->backend;
    if (frame->envelope.transport == SPRY_TRANSPORT_HTTP)
        backend->oneway_manner = spry_http_oneway_manner(frame->headers, link->was_probed);
    if (!frame->message.len) {
        on_acknowledgement(link);
        return;
    }
    SpryReader in = spry_reader(frame->message, NULL, 0);
    SpryMessageHeader header;
    if (!spry_codec(frame->envelope.protocol)->read_header(&in, &header)) {
        spry_link_on_garbled(link, spry_fault_text(&in.fault).text);
        return;
    }
    note_reply(link);

    SpryRequest *request = find_request(link, &header);
    if (!request) {
        drop_reply(link);
        return;
    }
    link->has_strays = false;
    GError *error = check_reply(request, &header);
    (error ? spry_backend_on_wrong_reply : spry_backend_on_reply)(backend);
    spry_link_take_off(request);
    spry_histogram_record(&backend->latency, link->backend->client->loop->now - request->since);
    if (link->oneways_end)
        spry_link_confirm_oneways(link, request->ends_at);

    error = error ? error : keep_reply(request, channel, frame, &header, spry_reader_left(&in));
    if (!error && header.type == SPRY_MESSAGE_EXCEPTION)
        on_exception(link, request);
    else
        spry_request_complete(request, error);
}
