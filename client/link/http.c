#include "client/link/http.h"

#define PROBE_WAIT (250 * SPRY_MS)

void spry_http_origin_init(SpryHttpOrigin *origin, const SpryEndpoint *named, const SpryLinkContext *context) {
    const SpryClientSettings *settings = context->settings;
    *origin = (SpryHttpOrigin){ .cookies = { .path = settings->url.http_path, .is_secure = settings->options.tls } };
    if (settings->options.transport != SPRY_TRANSPORT_HTTP)
        return;
    g_autofree char *authority = named->port ? spry_endpoint_text(named) : g_strdup("localhost");
    g_autofree char *escaped = g_uri_escape_string(authority, "[]:", false);
    origin->head = g_string_new(NULL);
    g_string_printf(origin->head, "POST /%s HTTP/1.1\r\nHost: %s\r\n%s", settings->url.http_path, escaped,
                    settings->options.zlib ? "Accept-Encoding: gzip\r\n" : "");
    origin->fixed_len = origin->head->len;
}

void spry_http_origin_clear(SpryHttpOrigin *origin) {
    if (origin->head)
        g_string_free(origin->head, true);
    spry_cookies_clear(&origin->cookies);
}

/* Requests. */

/* A server believes a cookie before it looks at these, and would take one user of a shared client for another. */
static bool is_personal(SpryHeaders headers) {
    return spry_headers_get(headers, "Authorization").data || spry_headers_get(headers, "Cookie").data
           || spry_headers_get(headers, "X-Hive-Delegation-Token").data;
}

const char *spry_http_link_start_request(SpryHttpLink *http, SpryHeaders headers) {
    SpryHttpOrigin *origin = http->origin;
    g_string_truncate(origin->head, origin->fixed_len);
    http->is_personal = is_personal(headers);
    if (!http->is_personal)
        spry_cookies_write(&origin->cookies, http->pipeline->loop->now, origin->head);
    return origin->head->str;
}

/* Responses. */

static int64_t unix_now(void) {
    return time(NULL);
}

/* After a request that was not waited for, nobody knows whose response this is. */
static void take_cookies(SpryHttpLink *http, SpryHeaders headers) {
    if (!http->is_personal && !http->pipeline->unawaited)
        spry_cookies_take(&http->origin->cookies, headers, http->pipeline->loop->now, unix_now());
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

static void fail(SpryHttpLink *http, SpryExchange *exchange, unsigned status, SpryHeaders headers, const char *why) {
    /* After a oneway that was not waited for, it may be the response to that. */
    SpryStatusMeaning meaning = spry_http_status_meaning(http->pipeline->unawaited ? SPRY_FIRST_FAILED_STATUS : status);
    g_autofree char *bare = why ? NULL : g_strdup_printf("the server answered HTTP %u", status);
    SpryExchangeFailure failure = {
        .kind = SPRY_EXCHANGE_BAD_STATUS,
        .code = meaning.code,
        .not_run = meaning.not_run,
        .is_passing = meaning.is_passing,
        .retry_after = spry_http_retry_after(status, headers, unix_now()),
        .why = why ? why : bare,
    };
    spry_pipeline_remove(http->pipeline, exchange);
    exchange->handlers->failed(exchange, &failure);
}

/* The connection goes on only if the request and its response have both ended. */
static void take_bad_status(SpryHttpLink *http, SpryHeaders headers, const char *why, bool is_whole) {
    SpryPipeline *pipeline = http->pipeline;
    SpryExchange *exchange = spry_pipeline_first(pipeline);
    spry_pipeline_note_reply(pipeline);
    take_cookies(http, headers);
    if (http->origin->oneway_manner == SPRY_ONEWAYS_UNACKNOWLEDGED)
        http->origin->oneway_manner = SPRY_ONEWAYS_UNKNOWN;
    if (!is_whole || !exchange || pipeline->unawaited || !spry_pipeline_has_sent(pipeline, exchange))
        tell(http, SPRY_PIPELINE_SPENT);
    if (exchange)
        fail(http, exchange, response_head(http).status, headers, why);
}

bool spry_http_link_take_bad_status(SpryHttpLink *http, const char *why) {
    if (response_head(http).status < SPRY_FIRST_FAILED_STATUS)
        return false;
    const SpryScanner *scanner = spry_channel_scanner(http->pipeline->channel);
    take_bad_status(http, why ? spry_scanner_response_headers(scanner) : (SpryHeaders){ 0 }, why, false);
    return true;
}

void spry_http_link_note_response(SpryHttpLink *http, SpryHeaders headers) {
    if (response_head(http).status >= SPRY_FIRST_FAILED_STATUS)
        return;
    http->origin->oneway_manner = spry_http_oneway_manner(headers, http->was_probed);
    take_cookies(http, headers);
}

bool spry_http_link_take_empty_response(SpryHttpLink *http) {
    SpryPipeline *pipeline = http->pipeline;
    if (response_head(http).status >= SPRY_FIRST_FAILED_STATUS) {
        const SpryScanner *scanner = spry_channel_scanner(pipeline->channel);
        take_bad_status(http, spry_scanner_response_headers(scanner), spry_scanner_refusal(scanner), true);
        return true;
    }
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

/* Oneways. */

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
    const SpryHttpOrigin *origin = http->origin;
    g_autofree char *request =
        g_strconcat("OPTIONS", strchr(g_string_truncate(origin->head, origin->fixed_len)->str, ' '), "\r\n", NULL);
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
