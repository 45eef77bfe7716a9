#include "wire/frame/headers.h"

#include "wire/codec/codec.h"

enum {
    FIRST_CAPACITY = 4,
    OWN_HEADERS = 8, /* Room for what spry and the transport add, in fields and bytes. */
    OWN_BYTES = 2048,
};

static bool same_name(SpryStr a, SpryStr b) {
    return a.len == b.len && g_ascii_strncasecmp(a.data, b.data, a.len) == 0;
}

static size_t find(SpryHeaders headers, SpryStr name) {
    size_t index = 0;
    while (index < headers.len && !same_name(headers.items[index].name, name))
        index++;
    return index;
}

SpryStr spry_headers_get(SpryHeaders headers, const char *name) {
    size_t index = find(headers, spry_str(name));
    return index < headers.len ? headers.items[index].value : (SpryStr){ 0 };
}

static bool copy_text(SpryArena *arena, SpryStr text, SpryStr *copy) {
    uint8_t *bytes = spry_arena_take(arena, text.len + 1);
    if (bytes)
        *spry_put_raw(bytes, text.data, text.len) = '\0';
    *copy = (SpryStr){ (const char *)bytes, text.len };
    return bytes != NULL;
}

static bool copy_field(SpryArena *arena, SpryHeaderField field, SpryHeaderField *copy) {
    return copy_text(arena, field.name, &copy->name) && copy_text(arena, field.value, &copy->value);
}

bool spry_headers_copy(SpryArena *arena, SpryHeaders from, SpryHeaders *copy) {
    SpryHeaderField *items = from.len ? spry_arena_take(arena, from.len * sizeof *items) : NULL;
    for (size_t i = 0; i < from.len; i++)
        if (!items || !copy_field(arena, from.items[i], &items[i]))
            return false;
    *copy = (SpryHeaders){ items, from.len };
    return true;
}

/* http-parser, which peers use too, takes any name that starts with Transfer-Encoding for that one. */
static bool belongs_to_http(SpryStr name) {
    static const char *const own[] = { "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect",
                                       "Host",       "Proxy-Connection", "Upgrade" };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (same_name(name, spry_str(own[i])))
            return true;
    SpryStr encoding = SPRY_STR("Transfer-Encoding");
    return same_name((SpryStr){ name.data, MIN(name.len, encoding.len) }, encoding);
}

static const char *check_for_http(SpryHeaderField field) {
    if (belongs_to_http(field.name))
        return "that name belongs to HTTP";
    for (const char *at = field.name.data; at < field.name.data + field.name.len; at++)
        if (!g_ascii_isalnum(*at) && !(*at && strchr("!#$%&'*+-.^_`|~", *at)))
            return "HTTP does not allow a character of its name";
    for (size_t i = 0; i < field.value.len; i++)
        if (g_ascii_iscntrl(field.value.data[i]) && field.value.data[i] != '\t')
            return "HTTP does not allow a control character in its value";
    return NULL;
}

static const char *check(SpryHeaders others, size_t replaced, SpryTransport transport, SpryHeaderField field) {
    if (transport != SPRY_TRANSPORT_HEADER && transport != SPRY_TRANSPORT_HTTP)
        return "only THeader and HTTP carry headers";
    if (!field.name.len)
        return "its name is empty";
    size_t bytes = field.name.len + field.value.len;
    for (size_t i = 0; i < others.len; i++)
        bytes += i == replaced ? 0 : others.items[i].name.len + others.items[i].value.len;
    if (replaced >= SPRY_MAX_HEADERS - OWN_HEADERS || bytes > SPRY_MAX_HEADER_BYTES - OWN_BYTES)
        return "at most 120 headers can be set, of 30 KiB in all";
    return transport == SPRY_TRANSPORT_HTTP ? check_for_http(field) : NULL;
}

/* The array's capacity is its length rounded up to a power of two. */
const char *spry_headers_set(SpryHeaders *headers, SpryArena *arena, SpryTransport transport, SpryHeaderField field) {
    size_t len = headers->len, index = find(*headers, field.name);
    const char *why = check(*headers, index, transport, field);
    if (why)
        return why;

    SpryHeaderField *items = (SpryHeaderField *)headers->items;
    if (index == len && (len == 0 || (len >= FIRST_CAPACITY && (len & (len - 1)) == 0))) {
        items = spry_arena_take(arena, MAX(2 * len, (size_t)FIRST_CAPACITY) * sizeof *items);
        if (items)
            spry_put_raw((uint8_t *)items, headers->items, len * sizeof *items);
    }
    if (!items || !copy_field(arena, field, &field))
        return "memory has run out";
    items[index] = field;
    *headers = (SpryHeaders){ items, MAX(len, index + 1) };
    return NULL;
}
