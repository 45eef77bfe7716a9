/* Unsigned numbers at seven bits a byte, lowest first, as the compact protocol and THeader write them. */
#ifndef SPRY_WIRE_VARINT_H
#define SPRY_WIRE_VARINT_H

#include "wire/codec.h"

SPRY_INLINE bool spry_read_varint(SpryReader *in, uint64_t *value) {
    const uint8_t *at = in->at;
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (G_UNLIKELY(at == in->end))
            return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
        uint8_t byte = *at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            in->at = at;
            *value = sum;
            return G_LIKELY(shift < 63 || byte <= 1) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
        }
    }
    return spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

SPRY_INLINE bool spry_read_varint32(SpryReader *in, uint32_t *value) {
    uint64_t wide;
    if (!spry_read_varint(in, &wide))
        return false;
    *value = (uint32_t)wide;
    return G_LIKELY(wide <= UINT32_MAX) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

/* Writes without a check, and returns the end of what it wrote. */
SPRY_INLINE uint8_t *spry_put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

#endif
