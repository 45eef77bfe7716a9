/* Why bytes could not be read or a value could not be written. Recording one allocates nothing. */
#ifndef SPRY_WIRE_CODEC_FAULT_H
#define SPRY_WIRE_CODEC_FAULT_H

#include "base/private.h"

#include <spry/table.h>

typedef enum {
    SPRY_FAULT_NONE,
    SPRY_FAULT_TRUNCATED,
    SPRY_FAULT_NEGATIVE_SIZE,
    SPRY_FAULT_SIZE_BEYOND_END,
    SPRY_FAULT_BAD_TYPE,
    SPRY_FAULT_BAD_VARINT,
    SPRY_FAULT_BAD_VERSION,
    SPRY_FAULT_TOO_DEEP,
    SPRY_FAULT_OVER_MAX_DEPTH,
    SPRY_FAULT_MISSING_FIELD,
    SPRY_FAULT_DECODED_TOO_LARGE,
    SPRY_FAULT_TOO_LARGE,
    SPRY_FAULT_BAD_TAG,
    SPRY_FAULT_NULL_VALUE,
    SPRY_FAULT_NO_MEMORY,
    SPRY_FAULT_BAD_JSON,
    SPRY_FAULT_BAD_COUNT,
    SPRY_FAULT_BAD_NUMBER,
    SPRY_FAULT_BAD_ESCAPE,
    SPRY_FAULT_BAD_BASE64,
    SPRY_FAULT_BAD_UUID,
    SPRY_FAULT_WRONG_ITEM_TYPE,
    SPRY_FAULT_TWO_MEMBERS,
    SPRY_FAULT_REPEATED_FIELD, /* Only a strict reader meets these two. */
    SPRY_FAULT_TOO_MANY_ENTRIES,
} SpryFaultCause;

typedef struct {
    SpryFaultCause cause;
    const SpryType *type; /* With `field`: the innermost field that was being worked on, if any. */
    const SpryField *field;
} SpryFault;

typedef struct {
    char text[200];
} SpryFaultText;

SPRY_PRIVATE SpryFaultText spry_fault_text(const SpryFault *fault);

/* These two return false, for the caller to pass on. */
static inline bool spry_fault(SpryFault *fault, SpryFaultCause cause) {
    *fault = (SpryFault){ .cause = cause };
    return false;
}

static inline bool spry_fault_in(SpryFault *fault, const SpryType *type, const SpryField *field) {
    if (!fault->field) {
        fault->type = type;
        fault->field = field;
    }
    return false;
}

#endif
