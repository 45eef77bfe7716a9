/* Histograms, a pool's times, and the registry. test_model.c covers the counters. */
#include "tests/pool/support.h"

#include "base/histogram.h"
#include "pool/pool.h"
#include "pool/registry.h"

START_TEST(each_bound_is_the_last_time_of_its_bucket) {
    ck_assert_uint_eq(spry_histogram_bound(0), 256);
    ck_assert_uint_eq(spry_histogram_bound(1), 320);
    ck_assert_uint_eq(spry_histogram_bound(48), 1 << 20);
    for (size_t i = 0; i < SPRY_HISTOGRAM_BUCKETS - 1; i++) {
        ck_assert_uint_eq(spry_histogram_bucket(spry_histogram_bound(i)), i);
        ck_assert_uint_eq(spry_histogram_bucket(spry_histogram_bound(i) + 1), i + 1);
    }
    ck_assert_uint_eq(spry_histogram_bucket(0), 0);
    ck_assert_uint_eq(spry_histogram_bucket(UINT64_MAX), SPRY_HISTOGRAM_BUCKETS - 1);
}
END_TEST

static int compare_times(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

START_TEST(percentiles_of_merged_histograms_are_in_the_true_bucket) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t times[1000], sum = 0;
    SpryHistogram parts[2] = { 0 }, all = { 0 };
    ck_assert_uint_eq(spry_histogram_percentile(&all, 50), 0);
    for (size_t i = 0; i < 1000; i++) {
        times[i] = (uint64_t)g_rand_int(random) << 10;
        times[i] >>= g_rand_int_range(random, 0, 40);
        sum += times[i];
        spry_histogram_record(&parts[i % 2], (SpryTime)times[i]);
    }
    spry_histogram_merge(&all, &parts[0]);
    spry_histogram_merge(&all, &parts[1]);
    qsort(times, 1000, sizeof *times, compare_times);

    ck_assert_uint_eq(all.count, 1000);
    ck_assert_uint_eq((uint64_t)all.sum_ns, sum);
    ck_assert_uint_eq(spry_histogram_percentile(&all, 100), times[999]);
    for (size_t percent = 0; percent < 100; percent++)
        ck_assert_uint_eq(spry_histogram_bucket(spry_histogram_percentile(&all, (double)percent)),
                          spry_histogram_bucket(times[percent ? percent * 10 - 1 : 0]));
}
END_TEST

START_TEST(fine_quantiles_are_at_most_1_percent_above_the_true_time) {
    static SpryFineHistogram fine;
    ck_assert_int_eq(spry_fine_histogram_quantile(&fine, 500), 0);
    SpryTime times[1000];
    for (size_t i = 0; i < 1000; i++)
        spry_fine_histogram_record(&fine, times[i] = i ? times[i - 1] + times[i - 1] / 49 : 1000); /* To 10 minutes. */
    ck_assert(fine.min_ns == 1000 && fine.whole.count == 1000);
    for (unsigned i = 0; i < 1000; i++) {
        SpryTime quantile = spry_fine_histogram_quantile(&fine, i + 1);
        ck_assert(quantile >= times[i] && quantile < times[i] + times[i] / 100);
        ck_assert_uint_eq(spry_fine_histogram_count_until(&fine, times[i]), i + 1);
    }
    spry_fine_histogram_record(&fine, INT64_MAX);
    ck_assert_int_eq(spry_fine_histogram_quantile(&fine, 1000), INT64_MAX);
}
END_TEST

static void *record_many(void *histogram) {
    for (SpryTime time = -1; time < 99999; time++)
        spry_histogram_record(histogram, time);
    return NULL;
}

START_TEST(a_merge_beside_the_writer_adds_up) {
    SpryHistogram live = { 0 }, seen;
    pthread_t writer;
    ck_assert_int_eq(pthread_create(&writer, NULL, record_many, &live), 0);
    do {
        seen = (SpryHistogram){ 0 };
        spry_histogram_merge(&seen, &live);
        uint64_t count = 0;
        for (size_t i = 0; i < SPRY_HISTOGRAM_BUCKETS; i++)
            count += seen.buckets[i];
        ck_assert_uint_eq(seen.count, count);
    } while (seen.count < 100000);
    pthread_join(writer, NULL);
    ck_assert_uint_eq(live.max_ns, 99998);
}
END_TEST

