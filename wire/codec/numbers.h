/* Whole lists of numbers, to and from the wire. `width` is that of a number in memory: 2, 4 or 8 bytes. */
#ifndef SPRY_WIRE_CODEC_NUMBERS_H
#define SPRY_WIRE_CODEC_NUMBERS_H

#include <spry/codec.h>

enum {
    SPRY_LONGEST_VARINT = 10,
};

typedef struct {
    /* Copies from the machine's byte order to big-endian, or back. */
    void (*swap)(uint8_t *to, const uint8_t *from, size_t count, size_t width);
    /* Reads up to `count` zigzag varints, moves `*at` past them, and returns how many. It stops at one that is
     * malformed or out of range, and may stop near `end`. */
    size_t (*get_zigzags)(const uint8_t **at, const uint8_t *end, uint8_t *items, size_t count, size_t width);
    /* Needs SPRY_LONGEST_VARINT bytes for each. Returns the end of the last. */
    uint8_t *(*put_zigzags)(uint8_t *at, const uint8_t *items, size_t count, size_t width);
} SpryNumbers;

extern const SpryNumbers spry_portable_numbers;

/* The fastest that this processor can run. */
const SpryNumbers *spry_numbers(void);

/* The bytes that a value takes in memory, or 0 if it is no number. */
SPRY_INLINE size_t spry_number_width(SpryKind kind) {
    switch (kind) {
    case SPRY_KIND_I8:
        return 1;
    case SPRY_KIND_I16:
        return 2;
    case SPRY_KIND_I32:
    case SPRY_KIND_ENUM:
        return 4;
    case SPRY_KIND_I64:
    case SPRY_KIND_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

#endif
