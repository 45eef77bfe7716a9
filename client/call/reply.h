/* Decodes the reply that a request holds. */
#ifndef SPRY_CLIENT_CALL_REPLY_H
#define SPRY_CLIENT_CALL_REPLY_H

#include "client/call/request.h"

/* For a message of the type EXCEPTION. */
GError *spry_reply_exception(const SpryRequest *request);

/* For a REPLY. Returns an error, or else sets `*result` unless the method returns nothing. */
GError *spry_reply_outcome(const SpryRequest *request, const void **result);

#endif
