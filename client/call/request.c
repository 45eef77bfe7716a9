#include "client/call/request.h"

#include "base/error.h"
#include "base/options.h"
#include "client/call/canceller.h"

void spry_request_factory_init(SpryRequestFactory *factory, const SpryClientSettings *settings, SpryFleet *fleet) {
    spry_tracer_start();
    *factory = (SpryRequestFactory){
        .settings = settings,
        .fleet = fleet,
        .interceptors = g_array_new(false, false, sizeof(SpryClientInterceptor)),
        .next_seqid = 1,
    };
}

void spry_request_factory_clear(SpryRequestFactory *factory) {
    g_array_unref(factory->interceptors);
}

bool spry_request_factory_is_unused(const SpryRequestFactory *factory) {
    return factory->next_seqid == 1;
}

void spry_request_factory_inherit(SpryRequestFactory *factory, SpryRequestFactory *parent) {
    parent->next_seqid++;
    g_array_append_vals(factory->interceptors, parent->interceptors->data, parent->interceptors->len);
}

bool spry_request_factory_intercept(SpryRequestFactory *factory, const SpryClientInterceptor *interceptor,
                                    GError **error) {
    g_return_val_if_fail(spry_request_factory_is_unused(factory), false);
    SpryClientInterceptor copy;
    if (!spry_options_copy(&copy, sizeof copy, interceptor, "SPRY_CLIENT_INTERCEPTOR", error))
        return false;
    g_array_append_val(factory->interceptors, copy);
    return true;
}

static GError *name_the_call(const SpryRequest *request, GError *error) {
    g_autofree char *label = request->server ? NULL : spry_fleet_label(request->factory->fleet);
    g_prefix_error(&error, "calling %s on %s: ", request->method->name, request->server ? request->server : label);
    return error;
}

GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    GError *error = g_error_new_valist(SPRY_ERROR, (int)code, format, args);
    va_end(args);
    spry_error_detail(error)->not_run = not_run;
    return name_the_call(request, error);
}

bool spry_request_refuse(SpryRequest *request, SpryErrorCode code, const char *why) {
    request->error = spry_request_error(request, code, true, "%s", why);
    return false;
}

bool spry_request_refuse_with(SpryRequest *request, GError *error) {
    SpryErrorDetail *detail = spry_error_detail(error);
    if (detail)
        detail->not_run = true;
    request->error = error;
    return false;
}

static bool set_header(SpryRequest *request, SpryHeaderField field, GError **error) {
    const char *why =
        spry_headers_set(&request->headers, &request->own_arena, request->factory->settings->options.transport, field);
    if (why)
        g_propagate_error(error, spry_request_error(request, SPRY_ERROR_OPTION, true, "cannot set a header: %s", why));
    return !why;
}

void spry_request_limit(SpryRequest *request, SpryTime deadline, SpryTime now) {
    if (deadline >= request->terms.deadline)
        return;
    request->terms.deadline = request->traffic.deadline = deadline;
    request->terms.timeout_ms = (uint32_t)(MAX(deadline - now, 0) / SPRY_MS);
}

static bool take_options(SpryRequest *request, const SpryCallOptions *options) {
    SpryCallOptions given = { 0 };
    if (options && !spry_options_copy(&given, sizeof given, options, "SPRY_CALL_OPTIONS", &request->error))
        return spry_request_refuse_with(request, request->error);
    if (SPRY_UNLIKELY(given.fan_out))
        return spry_request_refuse(request, SPRY_ERROR_OPTION,
                                   "a call of a fan-out has the callback form, and no canceller");
    uint32_t timeout_ms = spry_limit_option(given.timeout_ms, request->factory->settings->options.timeout_ms);
    SpryTime now = spry_now();
    request->terms = (SpryRequestTerms){
        .canceller = given.canceller ? spry_canceller_ref(given.canceller) : NULL,
        .is_idempotent = given.idempotent || request->method->flags & SPRY_METHOD_IDEMPOTENT,
        .timeout_ms = timeout_ms,
        .hedge_after_ms = spry_option(given.hedge_after_ms, request->factory->settings->options.hedge_after_ms),
        .key_hash = given.key.data ? spry_ring_hash(given.key) : 0,
        .deadline = spry_after(now, timeout_ms),
    };
    bool is_oneway = request->header.type == SPRY_MESSAGE_ONEWAY;
    request->ambient = spry_ambient_capture();
    spry_trace_ref(request->ambient.trace);
    if (given.detached || is_oneway)
        request->ambient.deadline = SPRY_NEVER;
    spry_request_limit(request, request->ambient.deadline, now);
    request->traffic = (SpryTraffic){
        .kind = spry_traffic_kind(request->method, timeout_ms),
        .strand = request->ambient.strand,
        .is_oneway = is_oneway,
        .deadline = request->terms.deadline,
    };
    request->on_headers = given.on_headers;
    request->headers_data = given.headers_data;
    for (size_t i = 0; given.headers && i < given.headers->len; i++)
        if (!set_header(request, given.headers->items[i], &request->error))
            return false;
    return true;
}

