#include "tests/pool/support.h"

#include "base/clock.h"

#include <spry/scheduler.h>

enum {
    HOUR_MS = 3600 * 1000,
};

#define assert_scheduled(scheduler, task, delay_ms)                                                                    \
    ck_assert_int_eq(spry_scheduler_after(scheduler, task, delay_ms), SPRY_OK)

START_TEST(a_task_is_never_early_and_passes_a_later_one) {
    Held later, sooner;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, NULL);
    assert_scheduled(scheduler, quick(&later), HOUR_MS);
    for (uint32_t delay_ms = 0; delay_ms < 12; delay_ms++) {
        SpryTime start = spry_now();
        assert_scheduled(scheduler, quick(&sooner), delay_ms);
        latch_wait(&sooner.finished);
        ck_assert_int_ge(spry_now() - start, delay_ms * SPRY_MS);
    }
    ck_assert_str_eq(sooner.thread, "spry-timer-1");
    ck_assert_ptr_eq(spry_scheduler_shutdown_now(scheduler), &later.task);
}
END_TEST

static SpryTask in_order[500];
static size_t next_in_order;

static void count_if_next(SpryTask *task) {
    next_in_order += task == &in_order[next_in_order];
}

START_TEST(free_waits_for_tasks_and_equal_delays_keep_their_order) {
    SpryScheduler *scheduler = spry_scheduler_new(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++) {
        in_order[i].run = count_if_next;
        assert_scheduled(scheduler, &in_order[i], 20);
    }
    spry_scheduler_free(scheduler);
    ck_assert_uint_eq(next_in_order, G_N_ELEMENTS(in_order));
    spry_scheduler_free(NULL);
}
END_TEST

START_TEST(a_slow_task_holds_only_its_thread) {
    Held slow, other;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 2), NULL);
    assert_scheduled(scheduler, held(&slow), 0);
    assert_scheduled(scheduler, quick(&other), 5);
    latch_wait(&other.finished);
    latch_open(&slow.release);
}
END_TEST

START_TEST(max_tasks_counts_those_that_wait_and_those_that_run) {
    Held running, waiting, extra;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.max_tasks = 2), NULL);
    assert_scheduled(scheduler, held(&running), 0);
    assert_scheduled(scheduler, quick(&waiting), HOUR_MS);
    latch_wait(&running.started);
    ck_assert_int_eq(spry_scheduler_after(scheduler, quick(&extra), 0), SPRY_OVERLOADED);
    latch_open(&running.release);
    latch_wait(&running.finished);
    assert_scheduled(scheduler, &extra.task, 0);
    latch_wait(&extra.finished);
    ck_assert_ptr_eq(spry_scheduler_shutdown_now(scheduler), &waiting.task);
}
END_TEST

START_TEST(shutdown_keeps_the_tasks_and_shutdown_now_hands_them_back_in_order) {
    Held running, due, in_an_hour, in_two_hours, never, late;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, NULL);
    assert_scheduled(scheduler, held(&running), 0);
    latch_wait(&running.started);
    assert_scheduled(scheduler, quick(&never), SPRY_UNLIMITED);
    assert_scheduled(scheduler, quick(&in_two_hours), 2 * HOUR_MS);
    assert_scheduled(scheduler, quick(&in_an_hour), HOUR_MS);
    assert_scheduled(scheduler, quick(&due), 0);
    spry_scheduler_shutdown(scheduler);
    ck_assert_int_eq(spry_scheduler_after(scheduler, quick(&late), 0), SPRY_SHUT_DOWN);
    ck_assert(!spry_scheduler_wait(scheduler, 20));

    ck_assert_ptr_eq(spry_scheduler_shutdown_now(scheduler), &due.task);
    ck_assert_ptr_eq(due.task.next, &in_an_hour.task);
    ck_assert_ptr_eq(in_an_hour.task.next, &in_two_hours.task);
    ck_assert_ptr_eq(in_two_hours.task.next, &never.task);
    ck_assert_ptr_null(never.task.next);
    latch_open(&running.release);
    ck_assert(spry_scheduler_wait(scheduler, SPRY_UNLIMITED));
    ck_assert_uint_eq(latch_count(&due.started), 0);
}
END_TEST

static SpryScheduler *own_scheduler;
static Held follower;
static Latch freed = LATCH;

static void schedule_and_free(SpryTask *task G_GNUC_UNUSED) {
    spry_scheduler_after(own_scheduler, quick(&follower), 5);
    spry_scheduler_free(g_steal_pointer(&own_scheduler));
    latch_open(&freed);
}

START_TEST(a_task_schedules_another_and_frees_its_scheduler) {
    static SpryTask task = { .run = schedule_and_free };
    own_scheduler = spry_scheduler_new(NULL, NULL);
    assert_scheduled(own_scheduler, &task, 0);
    latch_wait(&freed);
    ck_assert_uint_eq(latch_count(&follower.finished), 1);
}
END_TEST

START_TEST(failures_are_explained) {
    g_autoptr(GError) option = NULL, system = NULL;
    ck_assert_ptr_null(spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 3, .max_tasks = 2), &option));
    ck_assert_str_eq(option->message, "threads (3) must be a number from 1 to max_tasks (2)");
    refuse_threads(true);
    ck_assert_ptr_null(spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.name = "t"), &system));
    refuse_threads(false);
    assert_contains(system->message, "cannot start thread t-clock");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_task_is_never_early_and_passes_a_later_one);
    tcase_add_test(tests, free_waits_for_tasks_and_equal_delays_keep_their_order);
    tcase_add_test(tests, a_slow_task_holds_only_its_thread);
    tcase_add_test(tests, max_tasks_counts_those_that_wait_and_those_that_run);
    tcase_add_test(tests, shutdown_keeps_the_tasks_and_shutdown_now_hands_them_back_in_order);
    tcase_add_test(tests, a_task_schedules_another_and_frees_its_scheduler);
    tcase_add_test(tests, failures_are_explained);
}
