#include "wire/codec/exception.h"

enum {
    REASON_ID = 0x7370, /* "sp", far from any id that Apache or fbthrift may add. */
};

static const SpryField fields[] = {
    { .name = "message", .type = &spry_string_type, .offset = offsetof(SpryRefusal, exception.message), .id = 1 },
    { .name = "type", .type = &spry_i32_type, .offset = offsetof(SpryRefusal, exception.type), .id = 2 },
    { .name = "refusal", .type = &spry_i32_type, .offset = offsetof(SpryRefusal, reason), .id = REASON_ID },
};

static const SpryRefusal defaults = { .exception.message = { "", 0 } };

const SpryType spry_exception_type = {
    .kind = SPRY_KIND_STRUCT,
    .size = sizeof(SpryException),
    .name = "TApplicationException",
    .count = G_N_ELEMENTS(fields) - 1,
    .fields = fields,
    .defaults = &defaults.exception,
};

const SpryType spry_refusal_type = {
    .kind = SPRY_KIND_STRUCT,
    .size = sizeof(SpryRefusal),
    .name = "TApplicationException",
    .count = G_N_ELEMENTS(fields),
    .fields = fields,
    .defaults = &defaults,
};
