/* Writes HTTP/1.1. A head takes `is_last` and `http_lines` from its envelope. */
#ifndef SPRY_WIRE_FRAME_HTTP_WRITE_H
#define SPRY_WIRE_FRAME_HTTP_WRITE_H

#include "wire/frame/frame.h"

#include <http_parser.h>

#define SPRY_PLAIN_TEXT "text/plain; charset=utf-8"

bool spry_seal_http(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers);

/* Makes the contents of `buffer` the body of a request that carries no Thrift message. `start` is as `http_start`. */
bool spry_http_request(SpryBuffer *buffer, const char *start, const char *content_type);

/* For a response that carries no Thrift message: puts the head for a body of `len` bytes before the contents of
 * `buffer`. This and the next leave the buffer empty if memory runs out. */
void spry_http_respond(SpryBuffer *buffer, unsigned status, const SpryEnvelope *envelope, const char *content_type,
                       size_t len);
/* Replaces the contents with a response that is one line of text. */
void spry_http_say(SpryBuffer *buffer, unsigned status, const SpryEnvelope *envelope, const char *line);

/* Makes a finished response say that the connection closes after it. */
void spry_http_mark_last(SpryBuffer *response);

#endif
