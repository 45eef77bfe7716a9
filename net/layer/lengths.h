/* A stream that goes in pieces, each after its length in four bytes. A piece's bounds mean nothing to the messages, so
 * the lengths are taken out in place, and no piece is waited for. */
#ifndef SPRY_NET_LAYER_LENGTHS_H
#define SPRY_NET_LAYER_LENGTHS_H

#include <spry/base.h>
#include <string.h>

enum {
    SPRY_LENGTH_SIZE = 4,
};

/* It starts as all zero. */
typedef struct {
    uint32_t length, left; /* The length that is being read, and what is still to come of its piece. */
    unsigned length_len;
} SpryLengths;

static inline bool spry_lengths_met_negative(const SpryLengths *lengths) {
    return lengths->left > INT32_MAX;
}

/* Returns how many bytes are left. It stops at a negative length. */
static inline size_t spry_lengths_strip(SpryLengths *lengths, uint8_t *bytes, size_t len) {
    size_t kept = 0;
    for (size_t at = 0; at < len && !spry_lengths_met_negative(lengths);) {
        size_t run = MIN(lengths->left, len - at);
        if (kept != at)
            memmove(bytes + kept, bytes + at, run);
        kept += run;
        at += run;
        lengths->left -= (uint32_t)run;
        for (; at < len && !lengths->left; at++) {
            lengths->length = lengths->length << 8 | bytes[at];
            if (++lengths->length_len % SPRY_LENGTH_SIZE == 0)
                lengths->left = lengths->length;
        }
    }
    return kept;
}

#endif
