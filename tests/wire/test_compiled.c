/* Compiled codecs, and the loops that stand in for them, give the same bytes, values and faults as the general walk. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/paths.h"
#include "tests/wire/values.h"

enum {
    SEEDS = 400,
    MUTATIONS = 10,
};

static const SpryType *const types[] = {
    &everything_type, &varied_type, &plains_type, &gaps_type, &broad_type, &containers_type, &ids_type, &tree_type,
};

static const SpryType *type_for(uint32_t seed) {
    return types[seed % G_N_ELEMENTS(types)];
}

static size_t random_room(GRand *random) {
    return 1 + g_rand_int(random) % (g_rand_boolean(random) ? 600 : 60000);
}

static SpryFaultCause compare_on(const SpryType *type, SpryBytes bytes, size_t budget, GRand *random) {
    SpryReader in = spry_reader(bytes, NULL, budget);
    in.copy_binary = g_rand_boolean(random);
    return compare_decoders(spry_codec(protocol), &in, type, random_room(random));
}

START_TEST(the_shapes_have_compiled_codecs) {
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        ck_assert_msg(spry_struct_codec(types[i]), "%s", types[i]->name);
}
END_TEST

START_TEST(any_value_gives_the_same_bytes_and_comes_back) {
    protocol = (SpryProtocol)_i;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const SpryType *type = type_for(seed);
        const void *value = random_value(type, random, arena);
        ck_assert_int_eq(compare_encoders(spry_codec(protocol), type, value, random_room(random)), SPRY_FAULT_NONE);
        SpryBytes bytes = encoded(type, value);
        ck_assert_int_eq(compare_on(type, bytes, 0, random), SPRY_FAULT_NONE);
        ck_assert_msg(values_equal(type, decoded(type, bytes), value), "seed %u", seed);
        spry_arena_clear(arena);
    }
}
END_TEST

/* The table of a peer that writes the same values with fields swapped, repeated, left out or under other ids. */
static const SpryType *scrambled(const SpryType *type, GRand *random, int depth) {
    if (!type || type->kind < SPRY_KIND_STRUCT || type->kind == SPRY_KIND_UNION || depth > 4)
        return type;
    SpryType *copy = spry_arena_alloc(arena, 1, sizeof *copy);
    SpryField *fields = spry_arena_alloc(arena, type->count, sizeof *fields);
    *copy = *type;
    copy->codec = NULL;
    copy->fields = fields;
    copy->item = scrambled(type->item, random, depth + 1);
    copy->value = scrambled(type->value, random, depth + 1);
    for (uint32_t i = 0; i < type->count; i++) {
        fields[i] = type->fields[i];
        fields[i].type = scrambled(fields[i].type, random, depth + 1);
    }
    for (uint32_t edits = type->count ? g_rand_int(random) % 4 : 0; edits; edits--) {
        SpryField *one = &fields[g_rand_int(random) % type->count], *other = &fields[g_rand_int(random) % type->count];
        SpryField old = *one;
        uint32_t edit = g_rand_int(random) % 8;
        if (edit == 0)
            one->id = (int16_t)g_rand_int_range(random, -3, 100);
        else
            *one = *other;
        if (edit > 1)
            *other = old;
    }
    return copy;
}

START_TEST(fields_in_any_order_and_unknown_ones_decode_alike) {
    protocol = (SpryProtocol)_i;
    unsigned accepted = 0, incomplete = 0;
    for (uint32_t seed = 0; seed < 2 * SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const SpryType *type = type_for(seed);
        SpryBytes bytes = encoded(scrambled(type, random, 0), random_value(type, random, arena));
        SpryFaultCause cause = compare_on(type, bytes, 0, random);
        accepted += cause == SPRY_FAULT_NONE;
        incomplete += cause == SPRY_FAULT_MISSING_FIELD;
        spry_arena_clear(arena);
    }
    ck_assert_uint_gt(accepted, SEEDS);
    ck_assert_uint_gt(incomplete, 10);
}
END_TEST

START_TEST(damage_and_small_budgets_give_the_same_faults) {
    protocol = (SpryProtocol)_i;
    unsigned counts[SPRY_FAULT_TOO_MANY_ENTRIES + 1] = { 0 };
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const SpryType *type = type_for(seed);
        SpryBytes bytes = encoded(type, random_value(type, random, arena));
        for (int i = 0; i < MUTATIONS && bytes.len > 3; i++)
            counts[compare_on(type, mutated(bytes, random), 0, random)]++;
        counts[compare_on(type, copy_bytes(bytes.data, g_rand_int(random) % bytes.len), 0, random)]++;
        counts[compare_on(type, bytes, 1 + g_rand_int(random) % (2 * bytes.len), random)]++;
        spry_arena_clear(arena);
    }
    static const SpryFaultCause causes[] = {
        SPRY_FAULT_NONE,          SPRY_FAULT_TRUNCATED,         SPRY_FAULT_SIZE_BEYOND_END, SPRY_FAULT_BAD_TYPE,
        SPRY_FAULT_MISSING_FIELD, SPRY_FAULT_DECODED_TOO_LARGE, SPRY_FAULT_WRONG_ITEM_TYPE,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        ck_assert_msg(counts[causes[i]] > 0, "fault %d never came", causes[i]);
}
END_TEST

