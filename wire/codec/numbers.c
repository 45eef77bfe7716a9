#include "wire/codec/numbers.h"

#include "wire/codec/varint.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Calls an inline function with its last argument, the width, as a constant. */
#define WITH_CONSTANT_WIDTH(function, width, ...)                                                                      \
    ((width) == 8 ? function(__VA_ARGS__, 8) : (width) == 4 ? function(__VA_ARGS__, 4) : function(__VA_ARGS__, 2))

SPRY_INLINE uint64_t zigzag_at(const uint8_t *item, size_t width) {
    const void *number = item;
    return spry_zigzag(width == 8   ? *(const int64_t *)number
                       : width == 4 ? *(const int32_t *)number
                                    : *(const int16_t *)number);
}

SPRY_INLINE void swap_each(uint8_t *to, const uint8_t *from, size_t count, size_t width) {
    for (; count; count--, to += width)
        from = width == 8 ? spry_get_big64(from, to) : width == 4 ? spry_get_big32(from, to) : spry_get_big16(from, to);
}

SPRY_INLINE size_t get_each(const uint8_t **at, const uint8_t *end, uint8_t *items, size_t count, size_t width) {
    const uint8_t *next = *at;
    size_t taken = 0;
    for (; taken < count && end - next >= SPRY_LONGEST_VARINT; taken++) {
        uint64_t zigzag;
        const uint8_t *after = spry_get_varint(next, &zigzag);
        if (SPRY_UNLIKELY(!after || !spry_store_zigzag(zigzag, items + taken * width, width)))
            break;
        next = after;
    }
    *at = next;
    return taken;
}

SPRY_INLINE uint8_t *put_each(uint8_t *at, const uint8_t *items, size_t count, size_t width) {
    for (; count; count--, items += width)
        at = spry_put_varint(at, zigzag_at(items, width));
    return at;
}

static void swap(uint8_t *to, const uint8_t *from, size_t count, size_t width) {
    WITH_CONSTANT_WIDTH(swap_each, width, to, from, count);
}

static size_t get_zigzags(const uint8_t **at, const uint8_t *end, uint8_t *items, size_t count, size_t width) {
    return WITH_CONSTANT_WIDTH(get_each, width, at, end, items, count);
}

static uint8_t *put_zigzags(uint8_t *at, const uint8_t *items, size_t count, size_t width) {
    return WITH_CONSTANT_WIDTH(put_each, width, at, items, count);
}

const SpryNumbers spry_portable_numbers = { swap, get_zigzags, put_zigzags };

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

AVX2 SPRY_INLINE __m256i load_vector(const uint8_t *at) {
    return _mm256_loadu_si256((const void *)at);
}

/* The last vector may overlap the one before it. */
AVX2 static void swap_avx2(uint8_t *to, const uint8_t *from, size_t count, size_t width) {
    size_t size = count * width;
    if (size < sizeof(__m256i)) {
        swap(to, from, count, width);
        return;
    }
    __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m256i order = _mm256_broadcastsi128_si256(_mm_xor_si128(places, _mm_set1_epi8((char)(width - 1))));
    size_t last = size - sizeof(__m256i);
    for (size_t i = 0; i < last; i += sizeof(__m256i))
        _mm256_storeu_si256((void *)(to + i), _mm256_shuffle_epi8(load_vector(from + i), order));
    _mm256_storeu_si256((void *)(to + last), _mm256_shuffle_epi8(load_vector(from + last), order));
}

/* Varints go four at a time, each in a lane of 64 bits. Longer ones go one by one. */
enum {
    LANES = 4,
    DETOUR = 16, /* How many are read one by one before lanes are tried again. */
};

#define IN_EACH_LANE(bits) _mm256_set1_epi64x((int64_t)(bits))

/* Each lane of `words` starts with a varint. False if one is longer than its lane or does not fit in `width`. */
AVX2 SPRY_INLINE bool store_lanes(__m256i words, uint8_t *items, size_t width) {
    __m256i zero = _mm256_setzero_si256(), one = IN_EACH_LANE(1), more = IN_EACH_LANE(SPRY_VARINT_MORE);
    __m256i ends = _mm256_andnot_si256(words, more);
    __m256i septets = _mm256_andnot_si256(more, words) & (ends ^ _mm256_sub_epi64(ends, one));
    __m256i pairs = _mm256_maddubs_epi16(IN_EACH_LANE(0x8001800180018001), septets);
    __m256i halves = _mm256_madd_epi16(pairs, IN_EACH_LANE(0x4000000140000001));
    __m256i zigzags = _mm256_blend_epi32(halves, zero, 0xaa) | _mm256_slli_epi64(_mm256_srli_epi64(halves, 32), 28);
    __m256i faults = _mm256_cmpeq_epi64(ends, zero);
    if (width < 8)
        faults |= _mm256_srli_epi64(zigzags, 8 * (int)width);
    if (SPRY_UNLIKELY(!_mm256_testz_si256(faults, faults)))
        return false;

    __m256i numbers = _mm256_srli_epi64(zigzags, 1) ^ _mm256_sub_epi64(zero, zigzags & one);
    __m128i narrow =
        _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(numbers, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0)));
    if (width == 8)
        _mm256_storeu_si256((void *)items, numbers);
    else if (width == 4)
        _mm_storeu_si128((void *)items, narrow);
    else
        _mm_storel_epi64((void *)items, _mm_packs_epi32(narrow, narrow));
    return true;
}

