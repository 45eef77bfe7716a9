/* What the head of an HTTP message means, once it has been parsed. The headers point into the input. */
#ifndef SPRY_WIRE_FRAME_HTTP_HEAD_H
#define SPRY_WIRE_FRAME_HTTP_HEAD_H

#include "wire/frame/headers.h"

#include <http_parser.h>

/* In any case of letters. */
bool spry_http_header_is(SpryHeaders headers, const char *name, const char *value);

typedef enum {
    SPRY_ENCODING_NONE,
    SPRY_ENCODING_GZIP,
    SPRY_ENCODING_OTHER,
} SpryHttpEncoding;

SpryHttpEncoding spry_http_encoding(SpryHeaders headers);

/* Such a client must get no response to a oneway. */
bool spry_http_is_old_cpp_client(SpryHeaders headers);

/* A browser asks this before it lets a page of another origin send a call. */
bool spry_http_is_preflight(const http_parser *parser, SpryHeaders headers);

/* Debian builds http-parser in its lax mode. This finds what that lets through, and a proxy in front could divide into
 * other requests than spry does. Returns NULL, or what is wrong with `head`. */
const char *spry_http_find_ambiguity(const http_parser *parser, SpryStr head, SpryHeaders headers);

#endif
