/* Futures on pools and schedulers, repeated work, and cancellation. */
#include "tests/pool/support.h"

#include "pool/task.h"

#include <spry/future.h>
#include <stdatomic.h>

enum {
    HOUR_MS = 3600 * 1000,
    SUCCESS = -1,
    MOST_RUNS = 8,
};

/* Work that opens `started`, awaits `release` if it `blocks`, and fails on its `last_run`. */
typedef struct {
    bool blocks;
    unsigned last_run;
    Latch started, release, freed;
    unsigned runs, dones; /* Plain, so that ThreadSanitizer checks the hand-overs. */
    atomic_bool running;
    bool overlapped, saw_cancel;
    int outcome;
    SpryTime starts[MOST_RUNS], ends[MOST_RUNS];
} Probe;

#define PROBE(...) ((Probe){ .started = LATCH, .release = LATCH, .freed = LATCH, __VA_ARGS__ })

static bool run_probe(SpryFuture *future, void *data, GError **error) {
    Probe *probe = data;
    probe->overlapped |= atomic_exchange(&probe->running, true);
    size_t run = probe->runs++ % MOST_RUNS;
    probe->starts[run] = spry_now();
    latch_open(&probe->started);
    if (probe->blocks)
        latch_wait(&probe->release);
    probe->saw_cancel = spry_future_is_cancelled(future);
    probe->ends[run] = spry_now();
    probe->running = false;
    if (probe->runs == probe->last_run)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_TRANSPORT, "run %u failed", probe->runs);
    return probe->runs != probe->last_run;
}

static void note_outcome(void *data, const GError *error) {
    Probe *probe = data;
    probe->overlapped |= probe->running;
    probe->dones++;
    probe->outcome = error ? error->code : SUCCESS;
}

static void note_free(void *data) {
    latch_open(&((Probe *)data)->freed);
}

#define WORK(probe) (&SPRY_WORK(.run = run_probe, .done = note_outcome, .data = (probe), .free_data = note_free))

/* Waits for the end, checks it, and drops the reference. */
static void assert_ends(SpryFuture *future, int outcome, unsigned runs) {
    g_autoptr(GError) error = NULL;
    Probe *probe = spry_future_data(future);
    ck_assert_int_eq(spry_future_wait(future, SPRY_UNLIMITED, &error), outcome == SUCCESS);
    ck_assert_int_eq(error ? error->code : SUCCESS, outcome);
    ck_assert_int_eq(probe->outcome, outcome);
    ck_assert_uint_eq(probe->runs, runs);
    ck_assert(spry_future_is_done(future) && !spry_future_cancel(future));
    spry_future_unref(spry_future_ref(future));
    ck_assert(probe->dones == 1 && !probe->overlapped && !latch_count(&probe->freed));
    spry_future_unref(future);
    latch_wait(&probe->freed);
}

START_TEST(a_wait_times_out_and_the_work_goes_on) {
    Probe probe = PROBE(.blocks = true, .last_run = (unsigned)_i);
    g_autoptr(GError) error = NULL;
    SpryPool *pool = new_pool(NULL);
    SpryFuture *future = spry_pool_call(pool, WORK(&probe), NULL);
    SpryTime start = spry_now();
    ck_assert(!spry_future_wait(future, 20, &error));
    ck_assert_int_ge(spry_now() - start, 20 * SPRY_MS);
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_TIMEOUT) && !spry_future_is_done(future));
    latch_open(&probe.release);
    spry_pool_free(pool);
    assert_ends(future, _i ? SPRY_ERROR_TRANSPORT : SUCCESS, 1);
}
END_TEST

