#include "client/policy/status.h"

#include "client/policy/http_date.h"

#include <http_parser.h>
#include <stdlib.h>

#define SHORTEST_WAIT (50 * SPRY_MS)

enum {
    OLD_CPP_SERVERS = 24,
    LONGEST_WAIT_S = 60, /* One wrong header must not shut a server out for hours. */
};

/* A 302 or 303 may follow a request that was carried out. A balancer sends 502 to 504 also when it has lost the server
 * in the middle of a call. */
SpryStatusMeaning spry_http_status_meaning(unsigned status) {
    switch (status) {
    case HTTP_STATUS_TOO_MANY_REQUESTS:
        return (SpryStatusMeaning){ SPRY_ERROR_OVERLOADED, .not_run = true, .is_passing = true };
    case HTTP_STATUS_REQUEST_TIMEOUT:
    case HTTP_STATUS_MISDIRECTED_REQUEST:
        return (SpryStatusMeaning){ SPRY_ERROR_TRANSPORT, .not_run = true, .is_passing = true };
    case HTTP_STATUS_BAD_GATEWAY:
    case HTTP_STATUS_SERVICE_UNAVAILABLE:
    case HTTP_STATUS_GATEWAY_TIMEOUT:
        return (SpryStatusMeaning){ SPRY_ERROR_TRANSPORT, .is_passing = true };
    case HTTP_STATUS_MOVED_PERMANENTLY:
    case HTTP_STATUS_TEMPORARY_REDIRECT:
    case HTTP_STATUS_PERMANENT_REDIRECT:
    case HTTP_STATUS_BAD_REQUEST:
    case HTTP_STATUS_UNAUTHORIZED:
    case HTTP_STATUS_FORBIDDEN:
    case HTTP_STATUS_NOT_FOUND:
    case HTTP_STATUS_METHOD_NOT_ALLOWED:
    case HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED:
    case HTTP_STATUS_PAYLOAD_TOO_LARGE:
    case HTTP_STATUS_URI_TOO_LONG:
    case HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE:
    case HTTP_STATUS_UPGRADE_REQUIRED:
    case HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE:
    case HTTP_STATUS_NOT_IMPLEMENTED:
    case HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED:
        return (SpryStatusMeaning){ SPRY_ERROR_TRANSPORT, .not_run = true };
    default:
        return (SpryStatusMeaning){ .code = SPRY_ERROR_TRANSPORT };
    }
}

SpryTime spry_http_retry_after(unsigned status, SpryHeaders headers, int64_t unix_now) {
    SpryStr value = spry_headers_get(headers, "Retry-After");
    if (!value.len || (status != HTTP_STATUS_TOO_MANY_REQUESTS && status != HTTP_STATUS_SERVICE_UNAVAILABLE))
        return 0;
    g_autofree char *text = g_strndup(value.data, value.len);
    int64_t seconds;
    if (strspn(text, "0123456789") == value.len)
        seconds = g_ascii_strtoll(text, NULL, 10);
    else if (!spry_http_seconds_until(text, headers, unix_now, &seconds))
        return 0;
    return seconds > 0 ? MIN(seconds, LONGEST_WAIT_S) * SPRY_SECOND : SHORTEST_WAIT;
}

/* That server's answer to OPTIONS has no name and no length. A line's end follows a value, and stops strtoul. */
SpryOnewayManner spry_http_oneway_manner(SpryHeaders headers, bool was_probed) {
    static const char prefix[] = "Thrift/0.";
    SpryStr name = spry_headers_get(headers, "Server");
    bool is_old_cpp = name.data ? name.len >= sizeof prefix && memcmp(name.data, prefix, sizeof prefix - 1) == 0
                                      && strtoul(name.data + sizeof prefix - 1, NULL, 10) < OLD_CPP_SERVERS
                                : was_probed && !spry_headers_get(headers, "Content-Length").data
                                      && spry_str_equal(spry_headers_get(headers, "Access-Control-Allow-Methods"),
                                                        SPRY_STR("POST, OPTIONS"));
    return is_old_cpp ? SPRY_ONEWAYS_UNACKNOWLEDGED : SPRY_ONEWAYS_ACKNOWLEDGED;
}
