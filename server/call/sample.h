/* Reads the facts about a call that an operator wants. */
#ifndef SPRY_SERVER_CALL_SAMPLE_H
#define SPRY_SERVER_CALL_SAMPLE_H

#include "server/call/call.h"

/* For its loop, or any thread that holds the lock of its roll. False unless the call is in flight. */
bool spry_call_sample(const SpryCall *call, SpryTime now, SpryCallSample *sample);

/* Once it is back from a thread that started it. From then on `returned_at` is when it ended. */
static inline void spry_call_count_times(SpryCall *call, SpryTally *tally) {
    spry_histogram_record(&call->place.tally->queue_wait, call->started_at - call->question.limits.read_at);
    if (SPRY_UNLIKELY(!call->has_run))
        return;
    SpryTime held = call->returned_at - call->started_at;
    if (SPRY_UNLIKELY(call->is_deferred))
        call->returned_at = call->caller->loop->now;
    spry_histogram_record(&call->place.tally->handler_time, call->returned_at - call->started_at);
    if (SPRY_UNLIKELY(spry_tally_is_hold(tally, call->question.route, held)))
        spry_tally_hold(tally, call, call->question.route->is_inline, held);
}

#endif
