#include "wire/frame/http_head.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLD_CPP_CLIENTS = 24, /* Before release 0.24, Apache's C++ client took a oneway's response for the next call's. */
};

bool spry_http_header_is(SpryHeaders headers, const char *name, const char *value) {
    SpryStr found = spry_headers_get(headers, name);
    return found.len == strlen(value) && g_ascii_strncasecmp(found.data, value, found.len) == 0;
}

SpryHttpEncoding spry_http_encoding(SpryHeaders headers) {
    static const char name[] = "Content-Encoding";
    if (!spry_headers_get(headers, name).len || spry_http_header_is(headers, name, "identity"))
        return SPRY_ENCODING_NONE;
    bool is_gzip = spry_http_header_is(headers, name, "gzip") || spry_http_header_is(headers, name, "x-gzip");
    return is_gzip ? SPRY_ENCODING_GZIP : SPRY_ENCODING_OTHER;
}

/* A line's end follows the value in the input, and stops strtoul. */
bool spry_http_is_old_cpp_client(SpryHeaders headers) {
    static const char prefix[] = "Thrift/0.";
    SpryStr agent = spry_headers_get(headers, "User-Agent");
    return agent.len > sizeof prefix && memcmp(agent.data, prefix, sizeof prefix - 1) == 0
           && g_strstr_len(agent.data, (gssize)agent.len, "(C++/")
           && strtoul(agent.data + sizeof prefix - 1, NULL, 10) < OLD_CPP_CLIENTS;
}

static size_t count_headers(SpryHeaders headers, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < headers.len; i++)
        count += spry_headers_get((SpryHeaders){ &headers.items[i], 1 }, name).data != NULL;
    return count;
}

bool spry_http_is_preflight(const http_parser *parser, SpryHeaders headers) {
    return parser->method == HTTP_OPTIONS && count_headers(headers, "Origin");
}

const char *spry_http_find_ambiguity(const http_parser *parser, SpryStr head, SpryHeaders headers) {
    const char *last = head.data + head.len - 1;
    for (const char *at = head.data; at < last; at++) {
        if (*at == '\n' && (at[1] == ' ' || at[1] == '\t'))
            return "an HTTP header is folded over two lines";
        if (*at == '\r' ? at[1] != '\n' : g_ascii_iscntrl(*at) && *at != '\n' && *at != '\t')
            return "the HTTP headers hold a control character";
    }
    for (size_t i = 0; i < headers.len; i++)
        if (memchr(headers.items[i].name.data, ' ', headers.items[i].name.len))
            return "the name of an HTTP header holds a space";
    if (spry_headers_get(headers, "Transfer-Encoding").data
        && !(spry_http_header_is(headers, "Transfer-Encoding", "chunked") && parser->http_minor))
        return "the only Transfer-Encoding that spry takes is chunked, from HTTP/1.1 on";
    size_t hosts = count_headers(headers, "Host");
    if (parser->type == HTTP_REQUEST && (hosts > 1 || (!hosts && parser->http_minor)))
        return "an HTTP/1.1 request must have exactly one Host header";
    if (parser->type == HTTP_REQUEST && count_headers(headers, "Origin") > 1)
        return "the request has more than one Origin header";
    return NULL;
}
