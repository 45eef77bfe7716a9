/* Blocks and buffers. */
#include "tests/support/suite.h"

#include "base/buffer.h"

#include <sched.h>

START_TEST(a_block_holds_what_was_asked_and_wastes_at_most_half) {
    for (size_t power = 2; power <= 8 << 20; power *= 2) {
        const size_t edges[] = { power, power + power / 2 };
        for (size_t i = 0; i < 6; i++) {
            size_t total = MAX(edges[i / 3] + i % 3 - 1, sizeof(SpryBlock)), wanted = total - sizeof(SpryBlock);
            SpryBlock *block = spry_block_new(wanted);
            ck_assert_uint_ge(block->capacity, wanted);
            ck_assert_uint_le(block->capacity, MAX(total + total / 2, 1024));
            ck_assert(!block->next && !block->len && (uintptr_t)block->data % 16 == 0);
            memset(block->data, 1, block->capacity);
            block->len = wanted;
            spry_block_free(block);
        }
    }
    spry_block_free(NULL);
}
END_TEST

static void move_to(int core) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
}

START_TEST(a_freed_chain_is_recycled) {
    move_to(sched_getcpu());
    SpryBlock *first = spry_block_new(200000), *second = first->next = spry_block_new(5000);
    first->data[0] = 'a';
    second->data[100] = 'b';
    spry_block_free(first);
    first = spry_block_new(200001);
    second = first->next = spry_block_new(5001);
    ck_assert(first->data[0] == 'a' && second->data[100] == 'b');
    spry_block_free(first);
}
END_TEST

/* A newly mapped block is zero, so the marks count the blocks that the cache kept. */
START_TEST(the_cache_is_bounded) {
    unsigned kept = 0;
    for (int round = 0; round < 2; round++) {
        SpryBlock *chain = NULL;
        for (int i = 0; i < 40; i++) {
            SpryBlock *block = spry_block_new((1 << 20) - sizeof(SpryBlock));
            kept += block->data[0];
            block->data[0] = 1;
            block->next = chain;
            chain = block;
        }
        spry_block_free(chain);
    }
    ck_assert_uint_eq(kept, 16);
}
END_TEST

/* Returns how many of them were recycled ones. */
static unsigned take_marked(SpryBlock **chain, unsigned count, size_t capacity) {
    unsigned marked = 0;
    while (count--) {
        SpryBlock *block = spry_block_new(capacity);
        marked += block->data[capacity / 2] == 'm';
        memset(block->data, 'm', capacity);
        block->next = *chain;
        *chain = block;
    }
    return marked;
}

START_TEST(what_one_core_frees_reaches_the_others) {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    SpryBlock *chain = NULL;
    unsigned recycled = 0;
    for (int core = 0, visited = 0; visited < MIN(CPU_COUNT(&cores), 2); core++) {
        if (!CPU_ISSET((size_t)core, &cores))
            continue;
        move_to(core);
        recycled = take_marked(&chain, 256, 16000);
        spry_block_free(g_steal_pointer(&chain));
        visited++;
    }
    ck_assert(CPU_COUNT(&cores) == 1 || recycled >= 256 - (512 << 10) / 16000);
}
END_TEST

START_TEST(partly_filled_blocks_keep_few_pages_of_their_earlier_use) {
    const size_t capacity = (1 << 20) - sizeof(SpryBlock), len = 5000;
    for (int round = 0; round < 2; round++) {
        SpryBlock *chain = NULL;
        take_marked(&chain, 30, capacity);
        unsigned kept = 0;
        for (SpryBlock *block = chain; block; block = block->next) {
            spry_block_begin_slack(block, len);
            ck_assert_int_eq(block->data[len - 1], 'm');
            kept += block->data[capacity / 2] == 'm';
        }
        ck_assert_uint_eq(kept, 8);
        spry_block_free(chain);
    }
}
END_TEST

START_TEST(a_buffer_outgrows_its_owners_memory) {
    uint8_t start[4];
    SpryBuffer buffer = SPRY_BUFFER_IN(start);
    ck_assert(spry_buffer_append(&buffer, "0123", 4) && spry_buffer_append(&buffer, NULL, 0));
    ck_assert_ptr_eq(buffer.data, start);
    for (int i = 1; i < 5000; i++)
        ck_assert(spry_buffer_append(&buffer, "0123", 4));

    SpryBlock *block = spry_buffer_steal(&buffer);
    ck_assert(!buffer.data && !buffer.len && !buffer.capacity);
    ck_assert_uint_eq(block->len, 20000);
    ck_assert_mem_eq(block->data, "0123", 4);
    ck_assert_int_eq(memcmp(block->data, block->data + 4, block->len - 4), 0);
    spry_block_free(block);
}
END_TEST

START_TEST(an_impossible_size_is_refused_and_the_bytes_stay) {
    SpryBuffer buffer = { 0 };
    ck_assert(spry_buffer_append(&buffer, "kept", 4));
    ck_assert_ptr_null(spry_block_new(SIZE_MAX));
    ck_assert(!spry_buffer_reserve(&buffer, SIZE_MAX - 4));
    ck_assert(!spry_buffer_reserve(&buffer, SIZE_MAX));
    ck_assert_mem_eq(buffer.data, "kept", 4);
    spry_buffer_clear(&buffer);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_block_holds_what_was_asked_and_wastes_at_most_half);
    tcase_add_test(tests, a_buffer_outgrows_its_owners_memory);
    tcase_add_test(tests, an_impossible_size_is_refused_and_the_bytes_stay);
    if (!SPRY_EXACT_ALLOCATIONS) {
        tcase_add_test(tests, a_freed_chain_is_recycled);
        tcase_add_test(tests, the_cache_is_bounded);
        tcase_add_test(tests, what_one_core_frees_reaches_the_others);
        tcase_add_test(tests, partly_filled_blocks_keep_few_pages_of_their_earlier_use);
    }
}
