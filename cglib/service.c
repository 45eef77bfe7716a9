/* Puts a stock processor on the server's seam. */
#include "base/options.h"
#include "cglib/internals.h"
#include "cglib/protocol.h"
#include "cglib/turn.h"
#include "server/call/call.h"

enum {
    DEFAULT_MAX_ENTRIES = 32768,
};

typedef struct {
    ThriftProcessor *processor; /* Threads can share it. */
    uint32_t max_entries;
} Adapter;

static SpryStockProtocol *own_protocol(void) {
    static GPrivate of_thread = G_PRIVATE_INIT(g_object_unref);
    SpryStockProtocol *protocol = g_private_get(&of_thread);
    if (!protocol)
        g_private_set(&of_thread, protocol = spry_stock_protocol_new());
    return protocol;
}

/* False once it has answered with a refusal. The decoded values are needed only until they are encoded again, so they
 * stay out of the call's arena. */
static bool put_arguments(SpryCall *call, const Adapter *adapter, SpryStockProtocol *protocol) {
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t start[4096];
    SpryArena arena = SPRY_ARENA_IN(start);
    SpryReader in = spry_call_reader(call);
    arena.meter = in.arena->meter;
    in.arena = &arena;
    in.strict = true;
    in.max_entries = adapter->max_entries;

    const SpryType *type = call->question.route->method->args;
    void *args = spry_arena_take(&arena, type->size);
    in.fault.cause = SPRY_FAULT_NO_MEMORY;
    SpryFaultText why;
    bool decoded = args && spry_codec(call->question.envelope.protocol)->read(&in, type, args);
    bool put = decoded && spry_stock_put(protocol, &call->question.header, type, args, &why);
    spry_arena_clear(&arena);
    if (!decoded) {
        spry_call_refuse_arguments(call, &in.fault);
    } else if (!put) {
        spry_call_set_error(call, SPRY_RESULT_BAD_REQUEST, "Cannot pass on the arguments of %s: %s",
                            call->question.route->method->name, why.text);
        spry_call_end_answer(call);
    }
    return put;
}

/* A processor sends the code of a handler's GError as the type, whatever its domain. */
static bool answer_exception(SpryCall *call, SpryReader *in) {
    SpryException exception;
    if (!spry_binary_codec.read(in, &spry_exception_type, &exception))
        return false;
    spry_call_answer_failure(call, exception.type, exception.message.len ? exception.message.data : "it gave no error");
    return true;
}

/* Another thread that has the call from spry_call_current may be failing it. */
static bool answer_outcome(SpryCall *call, SpryReader *in) {
    const SpryType *type = call->question.route->method->outcome;
    bool has_result = spry_reader_left(in) > 3 && in->at[0] != T_STOP && in->at[1] == 0 && in->at[2] == 0;
    if (has_result && call->question.envelope.protocol == SPRY_PROTOCOL_BINARY) { /* The stubs wrote just that. */
        if (spry_call_claim(call))
            spry_call_answer_encoded(call, SPRY_TAG(0), (SpryBytes){ in->at, spry_reader_left(in) });
        return true;
    }
    SpryOutcome outcome;
    if (!type || !spry_binary_codec.read(in, type, &outcome))
        return false;
    if (spry_call_claim(call))
        spry_call_answer(call, &outcome);
    return true;
}

static void answer(SpryCall *call, SpryStockProtocol *protocol) {
    SpryReader in;
    SpryMessageHeader header;
    if (!spry_stock_take(protocol, &call->arena, &in, &header)
        || !(header.type == SPRY_MESSAGE_EXCEPTION ? answer_exception(call, &in) : answer_outcome(call, &in)))
        spry_call_fail(call, "its answer cannot be encoded: %s", spry_fault_text(&in.fault).text);
}

/* `process` may return TRUE with the error set, or FALSE without one, so only what it returns counts. */
static void process(SpryCall *call, const Adapter *adapter, SpryStockProtocol *protocol) {
    g_autoptr(GError) error = NULL;
    spry_call_accept(call);
    bool processed = thrift_processor_process(adapter->processor, &protocol->parent, &protocol->parent, &error);
    if (atomic_load(&call->state) & SPRY_CALL_ANSWERED) /* By spry_call_fail or spry_call_reject. */
        return;
    if (call->awaits_end)
        return;
    if (spry_call_is_oneway(call) && processed && !protocol->out.len) /* One that fails writes an exception. */
        return;
    if (processed)
        answer(call, protocol);
    else
        spry_call_fail(call, "%s",
                       error ? error->message : "its processor gave no error; is a struct in its result NULL?");
}

