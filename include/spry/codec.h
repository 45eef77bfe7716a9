/* The seam between the library and the codecs that `spry gen` writes for structs. Programs need not read this.
 *
 * A compiled codec handles field headers and fixed-size values itself. For all else it calls the library, through the
 * table of functions that it is handed, so every limit is checked there and it links to no symbol. A library with
 * another version of this seam leaves the codec alone, and walks the struct's table. */
#ifndef SPRY_CODEC_H
#define SPRY_CODEC_H

#include <spry/table.h>

G_BEGIN_DECLS

/* Rises with any change to a layout or a contract below. */
#define SPRY_CODEC_VERSION 2

/* Unoptimised, a compiled codec would be slower than the library's walk over the tables. */
#ifndef SPRY_COMPILE_CODECS
#ifdef __OPTIMIZE__
#define SPRY_COMPILE_CODECS 1
#else
#define SPRY_COMPILE_CODECS 0
#endif
#endif
#define SPRY_WANTS_CODECS(version) (SPRY_COMPILE_CODECS && SPRY_CODEC_VERSION == (version))

#ifdef __OPTIMIZE__
#define SPRY_INLINE static inline __attribute__((always_inline))
#else
/* Without optimisation, each inlined copy would keep its own variables, and a decoder's frame would take kilobytes. */
#define SPRY_INLINE static inline
#endif
#define SPRY_FALLTHROUGH __attribute__((fallthrough))

enum {
    SPRY_KINDS = SPRY_KIND_MAP + 1,
    SPRY_READ_MARGIN = 12, /* Holds a field header and a fixed-size value. */
    SPRY_WRITE_ROOM = 96,
};

/* The binary protocol's type ids, to which other protocols translate theirs. */
typedef enum {
    SPRY_WIRE_STOP = 0,
    SPRY_WIRE_INVALID = 1,
    SPRY_WIRE_BOOL = 2,
    SPRY_WIRE_I8 = 3,
    SPRY_WIRE_DOUBLE = 4,
    SPRY_WIRE_I16 = 6,
    SPRY_WIRE_I32 = 8,
    SPRY_WIRE_I64 = 10,
    SPRY_WIRE_BYTES = 11,
    SPRY_WIRE_STRUCT = 12,
    SPRY_WIRE_MAP = 13,
    SPRY_WIRE_SET = 14,
    SPRY_WIRE_LIST = 15,
    SPRY_WIRE_UUID = 16,
} SpryWireType;

typedef enum {
    SPRY_COMPACT_TRUE = 1,
    SPRY_COMPACT_FALSE,
    SPRY_COMPACT_I8,
    SPRY_COMPACT_I16,
    SPRY_COMPACT_I32,
    SPRY_COMPACT_I64,
    SPRY_COMPACT_DOUBLE,
    SPRY_COMPACT_BYTES,
    SPRY_COMPACT_LIST,
    SPRY_COMPACT_SET,
    SPRY_COMPACT_MAP,
    SPRY_COMPACT_STRUCT,
    SPRY_COMPACT_UUID,
} SpryCompactType;

/* Below, `type` may be NULL for a lone i32, i64, enum or string. */
typedef struct SpryDecoder SpryDecoder;
typedef struct SpryEncoder SpryEncoder;

/* Decodes the value at `at`, and returns its end. After a fault it returns the end of the input, where a compiled
 * decoder finds no field and calls `rest`. So a compiled decoder never tests for faults. */
typedef const uint8_t *SpryReadValue(SpryDecoder *in, const uint8_t *at, void *value, const SpryType *type);

typedef struct {
    SpryReadValue *value[SPRY_KINDS];      /* By its kind. */
    SpryReadValue *list[SPRY_KINDS];       /* Or set, by the kind of its items. */
    SpryReadValue *string_map[SPRY_KINDS]; /* By the kind of its values. */
    SpryReadValue *pointer;                /* Allocates the value. */
    /* Goes on with a struct in the general decoder, from the field header at `at`. `id` is that of the last field, or
     * 0. `required` has a bit for each required field, by ascending id, which is set if it has come. */
    const uint8_t *(*rest)(SpryDecoder *in, const uint8_t *at, void *value, const SpryType *type, int id,
                           uint64_t required);
} SpryReads;

struct SpryDecoder {
    const SpryReads *read;
    const uint8_t *limit; /* SPRY_READ_MARGIN bytes can be read from any place before it. */
};

/* Encodes a value at `at`, where 16 bytes are free. Returns its end, where SPRY_WRITE_ROOM are, or NULL. */
typedef uint8_t *SpryWriteValue(SpryEncoder *out, uint8_t *at, const void *value, const SpryType *type);

