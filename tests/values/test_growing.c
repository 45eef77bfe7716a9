/* Building strings and containers in an arena, and searching large ones. */
#include "base/siphash.h"
#include "growing.h"
#include "tests/support/usage.h"
#include "tests/wire/bytes.h"

#include <math.h>
#include <pthread.h>

enum {
    MANY = 5000,
    THREADS = 4,
};

typedef struct {
    SpryMeter meter;
    size_t charged, limit;
    long long indexed;
} Allowance;

static bool charge(SpryMeter *meter, size_t size) {
    Allowance *allowance = (Allowance *)meter;
    if (size > allowance->limit - allowance->charged)
        return false;
    allowance->charged += size;
    return true;
}

static void note_index(SpryMeter *meter, long long change) {
    ((Allowance *)meter)->indexed += change;
}

START_TEST(text_of_any_length_is_formatted) {
    SpryStr texts[700];
    for (int len = 0; len < (int)G_N_ELEMENTS(texts); len++)
        texts[len] = spry_str_printf(arena, "%*s", len, "");
    for (size_t len = 0; len < G_N_ELEMENTS(texts); len++)
        ck_assert(texts[len].len == len && strspn(texts[len].data, " ") == len && !texts[len].data[len]);
    ck_assert_uint_eq(spry_str_printf(arena, "%3000000d", 7).len, 3000000);
    ck_assert(spry_str_equal(spry_str_printf(arena, "a%cb", 0), SPRY_STR("a\0b")));
}
END_TEST

START_TEST(lists_that_grow_by_turns_take_linear_memory) {
    Allowance allowance = { { .charge = charge }, .limit = SIZE_MAX };
    SpryArena metered = { .meter = &allowance.meter };
    SpryI64List lists[1000] = { 0 };
    bool is_right = true;
    for (int64_t i = 0; i < 200; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(lists); j++)
            is_right &= spry_i64_list_append(&lists[j], i * (int64_t)j, &metered);
    for (size_t j = 0; j < G_N_ELEMENTS(lists); j++)
        for (size_t i = 0; i < 200; i++)
            is_right &= lists[j].len == 200 && lists[j].items[i] == (int64_t)(i * j);
    ck_assert(is_right);
    ck_assert_uint_lt(allowance.charged, 4 * sizeof(int64_t) * 200 * G_N_ELEMENTS(lists));
    spry_arena_clear(&metered);
}
END_TEST

START_TEST(growing_leaves_other_containers_alone) {
    static const int64_t constant[] = { 1, 2 };
    SpryI64List left = { constant, 2 };
    ck_assert(spry_i64_list_append(&left, 3, arena));
    SpryI64List right = left, elsewhere = left;

    g_autoptr(SpryArena) other = spry_arena_new();
    ck_assert(spry_i64_list_append(&elsewhere, 6, other));
    ck_assert_ptr_ne(elsewhere.items, left.items);
    ck_assert(spry_i64_list_append(&left, 4, arena) && spry_i64_list_append(&right, 5, arena));
    ck_assert(spry_i64_list_equal(&left, &(SpryI64List){ (int64_t[]){ 1, 2, 3, 4 }, 4 }));
    ck_assert(spry_i64_list_equal(&right, &(SpryI64List){ (int64_t[]){ 1, 2, 3, 5 }, 4 }));
}
END_TEST

START_TEST(nothing_changes_when_memory_runs_out) {
    Allowance allowance = { { .charge = charge }, .limit = 20000 };
    SpryArena metered = { .meter = &allowance.meter };
    SpryI64I32Map map = { 0 };
    int32_t count = 0;
    while (spry_i64i32_map_put(&map, count, count, &metered))
        count++;
    ck_assert_int_gt(count, 100);
    ck_assert_uint_eq(map.len, (size_t)count);
    ck_assert_ptr_null(spry_i64i32_map_find(&map, count));
    ck_assert(spry_i64i32_map_put(&map, 7, -7, &metered));
    ck_assert_int_eq(*spry_i64i32_map_find(&map, 7), -7);
    ck_assert_ptr_null(spry_str_printf(&metered, "%30000d", 7).data);
    spry_arena_clear(&metered);
}
END_TEST

