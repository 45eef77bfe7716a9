#include "net/trace/otlp.h"

#include "net/socket/socket.h"
#include "wire/codec/varint.h"

#define RPC_SYSTEM "apache_thrift"

enum {
    LONGEST_TEXT = 512, /* Of an error or an address, so that a span's size has a bound. */
    KIND_SERVER = 2,
    KIND_CLIENT = 3,
    STATUS_ERROR = 2,
    KNOWS_IF_PARENT_IS_REMOTE = 0x100,
    PARENT_IS_REMOTE = 0x200,
};

/* Protobuf's wire types, and the fields of OTLP's messages. */
enum {
    VARINT = 0,
    FIXED64 = 1,
    DELIMITED = 2,
    FIXED32 = 5
};
enum {
    REQUEST_RESOURCE_SPANS = 1,
    RESPONSE_PARTIAL_SUCCESS = 1,
    PARTIAL_SUCCESS_REJECTED = 1
};
enum {
    RESOURCE_SPANS_RESOURCE = 1,
    RESOURCE_SPANS_SCOPE_SPANS = 2,
    RESOURCE_ATTRIBUTES = 1
};
enum {
    SCOPE_SPANS_SCOPE = 1,
    SCOPE_SPANS_SPANS = 2,
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2
};
enum {
    PAIR_KEY = 1,
    PAIR_VALUE = 2,
    VALUE_STRING = 1,
    VALUE_INT = 3,
    VALUE_DOUBLE = 4
};
enum {
    STATUS_MESSAGE = 2,
    STATUS_CODE = 3
};
enum {
    SPAN_TRACE_ID = 1,
    SPAN_ID = 2,
    SPAN_TRACE_STATE = 3,
    SPAN_PARENT_ID = 4,
    SPAN_NAME = 5,
    SPAN_KIND = 6,
    SPAN_START = 7,
    SPAN_END = 8,
    SPAN_ATTRIBUTES = 9,
    SPAN_STATUS = 15,
    SPAN_FLAGS = 16,
};

/* Fields. */

/* A whole field that is a number, or the start of one whose length is that number. */
typedef struct {
    uint8_t bytes[24];
    size_t len;
} Head;

SPRY_INLINE Head head_of(unsigned field, unsigned type, uint64_t number) {
    Head head;
    uint8_t *end = spry_put_varint(head.bytes, field << 3 | type);
    uint64_t little = GUINT64_TO_LE(number);
    if (type == FIXED64 || type == FIXED32)
        end = mempcpy(end, &little, type == FIXED64 ? 8 : 4);
    else
        end = spry_put_varint(end, number);
    head.len = (size_t)(end - head.bytes);
    return head;
}

static void insert_head(GString *out, size_t place, Head head) {
    g_string_insert_len(out, (gssize)place, (const char *)head.bytes, (gssize)head.len);
}

static void put_number(GString *out, unsigned field, unsigned type, uint64_t number) {
    insert_head(out, out->len, head_of(field, type, number));
}

/* Makes what follows `start` the contents of a field. */
static void enclose(GString *out, size_t start, unsigned field) {
    insert_head(out, start, head_of(field, DELIMITED, out->len - start));
}

/* A collector refuses the whole request for one string that is not UTF-8. Returns the copy to free, or NULL. */
static char *make_valid(SpryStr *text) {
    if (g_utf8_validate_len(text->data, text->len, NULL))
        return NULL;
    char *valid = g_utf8_make_valid(text->data, (gssize)text->len);
    *text = spry_str(valid);
    return valid;
}

static void put_text(GString *out, unsigned field, SpryStr text) {
    g_autofree char *copy G_GNUC_UNUSED = make_valid(&text);
    put_number(out, field, DELIMITED, text.len);
    g_string_append_len(out, text.data, (gssize)text.len);
}

static void put_id(GString *out, unsigned field, const uint64_t *words, size_t count) {
    put_number(out, field, DELIMITED, count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        g_string_append_len(out, (const char *)&(uint64_t){ GUINT64_TO_BE(words[i]) }, sizeof *words);
}

/* Attributes. */

/* Its value is `inner` and then `text`. Attributes are most of a span, so each is written in one step. */
static void put_pair(GString *out, unsigned field, SpryStr key, Head inner, SpryStr text) {
    Head name = head_of(PAIR_KEY, DELIMITED, key.len), value = head_of(PAIR_VALUE, DELIMITED, inner.len + text.len);
    size_t start = out->len, len = name.len + key.len + value.len + inner.len + text.len;
    Head pair = head_of(field, DELIMITED, len);
    char *at = g_string_set_size(out, start + pair.len + len)->str + start;
    at = mempcpy(mempcpy(at, pair.bytes, pair.len), name.bytes, name.len);
    at = mempcpy(mempcpy(at, key.data, key.len), value.bytes, value.len);
    memcpy(mempcpy(at, inner.bytes, inner.len), text.data, text.len);
}

static void put_text_pair(GString *out, unsigned field, const char *key, SpryStr text) {
    g_autofree char *copy G_GNUC_UNUSED = make_valid(&text);
    put_pair(out, field, spry_str(key), head_of(VALUE_STRING, DELIMITED, text.len), text);
}

static void add_text(GString *out, const char *key, const char *text) {
    put_text_pair(out, SPAN_ATTRIBUTES, key, spry_str(text));
}

static void add_number(GString *out, const char *key, unsigned kind, uint64_t bits) {
    put_pair(out, SPAN_ATTRIBUTES, spry_str(key), head_of(kind, kind == VALUE_DOUBLE ? FIXED64 : VARINT, bits),
             SPRY_STR(""));
}

static void add_seconds(GString *out, const char *key, SpryTime time) {
    union {
        double seconds;
        uint64_t bits;
    } value = { .seconds = (double)time / (double)SPRY_SECOND };
    add_number(out, key, VALUE_DOUBLE, value.bits);
}

/* A list of addresses counts as one name, which has no port. */
static void add_address(GString *out, const char *host_key, const char *port_key, const char *address) {
    const char *colon = strrchr(address, ':');
    SpryStr host = spry_str(address);
    guint64 port;
    if (g_str_has_prefix(address, SPRY_UNIX_PREFIX)) {
        host = spry_str(address + strlen(SPRY_UNIX_PREFIX));
    } else if (colon && !strchr(address, ',')
               && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL)) {
        host.len = (size_t)(colon - address);
        add_number(out, port_key, VALUE_INT, port);
    }
    if (host.len > 2 && host.data[0] == '[' && host.data[host.len - 1] == ']')
        host = (SpryStr){ host.data + 1, host.len - 2 };
    put_text_pair(out, SPAN_ATTRIBUTES, host_key, (SpryStr){ host.data, MIN(host.len, LONGEST_TEXT) });
}

