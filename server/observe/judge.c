#include "server/observe/judge.h"

#include "server/observe/diagnosis.h"

#include <stdlib.h>

#define WINDOW (2 * SPRY_SECOND)
#define PILE_TIME SPRY_SECOND          /* Deferred calls that come all at once get this long to be answered. */
#define LOSS_MEMORY (60 * SPRY_SECOND) /* Bursts further apart than the window stay in the diagnosis. */
#define BETWEEN_WARNINGS (10 * SPRY_SECOND)

enum {
    NOTABLE_ONE_IN = 100,
    SMALLEST_PILE = 8,
};

typedef struct {
    SprySample sample;
    SpryTime at;
} Look;

typedef struct {
    /* A bit for each look, the lowest for the latest: whether it had no room, and whether it was judged saturated. */
    unsigned full, saturated;
    bool is_holding_back;
    SpryTime quiet_until;
} WatchedPool;

typedef struct {
    SpryHoldSample latest;
    SpryTime seen_at, quiet_until;
} WatchedHold;

struct SpryJudge {
    SpryTime slow;
    GQueue looks; /* Newest first, and back to one that is as old as the window. */
    WatchedHold loop, worker;
    SpryLossVitals last_loss;
    SpryTime last_loss_at;
    WatchedPool pools[];
};

static void free_look(void *data) {
    Look *look = data;
    for (size_t i = 0; i < look->sample.pool_count; i++)
        g_free(look->sample.pools[i].name);
    g_free(look->sample.pools);
    g_free(look->sample.methods);
    g_free(look);
}

SpryJudge *spry_judge_new(size_t pool_count, SpryTime slow) {
    SpryJudge *judge = g_malloc0(sizeof *judge + pool_count * sizeof *judge->pools);
    judge->slow = slow;
    return judge;
}

void spry_judge_free(SpryJudge *judge) {
    g_queue_clear_full(&judge->looks, free_look);
    g_free(judge);
}

/* The latest look that is not after `time`, or else the oldest. */
static const Look *look_at(const SpryJudge *judge, SpryTime time) {
    const GList *link = judge->looks.head;
    while (link->next && ((const Look *)link->data)->at > time)
        link = link->next;
    return link->data;
}

/* Returns the look at which the window begins. */
static const Look *remember(SpryJudge *judge, SprySample sample, SpryTime now) {
    g_queue_push_head(&judge->looks, g_memdup2(&(Look){ sample, now }, sizeof(Look)));
    const Look *start = look_at(judge, now - WINDOW);
    while (judge->looks.tail->data != start)
        free_look(g_queue_pop_tail(&judge->looks));
    return start;
}

static int by_index(const void *a, const void *b) {
    uint32_t left = ((const SpryMethodSample *)a)->index, right = ((const SpryMethodSample *)b)->index;
    return (left > right) - (left < right);
}

static const SpryMethodSample *as_it_was(const SpryMethodSample *method, const Look *then) {
    static const SpryMethodSample uncalled;
    const SpryMethodSample *found =
        then->sample.method_count
            ? bsearch(method, then->sample.methods, then->sample.method_count, sizeof *method, by_index)
            : NULL;
    return found ? found : &uncalled;
}

static SpryOutcomes outcomes_since(const SpryOutcomes *then, SpryOutcomes now) {
    now.served -= then->served;
    for (size_t cause = 0; cause < SPRY_CAUSE_COUNT; cause++)
        now.lost[cause] -= then->lost[cause];
    return now;
}

static bool is_notable(uint64_t lost, uint64_t ended) {
    return lost && lost * NOTABLE_ONE_IN >= ended;
}

static SpryLossVitals loss_of(SpryMethodName method, const SpryOutcomes *outcomes) {
    SpryLossVitals loss = { .method = method };
    for (SpryCause cause = 0; cause < SPRY_CAUSE_COUNT; cause++) {
        loss.lost += outcomes->lost[cause];
        if (outcomes->lost[cause] > loss.by_cause) {
            loss.cause = cause;
            loss.by_cause = outcomes->lost[cause];
        }
    }
    loss.ended = outcomes->served + loss.lost;
    return loss;
}

static void keep_largest(SpryLossVitals *largest, SpryLossVitals loss) {
    if (!is_notable(loss.lost, loss.ended))
        return;
    size_t others = largest->other_methods + (largest->lost != 0);
    if (loss.lost > largest->lost)
        *largest = loss;
    largest->other_methods = others;
}

