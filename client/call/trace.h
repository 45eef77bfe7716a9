/* The spans of a request and of its attempts, and the headers that lead a server to them. On the thread that has the
 * request. */
#ifndef SPRY_CLIENT_CALL_TRACE_H
#define SPRY_CLIENT_CALL_TRACE_H

#include "client/config/settings.h"
#include "net/trace/tracer.h"

/* {0} is a request without a trace. */
typedef struct {
    SpryTraceContext *context;
    const char *service, *method, *server;
    SpryTime ended_at; /* 0 until its last attempt has ended. */
} SpryRequestTrace;

/* A `traceparent` among the request's own `headers` takes the place of the thread's trace. */
void spry_request_trace_begin(SpryRequestTrace *trace, const SpryClientSettings *settings, const SpryMethod *method,
                              SpryHeaders headers);
/* For one that has a context, which it gives up. `server` is where it went last, or NULL. */
void spry_request_trace_end(SpryRequestTrace *trace, const GError *error, const char *server, uint32_t attempts);

/* For a request that has a context: returns the attempt's, and puts that among the headers if `transport` has any. */
SpryTraceContext *spry_attempt_trace_begin(const SpryRequestTrace *trace, SpryHeaders *headers, SpryArena *arena,
                                           SpryTransport transport);

typedef struct {
    const char *server;
    uint32_t number;
    const GError *error;
    bool is_abandoned; /* Its call has ended without it. */
} SpryAttemptReport;

/* Takes `context`. */
void spry_attempt_trace_end(const SpryRequestTrace *trace, SpryTraceContext *context, SpryAttemptReport report);

#endif
