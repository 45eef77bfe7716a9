#include "client/link/http.h"

#define PROBE_WAIT (250 * SPRY_MS)

void spry_http_origin_init(SpryHttpOrigin *origin, const SpryEndpoint *named, const char *path) {
    g_autofree char *authority = named->port ? spry_endpoint_text(named) : g_strdup("localhost");
    g_autofree char *escaped = g_uri_escape_string(authority, "[]:", false);
    *origin = (SpryHttpOrigin){ .request_start = g_strdup_printf("POST /%s HTTP/1.1\r\nHost: %s\r\n", path, escaped) };
}

void spry_http_origin_clear(SpryHttpOrigin *origin) {
    g_free(origin->request_start);
}

static SpryResponseHead response_head(const SpryHttpLink *http) {
    return spry_scanner_response_head(spry_channel_scanner(http->pipeline->channel));
}

static void tell(const SpryHttpLink *http, SpryPipelineEvent event) {
    http->pipeline->tell(http->pipeline, event);
}

static void deliver(SpryHttpLink *http, SpryExchange *oneway) {
    spry_pipeline_remove(http->pipeline, oneway);
    oneway->handlers->delivered(oneway);
}

void spry_http_link_note_response(SpryHttpLink *http, SpryHeaders headers) {
    http->origin->oneway_manner = spry_http_oneway_manner(headers, http->was_probed);
}

bool spry_http_link_take_empty_response(SpryHttpLink *http) {
    SpryPipeline *pipeline = http->pipeline;
    SpryExchange *oneway = spry_pipeline_oneway(pipeline);
    if (!oneway && !pipeline->unawaited)
        return false;
    spry_pipeline_note_reply(pipeline);
    tell(http, SPRY_PIPELINE_SIGN_OF_LIFE);
    if (pipeline->unawaited && !http->was_probed) {
        spry_pipeline_note_late_reply(pipeline);
        http->origin->oneway_manner = SPRY_ONEWAYS_ACKNOWLEDGED;
    } else if (oneway) {
        deliver(http, oneway);
    }
    return true;
}

static void fail(SpryHttpLink *http, SpryExchange *exchange, unsigned status, const char *why) {
    /* After a oneway that was not waited for, it may be the response to that. */
    SpryStatusMeaning meaning = spry_http_status_meaning(http->pipeline->unawaited ? SPRY_FIRST_FAILED_STATUS : status);
    g_autofree char *bare = why ? NULL : g_strdup_printf("the server answered HTTP %u", status);
    SpryExchangeFailure failure = {
        .kind = SPRY_EXCHANGE_BAD_STATUS,
        .code = meaning.code,
        .not_run = meaning.not_run,
        .is_passing = meaning.is_passing,
        .why = why ? why : bare,
    };
    spry_pipeline_remove(http->pipeline, exchange);
    exchange->handlers->failed(exchange, &failure);
}

bool spry_http_link_take_bad_status(SpryHttpLink *http, const char *why) {
    unsigned status = response_head(http).status;
    if (status < SPRY_FIRST_FAILED_STATUS)
        return false;
    spry_pipeline_note_reply(http->pipeline);
    if (http->origin->oneway_manner == SPRY_ONEWAYS_UNACKNOWLEDGED)
        http->origin->oneway_manner = SPRY_ONEWAYS_UNKNOWN;
    tell(http, SPRY_PIPELINE_SPENT);
    SpryExchange *exchange = spry_pipeline_first(http->pipeline);
    if (exchange)
        fail(http, exchange, status, why);
    return true;
}

bool spry_http_link_settle_early(SpryHttpLink *http, SpryExchange *exchange) {
    if (!exchange->is_oneway || response_head(http).status / 100 != 2)
        return false;
    spry_pipeline_note_reply(http->pipeline);
    if (!http->was_probed)
        http->origin->oneway_manner = SPRY_ONEWAYS_ACKNOWLEDGED;
    tell(http, SPRY_PIPELINE_SIGN_OF_LIFE);
    tell(http, SPRY_PIPELINE_SPENT);
    deliver(http, exchange);
    return true;
}

/* Responses come in order, so any success, also one for this request, shows that the server has taken the oneway. */
static void probe(SpryHttpLink *http) {
    g_autofree char *request = g_strconcat("OPTIONS", strchr(http->origin->request_start, ' '), "\r\n", NULL);
    spry_channel_write(http->pipeline->channel, &(SpryBuffer){ .data = (uint8_t *)request, .len = strlen(request) });
    http->was_probed = true;
    tell(http, SPRY_PIPELINE_SPENT);
}

/* A response with no length ends with the connection, which may be when the handler has returned. Only that to a probe
 * is worth the wait, for its headers. */
SpryTime spry_http_link_await_response(SpryHttpLink *http, SpryExchange *oneway, bool has_failed) {
    SpryResponseHead head = response_head(http);
    bool is_reading = spry_channel_can_deliver(http->pipeline->channel);
    if (is_reading ? head.ends_with_input && !http->was_probed : !has_failed) {
        spry_http_link_settle_early(http, oneway);
    } else if (is_reading && !head.status && !http->was_probed && http->origin->oneway_manner == SPRY_ONEWAYS_UNKNOWN) {
        if (http->pipeline->loop->now < oneway->sent_at + PROBE_WAIT)
            return oneway->sent_at + PROBE_WAIT;
        probe(http);
    }
    return SPRY_NEVER;
}
