#include "client/call/reply.h"

#include "base/error.h"
#include "base/log.h"
#include "wire/codec/exception.h"

#include <spry/stub.h>

enum {
    LONGEST_TEXT = 64 << 10, /* Of an exception. It lives outside the decode budget, in each copy of the error. */
    LONGEST_SHOWN_NAME = 128,
};

/* An exception may come under any name: some servers keep the service's prefix, and some send none. */
GError *spry_reply_check(const SpryMessageHeader *header, const SpryMessageHeader *call, const SpryMethod *method) {
    char name[LONGEST_SHOWN_NAME];
    if (header->type == SPRY_MESSAGE_EXCEPTION)
        return NULL;
    if (header->type != SPRY_MESSAGE_REPLY)
        return g_error_new(SPRY_ERROR, SPRY_ERROR_PROTOCOL, "the server sent a message of type %u, no reply",
                           header->type);
    if (header->seqid != call->seqid && header->seqid != 0)
        return g_error_new(SPRY_ERROR, SPRY_ERROR_PROTOCOL, "the reply has the seqid %d, and the call %d",
                           header->seqid, call->seqid);
    if (!spry_str_equal(header->name, call->name) && !spry_str_equal(header->name, spry_str(method->name)))
        return g_error_new(SPRY_ERROR, SPRY_ERROR_PROTOCOL, "the reply is for the method \"%s\"",
                           spry_printable(name, sizeof name, header->name.data, header->name.len));
    return NULL;
}

bool spry_reply_keep(SpryReply *reply, const SpryIncoming *incoming, SpryArena *arena, bool with_headers) {
    const SpryFrame *frame = incoming->frame;
    const uint8_t *message = spry_channel_keep(incoming->channel, frame, arena);
    if (!message || (with_headers && !spry_headers_copy(arena, frame->headers, &reply->headers)))
        return false;
    size_t len = incoming->body_len;
    reply->type = incoming->header.type;
    reply->protocol = frame->envelope.protocol;
    reply->body = (SpryBytes){ message + frame->message.len - len, len };
    reply->arena = arena;
    reply->max_decoded = spry_scanner_budget(spry_channel_scanner(incoming->channel), MIN(frame->size, len));
    return true;
}

static SpryReader reader_of(const SpryReply *reply) {
    return spry_reader(reply->body, reply->arena, reply->max_decoded);
}

static SpryErrorCode code_of(const SpryRefusal *refusal) {
    if (refusal->reason == SPRY_REFUSAL_OVERLOADED)
        return SPRY_ERROR_OVERLOADED;
    return refusal->reason == SPRY_REFUSAL_SHUTTING_DOWN ? SPRY_ERROR_SHUTTING_DOWN : SPRY_ERROR_APPLICATION;
}

/* The message is the server's own. Neither that nor the type proves anything: a handler may have passed them on. */
GError *spry_reply_exception(const SpryReply *reply) {
    SpryRefusal refusal;
    SpryReader in = reader_of(reply);
    if (!spry_codec(reply->protocol)->read(&in, &spry_refusal_type, &refusal))
        return g_error_new(SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot decode the server's exception: %s",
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
static GError *thrown_error(const SpryReply *reply, const SpryMethod *method, const SpryField *field) {
    Thrown *thrown = g_new0(Thrown, 1);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(thrown, sizeof *thrown, free_thrown, thrown);
    thrown->method = method;
    SpryReader in = reader_of(reply);
    in.arena = &thrown->arena;
    in.copy_binary = true;
    in.budget = SIZE_MAX; /* It has fitted once. */
    if (!spry_codec(reply->protocol)->read(&in, method->outcome, &thrown->outcome))
        return g_error_new(SPRY_ERROR, SPRY_ERROR_SYSTEM, "%s", spry_fault_text(&in.fault).text);

    GError *error = g_error_new(SPRY_ERROR, SPRY_ERROR_THROWN, "it threw %s", field->type->name);
    spry_error_detail(error)->thrown = g_steal_pointer(&bytes);
    return error;
}

/* Decoding skips an unknown field, so this looks at the first one. The reply has decoded well, or has 3 bytes. */
static bool starts_with_exception(SpryBytes reply, SpryProtocol protocol) {
    if (protocol == SPRY_PROTOCOL_JSON) {
        const uint8_t *end = reply.data + reply.len, *brace = memchr(reply.data, '}', reply.len);
        const uint8_t *id = memchr(reply.data, '"', (size_t)((brace ? brace : end) - reply.data));
        return id && end - id > 2 && !(id[1] == '0' && id[2] == '"');
    }
    if ((protocol == SPRY_PROTOCOL_COMPACT ? reply.data[0] & 0xf : reply.data[0]) == SPRY_WIRE_STOP)
        return false;
    return reply.data[1] || (protocol == SPRY_PROTOCOL_COMPACT ? reply.data[0] >> 4 : reply.data[2]);
}

bool spry_reply_looks_thrown(const SpryReply *reply) {
    return reply->body.len >= 3 && starts_with_exception(reply->body, reply->protocol);
}

static GError *missing_result(const char *why) {
    GError *error = g_error_new(SPRY_ERROR, SPRY_ERROR_APPLICATION, "%s", why);
    spry_error_detail(error)->exception_type = SPRY_EXCEPTION_MISSING_RESULT;
    return error;
}

GError *spry_reply_outcome(const SpryReply *reply, const SpryMethod *method, const void **result) {
    if (!method->outcome)
        return NULL;
    SpryOutcome outcome;
    SpryReader in = reader_of(reply);
    if (!spry_codec(reply->protocol)->read(&in, method->outcome, &outcome))
        return g_error_new(SPRY_ERROR, SPRY_ERROR_PROTOCOL, "cannot decode the reply: %s",
                           spry_fault_text(&in.fault).text);

    const SpryField *field = spry_field_by_tag(method->outcome, outcome.tag);
    if (field && field->id != 0)
        return thrown_error(reply, method, field);
    if (!field && starts_with_exception(reply->body, reply->protocol))
        return missing_result("the server threw an exception that this client's IDL lacks");
    if (!field && spry_field_by_id(method->outcome, 0))
        return missing_result("the reply holds no result; the server's IDL may differ");
    *result = field ? outcome.value : NULL;
    return NULL;
}

const void *spry_stub_catch(const GError *error, const SpryMethod *method, int16_t id) {
    const SpryErrorDetail *detail = spry_error_detail(error);
    const Thrown *thrown = detail && detail->thrown ? g_bytes_get_data(detail->thrown, NULL) : NULL;
    return thrown && thrown->method == method && thrown->outcome.tag == SPRY_TAG(id) ? thrown->outcome.value : NULL;
}
