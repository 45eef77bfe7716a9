#include "client/policy/hedge.h"

enum {
    CALLS_PER_REVIEW = 25,
    MOST_CALLS = 1000,
    HEDGED_PERCENT = 4, /* The estimate strays, and the hedges should stay under 5%. */
};

static void review(SpryHedgeDelay *delay) {
    size_t bucket = SPRY_HISTOGRAM_BUCKETS - 1;
    for (unsigned slower = delay->buckets[bucket]; slower * 100 <= delay->count * HEDGED_PERCENT;)
        slower += delay->buckets[--bucket];
    delay->delay = (SpryTime)spry_histogram_bound(MIN(bucket, SPRY_HISTOGRAM_BUCKETS - 2));
}

static void forget_half(SpryHedgeDelay *delay) {
    delay->count = 0;
    for (size_t i = 0; i < SPRY_HISTOGRAM_BUCKETS; i++)
        delay->count += delay->buckets[i] /= 2;
}

void spry_hedge_delay_record(SpryHedgeDelay *delay, SpryTime time) {
    delay->buckets[spry_histogram_bucket((uint64_t)MAX(time, 0))]++;
    delay->count++;
    if (++delay->unreviewed < CALLS_PER_REVIEW)
        return;
    delay->unreviewed = 0;
    review(delay);
    if (delay->count >= MOST_CALLS)
        forget_half(delay);
}
