/* Puts the stubs of `spry gen` on the client's seam. */
#include "base/error.h"
#include "client/client.h"

#include <spry/stub.h>

typedef struct {
    SpryRequest request; /* First, as it is what gets freed. */
    const SpryMethod *method;
    SpryFunction callback;
    void *data;
} AsyncCall;

/* A declared exception, which an error and its copies share. */
typedef struct {
    const SpryMethod *method;
    SpryOutcome outcome;
    SpryArena arena;
} Thrown;

static bool prepare(SpryRequest *request, SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                    const void *args, GError **error) {
    return spry_request_init(request, client, options, spry_str(method->name), method->flags & SPRY_METHOD_ONEWAY,
                             error)
           && spry_request_encode(request, method->args, args, error);
}

static void free_thrown(void *data) {
    spry_arena_clear(&((Thrown *)data)->arena);
    g_free(data);
}

/* The error outlives the reply, so the exception is decoded again into memory of its own. */
static GError *thrown_error(const SpryRequest *request, const SpryMethod *method, const SpryField *field) {
    Thrown *thrown = g_new0(Thrown, 1);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(thrown, sizeof *thrown, free_thrown, thrown);
    thrown->method = method;
    SpryReader in = spry_request_reader(request);
    in.arena = &thrown->arena;
    in.copy_binary = true;
    in.budget = SIZE_MAX; /* It has fitted once. */
    if (!spry_codec(request->reply_protocol)->read(&in, method->outcome, &thrown->outcome))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "%s", spry_fault_text(&in.fault).text);

    GError *error = spry_request_error(request, SPRY_ERROR_THROWN, false, "it threw %s", field->type->name);
    spry_error_detail(error)->thrown = g_steal_pointer(&bytes);
    return error;
}

/* Returns an error, or else sets `*result` unless the method returns nothing. */
static GError *decode_outcome(const SpryRequest *request, const SpryMethod *method, const void **result) {
    if (!method->outcome)
        return NULL;
    SpryOutcome outcome;
    SpryReader in = spry_request_reader(request);
    if (!spry_codec(request->reply_protocol)->read(&in, method->outcome, &outcome))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "cannot decode the reply: %s",
                                  spry_fault_text(&in.fault).text);

    const SpryField *field = spry_field_by_tag(method->outcome, outcome.tag);
    if (field && field->id != 0)
        return thrown_error(request, method, field);
    if (!field && spry_field_by_id(method->outcome, 0)) {
        GError *error = spry_request_error(request, SPRY_ERROR_APPLICATION, false,
                                           "the reply holds no result; the server's IDL may differ");
        spry_error_detail(error)->exception_type = SPRY_EXCEPTION_MISSING_RESULT;
        return error;
    }
    *result = field ? outcome.value : NULL;
    return NULL;
}

static bool take_result(const SpryRequest *request, const SpryMethod *method, void *result, GError **error) {
    const void *value = NULL;
    GError *failure = decode_outcome(request, method, &value);
    if (failure)
        g_propagate_error(error, failure);
    else if (value && result)
        memcpy(result, value, spry_field_by_id(method->outcome, 0)->type->size);
    return !failure;
}

bool spry_stub_call(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method, const void *args,
                    SpryArena *arena, void *result, GError **error) {
    g_return_val_if_fail(client, false);
    g_return_val_if_fail(arena || !result || !spry_type_has_pointers(spry_field_by_id(method->outcome, 0)->type),
                         false);

    SpryRequest request;
    bool ok = prepare(&request, client, options, method, args, error);
    if (arena)
        request.arena = arena;
    spry_client_ref(client); /* Another thread may free it while this one waits. */
    ok = ok && spry_request_call(&request, error) && take_result(&request, method, result, error);
    spry_client_unref(client);
    spry_request_clear(&request);
    return ok;
}

static void deliver(SpryRequest *request) {
    AsyncCall *call = SPRY_CONTAINER_OF(request, AsyncCall, request);
    const void *result = NULL;
    if (!request->error)
        request->error = decode_outcome(request, call->method, &result);
    call->method->complete(call->callback, request->error, result, call->data);
}

bool spry_stub_call_async(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method,
                          const void *args, SpryFunction callback, void *data, GError **error) {
    g_return_val_if_fail(client, false);
    AsyncCall *call = g_new(AsyncCall, 1);
    call->method = method;
    call->callback = callback;
    call->data = data;
    if (prepare(&call->request, client, options, method, args, error)
        && spry_request_start(&call->request, callback ? deliver : NULL, error))
        return true;
    spry_request_clear(&call->request);
    g_free(call);
    return false;
}

const void *spry_stub_catch(const GError *error, const SpryMethod *method, int16_t id) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    const Thrown *thrown = detail && detail->thrown ? g_bytes_get_data(detail->thrown, NULL) : NULL;
    return thrown && thrown->method == method && thrown->outcome.tag == SPRY_TAG(id) ? thrown->outcome.value : NULL;
}
