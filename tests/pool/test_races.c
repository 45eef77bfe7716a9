/* Threads submit, cancel and resize at once, under each policy, until one of them shuts the pool down. */
#include "tests/pool/support.h"

#include <spry/future.h>
#include <stdatomic.h>

enum {
    THREADS = 3,
    STEPS = 1500,
    KEPT = 16,
};

static SpryPool *pool;
static atomic_uint seeds, accepted, ran, succeeded, ended, freed;

static bool run(SpryFuture *future G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    if (++ran % 8 == 0)
        sched_yield();
    return true;
}

static void done(void *data G_GNUC_UNUSED, const GError *error) {
    ended++;
    succeeded += !error;
}

static void free_data(void *data G_GNUC_UNUSED) {
    freed++;
}

static void *drive(void *shuts_down) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seeds++);
    SpryFuture *kept[KEPT] = { 0 };
    for (int step = 0; step < STEPS; step++) {
        SpryFuture **place = &kept[g_rand_int_range(random, 0, KEPT)];
        uint32_t choice = g_rand_int(random) % 16, size = 1 + g_rand_int(random) % 6;
        if (choice == 0)
            spry_pool_resize(pool, g_rand_boolean(random) ? size : SPRY_NONE, size, 1 + g_rand_int(random) % 20, NULL);
        else if (*place && choice < 4)
            spry_future_cancel(*place);
        else if (*place && choice == 4)
            spry_future_wait(*place, SPRY_UNLIMITED, NULL);
        spry_future_unref(*place);
        *place = spry_pool_call(
            pool, &SPRY_WORK(.run = run, .done = done, .free_data = free_data, .priority = (int32_t)size), NULL);
        accepted += *place != NULL;
    }
    if (shuts_down)
        spry_pool_shutdown_now(pool);
    for (size_t i = 0; i < KEPT; i++)
        spry_future_unref(kept[i]);
    return NULL;
}

START_TEST(each_future_ends_once_and_the_counts_add_up) {
    seeds = (unsigned)_i * THREADS;
    pool = NEW_POOL(.max_threads = 2, .keep_alive_ms = _i / 8 ? 1 : SPRY_NONE, .order = (SpryQueueOrder)(_i / 4 % 2),
                    .rejection = (SpryRejection)(_i % 4));
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, drive, i == 0 ? pool : NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));

    SpryPoolStats stats = stats_of(pool);
    ck_assert_uint_eq(stats.threads + stats.active + stats.queued, 0);
    ck_assert_uint_eq(stats.submitted, stats.completed + stats.removed);
    ck_assert_uint_eq(ended, accepted);
    ck_assert_uint_eq(succeeded, ran);
    ck_assert_uint_eq(freed, (uintmax_t)THREADS * STEPS);
    spry_pool_free(pool);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_future_ends_once_and_the_counts_add_up, 0, 16);
}
