/* Which tasks a pool takes, and on which threads they run. */
#include "tests/pool/support.h"

#include "base/clock.h"
#include "base/thread.h"
#include "pool/pool.h"

START_TEST(order_is_core_then_queue_then_maximum_then_refusal) {
    Held tasks[5], extra;
    g_autoptr(SpryPool) pool = NEW_POOL(.name = "p", .core_threads = 2, .max_threads = 3, .max_queued = 2);
    ck_assert_uint_eq(stats_of(pool).threads, 0);

    const uint32_t threads_after[] = { 1, 2, 2, 2, 3 };
    for (size_t i = 0; i < 5; i++) {
        assert_submitted(pool, held(&tasks[i]));
        ck_assert_uint_eq(stats_of(pool).threads, threads_after[i]);
    }
    ck_assert_int_eq(spry_pool_submit(pool, held(&extra)), SPRY_OVERLOADED);

    latch_wait(&tasks[4].started); /* The task that starts a thread passes the queue. */
    ck_assert_str_eq(tasks[4].thread, "p-3");
    latch_open(&tasks[4].release);
    latch_wait(&tasks[2].started);
    ck_assert_uint_eq(latch_count(&tasks[3].started), 0);
    release_all(tasks, 5);
    ck_assert_uint_eq(latch_count(&extra.started), 0);
}
END_TEST

START_TEST(below_the_core_a_thread_starts_though_another_is_idle) {
    Held first, second;
    g_autoptr(SpryPool) pool = NEW_POOL(.core_threads = 2);
    assert_submitted(pool, quick(&first));
    latch_wait(&first.finished);
    assert_submitted(pool, quick(&second));
    latch_wait(&second.finished);
    ck_assert_str_eq(first.thread, "spry-pool-1");
    ck_assert_str_eq(second.thread, "spry-pool-2");
}
END_TEST

/* From the second round on the workers are parked, and none can wake while the batch holds the lock. */
START_TEST(a_batch_fills_exactly_the_threads_and_the_queue) {
    static const uint32_t cores[] = { 8, 3, SPRY_NONE, 8 }, queues[] = { 4, 4, 4, 0 };
    Held tasks[14];
    size_t places = 8 + queues[_i];
    g_autoptr(SpryPool) pool =
        NEW_POOL(.core_threads = cores[_i], .max_threads = 8, .max_queued = queues[_i] ? queues[_i] : SPRY_NONE);
    for (int round = 0; round < 20; round++) {
        SpryTask *batch = held_batch(tasks, 14);
        ck_assert_int_eq(spry_pool_submit_batch(pool, &batch), SPRY_OVERLOADED);
        ck_assert_ptr_eq(batch, &tasks[places].task);
        ck_assert_ptr_eq(batch->next, &tasks[places + 1].task);
        release_all(tasks, places);
    }
}
END_TEST

START_TEST(tasks_that_block_spread_over_all_parked_workers) {
    static Held tasks[50];
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 50);
    for (int round = 0; round < 3; round++) {
        SpryTask *batch = held_batch(tasks, 50);
        ck_assert_int_eq(spry_pool_submit_batch(pool, &batch), SPRY_OK);
        ck_assert_ptr_null(batch);
        for (size_t i = 0; i < 50; i++)
            latch_wait(&tasks[i].started);
        release_all(tasks, 50);
    }
}
END_TEST

START_TEST(the_worker_that_parked_last_goes_first) {
    Held tasks[3], next;
    g_autoptr(SpryPool) pool = NEW_POOL(.name = "p", .max_threads = 3);
    for (size_t i = 0; i < 3; i++)
        assert_submitted(pool, held(&tasks[i]));
    release_all(&tasks[2], 1);
    release_all(&tasks[0], 1);
    release_all(&tasks[1], 1);
    for (int round = 0; round < 10; round++) {
        assert_submitted(pool, quick(&next));
        latch_wait(&next.finished);
        ck_assert_str_eq(next.thread, "p-2");
    }
}
END_TEST

START_TEST(a_lone_sequential_caller_is_never_refused) {
    Held task;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = SPRY_NONE);
    quick(&task);
    unsigned done = 0;
    while (done < 100000 && spry_pool_submit(pool, &task.task) == SPRY_OK)
        latch_wait_for(&task.finished, ++done);
    ck_assert_uint_eq(done, 100000);
}
END_TEST

static Latch thread_ends = LATCH, watched = LATCH, gate = LATCH;

