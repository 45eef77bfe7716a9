/* The process's bounded queue of spans, and the thread that sends them to the collector in batches. */
#ifndef SPRY_NET_TRACE_EXPORTER_H
#define SPRY_NET_TRACE_EXPORTER_H

#include "net/trace/settings.h"
#include "net/trace/span.h"

/* Once. `settings` stay for good. */
bool spry_exporter_start(const SpryTraceSettings *settings, GError **error);

/* Any thread, and never waits for the collector. A span that finds no room is dropped and counted. */
void spry_exporter_add(const SpryTraceSpan *span);

#endif
