/* Threads and the clock. */
#include "tests/support/suite.h"

#include "base/clock.h"
#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

typedef struct {
    char name[64], kernel_name[16];
    sigset_t blocked;
} Seen;

static void look(void *data) {
    Seen *seen = data;
    g_strlcpy(seen->name, spry_thread_name(), sizeof seen->name);
    pthread_getname_np(pthread_self(), seen->kernel_name, sizeof seen->kernel_name);
    pthread_sigmask(SIG_BLOCK, NULL, &seen->blocked);
}

START_TEST(a_thread_is_named_and_blocks_only_the_signals_of_a_failed_write) {
    Seen seen;
    pthread_t thread;
    ck_assert(spry_thread_start(&thread, "thrift-worker-200", look, &seen, NULL));
    pthread_join(thread, NULL);
    ck_assert_str_eq(seen.name, "thrift-worker-200");
    for (int number = 1; number < NSIG; number++)
        ck_assert_int_eq(sigismember(&seen.blocked, number), number == SIGPIPE || number == SIGXFSZ);

    pthread_sigmask(SIG_BLOCK, NULL, &seen.blocked);
    ck_assert(!sigismember(&seen.blocked, SIGPIPE));
    ck_assert_ptr_null(spry_thread_name());
}
END_TEST

static const char *const abbreviations[][2] = {
    { "thrift-worker-9", "thrift-worker-9" },       { "thrift-worker-12", "thrift-worke-12" },
    { "thrift-worker-200", "thrift-work-200" },     { "thrift-client-1000000", "thr-cli-1000000" },
    { "thrift-clogin-1000000", "thr-clo-1000000" }, { "image-resizer-small-1", "image-res-sma-1" },
    { "image-resizer-large-1", "image-res-lar-1" }, { "17 of the many threads of a pool", "17 of the m    " },
    { "größenänderung-12", "größenänd-12" },        { "縮小画像作成-1", "縮小画像-1" },
    { "2024-01-01-000000-17", "01-01-000000-17" },
};

START_TEST(a_long_name_keeps_its_numbers) {
    Seen seen;
    pthread_t thread;
    ck_assert(spry_thread_start(&thread, abbreviations[_i][0], look, &seen, NULL));
    pthread_join(thread, NULL);
    ck_assert_str_eq(seen.kernel_name, abbreviations[_i][1]);
}
END_TEST

/* Starts another thread of its own name while it runs, and that one a third. */
static void look_with_namesakes(void *data) {
    static atomic_uint count;
    Seen *seen = data;
    pthread_t thread;
    look(seen);
    if (++count % 3 && spry_thread_start(&thread, seen->name, look_with_namesakes, seen + 1, NULL))
        pthread_join(thread, NULL);
}

START_TEST(threads_that_run_at_once_have_distinct_names) {
    for (int round = 0; round < 2; round++) {
        Seen seen[3] = { 0 };
        pthread_t thread;
        ck_assert(spry_thread_start(&thread, "thrift-worker-1", look_with_namesakes, seen, NULL));
        pthread_join(thread, NULL);
        ck_assert_str_eq(seen[0].kernel_name, "thrift-worker-1");
        ck_assert_str_eq(seen[1].kernel_name, "thrift-work-1#2");
        ck_assert_str_eq(seen[2].kernel_name, "thrift-work-1#3");
    }
}
END_TEST

START_TEST(the_core_count_follows_the_affinity_mask) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_uint_eq(spry_core_count(), 1);
}
END_TEST

START_TEST(timeouts_become_deadlines_and_back) {
    ck_assert_int_eq(spry_after(5, 2), 5 + 2 * SPRY_MS);
    ck_assert_int_eq(spry_after(5, SPRY_NONE), 5);
    ck_assert_int_eq(spry_after(5, SPRY_UNLIMITED), SPRY_NEVER);
    ck_assert_uint_eq(spry_ms_until(SPRY_NEVER), SPRY_UNLIMITED);
    ck_assert_uint_eq(spry_ms_until(SPRY_NEVER - 1), SPRY_NONE - 1);
    ck_assert_uint_eq(spry_ms_until(spry_now()), 0);

    SpryTime deadline = spry_now() + SPRY_SECOND + SPRY_MS / 2;
    uint32_t left_ms = spry_ms_until(deadline);
    ck_assert_int_ge(spry_after(spry_now(), left_ms), deadline);
}
END_TEST

START_TEST(a_wait_ends_no_sooner_than_its_deadline) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    SpryTime deadline = spry_after(spry_now(), 10);
    pthread_mutex_lock(&lock);
    while (spry_cond_wait_until(&cond, &lock, deadline))
        continue;
    pthread_mutex_unlock(&lock);
    ck_assert_int_ge(spry_now(), deadline);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_thread_is_named_and_blocks_only_the_signals_of_a_failed_write);
    tcase_add_loop_test(tests, a_long_name_keeps_its_numbers, 0, G_N_ELEMENTS(abbreviations));
    tcase_add_test(tests, threads_that_run_at_once_have_distinct_names);
    tcase_add_test(tests, the_core_count_follows_the_affinity_mask);
    tcase_add_test(tests, timeouts_become_deadlines_and_back);
    tcase_add_test(tests, a_wait_ends_no_sooner_than_its_deadline);
}
