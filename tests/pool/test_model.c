/* Drives a pool and a sequential model of Java's rule with the same random operations, and compares them after each.
 * Every task blocks until the test ends it, so the model knows which events to wait for. */
#include "tests/pool/support.h"

#include "pool/pool.h"

#include <inttypes.h>

enum {
    SEEDS = 120,
    STEPS = 120,
    LARGEST = 5, /* Of the pool's sizes. */
};

typedef enum {
    UNUSED,
    QUEUED,
    RUNNING,
    COMPLETED,
    DROPPED,
    RETURNED, /* Refused, withdrawn or handed back. */
} Fate;

typedef struct {
    SpryTask task;
    Latch started, release, finished;
    unsigned drops;
    Fate fate; /* According to the model. */
    bool must_run;
} Job;

/* Jobs are used in order, so the lower of two is the older. */
static struct Model {
    uint32_t core, max, capacity, threads, largest;
    bool by_priority, retires_at_once, no_threads, shut_down;
    SpryRejection rejection;
    unsigned stops, submitted, removed, rejected, run_by_caller;
    Job jobs[STEPS];
    size_t used;
} model;

static Latch stopped;
static pthread_t driver;
static unsigned run_by_caller;

#define EACH_JOB(job) for (Job *job = model.jobs; job < model.jobs + model.used; job++) // NOLINT(*-parentheses)

static uint32_t count(Fate fate) {
    uint32_t jobs = 0;
    EACH_JOB(job) {
        jobs += job->fate == fate;
    }
    return jobs;
}

static int32_t rank(const Job *job) {
    return model.by_priority ? job->task.priority : 0;
}

static Job *head_of_queue(bool droppable_only) {
    Job *head = NULL;
    EACH_JOB(job) {
        if (job->fate == QUEUED && !(droppable_only && job->must_run) && (!head || rank(job) > rank(head)))
            head = job;
    }
    return head;
}

static bool add_thread(uint32_t limit) {
    if (model.threads >= limit || model.no_threads)
        return false;
    model.threads++;
    model.largest = MAX(model.largest, model.threads);
    return true;
}

/* Each idle thread takes a job, or leaves, or stays. */
static void settle(void) {
    while (model.threads > count(RUNNING)) {
        Job *head = head_of_queue(false);
        bool unwanted = model.shut_down || (model.retires_at_once && model.threads > model.core);
        if (model.threads > model.max || (!head && unwanted)) {
            model.threads--;
            model.stops++;
        } else if (head) {
            head->fate = RUNNING;
        } else {
            break;
        }
    }
}

static bool queue_has_room(void) {
    uint32_t surplus = model.threads > model.max ? model.threads - model.max : 0;
    return model.threads && (model.threads > count(RUNNING) || count(QUEUED) + surplus < model.capacity);
}

static void discard_oldest(Job *newcomer) {
    Job *victim = NULL;
    newcomer->fate = QUEUED;
    EACH_JOB(job) {
        if (job->fate == QUEUED && !job->must_run && (!victim || rank(job) < rank(victim)))
            victim = job;
    }
    if (victim)
        victim->fate = DROPPED;
    model.submitted += victim != newcomer;
    model.removed += victim != newcomer;
}

static SpryStatus execute(Job *job) {
    job->fate = RETURNED;
    if (!model.shut_down && add_thread(model.core))
        job->fate = RUNNING;
    else if (!model.shut_down)
        job->fate = queue_has_room() ? QUEUED : add_thread(model.max) ? RUNNING : RETURNED;
    if (job->fate != RETURNED) {
        model.submitted++;
        return SPRY_OK;
    }

    model.rejected++;
    if (model.shut_down || job->must_run || model.rejection == SPRY_REJECT_ABORT)
        return model.shut_down ? SPRY_SHUT_DOWN : SPRY_OVERLOADED;
    if (model.rejection == SPRY_REJECT_DISCARD_OLDEST)
        discard_oldest(job);
    else
        job->fate = model.rejection == SPRY_REJECT_DISCARD ? DROPPED : COMPLETED;
    model.run_by_caller += job->fate == COMPLETED;
    return SPRY_OK;
}

static void run_job(SpryTask *task) {
    Job *job = SPRY_CONTAINER_OF(task, Job, task);
    latch_open(&job->started);
    if (pthread_equal(pthread_self(), driver))
        run_by_caller++;
    else
        latch_wait(&job->release);
}

static void finish_job(SpryTask *task, bool ran) {
    Job *job = SPRY_CONTAINER_OF(task, Job, task);
    if (ran)
        latch_open(&job->finished);
    else
        job->drops++;
}

static void count_stop(void *data G_GNUC_UNUSED) {
    latch_open(&stopped);
}

static uint32_t pick(GRand *random, uint32_t least, uint32_t most) {
    return (uint32_t)g_rand_int_range(random, (int32_t)least, (int32_t)most + 1);
}

static Job *pick_job(GRand *random, Fate fate) {
    uint32_t skipped = pick(random, 0, MAX(count(fate), 1) - 1);
    EACH_JOB(job) {
        if (job->fate == fate && skipped-- == 0)
            return job;
    }
    return NULL;
}

static uint32_t or_none(uint32_t size) {
    return size ? size : SPRY_NONE;
}

static void pick_sizes(GRand *random) {
    model.max = pick(random, 1, LARGEST);
    model.core = pick(random, 0, model.max);
    model.capacity = pick(random, model.rejection == SPRY_REJECT_DISCARD_OLDEST, LARGEST);
}

