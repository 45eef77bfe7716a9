/* Generated constants, defaults and tables hold what the IDL says. */
#include "tests/support/suite.h"

#include "awkward_values.h"
#include "const_values.h"
#include "defaults.h"
#include "enum_values.h"
#include "field_ids.h"
#include "include_same_names.h"
#include "number_literals.h"
#include "recursive_types.h"
#include "string_literals.h"
#include "uuid_type.h"

#include <float.h>
#include <math.h>

#define assert_str(actual, literal) ck_assert(spry_str_equal(actual, SPRY_STR(literal)))

static void round_trip(const SpryType *type, const void *value, SpryArena *arena, void *copy) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = spry_encode(type, value, SPRY_PROTOCOL_COMPACT, &error);
    assert_ok(bytes, error);
    SpryBytes span = { g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) };
    assert_ok(spry_decode(type, span, SPRY_PROTOCOL_COMPACT, arena, copy, NULL, &error), error);
}

START_TEST(numbers_are_exact) {
    const int64_t integers[][2] = {
        { I8_LOW, -128 },
        { I32_LOW, INT32_MIN },
        { I64_LOW, INT64_MIN },
        { I64_HIGH, INT64_MAX },
        { MINUS_SIXTEEN, -16 },
        { PLUS_THIRTY, 30 },
        { TEN_NOT_EIGHT, 10 },
        { SEVEN, 7 },
        { ONE, 1 },
        { WIDE_ACE, 14 },
        { EDGE_NEXT, INT32_MIN + 1 },
        { FALLING_MINUS_ONE, -1 },
        { ENUM_AS_NUMBER, 4 },
        { sizeof WIDE_ACE, 8 },
        { STATUS_AFTER_AGAIN, 11 },
        { BY_NUMBER, SUIT_HEARTS },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(integers); i++)
        ck_assert_int_eq(integers[i][0], integers[i][1]);
    const double reals[][2] = {
        { WHOLE / 2, 1.5 },   { MINUS_FIVE_HUNDRED, -500 }, { NEEDS_17_DIGITS, 0.1 + 0.2 },
        { LARGEST, DBL_MAX }, { SMALLEST, DBL_TRUE_MIN },   { WHOLE_AND_LARGE, 0x1p63 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reals); i++)
        ck_assert_double_eq(reals[i][0], reals[i][1]);
    ck_assert(signbit(MINUS_ZERO));
}
END_TEST

START_TEST(strings_stay_text) {
    assert_str(ESCAPES, "\n\r\t\"'\\");
    assert_str(NOT_ESCAPES, "\\x41 \\0 \\u0041");
    assert_str(TRIGRAPHS, "what?\?! ?\?= ?\?( ?\?) ?\?< ?\?> ?\?- ?\?' ?\?/");
    assert_str(FORMATS, "%s %n %% 100%");
    assert_str(HEX_DIGIT_AFTER_UTF8, "éa ñ1 日本7 🙂f");
    ck_assert_uint_eq(BYTES.len, 4);
    ck_assert_mem_eq(BYTES.data, "ÿ\t\\", 4);
    ck_assert_mem_eq(BRACED.bytes, "\x0f\x1e\x2d\x3c\x4b\x5a\x69\x78\x87\x96\xa5\xb4\xc3\xd2\xe1\xf0", 16);
    ck_assert_mem_eq(UPPER.bytes, BRACED.bytes, 16);
}
END_TEST

START_TEST(struct_constant_fills_in_defaults) {
    ck_assert_uint_eq(DEALT.cards.len, 2);
    ck_assert_int_eq(DEALT.cards.items[0].rank, 2);
    ck_assert(!DEALT.cards.items[0].has_nickname);
    ck_assert(DEALT.cards.items[1].has_nickname);
    assert_str(DEALT.cards.items[1].nickname, "north");
    ck_assert_int_eq(DEALT.named.entries[0].value.rank, 2);
    ck_assert_int_eq(OPENING.which, BID_SUIT);
    ck_assert_int_eq(OPENING.suit, SUIT_HEARTS);
    ck_assert_int_eq(RAGGED.items[2].items[0], 14);
}
END_TEST

