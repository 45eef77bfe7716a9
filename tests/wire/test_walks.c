/* Copying, comparing and printing values by their tables. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/values.h"
#include "unordered.h"
#include "wire/value/walk.h"

#include <math.h>

#define OF(Container, Item, ...)                                                                                       \
    ((Container){ (const Item[]){ __VA_ARGS__ }, sizeof((const Item[]){ __VA_ARGS__ }) / sizeof(Item) })
#define NUMBERS(...) OF(SpryI32Set, int32_t, __VA_ARGS__)

START_TEST(copy_shares_nothing_with_any_value) {
    for (uint32_t seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(SpryArena) source = spry_arena_new();
        Everything *copy = everything_copy(random_value(&everything_type, random, source), arena);
        spry_arena_clear(source);
        ck_assert(!everything_equal(copy, random_value(&everything_type, random, source)));

        g_rand_set_seed(random, seed);
        const Everything *again = random_value(&everything_type, random, source);
        ck_assert_msg(values_equal(&everything_type, copy, again) && everything_equal(copy, again), "seed %u", seed);
        g_autofree char *text = everything_to_string(copy);
        ck_assert_msg(g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\n\r\x1b"), "seed %u", seed);
        spry_arena_clear(arena);
    }
}
END_TEST

START_TEST(unset_fields_are_not_read) {
    const Order stale = { .id = 1, .note = { NULL, 99 }, .limit = 3 }, clean = { .id = 1 };
    const Order *copy = order_copy(&stale, arena);
    ck_assert(!copy->has_note && !copy->has_limit);
    ck_assert_str_eq(copy->note.data, "");
    ck_assert(order_equal(&stale, &clean));
    ck_assert(!order_equal(&clean, &(Order){ .id = 1, .has_limit = true }));
    ck_assert(choices_equal(&(Choices){ .has_maybe = true }, &(Choices){ .plain.number = 4 }));
    ck_assert(!choice_equal(&(Choice){ CHOICE_NUMBER, .number = 0 }, &(Choice){ CHOICE_FLAG, .number = 0 }));
}
END_TEST

START_TEST(null_is_a_value) {
    g_autofree char *text = tree_to_string(NULL);
    ck_assert_str_eq(text, "NULL");
    ck_assert_ptr_null(tree_copy(NULL, arena));
    ck_assert(tree_equal(NULL, NULL) && !tree_equal(NULL, &(Tree){ 0 }));
}
END_TEST

START_TEST(only_lists_have_an_order) {
    ck_assert(spry_i32_set_equal(&NUMBERS(1, 2, 3), &NUMBERS(3, 1, 2, 1)));
    ck_assert(!spry_i32_set_equal(&NUMBERS(1, 1, 2), &NUMBERS(1, 2, 3)));
    ck_assert(!spry_i32_list_equal(&OF(SpryI32List, int32_t, 1, 2), &OF(SpryI32List, int32_t, 2, 1)));

    const BagSet bags = OF(BagSet, Bag, { .numbers = NUMBERS(1, 2) }, { .numbers = NUMBERS(3) });
    ck_assert(bag_set_equal(&bags, &OF(BagSet, Bag, { .numbers = NUMBERS(3) }, { .numbers = NUMBERS(2, 1) })));
    ck_assert(!bag_set_equal(&bags, &OF(BagSet, Bag, { .numbers = NUMBERS(1) }, { .numbers = NUMBERS(2, 3) })));
    ck_assert(bag_set_contains(&bags, (Bag){ .numbers = NUMBERS(2, 1) })
              && !bag_set_contains(&bags, (Bag){ .numbers = NUMBERS(2) }));

    const SpryStrList one = OF(SpryStrList, SpryStr, SPRY_STR("a"), SPRY_STR("bc"));
    const SpryStrList other = OF(SpryStrList, SpryStr, SPRY_STR("ab"), SPRY_STR("c"));
    ck_assert(!spry_str_list_set_equal(&(SpryStrListSet){ &one, 1 }, &(SpryStrListSet){ &other, 1 }));
}
END_TEST

START_TEST(repeated_key_has_its_last_value) {
#define WEIGHTS(...) OF(SpryI32SetDoubleMap, SpryI32SetDoubleEntry, __VA_ARGS__)
    const SpryI32SetDoubleMap map = WEIGHTS({ NUMBERS(1, 2), 1 }, { NUMBERS(3), 2 }, { NUMBERS(2, 1), 3 });
    ck_assert(spry_i32_set_double_map_equal(&map, &WEIGHTS({ NUMBERS(3), 2 }, { NUMBERS(1, 2), 3 })));
    ck_assert(!spry_i32_set_double_map_equal(&map, &WEIGHTS({ NUMBERS(3), 2 }, { NUMBERS(1, 2), 1 })));
    ck_assert_ptr_eq(spry_i32_set_double_map_find(&map, NUMBERS(1, 2)), &map.entries[2].value);
}
END_TEST

START_TEST(nans_are_equal_and_so_are_zeroes) {
    ck_assert(scalars_equal(&(Scalars){ .real = NAN }, &(Scalars){ .real = -NAN }));
    ck_assert(scalars_equal(&(Scalars){ .real = 0.0 }, &(Scalars){ .real = -0.0 }));
    ck_assert(spry_double_set_equal(&OF(SpryDoubleSet, double, NAN, 0.0), &OF(SpryDoubleSet, double, -0.0, -NAN)));
}
END_TEST

/* Trying each pair of items here, or each level twice in the next test, would outlast the timeout. */
START_TEST(large_sets_are_compared) {
    enum {
        COUNT = 200000
    };
    int32_t *up = spry_arena_alloc(arena, COUNT, sizeof *up), *down = spry_arena_alloc(arena, COUNT, sizeof *down);
    for (int32_t i = 0; i < COUNT; i++)
        up[i] = down[COUNT - 1 - i] = i;
    ck_assert(spry_i32_set_equal(&(SpryI32Set){ up, COUNT }, &(SpryI32Set){ down, COUNT }));
    down[COUNT / 2] = -1;
    ck_assert(!spry_i32_set_equal(&(SpryI32Set){ up, COUNT }, &(SpryI32Set){ down, COUNT }));
}
END_TEST

