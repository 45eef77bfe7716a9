/* The key-value headers of THeader and HTTP. */
#ifndef SPRY_WIRE_FRAME_HEADERS_H
#define SPRY_WIRE_FRAME_HEADERS_H

#include <spry/transport.h>

enum {
    SPRY_MAX_HEADERS = 128,
    SPRY_MAX_HEADER_BYTES = 32 << 10,
};

/* The caller's deadline, in decimal milliseconds. */
#define SPRY_HEADER_TIMEOUT "client_timeout"

/* Copies `from` into `arena`, with a NUL after each name and value. False if memory has run out. */
bool spry_headers_copy(SpryArena *arena, SpryHeaders from, SpryHeaders *copy);

/* Copies `field` into `headers`, which are empty or were made this way, in place of one of the same name. Returns NULL,
 * or why `transport` cannot carry it. */
const char *spry_headers_set(SpryHeaders *headers, SpryArena *arena, SpryTransport transport, SpryHeaderField field);

#endif
