/* A program whose IDL is older than its peers' passes on the fields that it does not know. */
#include "dropping.h"
#include "older.h"
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/paths.h"
#include "tests/wire/values.h"

#include <pthread.h>

enum {
    VALUES = 100,
};

static SpryProtocol the_other(SpryProtocol one) {
    return one == SPRY_PROTOCOL_BINARY ? SPRY_PROTOCOL_COMPACT : SPRY_PROTOCOL_BINARY;
}

/* As a peer with the type `to` reads `value`. */
static void *sent(const SpryType *from, const void *value, const SpryType *to) {
    return (void *)decoded(to, encoded(from, value));
}

static void assert_prints(const SpryType *type, const void *value, const char *expected) {
    g_autofree char *text = spry_value_to_string(type, value);
    ck_assert_str_eq(text, expected);
}

/* The same tables, without codecs and about a third of their fields. `made` has those that are done. */
static const SpryType *with_fewer_fields(const SpryType *type, GRand *random, GHashTable *made) {
    static SpryArena tables; /* compare_decoders remembers them by address. */
    SpryType *older = g_hash_table_lookup(made, type);
    if (older || !type)
        return older;
    older = memcpy(spry_arena_alloc(&tables, 1, sizeof *type), type, sizeof *type);
    g_hash_table_insert(made, (void *)type, older);
    older->item = with_fewer_fields(type->item, random, made);
    older->value = with_fewer_fields(type->value, random, made);
    if (!type->fields)
        return older;
    SpryField *fields = spry_arena_alloc(&tables, type->count, sizeof *fields);
    older->fields = fields;
    older->codec = NULL;
    older->count = older->required = 0;
    for (const SpryField *field = type->fields; field != type->fields + type->count; field++) {
        if (g_rand_int_range(random, 0, 3) == 0)
            continue;
        older->required += field->flags & SPRY_FIELD_REQUIRED;
        fields[older->count] = *field;
        fields[older->count++].type = with_fewer_fields(field->type, random, made);
    }
    return older;
}

/* The bytes and the first arena are gone before the copy is used. */
static const void *decoded_and_copied(const SpryType *type, SpryBytes bytes) {
    g_autoptr(SpryArena) first = spry_arena_new();
    SpryBytes own = { memcpy(spry_arena_alloc(first, bytes.len, 1), bytes.data, bytes.len), bytes.len };
    void *value = spry_arena_alloc(first, 1, type->size);
    SpryReader in = spry_reader(own, first, 0);
    g_assert_cmpint(compare_decoders(spry_codec(protocol), &in, type, 1000), ==, SPRY_FAULT_NONE);
    g_assert_true(spry_codec(protocol)->read(&in, type, value));
    const void *copy = spry_value_copy(type, value, arena);
    g_assert_true(spry_value_equal(type, value, copy));
    return copy;
}

static void check_proxy(const SpryType *older, const Everything *value) {
    SpryBytes bytes = encoded(&everything_type, value);
    const void *seen = decoded_and_copied(older, bytes);
    assert_bytes_equal(encoded(older, seen), bytes);
    protocol = the_other(protocol);
    g_assert_true(values_equal(&everything_type, sent(older, seen, &everything_type), value));
    g_assert_true(spry_value_equal(older, sent(older, seen, older), seen));
    protocol = the_other(protocol);
}

START_TEST(any_value_survives_any_older_idl) {
    protocol = (SpryProtocol)_i;
    for (uint32_t seed = 0; seed < VALUES; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GHashTable) made = g_hash_table_new(NULL, NULL);
        const Everything *value = random_value(&everything_type, random, arena);
        check_proxy(&empty_type, value);
        check_proxy(&old_everything_type, value);
        check_proxy(with_fewer_fields(&everything_type, random, made), value);
        spry_arena_clear(arena);
    }
}
END_TEST

