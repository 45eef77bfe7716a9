/* A pool whose tasks run on a GMainContext. */
#include "tests/pool/support.h"

#include <spry/future.h>
#include <spry/shutdown.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    SpryTask task;
    pthread_t thread;
    unsigned rank; /* 0 until it has run. */
} Mark;

static unsigned marks;

static void run_mark(SpryTask *task) {
    Mark *mark = SPRY_CONTAINER_OF(task, Mark, task);
    mark->thread = pthread_self();
    mark->rank = ++marks;
}

static SpryTask *marking(Mark *mark) {
    *mark = (Mark){ .task.run = run_mark };
    return &mark->task;
}

static void run_until_idle(GMainContext *context) {
    while (g_main_context_iteration(context, false))
        continue;
}

static gboolean set_flag(void *flag) {
    *(bool *)flag = true;
    return G_SOURCE_REMOVE;
}

START_TEST(tasks_wait_for_the_loop_within_the_bound) {
    g_autoptr(SpryPool) pool = NEW_POOL(.context = g_main_context_default(), .max_queued = 2);
    Mark tasks[4];
    for (int round = 0; round < 2; round++) {
        marks = 0;
        for (int i = 0; i < 3; i++)
            assert_submitted(pool, marking(&tasks[i]));
        ck_assert_int_eq(spry_pool_submit(pool, marking(&tasks[3])), SPRY_OVERLOADED);
        ck_assert_uint_eq(marks, 0);
        run_until_idle(NULL);
        for (unsigned i = 0; i < 3; i++) {
            ck_assert_uint_eq(tasks[i].rank, i + 1);
            ck_assert(pthread_equal(tasks[i].thread, pthread_self()));
        }
    }
    ck_assert_uint_eq(stats_of(pool).completed, 6);
    ck_assert_uint_eq(stats_of(pool).rejected, 2);
}
END_TEST

static SpryPool *shared_pool;

static void run_again(SpryTask *task) {
    spry_pool_submit(shared_pool, task);
}

START_TEST(endless_work_leaves_other_sources_their_turns) {
    g_autoptr(SpryPool) pool = shared_pool = NEW_POOL(.context = g_main_context_default());
    SpryTask endless = { .run = run_again };
    assert_submitted(pool, &endless);
    bool has_fired = false;
    g_timeout_add(5, set_flag, &has_fired);
    while (!has_fired)
        g_main_context_iteration(NULL, true);
    ck_assert_ptr_eq(spry_pool_shutdown_now(pool), &endless);
}
END_TEST

static bool note_thread(SpryFuture *future G_GNUC_UNUSED, void *thread, GError **error G_GNUC_UNUSED) {
    *(pthread_t *)thread = pthread_self();
    return true;
}

START_TEST(a_wait_on_the_contexts_thread_runs_the_tasks_and_no_other_source) {
    SpryPool *pool = NEW_POOL(.context = g_main_context_default());
    bool has_fired = false;
    guint idle = g_idle_add_full(G_PRIORITY_HIGH, set_flag, &has_fired, NULL);
    pthread_t thread;
    g_autoptr(SpryFuture) future = spry_pool_call(pool, &SPRY_WORK(.run = note_thread, .data = &thread), NULL);
    ck_assert(spry_future_wait(future, SPRY_UNLIMITED, NULL));
    ck_assert(pthread_equal(thread, pthread_self()));

    Mark last;
    assert_submitted(pool, marking(&last));
    spry_pool_free(pool);
    ck_assert_uint_eq(last.rank, 1);
    ck_assert(!has_fired);
    g_source_remove(idle);
    ck_assert(!g_main_context_pending(NULL));
}
END_TEST

static void *wait_briefly(void *pool) {
    return GINT_TO_POINTER(spry_pool_wait(pool, 20));
}

START_TEST(another_threads_wait_runs_nothing_although_the_context_is_free) {
    g_autoptr(SpryPool) pool = NEW_POOL(.context = g_main_context_default());
    Mark task;
    assert_submitted(pool, marking(&task));
    spry_pool_shutdown(pool);
    pthread_t other;
    void *is_done;
    pthread_create(&other, NULL, wait_briefly, pool);
    pthread_join(other, &is_done);
    ck_assert(!is_done);
    ck_assert_uint_eq(task.rank, 0);
    run_until_idle(NULL);
    ck_assert_uint_eq(task.rank, 1);
}
END_TEST