START_TEST(cancelling_frees_a_queued_place_and_only_tells_running_work) {
    Probe running = PROBE(.blocks = true), queued = PROBE(), next = PROBE();
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = 1);
    SpryFuture *first = spry_pool_call(pool, WORK(&running), NULL), *second = spry_pool_call(pool, WORK(&queued), NULL);
    ck_assert(spry_future_cancel(second));
    assert_ends(second, SPRY_ERROR_CANCELLED, 0);
    SpryFuture *third = spry_pool_call(pool, WORK(&next), NULL);

    latch_wait(&running.started);
    ck_assert(!spry_future_cancel(first) && !spry_future_is_done(first));
    latch_open(&running.release);
    assert_ends(first, SUCCESS, 1);
    assert_ends(third, SUCCESS, 1);
    ck_assert(running.saw_cancel && !next.saw_cancel);
}
END_TEST

static void assert_refused(const SpryFuture *future, Probe *probe, GError **error, int code) {
    ck_assert(!future && g_error_matches(*error, SPRY_ERROR, code));
    ck_assert(probe->runs + probe->dones == 0 && latch_count(&probe->freed) == 1);
    *probe = PROBE();
    g_clear_error(error);
}

START_TEST(refused_work_is_explained_and_freed) {
    Held busy;
    Probe probe = PROBE();
    GError *error = NULL;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = SPRY_NONE);
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, NULL);
    assert_submitted(pool, held(&busy));
    assert_refused(spry_pool_call(pool, WORK(&probe), &error), &probe, &error, SPRY_ERROR_OVERLOADED);
    assert_refused(spry_pool_call(pool, &SPRY_WORK(.data = &probe, .free_data = note_free), &error), &probe, &error,
                   SPRY_ERROR_OPTION);
    assert_refused(spry_scheduler_at_fixed_rate(scheduler, WORK(&probe), 0, 0, &error), &probe, &error,
                   SPRY_ERROR_OPTION);
    spry_scheduler_shutdown(scheduler);
    assert_refused(spry_scheduler_call(scheduler, WORK(&probe), 0, &error), &probe, &error, SPRY_ERROR_SHUTTING_DOWN);
    latch_open(&busy.release);
}
END_TEST

START_TEST(a_future_ends_when_it_is_evicted_or_the_queue_is_taken_back) {
    Held busy, plain;
    Probe low = PROBE(), high = PROBE();
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = 2, .order = SPRY_QUEUE_PRIORITY,
                                        .rejection = SPRY_REJECT_DISCARD_OLDEST);
    assert_submitted(pool, held(&busy));
    SpryWork urgent = *WORK(&high);
    urgent.priority = 1;
    SpryFuture *kept = spry_pool_call(pool, &urgent, NULL), *evicted = spry_pool_call(pool, WORK(&low), NULL);
    assert_submitted(pool, quick(&plain));
    assert_ends(evicted, SPRY_ERROR_OVERLOADED, 0);
    ck_assert_ptr_eq(spry_pool_shutdown_now(pool), &plain.task);
    ck_assert_ptr_null(plain.task.next);
    assert_ends(kept, SPRY_ERROR_SHUTTING_DOWN, 0);
    latch_open(&busy.release);
}
END_TEST

static bool give_up(SpryFuture *future G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return false;
}

START_TEST(whoever_has_waited_finds_the_place_free) {
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1, .max_queued = SPRY_NONE);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(SpryFuture) future = spry_pool_call(pool, &SPRY_WORK(.run = give_up), &error);
        ck_assert(future && !spry_future_wait(future, SPRY_UNLIMITED, &error));
        ck_assert_int_eq(error->code, SPRY_ERROR_CANCELLED);
    }
}
END_TEST

START_TEST(delayed_work_is_not_early_and_cancelling_it_frees_its_place) {
    Probe late = PROBE(), soon = PROBE();
    SpryScheduler *scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.max_tasks = 1), NULL);
    SpryFuture *cancelled = spry_scheduler_call(scheduler, WORK(&late), HOUR_MS, NULL);
    ck_assert(spry_future_cancel(cancelled));
    SpryTime start = spry_now();
    SpryFuture *future = spry_scheduler_call(scheduler, WORK(&soon), 20, NULL);
    spry_scheduler_free(scheduler);
    assert_ends(cancelled, SPRY_ERROR_CANCELLED, 0);
    assert_ends(future, SUCCESS, 1);
    ck_assert_int_ge(soon.starts[0] - start, 20 * SPRY_MS);
}
END_TEST

