#include "wire/exception.h"

static const SpryField fields[] = {
    { .name = "message", .type = &spry_string_type, .offset = offsetof(SpryException, message), .id = 1 },
    { .name = "type", .type = &spry_i32_type, .offset = offsetof(SpryException, type), .id = 2 },
};

const SpryType spry_exception_type = {
    .kind = SPRY_KIND_STRUCT,
    .size = sizeof(SpryException),
    .name = "TApplicationException",
    .count = G_N_ELEMENTS(fields),
    .fields = fields,
    .defaults = &(const SpryException){ .message = { "", 0 } },
};
