#include "client/call/request.h"

#include "base/error.h"
#include "base/options.h"
#include "client/call/canceller.h"
#include "client/client.h"
#include "client/process/threads.h"

static char *copy_label(SpryClient *client) {
    if (spry_client_threads_are_gone()) /* One of them may have held the lock. */
        return g_strdup(client->settings.url.servers);
    pthread_mutex_lock(&client->lock);
    char *label = g_strdup(client->label);
    pthread_mutex_unlock(&client->lock);
    return label;
}

GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *label = request->server ? NULL : copy_label(request->client);
    GError *error = g_error_new(SPRY_ERROR, (int)code, "calling %s on %s: %s", request->method->name,
                                request->server ? request->server : label, cause);
    spry_error_detail(error)->not_run = not_run;
    return error;
}

bool spry_request_mark_not_run(SpryRequest *request) {
    SpryErrorDetail *detail = spry_error_detail(request->error);
    if (detail)
        detail->not_run = true;
    return false;
}

static bool set_header(SpryRequest *request, SpryHeaderField field, GError **error) {
    const char *why =
        spry_headers_set(&request->headers, &request->own_arena, request->client->settings.options.transport, field);
    if (why)
        g_propagate_error(error, spry_request_error(request, SPRY_ERROR_OPTION, true, "cannot set a header: %s", why));
    return !why;
}

static bool take_options(SpryRequest *request, const SpryCallOptions *options) {
    SpryCallOptions given = { 0 };
    if (options && !spry_options_copy(&given, sizeof given, options, "SPRY_CALL_OPTIONS", &request->error))
        return spry_request_mark_not_run(request);
    request->timeout_ms = spry_limit_option(given.timeout_ms, request->client->settings.options.timeout_ms);
    request->deadline = spry_after(spry_now(), request->timeout_ms);
    request->idempotent = given.idempotent || request->method->flags & SPRY_METHOD_IDEMPOTENT;
    request->canceller = given.canceller ? spry_canceller_ref(given.canceller) : NULL;
    request->on_headers = given.on_headers;
    request->headers_data = given.headers_data;
    for (size_t i = 0; given.headers && i < given.headers->len; i++)
        if (!set_header(request, given.headers->items[i], &request->error))
            return false;
    return true;
}

static bool enter_interceptors(SpryRequest *request) {
    const GArray *interceptors = request->client->interceptors;
    for (; request->entered < interceptors->len; request->entered++) {
        const SpryClientInterceptor *each = &g_array_index(interceptors, SpryClientInterceptor, request->entered);
        if (!each->before || each->before(request, each->data, &request->error))
            continue;
        if (!request->error)
            request->error = spry_request_error(request, SPRY_ERROR_CANCELLED, true, "an interceptor refused it");
        return spry_request_mark_not_run(request);
    }
    return true;
}

void spry_request_leave_interceptors(SpryRequest *request) {
    while (request->entered) {
        const SpryClientInterceptor *each =
            &g_array_index(request->client->interceptors, SpryClientInterceptor, --request->entered);
        if (each->after)
            each->after(request, request->error, each->data);
    }
}

static bool add_service_prefix(SpryRequest *request, SpryStr service) {
    SpryStr method = request->header.name;
    size_t len = service.len + 1 + method.len;
    uint8_t *name = spry_arena_take(&request->own_arena, len);
    if (!name)
        return false;
    uint8_t *colon = spry_put_raw(name, service.data, service.len);
    *colon = ':';
    spry_put_raw(colon + 1, method.data, method.len);
    request->header.name = (SpryStr){ (const char *)name, len };
    return true;
}

static SpryEnvelope envelope_of(const SpryRequest *request) {
    const SpryClientOptions *options = &request->client->settings.options;
    return (SpryEnvelope){
        .transport = options->transport,
        .protocol = options->protocol,
        .sequence = (uint32_t)request->header.seqid,
        .any_order = true,
        .compress = options->zlib,
    };
}

static bool encode(SpryRequest *request, const void *args) {
    const SpryClientOptions *options = &request->client->settings.options;
    SpryEnvelope envelope = envelope_of(request);
    SpryFault fault = { .cause = SPRY_FAULT_NO_MEMORY };
    if ((options->service && !add_service_prefix(request, spry_str(options->service)))
        || !spry_frame_write(&request->message, &envelope, &request->header, request->method->args, args, &fault)) {
        request->error = spry_request_error(request, SPRY_ERROR_PROTOCOL, true, "cannot encode the arguments: %s",
                                            spry_fault_text(&fault).text);
        return false;
    }
    size_t len = request->message.len - (envelope.transport == SPRY_TRANSPORT_FRAMED ? SPRY_FRAME_PREFIX : 0);
    if (len > options->max_message)
        request->error =
            spry_request_error(request, SPRY_ERROR_PROTOCOL, true, "the request of %zu bytes is over max_message, %zu",
                               len, options->max_message);
    return len <= options->max_message;
}

