/* How a pool ends: from outside, from its own tasks, and in a race with submitters. */
#include "tests/pool/support.h"

#include "base/clock.h"
#include "pool/pool.h"

#include <spry/scheduler.h>
#include <stdatomic.h>

START_TEST(shutdown_finishes_the_queue_and_refuses_the_rest) {
    Held running, queued, late;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1);
    assert_submitted(pool, held(&running));
    assert_submitted(pool, quick(&queued));
    spry_pool_shutdown(pool);
    ck_assert_int_eq(spry_pool_submit(pool, quick(&late)), SPRY_SHUT_DOWN);

    SpryTime start = spry_now();
    ck_assert(!spry_pool_wait(pool, 20));
    ck_assert_int_ge(spry_now() - start, 20 * SPRY_MS);
    latch_open(&running.release);
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));
    ck_assert_uint_eq(latch_count(&queued.finished), 1);
    ck_assert_uint_eq(latch_count(&late.started), 0);
}
END_TEST

START_TEST(an_idle_pool_is_done_only_after_shutdown) {
    g_autoptr(SpryPool) pool = new_pool(NULL);
    ck_assert(!spry_pool_wait(pool, 0));
    spry_pool_shutdown(pool);
    ck_assert(spry_pool_wait(pool, 0));
    spry_pool_free(NULL);
}
END_TEST

START_TEST(shutdown_now_hands_back_the_queue_except_what_was_offered) {
    Held running, first, offered, second;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1);
    assert_submitted(pool, held(&running));
    assert_submitted(pool, quick(&first));
    ck_assert_int_eq(spry_pool_offer(pool, &(SpryTask *){ quick(&offered) }), SPRY_OK);
    assert_submitted(pool, quick(&second));

    ck_assert_ptr_eq(spry_pool_shutdown_now(pool), &first.task);
    ck_assert_ptr_eq(first.task.next, &second.task);
    ck_assert_ptr_null(second.task.next);
    ck_assert_ptr_null(spry_pool_shutdown_now(pool));
    latch_open(&running.release);
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));
    ck_assert_uint_eq(latch_count(&offered.finished), 1);
    ck_assert_uint_eq(latch_count(&first.started) + latch_count(&second.started), 0);
}
END_TEST

static SpryPool *own_pool;
static Latch entered = LATCH, go = LATCH, left = LATCH;
static atomic_uint clean_waits;

static void await_go(SpryTask *task G_GNUC_UNUSED) {
    latch_open(&entered);
    latch_wait(&go);
}

static void hold_in_finish(SpryTask *task, bool ran G_GNUC_UNUSED) {
    await_go(task);
}

static void do_nothing(SpryTask *task G_GNUC_UNUSED) {}

START_TEST(wait_covers_finish) {
    SpryTask task = { .run = do_nothing, .finish = hold_in_finish };
    g_autoptr(SpryPool) pool = new_pool(NULL);
    assert_submitted(pool, &task);
    latch_wait(&entered);
    spry_pool_shutdown(pool);
    ck_assert(!spry_pool_wait(pool, 20));
    latch_open(&go);
}
END_TEST

static void free_own_pool(SpryTask *task G_GNUC_UNUSED, bool ran G_GNUC_UNUSED) {
    spry_pool_free(g_steal_pointer(&own_pool));
    latch_open(&left);
}

static void await_go_and_free_own_pool(SpryTask *task) {
    await_go(task);
    free_own_pool(task, true);
}

/* From `run` and from `finish`, with and without a queue behind the only worker. */
START_TEST(the_only_worker_frees_its_pool) {
    static SpryTask in_run = { .run = await_go_and_free_own_pool },
                    in_finish = { .run = await_go, .finish = free_own_pool };
    Held queued[2];
    size_t count = _i & 2;
    own_pool = NEW_POOL(.max_threads = 1);
    assert_submitted(own_pool, _i & 1 ? &in_finish : &in_run);
    for (size_t i = 0; i < count; i++)
        assert_submitted(own_pool, quick(&queued[i]));
    latch_open(&go);
    latch_wait(&left);
    for (size_t i = 0; i < count; i++)
        ck_assert_uint_eq(latch_count(&queued[i].finished), 1);
}
END_TEST

