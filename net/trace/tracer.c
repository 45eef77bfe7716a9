#include "net/trace/tracer.h"

#include "base/log.h"
#include "net/trace/exporter.h"

bool spry_tracer_is_on, spry_tracer_propagates;

static SpryTraceSettings settings;

/* A child has no thread to export with. */
static void note_fork(void) {
    spry_tracer_is_on = false;
}

static void start(void) {
    g_autoptr(GError) error = NULL;
    spry_trace_settings_read(&settings);
    spry_tracer_propagates = settings.propagates;
    spry_tracer_is_on = settings.exports && spry_exporter_start(&settings, &error);
    if (spry_tracer_is_on)
        pthread_atfork(NULL, NULL, note_fork);
    else if (error)
        spry_warn("no spans are exported: %s", error->message);
}

void spry_tracer_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

SpryTraceContext *spry_tracer_begin(SpryTraceContext *parent, SpryTime now) {
    return spry_tracer_is_on ? spry_trace_branch(parent, settings.sampler, now) : spry_trace_ref(parent);
}

void spry_tracer_end(const SpryTraceSpan *span) {
    if (spry_tracer_is_on)
        spry_exporter_add(span);
}