typedef struct {
    SpryWriteValue *value[SPRY_KINDS], *list[SPRY_KINDS], *string_map[SPRY_KINDS];
    uint8_t *(*grow)(SpryEncoder *out, uint8_t *at); /* Writes nothing, and returns likewise. */
    /* Does all the work of a compiled encoder, for a struct whose SpryUnknownFields is not 0. */
    uint8_t *(*with_unknown)(SpryEncoder *out, uint8_t *at, const void *value, const SpryType *type);
    /* Whether a union whose tag is 0 has an unknown member to send. */
    bool (*has_unknown)(const SpryType *type, const void *value);
} SpryWrites;

struct SpryEncoder {
    const SpryWrites *write;
    const uint8_t *end; /* Of the room. */
};

/* A decoder gives the struct its defaults first. An encoder starts with SPRY_WRITE_ROOM bytes free. It may return NULL
 * for any reason: the library then walks the tables, to say why. */
typedef struct SpryStructCodec {
    uint32_t version; /* The first member in every version. */
    const uint8_t *(*read_binary)(SpryDecoder *in, const uint8_t *at, void *value);
    const uint8_t *(*read_compact)(SpryDecoder *in, const uint8_t *at, void *value);
    uint8_t *(*write_binary)(SpryEncoder *out, uint8_t *at, const void *value);
    uint8_t *(*write_compact)(SpryEncoder *out, uint8_t *at, const void *value);
} SpryStructCodec;

/* Fixed-size values. These check nothing, and return the end of the value. A 32-bit one may be an enum. */

#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define SPRY_BIG_ENDIAN(bits, number) __builtin_bswap##bits(number)
#define SPRY_LITTLE_ENDIAN(bits, number) (number)
#else
#define SPRY_BIG_ENDIAN(bits, number) (number)
#define SPRY_LITTLE_ENDIAN(bits, number) __builtin_bswap##bits(number)
#endif

#define SPRY_DEFINE_FIXED(get, put, bits, ORDER)                                                                       \
    SPRY_INLINE const uint8_t *get(const uint8_t *at, void *value) {                                                   \
        uint##bits##_t number;                                                                                         \
        __builtin_memcpy(&number, at, sizeof number);                                                                  \
        number = ORDER(bits, number);                                                                                  \
        __builtin_memcpy(value, &number, sizeof number);                                                               \
        return at + sizeof number;                                                                                     \
    }                                                                                                                  \
    SPRY_INLINE uint8_t *put(uint8_t *at, const void *value) {                                                         \
        uint##bits##_t number;                                                                                         \
        __builtin_memcpy(&number, value, sizeof number);                                                               \
        number = ORDER(bits, number);                                                                                  \
        __builtin_memcpy(at, &number, sizeof number);                                                                  \
        return at + sizeof number;                                                                                     \
    }
SPRY_DEFINE_FIXED(spry_get_big16, spry_put_big16, 16, SPRY_BIG_ENDIAN)
SPRY_DEFINE_FIXED(spry_get_big32, spry_put_big32, 32, SPRY_BIG_ENDIAN)
SPRY_DEFINE_FIXED(spry_get_big64, spry_put_big64, 64, SPRY_BIG_ENDIAN)
SPRY_DEFINE_FIXED(spry_get_little64, spry_put_little64, 64, SPRY_LITTLE_ENDIAN)

/* Decoding. A compiled decoder switches on the key of a field's header. Having read the field, it compares the next
 * header with that of the field which follows by id, and so for fields in order it does not come back to the switch. */

#define SPRY_KEY(id, type) ((uint32_t)(uint16_t)(id) << 8 | (type))
#define SPRY_KEY_STOP UINT32_C(0)
#define SPRY_KEY_OTHER UINT32_MAX

typedef struct {
    uint32_t key;
    const uint8_t *body; /* What follows the header. */
} SpryFieldHeader;

/* As memset. For more than 64 bytes at once, gcc would use a string instruction that is slow to start. */
SPRY_INLINE void spry_zero_struct(void *value, size_t size) {
    if (size > 256) {
        __asm__("" : "+r"(size));
        __builtin_memset(value, 0, size);
        return;
    }
    if (size > 192)
        __builtin_memset((char *)value + 128, 0, 64);
    if (size > 128)
        __builtin_memset((char *)value + 64, 0, 64);
    if (size > 64)
        __builtin_memset(value, 0, 64);
    __builtin_memset((char *)value + (size - 1) / 64 * 64, 0, (size - 1) % 64 + 1);
}