START_TEST(the_meter_counts_an_index_as_it_grows) {
    Allowance allowance = { { charge, note_index }, .limit = SIZE_MAX };
    SpryArena metered = { .meter = &allowance.meter };
    SpryI32Set set = { 0 };
    for (int32_t key = 0; key < MANY; key++) {
        g_assert_true(spry_i32_set_add(&set, key, &metered));
        g_assert_true(key < 128 || (allowance.indexed > 10LL * key && allowance.indexed < 22LL * key));
    }
    spry_arena_clear(&metered);
}
END_TEST

START_TEST(a_map_agrees_with_a_model) {
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    int32_t model[600] = { 0 };
    SpryStrI32Map map = { 0 };
    size_t len = 0;
    for (int32_t step = 1; step < MANY; step++) {
        int key = g_rand_int_range(random, 0, G_N_ELEMENTS(model));
        SpryStr name = spry_str_printf(arena, "key %d", key);
        const int32_t *found = spry_str_i32_map_find(&map, name);
        g_assert_cmpint(found ? *found : 0, ==, model[key]);
        if (step % 500 == 0)
            map = *spry_str_i32_map_copy(&map, arena);
        if (g_rand_boolean(random)) {
            g_assert_true(spry_str_i32_map_put(&map, name, step, arena));
            len += !model[key];
            model[key] = step;
        }
        g_assert_cmpuint(map.len, ==, len);
    }
}
END_TEST

START_TEST(an_index_compares_as_equality_does) {
    Tables tables = { 0 };
    for (int32_t i = 0; i < 300; i++) {
        Label label = { .name = SPRY_STR("a") };
        ck_assert(spry_i32_set_add(&label.codes, i, arena) && spry_i32_set_add(&label.codes, -1, arena));
        ck_assert(label_set_add(&tables.labels, label, arena) && spry_double_set_add(&tables.reals, i, arena));
    }
    ck_assert(spry_double_set_add(&tables.reals, (double)NAN, arena));
    ck_assert(spry_double_set_add(&tables.reals, (double)-NAN, arena));
    ck_assert(spry_double_set_add(&tables.reals, -0.0, arena));
    ck_assert_uint_eq(tables.reals.len, 301);

    Label label = { .codes = { (int32_t[]){ -1, 7, 7 }, 3 }, .name = SPRY_STR("a") };
    ck_assert(label_set_contains(&tables.labels, label));
    label.name = SPRY_STR("b");
    ck_assert(!label_set_contains(&tables.labels, label));
}
END_TEST

/* Each key comes twice. They differ only in bits that a hash by truncation would lose. */
static SpryI64I32Map decoded_map(int32_t keys, int64_t first) {
    SpryI64I32Entry *entries = spry_arena_alloc(arena, 2 * (size_t)keys, sizeof *entries);
    for (int32_t i = 0; i < 2 * keys; i++)
        entries[i] = (SpryI64I32Entry){ first + ((int64_t)(i % keys) << 32), i };
    SpryBytes bytes = encoded(&tables_type, &(Tables){ .by_number = { entries, 2 * (size_t)keys } });
    return ((const Tables *)decoded(&tables_type, bytes))->by_number;
}

/* Returns NULL unless each key has its last value. */
static void *look_up_all(void *data) {
    const SpryI64I32Map *map = data;
    int64_t keys = (int64_t)map->len / 2, first = map->entries[0].key;
    for (int64_t i = 0; i < keys; i++) {
        const int32_t *value = spry_i64i32_map_find(map, first + (i << 32));
        if (!value || *value != keys + i || spry_i64i32_map_find(map, first + 1 + (i << 32)))
            return NULL;
    }
    return data;
}

/* A scan would meet the key that is changed behind the index's back. */
START_TEST(a_large_map_is_not_scanned) {
    protocol = (SpryProtocol)_i;
    SpryI64I32Map map = decoded_map(MANY, 0), copy = *spry_i64i32_map_copy(&map, arena);
    ck_assert(look_up_all(&map) && look_up_all(&copy));
    ((SpryI64I32Entry *)map.entries)[9].key = ((SpryI64I32Entry *)copy.entries)[9].key = -1;
    ck_assert(!spry_i64i32_map_find(&map, -1) && !spry_i64i32_map_find(&copy, -1));
    map.len--;
    ck_assert_ptr_eq(spry_i64i32_map_find(&map, -1), &map.entries[9].value);
}
END_TEST

