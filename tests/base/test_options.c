/* Option structs, and the quantities that flags take. */
#include "tests/support/suite.h"

#include "base/options.h"
#include "base/units.h"

typedef struct {
    size_t size;
    uint32_t old[2];
} Older;

typedef struct {
    size_t size;
    uint32_t old[2], added[2];
} Newer;

START_TEST(an_older_program_gets_the_defaults_of_newer_fields) {
    Newer copy = { .added = { 9, 9 } };
    ck_assert(spry_options_copy(&copy, sizeof copy, &(Older){ sizeof(Older), { 1, 2 } }, "M", NULL));
    ck_assert(copy.old[1] == 2 && copy.added[0] == 0 && copy.added[1] == 0);
    ck_assert(spry_options_copy(&copy, sizeof copy, NULL, "M", NULL));
    ck_assert_uint_eq(copy.old[1], 0);
}
END_TEST

START_TEST(a_newer_program_is_refused_only_if_it_sets_a_newer_field) {
    g_autoptr(GError) error = NULL;
    Older copy;
    Newer given = { .size = sizeof given, .old = { 1, 2 } };
    ck_assert(spry_options_copy(&copy, sizeof copy, &given, "M", NULL));
    ck_assert_uint_eq(copy.old[1], 2);
    given.added[1] = 1U << 31;
    ck_assert(!spry_options_copy(&copy, sizeof copy, &given, "M", &error));
    assert_contains(error->message, "upgrade the library");
}
END_TEST

START_TEST(options_made_without_their_macro_are_refused) {
    g_autoptr(GError) error = NULL;
    Older copy;
    ck_assert(!spry_options_copy(&copy, sizeof copy, &(Older){ .size = _i ? SIZE_MAX : 0 }, "MACRO", &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_OPTION));
    assert_contains(error->message, "make them with MACRO(...)");
}
END_TEST

START_TEST(zero_is_the_default_and_none_is_zero) {
    ck_assert_uint_eq(spry_option(0, 7), 7);
    ck_assert_uint_eq(spry_option(3, 7), 3);
    ck_assert_uint_eq(spry_option(SPRY_NONE, 7), 0);
    ck_assert_uint_eq(spry_size_option(0, 7), 7);
    ck_assert_uint_eq(spry_size_option(SPRY_NONE, 7), 0);
    ck_assert_uint_eq(spry_size_option(SPRY_UNLIMITED, 7), SIZE_MAX);
}
END_TEST

#define MOST (UINT64_C(1) << 32)

static const struct {
    SpryUnit unit;
    const char *text;
    uint64_t value;
} good[] = {
    { SPRY_UNIT_COUNT, "200", 200 },         { SPRY_UNIT_COUNT, " 010\r\n", 10 },
    { SPRY_UNIT_BYTES, "1048576", 1 << 20 }, { SPRY_UNIT_BYTES, "64k", 65536 },
    { SPRY_UNIT_BYTES, "64 MiB", 64 << 20 }, { SPRY_UNIT_BYTES, "1.5KB", 1536 },
    { SPRY_UNIT_BYTES, "4g", MOST },         { SPRY_UNIT_DURATION, "0", 0 },
    { SPRY_UNIT_DURATION, "250ms", 250 },    { SPRY_UNIT_DURATION, "1.001s", 1001 },
    { SPRY_UNIT_DURATION, "2m", 120000 },    { SPRY_UNIT_DURATION, "1h", 3600000 },
};

START_TEST(a_quantity_is_read) {
    g_autoptr(GError) error = NULL;
    uint64_t value = 1;
    assert_ok(spry_parse_quantity("--x", good[_i].text, good[_i].unit, MOST, &value, &error), error);
    ck_assert_uint_eq(value, good[_i].value);
}
END_TEST

static const struct {
    SpryUnit unit;
    const char *text, *message;
} bad[] = {
    { SPRY_UNIT_COUNT, "", "a whole number" },     { SPRY_UNIT_COUNT, "-1", "a whole number" },
    { SPRY_UNIT_COUNT, "1.5", "a whole number" },  { SPRY_UNIT_COUNT, "0x10", "a whole number" },
    { SPRY_UNIT_COUNT, "1e3", "a whole number" },  { SPRY_UNIT_COUNT, "nan", "a whole number" },
    { SPRY_UNIT_COUNT, "4294967297", "the most" }, { SPRY_UNIT_BYTES, "5s", "a size" },
    { SPRY_UNIT_BYTES, "1.2.3k", "a size" },       { SPRY_UNIT_BYTES, "99999999999999999999999g", "the most" },
    { SPRY_UNIT_DURATION, "5", "a duration" },     { SPRY_UNIT_DURATION, "0.1ms", "a duration" },
    { SPRY_UNIT_DURATION, ".", "a duration" },     { SPRY_UNIT_DURATION, "5s5", "a duration" },
};

START_TEST(a_bad_quantity_is_explained) {
    g_autoptr(GError) error = NULL;
    uint64_t value;
    ck_assert(!spry_parse_quantity("--x", bad[_i].text, bad[_i].unit, MOST, &value, &error));
    ck_assert(g_str_has_prefix(error->message, "--x: "));
    assert_contains(error->message, bad[_i].message);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_older_program_gets_the_defaults_of_newer_fields);
    tcase_add_test(tests, a_newer_program_is_refused_only_if_it_sets_a_newer_field);
    tcase_add_loop_test(tests, options_made_without_their_macro_are_refused, 0, 2);
    tcase_add_test(tests, zero_is_the_default_and_none_is_zero);
    tcase_add_loop_test(tests, a_quantity_is_read, 0, G_N_ELEMENTS(good));
    tcase_add_loop_test(tests, a_bad_quantity_is_explained, 0, G_N_ELEMENTS(bad));
}