START_TEST(the_wait_and_the_run_are_timed_apart) {
    Held first, second;
    g_autoptr(SpryPool) pool = NEW_POOL(.preset = SPRY_POOL_SINGLE);
    SpryTime before = spry_now();
    assert_submitted(pool, held(&first));
    assert_submitted(pool, quick(&second));
    latch_wait(&first.started);
    ck_assert(!spry_pool_wait(pool, 20));
    latch_open(&first.release);
    latch_wait(&second.finished);

    const SpryTask *a = &first.task, *b = &second.task;
    ck_assert_int_ge(spry_task_submitted(a), before);
    ck_assert_int_ge(spry_task_ended(a) - spry_task_started(a), 20 * SPRY_MS);
    ck_assert_int_ge(spry_task_started(b) - spry_task_submitted(b), 20 * SPRY_MS);
    ck_assert_int_ge(spry_task_started(b), spry_task_ended(a));
    ck_assert_int_le(spry_task_ended(b), spry_now());

    SpryPoolStats stats = stats_of(pool);
    SpryTime started = spry_task_started(a) + spry_task_started(b);
    ck_assert_int_eq((SpryTime)stats.queue_wait.sum_ns, started - spry_task_submitted(a) - spry_task_submitted(b));
    ck_assert_int_eq((SpryTime)stats.run_time.sum_ns, spry_task_ended(a) + spry_task_ended(b) - started);
}
END_TEST

START_TEST(an_older_programs_stats_are_not_overrun) {
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 3);
    SpryPoolStats stats = { .size = offsetof(SpryPoolStats, queued), .queued = 77 };
    spry_pool_stats(pool, &stats);
    ck_assert_uint_eq(stats.max_threads, 3);
    ck_assert_uint_eq(stats.queued, 77);
}
END_TEST

static void add_label(SpryPool *pool, const char *label, void *labels) {
    g_string_append_printf(labels, "%s=%u ", label, stats_of(pool).max_threads);
}

static void assert_pools(const char *expected) {
    g_autoptr(GString) labels = g_string_new(NULL);
    spry_pool_each(add_label, labels);
    ck_assert_str_eq(labels->str, expected);
}

START_TEST(live_pools_are_listed_and_found_by_distinct_labels) {
    Held task;
    g_autoptr(SpryPool) first = NEW_POOL(.name = "db", .max_threads = 1);
    g_autoptr(SpryPool) lookalike = NEW_POOL(.name = "db#2", .max_threads = 2);
    g_autoptr(SpryPool) second = NEW_POOL(.name = "db", .max_threads = 3);
    assert_pools("db=1 db#2=2 db#3=3 ");
    SpryPool *found = spry_pool_find("db#3");
    ck_assert_ptr_eq(found, second);
    spry_pool_unref(found);
    ck_assert_ptr_null(spry_pool_find("d"));

    assert_submitted(first, held(&task));
    spry_pool_shutdown(first);
    spry_pool_shutdown(lookalike);
    assert_pools("db=1 db#2=3 ");
    latch_open(&task.release);
    ck_assert(spry_pool_wait(first, SPRY_UNLIMITED));
    assert_pools("db=3 ");
}
END_TEST

static void *come_and_go(void *done) {
    for (int i = 0; i < 2000; i++)
        spry_pool_free(spry_pool_new(&SPRY_POOL_OPTIONS(.name = "brief"), NULL));
    latch_open(done);
    return NULL;
}

START_TEST(pools_may_end_while_they_are_listed) {
    Latch done = LATCH;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, come_and_go, &done), 0);
    while (!latch_count(&done)) {
        g_autoptr(GString) labels = g_string_new(NULL);
        spry_pool_each(add_label, labels);
    }
    pthread_join(thread, NULL);
    assert_pools("");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_bound_is_the_last_time_of_its_bucket);
    tcase_add_test(tests, fine_quantiles_are_at_most_1_percent_above_the_true_time);
    tcase_add_test(tests, percentiles_of_merged_histograms_are_in_the_true_bucket);
    tcase_add_test(tests, a_merge_beside_the_writer_adds_up);
    tcase_add_test(tests, the_wait_and_the_run_are_timed_apart);
    tcase_add_test(tests, an_older_programs_stats_are_not_overrun);
    tcase_add_test(tests, live_pools_are_listed_and_found_by_distinct_labels);
    tcase_add_test(tests, pools_may_end_while_they_are_listed);
}
