/* A call's span, from when its request was read until its reply is sent. On its loop. */
#ifndef SPRY_SERVER_CALL_TRACE_H
#define SPRY_SERVER_CALL_TRACE_H

#include "net/trace/tracer.h"
#include "server/call/call.h"

/* The rare path of the next. */
void spry_call_begin_span(SpryCall *call, SpryHeaders headers);

/* Before the call has an answer. */
static inline void spry_call_trace(SpryCall *call, const SpryHeaders *headers) {
    if (SPRY_UNLIKELY(headers->len | spry_tracer_is_on))
        spry_call_begin_span(call, *headers);
}

/* For a stand-in, which then ends the span in place of `call`. */
void spry_call_share_span(SpryCall *stand_in, const SpryCall *call);

/* For a call that has a trace. */
void spry_call_end_span(const SpryCall *call, const char *peer);

#endif
