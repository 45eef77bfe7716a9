/* Thrift's TApplicationException, and the words by which a client knows that a spry server did not run a call. */
#ifndef SPRY_WIRE_EXCEPTION_H
#define SPRY_WIRE_EXCEPTION_H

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

SPRY_PRIVATE extern const SpryType spry_exception_type;

#endif
