#include "wire/value/uuid.h"

#include "base/digits.h"

static bool follows_hyphen(size_t byte) {
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

uint8_t *spry_uuid_put(uint8_t *at, const SpryUuid *uuid) {
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        if (follows_hyphen(i))
            *at++ = '-';
        at = spry_put_hex(at, uuid->bytes[i]);
    }
    return at;
}

bool spry_uuid_parse(SprySpan text, SpryUuid *uuid) {
    if (text.len != SPRY_UUID_TEXT_SIZE)
        return false;
    const uint8_t *at = text.data;
    for (size_t i = 0; i < sizeof uuid->bytes; i++, at += 2) {
        uint32_t byte;
        if ((follows_hyphen(i) && *at++ != '-') || !spry_parse_hex(at, 2, &byte))
            return false;
        uuid->bytes[i] = (uint8_t)byte;
    }
    return true;
}