static void wait_for_own_pool(SpryTask *task G_GNUC_UNUSED) {
    latch_open(&entered);
    clean_waits += spry_pool_wait(own_pool, SPRY_UNLIMITED);
}

START_TEST(tasks_that_wait_for_their_pool_do_not_wait_for_each_other) {
    SpryTask tasks[3];
    own_pool = NEW_POOL(.max_threads = 2);
    for (size_t i = 0; i < 3; i++) {
        tasks[i] = (SpryTask){ .run = wait_for_own_pool };
        assert_submitted(own_pool, &tasks[i]);
    }
    latch_wait_for(&entered, 3);
    spry_pool_free(own_pool);
    ck_assert_uint_eq(clean_waits, 3);
}
END_TEST

static void poll_own_pool(SpryTask *task) {
    await_go(task);
    clean_waits += spry_pool_wait(own_pool, 0);
}

START_TEST(a_pool_returns_to_its_maximum_after_a_stand_in) {
    SpryTask poll = { .run = poll_own_pool, .finish = hold_in_finish };
    Held first, second;
    own_pool = NEW_POOL(.max_threads = 1);
    assert_submitted(own_pool, &poll);
    assert_submitted(own_pool, held(&first));
    assert_submitted(own_pool, quick(&second));
    latch_open(&go);
    latch_wait_for(&entered, 2);
    latch_wait(&first.started);
    ck_assert(!spry_pool_wait(own_pool, 20));
    ck_assert_uint_eq(latch_count(&second.started), 0);
    latch_open(&first.release);
    spry_pool_free(own_pool);
    ck_assert_uint_eq(clean_waits, 0);
    ck_assert_uint_eq(latch_count(&second.finished), 1);
}
END_TEST

enum {
    SUBMITTERS = 3,
    TASKS_EACH = 200,
    ROUNDS = 100,
};

typedef struct {
    SpryTask task;
    unsigned runs, finishes, drops, returns, refusals; /* Plain, so that ThreadSanitizer checks the hand-overs. */
} Counted;

typedef struct {
    SpryPool *pool; /* Or NULL, and then the scheduler takes the tasks. */
    SpryScheduler *scheduler;
    Latch *progress;
    pthread_t thread;
    Counted tasks[TASKS_EACH];
} Submitter;

static void count_run(SpryTask *task) {
    ((Counted *)task)->runs++;
}

static void count_finish(SpryTask *task, bool ran) {
    ((Counted *)task)->finishes += ran;
    ((Counted *)task)->drops += !ran;
}

static void *submit_all(void *data) {
    Submitter *self = data;
    for (uint32_t i = 0; i < TASKS_EACH; i++) {
        SpryTask *task = &self->tasks[i].task;
        self->tasks[i] =
            (Counted){ .task = { .run = count_run, .finish = count_finish, .priority = (int32_t)(i % 5) } };
        SpryStatus status = !self->pool ? spry_scheduler_after(self->scheduler, task, i % 2)
                            : i % 2     ? spry_pool_submit(self->pool, task)
                                        : spry_pool_submit_batch(self->pool, &task);
        if (status != SPRY_OK)
            self->tasks[i].refusals++;
        latch_open(self->progress);
        if (self->pool && i % 7 == 0 && spry_pool_withdraw(self->pool, &self->tasks[i].task))
            self->tasks[i].returns++;
        if (self->pool && i % 64 == 63)
            spry_pool_resize(self->pool, 1, 1 + i % 5, 0, NULL);
        if (i % 8 == 0)
            g_thread_yield();
    }
    return NULL;
}

