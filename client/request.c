#include "client/request.h"

#include "base/error.h"
#include "base/options.h"
#include "client/client.h"
#include "client/drain.h"
#include "client/threads.h"
#include "pool/pool.h"
#include "wire/exception.h"

GError *spry_request_error(const SpryRequest *request, SpryErrorCode code, bool not_run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    GError *error = g_error_new(SPRY_ERROR, (int)code, "calling %s on %s: %s", request->method.data,
                                request->client->settings.address, cause);
    spry_error_detail(error)->not_run = not_run;
    return error;
}

static bool refuse(const SpryRequest *request, SpryErrorCode code, const char *why, GError **error) {
    g_propagate_error(error, spry_request_error(request, code, true, "%s", why));
    return false;
}

/* For an error that was made elsewhere. Returns false. */
static bool mark_not_run(GError **error) {
    if (error)
        spry_error_detail(*error)->not_run = true;
    return false;
}

static bool add_service_prefix(SpryRequest *request, SpryStr service) {
    size_t len = service.len + 1 + request->method.len;
    uint8_t *name = spry_arena_take(&request->own_arena, len);
    if (!name)
        return false;
    uint8_t *colon = spry_put_raw(name, service.data, service.len);
    *colon = ':';
    spry_put_raw(colon + 1, request->method.data, request->method.len);
    request->header.name = (SpryStr){ (const char *)name, len };
    return true;
}

static bool add_headers(SpryRequest *request, SpryHeaders headers, GError **error) {
    SpryTransport transport = request->client->settings.options.transport;
    for (size_t i = 0; i < headers.len; i++) {
        const char *why = spry_headers_set(&request->headers, &request->own_arena, transport, headers.items[i]);
        if (why) {
            g_propagate_error(
                error, spry_request_error(request, SPRY_ERROR_OPTION, true, "cannot set header %zu: %s", i + 1, why));
            return false;
        }
    }
    return true;
}

/* The server need not run a call that this side has given up on. */
static void add_deadline(SpryRequest *request) {
    SpryTransport transport = request->client->settings.options.transport;
    if (transport < SPRY_TRANSPORT_HEADER || request->header.type == SPRY_MESSAGE_ONEWAY
        || request->deadline == SPRY_NEVER)
        return;
    char text[16];
    g_snprintf(text, sizeof text, "%u", MAX(request->timeout_ms, 1));
    spry_headers_set(&request->headers, &request->own_arena, transport,
                     (SpryHeaderField){ SPRY_STR(SPRY_HEADER_TIMEOUT), spry_str(text) });
}

bool spry_request_init(SpryRequest *request, SpryClient *client, const SpryCallOptions *options, SpryStr method,
                       bool oneway, GError **error) {
    memset(request, 0, offsetof(SpryRequest, arena_start));
    request->client = client;
    request->method = method;
    request->frame = SPRY_BUFFER_IN(request->frame_start);
    request->own_arena = SPRY_ARENA_IN(request->arena_start);
    request->arena = &request->own_arena;
    request->place.data = request;
    request->header = (SpryHeader){
        .name = method,
        .type = oneway ? SPRY_MESSAGE_ONEWAY : SPRY_MESSAGE_CALL,
        .seqid = (int32_t)(atomic_fetch_add_explicit(&client->next_seqid, 1, memory_order_relaxed) & INT32_MAX),
    };

    SpryCallOptions given = { 0 };
    if (options && !spry_options_copy(&given, sizeof given, options, "SPRY_CALL_OPTIONS", error))
        return mark_not_run(error);
    request->timeout_ms = spry_option(given.timeout_ms, client->settings.options.timeout_ms);
    request->deadline = spry_after(spry_now(), request->timeout_ms);

    request->on_headers = given.on_headers;
    request->headers_data = given.data;
    if (given.headers && !add_headers(request, *given.headers, error))
        return false;

    return !client->settings.options.service || add_service_prefix(request, spry_str(client->settings.options.service))
           || refuse(request, SPRY_ERROR_SYSTEM, "memory has run out", error);
}

bool spry_request_encode(SpryRequest *request, const SpryType *type, const void *args, GError **error) {
    SpryEnvelope envelope = request->client->settings.envelope;
    envelope.sequence = (uint32_t)request->header.seqid;
    SpryFault fault = { .cause = SPRY_FAULT_NO_MEMORY };
    add_deadline(request);
    bool written = spry_frame_write(&request->frame, &envelope, &request->header, type, args, &fault);
    size_t len = request->frame.len - (envelope.transport == SPRY_TRANSPORT_FRAMED ? SPRY_FRAME_PREFIX : 0);
    size_t limit = request->client->settings.options.max_message;
    if (written && len > limit)
        g_propagate_error(error, spry_request_error(request, SPRY_ERROR_PROTOCOL, true,
                                                    "the request of %zu bytes is over max_message, %zu", len, limit));
    else if (!written || !spry_frame_seal(&request->frame, &envelope, request->headers))
        g_propagate_error(error, spry_request_error(request, SPRY_ERROR_PROTOCOL, true,
                                                    "cannot encode the arguments: %s", spry_fault_text(&fault).text));
    else
        return true;
    return false;
}

