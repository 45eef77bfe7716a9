#include "net/trace/context.h"

#include <unistd.h>

#define KEY_START "abcdefghijklmnopqrstuvwxyz0123456789"

enum {
    TRACEPARENT_LEN = 55,
    MOST_MEMBERS = 32,
    LONGEST_KEY = 256,
    LONGEST_VALUE = 256,
    LONGEST_STATE = 512, /* As much as W3C asks to be passed on. */
    LONG_MEMBER = 128,   /* Those above it are the first to go. */
    RANDOM_BITS = 56,    /* At the end of a trace's id. */
};

static const char hex_digits[] = "0123456789abcdef";

static char *put_hex(char *at, uint64_t value, unsigned digits) {
    while (digits--)
        *at++ = hex_digits[value >> 4 * digits & 0xf];
    return at;
}

static SpryTraceContext *new_context(SpryTraceIds ids, const char *tracestate) {
    size_t state_size = strlen(tracestate) + 1;
    SpryTraceContext *context = g_try_malloc0(sizeof *context + state_size);
    if (!context)
        return NULL;
    atomic_init(&context->references, 1);
    context->ids = ids;
    put_hex(put_hex(context->trace_id, ids.trace[0], 16), ids.trace[1], 16);
    char *at = g_stpcpy(g_stpcpy(context->traceparent, "00-"), context->trace_id);
    at = put_hex(g_stpcpy(at, "-"), ids.span, 16);
    put_hex(g_stpcpy(at, "-"), ids.flags, 2);
    memcpy(context->tracestate, tracestate, state_size);
    return context;
}

/* Reading. */

static bool read_hex(const char *text, size_t digits, uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < digits; i++) {
        if (!g_ascii_isxdigit(text[i]) || g_ascii_isupper(text[i]))
            return false;
        *value = *value << 4 | (uint64_t)g_ascii_xdigit_value(text[i]);
    }
    return true;
}

static SpryStr trim(SpryStr text) {
    while (text.len && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = (SpryStr){ text.data + 1, text.len - 1 };
    while (text.len && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t'))
        text.len--;
    return text;
}

/* A later version may add fields at the end. */
static bool read_traceparent(SpryStr text, SpryTraceIds *ids) {
    const char *at = text.data;
    uint64_t version, flags;
    if (text.len < TRACEPARENT_LEN || at[2] != '-' || at[35] != '-' || at[52] != '-' || !read_hex(at, 2, &version)
        || !read_hex(at + 3, 16, &ids->trace[0]) || !read_hex(at + 19, 16, &ids->trace[1])
        || !read_hex(at + 36, 16, &ids->span) || !read_hex(at + 53, 2, &flags))
        return false;
    ids->flags = flags & (SPRY_TRACE_SAMPLED | SPRY_TRACE_RANDOM);
    return version != 0xff && (text.len == TRACEPARENT_LEN || (version && at[TRACEPARENT_LEN] == '-'))
           && (ids->trace[0] || ids->trace[1]) && ids->span;
}

static bool is_member(SpryStr text) {
    const char *equals = memchr(text.data, '=', text.len), *end = text.data + text.len;
    if (!equals || !text.data[0] || !strchr(KEY_START, text.data[0]) || equals - text.data > LONGEST_KEY
        || text.data + strspn(text.data, KEY_START "_-*/@") != equals || equals + 1 == end
        || end - (equals + 1) > LONGEST_VALUE)
        return false;
    for (const char *at = equals + 1; at < end; at++)
        if (!g_ascii_isprint(*at) || *at == '=')
            return false;
    return true;
}

typedef struct {
    SpryStr items[MOST_MEMBERS];
    size_t count;
    size_t size; /* With a comma or a NUL after each. */
} Members;

static bool add_members(Members *members, SpryStr list) {
    for (const char *at = list.data, *end = at + list.len; at < end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        SpryStr member = trim((SpryStr){ at, (size_t)((comma ? comma : end) - at) });
        at = comma ? comma + 1 : end;
        if (!member.len)
            continue;
        if (members->count == MOST_MEMBERS || !is_member(member))
            return false;
        members->items[members->count++] = member;
        members->size += member.len + 1;
    }
    return true;
}

/* Empties members from the end, until the rest fit. */
static void cut_members(Members *members, size_t longer_than) {
    for (size_t i = members->count; i-- && members->size > LONGEST_STATE + 1;) {
        if (members->items[i].len > longer_than) {
            members->size -= members->items[i].len + 1;
            members->items[i].len = 0;
        }
    }
}

static SpryStr value_if_named(const SpryHeaderField *field, const char *name) {
    return spry_headers_get((SpryHeaders){ field, 1 }, name);
}

/* Joins the headers of that name. One fault discards them all. */
static void read_tracestate(SpryHeaders headers, char state[LONGEST_STATE + 1]) {
    Members members = { .count = 0 };
    *state = '\0';
    for (size_t i = 0; i < headers.len; i++) {
        SpryStr list = value_if_named(&headers.items[i], SPRY_HEADER_TRACESTATE);
        if (list.len && !add_members(&members, list))
            return;
    }
    cut_members(&members, LONG_MEMBER);
    cut_members(&members, 0);
    char *at = state;
    for (size_t i = 0; i < members.count; i++) {
        if (at > state && members.items[i].len)
            *at++ = ',';
        at = mempcpy(at, members.items[i].data, members.items[i].len);
    }
    *at = '\0';
}

SpryTraceContext *spry_trace_read(SpryHeaders headers) {
    SpryTraceIds ids = { 0 };
    for (size_t i = 0; i < headers.len; i++) {
        SpryStr text = value_if_named(&headers.items[i], SPRY_HEADER_TRACEPARENT);
        if (text.data && (ids.span || !read_traceparent(trim(text), &ids)))
            return NULL;
    }
    if (!ids.span)
        return NULL;
    char state[LONGEST_STATE + 1];
    read_tracestate(headers, state);
    SpryTraceContext *context = new_context(ids, state);
    if (context)
        context->is_remote = true;
    return context;
}

/* Branching. */

/* Never 0. One system call serves several. */
static uint64_t new_id(void) {
    static _Thread_local uint64_t stock[8];
    static _Thread_local unsigned left;
    if (!left && getentropy(stock, sizeof stock) == 0)
        left = G_N_ELEMENTS(stock);
    uint64_t id = left ? stock[--left] : 0;
    return MAX(id, 1);
}

/* It depends on the trace alone, so processes with the same ratio agree. */
static bool is_within(double ratio, const SpryTraceIds *ids) {
    uint64_t all = UINT64_C(1) << RANDOM_BITS;
    return ids->trace[1] % all >= all - (uint64_t)(ratio * (double)all);
}

SpryTraceContext *spry_trace_branch(const SpryTraceContext *parent, SprySampler sampler, SpryTime now) {
    SpryTraceIds ids = parent ? parent->ids : (SpryTraceIds){ .trace = { new_id(), new_id() } };
    ids.span = new_id();
    if (!parent || !sampler.follows_parent)
        ids.flags = (ids.flags & SPRY_TRACE_RANDOM) | (is_within(sampler.ratio, &ids) ? SPRY_TRACE_SAMPLED : 0);
    SpryTraceContext *context = new_context(ids, parent ? parent->tracestate : "");
    if (!context)
        return NULL;
    context->parent = parent ? parent->ids.span : 0;
    context->has_remote_parent = parent && parent->is_remote;
    context->started_at = now;
    context->epoch = parent && !parent->is_remote ? parent->epoch : g_get_real_time() * 1000 - spry_now();
    return context;
}