START_TEST(what_apache_wrote_comes_back_byte_for_byte) {
    static const char *const names[] = { "full", "highest", "wide" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        protocol = (SpryProtocol)_i;
        const void *kept = decoded(&empty_type, sample(names[i]));
        assert_bytes_equal(encoded(&empty_type, kept), sample(names[i]));
        protocol = the_other(protocol);
        assert_bytes_equal(encoded(&empty_type, kept), sample(names[i]));
    }
}
END_TEST

START_TEST(a_change_goes_out_with_the_rest) {
    protocol = (SpryProtocol)_i;
    OldPoint point = *(OldPoint *)sent(&point_type, &(Point){ .x = 1, .y = 2 }, &old_point_type);
    assert_prints(&old_point_type, &point, "OldPoint{y: 2, 1: ?}");
    point.y = 5;
    assert_prints(&point_type, sent(&old_point_type, &point, &point_type), "Point{x: 1, y: 5}");
    point._unknown = 0;
    assert_prints(&point_type, sent(&old_point_type, &point, &point_type), "Point{x: 0, y: 5}");
}
END_TEST

/* Or a peer could get a value past a program that checks or replaces that field. */
START_TEST(a_known_id_of_another_type_is_not_kept) {
    protocol = (SpryProtocol)_i;
    const void *point = decoded(&point_type, hex_by_protocol("0b 0001 00000001 61 00", "18 01 61 00"));
    assert_bytes_equal(encoded(&point_type, point), encoded(&point_type, &(Point){ 0 }));
    const void *choice = decoded(&old_choice_type, hex_by_protocol("08 0002 00000001 00", "25 02 00"));
    assert_bytes_equal(encoded(&old_choice_type, choice), hex("00"));
}
END_TEST

START_TEST(a_member_that_the_program_sets_replaces_the_unknown_one) {
    protocol = (SpryProtocol)_i;
    const Choices newer = { .plain = { .which = CHOICE_NUMBER, .number = 7 } };
    OldChoices *choices = sent(&choices_type, &newer, &old_choices_type);
    ck_assert_int_eq(choices->plain.which, OLD_CHOICE_UNSET);
    ck_assert(choices_equal(sent(&old_choices_type, choices, &choices_type), &newer));
    ck_assert(!old_choices_equal(choices, &(OldChoices){ 0 }));

    const OldChoices plain = { .plain = { .which = OLD_CHOICE_TEXT, .text = SPRY_STR("a") } };
    choices->plain.which = plain.plain.which;
    choices->plain.text = plain.plain.text;
    assert_bytes_equal(encoded(&old_choices_type, choices), encoded(&old_choices_type, &plain));
    ck_assert(old_choices_equal(choices, &plain) && old_choices_equal(old_choices_copy(choices, arena), &plain));
}
END_TEST

/* Apache's Python sends a union's default beside the chosen member, and a newer default may have more fields. */
START_TEST(a_newer_default_gives_way) {
    protocol = (SpryProtocol)_i;
    SpryBytes bytes = hex_by_protocol("0c 0001 08 0001 00000009 00  08 0002 00000003 00", "1c 15 12 00  15 06 00");
    assert_prints(&anchored_type, decoded(&anchored_type, bytes), "Anchored{number: 3}");
}
END_TEST