/* Returns the first eight bytes of the varint at `*at` in `block`, and moves past it by the lowest bit of `*ends`. */
AVX2 SPRY_INLINE int64_t take_word(const uint8_t *block, size_t *at, uint64_t *ends) {
    int64_t word;
    memcpy(&word, block + *at, sizeof word);
    *at = _tzcnt_u64(*ends) + 1;
    *ends = _blsr_u64(*ends);
    return word;
}

/* Finds the ends of all the varints in 64 bytes at once, so that reading one need not wait for the one before it. */
AVX2 SPRY_INLINE size_t get_blocks(const uint8_t **at, const uint8_t *end, uint8_t *items, size_t count, size_t width) {
    const uint8_t *block = *at;
    size_t taken = 0;
    while (count - taken >= LANES && end - block >= 64 + 8) {
        uint64_t ends = ~((uint32_t)_mm256_movemask_epi8(load_vector(block))
                          | (uint64_t)_mm256_movemask_epi8(load_vector(block + 32)) << 32);
        size_t passed = 0, goal = MIN(count, taken + (size_t)_mm_popcnt_u64(ends));
        for (size_t next = 0; taken + LANES <= goal; taken += LANES, passed = next) {
            int64_t first = take_word(block, &next, &ends), second = take_word(block, &next, &ends);
            int64_t third = take_word(block, &next, &ends), fourth = take_word(block, &next, &ends);
            if (!store_lanes(_mm256_setr_epi64x(first, second, third, fourth), items + taken * width, width))
                break;
        }
        block += passed;
        if (SPRY_UNLIKELY(!passed)) {
            size_t more = get_each(&block, end, items + taken * width, MIN(count - taken, DETOUR), width);
            if (!more)
                break;
            taken += more;
        }
    }
    *at = block;
    return taken + get_each(at, end, items + taken * width, count - taken, width);
}

AVX2 SPRY_INLINE __m256i load_zigzags(const uint8_t *items, size_t width) {
    __m256i numbers = width == 8   ? load_vector(items)
                      : width == 4 ? _mm256_cvtepi32_epi64(_mm_loadu_si128((const void *)items))
                                   : _mm256_cvtepi16_epi64(_mm_loadl_epi64((const void *)items));
    return _mm256_add_epi64(numbers, numbers) ^ _mm256_cmpgt_epi64(_mm256_setzero_si256(), numbers);
}

/* For lanes of up to 56 bits. The septets are spread as spry_spread_septets does it. */
AVX2 SPRY_INLINE uint8_t *put_lanes(uint8_t *at, __m256i zigzags) {
    __m256i words = _mm256_blend_epi32(zigzags & IN_EACH_LANE(0x0fffffff), _mm256_slli_epi64(zigzags, 4), 0xaa);
    words = _mm256_blend_epi16(words, _mm256_slli_epi32(words, 2), 0xaa) & _mm256_set1_epi16(0x3fff);
    words = _mm256_add_epi16(words, words & _mm256_set1_epi16(0x3f80));

    __m256i later = _mm256_srli_epi64(words, 8); /* A byte is not zero if its varint goes on after it. */
    later |= _mm256_srli_epi64(later, 8);
    later |= _mm256_srli_epi64(later, 16);
    later |= _mm256_srli_epi64(later, 32);
    __m256i goes_on = _mm256_min_epu8(later, _mm256_set1_epi8(1));

    uint64_t varints[LANES], extra[LANES];
    _mm256_storeu_si256((void *)varints, words | _mm256_slli_epi64(goes_on, 7));
    _mm256_storeu_si256((void *)extra, _mm256_sad_epu8(goes_on, _mm256_setzero_si256()));
    __asm__("" : "+m"(varints), "+m"(extra)); /* Loads are cheaper than what gcc would extract the lanes with. */
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++)
        at = spry_put_little64(at, &varints[i]) - 7 + extra[i];
    return at;
}

AVX2 SPRY_INLINE uint8_t *put_blocks(uint8_t *at, const uint8_t *items, size_t count, size_t width) {
    for (; count >= LANES; count -= LANES, items += LANES * width) {
        __m256i zigzags = load_zigzags(items, width);
        bool fits = width < 8 || _mm256_testz_si256(zigzags, IN_EACH_LANE(UINT64_MAX << 56));
        at = SPRY_LIKELY(fits) ? put_lanes(at, zigzags) : put_each(at, items, LANES, width);
    }
    return put_each(at, items, count, width);
}

AVX2 static size_t get_zigzags_avx2(const uint8_t **at, const uint8_t *end, uint8_t *items, size_t count,
                                    size_t width) {
    return WITH_CONSTANT_WIDTH(get_blocks, width, at, end, items, count);
}

AVX2 static uint8_t *put_zigzags_avx2(uint8_t *at, const uint8_t *items, size_t count, size_t width) {
    return WITH_CONSTANT_WIDTH(put_blocks, width, at, items, count);
}

const SpryNumbers *spry_numbers(void) {
    static const SpryNumbers avx2 = { swap_avx2, get_zigzags_avx2, put_zigzags_avx2 };
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") ? &avx2 : &spry_portable_numbers;
}
#else
const SpryNumbers *spry_numbers(void) {
    return &spry_portable_numbers;
}
#endif
