/* What one IO loop has counted. Only that loop writes, and any thread may read meanwhile, so counting takes no lock
 * and no locked instruction. A method's counters are made on its first call there. */
#ifndef SPRY_SERVER_OBSERVE_TALLY_H
#define SPRY_SERVER_OBSERVE_TALLY_H

#include "base/counter.h"
#include "base/hint.h"
#include "base/histogram.h"
#include "net/loop/loop.h"
#include "server/observe/roll.h"
#include "server/service/service.h"

enum {
    SPRY_RESULT_COUNT = SPRY_RESULT_SHUTTING_DOWN + 1,
};

/* An IO loop that is held for this long has stalled. */
#define SPRY_STALL (250 * SPRY_MS)

/* Why a call ended as SPRY_RESULT_OVERLOADED. */
typedef enum {
    SPRY_OVERLOAD_POOL_FULL,
    SPRY_OVERLOAD_OVER_SHARE, /* It lost its place to another method or host. */
    SPRY_OVERLOAD_TOO_LATE,   /* Its caller would not have waited for the answer. */
    SPRY_OVERLOAD_CALLER_LEFT,
    SPRY_OVERLOAD_MEMORY,
    SPRY_OVERLOAD_DEFERRED, /* Its method has too many calls deferred. */
    SPRY_OVERLOAD_HANDLER,  /* By spry_call_reject. */
    SPRY_OVERLOAD_COUNT,
} SpryOverload;

/* "pool_full", "over_share" and so on. */
const char *spry_overload_name(SpryOverload overload);

typedef struct {
    SpryCounter received, ended[SPRY_RESULT_COUNT], overloads[SPRY_OVERLOAD_COUNT];
    SpryHistogram queue_wait, handler_time;
} SpryMethodTally;

typedef struct {
    _Atomic(SpryMethodTally *) *methods; /* By the route's index. */
    uint32_t method_count;
    SpryCounter received_bytes, sent_bytes, buffered_bytes, unknown_calls;
    atomic_llong working_bytes; /* What its running calls hold beside `buffered_bytes`. Their threads write this. */
    SpryCounter closed;         /* Connections. */
    SpryCounter out_of_buffers; /* Calls refused for `max_buffered`. */
    SpryCounter dropped_garbage, dropped_too_large, dropped_stalled, dropped_idle;

    /* The longest of the inline and of the other handlers that ran past their limit, since the monitor took them. */
    SpryTime worker_limit;
    SpryHoldSample loop_hold, worker_hold; /* Under the roll's lock. */
    SpryRoll roll;

    SpryJob probe;              /* The monitor posts it, ... */
    _Atomic SpryTime probed_at; /* ... at this time, which is 0 once it has run. */
    SpryHistogram lag;
} SpryTally;

void spry_tally_init(SpryTally *tally, uint32_t method_count, SpryTime worker_limit);
void spry_tally_clear(SpryTally *tally);

/* The rare path of what follows. */
SpryMethodTally *spry_tally_add_method(SpryTally *tally, const SpryRoute *route);

/* A request has been read. Returns its method's counters, or NULL without a route. */
static inline SpryMethodTally *spry_tally_open(SpryTally *tally, const SpryRoute *route) {
    if (SPRY_UNLIKELY(!route)) {
        spry_count(&tally->unknown_calls, 1);
        return NULL;
    }
    SpryMethodTally *method = atomic_load_explicit(&tally->methods[route->index], memory_order_relaxed);
    method = SPRY_LIKELY(method) ? method : spry_tally_add_method(tally, route);
    spry_count(&method->received, 1);
    return method;
}

static inline void spry_tally_close(SpryMethodTally *method, SpryResult result, SpryOverload overload) {
    spry_count(&method->ended[result], 1);
    if (SPRY_UNLIKELY(result == SPRY_RESULT_OVERLOADED))
        spry_count(&method->overloads[overload], 1);
}

/* Whether a handler has `held` its thread for too long. The second notes that, and the third is for the monitor. */
static inline bool spry_tally_is_hold(const SpryTally *tally, const SpryRoute *route, SpryTime held) {
    return held >= (route->is_inline ? SPRY_STALL : tally->worker_limit);
}
void spry_tally_hold(SpryTally *tally, const SpryCall *call, bool is_inline, SpryTime held);
SpryHoldSample spry_tally_take_hold(SpryTally *tally, bool is_inline);

/* For the monitor. Has the loop measure its lag, unless it has yet to get to the last probe. */
void spry_tally_probe(SpryTally *tally, SpryLoop *loop, SpryTime now);

/* Any thread. How long that probe has waited. */
static inline SpryTime spry_tally_stall(const SpryTally *tally, SpryTime now) {
    SpryTime since = tally->probed_at;
    return since ? MAX(now - since, 0) : 0;
}

#endif
