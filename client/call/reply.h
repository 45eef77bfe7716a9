/* The reply to a call. The loop checks and keeps it, and the thread that gets the result decodes it.
 *
 * These errors do not say yet which call they are about. */
#ifndef SPRY_CLIENT_CALL_REPLY_H
#define SPRY_CLIENT_CALL_REPLY_H

#include "client/link/exchange.h"

/* All zero while there is none. */
typedef struct {
    SpryMessageType type;
    SpryProtocol protocol;
    SpryBytes body; /* What follows the header. */
    SpryHeaders headers;
    SpryArena *arena; /* Holds those, and gets what they decode to. */
    size_t max_decoded;
} SpryReply;

/* Returns an error if a message with that header is no reply to `call`. */
GError *spry_reply_check(const SpryMessageHeader *header, const SpryMessageHeader *call, const SpryMethod *method);
/* False if memory has run out. */
bool spry_reply_keep(SpryReply *reply, const SpryIncoming *incoming, SpryArena *arena, bool with_headers);

/* For an EXCEPTION. Returns that, in the server's own words, or SPRY_ERROR_PROTOCOL if it cannot be read. */
GError *spry_reply_exception(const SpryReply *reply);
/* For a REPLY. Returns an error, or else sets `*result` unless the method returns nothing. */
GError *spry_reply_outcome(const SpryReply *reply, const SpryMethod *method, const void **result);

/* Without decoding it: whether spry_reply_outcome is going to find an exception. */
bool spry_reply_looks_thrown(const SpryReply *reply);

#endif
