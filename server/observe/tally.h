/* What one IO loop has counted. Only that loop writes, and any thread may read meanwhile, so counting takes no lock
 * and no locked instruction. A method's counters are made on its first call there. */
#ifndef SPRY_SERVER_OBSERVE_TALLY_H
#define SPRY_SERVER_OBSERVE_TALLY_H

#include "base/hint.h"
#include "base/histogram.h"
#include "net/loop/loop.h"
#include "server/service/service.h"

enum {
    SPRY_RESULT_COUNT = SPRY_RESULT_SHUTTING_DOWN + 1,
};

/* An IO loop that is held for this long has stalled. */
#define SPRY_STALL (250 * SPRY_MS)

typedef _Atomic uint64_t SpryCounter;

static inline void spry_count(SpryCounter *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount, memory_order_release);
}

typedef struct {
    SpryCounter received, ended[SPRY_RESULT_COUNT];
    SpryHistogram queue_wait, handler_time;
} SpryMethodTally;

/* A handler that held its thread for long. Small enough to be atomic. */
typedef struct {
    uint32_t route; /* Its index. */
    uint32_t ms;    /* 0 if there is none. */
} SpryHold;

typedef struct {
    _Atomic(SpryMethodTally *) *methods; /* By the route's index. */
    uint32_t method_count;
    SpryCounter received_bytes, sent_bytes, buffered_bytes, unknown_calls;
    SpryCounter closed;         /* Connections. */
    SpryCounter out_of_buffers; /* Calls refused for `max_buffered`. */
    SpryCounter dropped_garbage, dropped_too_large, dropped_stalled, dropped_idle;

    /* The longest of the inline and of the other handlers that ran past their limit, since the monitor took them. */
    SpryTime worker_limit;
    _Atomic SpryHold loop_hold, worker_hold;

    SpryJob probe;              /* The monitor posts it, ... */
    _Atomic SpryTime probed_at; /* ... at this time, which is 0 once it has run. */
    SpryHistogram lag;
} SpryTally;

void spry_tally_init(SpryTally *tally, uint32_t method_count, SpryTime worker_limit);
void spry_tally_clear(SpryTally *tally);

/* The two rare paths of what follows. */
SpryMethodTally *spry_tally_add_method(SpryTally *tally, const SpryRoute *route);
void spry_tally_hold(SpryTally *tally, const SpryRoute *route, SpryTime held);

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

/* A handler has `held` its thread for that long. */
static inline void spry_tally_handler(SpryTally *tally, const SpryRoute *route, SpryTime held) {
    if (SPRY_UNLIKELY(held >= (route->is_inline ? SPRY_STALL : tally->worker_limit)))
        spry_tally_hold(tally, route, held);
}

/* For the monitor. Has the loop measure its lag, unless it has yet to get to the last probe. */
void spry_tally_probe(SpryTally *tally, SpryLoop *loop, SpryTime now);

/* Any thread. How long that probe has waited. */
static inline SpryTime spry_tally_stall(const SpryTally *tally, SpryTime now) {
    SpryTime since = tally->probed_at;
    return since ? MAX(now - since, 0) : 0;
}

#endif
