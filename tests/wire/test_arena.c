#include "tests/wire/bytes.h"

static bool all_are(const uint8_t *bytes, size_t len, uint8_t value) {
    return len == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, len - 1) == 0);
}

static size_t capacity_held(void) {
    size_t capacity = 0;
    for (const SpryBlock *block = arena->blocks; block; block = block->next)
        capacity += block->capacity;
    return capacity;
}

/* The second round gets blocks that the first has soiled. */
START_TEST(pieces_are_zeroed_aligned_and_apart) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2; round++) {
        SpryBytes pieces[500];
        for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
            size_t len = g_rand_int(random) % (i % 100 == 99 ? 3000000 : i % 10 == 9 ? 5000 : 40);
            uint8_t *piece = spry_arena_alloc(arena, len, 1);
            ck_assert(piece && (uintptr_t)piece % SPRY_ARENA_ALIGNMENT == 0 && all_are(piece, len, 0));
            pieces[i] = (SpryBytes){ memset(piece, (int)(i % 255 + 1), len), len };
        }
        for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
            ck_assert(all_are(pieces[i].data, pieces[i].len, (uint8_t)(i % 255 + 1)));
        spry_arena_clear(arena);
        ck_assert_uint_eq(capacity_held(), 0);
    }
}
END_TEST

START_TEST(nothing_is_not_a_failure) {
    ck_assert_ptr_nonnull(spry_arena_alloc(arena, 0, 8));
    ck_assert_ptr_nonnull(spry_arena_alloc(arena, 8, 0));
    spry_arena_free(NULL);
}
END_TEST

START_TEST(impossible_sizes_are_refused) {
    ck_assert_ptr_null(spry_arena_alloc(arena, SIZE_MAX / 2 + 2, 2));
    ck_assert_ptr_null(spry_arena_alloc(arena, 1, SIZE_MAX));
    ck_assert_ptr_null(spry_arena_alloc(arena, SIZE_MAX / 2, 1));
    ck_assert_ptr_nonnull(spry_arena_alloc(arena, 1, 1));
}
END_TEST

static const size_t piece_sizes[] = { 504, 1008, 70000, 800000, 1100000 };

START_TEST(memory_grows_in_step_with_use) {
    size_t used = 0;
    for (; used < 10 << 20; used += piece_sizes[_i])
        spry_arena_take(arena, piece_sizes[_i]);
    ck_assert_uint_le(capacity_held(), 2 * used);
}
END_TEST

START_TEST(an_owners_array_is_used_first) {
    _Alignas(SPRY_ARENA_ALIGNMENT) uint8_t array[64];
    *arena = SPRY_ARENA_IN(array);
    void *first = spry_arena_take(arena, 1), *second = spry_arena_take(arena, 56);
    ck_assert(SPRY_EXACT_ALLOCATIONS ? first != array : first == array && second == array + 8 && !arena->blocks);
    ck_assert_ptr_nonnull(spry_arena_take(arena, 1));
    ck_assert_ptr_nonnull(arena->blocks);
    spry_arena_clear(arena);
}
END_TEST

START_TEST(adopted_blocks_are_held_and_left_untouched) {
    SpryBlock *block = spry_block_new(100);
    block->next = spry_block_new(5000);
    size_t capacity = block->capacity + block->next->capacity;
    memset(block->data, 7, 100);
    spry_arena_adopt(arena, block);
    ck_assert_uint_eq(capacity_held(), capacity);
    spry_arena_alloc(arena, 100, 1);
    ck_assert(all_are(block->data, 100, 7));
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_test(tests, pieces_are_zeroed_aligned_and_apart);
    tcase_add_test(tests, nothing_is_not_a_failure);
    tcase_add_test(tests, impossible_sizes_are_refused);
    tcase_add_loop_test(tests, memory_grows_in_step_with_use, 0, G_N_ELEMENTS(piece_sizes));
    tcase_add_test(tests, an_owners_array_is_used_first);
    tcase_add_test(tests, adopted_blocks_are_held_and_left_untouched);
}
