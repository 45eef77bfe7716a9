/* Unsigned numbers at seven bits a byte, lowest first, as the compact protocol and THeader write them. */
#ifndef SPRY_WIRE_CODEC_VARINT_H
#define SPRY_WIRE_CODEC_VARINT_H

#include "wire/codec/codec.h"

#include <endian.h>

/* Up to eight bytes are handled as one word, in three steps that each close or open the gaps between the groups. */
#define SPRY_VARINT_MORE UINT64_C(0x8080808080808080)

SPRY_INLINE uint64_t spry_gather_septets(uint64_t word) {
    word &= ~SPRY_VARINT_MORE;
    word -= (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word -= ((word & UINT64_C(0x3fff00003fff0000)) >> 2) * 3;
    return (uint32_t)word | word >> 32 << 28;
}

SPRY_INLINE uint64_t spry_spread_septets(uint64_t word) {
    word = (word & 0x0fffffff) | word >> 28 << 32;
    word += (word & UINT64_C(0x0fffc0000fffc000)) * 3;
    return word + (word & UINT64_C(0x3f803f803f803f80));
}

SPRY_INLINE bool spry_read_varint(SpryReader *in, uint64_t *value) {
    const uint8_t *at = in->at;
    uint64_t sum = 0;
    if (SPRY_LIKELY(spry_reader_left(in) >= sizeof sum)) {
        if (SPRY_LIKELY(*at < 0x80)) {
            in->at++;
            *value = *at;
            return true;
        }
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t ends = ~word & SPRY_VARINT_MORE;
        if (SPRY_LIKELY(ends)) {
            in->at += (unsigned)__builtin_ctzll(ends) / 8 + 1;
            *value = spry_gather_septets(word & (ends ^ (ends - 1)));
            return true;
        }
    }
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (SPRY_UNLIKELY(at == in->end))
            return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
        uint8_t byte = *at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            in->at = at;
            *value = sum;
            return SPRY_LIKELY(shift < 63 || byte <= 1) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
        }
    }
    return spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

SPRY_INLINE bool spry_read_varint32(SpryReader *in, uint32_t *value) {
    uint64_t wide;
    if (!spry_read_varint(in, &wide))
        return false;
    *value = (uint32_t)wide;
    return SPRY_LIKELY(wide <= UINT32_MAX) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

/* Needs room for ten bytes, which it does not check. Returns the end of the number. */
SPRY_INLINE uint8_t *spry_put_varint(uint8_t *at, uint64_t value) {
    if (SPRY_LIKELY(value < 0x80)) {
        *at = (uint8_t)value;
        return at + 1;
    }
    if (SPRY_LIKELY(value >> 56 == 0)) {
        uint64_t word = spry_spread_septets(value);
        unsigned last = (63 ^ (unsigned)__builtin_clzll(word)) / 8;
        word = htole64(word | SPRY_VARINT_MORE >> (64 - 8 * last));
        memcpy(at, &word, sizeof word);
        return at + last + 1;
    }
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

#endif
