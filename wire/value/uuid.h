/* A uuid as text, with its four hyphens. */
#ifndef SPRY_WIRE_VALUE_UUID_H
#define SPRY_WIRE_VALUE_UUID_H

#include "wire/value/type.h"

enum {
    SPRY_UUID_TEXT_SIZE = 36,
};

/* Returns the end of the text, which has no NUL. */
uint8_t *spry_uuid_put(uint8_t *at, const SpryUuid *uuid);
bool spry_uuid_parse(SprySpan text, SpryUuid *uuid);

#endif