/* To its caller, a call that waits for the turn is still queued, and so does not run once it has been given up on. */
static void process_in_turn(SpryCall *call, const Adapter *adapter, SpryStockProtocol *protocol) {
    SpryTurn turn = { .call = call };
    spry_turn_take(&turn);
    if (!spry_call_is_oneway(call) && atomic_load(&call->state) & SPRY_CALL_CANCELLED) {
        spry_call_set_error(call, SPRY_RESULT_TIMEOUT, "The call timed out while another stock handler ran");
        spry_call_end_answer(call);
    } else {
        process(call, adapter, protocol);
    }
    spry_turn_end(&turn);
}

/* On a main context, a handler that waits for the shutdown has others run inside it. */
SPRY_RARE void run_nested(SpryCall *call, const Adapter *adapter) {
    SpryStockProtocol *protocol = spry_stock_protocol_new();
    bool needs_turn = call->question.route->service->is_serial && !spry_turn_is_mine();
    if (put_arguments(call, adapter, protocol))
        (needs_turn ? process_in_turn : process)(call, adapter, protocol);
    g_object_unref(protocol);
}

static void run_stock(SpryCall *call) {
    const Adapter *adapter = call->question.route->service->adapter;
    SpryStockProtocol *protocol = own_protocol();
    if (SPRY_UNLIKELY(protocol->is_in_use)) {
        run_nested(call, adapter);
        return;
    }
    protocol->is_in_use = true;
    if (put_arguments(call, adapter, protocol))
        (call->question.route->service->is_serial ? process_in_turn : process)(call, adapter, protocol);
    spry_stock_clear_input(protocol);
    spry_stock_clear_output(protocol);
    protocol->is_in_use = false;
}

static void free_adapter(void *adapter) {
    g_object_unref(((Adapter *)adapter)->processor);
    g_free(adapter);
}

/* Stock processors recurse for ever on a name that they lack, so only the router's names ever reach them. */
static void find_handlers(SpryService *service, const SpryCglibTable *table, GObject *handler) {
    SpryRoute *routes = service->routes + service->count;
    for (; table; table = spry_stock_base(table)) {
        routes -= table->service.count;
        for (uint32_t i = 0; i < table->service.count; i++)
            routes[i].handler = spry_stock_implements(table, handler, i) ? (SpryFunction)run_stock : NULL;
    }
}

static GObject *handler_of(const SpryCglibTable *table, ThriftProcessor *processor, GError **error) {
    GObject *handler = NULL;
    if (!G_TYPE_CHECK_INSTANCE_TYPE(processor, table->processor())) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "the table of %s needs a %s, and this is a %s",
                    table->service.name, g_type_name(table->processor()), G_OBJECT_TYPE_NAME(processor));
        return NULL;
    }
    g_object_get(processor, "handler", &handler, NULL);
    if (!handler)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "the %s has no handler; set its property \"handler\"",
                    G_OBJECT_TYPE_NAME(processor));
    return handler;
}

SpryService *spry_cglib_service_new(const SpryCglibTable *table, ThriftProcessor *processor,
                                    const SpryCglibOptions *options, GError **error) {
    g_return_val_if_fail(table && THRIFT_IS_PROCESSOR(processor), NULL);
    SpryCglibOptions settings;
    if (!spry_options_copy(&settings, sizeof settings, options, "SPRY_CGLIB_OPTIONS", error)
        || !spry_stock_prepare(table, error))
        return NULL;
    if (settings.serial && settings.concurrent) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "a service cannot be both serial and concurrent");
        return NULL;
    }
    g_autoptr(GObject) handler = handler_of(table, processor, error);
    if (!handler)
        return NULL;

    Adapter adapter = { g_object_ref(processor), spry_limit_option(settings.max_entries, DEFAULT_MAX_ENTRIES) };
    SpryService *service = spry_service_new(&table->service, run_stock, processor);
    service->adapter = g_memdup2(&adapter, sizeof adapter);
    service->free_adapter = free_adapter;
    service->is_serial = !settings.concurrent;
    find_handlers(service, table, handler);
    spry_turn_prepare();
    return service;
}