void spry_request_clear(SpryRequest *request) {
    spry_buffer_clear(&request->frame);
    spry_arena_clear(&request->own_arena);
    g_clear_error(&request->error);
}

SpryReader spry_request_reader(const SpryRequest *request) {
    return spry_reader(request->reply, request->arena, request->client->settings.options.max_decoded);
}

static SpryErrorCode code_of(const SpryException *exception) {
    if (exception->type != SPRY_EXCEPTION_INTERNAL_ERROR)
        return SPRY_ERROR_APPLICATION;
    if (g_str_has_prefix(exception->message.data, SPRY_TEXT_OVERLOADED))
        return SPRY_ERROR_OVERLOADED;
    return g_str_has_prefix(exception->message.data, SPRY_TEXT_SHUTTING_DOWN) ? SPRY_ERROR_SHUTTING_DOWN
                                                                              : SPRY_ERROR_APPLICATION;
}

/* The message is the server's own. Only spry's words prove that a call did not run: another server's UNKNOWN_METHOD
 * or PROTOCOL_ERROR may be one that its handler passed on. */
static GError *exception_error(const SpryRequest *request) {
    SpryException exception;
    SpryReader in = spry_request_reader(request);
    if (!spry_codec(request->reply_protocol)->read(&in, &spry_exception_type, &exception))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "cannot decode the server's exception: %s",
                                  spry_fault_text(&in.fault).text);

    SpryErrorCode code = code_of(&exception);
    g_autofree char *text = exception.message.len
                                ? g_utf8_make_valid(exception.message.data, (gssize)exception.message.len)
                                : g_strdup_printf("The server sent an exception of type %d", exception.type);
    GError *error = g_error_new_literal(SPRY_ERROR, (int)code, text);
    SpryErrorDetail *detail = spry_error_detail(error);
    detail->exception_type = exception.type;
    detail->not_run = code != SPRY_ERROR_APPLICATION || g_str_has_prefix(text, SPRY_TEXT_NOT_RUN);
    return error;
}

static void open_reply(SpryRequest *request) {
    if (request->reply_type && request->on_headers)
        request->on_headers(request->headers, request->headers_data);
    if (request->reply_type == SPRY_MESSAGE_EXCEPTION)
        request->error = exception_error(request);
}

static void release(SpryClient *client) {
    client->calls--;
    spry_client_unref(client);
    spry_calls_leave();
}

/* On success the request holds its client, and counts as in flight, until `release`. */
static bool admit(SpryRequest *request, GError **error) {
    if (!spry_calls_enter(request->blocked != NULL))
        return refuse(request, SPRY_ERROR_SHUTTING_DOWN, "this process is shutting down", error);
    SpryClient *client = request->client;
    spry_client_ref(client);
    if (client->calls++ < client->settings.options.max_calls)
        return true;
    refuse(request, SPRY_ERROR_OVERLOADED, "the client has max_calls in flight already", error);
    release(client);
    return false;
}

bool spry_request_call(SpryRequest *request, GError **error) {
    if (spry_loop_current())
        return refuse(request, SPRY_ERROR_WOULD_BLOCK, "an IO thread must not block; use the callback form", error);
    sem_t done;
    request->blocked = &done;
    bool admitted = admit(request, error);
    if (admitted) {
        sem_init(&done, 0, 0);
        spry_client_send(request);
        while (sem_wait(&done) != 0)
            continue; /* A signal's handler has run. */
        sem_destroy(&done);
        open_reply(request);
        release(request->client);
    }
    request->blocked = NULL;

    if (!request->error)
        return admitted;
    g_propagate_error(error, g_steal_pointer(&request->error));
    return false;
}

static void free_request(SpryRequest *request) {
    SpryClient *client = request->client;
    spry_request_clear(request);
    g_free(request);
    release(client);
}

static void run_callback(SpryTask *task) {
    SpryRequest *request = SPRY_CONTAINER_OF(task, SpryRequest, task);
    open_reply(request);
    spry_calls_set_in_callback(true);
    request->deliver(request);
    spry_calls_set_in_callback(false);
    free_request(request);
}

static bool reserve_callback(SpryRequest *request, GError **error) {
    SpryPool *own = request->client->settings.options.callback_pool;
    request->pool = own ? own : spry_callback_pool(error);
    if (!request->pool)
        return mark_not_run(error);
    request->task.run = run_callback;

    SpryStatus status = spry_pool_reserve(request->pool);
    if (status == SPRY_OVERLOADED)
        return refuse(request, SPRY_ERROR_OVERLOADED, "the callback pool has no room for another call", error);
    return status == SPRY_OK || refuse(request, SPRY_ERROR_SHUTTING_DOWN, "the callback pool has shut down", error);
}

bool spry_request_start(SpryRequest *request, void (*deliver)(SpryRequest *request), GError **error) {
    request->deliver = deliver;
    if (!admit(request, error))
        return false;
    if (deliver && !reserve_callback(request, error)) {
        release(request->client);
        return false;
    }
    spry_client_send(request);
    return true;
}

void spry_request_complete(SpryRequest *request, GError *error) {
    spry_timer_set(&request->timer, SPRY_NEVER);
    request->error = error;
    if (request->blocked)
        sem_post(request->blocked);
    else if (request->pool)
        spry_client_queue_callback(request);
    else
        free_request(request);
}