static int by_falling_value(const void *a, const void *b) {
    return ((const SpryI64I32Entry *)b)->value - ((const SpryI64I32Entry *)a)->value;
}

START_TEST(a_map_may_be_sorted_after_it_was_searched) {
    SpryI64I32Map map = { 0 };
    for (int32_t i = 0; i < 300; i++)
        ck_assert(spry_i64i32_map_put(&map, i, i, arena));
    qsort((void *)map.entries, map.len, sizeof *map.entries, by_falling_value);
    for (int32_t i = 0; i < 300; i++)
        ck_assert_ptr_eq(spry_i64i32_map_find(&map, i), &map.entries[299 - i].value);
}
END_TEST

/* A call clears its arena only if that has blocks. */
START_TEST(a_growing_list_gives_its_arena_a_block) {
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t start[512];
    *arena = SPRY_ARENA_IN(start);
    ck_assert(spry_i64_list_append(&(SpryI64List){ 0 }, 1, arena));
    ck_assert_ptr_nonnull(arena->blocks);
}
END_TEST

START_TEST(an_index_goes_with_its_arena) {
    for (int64_t first = 0; first < 20; first += 2) {
        SpryI64I32Map map = decoded_map(100, first);
        ck_assert(look_up_all(&map));
        spry_arena_clear(arena);
    }
}
END_TEST

START_TEST(the_registry_gives_back_what_a_burst_took) {
    enum {
        LASTING = 1000,
        BURST = 200000
    };
    g_autofree SpryListing *listings = g_new0(SpryListing, LASTING + BURST);
    size_t before = heap_bytes();
    for (size_t i = 0; i < LASTING + BURST; i++) {
        listings[i].key = (uintptr_t)&listings[i];
        spry_registry_add(&listings[i]);
    }
    ck_assert_uint_gt(heap_bytes(), before + BURST * sizeof(void *));
    for (size_t i = LASTING; i < LASTING + BURST; i++)
        spry_registry_remove(&listings[i]);
    ck_assert_uint_lt(heap_bytes(), before + BURST * sizeof(void *) / 4);
    for (size_t i = 0; i < LASTING; i++) {
        g_assert_true(spry_registry_find(listings[i].key) == &listings[i]);
        spry_registry_remove(&listings[i]);
    }
}
END_TEST

START_TEST(threads_search_one_map) {
    SpryI64I32Map map = decoded_map(MANY, 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, look_up_all, &map), 0);
    for (int i = 0; i < 100; i++)
        decoded_map(100, 0);
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
}
END_TEST

/* These are from Python's hash of bytes, with PYTHONHASHSEED=0. */
START_TEST(the_hash_is_siphash) {
    const uint8_t *text = (const uint8_t *)"abcdefghijklmno";
    static const uint64_t zero[2], other[2] = { 0, 1 };
    ck_assert_uint_eq(spry_siphash(zero, (SpryBytes){ text, 1 }), 0x407448d2b89b1813);
    ck_assert_uint_eq(spry_siphash(zero, (SpryBytes){ text, 8 }), 0x3f7b849c0b8e35ea);
    ck_assert_uint_eq(spry_siphash(zero, (SpryBytes){ text, 15 }), 0x1fd27a29b0e9dc7a);
    ck_assert_uint_ne(spry_siphash(other, (SpryBytes){ text, 15 }), 0x1fd27a29b0e9dc7a);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, text_of_any_length_is_formatted);
    tcase_add_test(tests, lists_that_grow_by_turns_take_linear_memory);
    tcase_add_test(tests, growing_leaves_other_containers_alone);
    tcase_add_test(tests, nothing_changes_when_memory_runs_out);
    tcase_add_test(tests, the_meter_counts_an_index_as_it_grows);
    tcase_add_loop_test(tests, a_map_agrees_with_a_model, 0, 3);
    tcase_add_test(tests, an_index_compares_as_equality_does);
    add_codec_test(tests, a_large_map_is_not_scanned);
    tcase_add_test(tests, a_map_may_be_sorted_after_it_was_searched);
    tcase_add_test(tests, a_growing_list_gives_its_arena_a_block);
    tcase_add_test(tests, an_index_goes_with_its_arena);
    tcase_add_test(tests, the_registry_gives_back_what_a_burst_took);
    tcase_add_test(tests, threads_search_one_map);
    tcase_add_test(tests, the_hash_is_siphash);
}