/* The first run outlasts several periods, with threads to spare. */
START_TEST(repeated_work_keeps_its_times_never_overlaps_and_stops_at_a_failure) {
    Probe probe = PROBE(.blocks = true, .last_run = MOST_RUNS);
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 3), NULL);
    for (int i = 0; i < 3; i++)
        spry_future_unref(spry_scheduler_call(scheduler, &SPRY_WORK(.run = give_up), 0, NULL));
    SpryTime start = spry_now();
    SpryFuture *future =
        (_i ? spry_scheduler_with_fixed_delay : spry_scheduler_at_fixed_rate)(scheduler, WORK(&probe), 3, 5, NULL);
    latch_wait(&probe.started);
    ck_assert(!spry_future_wait(future, 20, NULL));
    ck_assert_uint_eq(latch_count(&probe.started), 1);
    latch_open(&probe.release);
    assert_ends(future, SPRY_ERROR_TRANSPORT, MOST_RUNS);
    for (int run = 0; run < MOST_RUNS; run++)
        ck_assert_int_ge(probe.starts[run],
                         _i && run ? probe.ends[run - 1] + 5 * SPRY_MS : start + (3 + 5 * run) * SPRY_MS);
}
END_TEST

START_TEST(a_fixed_rate_makes_up_for_a_late_start) {
    Probe probe = PROBE(.last_run = 2);
    Held busy;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, NULL);
    ck_assert_int_eq(spry_scheduler_after(scheduler, held(&busy), 0), SPRY_OK);
    SpryFuture *future = spry_scheduler_at_fixed_rate(scheduler, WORK(&probe), 0, 10, NULL);
    SpryTime scheduled = spry_now();
    ck_assert(!spry_future_wait(future, 20, NULL));
    latch_open(&busy.release);
    ck_assert(!spry_future_wait(future, SPRY_UNLIMITED, NULL));
    ck_assert_int_le(spry_task_due((SpryTask *)future), scheduled + 10 * SPRY_MS); /* A future starts with its task. */
    assert_ends(future, SPRY_ERROR_TRANSPORT, 2);
}
END_TEST

START_TEST(repeated_work_holds_one_place_until_it_is_cancelled_in_a_run) {
    Probe probe = PROBE(.blocks = true);
    Held other;
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.max_tasks = 1), NULL);
    SpryFuture *future = spry_scheduler_at_fixed_rate(scheduler, WORK(&probe), 0, 1, NULL);
    latch_wait(&probe.started);
    ck_assert_int_eq(spry_scheduler_after(scheduler, quick(&other), 0), SPRY_OVERLOADED);
    ck_assert(!spry_future_cancel(future) && !spry_future_is_done(future));
    latch_open(&probe.release);
    assert_ends(future, SPRY_ERROR_CANCELLED, 1);

    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_scheduler_stats(scheduler, &stats);
    ck_assert(stats.completed == 1 && stats.rejected == 1 && stats.reservations + stats.active == 0);
}
END_TEST

START_TEST(a_shutdown_ends_repeated_work_and_keeps_the_rest) {
    Probe waiting = PROBE(), running = PROBE(.blocks = true), once = PROBE();
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, NULL);
    SpryFuture *first = spry_scheduler_at_fixed_rate(scheduler, WORK(&waiting), HOUR_MS, 1, NULL);
    SpryFuture *second = spry_scheduler_with_fixed_delay(scheduler, WORK(&running), 0, 1, NULL);
    SpryFuture *third = spry_scheduler_call(scheduler, WORK(&once), HOUR_MS, NULL);
    latch_wait(&running.started);
    spry_scheduler_shutdown(scheduler);
    assert_ends(first, SPRY_ERROR_SHUTTING_DOWN, 0);
    latch_open(&running.release);
    assert_ends(second, SPRY_ERROR_SHUTTING_DOWN, 1);
    ck_assert(!spry_future_is_done(third));
    ck_assert_ptr_null(spry_scheduler_shutdown_now(scheduler));
    assert_ends(third, SPRY_ERROR_SHUTTING_DOWN, 0);
}
END_TEST

