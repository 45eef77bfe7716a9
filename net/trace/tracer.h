/* Tracing, as server and client see it. Any thread.
 *
 * Without an exporter there are no spans, and a caller's context is passed on as it came. */
#ifndef SPRY_NET_TRACE_TRACER_H
#define SPRY_NET_TRACE_TRACER_H

#include "net/trace/span.h"

/* Reads the environment the first time. It comes before the rest. */
void spry_tracer_start(void);

/* Whether spans are exported, and whether contexts are read and sent. Constant from then on. */
extern bool spry_tracer_is_on, spry_tracer_propagates;

/* The context of a span that starts now: a new one below `parent`, which may be NULL, or with no exporter the same. */
SpryTraceContext *spry_tracer_begin(SpryTraceContext *parent, SpryTime now);
/* For a context that is recorded. */
void spry_tracer_end(const SpryTraceSpan *span);

#endif
