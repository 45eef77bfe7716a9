/* Memory after a burst, on a supplied clock. */
#include "tests/support/suite.h"

#include "base/buffer.h"
#include "base/reclaim.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCKS = 600,
    BLOCK = 90000,
    HUNDRED_MIB = 100 << 20,
};

/* How often malloc is asked in the next intervals. */
static unsigned pass(unsigned intervals) {
    static SpryTime now;
    unsigned trims = 0;
    while (intervals--)
        trims += spry_reclaim_memory(now += SPRY_RECLAIM_INTERVAL);
    return trims;
}

static bool is_resident(uint8_t *byte) {
    size_t page = (size_t)getpagesize();
    unsigned char state = 0;
    return mincore(byte - (uintptr_t)byte % page, page, &state) == 0 && state & 1;
}

/* Every tenth block stays, so that malloc cannot simply shrink its heap. */
START_TEST(pages_of_a_burst_go_back_to_the_system) {
    SpryBlock *stays = NULL, *goes = NULL;
    g_autoptr(GPtrArray) middles = g_ptr_array_new();
    for (int i = 1; i <= BLOCKS; i++) {
        SpryBlock *block = spry_block_new(BLOCK), **list = i % 10 ? &goes : &stays;
        memset(block->data, 1, BLOCK);
        block->next = *list;
        *list = block;
        if (list == &goes)
            g_ptr_array_add(middles, block->data + BLOCK / 2);
    }
    spry_block_free(goes);
    ck_assert_uint_gt(pass(3), 0);
    for (guint i = 0; i < middles->len; i++)
        ck_assert(!is_resident(middles->pdata[i]));
    spry_block_free(stays);
}
END_TEST

START_TEST(malloc_is_asked_once_after_a_load_and_never_during_it) {
    for (size_t interval = 0; interval < 20; interval++) {
        spry_note_allocated(HUNDRED_MIB + interval % 3 * (size_t)HUNDRED_MIB / 10);
        spry_note_freed(HUNDRED_MIB + interval % 3 * (size_t)HUNDRED_MIB / 10);
        ck_assert_uint_eq(pass(1), 0);
    }
    ck_assert_uint_eq(pass(1), 1);
    ck_assert_uint_eq(pass(100), 0);
}
END_TEST

/* A newly mapped block is zero. */
START_TEST(cache_keeps_the_sizes_in_use) {
    for (int interval = 0; interval < 5; interval++) {
        SpryBlock *block = spry_block_new(1 << 20);
        ck_assert_int_eq(block->data[0]++, interval);
        spry_block_free(block);
        pass(1);
    }
    pass(1);
    SpryBlock *block = spry_block_new(1 << 20);
    ck_assert_int_eq(block->data[0], 0);
    spry_block_free(block);
}
END_TEST

START_TEST(huge_buffer_keeps_its_bytes_as_it_grows) {
    SpryBuffer buffer = { 0 };
    for (size_t len = 7 << 20; len <= 28 << 20; len *= 2) {
        ck_assert(spry_buffer_resize(&buffer, len) && buffer.capacity >= len);
        ck_assert(!buffer.len || buffer.data[buffer.len - 1] == 'x');
        buffer.data[(buffer.len = len) - 1] = 'x';
    }
    spry_buffer_clear(&buffer);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, malloc_is_asked_once_after_a_load_and_never_during_it);
    tcase_add_test(tests, huge_buffer_keeps_its_bytes_as_it_grows);
    if (!SPRY_EXACT_ALLOCATIONS)
        tcase_add_test(tests, cache_keeps_the_sizes_in_use);
    if (mallinfo2().arena) /* A sanitizer brings a malloc of its own. */
        tcase_add_test(tests, pages_of_a_burst_go_back_to_the_system);
}