/* Spans. */

/* An attempt has none of the `rpc` attributes, so that what counts calls by them counts each once. */
static void put_name_and_attributes(GString *out, const SpryTraceSpan *span) {
    bool is_attempt = span->kind == SPRY_SPAN_ATTEMPT;
    g_autofree char *name = g_strconcat(span->service ? span->service : "", span->service ? "/" : "",
                                        span->method ? span->method : RPC_SYSTEM, is_attempt ? " attempt" : "", NULL);
    put_text(out, SPAN_NAME, spry_str(name));
    if (!is_attempt) {
        add_text(out, "rpc.system.name", RPC_SYSTEM);
        add_text(out, "rpc.method", span->method ? name : "_OTHER");
    }
    add_text(out, is_attempt ? "spry.result" : "rpc.status_code", span->result);
    if (span->has_failed)
        add_text(out, "error.type", span->result);
    if (span->server)
        add_address(out, "server.address", "server.port", span->server);
    if (span->peer)
        add_address(out, "network.peer.address", "network.peer.port", span->peer);
    if (span->kind == SPRY_SPAN_SERVER_CALL)
        add_seconds(out, "spry.queue_wait", span->queue_wait);
    else
        add_number(out, is_attempt ? "spry.attempt" : "spry.attempts", VALUE_INT, span->attempts);
}

static void put_failure(GString *out, const char *why) {
    size_t status = out->len;
    if (why)
        put_text(out, STATUS_MESSAGE, (SpryStr){ why, strnlen(why, LONGEST_TEXT) });
    put_number(out, STATUS_CODE, VARINT, STATUS_ERROR);
    enclose(out, status, SPAN_STATUS);
}

GString *spry_otlp_span(const SpryTraceSpan *span) {
    const SpryTraceContext *context = span->context;
    GString *out = g_string_sized_new(500);
    put_id(out, SPAN_TRACE_ID, context->ids.trace, 2);
    put_id(out, SPAN_ID, &context->ids.span, 1);
    if (*context->tracestate)
        put_text(out, SPAN_TRACE_STATE, spry_str(context->tracestate));
    if (context->parent)
        put_id(out, SPAN_PARENT_ID, &context->parent, 1);
    put_number(out, SPAN_FLAGS, FIXED32,
               context->ids.flags | KNOWS_IF_PARENT_IS_REMOTE | (context->has_remote_parent ? PARENT_IS_REMOTE : 0U));
    put_number(out, SPAN_KIND, VARINT, span->kind == SPRY_SPAN_SERVER_CALL ? KIND_SERVER : KIND_CLIENT);
    put_number(out, SPAN_START, FIXED64, (uint64_t)(context->epoch + context->started_at));
    put_number(out, SPAN_END, FIXED64, (uint64_t)(context->epoch + MAX(span->ended_at, context->started_at)));
    put_name_and_attributes(out, span);
    if (span->has_failed)
        put_failure(out, span->why);
    enclose(out, 0, SCOPE_SPANS_SPANS);
    return out;
}

static void put_resource_attribute(void *key, void *text, void *out) {
    g_autofree char *valid_key = g_utf8_make_valid(key, -1);
    put_text_pair(out, RESOURCE_ATTRIBUTES, valid_key, spry_str(text));
}

void spry_otlp_wrap(GString *spans, GHashTable *resource) {
    size_t start = spans->len;
    put_text(spans, SCOPE_NAME, SPRY_STR("spry"));
    put_text(spans, SCOPE_VERSION, SPRY_STR(SPRY_VERSION));
    enclose(spans, start, SCOPE_SPANS_SCOPE);
    enclose(spans, 0, RESOURCE_SPANS_SCOPE_SPANS);
    start = spans->len;
    g_hash_table_foreach(resource, put_resource_attribute, spans);
    enclose(spans, start, RESOURCE_SPANS_RESOURCE);
    enclose(spans, 0, REQUEST_RESOURCE_SPANS);
}

static bool read_field(SpryReader *in, unsigned field, unsigned type, uint32_t *number) {
    uint32_t tag;
    return spry_read_varint32(in, &tag) && tag == (field << 3 | type) && spry_read_varint32(in, number);
}

/* Protobuf's writers put a message's first field first. */
uint64_t spry_otlp_count_rejected(SpryBytes response) {
    if (!response.len)
        return 0;
    SpryReader in = spry_reader(response, NULL, 0);
    uint32_t len, count;
    bool has_count = read_field(&in, RESPONSE_PARTIAL_SUCCESS, DELIMITED, &len) && len
                     && read_field(&in, PARTIAL_SUCCESS_REJECTED, VARINT, &count);
    return has_count ? count : 0;
}