START_TEST(equality_counts_them_and_a_search_does_not) {
    protocol = (SpryProtocol)_i;
    const OldPoint *one = sent(&point_type, &(Point){ .x = 1, .y = 2 }, &old_point_type);
    ck_assert(old_point_equal(one, sent(&point_type, &(Point){ .x = 1, .y = 2 }, &old_point_type)));
    ck_assert(!old_point_equal(one, sent(&point_type, &(Point){ .x = 3, .y = 2 }, &old_point_type)));
    ck_assert(!old_point_equal(one, &(OldPoint){ .y = 2 }) && !old_point_equal(&(OldPoint){ .y = 2 }, one));

    Containers newer = { 0 };
    for (int32_t i = 0; i < 200; i++)
        ck_assert(point_point_list_map_put(&newer.routes, (Point){ .x = 7, .y = i }, (PointList){ 0 }, arena));
    const OldContainers *older = sent(&containers_type, &newer, &old_containers_type);
    for (int32_t i = 0; i < 200; i++)
        ck_assert(old_point_old_point_list_map_find(&older->routes, (OldPoint){ .y = i })
                  == &older->routes.entries[i].value);

    OldPointOldPointListEntry first[] = { { .key = *one }, { .key.y = 2 } }, second[] = { first[1], first[0] };
    OldPointOldPointListMap both = { first, 2 };
    ck_assert(old_point_old_point_list_map_equal(&both, &(OldPointOldPointListMap){ second, 2 }));
    ck_assert(!old_point_old_point_list_map_equal(&both, &(OldPointOldPointListMap){ second, 1 }));
}
END_TEST

START_TEST(json_neither_keeps_nor_sends_them) {
    protocol = SPRY_PROTOCOL_BINARY;
    const OldPoint *point = sent(&point_type, &(Point){ .x = 1, .y = 2 }, &old_point_type);
    const void *choices = sent(&choices_type, &(Choices){ .plain.which = CHOICE_FLAG }, &old_choices_type);
    protocol = SPRY_PROTOCOL_JSON;
    assert_bytes_equal(encoded(&old_point_type, point), encoded(&old_point_type, &(OldPoint){ .y = 2 }));
    assert_bytes_equal(encoded(&old_choices_type, choices), copy_bytes("{}", 2));
    assert_prints(&old_point_type, sent(&point_type, &(Point){ .x = 1, .y = 2 }, &old_point_type), "OldPoint{y: 2}");
}
END_TEST

START_TEST(a_build_may_drop_them) {
    protocol = (SpryProtocol)_i;
    ck_assert_uint_eq(sizeof(Strict), offsetof(Narrow, text) + sizeof(SpryStr));
    const Choices newer = { .plain.which = CHOICE_FLAG, .maybe.which = CHOICE_FLAG, .has_maybe = true };
    assert_bytes_equal(encoded(&strict_type, sent(&choices_type, &newer, &strict_type)), hex("00"));
}
END_TEST

START_TEST(a_struct_may_outlive_its_arena_or_start_as_garbage) {
    protocol = (SpryProtocol)_i;
    const Choices newer = { .plain = { .which = CHOICE_NUMBER, .number = 7 } };
    OldChoices choices = *(OldChoices *)sent(&choices_type, &newer, &old_choices_type);
    OldPoint points[4] = { *(OldPoint *)sent(&point_type, &(Point){ .x = 1 }, &old_point_type) };
    spry_arena_clear(arena);

    memset(&points[1], 0xff, sizeof *points);
    points[2]._unknown = ((const Empty *)sent(&point_type, &(Point){ .y = 9 }, &empty_type))->_unknown;
    SpryI32List list = { 0 };
    ck_assert(spry_i32_list_append(&list, 1, arena));
    points[3]._unknown = (uintptr_t)list.items;
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        points[i].y = 2;
        assert_bytes_equal(encoded(&old_point_type, &points[i]), encoded(&old_point_type, &(OldPoint){ .y = 2 }));
        ck_assert(old_point_equal(&points[i], &(OldPoint){ .y = 2 }));
        ck_assert_uint_eq(old_point_copy(&points[i], arena)->_unknown, 0);
    }
    assert_bytes_equal(encoded(&old_choices_type, &choices), hex("00"));
}
END_TEST

static void *free_arena(void *data) {
    spry_arena_free(data);
    return NULL;
}