/* A caller who leaves proves nothing: that also happens while there is room. */
static uint64_t lost_for_want_of_workers(const SpryOutcomes *outcomes) {
    return outcomes->lost[SPRY_CAUSE_POOL_FULL] + outcomes->lost[SPRY_CAUSE_OVER_SHARE]
           + outcomes->lost[SPRY_CAUSE_TOO_LATE] + outcomes->lost[SPRY_CAUSE_QUEUE_TIMEOUT];
}

static bool held_at(unsigned bits, int needed, int looks) {
    return __builtin_popcount(bits & ((1U << looks) - 1)) >= needed;
}

/* A method that is stuck may get no further calls, and is held back for as long as some wait beside free workers. */
static bool is_holding_back(const WatchedPool *watched, const SpryPoolSample *pool, SpryTime now) {
    bool still_waits =
        watched->is_holding_back && !*pool->held_back.host && pool->queued && pool->busy < pool->max_threads;
    return pool->held_back.method.method && (now - pool->held_back.at < WINDOW || still_waits);
}

/* A pool keeps its last few workers from a method that has the rest. */
static bool has_nearly_all_busy(const SpryPoolSample *pool) {
    return pool->busy >= pool->max_threads - pool->max_threads / 4;
}

/* A queue that is near its limit comes and goes, so three looks in four are enough. */
static SpryPoolVitals weigh_pool(WatchedPool *watched, const SpryPoolSample *now, const SpryPoolSample *last,
                                 const SpryPoolSample *start, SpryTime time) {
    watched->is_holding_back = is_holding_back(watched, now, time);
    bool is_at_limit = has_nearly_all_busy(now) || watched->is_holding_back;
    bool lacks_threads = now->queued && !is_at_limit && now->busy >= now->threads;
    watched->full =
        watched->full << 1 | ((now->queued && is_at_limit) || lacks_threads || now->rejected > last->rejected);
    return (SpryPoolVitals){
        .name = now->name,
        .fullness = held_at(watched->full, 3, 4) ? SPRY_POOL_STAYS_FULL : SPRY_POOL_HAS_ROOM,
        .busy = now->busy,
        .workers = lacks_threads ? now->threads : now->max_threads,
        .queued = now->queued,
        .finished = now->finished - start->finished,
        .rejected = now->rejected - start->rejected,
        .wait_ns = now->wait_ns - start->wait_ns,
        .run_ns = now->run_ns - start->run_ns,
        .held_back = watched->is_holding_back ? now->held_back : (SpryHeldBackSample){ .at = 0 },
    };
}

static void add_to_pool(SpryPoolVitals *pool, const SpryMethodSample *method, const SpryOutcomes *recent) {
    SpryLossVitals loss = loss_of(method->name, recent);
    keep_largest(&pool->loss, loss);
    if (pool->fullness == SPRY_POOL_HAS_ROOM && is_notable(lost_for_want_of_workers(recent), loss.ended))
        pool->fullness = pool->queued ? SPRY_POOL_STAYS_FULL : SPRY_POOL_FULL_IN_BURSTS;
    if (method->running > pool->in_busiest) {
        pool->busiest = method->name;
        pool->in_busiest = method->running;
    }
}

/* Many deferred calls are no trouble while they are answered at a pace to match. */
static void keep_highest_pile(const SpryJudge *judge, SpryPileVitals *highest, const SpryMethodSample *method,
                              const SpryOutcomes *recent, SpryTime now) {
    if (!method->deferred || method->deferred <= highest->waiting)
        return;
    uint64_t answered = recent->served + recent->lost[SPRY_CAUSE_FAILED];
    uint64_t lasting = MIN(method->deferred, as_it_was(method, look_at(judge, now - PILE_TIME))->deferred);
    bool is_slow = judge->slow != SPRY_NEVER && (double)lasting * WINDOW > (double)answered * (double)judge->slow;
    if (recent->lost[SPRY_CAUSE_DEFERRED] || (lasting >= SMALLEST_PILE && is_slow))
        *highest = (SpryPileVitals){ method->name, method->deferred, answered };
}

