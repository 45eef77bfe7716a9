/* Memory runs out at each allocation of encoding and decoding, in each protocol. */
#include "probe.h"
#include "tests/faults/inject.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <spry/spry.h>

/* `shift` moves the items, so that another field is the one that needs a new block. */
static Batch batch_in(SpryArena *arena, size_t shift) {
    enum {
        ITEMS = 20
    };
    static const SpryStr tags[] = { { "a \"tag\"\n", 8 }, { "another", 7 } };
    char *name = memset(spry_arena_alloc(arena, shift + 1, 1), 'n', shift + 1);
    Item *items = spry_arena_alloc(arena, ITEMS, sizeof *items);
    for (int i = 0; i < ITEMS; i++)
        items[i] = (Item){ .id = i, .name = { name, i ? 1 : shift }, .score = 0.5, .tags = { tags, 2 } };
    return (Batch){ .items = { items, ITEMS } };
}

START_TEST(lack_of_memory_is_an_error_and_never_a_wrong_value) {
    for (size_t shift = 0; shift < 1024; shift += 53) {
        g_autoptr(SpryArena) own = spry_arena_new();
        Batch batch = batch_in(own, shift), decoded;
        Plan plan = { AT_BLOCK, .error = ENOMEM };
        for (bool ok = false; !ok; plan.skip++) {
            g_autoptr(SpryArena) arena = spry_arena_new();
            g_autoptr(GError) error = NULL;
            inject(plan);
            g_autoptr(GBytes) bytes = spry_encode(&batch_type, &batch, (SpryProtocol)_i, &error);
            SpryBytes encoded = { bytes ? g_bytes_get_data(bytes, NULL) : NULL, bytes ? g_bytes_get_size(bytes) : 0 };
            ok = bytes && spry_decode(&batch_type, encoded, (SpryProtocol)_i, arena, &decoded, NULL, &error);
            ck_assert(stop_injecting() != ok);
            if (ok)
                ck_assert(batch_equal(&batch, &decoded));
            else
                assert_contains(error->message, "memory");
        }
        ck_assert_uint_gt(plan.skip, 1);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, lack_of_memory_is_an_error_and_never_a_wrong_value, 0, SPRY_PROTOCOL_JSON + 1);
}
