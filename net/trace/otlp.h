/* Writes spans as OTLP's protobuf messages, with the attributes of OpenTelemetry's RPC conventions. Any thread. */
#ifndef SPRY_NET_TRACE_OTLP_H
#define SPRY_NET_TRACE_OTLP_H

#include "net/trace/span.h"

#define SPRY_OTLP_CONTENT_TYPE "application/x-protobuf"

/* The results of this can be joined. */
GString *spry_otlp_span(const SpryTraceSpan *span);

/* Turns joined spans into a request. `resource` maps the names of the process's attributes to their text. */
void spry_otlp_wrap(GString *spans, GHashTable *resource);

/* How many spans a successful response says were rejected. */
uint64_t spry_otlp_count_rejected(SpryBytes response);

#endif