START_TEST(deep_sets_are_compared) {
    Nest left[100] = { 0 }, right[100] = { 0 };
    for (size_t i = 1; i < G_N_ELEMENTS(left); i++) {
        left[i - 1].inner = (NestSet){ &left[i], 1 };
        right[i - 1].inner = (NestSet){ &right[i], 1 };
    }
    ck_assert(nest_equal(left, right));
    right[99].mark = 1;
    ck_assert(!nest_equal(left, right));
}
END_TEST

START_TEST(value_that_holds_itself_ends_each_walk) {
    Tree tree = { .next = &tree, .listed = { &tree, 1 } };
    Nest nest = { .inner = { &nest, 1 } };
    ck_assert_ptr_null(tree_copy(&tree, arena));
    ck_assert(!tree_equal(&tree, &tree) && !nest_equal(&nest, &nest));
    g_autofree char *text = tree_to_string(&tree);
    ck_assert(g_str_has_suffix(text, "Tree{next: ..."));
    ck_assert_uint_eq(strlen(text), SPRY_MAX_WALK_DEPTH * strlen("Tree{next: ") + 3);
}
END_TEST

static void assert_prints(const SpryType *type, const void *value, const char *expected) {
    g_autofree char *text = spry_value_to_string(type, value);
    ck_assert_str_eq(text, expected);
}

START_TEST(each_kind_prints) {
    const Scalars scalars = { .flag = true,
                              .tiny = -8,
                              .small = 16,
                              .medium = 32,
                              .large = INT64_MIN,
                              .real = 0.1,
                              .blob = { (const uint8_t *)"\0\xff", 2 },
                              .colour = (Colour)9 };
    assert_prints(&scalars_type, &scalars,
                  "Scalars{flag: true, tiny: -8, small: 16, medium: 32, large: -9223372036854775808, real: 0.1, "
                  "text: \"\", blob: 0x00ff, colour: 9}");
    assert_prints(&uuids_type, &(Uuids){ .one = { { 0xab, [4] = 1, [15] = 2 } } },
                  "Uuids{one: ab000000-0100-0000-0000-000000000002, many: []}");
    assert_prints(&choices_type, &(Choices){ .plain = { CHOICE_POINT, .point = { .x = 1, .y = 2 } } },
                  "Choices{plain: Choice{point: Point{x: 1, y: 2}}}");
    assert_prints(&spry_i32_set_double_map_type, &WEIGHTS({ NUMBERS(2, 1), 1 / 3.0 }, { { 0 }, INFINITY }),
                  "{{2, 1}: 0.3333333333333333, {}: inf}");
}
END_TEST

START_TEST(strings_stay_text) {
    assert_prints(&spry_string_type, &SPRY_STR("\"%s\\ é😀\n\r\t\0\x1b[2J\x7f"),
                  "\"\\\"%s\\\\ é😀\\n\\r\\t\\x00\\x1b[2J\\x7f\"");
    const uint8_t odd[] = { 0xc2, 0x9b, 0xe2, 0x80, 0xae, 0xe2, 0x80, 0xa8, 0xff, 0xed, 0xa0, 0x80, 0xe2, 0x82 };
    assert_prints(&spry_string_type, &(SpryStr){ (const char *)odd, sizeof odd },
                  "\"\\u{9b}\\u{202e}\\u{2028}\\xff\\xed\\xa0\\x80\\xe2\\x82\"");
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, copy_shares_nothing_with_any_value);
    tcase_add_test(tests, unset_fields_are_not_read);
    tcase_add_test(tests, null_is_a_value);
    tcase_add_test(tests, only_lists_have_an_order);
    tcase_add_test(tests, repeated_key_has_its_last_value);
    tcase_add_test(tests, nans_are_equal_and_so_are_zeroes);
    tcase_add_test(tests, large_sets_are_compared);
    tcase_add_test(tests, deep_sets_are_compared);
    tcase_add_test(tests, value_that_holds_itself_ends_each_walk);
    tcase_add_test(tests, each_kind_prints);
    tcase_add_test(tests, strings_stay_text);
}
