/* What is said about a span that has ended. Its text is borrowed, and NULL where there is none. */
#ifndef SPRY_NET_TRACE_SPAN_H
#define SPRY_NET_TRACE_SPAN_H

#include "net/trace/context.h"

typedef enum {
    SPRY_SPAN_SERVER_CALL,
    SPRY_SPAN_CLIENT_CALL,
    SPRY_SPAN_ATTEMPT,
} SpryTraceSpanKind;

typedef struct {
    const SpryTraceContext *context;
    SpryTraceSpanKind kind;
    SpryTime ended_at;
    const char *service;
    const char *method; /* NULL if the server does not know it. */
    const char *result; /* One of a few words, such as "ok". */
    bool has_failed;
    const char *why;
    const char *server;  /* What the client was told to call. */
    const char *peer;    /* The other end of the connection. */
    SpryTime queue_wait; /* Of a server's call. */
    uint32_t attempts;   /* A client's so far. */
} SpryTraceSpan;

#endif