bool spry_request_init(SpryRequest *request, SpryClient *client, const SpryCallOptions *options,
                       const SpryMethod *method, const void *args) {
    spry_zero(request, offsetof(SpryRequest, arena_start));
    spry_client_ref(client);
    request->client = client;
    request->method = method;
    request->message = SPRY_BUFFER_IN(request->message_start);
    request->own_arena = SPRY_ARENA_IN(request->arena_start);
    request->arena = &request->own_arena;
    request->place.data = request;
    request->header = (SpryMessageHeader){
        .name = spry_str(method->name),
        .type = method->flags & SPRY_METHOD_ONEWAY ? SPRY_MESSAGE_ONEWAY : SPRY_MESSAGE_CALL,
        .seqid = (int32_t)(atomic_fetch_add_explicit(&client->next_seqid, 1, memory_order_relaxed) & INT32_MAX),
    };
    return take_options(request, options) && enter_interceptors(request) && encode(request, args);
}

void spry_request_clear(SpryRequest *request) {
    spry_buffer_clear(&request->message);
    spry_arena_clear(&request->own_arena);
    g_clear_error(&request->error);
    spry_canceller_free(request->canceller);
    spry_client_unref(request->client);
}

/* With the deadline among the headers, the server need not run a call that this side has given up on. */
bool spry_request_seal(SpryRequest *request, const char *http_start, SpryBuffer *frame) {
    SpryEnvelope envelope = envelope_of(request);
    envelope.http_start = http_start;
    *frame = (SpryBuffer){ 0 };
    if (envelope.transport == SPRY_TRANSPORT_FRAMED || envelope.transport == SPRY_TRANSPORT_UNFRAMED) {
        *frame = (SpryBuffer){ .data = request->message.data, .len = request->message.len };
        return true;
    }
    if (!spry_request_is_oneway(request) && request->deadline != SPRY_NEVER) {
        uint32_t left_ms = spry_ms_until(request->deadline);
        char text[16];
        g_snprintf(text, sizeof text, "%u", MAX(left_ms, 1));
        set_header(request, (SpryHeaderField){ SPRY_STR(SPRY_HEADER_TIMEOUT), spry_str(text) }, NULL);
    }
    return spry_buffer_append(frame, request->message.data, request->message.len)
           && spry_frame_seal(frame, &envelope, request->headers);
}

/* The server may leave the client's list before the request ends. */
void spry_request_set_server(SpryRequest *request, SpryStr address) {
    char *copy = spry_arena_take(&request->own_arena, address.len + 1);
    request->server = copy ? memcpy(copy, address.data, address.len + 1) : NULL;
}

void spry_request_complete(SpryRequest *request, GError *error) {
    spry_timer_set(&request->timer, SPRY_NEVER);
    if (request->cancel_place.data)
        spry_canceller_remove(request);
    spry_buffer_clear(&request->message);
    g_clear_error(&request->error);
    request->error = error;
    if (error && request->may_have_run)
        spry_error_detail(error)->not_run = false;
    spry_request_hand_back(request);
}

const char *spry_request_method(const SpryRequest *request) {
    g_return_val_if_fail(request, NULL);
    return request->method->name;
}

bool spry_request_set_local(SpryRequest *request, const void *key, void *value) {
    g_return_val_if_fail(request, false);
    return spry_locals_set(&request->locals, &request->own_arena, key, value);
}

void *spry_request_local(const SpryRequest *request, const void *key) {
    g_return_val_if_fail(request, NULL);
    return spry_locals_get(request->locals, key);
}

bool spry_request_set_header(SpryRequest *request, const char *name, SpryStr value, GError **error) {
    g_return_val_if_fail(request && name, false);
    return set_header(request, (SpryHeaderField){ spry_str(name), value }, error);
}

SpryHeaders spry_request_reply_headers(const SpryRequest *request) {
    g_return_val_if_fail(request, (SpryHeaders){ 0 });
    return request->reply_headers;
}

uint32_t spry_request_attempts(const SpryRequest *request) {
    g_return_val_if_fail(request, 0);
    return request->attempts;
}

const char *spry_request_server(const SpryRequest *request) {
    g_return_val_if_fail(request, NULL);
    return request->server;
}
