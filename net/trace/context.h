/* A span's place in its trace, and W3C's `traceparent` and `tracestate`, which carry that to a peer.
 *
 * A context is constant and counts its references, so any thread may use it. NULL stands for no trace, and is what a
 * lack of memory gives too. */
#ifndef SPRY_NET_TRACE_CONTEXT_H
#define SPRY_NET_TRACE_CONTEXT_H

#include "base/ambient.h"

#include <spry/transport.h>
#include <stdatomic.h>

#define SPRY_HEADER_TRACEPARENT "traceparent"
#define SPRY_HEADER_TRACESTATE "tracestate"

enum {
    SPRY_TRACE_SAMPLED = 1 << 0,
    SPRY_TRACE_RANDOM = 1 << 1, /* The maker of the trace's id says that it is. */
};

typedef struct {
    uint64_t trace[2]; /* The high half first. */
    uint64_t span;
    uint8_t flags;
} SpryTraceIds;

struct SpryTraceContext {
    atomic_uint references;
    SpryTraceIds ids;
    uint64_t parent; /* That span's id, or 0. */
    bool is_remote;  /* It stands for a span of another process. */
    bool has_remote_parent;
    SpryTime started_at;
    SpryTime epoch; /* Turns the clock's times into Unix times. Related spans share it, so that they line up. */
    char trace_id[sizeof "4bf92f3577b34da6a3ce929d0e0e4736"];
    char traceparent[sizeof "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"];
    char tracestate[];
};

/* The peer's span. NULL unless there is exactly one valid `traceparent`. */
SpryTraceContext *spry_trace_read(SpryHeaders headers);

/* Which traces are recorded. */
typedef struct {
    double ratio;
    bool follows_parent; /* The ratio is then only for the traces that start here. */
} SprySampler;

/* A new span below `parent`, or for NULL in a new trace. */
SpryTraceContext *spry_trace_branch(const SpryTraceContext *parent, SprySampler sampler, SpryTime now);

/* These accept NULL. */

static inline SpryTraceContext *spry_trace_ref(SpryTraceContext *context) {
    if (context)
        atomic_fetch_add_explicit(&context->references, 1, memory_order_relaxed);
    return context;
}

static inline void spry_trace_unref(SpryTraceContext *context) {
    if (G_UNLIKELY(context) && atomic_fetch_sub(&context->references, 1) == 1)
        g_free(context);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryTraceContext, spry_trace_unref)

/* Whether this process is to export its span. */
static inline bool spry_trace_is_recorded(const SpryTraceContext *context) {
    return context && !context->is_remote && context->ids.flags & SPRY_TRACE_SAMPLED;
}

#endif