/* As memcpy, likewise. */
SPRY_INLINE void spry_copy_struct(void *value, const void *defaults, size_t size) {
    if (size > 128)
        __asm__("" : "+r"(size));
    __builtin_memcpy(value, defaults, size);
}

SPRY_INLINE SpryFieldHeader spry_binary_header(const SpryDecoder *in, const uint8_t *at) {
    SpryFieldHeader header = { SPRY_KEY_OTHER, at };
    if (__builtin_expect(at < in->limit, 1)) {
        uint16_t id;
        header.body = spry_get_big16(at + 1, &id);
        header.key = *at ? SPRY_KEY(id, *at) : SPRY_KEY_STOP;
    }
    return header;
}

/* The three bytes of a header, and one more, as they lie in memory. */
#define SPRY_BINARY_HEADER(id, type) SPRY_BIG_ENDIAN(32, (uint32_t)(type) << 24 | (uint32_t)(uint16_t)(id) << 8)

SPRY_INLINE bool spry_binary_is_next(const SpryDecoder *in, const uint8_t *at, int id, SpryWireType type) {
    uint32_t bytes;
    if (__builtin_expect(at >= in->limit, 0))
        return false;
    __builtin_memcpy(&bytes, at, sizeof bytes);
    return __builtin_expect((bytes & SPRY_BINARY_HEADER(-1, 0xff)) == SPRY_BINARY_HEADER(id, type), 1);
}

/* For a header that spells its id out. One of three bytes is left to the general decoder. */
G_GNUC_UNUSED __attribute__((noinline)) static SpryFieldHeader spry_compact_long_header(const uint8_t *at) {
    bool is_short = at[1] < 0x80;
    unsigned zigzag = is_short ? at[1] : (at[1] & 0x7fu) | (unsigned)at[2] << 7;
    SpryFieldHeader header = { SPRY_KEY(zigzag >> 1 ^ -(zigzag & 1), *at), at + (is_short ? 2 : 3) };
    if (zigzag >> 14)
        header.key = SPRY_KEY_OTHER;
    return header;
}

SPRY_INLINE SpryFieldHeader spry_compact_header(const SpryDecoder *in, const uint8_t *at, int previous) {
    SpryFieldHeader header = { SPRY_KEY_OTHER, at };
    if (__builtin_expect(at >= in->limit, 0))
        return header;
    if (__builtin_expect(*at && *at < 0x10, 0))
        return spry_compact_long_header(at);
    header.key = *at ? SPRY_KEY(previous + (*at >> 4), *at & 0xfu) : SPRY_KEY_STOP;
    header.body = at + 1;
    return header;
}

/* `delta` is from 1 to 15. SPRY_COMPACT_TRUE stands for either bool. */
SPRY_INLINE bool spry_compact_is_next(const SpryDecoder *in, const uint8_t *at, unsigned delta, SpryCompactType type) {
    return __builtin_expect(at < in->limit, 1)
           && __builtin_expect(*at - (delta << 4 | type) <= (type == SPRY_COMPACT_TRUE), 1);
}

/* Encoding. A header may overwrite four bytes. */

SPRY_INLINE uint8_t *spry_make_room(SpryEncoder *out, uint8_t *at) {
    return __builtin_expect(out->end - at >= SPRY_WRITE_ROOM, 1) ? at : out->write->grow(out, at);
}

SPRY_INLINE uint8_t *spry_put_binary_header(uint8_t *at, int id, SpryWireType type) {
    uint32_t bytes = SPRY_BINARY_HEADER(id, type);
    __builtin_memcpy(at, &bytes, sizeof bytes);
    return at + 3;
}

SPRY_INLINE uint8_t *spry_put_compact_header(uint8_t *at, int previous, int id, SpryCompactType type) {
    if (__builtin_expect((unsigned)(id - previous - 1) < 15, 1)) {
        *at = (uint8_t)((unsigned)(id - previous) << 4 | type);
        return at + 1;
    }
    uint32_t zigzag = (uint32_t)id << 1 ^ (uint32_t)(id >> 31), more = (zigzag >> 7 != 0), most = (zigzag >> 14 != 0);
    uint32_t bytes = SPRY_LITTLE_ENDIAN(32, type | (zigzag & 0x7f) << 8 | more << 15 | (zigzag & 0x3f80) << 9
                                                | most << 23 | zigzag >> 14 << 24);
    __builtin_memcpy(at, &bytes, sizeof bytes);
    return at + 2 + more + most;
}

G_END_DECLS

#endif