START_TEST(repeated_key_keeps_its_last_value) {
    ck_assert_uint_eq(LAST_WINS.len, 2);
    ck_assert_int_eq(LAST_WINS.entries[0].value, 3);
    ck_assert_int_eq(LAST_WINS.entries[1].value, 2);
    ck_assert_uint_eq(ONCE_EACH.len, 2);
    ck_assert_int_eq(ROOT.leaf->parent->leaf->sizes.items[0], 1);
}
END_TEST

static Settings initial_settings(void) {
    Settings settings = SETTINGS_INIT;
    return settings;
}

START_TEST(macro_and_decoder_start_from_the_defaults) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    Settings settings = initial_settings();
    const uint8_t only_port[] = { 8, 0, 1, 0, 0, 0x23, 0x82, 0 };
    if (_i == 1) {
        memset(&settings, 0, sizeof settings);
        ck_assert(spry_decode(&settings_type, (SpryBytes){ only_port, sizeof only_port }, SPRY_PROTOCOL_BINARY, arena,
                              &settings, NULL, NULL));
    }
    ck_assert_int_eq(settings.port, 9090);
    ck_assert(settings.has_host);
    assert_str(settings.paths.items[1], "localhost");
    ck_assert_int_eq(settings.per_mode.entries[0].value.times, 9);
    ck_assert_double_eq(settings.per_mode.entries[0].value.backoff, 1.5);
    ck_assert_int_eq(settings.without_default.times, 3);
    ck_assert_int_eq(settings.fallback, MODE_SLOW);
}
END_TEST

START_TEST(fields_are_numbered_and_sorted) {
    const int16_t ids[] = { -3, -2, -1, 2, 5, 32767 };
    const char *const names[] = { "bare", "negative", "zero", "two", "five", "highest" };
    ck_assert_uint_eq(mixed_type.count, G_N_ELEMENTS(ids));
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        ck_assert_int_eq(mixed_type.fields[i].id, ids[i]);
        ck_assert_str_eq(mixed_type.fields[i].name, names[i]);
    }
}
END_TEST

START_TEST(recursive_union_survives_the_wire) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    const Expr two = { EXPR_NUMBER, .number = 2 }, negated = { EXPR_NEGATED, .negated = &two };
    const Expr sum = { EXPR_SUM, .sum = &(Sum){ .left = &two, .right = &negated } };
    Expr copy;
    round_trip(&expr_type, &sum, arena, &copy);
    ck_assert_int_eq(copy.which, EXPR_SUM);
    ck_assert_int_eq(copy.sum->right->negated->number, 2);
}
END_TEST

START_TEST(namesakes_from_two_files_stay_apart) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    Upgrade upgrade = UPGRADE_INIT, copy;
    upgrade.before = (ShopV1Item){ .id = 7 };
    upgrade.all_after = (ShopV2ItemList){ &(ShopV2Item){ .sku = SPRY_STR("x"), .size = SHOP_V2_SIZE_SMALL }, 1 };
    round_trip(&upgrade_type, &upgrade, arena, &copy);
    ck_assert_int_eq(copy.before.id, 7);
    ck_assert_int_eq(copy.all_after.items[0].size, 1);
    assert_str(copy.new_version, "two");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, numbers_are_exact);
    tcase_add_test(tests, strings_stay_text);
    tcase_add_test(tests, struct_constant_fills_in_defaults);
    tcase_add_test(tests, repeated_key_keeps_its_last_value);
    tcase_add_loop_test(tests, macro_and_decoder_start_from_the_defaults, 0, 2);
    tcase_add_test(tests, fields_are_numbered_and_sorted);
    tcase_add_test(tests, recursive_union_survives_the_wire);
    tcase_add_test(tests, namesakes_from_two_files_stay_apart);
}
