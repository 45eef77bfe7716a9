/* Calls of a quick method, which a worker takes together. */
#include "pool/calls.h"
#include "pool/state.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

enum {
    CALLS = 100,
};

typedef struct {
    SpryCallTask work;
    bool blocks;
    atomic_uint runs;
} Call;

static Call calls[CALLS];
static SpryMethodShare method;
static SpryHost host;
static Latch blocked = LATCH, release = LATCH, finished = LATCH;

static void run(SpryTask *task) {
    Call *call = SPRY_CONTAINER_OF(task, Call, work.task);
    call->runs++;
    if (call->blocks) {
        latch_open(&blocked);
        latch_wait(&release);
    }
}

static void finish(SpryTask *task G_GNUC_UNUSED, bool ran G_GNUC_UNUSED) {
    latch_open(&finished);
}

/* Every worker has parked, and the method counts as quick however slow this machine is. */
static SpryPool *new_pool(uint32_t threads) {
    SpryPool *pool = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = threads, .max_queued = CALLS), NULL);
    ck_assert(spry_pool_prestart(pool, NULL));
    for (bool is_idle = false; !is_idle; g_thread_yield()) {
        pthread_mutex_lock(&pool->lock);
        is_idle = pool->parked.length == threads;
        pthread_mutex_unlock(&pool->lock);
    }
    method.mean = 1;
    host = spry_host("caller");
    return pool;
}

/* Returns how many were refused. */
static unsigned offer(SpryPool *pool, Call *first, unsigned count) {
    for (Call *call = first; call < first + count; call++)
        call->work = (SpryCallTask){
            { .run = run, .finish = finish, .next = call + 1 < first + count ? &call[1].work.task : NULL },
            { .method = &method, .host = &host },
        };
    unsigned refused = 0;
    for (SpryTask *task = spry_pool_offer_calls(pool, &first->work.task).full; task; task = task->next)
        refused++;
    return refused;
}

static void expect_stats(SpryPool *pool, uint32_t active, uint64_t completed) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(pool, &stats);
    ck_assert_uint_eq(stats.active, active);
    ck_assert_uint_eq(stats.queued, 0);
    ck_assert_uint_eq(stats.completed, completed);
}

static void end(SpryPool *pool) {
    latch_open(&release);
    latch_wait_for(&finished, CALLS);
    expect_stats(pool, 0, CALLS);
    for (int i = 0; i < CALLS; i++)
        ck_assert_uint_eq(calls[i].runs, 1);
    spry_pool_forget_method(pool, &method);
    spry_pool_free(pool);
}

/* All workers but one block, wherever the seed puts them in the batches. */
START_TEST(calls_that_block_hold_up_neither_earlier_nor_later_ones) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    unsigned threads = 2 + (unsigned)_i % 4, blocking = 0;
    while (blocking < threads - 1) {
        Call *call = &calls[g_rand_int_range(random, 0, _i % 3 ? CALLS : 8)];
        blocking += !call->blocks;
        call->blocks = true;
    }
    SpryPool *pool = new_pool(threads);
    ck_assert_uint_eq(offer(pool, calls, CALLS), 0);
    latch_wait_for(&blocked, blocking);
    latch_wait_for(&finished, CALLS - blocking);
    expect_stats(pool, blocking, CALLS - blocking);
    end(pool);
}
END_TEST

START_TEST(last_idle_worker_ends_what_has_run_before_it_blocks_too) {
    for (int i = 5; i < CALLS; i++)
        calls[i].blocks = true;
    SpryPool *pool = new_pool(2);
    ck_assert_uint_eq(offer(pool, calls, CALLS), 0);
    latch_wait_for(&blocked, 2);
    latch_wait_for(&finished, 5);

    static Call more[10];
    ck_assert_uint_eq(offer(pool, more, 10), 3);
    for (int i = 0; i < 7; i++)
        ck_assert(spry_pool_withdraw_call(pool, &more[i].work));
    end(pool);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, calls_that_block_hold_up_neither_earlier_nor_later_ones, 0, 24);
    tcase_add_test(tests, last_idle_worker_ends_what_has_run_before_it_blocks_too);
}
