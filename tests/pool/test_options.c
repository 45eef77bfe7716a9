/* Presets, policies, the making of threads, and resizing. test_model.c covers how they combine. */
#include "tests/pool/support.h"

#include "base/thread.h"
#include "pool/pool.h"

static void assert_sizes(SpryPool *pool, uint32_t core, uint32_t max, uint32_t queued) {
    SpryPoolStats stats = stats_of(pool);
    ck_assert_uint_eq(stats.core_threads, core);
    ck_assert_uint_eq(stats.max_threads, max);
    ck_assert_uint_eq(stats.max_queued, queued);
}

START_TEST(presets_give_defaults_and_options_win) {
    uint32_t cores = spry_core_count();
    const struct {
        SpryPoolOptions options;
        uint32_t core, max, queued;
    } cases[] = {
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_FIXED), cores, cores, 1000 },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_SINGLE, .max_queued = SPRY_UNLIMITED), 1, 1, SPRY_UNLIMITED },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_CACHED), 0, SPRY_UNLIMITED, 0 },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_CACHED, .max_threads = 9), 0, 9, 0 },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_RECOMMENDED), MIN(2 * cores, 100), 100, 1000 },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_RECOMMENDED, .max_threads = 1), 1, 1, 1000 },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_RECOMMENDED, .core_threads = 150), 150, 150, 1000 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SpryPool) pool = new_pool(&cases[i].options);
        assert_sizes(pool, cases[i].core, cases[i].max, cases[i].queued);
    }
}
END_TEST

START_TEST(a_cached_pool_uses_its_thread_again_and_thread_per_task_never) {
    Held task;
    g_autoptr(SpryPool) pool = NEW_POOL(.name = "p", .preset = _i ? SPRY_POOL_THREAD_PER_TASK : SPRY_POOL_CACHED);
    for (int round = 1; round <= 50; round++) {
        assert_submitted(pool, quick(&task));
        latch_wait(&task.finished);
        g_autofree char *name = g_strdup_printf("p-%d", _i ? round : 1);
        ck_assert_str_eq(task.thread, name);
    }
}
END_TEST

static bool pass_on(SpryPool *pool, SpryTask *task, void *other) {
    return stats_of(pool).rejected && spry_pool_submit(other, task) == SPRY_OK; /* Takes the pool's lock. */
}

START_TEST(the_users_policy_takes_or_refuses_each_task_of_a_batch) {
    Held tasks[4], offered;
    g_autoptr(SpryPool) spare = NEW_POOL(.name = "spare", .max_threads = 1, .max_queued = SPRY_NONE);
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = SPRY_NONE, .reject = pass_on, .data = spare);
    SpryTask *batch = held_batch(tasks, 4);
    ck_assert_int_eq(spry_pool_submit_batch(pool, &batch), SPRY_OVERLOADED);
    ck_assert_ptr_eq(batch, &tasks[2].task);
    ck_assert_ptr_eq(batch->next, &tasks[3].task);
    ck_assert_uint_eq(stats_of(pool).rejected, 3);
    release_all(&tasks[1], 1);
    ck_assert_str_eq(tasks[1].thread, "spare-1");

    ck_assert_int_eq(spry_pool_offer(pool, &(SpryTask *){ quick(&offered) }), SPRY_OVERLOADED);
    spry_pool_shutdown(pool);
    ck_assert_int_eq(spry_pool_submit(pool, &tasks[2].task), SPRY_SHUT_DOWN);
    release_all(tasks, 1);
}
END_TEST

static SpryPool *own_pool;
static unsigned drops;

static void count_drop(SpryTask *task G_GNUC_UNUSED, bool ran) {
    drops += !ran && stats_of(own_pool).rejected; /* Takes the pool's lock. */
}

START_TEST(a_batch_is_dropped_task_by_task_outside_the_lock) {
    Held tasks[6];
    own_pool =
        NEW_POOL(.max_threads = 1, .max_queued = 2, .rejection = _i ? SPRY_REJECT_DISCARD_OLDEST : SPRY_REJECT_DISCARD);
    SpryTask *batch = held_batch(tasks, 6);
    for (size_t i = 1; i < 6; i++) {
        tasks[i].task.finish = count_drop;
        latch_open(&tasks[i].release);
    }
    ck_assert_int_eq(spry_pool_submit_batch(own_pool, &batch), SPRY_OK);
    ck_assert_ptr_null(batch);
    ck_assert_uint_eq(drops, 3);
    release_all(tasks, 1);
    spry_pool_free(own_pool);
    for (size_t i = 1; i < 6; i++)
        ck_assert_uint_eq(latch_count(&tasks[i].started), _i ? i >= 4 : i <= 2);
}
END_TEST

START_TEST(threads_are_named_by_the_pattern) {
    static const char *const names[][2] = { { "db[%d]io", "db[1]io" },
                                            { "plain", "plain" },
                                            { "%s%n%d%d", "%s%n1%d" } };
    Held task;
    g_autoptr(SpryPool) pool = NEW_POOL(.thread_name = names[_i][0]);
    assert_submitted(pool, quick(&task));
    latch_wait(&task.finished);
    ck_assert_str_eq(task.thread, names[_i][1]);
}
END_TEST

typedef struct {
    Latch started, stopping, may_stop;
    size_t stack_size;
} Hooks;

