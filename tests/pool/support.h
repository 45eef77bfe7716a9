/* What the suites of pool/ share. */
#ifndef SPRY_TESTS_POOL_SUPPORT_H
#define SPRY_TESTS_POOL_SUPPORT_H

#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <spry/pool.h>

/* A task that opens `started`, awaits `release`, and opens `finished` once its place is free. */
typedef struct {
    SpryTask task;
    Latch started, release, finished;
    char thread[64]; /* The name of the thread that ran it. */
} Held;

SpryTask *held(Held *task);
/* The same, released in advance. */
SpryTask *quick(Held *task);
/* A list of held tasks. */
SpryTask *held_batch(Held *tasks, size_t count);
/* Returns once they have finished. */
void release_all(Held *tasks, size_t count);

SpryPoolStats stats_of(SpryPool *pool);

/* Fails the test if the options are refused. */
#define NEW_POOL(...) new_pool(&SPRY_POOL_OPTIONS(__VA_ARGS__))
SpryPool *new_pool(const SpryPoolOptions *options);

#define assert_submitted(pool, task) ck_assert_int_eq(spry_pool_submit(pool, task), SPRY_OK)

/* Makes the system refuse new threads, or grant them again. */
void refuse_threads(bool refuse);

/* Runs `program` as the main function of a child, whose standard output and error go to `*output`. Returns its exit
 * status, or minus the signal that ended it. Call it before the test starts a thread. */
int run_program(int (*program)(void), char **output);

#endif