static bool enter_interceptors(SpryRequest *request) {
    const GArray *interceptors = request->factory->interceptors;
    for (; request->entered < interceptors->len; request->entered++) {
        const SpryClientInterceptor *each = &g_array_index(interceptors, SpryClientInterceptor, request->entered);
        if (!each->before || each->before(request, each->data, &request->error))
            continue;
        if (!request->error)
            request->error = spry_request_error(request, SPRY_ERROR_CANCELLED, true, "an interceptor refused it");
        return spry_request_refuse_with(request, request->error);
    }
    return true;
}

static void leave_interceptors(SpryRequest *request) {
    while (request->entered) {
        const SpryClientInterceptor *each =
            &g_array_index(request->factory->interceptors, SpryClientInterceptor, --request->entered);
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
    const SpryClientOptions *options = &request->factory->settings->options;
    return (SpryEnvelope){
        .transport = options->transport,
        .protocol = options->protocol,
        .sequence = (uint32_t)request->header.seqid,
        .any_order = true,
        .compress = options->zlib && options->transport == SPRY_TRANSPORT_HEADER,
    };
}

static bool encode(SpryRequest *request, const void *args) {
    const SpryClientOptions *options = &request->factory->settings->options;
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
    else if (envelope.compress && !spry_frame_compress(&request->message))
        request->error = spry_request_error(request, SPRY_ERROR_SYSTEM, true, "memory has run out");
    return !request->error;
}

bool spry_request_init(SpryRequest *request, SpryRequestFactory *factory, const SpryCallOptions *options,
                       const SpryMethod *method, const void *args, SpryArena *arena) {
    spry_zero(request, offsetof(SpryRequest, arena_start));
    request->factory = factory;
    request->method = method;
    request->message = SPRY_BUFFER_IN(request->message_start);
    request->own_arena = SPRY_ARENA_IN(request->arena_start);
    request->arena = arena ? arena : &request->own_arena;
    request->header = (SpryMessageHeader){
        .name = spry_str(method->name),
        .type = method->flags & SPRY_METHOD_ONEWAY ? SPRY_MESSAGE_ONEWAY : SPRY_MESSAGE_CALL,
        .seqid = (int32_t)(atomic_fetch_add_explicit(&factory->next_seqid, 1, memory_order_relaxed) & INT32_MAX),
    };
    bool may_go = take_options(request, options) && enter_interceptors(request);
    if (SPRY_UNLIKELY(spry_tracer_is_on || request->ambient.trace))
        spry_request_trace_begin(&request->trace, factory->settings, method, request->headers);
    return may_go && encode(request, args);
}

/* A request that is alone passes whatever its size. */
bool spry_request_buffer(SpryRequest *request) {
    SpryRequestFactory *factory = request->factory;
    size_t len = request->message.len;
    if (len <= sizeof request->message_start) /* Those are bounded by `max_calls`. */
        return true;
    size_t others = atomic_fetch_add_explicit(&factory->buffered, len, memory_order_relaxed);
    request->buffered = len;
    return !others || others + len <= factory->settings->options.max_buffered;
}

static void drop_message(SpryRequest *request) {
    spry_buffer_clear(&request->message);
    if (request->buffered)
        atomic_fetch_sub_explicit(&request->factory->buffered, request->buffered, memory_order_relaxed);
    request->buffered = 0;
}

static void end_span(SpryRequest *request) {
    if (SPRY_UNLIKELY(request->trace.context))
        spry_request_trace_end(&request->trace, request->error, request->server, request->attempts);
}

const void *spry_request_conclude(SpryRequest *request) {
    const void *result = NULL;
    if (request->reply.type && request->on_headers)
        request->on_headers(request->reply.headers, request->headers_data);
    GError *error = request->error ? NULL : spry_reply_outcome(&request->reply, request->method, &result);
    if (error)
        request->error = name_the_call(request, error);
    end_span(request);
    leave_interceptors(request);
    return result;
}

bool spry_request_clear(SpryRequest *request, GError **error) {
    drop_message(request);
    end_span(request); /* If nobody waited for it, it was not concluded. */
    spry_trace_unref(request->ambient.trace);
    spry_arena_clear(&request->own_arena);
    spry_canceller_free(request->terms.canceller);
    if (!request->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&request->error));
    return false;
}

