/* Runs a stock client over a spry client. The call is made when the stub ends its message, and the reply is left for
 * the stub to read. A call that fails leaves none, so the next one never reads a stale reply. */
#include "client/client.h"

#include "base/options.h"
#include "cglib/internals.h"
#include "cglib/protocol.h"
#include "cglib/turn.h"
#include "wire/codec/exception.h"

#include <spry/stub.h>

typedef struct {
    const SpryCglibTable *table;
    SpryClient *client;
    SpryCallOptions options;
} Caller;

static const SpryMethod *find_method(const SpryServiceType *service, SpryStr name) {
    for (; service; service = service->base)
        for (uint32_t i = 0; i < service->count; i++)
            if (spry_str_equal(name, spry_str(service->methods[i].name)))
                return &service->methods[i];
    return NULL;
}

static bool refuse(const SpryMessageHeader *header, const char *why, GError **error) {
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_PROTOCOL, "calling %.*s: %s", (int)header->name.len, header->name.data,
                why);
    return false;
}

static bool put_reply(SpryStockProtocol *protocol, SpryMessageHeader header, SpryMessageType kind, const SpryType *type,
                      void *body, GError **error) {
    SpryFaultText why;
    header.type = kind;
    return spry_stock_put(protocol, &header, type, body, &why) || refuse(&header, why.text, error);
}

/* Exceptions reach the program as they do from a stock connection. Every other error passes through the stub. */
static bool put_failure(SpryStockProtocol *protocol, SpryMessageHeader header, const SpryMethod *method,
                        const GError *failure, GError **error) {
    for (uint32_t i = 0; method->outcome && i < method->outcome->count; i++) {
        int16_t id = method->outcome->fields[i].id;
        SpryOutcome outcome = { SPRY_TAG(id), spry_stub_catch(failure, method, id) };
        if (outcome.value)
            return put_reply(protocol, header, SPRY_MESSAGE_REPLY, method->outcome, &outcome, error);
    }
    SpryException exception = { spry_str(failure->message), spry_error_exception_type(failure) };
    if (exception.type != SPRY_EXCEPTION_NONE)
        return put_reply(protocol, header, SPRY_MESSAGE_EXCEPTION, &spry_exception_type, &exception, error);
    g_propagate_error(error, g_error_copy(failure));
    return false;
}

static bool call(SpryStockProtocol *protocol, SpryArena *arena, GError **error) {
    const Caller *caller = protocol->data;
    SpryReader in;
    SpryMessageHeader header = { .name = SPRY_STR("") };
    const SpryMethod *method =
        spry_stock_take(protocol, arena, &in, &header) ? find_method(&caller->table->service, header.name) : NULL;
    if (!method)
        return refuse(&header, "the table has no such method; use that of the client's service", error);

    const SpryField *returned = method->outcome ? spry_field_by_id(method->outcome, 0) : NULL;
    void *args = spry_arena_take(arena, method->args->size);
    void *result = returned ? spry_arena_take(arena, returned->type->size) : NULL;
    in.fault.cause = SPRY_FAULT_NO_MEMORY;
    if (!args || (returned && !result) || !spry_binary_codec.read(&in, method->args, args))
        return refuse(&header, spry_fault_text(&in.fault).text, error);

    g_autoptr(GError) failure = NULL;
    if (method->outcome)
        spry_turn_lend(caller->client->settings->url.servers, method->name);
    bool called = spry_stub_call(caller->client, &caller->options, method, args, arena, result, &failure);
    spry_turn_reclaim();
    if (!called)
        return put_failure(protocol, header, method, failure, error);
    SpryOutcome outcome = { returned ? SPRY_TAG(0) : 0, result };
    return !method->outcome || put_reply(protocol, header, SPRY_MESSAGE_REPLY, method->outcome, &outcome, error);
}

static bool on_message(SpryStockProtocol *protocol, GError **error) {
    SpryArena arena = { 0 };
    bool called = call(protocol, &arena, error);
    spry_arena_clear(&arena);
    spry_stock_clear_output(protocol);
    return called;
}

static void free_caller(void *caller) {
    spry_client_unref(((Caller *)caller)->client);
    g_free(caller);
}

ThriftProtocol *spry_cglib_protocol_new(const SpryCglibTable *table, SpryClient *client, const SpryCallOptions *options,
                                        GError **error) {
    g_return_val_if_fail(table && client, NULL);
    Caller caller = { .table = table, .client = client };
    if (!spry_options_copy(&caller.options, sizeof caller.options, options, "SPRY_CALL_OPTIONS", error)
        || !spry_stock_prepare(table, error))
        return NULL;
    caller.options.size = sizeof caller.options;
    spry_client_ref(client);

    SpryStockProtocol *protocol = spry_stock_protocol_new();
    protocol->on_message = on_message;
    protocol->data = g_memdup2(&caller, sizeof caller);
    protocol->free_data = free_caller;
    return &protocol->parent;
}
