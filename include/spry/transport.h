/** @file
 * The ways to carry a message, and the headers that THeader and HTTP carry with it. */
#ifndef SPRY_TRANSPORT_H
#define SPRY_TRANSPORT_H

#include <spry/value.h>

G_BEGIN_DECLS

/** The ways to carry a message. A server answers each request in the transport that it came in. */
typedef enum {
    SPRY_TRANSPORT_FRAMED,   /**< Each message follows its length. */
    SPRY_TRANSPORT_UNFRAMED, /**< Messages have no frame, as in Apache's buffered transport. */
    SPRY_TRANSPORT_HEADER,   /**< Each message is in a THeader frame. */
    SPRY_TRANSPORT_HTTP,     /**< Each message is the body of an HTTP request or response. */
} SpryTransport;

/** One header of a message. In a received header, a NUL follows the name and the value. */
typedef struct {
    SpryStr name;  /**< The header's name. */
    SpryStr value; /**< The header's value. */
} SpryHeaderField;

/** The headers of a message. The limits on their number and size are in docs/defaults.md. */
typedef struct {
    const SpryHeaderField *items; /**< Points to the headers. */
    size_t len;                   /**< Counts the headers. */
} SpryHeaders;

/** Returns the value of the first header called `name`, in upper or lower case. The result's `data` is NULL if there is
 * no such header. Any thread may call it. */
SPRY_API SpryStr spry_headers_get(SpryHeaders headers, const char *name);

/** What is known of a TLS connection. Only spry makes this struct, and later releases may append fields. */
typedef struct {
    /** Names the version of TLS, such as `TLSv1.3`. */
    const char *version;
    /** Says whether the connection resumed an earlier TLS session. */
    bool resumed;
    /** Gives the subject of the peer's verified certificate, such as `CN=billing,O=Example`. It is NULL if there is no
     * such certificate. */
    const char *subject;
    /** Lists the names in the peer's verified certificate, such as `DNS:billing.example` and
     * `URI:spiffe://example/billing`. The list ends with NULL, and is empty if there is no such certificate. */
    const char *const *names;
} SpryTlsInfo;

G_END_DECLS

#endif
