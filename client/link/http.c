#include "client/link/http.h"

#include "net/login/names.h"

#include <http_parser.h>

#define PROBE_WAIT (250 * SPRY_MS)

enum {
    LONGEST_SCHEME = 20,
};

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
    if (context->http_account) {
        origin->login = spry_http_login_new(context->http_account, named->port ? named->host : "localhost");
        origin->oneway_manner = SPRY_ONEWAYS_ACKNOWLEDGED;        /* The server that does not has no logins. */
        g_string_append(origin->head, "X-XSRF-HEADER: true\r\n"); /* HiveServer2 and Knox can be set to insist on it. */
    }
    origin->fixed_len = origin->head->len;
}

void spry_http_origin_clear(SpryHttpOrigin *origin) {
    if (origin->head) {
        explicit_bzero(origin->head->str, origin->head->allocated_len);
        g_string_free(origin->head, true);
    }
    spry_http_login_free(origin->login);
    spry_cookies_clear(&origin->cookies);
}

void spry_http_link_clear(SpryHttpLink *http) {
    if (spry_http_link_has_login(http))
        spry_http_login_end_pass(http->origin->login, &http->pass);
}

/* Requests. */

/* A server believes a cookie before it looks at these, and would take one user of a shared client for another. */
static bool is_personal(SpryHeaders headers) {
    return spry_headers_get(headers, "Authorization").data || spry_headers_get(headers, "Cookie").data
           || spry_headers_get(headers, "X-Hive-Delegation-Token").data;
}

bool spry_http_link_admit(SpryHttpLink *http, SpryHeaders headers, SpryFollower *follower, GError **error) {
    SpryHttpOrigin *origin = http->origin;
    http->logs_in = !spry_headers_get(headers, "Authorization").data;
    bool has_cookies = !is_personal(headers) && !spry_cookies_are_empty(&origin->cookies);
    return !http->logs_in || spry_http_login_admit(origin->login, &http->pass, has_cookies, follower, error);
}

const char *spry_http_link_start_request(SpryHttpLink *http, SpryHeaders headers) {
    SpryHttpOrigin *origin = http->origin;
    g_string_truncate(origin->head, origin->fixed_len);
    http->is_personal = is_personal(headers);
    if (!http->is_personal)
        spry_cookies_write(&origin->cookies, http->pipeline->loop->now, origin->head);
    if (http->logs_in && http->pass.authorization) {
        g_string_append(origin->head, "Authorization: ");
        g_string_append(g_string_append(origin->head, http->pass.authorization->value), "\r\n");
    }
    return origin->head->str;
}

/* Responses. */

static int64_t unix_now(void) {
    return time(NULL);
}

/* After a request that was not waited for, nobody knows whose response this is. */
static bool take_cookies(SpryHttpLink *http, SpryHeaders headers) {
    return !http->is_personal && !http->pipeline->unawaited
           && spry_cookies_take(&http->origin->cookies, headers, http->pipeline->loop->now, unix_now());
}

static void note_success(SpryHttpLink *http, bool has_set_cookie) {
    if (http->logs_in)
        spry_http_login_on_success(http->origin->login, &http->pass, has_set_cookie);
    http->logs_in = false;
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

/* Names the schemes, and leaves out what follows them, which may be a token. */
static void append_challenges(GString *text, SpryHeaders headers) {
    size_t start = text->len;
    for (size_t i = 0; i < headers.len; i++) {
        SpryStr value = spry_headers_get((SpryHeaders){ &headers.items[i], 1 }, "WWW-Authenticate");
        int len = 0;
        while ((size_t)len < MIN(value.len, (size_t)LONGEST_SCHEME) && g_ascii_isalnum(value.data[len]))
            len++;
        if (len)
            g_string_append_printf(text, "%s%.*s", text->len == start ? " (it takes " : ", ", len, value.data);
    }
    if (text->len > start)
        g_string_append_c(text, ')');
}

static void fail(SpryHttpLink *http, SpryExchange *exchange, unsigned status, SpryHeaders headers, const char *why) {
    /* After a oneway that was not waited for, it may be the response to that. */
    SpryStatusMeaning meaning = spry_http_status_meaning(http->pipeline->unawaited ? SPRY_FIRST_FAILED_STATUS : status);
    SpryExchangeFailure failure = {
        .kind = SPRY_EXCHANGE_BAD_STATUS,
        .code = meaning.code,
        .not_run = meaning.not_run,
        .is_passing = meaning.is_passing,
        .retry_after = spry_http_retry_after(status, headers, unix_now()),
    };
    g_autoptr(GString) text = g_string_new(why);
    if (!why)
        g_string_printf(text, "the server answered HTTP %u", status);
    else if (http->pass.authorization && strchr(text->str, ':'))
        spry_authorization_censor(http->pass.authorization, strchr(text->str, ':') + 1);
    if (status == HTTP_STATUS_UNAUTHORIZED)
        append_challenges(text, headers);

    if (http->logs_in && status == HTTP_STATUS_UNAUTHORIZED && failure.not_run) {
        failure.code = SPRY_ERROR_LOGIN;
        if (spry_http_login_on_refusal(http->origin->login, &http->pass, text->str))
            failure.kind = SPRY_EXCHANGE_CHALLENGED;
        g_string_prepend(text, SPRY_TEXT_LOGIN_FAILED);
    } else if (http->logs_in) {
        spry_http_login_end_pass(http->origin->login, &http->pass);
    }
    http->logs_in = false;
    failure.why = text->str;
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
    note_success(http, take_cookies(http, headers));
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
    note_success(http, false);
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