static void submit(SpryPool *pool, GRand *random) {
    Job *job = &model.jobs[model.used++];
    *job = (Job){ .task = { .run = run_job, .finish = finish_job, .priority = g_rand_int_range(random, -1, 3) },
                  .started = LATCH,
                  .release = LATCH,
                  .finished = LATCH };
    uint32_t way = pick(random, 0, 3);
    job->must_run = way == 0;
    SpryTask *list = &job->task;
    SpryStatus expected = execute(job);
    ck_assert_int_eq(way == 0   ? spry_pool_offer(pool, &list)
                     : way == 1 ? spry_pool_submit_batch(pool, &list)
                                : spry_pool_submit(pool, list),
                     expected);
}

static void complete(Job *job) {
    if (!job)
        return;
    job->fate = COMPLETED;
    latch_open(&job->release);
    latch_wait(&job->finished);
}

static void withdraw(SpryPool *pool, Job *job) {
    if (!job)
        return;
    ck_assert_int_eq(spry_pool_withdraw(pool, &job->task), job->fate == QUEUED);
    if (job->fate == QUEUED) {
        job->fate = RETURNED;
        model.removed++;
    }
}

static void resize(SpryPool *pool, GRand *random) {
    pick_sizes(random);
    ck_assert(spry_pool_resize(pool, or_none(model.core), model.max, or_none(model.capacity), NULL));
    for (uint32_t waiting = count(QUEUED); waiting && add_thread(model.core);)
        waiting--;
}

static void prestart(SpryPool *pool) {
    while (!model.shut_down && add_thread(model.core))
        continue;
    ck_assert_int_eq(spry_pool_prestart(pool, NULL), model.shut_down || model.threads >= model.core);
}

static void shut_down(SpryPool *pool, bool now) {
    model.shut_down = true;
    if (!now) {
        spry_pool_shutdown(pool);
        return;
    }
    for (SpryTask *task = spry_pool_shutdown_now(pool); task; task = task->next) {
        ck_assert_ptr_eq(task, head_of_queue(true));
        ((Job *)task)->fate = RETURNED;
        model.removed++;
    }
    ck_assert_ptr_null(head_of_queue(true));
}

static void compare(SpryPool *pool) {
    settle();
    EACH_JOB(job) {
        if (job->fate == RUNNING)
            latch_wait(&job->started);
    }
    latch_wait_for(&stopped, model.stops);
    EACH_JOB(job) {
        if (latch_count(&job->started) != (job->fate == RUNNING || job->fate == COMPLETED)
            || latch_count(&job->finished) != (job->fate == COMPLETED) || job->drops != (job->fate == DROPPED))
            ck_abort_msg("job %td should have the fate %d", job - model.jobs, job->fate);
    }

    SpryPoolStats stats = stats_of(pool);
    const uint64_t actual[] = { stats.threads,          stats.largest_threads, stats.active,  stats.queued,
                                stats.submitted,        stats.completed,       stats.removed, stats.rejected,
                                stats.queue_wait.count, run_by_caller };
    uint32_t completed = count(COMPLETED) - model.run_by_caller;
    const uint64_t expected[] = { model.threads, model.largest, count(RUNNING), count(QUEUED), model.submitted,
                                  completed,     model.removed, model.rejected, completed,     model.run_by_caller };
    for (size_t i = 0; i < G_N_ELEMENTS(actual); i++)
        if (actual[i] != expected[i])
            ck_abort_msg("figure %zu is %" PRIu64 ", not %" PRIu64, i, actual[i], expected[i]);
}

static void step(SpryPool *pool, GRand *random, bool near_the_end) {
    uint32_t dice = pick(random, 0, 99);
    if (dice < 50) {
        submit(pool, random);
    } else if (dice < 78) {
        complete(pick_job(random, RUNNING));
    } else if (dice < 85) {
        withdraw(pool, pick_job(random, dice < 82 ? QUEUED : (Fate)pick(random, RUNNING, RETURNED)));
    } else if (dice < 92) {
        resize(pool, random);
    } else if (dice < 94) {
        prestart(pool);
    } else if (near_the_end) {
        shut_down(pool, dice % 2);
    } else {
        model.no_threads = dice < 96;
        refuse_threads(model.no_threads);
    }
}

static void ignore_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                       const char *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {}

/* A failure names the iteration, which is the seed. */
START_TEST(the_pool_does_what_the_model_does) {
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, ignore_log, NULL);
    refuse_threads(false);
    driver = pthread_self();
    stopped = (Latch)LATCH;
    run_by_caller = 0;
    model = (struct Model){ .rejection = (SpryRejection)(_i % 4),
                            .by_priority = _i / 4 % 2,
                            .retires_at_once = _i / 8 % 2 };
    pick_sizes(random);
    g_autoptr(SpryPool) pool =
        NEW_POOL(.core_threads = or_none(model.core), .max_threads = model.max, .max_queued = or_none(model.capacity),
                 .keep_alive_ms = model.retires_at_once ? SPRY_NONE : SPRY_UNLIMITED, .rejection = model.rejection,
                 .order = model.by_priority ? SPRY_QUEUE_PRIORITY : SPRY_QUEUE_FIFO, .thread_stop = count_stop);

    for (int i = 0; i < STEPS; i++) {
        step(pool, random, i > STEPS * 3 / 4);
        compare(pool);
    }
    shut_down(pool, false);
    compare(pool);
    while (count(RUNNING)) {
        complete(pick_job(random, RUNNING));
        compare(pool);
    }
    ck_assert(spry_pool_wait(pool, SPRY_UNLIMITED));
    ck_assert_uint_eq(count(QUEUED) + model.threads, 0);
    ck_assert_uint_eq(latch_count(&stopped), model.stops);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_pool_does_what_the_model_does, 0, SEEDS);
}