START_TEST(the_budget_is_charged_for_exactly_what_was_decoded) {
    protocol = (SpryProtocol)_i;
    static const uint8_t padding[2000];
    SpryStr texts[40];
    for (size_t count = 1; count <= G_N_ELEMENTS(texts); count++) {
        texts[count - 1] = (SpryStr){ (const char *)padding, count - 1 };
        const Plains value = { .texts = { texts, count }, .blobs = { &(SpryBytes){ padding, sizeof padding }, 1 } };
        size_t cost = count * sizeof(SpryStr) + count * (count + 1) / 2 + sizeof(SpryBytes);
        SpryReader in = spry_reader(encoded(&plains_type, &value), NULL, 100000);
        SpryArena roomy = { .at = spry_arena_alloc(arena, 4096, 1), .left = 4096 };
        in.arena = &roomy;
        ck_assert(spry_codec(protocol)->read(&in, &plains_type, &(Plains){ 0 }));
        ck_assert_uint_eq(in.budget, 100000 - cost);
        spry_arena_clear(&roomy);
    }
}
END_TEST

/* A decoder that started a struct again after a surprise would take 2 to the power of the depth. */
START_TEST(a_surprise_at_every_depth_costs_no_second_pass) {
    protocol = (SpryProtocol)_i;
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    SpryBytes open = hex_by_protocol("0c 0001", "1c"), close = hex_by_protocol("03 0009 01 00", "83 01 00");
    for (unsigned depth = SPRY_MAX_DEPTH; depth <= SPRY_MAX_DEPTH + 1; depth++) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        for (unsigned i = 1; i < 2 * depth; i++)
            g_byte_array_append(bytes, i < depth ? open.data : close.data, (guint)(i < depth ? open.len : close.len));
        ck_assert_int_eq(compare_on(&tree_type, copy_bytes(bytes->data, bytes->len), 0, random),
                         depth > SPRY_MAX_DEPTH ? SPRY_FAULT_TOO_DEEP : SPRY_FAULT_NONE);
    }
}
END_TEST

START_TEST(a_value_that_cannot_be_sent_gives_the_same_fault) {
    const SpryCodec *codec = spry_codec((SpryProtocol)_i);
    Tree loop = { .listed = { &loop, 1 } };
    const Plains dangling = { .texts = { &(SpryStr){ NULL, 1 }, 1 } };
    ck_assert_int_eq(compare_encoders(codec, &tree_type, &loop, 999), SPRY_FAULT_TOO_DEEP);
    ck_assert_int_eq(compare_encoders(codec, &decision_type, &(Decision){ 0 }, 999), SPRY_FAULT_MISSING_FIELD);
    ck_assert_int_eq(compare_encoders(codec, &choices_type, &(Choices){ .plain.which = (ChoiceWhich)7 }, 999),
                     SPRY_FAULT_BAD_TAG);
    ck_assert_int_eq(compare_encoders(codec, &varied_type, &(Varied){ .plains = { &dangling, 1 } }, 999),
                     SPRY_FAULT_NULL_VALUE);
    ck_assert_int_eq(compare_encoders(codec, &plains_type, &(Plains){ .counts.len = 1 }, 999), SPRY_FAULT_NULL_VALUE);
}
END_TEST

START_TEST(a_codec_of_another_version_is_never_called) {
    protocol = (SpryProtocol)_i;
    SpryType type = point_type;
    type.codec = &(SpryStructCodec){ .version = SPRY_CODEC_VERSION + 1 };
    const Point *point = decoded(&type, encoded(&type, &(Point){ .x = 3, .y = 4 }));
    ck_assert(point->x == 3 && point->y == 4);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, the_shapes_have_compiled_codecs);
    add_protocol_test(tests, any_value_gives_the_same_bytes_and_comes_back);
    add_protocol_test(tests, fields_in_any_order_and_unknown_ones_decode_alike);
    add_protocol_test(tests, damage_and_small_budgets_give_the_same_faults);
    add_protocol_test(tests, the_budget_is_charged_for_exactly_what_was_decoded);
    add_protocol_test(tests, a_surprise_at_every_depth_costs_no_second_pass);
    add_protocol_test(tests, a_value_that_cannot_be_sent_gives_the_same_fault);
    add_protocol_test(tests, a_codec_of_another_version_is_never_called);
}