START_TEST(an_arena_may_go_while_another_thread_encodes) {
    protocol = SPRY_PROTOCOL_BINARY;
    SpryBytes whole = encoded(&point_type, &(Point){ .x = 1, .y = 2 });
    for (int i = 0; i < 20; i++) {
        SpryArena *own = spry_arena_new();
        OldPoint point;
        ck_assert(spry_decode(&old_point_type, whole, protocol, own, &point, NULL, NULL));
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, free_arena, own), 0);
        for (int j = 0; j < 200; j++) {
            g_autoptr(GBytes) bytes = spry_encode(&old_point_type, &point, protocol, NULL);
            g_assert_true(g_bytes_get_size(bytes) == 8
                          || !memcmp(g_bytes_get_data(bytes, NULL), whole.data, whole.len));
        }
        pthread_join(thread, NULL);
    }
}
END_TEST

START_TEST(they_count_towards_the_depth) {
    protocol = (SpryProtocol)_i;
    Tree trees[SPRY_MAX_DEPTH] = { [0].listed = { &trees[1], 1 } };
    for (int i = 1; i + 1 < SPRY_MAX_DEPTH; i++)
        trees[i].next = &trees[i + 1];
    const OldTree *deepest = sent(&tree_type, trees, &old_tree_type);
    ck_assert(tree_equal(sent(&old_tree_type, deepest, &tree_type), trees));
    assert_encoding_fails(&old_tree_type, &(OldTree){ .next = deepest }, "depth limit");
}
END_TEST

/* No field is smaller than a bool in the compact protocol. */
START_TEST(they_count_towards_the_budget_and_fit_the_default) {
    protocol = SPRY_PROTOCOL_COMPACT;
    enum {
        FIELDS = 30000
    };
    uint8_t *flags = memset(spry_arena_alloc(arena, FIELDS + 1, 1), 0x11, FIELDS);
    SpryBytes bytes = { flags, FIELDS + 1 };
    Empty value;
    SpryReader in = spry_reader(bytes, arena, 32 * (size_t)FIELDS);
    ck_assert(spry_codec(protocol)->read(&in, &empty_type, &value));
    assert_bytes_equal(encoded(&empty_type, &value), bytes);
    in = spry_reader(bytes, arena, 16 * (size_t)FIELDS);
    ck_assert(!spry_codec(protocol)->read(&in, &empty_type, &value));
    ck_assert_int_eq(in.fault.cause, SPRY_FAULT_DECODED_TOO_LARGE);
}
END_TEST

START_TEST(an_empty_container_keeps_the_types_that_exist) {
    protocol = SPRY_PROTOCOL_BINARY;
    const void *kept = decoded(&empty_type, hex("0d 0001 0b 08 00000000  0f 0002 ee 00000000  00"));
    assert_bytes_equal(encoded(&empty_type, kept), hex("0d 0001 0b 08 00000000  0f 0002 00 00000000  00"));
    protocol = SPRY_PROTOCOL_COMPACT;
    assert_bytes_equal(encoded(&empty_type, kept), hex("1b 00  19 00  00"));
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_protocol_test(tests, any_value_survives_any_older_idl);
    add_protocol_test(tests, what_apache_wrote_comes_back_byte_for_byte);
    add_protocol_test(tests, a_change_goes_out_with_the_rest);
    add_protocol_test(tests, a_known_id_of_another_type_is_not_kept);
    add_protocol_test(tests, a_member_that_the_program_sets_replaces_the_unknown_one);
    add_protocol_test(tests, a_newer_default_gives_way);
    add_protocol_test(tests, equality_counts_them_and_a_search_does_not);
    tcase_add_test(tests, json_neither_keeps_nor_sends_them);
    add_protocol_test(tests, a_build_may_drop_them);
    add_protocol_test(tests, a_struct_may_outlive_its_arena_or_start_as_garbage);
    tcase_add_test(tests, an_arena_may_go_while_another_thread_encodes);
    add_protocol_test(tests, they_count_towards_the_depth);
    tcase_add_test(tests, they_count_towards_the_budget_and_fit_the_default);
    tcase_add_test(tests, an_empty_container_keeps_the_types_that_exist);
}
