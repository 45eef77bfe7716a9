/* A protocol: message headers and table-described values, to and from bytes.
 *
 * Each protocol's file defines the primitives that wire/codec/decoder.h and wire/codec/encoder.h list, and then
 * includes those two. So the table walk is written once, and compiled for each protocol with its primitives inlined. */
#ifndef SPRY_WIRE_CODEC_CODEC_H
#define SPRY_WIRE_CODEC_CODEC_H

#include "base/buffer.h"
#include "wire/codec/fault.h"
#include "wire/codec/loans.h"
#include "wire/value/arena.h"
#include "wire/value/arrays.h"
#include "wire/value/equal.h"
#include "wire/value/unknown.h"

enum {
    SPRY_MAX_DEPTH = 64,         /* Of structs, when decoding, skipping and encoding alike. Apache's C++ counts so. */
    SPRY_MAX_CONTAINERS = 64,    /* From one struct to the next. No table has more, so only skipping must count them. */
    SPRY_SHORT_STRING = 32,      /* Most are shorter, and are copied without a call. */
    SPRY_MAX_FRAME = 0x3fffffff, /* Above it, a length would read as the start of another transport. */
};

typedef enum {
    SPRY_MESSAGE_CALL = 1,
    SPRY_MESSAGE_REPLY = 2,
    SPRY_MESSAGE_EXCEPTION = 3,
    SPRY_MESSAGE_ONEWAY = 4,
} SpryMessageType;

typedef struct {
    SpryStr name; /* When read: within the message, with no NUL after it. */
    SpryMessageType type;
    int32_t seqid;
} SpryMessageHeader;

typedef struct {
    SpryDecoder seam; /* What compiled decoders see. */
    const uint8_t *at, *end;
    SpryArena *arena;
    size_t budget; /* The bytes that decoded values may still take. */
    unsigned depth;
    unsigned max_depth;       /* Optional. Raises SPRY_MAX_DEPTH. */
    bool copy_binary;         /* Otherwise decoded binaries point into the input. */
    bool strict;              /* Refuses a repeat of a field that is held by pointer. */
    bool is_general;          /* Leaves quick decoders of structs aside, as a strict reader does too. */
    bool has_failed;          /* Within a quick decoder, which cannot say so. */
    uint32_t max_entries;     /* If strict: of a map or a set. */
    uint8_t field_bool;       /* The compact protocol's: a value that came in its field's header. */
    bool first_field;         /* The JSON protocol's: a struct has just been opened. */
    uint64_t wanted;          /* After SPRY_FAULT_SIZE_BEYOND_END: the bytes that should have followed `at`. */
    const uint8_t *failed_at; /* If `has_failed`: where `at` was then. */
    SpryFault fault;
} SpryReader;

typedef struct {
    SpryEncoder seam; /* What compiled encoders see. Its `end` is that of the buffer, during a run of writes. */
    SpryBuffer *buffer;
    SpryLoans *loans; /* Optional. After a loan, `buffer` is their piece. */
    unsigned depth;
    unsigned max_depth; /* As a reader's. */
    bool is_general;    /* Leaves quick encoders of structs aside. */
    bool in_message;    /* The JSON protocol's: a header has been written, so the value ends a message. */
    SpryFault fault;
} SpryWriter;

/* What precedes a container's contents. A list or set has no `value`. */
typedef struct {
    SpryWireType item, value;
    uint32_t count;
} SpryShape;

/* A struct or container whose end has not been reached. */
typedef struct {
    uint32_t left;      /* A container's items, where a map's keys and values each count. */
    uint8_t types[2];   /* Of the next item, when that count is even and when it is odd. */
    uint8_t structs;    /* That are open, up to this level. */
    uint8_t containers; /* That are open within the last of those. 0 in a struct's own level. */
} SpryLevel;

/* How far a message has been followed. Starts zeroed, stays in one place, and ends with spry_extent_clear. */
typedef struct {
    size_t len;
    size_t rest_at;    /* Optional. Past this length, measuring returns true with `levels` still open. */
    SpryBuffer levels; /* SpryLevel, the outermost first. In `few` for as long as they fit. */
    SpryLevel few[16];
} SpryExtent;

static inline void spry_extent_clear(SpryExtent *extent) {
    spry_buffer_clear(&extent->levels);
}

/* Each function returns false with the reader's or writer's `fault` set. `type` is a struct or a union. */
typedef struct {
    bool (*read_header)(SpryReader *in, SpryMessageHeader *header);
    bool (*read)(SpryReader *in, const SpryType *type, void *value);
    bool (*write_header)(SpryWriter *out, const SpryMessageHeader *header);
    bool (*write)(SpryWriter *out, const SpryType *type, const void *value);
    /* Follows a whole message from its start, and may be repeated with more of it. NULL for JSON. */
    bool (*measure)(SpryReader *in, SpryExtent *extent);
} SpryCodec;

SPRY_PRIVATE extern const SpryCodec spry_binary_codec, spry_compact_codec, spry_json_codec, spry_old_binary_codec;