static void *run_until_marked(void *context) {
    while (!marks)
        g_main_context_iteration(context, true);
    return NULL;
}

START_TEST(a_context_whose_thread_has_ended_is_run_by_whoever_waits) {
    g_autoptr(GMainContext) context = g_main_context_new();
    SpryPool *pool = NEW_POOL(.context = context);
    pthread_t thread, ran_on;
    pthread_create(&thread, NULL, run_until_marked, context);
    g_autoptr(SpryFuture) future = spry_pool_call(pool, &SPRY_WORK(.run = note_thread, .data = &ran_on), NULL);
    ck_assert(spry_future_wait(future, SPRY_UNLIMITED, NULL));
    ck_assert(pthread_equal(ran_on, thread));

    Mark first, last;
    assert_submitted(pool, marking(&first));
    pthread_join(thread, NULL);
    assert_submitted(pool, marking(&last));
    spry_pool_free(pool);
    ck_assert_uint_eq(last.rank, 2);
}
END_TEST

static void free_own_pool(SpryTask *task) {
    spry_pool_free(shared_pool);
    run_mark(task);
}

START_TEST(a_task_that_frees_its_pool_has_the_rest_run_first) {
    shared_pool = NEW_POOL(.context = g_main_context_default());
    Mark outer = { .task.run = free_own_pool }, inner;
    assert_submitted(shared_pool, &outer.task);
    assert_submitted(shared_pool, marking(&inner));
    run_until_idle(NULL);
    ck_assert_uint_eq(inner.rank, 1);
    ck_assert_uint_eq(outer.rank, 2);
    ck_assert(pthread_equal(inner.thread, pthread_self()));
}
END_TEST

static void say_task(SpryTask *task G_GNUC_UNUSED) {
    printf("task");
}

static gboolean say_source(void *data G_GNUC_UNUSED) {
    printf("source");
    return G_SOURCE_REMOVE;
}

static int return_with_a_task_left(void) {
    static SpryTask task = { .run = say_task };
    shared_pool = spry_pool_new(&SPRY_POOL_OPTIONS(.context = g_main_context_default()), NULL);
    g_idle_add_full(G_PRIORITY_HIGH, say_source, NULL, NULL);
    return spry_pool_submit(shared_pool, &task) != SPRY_OK;
}

START_TEST(exit_runs_the_tasks_and_no_other_source) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(return_with_a_task_left, &output), 0);
    ck_assert_str_eq(output, "task");
}
END_TEST

START_TEST(options_for_threads_are_refused) {
    GMainContext *context = g_main_context_default();
    const SpryPoolOptions wrong[] = {
        SPRY_POOL_OPTIONS(.context = context, .max_threads = 2),
        SPRY_POOL_OPTIONS(.context = context, .preset = SPRY_POOL_CACHED),
        SPRY_POOL_OPTIONS(.context = context, .stack_size = 1 << 20),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!spry_pool_new(&wrong[i], &error));
        assert_contains(error->message, "a pool with a context");
    }
    g_autoptr(SpryPool) pool = NEW_POOL(.context = context);
    ck_assert(!spry_pool_resize(pool, 0, 2, 0, NULL));
    ck_assert(spry_pool_resize(pool, 0, 0, 5, NULL));
    ck_assert(spry_pool_prestart(pool, NULL));
    ck_assert_uint_eq(stats_of(pool).threads, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, tasks_wait_for_the_loop_within_the_bound);
    tcase_add_test(tests, endless_work_leaves_other_sources_their_turns);
    tcase_add_test(tests, a_wait_on_the_contexts_thread_runs_the_tasks_and_no_other_source);
    tcase_add_test(tests, another_threads_wait_runs_nothing_although_the_context_is_free);
    tcase_add_test(tests, a_context_whose_thread_has_ended_is_run_by_whoever_waits);
    tcase_add_test(tests, a_task_that_frees_its_pool_has_the_rest_run_first);
    tcase_add_test(tests, exit_runs_the_tasks_and_no_other_source);
    tcase_add_test(tests, options_for_threads_are_refused);
}
