/* The routines for lists of numbers, portable and this processor's, against a byte at a time. */
#include "tests/wire/bytes.h"
#include "wire/codec/numbers.h"

enum {
    LONGEST = 100,
};

static const SpryNumbers *numbers_for(int index) {
    return index ? spry_numbers() : &spry_portable_numbers;
}

static void append_varint(GByteArray *bytes, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        g_byte_array_append(bytes, &(uint8_t){ (uint8_t)(value | 0x80) }, 1);
    g_byte_array_append(bytes, &(uint8_t){ (uint8_t)value }, 1);
}

typedef struct {
    uint8_t *items, *big_endian;
    GByteArray *zigzags;
} List;

/* Its numbers have every length and sign. */
static List random_list(size_t count, size_t width) {
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)count);
    List list = { spry_arena_alloc(arena, count, width), spry_arena_alloc(arena, count, width), g_byte_array_new() };
    for (size_t i = 0; i < count; i++) {
        int64_t number = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
        number >>= g_rand_int_range(random, 64 - 8 * (int)width, 64);
        int32_t medium = (int32_t)number;
        int16_t small = (int16_t)number;
        memcpy(list.items + i * width, width == 8 ? (void *)&number : width == 4 ? (void *)&medium : &small, width);
        for (size_t byte = 0; byte < width; byte++)
            list.big_endian[i * width + byte] = (uint8_t)(number >> 8 * (width - 1 - byte));
        append_varint(list.zigzags, number < 0 ? 2 * (uint64_t)~number + 1 : 2 * (uint64_t)number);
    }
    return list;
}

START_TEST(lists_of_every_length_are_written_and_read) {
    const SpryNumbers *numbers = numbers_for(_i);
    for (size_t width = 2; width <= 8; width *= 2) {
        for (size_t count = 1; count <= LONGEST; count++) {
            List list = random_list(count, width);
            g_autoptr(GByteArray) zigzags = list.zigzags;
            uint8_t *out = spry_arena_alloc(arena, count, width);
            numbers->swap(out, list.items, count, width);
            ck_assert_mem_eq(out, list.big_endian, count * width);

            uint8_t *bytes = spry_arena_alloc(arena, count, SPRY_LONGEST_VARINT);
            size_t len = (size_t)(numbers->put_zigzags(bytes, list.items, count, width) - bytes);
            assert_bytes_equal((SpryBytes){ bytes, len }, (SpryBytes){ zigzags->data, zigzags->len });

            for (size_t i = 0; i < SPRY_LONGEST_VARINT + count % 2 * 100; i++)
                append_varint(zigzags, 0);
            const uint8_t *start = copy_bytes(zigzags->data, zigzags->len).data, *at = start;
            ck_assert_uint_eq(numbers->get_zigzags(&at, start + zigzags->len, out, count, width), count);
            ck_assert_ptr_eq(at, start + len);
            ck_assert_mem_eq(out, list.items, count * width);
        }
    }
}
END_TEST

START_TEST(reading_stops_before_a_number_that_does_not_fit) {
    static const struct {
        size_t width;
        const char *digits;
    } faults[] = {
        { 2, "80 80 04" },
        { 4, "80 80 80 80 10" },
        { 4, "80 80 80 80 80 80 80 80 01" },
        { 8, "ff ff ff ff ff ff ff ff ff 02" },
        { 8, "80 80 80 80 80 80 80 80 80 80 00" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        for (size_t count = 1; count < LONGEST; count++) {
            g_autoptr(GByteArray) bytes = random_list(count, faults[i].width).zigzags;
            size_t sound = bytes->len;
            SpryBytes fault = hex(faults[i].digits);
            for (size_t repeats = 0; repeats < 30; repeats++)
                g_byte_array_append(bytes, fault.data, (guint)fault.len);
            const uint8_t *at = bytes->data;
            uint8_t *out = spry_arena_alloc(arena, LONGEST, faults[i].width);
            ck_assert_uint_eq(numbers_for(_i)->get_zigzags(&at, at + bytes->len, out, LONGEST, faults[i].width), count);
            ck_assert_ptr_eq(at, bytes->data + sound);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_loop_test(tests, lists_of_every_length_are_written_and_read, 0, 2);
    tcase_add_loop_test(tests, reading_stops_before_a_number_that_does_not_fit, 0, 2);
}
