/* The code of docs/pool.md, docs/futures.md and docs/shutdown-hooks.md. */
#include "tests/pool/support.h"

#include <signal.h>
#include <spry/scheduler.h>
#include <spry/shutdown.h>
#include <stdio.h>

typedef struct {
    SpryTask task;
    int number;
} Job;

static void run_job(SpryTask *task) {
    Job *job = SPRY_CONTAINER_OF(task, Job, task);
    printf("job %d\n", job->number);
    g_free(job);
}

static Job *new_job(int number) {
    Job *job = g_new(Job, 1);
    *job = (Job){ .task.run = run_job, .number = number };
    return job;
}

static bool use_pool(GError **error) {
    SpryPoolOptions options = SPRY_POOL_OPTIONS(.name = "jobs", .core_threads = 2, .max_threads = 8, .max_queued = 100);
    SpryPool *pool = spry_pool_new(&options, error);
    if (!pool)
        return false;

    Job *job = new_job(1);
    if (spry_pool_submit(pool, &job->task) != SPRY_OK)
        g_free(job);      /* Refused, so it is still ours. */
    spry_pool_free(pool); /* Waits for the job. */
    return true;
}

static bool use_scheduler(GError **error) {
    SpryScheduler *scheduler = spry_scheduler_new(NULL, error);
    if (!scheduler)
        return false;

    Job *job = new_job(2);
    if (spry_scheduler_after(scheduler, &job->task, 50) != SPRY_OK)
        g_free(job);
    spry_scheduler_free(scheduler); /* Waits for the job, 50 ms from now. */
    return true;
}

static bool finish_jobs(void *pool, uint32_t timeout_ms, GError **error) {
    spry_pool_shutdown(pool);
    if (spry_pool_wait(pool, timeout_ms))
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "jobs are still running");
    return false;
}

static bool run_until_signal(SpryPool *pool, GError **error) {
    spry_shutdown_add(SPRY_STAGE_WORKERS, finish_jobs, pool, NULL);
    return spry_shutdown_on_signals(10 * 1000, error) && spry_shutdown_wait(error);
}

static int pool_page(void) {
    return !(use_pool(NULL) && use_scheduler(NULL));
}

static int hooks_page(void) {
    sigset_t term; /* The signal stays pending until the example has opted in. */
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, NULL);
    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    spry_pool_submit(pool, &new_job(3)->task);
    kill(getpid(), SIGTERM);
    printf("clean: %d\n", run_until_signal(pool, NULL));
    return 0;
}

START_TEST(the_pool_page_is_true) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(pool_page, &output), 0);
    ck_assert_str_eq(output, "job 1\njob 2\n");
}
END_TEST

START_TEST(the_hooks_page_is_true) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(hooks_page, &output), 0);
    ck_assert_str_eq(output, "job 3\nclean: 1\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_pool_page_is_true);
    tcase_add_test(tests, the_hooks_page_is_true);
}