static void weigh_calls(const SpryJudge *judge, SpryVitals *vitals, SpryPoolVitals *pools, const Look *start) {
    const Look *now = judge->looks.head->data;
    SpryOutcomes nameless = outcomes_since(&start->sample.nameless, now->sample.nameless);
    for (size_t i = 0; i < now->sample.method_count; i++) {
        const SpryMethodSample *method = &now->sample.methods[i];
        SpryOutcomes recent = outcomes_since(&as_it_was(method, start)->outcomes, method->outcomes);
        SpryLossVitals loss = loss_of(method->name, &recent);
        keep_largest(&vitals->loss, loss);
        keep_highest_pile(judge, &vitals->pile, method, &recent, now->at);
        if (method->pool != SPRY_NO_POOL)
            add_to_pool(&pools[method->pool], method, &recent);
        vitals->is_short_of_buffers |= recent.lost[SPRY_CAUSE_MEMORY] != 0;
        nameless.served += loss.ended;
    }
    keep_largest(&vitals->loss, loss_of((SpryMethodName){ 0 }, &nameless));
}

/* Once no call has been lost for the whole window, the diagnosis tells of the last loss, and how long ago it was. */
static void follow_loss(SpryJudge *judge, SpryVitals *vitals, SpryTime now) {
    const SpryLossVitals *loss = &vitals->loss;
    if (loss->lost && (loss->lost >= judge->last_loss.lost || now - judge->last_loss_at >= WINDOW)) {
        judge->last_loss = *loss;
        judge->last_loss.other_methods = 0;
        judge->last_loss_at = now;
    } else if (!loss->lost && now - judge->last_loss_at < LOSS_MEMORY - WINDOW) {
        vitals->loss = judge->last_loss;
        vitals->loss_age = now - judge->last_loss_at + WINDOW;
    }
}

/* Returns the latest hold, as long as the window covers that. */
static SpryHoldSample follow_hold(WatchedHold *watched, SpryHoldSample hold, SpryTime now) {
    if (hold.time) {
        watched->latest = hold;
        watched->seen_at = now;
    }
    return now - watched->seen_at < WINDOW ? watched->latest : (SpryHoldSample){ .time = 0 };
}

static bool may_warn(SpryTime *quiet_until, SpryTime now) {
    if (now < *quiet_until)
        return false;
    *quiet_until = now + BETWEEN_WARNINGS;
    return true;
}

static void warn(SpryJudge *judge, const SpryVitals *vitals, const Look *now, GPtrArray *warnings) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < vitals->pool_count; i++) {
        WatchedPool *watched = &judge->pools[i];
        watched->saturated = watched->saturated << 1 | (vitals->pools[i].fullness != SPRY_POOL_HAS_ROOM);
        bool has_lasted = held_at(watched->full, 12, 16) || held_at(watched->saturated, 20, 20);
        if (watched->saturated & 1 && has_lasted && may_warn(&watched->quiet_until, now->at)) {
            spry_describe_saturation(&vitals->pools[i], g_string_truncate(line, 0));
            g_ptr_array_add(warnings, g_strdup(line->str));
        }
    }
    if (now->sample.loop.by.method && may_warn(&judge->loop.quiet_until, now->at)) {
        spry_describe_stall(&now->sample.loop, g_string_truncate(line, 0));
        g_ptr_array_add(warnings, g_strdup(line->str));
    }
    if (now->sample.worker.by.method && may_warn(&judge->worker.quiet_until, now->at)) {
        spry_describe_slow_handler(&now->sample.worker, g_string_truncate(line, 0));
        g_ptr_array_add(warnings, g_strdup(line->str));
    }
}

SpryCondition spry_judge(SpryJudge *judge, SprySample sample, SpryTime now, GString *text, GPtrArray *warnings) {
    const Look *start = remember(judge, sample, now), *last = look_at(judge, now - 1);
    g_autofree SpryPoolVitals *pools = g_new(SpryPoolVitals, sample.pool_count);
    for (size_t i = 0; i < sample.pool_count; i++)
        pools[i] = weigh_pool(&judge->pools[i], &sample.pools[i], &last->sample.pools[i], &start->sample.pools[i], now);
    SpryVitals vitals = {
        .loop = follow_hold(&judge->loop, sample.loop, now),
        .worker = follow_hold(&judge->worker, sample.worker, now),
        .pools = pools,
        .pool_count = sample.pool_count,
        .refused_connections = sample.refused_connections - start->sample.refused_connections,
        .is_short_of_buffers = sample.out_of_buffers > start->sample.out_of_buffers,
    };
    weigh_calls(judge, &vitals, pools, start);
    follow_loss(judge, &vitals, now);
    warn(judge, &vitals, judge->looks.head->data, warnings);
    return spry_diagnose(&vitals, text);
}
