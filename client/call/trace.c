#include "client/call/trace.h"

static const char *result_of(const GError *error) {
    static const char *const names[] = {
        [SPRY_ERROR_OPTION] = "option",
        [SPRY_ERROR_SYSTEM] = "system",
        [SPRY_ERROR_PROTOCOL] = "protocol",
        [SPRY_ERROR_TRANSPORT] = "transport",
        [SPRY_ERROR_TIMEOUT] = "timeout",
        [SPRY_ERROR_OVERLOADED] = "overloaded",
        [SPRY_ERROR_SHUTTING_DOWN] = "shutting_down",
        [SPRY_ERROR_THROWN] = "thrown",
        [SPRY_ERROR_APPLICATION] = "application",
        [SPRY_ERROR_WOULD_BLOCK] = "would_block",
        [SPRY_ERROR_ABANDONED] = "abandoned",
        [SPRY_ERROR_CANCELLED] = "cancelled",
        [SPRY_ERROR_LOGIN] = "login",
    };
    if (!error)
        return "ok";
    return error->domain == SPRY_ERROR && (size_t)error->code < G_N_ELEMENTS(names) ? names[error->code] : "_OTHER";
}

static SpryTraceSpan span_of(const SpryRequestTrace *trace, const GError *error) {
    return (SpryTraceSpan){
        .context = trace->context,
        .kind = SPRY_SPAN_CLIENT_CALL,
        .ended_at = trace->ended_at ? trace->ended_at : spry_now(),
        .service = trace->service,
        .method = trace->method,
        .result = result_of(error),
        .has_failed = error != NULL,
        .why = error ? error->message : NULL,
        .server = trace->server,
    };
}

/* A proxy that passes all of its caller's headers on means the trace that it is in, and not to skip its own span. */
static SpryTraceContext *choose_parent(SpryTraceContext *own) {
    const SpryTraceContext *served = spry_ambient.trace;
    bool is_passed_on =
        own && served && own->ids.span == served->parent && g_str_equal(own->trace_id, served->trace_id);
    return is_passed_on ? spry_ambient.trace : own;
}

/* With no span to put between them, the request's own headers stay as they are. */
void spry_request_trace_begin(SpryRequestTrace *trace, const SpryClientSettings *settings, const SpryMethod *method,
                              SpryHeaders headers) {
    bool has_own = spry_headers_get(headers, SPRY_HEADER_TRACEPARENT).data != NULL;
    g_autoptr(SpryTraceContext) own = has_own && spry_tracer_is_on ? spry_trace_read(headers) : NULL;
    *trace = (SpryRequestTrace){
        .context = spry_tracer_begin(has_own ? choose_parent(own) : spry_ambient.trace, spry_now()),
        .service = settings->options.service ? settings->options.service : method->service,
        .method = method->name,
        .server = settings->url.servers,
    };
}

void spry_request_trace_end(SpryRequestTrace *trace, const GError *error, const char *server, uint32_t attempts) {
    if (spry_trace_is_recorded(trace->context)) {
        SpryTraceSpan span = span_of(trace, error);
        span.peer = server;
        span.attempts = attempts;
        spry_tracer_end(&span);
    }
    g_clear_pointer(&trace->context, spry_trace_unref);
}

static void set_header(SpryHeaders *headers, SpryArena *arena, SpryTransport transport, const char *name,
                       const char *value) {
    if (*value)
        spry_headers_set(headers, arena, transport, (SpryHeaderField){ spry_str(name), spry_str(value) });
}

SpryTraceContext *spry_attempt_trace_begin(const SpryRequestTrace *trace, SpryHeaders *headers, SpryArena *arena,
                                           SpryTransport transport) {
    SpryTraceContext *context = spry_trace_is_recorded(trace->context) ? spry_tracer_begin(trace->context, spry_now())
                                                                       : spry_trace_ref(trace->context);
    if (context && spry_tracer_propagates) {
        set_header(headers, arena, transport, SPRY_HEADER_TRACEPARENT, context->traceparent);
        set_header(headers, arena, transport, SPRY_HEADER_TRACESTATE, context->tracestate);
    }
    return context;
}

void spry_attempt_trace_end(const SpryRequestTrace *trace, SpryTraceContext *context, SpryAttemptReport report) {
    if (spry_trace_is_recorded(context)) {
        SpryTraceSpan span = span_of(trace, report.error);
        span.context = context;
        span.kind = SPRY_SPAN_ATTEMPT;
        span.result = report.is_abandoned ? "abandoned" : span.result;
        span.peer = report.server;
        span.attempts = report.number;
        spry_tracer_end(&span);
    }
    spry_trace_unref(context);
}
