/* Unsigned numbers at seven bits a byte, lowest first, as the compact protocol and THeader write them. */
#ifndef SPRY_WIRE_CODEC_VARINT_H
#define SPRY_WIRE_CODEC_VARINT_H

#include "wire/codec/codec.h"

/* From four to eight bytes are handled as one word, in three steps that each close or open the gaps between the groups.
 */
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

SPRY_INLINE uint64_t spry_zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

SPRY_INLINE int64_t spry_unzigzag(uint64_t zigzag) {
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

/* Into a number of 2, 4 or 8 bytes. False if it does not fit. */
SPRY_INLINE bool spry_store_zigzag(uint64_t zigzag, void *number, size_t width) {
    if (width == 8)
        *(int64_t *)number = spry_unzigzag(zigzag);
    else if (width == 4)
        *(int32_t *)number = (int32_t)spry_unzigzag(zigzag);
    else
        *(int16_t *)number = (int16_t)spry_unzigzag(zigzag);
    return width == 8 || SPRY_LIKELY(zigzag >> 8 * width == 0);
}

/* For a varint of more than eight bytes, the first eight of which gave `low`. Returns as spry_get_varint does. */
SPRY_INLINE const uint8_t *spry_finish_varint(const uint8_t *at, uint64_t low, uint64_t *value) {
    uint64_t has_tenth = at[8] >> 7, tenth = at[9] & -has_tenth;
    *value = low | (uint64_t)(at[8] & 0x7f) << 56 | tenth << 63;
    return SPRY_LIKELY(tenth <= 1) ? at + 9 + has_tenth : NULL;
}

/* Reads up to ten bytes without a check. Returns the end of the number, or NULL if that has over 64 bits. */
SPRY_INLINE const uint8_t *spry_get_varint(const uint8_t *at, uint64_t *value) {
    if (SPRY_LIKELY(*at < 0x80)) {
        *value = *at;
        return at + 1;
    }
    if (at[1] < 0x80) {
        *value = at[0] - 0x80u + ((unsigned)at[1] << 7);
        return at + 2;
    }
    if (at[2] < 0x80) {
        *value = at[0] - 0x4080u + ((unsigned)at[1] << 7) + ((unsigned)at[2] << 14);
        return at + 3;
    }
    uint64_t word;
    spry_get_little64(at, &word);
    uint64_t ends = ~word & SPRY_VARINT_MORE;
    *value = spry_gather_septets(word & (ends ^ (ends - 1)));
    return SPRY_LIKELY(ends) ? at + (unsigned)__builtin_ctzll(ends) / 8 + 1 : spry_finish_varint(at, *value, value);
}

/* With fewer than ten bytes left, a number cannot be too long. */
SPRY_INLINE bool spry_read_last_varint(SpryReader *in, uint64_t *value) {
    uint64_t sum = 0;
    for (unsigned shift = 0; in->at != in->end; shift += 7) {
        uint8_t byte = *in->at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
}

SPRY_INLINE bool spry_read_varint(SpryReader *in, uint64_t *value) {
    if (SPRY_UNLIKELY(spry_reader_left(in) < 10))
        return spry_read_last_varint(in, value);
    const uint8_t *end = spry_get_varint(in->at, value);
    if (SPRY_UNLIKELY(!end))
        return spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
    in->at = end;
    return true;
}

SPRY_INLINE bool spry_read_varint32(SpryReader *in, uint32_t *value) {
    uint64_t wide;
    if (!spry_read_varint(in, &wide))
        return false;
    *value = (uint32_t)wide;
    return SPRY_LIKELY(wide <= UINT32_MAX) || spry_fault(&in->fault, SPRY_FAULT_BAD_VARINT);
}

/* For a value of over 56 bits, the lowest of which are spread over `word`. */
SPRY_INLINE uint8_t *spry_put_long_varint(uint8_t *at, uint64_t word, uint64_t value) {
    spry_put_little64(at, &(uint64_t){ word | SPRY_VARINT_MORE });
    at[8] = (uint8_t)(value >> 56);
    at[9] = 1;
    return at + 9 + (value >> 63);
}

/* Needs room for ten bytes, which it does not check. Returns the end of the number. */
SPRY_INLINE uint8_t *spry_put_varint(uint8_t *at, uint64_t value) {
    if (SPRY_LIKELY(value < 0x80)) {
        *at = (uint8_t)value;
        return at + 1;
    }
    if (value < 1 << 14) {
        at[0] = (uint8_t)(value | 0x80);
        at[1] = (uint8_t)(value >> 7);
        return at + 2;
    }
    if (value < 1 << 21) {
        at[0] = (uint8_t)(value | 0x80);
        at[1] = (uint8_t)(value >> 7 | 0x80);
        at[2] = (uint8_t)(value >> 14);
        return at + 3;
    }
    uint64_t word = spry_spread_septets(value & UINT64_MAX >> 8);
    if (SPRY_UNLIKELY(value >> 56))
        return spry_put_long_varint(at, word, value);
    unsigned last = (63 ^ (unsigned)__builtin_clzll(word)) / 8;
    spry_put_little64(at, &(uint64_t){ word | SPRY_VARINT_MORE >> (64 - 8 * last) });
    return at + last + 1;
}

#endif
