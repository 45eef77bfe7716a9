/* A call's start and end, on the program's threads: the blocking and the callback form. */
#include "base/thread.h"
#include "client/call/reply.h"
#include "client/client.h"
#include "client/process/shutdown.h"
#include "client/process/threads.h"
#include "pool/pool.h"

#include <spry/stub.h>

static bool refuse(SpryRequest *request, SpryErrorCode code, const char *why) {
    request->error = spry_request_error(request, code, true, "%s", why);
    return false;
}

/* On success the call counts as in flight until `release`. */
static bool admit(SpryRequest *request) {
    SpryClient *client = request->client;
    if (SPRY_UNLIKELY(spry_client_threads_are_gone()))
        return refuse(request, SPRY_ERROR_SYSTEM, SPRY_TEXT_FORKED);
    if (!spry_calls_enter(request->blocked != NULL))
        return refuse(request, SPRY_ERROR_SHUTTING_DOWN, "this process is shutting down");
    if (client->calls++ < client->settings.options.max_calls)
        return true;
    client->calls--;
    spry_calls_leave();
    return refuse(request, SPRY_ERROR_OVERLOADED, "the client has max_calls in flight already");
}

static void release(SpryClient *client) {
    client->calls--;
    spry_calls_leave();
}

/* Returns the result, if there is one, and leaves any failure in the request. */
static const void *conclude(SpryRequest *request) {
    const void *result = NULL;
    if (request->reply_type && request->on_headers)
        request->on_headers(request->reply_headers, request->headers_data);
    if (!request->error)
        request->error = spry_reply_outcome(request, &result);
    spry_request_leave_interceptors(request);
    return result;
}

/* Clears the request. */
static bool succeeded(SpryRequest *request, GError **error) {
    bool ok = !request->error;
    if (!ok)
        g_propagate_error(error, g_steal_pointer(&request->error));
    spry_request_clear(request);
    return ok;
}

static void send_and_wait(SpryRequest *request) {
    sem_t done;
    request->blocked = &done;
    if (admit(request)) {
        sem_init(&done, 0, 0);
        spry_client_send(request);
        spry_sem_wait(&done);
        sem_destroy(&done);
        release(request->client);
    }
    request->blocked = NULL;
}

bool spry_stub_call(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method, const void *args,
                    SpryArena *arena, void *result, GError **error) {
    g_return_val_if_fail(client, false);
    g_return_val_if_fail(arena || !result || !spry_type_has_pointers(spry_field_by_id(method->outcome, 0)->type),
                         false);

    SpryRequest request;
    if (spry_request_init(&request, client, options, method, args)) {
        request.arena = arena ? arena : request.arena;
        if (spry_loop_current())
            refuse(&request, SPRY_ERROR_WOULD_BLOCK, "an IO thread must not block; use the callback form");
        else
            send_and_wait(&request);
    }
    const void *value = conclude(&request);
    if (value && result)
        memcpy(result, value, spry_field_by_id(method->outcome, 0)->type->size);
    return succeeded(&request, error);
}

static void free_request(SpryRequest *request) {
    spry_request_clear(request);
    g_free(request);
    spry_calls_leave();
}

static void run_callback(SpryTask *task) {
    SpryRequest *request = SPRY_CONTAINER_OF(task, SpryRequest, task);
    request->client->calls--; /* The callback may make the next call. */
    spry_calls_set_in_callback(true);
    const void *result = conclude(request);
    if (request->callback)
        request->method->complete(request->callback, request->error, result, request->callback_data);
    spry_calls_set_in_callback(false);
    free_request(request);
}

static bool reserve_callback(SpryRequest *request) {
    SpryPool *own = request->client->settings.options.callback_pool;
    request->pool = own ? own : spry_callback_pool(&request->error);
    if (!request->pool)
        return spry_request_mark_not_run(request);

    SpryStatus status = spry_pool_reserve(request->pool);
    if (status == SPRY_OVERLOADED)
        return refuse(request, SPRY_ERROR_OVERLOADED, "the callback pool has no room for another call");
    return status == SPRY_OK || refuse(request, SPRY_ERROR_SHUTTING_DOWN, "the callback pool has shut down");
}

bool spry_stub_call_async(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                          const void *args, SpryFunction callback, void *data, GError **error) {
    g_return_val_if_fail(client, false);
    SpryRequest *request = g_new(SpryRequest, 1);
    if (spry_request_init(request, client, options, method, args) && admit(request)) {
        request->callback = callback;
        request->callback_data = data;
        request->task.run = run_callback;
        if (!(callback || request->entered || request->on_headers) || reserve_callback(request)) {
            spry_client_send(request);
            return true;
        }
        release(client);
    }
    conclude(request);
    succeeded(request, error);
    g_free(request);
    return false;
}

void spry_request_hand_back(SpryRequest *request) {
    if (request->blocked) {
        sem_post(request->blocked);
    } else if (request->pool) {
        spry_client_queue_callback(request);
    } else {
        request->client->calls--;
        free_request(request);
    }
}