static void on_start(void *data) {
    Hooks *hooks = data;
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &hooks->stack_size);
    pthread_attr_destroy(&attributes);
    latch_open(&hooks->started);
}

static void on_stop(void *data) {
    Hooks *hooks = data;
    latch_open(&hooks->stopping);
    latch_wait(&hooks->may_stop);
}

START_TEST(hooks_bracket_the_tasks_of_a_thread_and_the_wait_covers_them) {
    Hooks hooks = { LATCH, LATCH, LATCH, 0 };
    Held task;
    g_autoptr(SpryPool) pool =
        NEW_POOL(.stack_size = 24 << 20, .thread_start = on_start, .thread_stop = on_stop, .data = &hooks);
    assert_submitted(pool, held(&task));
    latch_wait(&task.started);
    ck_assert_uint_eq(latch_count(&hooks.started), 1);
    ck_assert_uint_ge(hooks.stack_size, 23 << 20);

    spry_pool_shutdown(pool);
    latch_open(&task.release);
    latch_wait(&hooks.stopping);
    ck_assert_uint_eq(latch_count(&task.finished), 1);
    ck_assert(!spry_pool_wait(pool, 20));
    latch_open(&hooks.may_stop);
}
END_TEST

static void wait_for_own_pool(void *data) {
    if (spry_pool_wait(own_pool, SPRY_UNLIMITED))
        latch_open(data);
}

START_TEST(a_stop_hook_may_wait_for_its_pool) {
    Latch waited = LATCH;
    own_pool = NEW_POOL(.core_threads = 3, .thread_stop = wait_for_own_pool, .data = &waited);
    ck_assert(spry_pool_prestart(own_pool, NULL));
    spry_pool_free(own_pool);
    ck_assert_uint_eq(latch_count(&waited), 3);
}
END_TEST

START_TEST(an_impossible_stack_is_reported_and_the_counts_stay_right) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryPool) pool = NEW_POOL(.name = "p", .stack_size = SIZE_MAX / 8 * 7);
    ck_assert(!spry_pool_prestart(pool, &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_SYSTEM));
    assert_contains(error->message, "cannot start thread p-1");
    ck_assert_uint_eq(stats_of(pool).largest_threads, 0);
}
END_TEST

START_TEST(bad_options_are_explained) {
    const struct {
        SpryPoolOptions options;
        const char *message;
    } cases[] = {
        { SPRY_POOL_OPTIONS(.stack_size = 256), "stack_size (256 bytes) is below" },
        { SPRY_POOL_OPTIONS(.reject = pass_on, .rejection = SPRY_REJECT_DISCARD), "both set" },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_CACHED, .rejection = SPRY_REJECT_DISCARD_OLDEST), "needs a queue" },
        { SPRY_POOL_OPTIONS(.preset = SPRY_POOL_CACHED, .max_queued = SPRY_UNLIMITED), "can never be reached" },
        { SPRY_POOL_OPTIONS(.preset = (SpryPoolPreset)5), "preset (5)" },
        { SPRY_POOL_OPTIONS(.order = (SpryQueueOrder)2), "order (2)" },
        { SPRY_POOL_OPTIONS(.rejection = (SpryRejection)4), "rejection (4)" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_ptr_null(spry_pool_new(&cases[i].options, &error));
        assert_contains(error->message, cases[i].message);
    }
}
END_TEST

START_TEST(resizing_keeps_what_is_not_given_and_a_fixed_pool_fixed) {
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 4);
    ck_assert(spry_pool_resize(pool, 0, 6, 0, NULL));
    assert_sizes(pool, 6, 6, 1000);
    ck_assert(spry_pool_resize(pool, 3, 0, 0, NULL));
    ck_assert(spry_pool_resize(pool, 0, 0, SPRY_NONE, NULL));
    assert_sizes(pool, 3, 3, 0);
    ck_assert(spry_pool_resize(pool, 2, 5, 10, NULL));
    ck_assert(spry_pool_resize(pool, 0, 8, 0, NULL));
    assert_sizes(pool, 2, 8, 10);

    g_autoptr(GError) too_small = NULL, unreachable = NULL;
    ck_assert(!spry_pool_resize(pool, 0, 1, 20, &too_small));
    assert_contains(too_small->message, "core_threads (2) exceeds max_threads (1)");
    ck_assert(!spry_pool_resize(pool, 0, 0, SPRY_UNLIMITED, &unreachable));
    assert_contains(unreachable->message, "can never be reached");
    assert_sizes(pool, 2, 8, 10);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, presets_give_defaults_and_options_win);
    tcase_add_loop_test(tests, a_cached_pool_uses_its_thread_again_and_thread_per_task_never, 0, 2);
    tcase_add_test(tests, the_users_policy_takes_or_refuses_each_task_of_a_batch);
    tcase_add_loop_test(tests, a_batch_is_dropped_task_by_task_outside_the_lock, 0, 2);
    tcase_add_loop_test(tests, threads_are_named_by_the_pattern, 0, 3);
    tcase_add_test(tests, hooks_bracket_the_tasks_of_a_thread_and_the_wait_covers_them);
    tcase_add_test(tests, a_stop_hook_may_wait_for_its_pool);
    tcase_add_test(tests, an_impossible_stack_is_reported_and_the_counts_stay_right);
    tcase_add_test(tests, bad_options_are_explained);
    tcase_add_test(tests, resizing_keeps_what_is_not_given_and_a_fixed_pool_fixed);
}
