/* The word-at-a-time varints and short copies, against their plain definitions. */
#include "tests/wire/bytes.h"
#include "wire/codec/varint.h"

static void check_varint(uint64_t value) {
    uint8_t expected[10], written[20] = { 0 };
    size_t len = 0;
    for (uint64_t rest = value; len == 0 || rest; rest >>= 7)
        expected[len++] = (uint8_t)((rest & 0x7f) | (rest >> 7 ? 0x80 : 0));
    ck_assert_int_eq(spry_put_varint(written, value) - written, (intmax_t)len);
    ck_assert_mem_eq(written, expected, len);

    memset(written + len, 0xff, sizeof written - len);
    for (size_t given = 0; given <= sizeof written; given++) {
        SpryReader in = spry_reader(copy_bytes(written, given), NULL, 0);
        uint64_t read = 0;
        ck_assert_int_eq(spry_read_varint(&in, &read), given >= len);
        ck_assert(given < len || (read == value && spry_reader_left(&in) == given - len));
    }
}

START_TEST(varints_of_every_length_survive_whatever_follows) {
    for (unsigned bits = 0; bits < 64; bits++) {
        check_varint(UINT64_C(1) << bits);
        check_varint(UINT64_MAX >> bits);
        check_varint(UINT64_C(0x9e3779b97f4a7c15) >> bits);
    }
    check_varint(0);
}
END_TEST

START_TEST(copy_of_every_length_is_exact) {
    static const char text[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";
    for (size_t len = 0; len <= SPRY_SHORT_STRING; len++) {
        uint8_t to[sizeof text + 2] = { 0 };
        spry_copy_short(to + 1, copy_bytes(text, len).data, len);
        ck_assert(to[0] == 0 && to[len + 1] == 0 && memcmp(to + 1, text, len) == 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, varints_of_every_length_survive_whatever_follows);
    tcase_add_test(tests, copy_of_every_length_is_exact);
}