static inline const SpryCodec *spry_codec(SpryProtocol protocol) {
    static const SpryCodec *const codecs[] = {
        [SPRY_PROTOCOL_BINARY] = &spry_binary_codec,
        [SPRY_PROTOCOL_COMPACT] = &spry_compact_codec,
        [SPRY_PROTOCOL_JSON] = &spry_json_codec,
        [SPRY_PROTOCOL_OLD_BINARY] = &spry_old_binary_codec,
    };
    return codecs[protocol];
}

/* `max_decoded` of 0 is the default, which any message fits unless it is mostly empty structs. `len` is what the peer
 * sent, before any inflating: else the two ratios would multiply. */
static inline size_t spry_decode_budget(size_t max_decoded, size_t len) {
    return max_decoded ? max_decoded : (8 << 20) + 32 * len;
}

static inline SpryReader spry_reader(SpryBytes bytes, SpryArena *arena, size_t max_decoded) {
    return (SpryReader){
        .at = bytes.data,
        .end = bytes.data + bytes.len,
        .arena = arena,
        .budget = spry_decode_budget(max_decoded, bytes.len),
    };
}

SPRY_INLINE size_t spry_reader_left(const SpryReader *in) {
    return (size_t)(in->end - in->at);
}

/* After a fault: where reading stopped. */
static inline const uint8_t *spry_reader_stop(const SpryReader *in) {
    return in->has_failed ? in->failed_at : in->at;
}

/* After a fault: whether more input could mend it. A size that no frame can hold is taken for damage. */
static inline bool spry_reader_wants_more(const SpryReader *in) {
    return in->fault.cause == SPRY_FAULT_TRUNCATED
           || (in->fault.cause == SPRY_FAULT_SIZE_BEYOND_END && in->wanted <= SPRY_MAX_FRAME);
}

/* For a struct that is deeper than SPRY_MAX_DEPTH. */
static inline bool spry_allow_depth(unsigned depth, unsigned max_depth, SpryFault *fault) {
    return depth <= max_depth || spry_fault(fault, max_depth ? SPRY_FAULT_OVER_MAX_DEPTH : SPRY_FAULT_TOO_DEEP);
}

/* Borrows the next `len` bytes. */
SPRY_INLINE bool spry_read_fixed(SpryReader *in, size_t len, const uint8_t **at) {
    if (SPRY_UNLIKELY(len > spry_reader_left(in)))
        return spry_fault(&in->fault, SPRY_FAULT_TRUNCATED);
    *at = in->at;
    in->at += len;
    return true;
}

/* Copies them. */
SPRY_INLINE bool spry_read_raw(SpryReader *in, void *out, size_t len) {
    const uint8_t *from;
    if (!spry_read_fixed(in, len, &from))
        return false;
    memcpy(out, from, len);
    return true;
}

/* Checks a declared length or count, before anything is allocated for it. Each item takes at least `item_size`. */
SPRY_INLINE bool spry_check_size(SpryReader *in, uint32_t size, size_t item_size) {
    if (SPRY_UNLIKELY(size > INT32_MAX))
        return spry_fault(&in->fault, SPRY_FAULT_NEGATIVE_SIZE);
    if (SPRY_LIKELY((uint64_t)size * item_size <= spry_reader_left(in)))
        return true;
    in->wanted = (uint64_t)size * item_size;
    return spry_fault(&in->fault, SPRY_FAULT_SIZE_BEYOND_END);
}

/* Borrows the next `size` bytes, where the input declared `size`. */
SPRY_INLINE bool spry_read_span(SpryReader *in, uint32_t size, SprySpan *out) {
    if (!spry_check_size(in, size, 1))
        return false;
    *out = (SprySpan){ in->at, size };
    in->at += size;
    return true;
}

/* As memcpy, for up to SPRY_SHORT_STRING bytes, where the call would cost more than two moves that overlap. */
SPRY_INLINE void spry_copy_short(uint8_t *restrict to, const uint8_t *restrict from, size_t len) {
    if (len >= 16) {
        memcpy(to, from, 16);
        memcpy(to + len - 16, from + len - 16, 16);
    } else if (len >= 8) {
        memcpy(to, from, 8);
        memcpy(to + len - 8, from + len - 8, 8);
    } else if (len >= 4) {
        memcpy(to, from, 4);
        memcpy(to + len - 4, from + len - 4, 4);
    } else if (len) {
        to[0] = from[0];
        to[len / 2] = from[len / 2];
        to[len - 1] = from[len - 1];
    }
}

/* NULL unless `type` has a compiled codec that this library can run. */
SPRY_INLINE const SpryStructCodec *spry_struct_codec(const SpryType *type) {
    return type->codec && SPRY_LIKELY(type->codec->version == SPRY_CODEC_VERSION) ? type->codec : NULL;
}

/* Writes without a check, and returns the end of what it wrote. `data` may be NULL if `len` is 0. */
SPRY_INLINE uint8_t *spry_put_raw(uint8_t *at, const void *data, size_t len) {
    return len ? (uint8_t *)memcpy(at, data, len) + len : at;
}

#endif