static void on_thread_end(void *data G_GNUC_UNUSED) {
    latch_open(&thread_ends);
}

static void watch_thread(SpryTask *task) {
    static GPrivate key = G_PRIVATE_INIT(on_thread_end);
    g_private_set(&key, task);
    latch_open(&watched);
    latch_wait(&gate);
}

START_TEST(threads_above_the_core_retire_and_the_pool_grows_again) {
    uint32_t core = (uint32_t)_i;
    SpryTask tasks[3];
    Held again[3];
    g_autoptr(SpryPool) pool = NEW_POOL(.core_threads = core ? core : SPRY_NONE, .max_threads = 3,
                                        .max_queued = SPRY_NONE, .keep_alive_ms = 20);
    for (size_t i = 0; i < 3; i++) {
        tasks[i] = (SpryTask){ .run = watch_thread };
        assert_submitted(pool, &tasks[i]);
    }
    latch_wait_for(&watched, 3);
    SpryTime idle_from = spry_now();
    latch_open(&gate);
    latch_wait_for(&thread_ends, 3 - core);
    ck_assert_int_ge(spry_now() - idle_from, 20 * SPRY_MS);
    ck_assert(!spry_pool_wait(pool, 50));
    ck_assert_uint_eq(stats_of(pool).threads, core);

    for (size_t i = 0; i < 3; i++)
        assert_submitted(pool, held(&again[i]));
    release_all(again, 3);
}
END_TEST

START_TEST(a_refused_thread_costs_no_task_and_no_place) {
    Held tasks[4], extra;
    g_autoptr(SpryPool) pool = NEW_POOL(.name = "p", .max_threads = 3, .max_queued = 1);
    refuse_threads(true);
    g_test_expect_message("spry", G_LOG_LEVEL_WARNING, "cannot start thread p-1: *");
    ck_assert_int_eq(spry_pool_submit(pool, held(&extra)), SPRY_OVERLOADED); /* Nobody would take it from the queue. */
    g_test_assert_expected_messages();

    refuse_threads(false);
    assert_submitted(pool, held(&tasks[0]));
    refuse_threads(true);
    assert_submitted(pool, held(&tasks[1]));
    ck_assert_int_eq(spry_pool_submit(pool, &extra.task), SPRY_OVERLOADED);
    ck_assert_uint_eq(stats_of(pool).threads, 1);

    refuse_threads(false);
    assert_submitted(pool, held(&tasks[2]));
    assert_submitted(pool, held(&tasks[3]));
    ck_assert_int_eq(spry_pool_submit(pool, &extra.task), SPRY_OVERLOADED);
    release_all(tasks, 4);
    ck_assert_str_eq(tasks[3].thread, "p-3");
}
END_TEST

START_TEST(a_reservation_holds_a_place_and_a_thread_past_the_shutdown) {
    Held task, extra;
    g_autoptr(SpryPool) pool =
        NEW_POOL(.core_threads = SPRY_NONE, .max_threads = 1, .max_queued = 1, .keep_alive_ms = SPRY_NONE);
    ck_assert_int_eq(spry_pool_reserve(pool), SPRY_OK);
    ck_assert_int_eq(spry_pool_reserve(pool), SPRY_OK);
    ck_assert_int_eq(spry_pool_reserve(pool), SPRY_OVERLOADED);
    ck_assert_int_eq(spry_pool_submit(pool, held(&extra)), SPRY_OVERLOADED);

    ck_assert_ptr_null(spry_pool_shutdown_now(pool));
    ck_assert_int_eq(spry_pool_reserve(pool), SPRY_SHUT_DOWN);
    ck_assert(!spry_pool_wait(pool, 20));
    spry_pool_submit_reserved(pool, quick(&task));
    latch_wait(&task.finished);
    ck_assert_str_eq(task.thread, "spry-pool-1");
    ck_assert(!spry_pool_wait(pool, 0));
    spry_pool_unreserve(pool, 1);
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));
}
END_TEST

