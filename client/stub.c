/* What generated stubs call: the start and the end of a call, on the program's threads, in its two forms. */
#include "base/error.h"
#include "client/call/admission.h"
#include "client/call/blocking.h"
#include "client/client.h"
#include "client/fan_out.h"
#include "pool/pool.h"

#include <spry/stub.h>

/* The blocking form. */

static void submit_and_wait(SpryClient *client, SpryBlockingCall *blocking) {
    SpryRequest *request = &blocking->call.request;
    if (spry_loop_current()) {
        spry_request_refuse(request, SPRY_ERROR_WOULD_BLOCK, SPRY_TEXT_WOULD_BLOCK);
    } else if (spry_admission_enter(request, true)) {
        spry_blocking_call_run(blocking, client->calls);
        spry_admission_leave(request);
    }
}

bool spry_stub_call(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method, const void *args,
                    SpryArena *arena, void *result, GError **error) {
    g_return_val_if_fail(client, false);
    g_return_val_if_fail(arena || !result || !spry_type_has_pointers(spry_field_by_id(method->outcome, 0)->type),
                         false);

    SpryBlockingCall blocking;
    SpryRequest *request = &blocking.call.request;
    spry_client_ref(client);
    if (spry_request_init(request, &client->requests, options, method, args, arena))
        submit_and_wait(client, &blocking);
    const void *value = spry_request_conclude(request);
    if (value && result)
        memcpy(result, value, spry_field_by_id(method->outcome, 0)->type->size);
    bool has_succeeded = spry_request_clear(request, error);
    spry_client_unref(client);
    return has_succeeded;
}

/* The callback form. */

typedef struct {
    SpryClient *client;
    SpryPool *pool; /* Has a place for `task`. NULL if none of the program's code waits for the end. */
    SpryTask task;
    SpryFunction callback;
    void *data;
    SpryClientCall call;
} AsyncCall;

static void free_async(AsyncCall *async, GError **error) {
    spry_request_clear(&async->call.request, error);
    spry_client_unref(async->client);
    spry_block_free(SPRY_CONTAINER_OF(async, SpryBlock, data));
}

static void run_callback(SpryTask *task) {
    AsyncCall *async = SPRY_CONTAINER_OF(task, AsyncCall, task);
    SpryRequest *request = &async->call.request;
    spry_request_release(request); /* The callback may make the next call. */
    SpryAmbient outer = spry_ambient;
    spry_ambient = request->ambient;
    spry_calls_set_in_callback(true);
    const void *result = spry_request_conclude(request);
    if (async->callback)
        request->method->complete(async->callback, request->error, result, async->data);
    spry_calls_set_in_callback(false);
    spry_ambient = outer;
    free_async(async, NULL);
    spry_calls_leave();
}

static void on_async_done(SpryClientCall *call) {
    AsyncCall *async = SPRY_CONTAINER_OF(call, AsyncCall, call);
    if (async->pool) {
        spry_client_queue_callback(async->client, async->pool, &async->task);
        return;
    }
    spry_request_release(&call->request);
    free_async(async, NULL);
    spry_calls_leave();
}

static bool reserve_callback(AsyncCall *async) {
    SpryRequest *request = &async->call.request;
    if (!async->callback && !spry_request_has_hooks(request))
        return true;
    GError *error = NULL;
    SpryPool *own = async->client->settings->options.callback_pool;
    async->pool = own ? own : spry_callback_pool(&error);
    if (!async->pool)
        return spry_request_refuse_with(request, error);

    SpryStatus status = own ? spry_pool_reserve(own) : spry_pool_reserve_from_stock(async->pool);
    if (status == SPRY_OVERLOADED)
        return spry_request_refuse(request, SPRY_ERROR_OVERLOADED, "the callback pool has no room for another call");
    return status == SPRY_OK
           || spry_request_refuse(request, SPRY_ERROR_SHUTTING_DOWN, "the callback pool has shut down");
}

static bool refuse_for_memory(const SpryMethod *method, GError **error) {
    GError *refusal = g_error_new(SPRY_ERROR, SPRY_ERROR_SYSTEM, "calling %s: memory has run out", method->name);
    spry_error_detail(refusal)->not_run = true;
    g_propagate_error(error, refusal);
    return false;
}

bool spry_stub_call_async(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                          const void *args, SpryFunction callback, void *data, GError **error) {
    g_return_val_if_fail(client, false);
    if (SPRY_UNLIKELY(spry_fan_out_of(options)))
        return spry_fan_out_add(client, options, method, args, callback, data, error);
    SpryBlock *block = spry_block_new(sizeof(AsyncCall));
    if (SPRY_UNLIKELY(!block))
        return refuse_for_memory(method, error);
    AsyncCall *async =
        (AsyncCall *)(void *)block->data; /* Field by field, so that the request's arrays are not zeroed. */
    async->client = client;
    async->pool = NULL;
    async->task = (SpryTask){ .run = run_callback };
    async->callback = callback;
    async->data = data;

    SpryRequest *request = &async->call.request;
    spry_client_ref(client);
    if (spry_request_init(request, &client->requests, options, method, args, NULL)
        && spry_admission_enter(request, false)) {
        if (reserve_callback(async)) {
            spry_client_call_init(&async->call, client->calls, on_async_done);
            spry_loop_post(spry_client_dispatcher_loop(client->dispatcher), &async->call.arrival);
            return true;
        }
        spry_admission_leave(request);
    }
    spry_request_conclude(request);
    free_async(async, error);
    return false;
}
