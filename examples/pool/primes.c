/* Counts primes on a pool, a future for each range, while a scheduler reports the progress. No RPC is involved. */
#include <inttypes.h>
#include <spry/future.h>
#include <stdio.h>

enum {
    RANGES = 20,
    RANGE_SIZE = 50000,
};

typedef struct {
    unsigned from, to;
    unsigned primes; /* The result. */
} Range;

static bool is_prime(unsigned number) {
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number >= 2;
}

static bool count_primes(SpryFuture *future, void *data, GError **error G_GNUC_UNUSED) {
    Range *range = data;
    for (unsigned number = range->from; number < range->to; number++) {
        if (number % 1000 == 0 && spry_future_is_cancelled(future))
            return false;
        range->primes += is_prime(number);
    }
    return true;
}

static SpryFuture *start_counting(SpryPool *pool, unsigned from, GError **error) {
    Range *range = g_new(Range, 1);
    *range = (Range){ .from = from, .to = from + RANGE_SIZE };
    return spry_pool_call(pool, &SPRY_WORK(.run = count_primes, .data = range, .free_data = g_free), error);
}

static bool add_result(SpryFuture *future, unsigned *total, GError **error) {
    if (!spry_future_wait(future, 60 * 1000, error))
        return false;
    const Range *range = spry_future_data(future);
    *total += range->primes;
    return true;
}

static bool report(SpryFuture *future G_GNUC_UNUSED, void *pool, GError **error G_GNUC_UNUSED) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(pool, &stats);
    fprintf(stderr, "%" PRIu64 " done, %u running, %" PRIu64 " queued; p99 of the wait is %.1f ms\n", stats.completed,
            stats.active, stats.queued, (double)spry_histogram_percentile(&stats.queue_wait, 99) / 1e6);
    return true;
}

static bool count_all(SpryPool *pool, GError **error) {
    SpryFuture *futures[RANGES];
    unsigned started = 0, total = 0;
    while (started < RANGES && (futures[started] = start_counting(pool, started * RANGE_SIZE, error)))
        started++;

    bool ok = started == RANGES;
    for (unsigned i = 0; i < started; i++) {
        ok = ok && add_result(futures[i], &total, error);
        if (!ok)
            spry_future_cancel(futures[i]);
        spry_future_unref(futures[i]);
    }
    if (ok)
        printf("%u primes below %u\n", total, RANGES * RANGE_SIZE);
    return ok;
}

static bool run(GError **error) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "primes"), error);
    if (!pool)
        return false;
    /* Freed before the pool, which ends the reports. */
    g_autoptr(SpryScheduler) scheduler = spry_scheduler_new(NULL, error);
    if (!scheduler)
        return false;

    SpryWork work = SPRY_WORK(.run = report, .data = pool);
    g_autoptr(SpryFuture) reports = spry_scheduler_at_fixed_rate(scheduler, &work, 0, 50, error);
    return reports && count_all(pool, error);
}

int main(void) {
    g_autoptr(GError) error = NULL;
    if (run(&error))
        return 0;
    fprintf(stderr, "primes: %s\n", error->message);
    return 1;
}