enum {
    RACERS = 48,
};

typedef struct {
    Probe probes[RACERS];
    SpryFuture *futures[RACERS];
    bool prevented[RACERS];
    Latch progress;
} Race;

static void *cancel_all(void *data) {
    Race *race = data;
    for (size_t i = RACERS; i-- > 0;) {
        race->prevented[i] = spry_future_cancel(race->futures[i]);
        spry_future_unref(race->futures[i]);
        latch_open(&race->progress);
        g_thread_yield();
    }
    return NULL;
}

START_TEST(in_a_race_of_cancel_completion_and_shutdown_a_future_ends_once) {
    static Race race;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 150; round++) {
        SpryPool *pool = NEW_POOL(.max_threads = 2, .max_queued = 6, .rejection = SPRY_REJECT_DISCARD_OLDEST);
        SpryScheduler *scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 2), NULL);
        race.progress = (Latch)LATCH;
        for (size_t i = 0; i < RACERS; i++) {
            race.probes[i] = PROBE();
            SpryWork work = *WORK(&race.probes[i]);
            race.futures[i] = i % 3 == 0 ? spry_pool_call(pool, &work, NULL)
                              : i % 3 == 1
                                  ? spry_scheduler_call(scheduler, &work, i % 2, NULL)
                                  : spry_scheduler_at_fixed_rate(scheduler, &work, 0, i % 2 ? 1 : HOUR_MS, NULL);
        }
        pthread_t canceller;
        ck_assert_int_eq(pthread_create(&canceller, NULL, cancel_all, &race), 0);
        latch_wait_for(&race.progress, (unsigned)g_rand_int_range(random, 0, RACERS));
        if (round % 3 == 0)
            ck_assert(!spry_pool_shutdown_now(pool) && !spry_scheduler_shutdown_now(scheduler));
        for (size_t i = 0; round % 3 == 1 && i < RACERS; i++)
            latch_wait(&race.probes[i].freed); /* Cancelling alone must end them all. */
        spry_pool_free(pool);
        spry_scheduler_free(scheduler);
        pthread_join(canceller, NULL);

        for (size_t i = 0; i < RACERS; i++) {
            Probe *probe = &race.probes[i];
            bool periodic = i % 3 == 2;
            if (probe->dones != 1 || latch_count(&probe->freed) != 1 || probe->overlapped
                || (race.prevented[i] && probe->outcome != SPRY_ERROR_CANCELLED)
                || (!periodic && probe->runs != (probe->outcome == SUCCESS)))
                ck_abort_msg("future %zu had %u runs and %u ends, with %d", i, probe->runs, probe->dones,
                             probe->outcome);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_wait_times_out_and_the_work_goes_on, 0, 2);
    tcase_add_test(tests, cancelling_frees_a_queued_place_and_only_tells_running_work);
    tcase_add_test(tests, refused_work_is_explained_and_freed);
    tcase_add_test(tests, a_future_ends_when_it_is_evicted_or_the_queue_is_taken_back);
    tcase_add_test(tests, whoever_has_waited_finds_the_place_free);
    tcase_add_test(tests, delayed_work_is_not_early_and_cancelling_it_frees_its_place);
    tcase_add_loop_test(tests, repeated_work_keeps_its_times_never_overlaps_and_stops_at_a_failure, 0, 2);
    tcase_add_test(tests, a_fixed_rate_makes_up_for_a_late_start);
    tcase_add_test(tests, repeated_work_holds_one_place_until_it_is_cancelled_in_a_run);
    tcase_add_test(tests, a_shutdown_ends_repeated_work_and_keeps_the_rest);
    tcase_add_test(tests, in_a_race_of_cancel_completion_and_shutdown_a_future_ends_once);
}