/* With the deadline among the headers, the server need not run a call that this side has given up on. */
static bool add_envelope(SpryRequest *request, const char *http_start, SpryOutgoing *outgoing) {
    if (!outgoing->is_oneway && request->terms.deadline != SPRY_NEVER) {
        uint32_t left_ms = spry_ms_until(request->terms.deadline);
        char text[16];
        g_snprintf(text, sizeof text, "%u", MAX(left_ms, 1));
        set_header(request, (SpryHeaderField){ SPRY_STR(SPRY_HEADER_TIMEOUT), spry_str(text) }, NULL);
    }
    SpryEnvelope envelope = envelope_of(request);
    envelope.http_start = http_start;
    outgoing->frame = (SpryBuffer){ 0 };
    if (spry_buffer_append(&outgoing->frame, request->message.data, request->message.len)
        && spry_frame_seal(&outgoing->frame, &envelope, request->headers))
        return true;
    spry_buffer_clear(&outgoing->frame);
    return false;
}

bool spry_request_frame(SpryRequest *request, const char *http_start, SpryOutgoing *outgoing) {
    outgoing->seqid = request->header.seqid;
    outgoing->is_oneway = request->header.type == SPRY_MESSAGE_ONEWAY;
    outgoing->traffic = &request->traffic;
    SpryTransport transport = request->factory->settings->options.transport;
    if (transport != SPRY_TRANSPORT_FRAMED && transport != SPRY_TRANSPORT_UNFRAMED)
        return add_envelope(request, http_start, outgoing);
    outgoing->frame = (SpryBuffer){ .data = request->message.data, .len = request->message.len };
    return true;
}

/* The server may leave the client's list before the request ends. */
const char *spry_request_count_attempt(SpryRequest *request, SpryStr server) {
    char *copy = spry_arena_take(&request->own_arena, server.len + 1);
    request->attempts++;
    request->server = copy ? memcpy(copy, server.data, server.len + 1) : NULL;
    return request->server;
}

void spry_request_uncount_attempt(SpryRequest *request) {
    request->attempts--;
}

GError *spry_request_take_reply(SpryRequest *request, const SpryIncoming *incoming, bool *is_wrong) {
    GError *error = spry_reply_check(&incoming->header, &request->header, request->method);
    *is_wrong = error != NULL;
    if (error)
        return name_the_call(request, error);
    if (!spry_reply_keep(&request->reply, incoming, request->arena, spry_request_has_hooks(request)))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "memory has run out");
    if (request->reply.type != SPRY_MESSAGE_EXCEPTION)
        return NULL;
    error = spry_reply_exception(&request->reply);
    return error->code == SPRY_ERROR_PROTOCOL ? name_the_call(request, error) : error;
}

void spry_request_note_failure(SpryRequest *request, GError *error) {
    request->may_have_run |= !spry_error_not_run(error);
    request->reply = (SpryReply){ 0 };
    g_clear_error(&request->error);
    request->error = error;
}

GError *spry_request_steal_failure(SpryRequest *request) {
    return g_steal_pointer(&request->error);
}

/* A server that is told the deadline may notice it first. Its clock may also run a little fast. */
static bool has_expired(const SpryRequest *request, const GError *error) {
    const SpryRequestTerms *terms = &request->terms;
    if (error->code == SPRY_ERROR_APPLICATION)
        return spry_now() + terms->timeout_ms * SPRY_MS / 2000 >= terms->deadline;
    return (error->code == SPRY_ERROR_OVERLOADED || error->code == SPRY_ERROR_TRANSPORT)
           && spry_now() >= terms->deadline;
}

/* Takes `error`. */
static GError *as_timeout(const SpryRequest *request, GError *error) {
    GError *timeout = spry_request_error(request, SPRY_ERROR_TIMEOUT, spry_error_not_run(error),
                                         "timed out after %u ms (%s)", request->terms.timeout_ms, error->message);
    g_error_free(error);
    return timeout;
}

void spry_request_finish(SpryRequest *request, GError *error) {
    drop_message(request);
    if (SPRY_UNLIKELY(request->trace.context))
        request->trace.ended_at = spry_now();
    if (error && has_expired(request, error))
        error = as_timeout(request, error);
    if (request->error)
        g_error_free(request->error);
    request->error = error;
    if (error && request->may_have_run)
        spry_error_detail(error)->not_run = false;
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
    return request->reply.headers;
}

uint32_t spry_request_attempts(const SpryRequest *request) {
    g_return_val_if_fail(request, 0);
    return request->attempts;
}

const char *spry_request_server(const SpryRequest *request) {
    g_return_val_if_fail(request, NULL);
    return request->server;
}
