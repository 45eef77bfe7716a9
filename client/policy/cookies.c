#include "client/policy/cookies.h"

#include "client/policy/http_date.h"

enum {
    LONGEST_LIFE_S = 400 * 24 * 3600,
};

typedef struct {
    SpryTime expires_at;
    size_t path_len; /* Its path starts that of the requests, so this tells it from another cookie of its name. */
    size_t name_len, len;
    char pair[]; /* NAME=VALUE */
} Cookie;

/* What a Set-Cookie header says after its first semicolon. */
typedef struct {
    const char *path, *expires, *max_age;
    bool is_secure;
} Attributes;

static void drop(SpryCookieJar *jar, GList *place) {
    jar->bytes -= ((Cookie *)place->data)->len;
    g_free(place->data);
    g_queue_delete_link(&jar->cookies, place);
}

void spry_cookies_clear(SpryCookieJar *jar) {
    while (jar->cookies.head)
        drop(jar, jar->cookies.head);
}

static void drop_expired(SpryCookieJar *jar, SpryTime now) {
    for (GList *place = jar->cookies.head, *next; place; place = next) {
        next = place->next;
        if (((Cookie *)place->data)->expires_at <= now)
            drop(jar, place);
    }
}

/* Leaves the name in `item`, and returns the value or NULL. */
static char *split_pair(char *item) {
    char *value = strchr(item, '=');
    if (value)
        *value++ = '\0';
    g_strstrip(item);
    return value ? g_strstrip(value) : NULL;
}

static Attributes read_attributes(char **items) {
    Attributes found = { 0 };
    for (; *items; items++) {
        const char *value = split_pair(*items), *name = *items;
        if (g_ascii_strcasecmp(name, "Path") == 0)
            found.path = value && *value == '/' ? value + 1 : NULL;
        else if (g_ascii_strcasecmp(name, "Expires") == 0)
            found.expires = value;
        else if (g_ascii_strcasecmp(name, "Max-Age") == 0)
            found.max_age = value;
        else if (g_ascii_strcasecmp(name, "Secure") == 0)
            found.is_secure = true;
    }
    return found;
}

/* With no path of its own, a cookie is for the request's folder. */
static bool match_path(const SpryCookieJar *jar, const char *path, size_t *len) {
    size_t whole = strcspn(jar->path, "?");
    if (!path) {
        const char *slash = g_strrstr_len(jar->path, (gssize)whole, "/");
        *len = slash ? (size_t)(slash - jar->path) : 0;
        return true;
    }
    *len = strlen(path);
    return *len <= whole && memcmp(path, jar->path, *len) == 0
           && (*len == 0 || *len == whole || path[*len - 1] == '/' || jar->path[*len] == '/');
}

static SpryTime expiry_of(const Attributes *attributes, SpryHeaders response, SpryTime now, int64_t unix_now) {
    gint64 seconds = LONGEST_LIFE_S;
    bool has_age = attributes->max_age
                   && g_ascii_string_to_signed(attributes->max_age, 10, G_MININT64, G_MAXINT64, &seconds, NULL);
    if (!has_age && attributes->expires)
        spry_http_seconds_until(attributes->expires, response, unix_now, &seconds);
    return now + CLAMP(seconds, 0, LONGEST_LIFE_S) * SPRY_SECOND;
}

/* Takes `cookie`. One that has expired only removes its namesake. */
static void store(SpryCookieJar *jar, Cookie *cookie, SpryTime now) {
    for (GList *place = jar->cookies.head; place; place = place->next) {
        Cookie *old = place->data;
        if (old->path_len == cookie->path_len && strncmp(old->pair, cookie->pair, cookie->name_len + 1) == 0)
            old->expires_at = now;
    }
    g_queue_push_tail(&jar->cookies, cookie);
    jar->bytes += cookie->len;
    drop_expired(jar, now);
    while (jar->cookies.length > SPRY_MAX_COOKIES || jar->bytes > SPRY_MAX_JAR_BYTES)
        drop(jar, jar->cookies.head);
}

/* The scanner has let no control character through, so a cookie cannot add a header. */
static bool take(SpryCookieJar *jar, SpryStr header, SpryHeaders response, SpryTime now, int64_t unix_now) {
    g_autofree char *text = g_strndup(header.data, header.len);
    g_auto(GStrv) items = g_strsplit(text, ";", -1);
    const char *name = items[0], *value = name ? split_pair(items[0]) : NULL;
    if (!value || !*name || strlen(name) + strlen(value) > SPRY_MAX_COOKIE_BYTES)
        return false;
    Attributes attributes = read_attributes(items + 1);
    size_t path_len, len = strlen(name) + 1 + strlen(value);
    if ((attributes.is_secure && !jar->is_secure) || !match_path(jar, attributes.path, &path_len))
        return false;

    SpryTime expires_at = expiry_of(&attributes, response, now, unix_now);
    Cookie *cookie = g_malloc(sizeof *cookie + len + 1);
    *cookie = (Cookie){ expires_at, path_len, strlen(name), len };
    g_snprintf(cookie->pair, len + 1, "%s=%s", name, value);
    store(jar, cookie, now);
    return *value && expires_at > now;
}

bool spry_cookies_take(SpryCookieJar *jar, SpryHeaders response, SpryTime now, int64_t unix_now) {
    bool has_kept = false;
    for (size_t i = 0; i < response.len; i++) {
        SpryStr header = spry_headers_get((SpryHeaders){ &response.items[i], 1 }, "Set-Cookie");
        has_kept |= header.len && take(jar, header, response, now, unix_now);
    }
    return has_kept;
}

void spry_cookies_write(SpryCookieJar *jar, SpryTime now, GString *head) {
    drop_expired(jar, now);
    for (const GList *place = jar->cookies.head; place; place = place->next) {
        g_string_append(head, place->prev ? "; " : "Cookie: ");
        g_string_append(head, ((const Cookie *)place->data)->pair);
    }
    if (jar->cookies.head)
        g_string_append(head, "\r\n");
}