START_TEST(a_withdrawn_task_frees_its_place_and_never_runs) {
    Held running, queued[3], extra;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = 3);
    assert_submitted(pool, held(&running));
    SpryTask *batch = held_batch(queued, 3);
    ck_assert_int_eq(spry_pool_offer(pool, &batch), SPRY_OK);
    ck_assert(!spry_pool_withdraw(pool, &running.task));
    ck_assert(!spry_pool_withdraw(pool, quick(&extra)));
    ck_assert(spry_pool_withdraw(pool, &queued[_i].task));
    ck_assert(!spry_pool_withdraw(pool, &queued[_i].task));
    assert_submitted(pool, &extra.task);

    for (int i = 0; i < 3; i++)
        latch_open(&queued[i].release);
    latch_open(&running.release);
    latch_wait(&extra.finished);
    ck_assert(!spry_pool_withdraw(pool, &extra.task));
    for (int i = 0; i < 3; i++)
        ck_assert_uint_eq(latch_count(&queued[i].finished), i != _i);
}
END_TEST

static const struct {
    uint32_t core, max, queued;
    const char *message;
} bad_options[] = {
    { 5, 4, 0, "core_threads (5) exceeds max_threads (4)" },
    { 0, SPRY_NONE, 0, "a pool needs a thread" },
    { 0, SPRY_UNLIMITED, 0, "core_threads is unlimited" },
    { 16, 32, SPRY_UNLIMITED, "max_threads can never be reached" },
    { SPRY_NONE, 2, SPRY_UNLIMITED, "max_threads can never be reached" },
};

START_TEST(bad_options_are_explained) {
    g_autoptr(GError) error = NULL;
    SpryPoolOptions options =
        SPRY_POOL_OPTIONS(.core_threads = bad_options[_i].core, .max_threads = bad_options[_i].max,
                          .max_queued = bad_options[_i].queued);
    ck_assert_ptr_null(spry_pool_new(&options, &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_OPTION));
    assert_contains(error->message, bad_options[_i].message);
}
END_TEST

START_TEST(the_default_is_a_thread_a_core_and_a_queue_of_1000) {
    size_t places = spry_core_count() + 1000;
    g_autofree Held *tasks = g_new(Held, places + 1);
    g_autoptr(SpryPool) pool = new_pool(NULL);
    SpryTask *batch = held_batch(tasks, places + 1);
    ck_assert_int_eq(spry_pool_submit_batch(pool, &batch), SPRY_OVERLOADED);
    ck_assert_ptr_eq(batch, &tasks[places].task);
    ck_assert_uint_eq(stats_of(pool).threads, spry_core_count());
    release_all(tasks, places);
}
END_TEST

START_TEST(stock_of_reservations_does_not_show_and_keeps_the_bound) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = 2, .max_queued = 198), NULL);
    unsigned places = _i ? 10 : 200;
    for (unsigned i = 1; i <= places; i++) {
        ck_assert_int_eq(spry_pool_reserve_from_stock(pool), SPRY_OK);
        SpryPoolStats stats = SPRY_POOL_STATS;
        spry_pool_stats(pool, &stats);
        ck_assert(stats.reservations == i && stats.active == 0);
    }
    if (_i == 1)
        ck_assert(spry_pool_resize(pool, 2, 2, 8, NULL));
    if (_i == 2)
        spry_pool_shutdown(pool);
    ck_assert_int_eq(spry_pool_reserve_from_stock(pool), _i == 2 ? SPRY_SHUT_DOWN : SPRY_OVERLOADED);
    spry_pool_unreserve(pool, places);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, stock_of_reservations_does_not_show_and_keeps_the_bound, 0, 3);
    tcase_add_test(tests, order_is_core_then_queue_then_maximum_then_refusal);
    tcase_add_test(tests, below_the_core_a_thread_starts_though_another_is_idle);
    tcase_add_loop_test(tests, a_batch_fills_exactly_the_threads_and_the_queue, 0, 4);
    tcase_add_test(tests, tasks_that_block_spread_over_all_parked_workers);
    tcase_add_test(tests, the_worker_that_parked_last_goes_first);
    tcase_add_test(tests, a_lone_sequential_caller_is_never_refused);
    tcase_add_loop_test(tests, threads_above_the_core_retire_and_the_pool_grows_again, 0, 3);
    tcase_add_test(tests, a_refused_thread_costs_no_task_and_no_place);
    tcase_add_test(tests, a_reservation_holds_a_place_and_a_thread_past_the_shutdown);
    tcase_add_loop_test(tests, a_withdrawn_task_frees_its_place_and_never_runs, 0, 3);
    tcase_add_loop_test(tests, bad_options_are_explained, 0, G_N_ELEMENTS(bad_options));
    tcase_add_test(tests, the_default_is_a_thread_a_core_and_a_queue_of_1000);
}
