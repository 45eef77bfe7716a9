/* What one IO loop has counted. Only that loop writes, and any thread may read meanwhile, so counting takes no lock
 * and no locked instruction. A method's counters are made on its first call there. */
#ifndef SPRY_SERVER_OBSERVE_TALLY_H
#define SPRY_SERVER_OBSERVE_TALLY_H

#include "base/histogram.h"
#include "server/call/call.h"

typedef _Atomic uint64_t SpryCounter;

static inline void spry_count(SpryCounter *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount, memory_order_release);
}

struct SpryMethodTally {
    SpryCounter received, ended[SPRY_RESULT_COUNT];
    SpryHistogram queue_wait, handler_time;
};

/* A handler that held its thread for long. Small enough to be atomic. */
typedef struct {
    uint32_t route; /* Its index. */
    uint32_t ms;    /* 0 if there is none. */
} SpryHold;

typedef struct {
    _Atomic(SpryMethodTally *) *methods; /* By the route's index. */
    uint32_t method_count;
    SpryCounter received_bytes, sent_bytes, buffered_bytes, unknown_calls;
    SpryCounter out_of_buffers; /* Calls refused for `max_buffered`. */
    SpryCounter dropped_garbage, dropped_too_large, dropped_stalled, dropped_idle;

    /* The longest of the inline and of the other handlers that ran past their limit, since the monitor took them. */
    SpryTime loop_limit, worker_limit;
    _Atomic SpryHold loop_hold, worker_hold;

    SpryJob probe;              /* The monitor posts it, ... */
    _Atomic SpryTime probed_at; /* ... at this time, which is 0 once it has run. */
    SpryHistogram lag;
} SpryTally;

void spry_tally_init(SpryTally *tally, uint32_t method_count, SpryTime loop_limit, SpryTime worker_limit);
void spry_tally_clear(SpryTally *tally);

/* The two rare paths of what follows. */
SpryMethodTally *spry_tally_add_method(SpryTally *tally, const SpryRoute *route);
void spry_tally_hold(SpryTally *tally, const SpryRoute *route, SpryTime held);

/* A request has been read. */
static inline void spry_tally_open(SpryTally *tally, SpryCall *call) {
    if (SPRY_UNLIKELY(!call->route)) {
        spry_count(&tally->unknown_calls, 1);
        return;
    }
    SpryMethodTally *method = atomic_load_explicit(&tally->methods[call->route->index], memory_order_relaxed);
    call->tally = SPRY_LIKELY(method) ? method : spry_tally_add_method(tally, call->route);
    spry_count(&call->tally->received, 1);
}

/* A call is back from a thread that started it. The clock was read for other ends already. */
static inline void spry_tally_time(SpryTally *tally, const SpryCall *call) {
    spry_histogram_record(&call->tally->queue_wait, call->started_at - call->read_at);
    if (SPRY_UNLIKELY(!call->admitted))
        return;
    SpryTime held = call->returned_at - call->started_at;
    spry_histogram_record(&call->tally->handler_time, call->deferred ? call->loop->now - call->started_at : held);
    if (SPRY_UNLIKELY(held >= (call->route->is_inline ? tally->loop_limit : tally->worker_limit)))
        spry_tally_hold(tally, call->route, held);
}

/* The call, or its stand-in, leaves its connection's order. */
static inline void spry_tally_close(const SpryCall *call) {
    if (call->tally)
        spry_count(&call->tally->ended[call->result], 1);
}

/* For the monitor. Has the loop measure its lag, unless it has yet to get to the last probe. */
void spry_tally_probe(SpryTally *tally, SpryLoop *loop, SpryTime now);

/* Any thread. How long that probe has waited. */
static inline SpryTime spry_tally_stall(const SpryTally *tally, SpryTime now) {
    SpryTime since = tally->probed_at;
    return since ? MAX(now - since, 0) : 0;
}

#endif
