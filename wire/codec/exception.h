/* Thrift's TApplicationException, and the field by which a client knows that a spry server did not run a call. */
#ifndef SPRY_WIRE_CODEC_EXCEPTION_H
#define SPRY_WIRE_CODEC_EXCEPTION_H

#include "base/private.h"

#include <spry/table.h>

#define SPRY_TEXT_OVERLOADED "Server overloaded"
#define SPRY_TEXT_SHUTTING_DOWN "Server shutting down"
#define SPRY_TEXT_NOT_RUN "The call was not run: "
#define SPRY_TEXT_HANDLER_FAILED "Handler failed: "

typedef struct {
    SpryStr message;
    int32_t type;
} SpryException;

/* These numbers are on the wire. Any but the first says that the call did not run, also one that a later release adds.
 */
typedef enum {
    SPRY_REFUSAL_NONE = 0,
    SPRY_REFUSAL_OVERLOADED = 1,
    SPRY_REFUSAL_SHUTTING_DOWN = 2,
    SPRY_REFUSAL_QUEUE_TIMEOUT = 3,
    SPRY_REFUSAL_INTERCEPTOR = 4,
    SPRY_REFUSAL_UNKNOWN_METHOD = 5,
    SPRY_REFUSAL_BAD_REQUEST = 6,
} SpryRefusalReason;

/* An exception with one more field. Other frameworks skip that, so it is gone when a handler passes the exception on,
 * whereas the text and the type are not. */
typedef struct {
    SpryException exception;
    int32_t reason;
} SpryRefusal;

SPRY_PRIVATE extern const SpryType spry_exception_type;
extern const SpryType spry_refusal_type;

#endif
