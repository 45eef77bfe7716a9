#include "client/call/reply.h"

#include "base/error.h"
#include "wire/codec/exception.h"

#include <spry/stub.h>

enum {
    LONGEST_TEXT = 64 << 10, /* Of an exception. It lives outside the decode budget, in each copy of the error. */
};

static SpryReader reader_of(const SpryRequest *request) {
    return spry_reader(request->reply, request->arena, request->max_decoded);
}

static SpryErrorCode code_of(const SpryRefusal *refusal) {
    if (refusal->reason == SPRY_REFUSAL_OVERLOADED)
        return SPRY_ERROR_OVERLOADED;
    return refusal->reason == SPRY_REFUSAL_SHUTTING_DOWN ? SPRY_ERROR_SHUTTING_DOWN : SPRY_ERROR_APPLICATION;
}

/* The message is the server's own. Neither that nor the type proves anything: a handler may have passed them on. */
GError *spry_reply_exception(const SpryRequest *request) {
    SpryRefusal refusal;
    SpryReader in = reader_of(request);
    if (!spry_codec(request->reply_protocol)->read(&in, &spry_refusal_type, &refusal))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "cannot decode the server's exception: %s",
                                  spry_fault_text(&in.fault).text);

    SpryException exception = refusal.exception;
    g_autofree char *text =
        exception.message.len
            ? g_utf8_make_valid(exception.message.data, (gssize)MIN(exception.message.len, LONGEST_TEXT))
            : g_strdup_printf("The server sent an exception of type %d", exception.type);
    GError *error = g_error_new_literal(SPRY_ERROR, (int)code_of(&refusal), text);
    SpryErrorDetail *detail = spry_error_detail(error);
    detail->exception_type = exception.type;
    detail->not_run = refusal.reason != SPRY_REFUSAL_NONE;
    return error;
}

/* A declared exception, which an error and its copies share. */
typedef struct {
    const SpryMethod *method;
    SpryOutcome outcome;
    SpryArena arena;
} Thrown;

static void free_thrown(void *data) {
    spry_arena_clear(&((Thrown *)data)->arena);
    g_free(data);
}

/* The error outlives the reply, so the exception is decoded again into memory of its own. */
static GError *thrown_error(const SpryRequest *request, const SpryMethod *method, const SpryField *field) {
    Thrown *thrown = g_new0(Thrown, 1);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(thrown, sizeof *thrown, free_thrown, thrown);
    thrown->method = method;
    SpryReader in = reader_of(request);
    in.arena = &thrown->arena;
    in.copy_binary = true;
    in.budget = SIZE_MAX; /* It has fitted once. */
    if (!spry_codec(request->reply_protocol)->read(&in, method->outcome, &thrown->outcome))
        return spry_request_error(request, SPRY_ERROR_SYSTEM, false, "%s", spry_fault_text(&in.fault).text);

    GError *error = spry_request_error(request, SPRY_ERROR_THROWN, false, "it threw %s", field->type->name);
    spry_error_detail(error)->thrown = g_steal_pointer(&bytes);
    return error;
}

/* Decoding skips a field that it does not know, so this looks at the first one of a reply that has decoded well. */
static bool starts_with_exception(SpryBytes reply, SpryProtocol protocol) {
    if (protocol == SPRY_PROTOCOL_JSON) {
        const uint8_t *end = reply.data + reply.len, *brace = memchr(reply.data, '}', reply.len);
        const uint8_t *id = memchr(reply.data, '"', (size_t)((brace ? brace : end) - reply.data));
        return id && !(id[1] == '0' && id[2] == '"');
    }
    if (reply.data[0] == SPRY_WIRE_STOP)
        return false;
    return reply.data[1] || (protocol == SPRY_PROTOCOL_COMPACT ? reply.data[0] >> 4 : reply.data[2]);
}

static GError *missing_result(const SpryRequest *request, const char *why) {
    GError *error = spry_request_error(request, SPRY_ERROR_APPLICATION, false, "%s", why);
    spry_error_detail(error)->exception_type = SPRY_EXCEPTION_MISSING_RESULT;
    return error;
}

GError *spry_reply_outcome(const SpryRequest *request, const void **result) {
    const SpryMethod *method = request->method;
    if (!method->outcome)
        return NULL;
    SpryOutcome outcome;
    SpryReader in = reader_of(request);
    if (!spry_codec(request->reply_protocol)->read(&in, method->outcome, &outcome))
        return spry_request_error(request, SPRY_ERROR_PROTOCOL, false, "cannot decode the reply: %s",
                                  spry_fault_text(&in.fault).text);

    const SpryField *field = spry_field_by_tag(method->outcome, outcome.tag);
    if (field && field->id != 0)
        return thrown_error(request, method, field);
    if (!field && starts_with_exception(request->reply, request->reply_protocol))
        return missing_result(request, "the server threw an exception that this client's IDL lacks");
    if (!field && spry_field_by_id(method->outcome, 0))
        return missing_result(request, "the reply holds no result; the server's IDL may differ");
    *result = field ? outcome.value : NULL;
    return NULL;
}

const void *spry_stub_catch(const GError *error, const SpryMethod *method, int16_t id) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    const Thrown *thrown = detail && detail->thrown ? g_bytes_get_data(detail->thrown, NULL) : NULL;
    return thrown && thrown->method == method && thrown->outcome.tag == SPRY_TAG(id) ? thrown->outcome.value : NULL;
}
