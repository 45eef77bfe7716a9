/* The ways to carry a message, and the headers that two of them carry with it. A server answers each in kind. */
#ifndef SPRY_TRANSPORT_H
#define SPRY_TRANSPORT_H

#include <spry/value.h>

G_BEGIN_DECLS

typedef enum {
    SPRY_TRANSPORT_FRAMED,
    SPRY_TRANSPORT_UNFRAMED, /* Apache's buffered transport. */
    SPRY_TRANSPORT_HEADER,   /* THeader. */
    SPRY_TRANSPORT_HTTP,
} SpryTransport;

typedef struct {
    SpryStr name, value;
} SpryHeaderField;

/* At most 128, of 32 KiB in all, of which a program may set 120 and 30 KiB. In those that were received, a NUL follows
 * each name and value. */
typedef struct {
    const SpryHeaderField *items;
    size_t len;
} SpryHeaders;

/* Any thread. The value of the first header of that name, in any case. Its `data` is NULL if there is none. */
SPRY_API SpryStr spry_headers_get(SpryHeaders headers, const char *name);

/* What is known of a TLS connection. Only spry makes these, and later releases may append fields. */
typedef struct {
    const char *version; /* Such as "TLSv1.3". */
    bool resumed;
    /* From the peer's verified certificate, else NULL and empty. Such as "CN=billing,O=Example". */
    const char *subject;
    const char *const *names; /* Such as "DNS:billing.example" and "URI:spiffe://example/billing". Ends with NULL. */
} SpryTlsInfo;

G_END_DECLS

#endif
