/* Policy: which of one server's cookies go back to it, by RFC 6265.
 *
 * They go to no other server, so their Domain is of no account. Every request has the same path, so a cookie that would
 * not be sent there is not kept. */
#ifndef SPRY_CLIENT_POLICY_COOKIES_H
#define SPRY_CLIENT_POLICY_COOKIES_H

#include "base/clock.h"

#include <spry/transport.h>

enum {
    SPRY_MAX_COOKIES = 32,
    SPRY_MAX_COOKIE_BYTES = 4096, /* Of a name and its value. */
    SPRY_MAX_JAR_BYTES = 8192,    /* Past either limit of the jar, the cookies that were set longest ago go. */
};

/* The owner fills in the first two, and zeroes the rest. */
typedef struct {
    const char *path; /* Borrowed. The requests' path without its first slash, and perhaps a query. */
    bool is_secure;   /* They go over TLS. */
    GQueue cookies;   /* Oldest first. */
    size_t bytes;
} SpryCookieJar;

void spry_cookies_clear(SpryCookieJar *jar);

/* Obeys a response's Set-Cookie headers. Returns whether it has kept a cookie with a value. */
bool spry_cookies_take(SpryCookieJar *jar, SpryHeaders response, SpryTime now, int64_t unix_now);

/* Appends the Cookie header and its CR LF, if any cookie is left. */
void spry_cookies_write(SpryCookieJar *jar, SpryTime now, GString *head);

static inline bool spry_cookies_are_empty(const SpryCookieJar *jar) {
    return !jar->cookies.head;
}

#endif
