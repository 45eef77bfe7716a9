/* Reads HTTP/1.1: a message is the body of a POST, or of its response. */
#ifndef SPRY_WIRE_FRAME_HTTP_H
#define SPRY_WIRE_FRAME_HTTP_H

#include "wire/frame/progress.h"

SpryScan spry_scan_http(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

SpryResponseHead spry_http_response_head(const SpryHttpProgress *http);

#endif