static void race_with_shutdown(SpryPool *pool, SpryScheduler *scheduler, GRand *random) {
    static Submitter submitters[SUBMITTERS];
    Latch progress = LATCH;
    for (Submitter *each = submitters; each < submitters + SUBMITTERS; each++) {
        *each = (Submitter){ .pool = pool, .scheduler = scheduler, .progress = &progress };
        ck_assert_int_eq(pthread_create(&each->thread, NULL, submit_all, each), 0);
    }
    latch_wait_for(&progress, (unsigned)g_rand_int_range(random, 0, SUBMITTERS * TASKS_EACH));

    SpryTask *returned = NULL;
    if (g_rand_boolean(random))
        returned = pool ? spry_pool_shutdown_now(pool) : spry_scheduler_shutdown_now(scheduler);
    else if (pool)
        spry_pool_shutdown(pool);
    else
        spry_scheduler_shutdown(scheduler);
    for (; returned; returned = returned->next)
        ((Counted *)returned)->returns++;
    ck_assert(pool ? spry_pool_wait(pool, SPRY_UNLIMITED) : spry_scheduler_wait(scheduler, SPRY_UNLIMITED));

    for (Submitter *each = submitters; each < submitters + SUBMITTERS; each++)
        pthread_join(each->thread, NULL);
    for (Submitter *each = submitters; each < submitters + SUBMITTERS; each++) {
        for (const Counted *task = each->tasks; task < each->tasks + TASKS_EACH; task++)
            if (task->runs + task->drops + task->returns + task->refusals != 1 || task->finishes != task->runs)
                ck_abort_msg("a task had %u runs, %u finishes, %u drops, %u returns and %u refusals", task->runs,
                             task->finishes, task->drops, task->returns, task->refusals);
    }
}

START_TEST(in_a_race_with_shutdown_a_task_has_one_fate) {
    static const uint32_t cores[] = { SPRY_NONE, 1, 4 }, queues[] = { SPRY_NONE, 2, 500 };
    static const uint32_t keep_alives[] = { SPRY_NONE, 1, SPRY_UNLIMITED };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        SpryRejection rejection = (SpryRejection)(round % 4);
        if (rejection == SPRY_REJECT_DISCARD_OLDEST && queues[round / 3 % 3] == SPRY_NONE)
            rejection = SPRY_REJECT_ABORT;
        g_autoptr(SpryPool) pool =
            NEW_POOL(.core_threads = cores[round % 3], .max_threads = 4, .max_queued = queues[round / 3 % 3],
                     .keep_alive_ms = keep_alives[round / 9 % 3], .rejection = rejection,
                     .order = (SpryQueueOrder)(round / 4 % 2));
        race_with_shutdown(pool, NULL, random);
        SpryPoolStats stats = stats_of(pool);
        ck_assert_uint_eq(stats.submitted, stats.completed + stats.removed);
        ck_assert_uint_eq(stats.threads + stats.active + stats.queued, 0);
    }
}
END_TEST

START_TEST(in_a_race_with_shutdown_a_delayed_task_has_one_fate) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(SpryScheduler) scheduler =
            spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 2, .max_tasks = round % 2 ? 20 : 1000), NULL);
        race_with_shutdown(NULL, scheduler, random);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, shutdown_finishes_the_queue_and_refuses_the_rest);
    tcase_add_test(tests, an_idle_pool_is_done_only_after_shutdown);
    tcase_add_test(tests, shutdown_now_hands_back_the_queue_except_what_was_offered);
    tcase_add_test(tests, wait_covers_finish);
    tcase_add_loop_test(tests, the_only_worker_frees_its_pool, 0, 4);
    tcase_add_test(tests, tasks_that_wait_for_their_pool_do_not_wait_for_each_other);
    tcase_add_test(tests, a_pool_returns_to_its_maximum_after_a_stand_in);
    tcase_add_test(tests, in_a_race_with_shutdown_a_task_has_one_fate);
    tcase_add_test(tests, in_a_race_with_shutdown_a_delayed_task_has_one_fate);
}
