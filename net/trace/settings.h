/* What OpenTelemetry's environment variables come to. Constant once read. */
#ifndef SPRY_NET_TRACE_SETTINGS_H
#define SPRY_NET_TRACE_SETTINGS_H

#include "net/layer/certificates.h"
#include "net/login/secret.h"
#include "net/trace/context.h"

typedef struct {
    char *host;
    uint16_t port;
    SpryCertificates *tls;      /* Or NULL. */
    SprySecretText *http_start; /* The request line and the headers. */
} SpryOtlpEndpoint;

typedef struct {
    bool propagates;
    bool exports; /* The rest means nothing without it. */
    SpryOtlpEndpoint endpoint;
    GHashTable *resource; /* Text by name. */
    SprySampler sampler;
    uint32_t max_queued, max_batch; /* Spans. */
    uint32_t delay_ms;
    uint32_t request_timeout_ms, batch_timeout_ms; /* Or SPRY_UNLIMITED. */
} SpryTraceSettings;

/* A value that is wrong gets a warning, and then the default. Without a sound endpoint nothing is exported. */
void spry_trace_settings_read(SpryTraceSettings *settings);
void spry_trace_settings_clear(SpryTraceSettings *settings);

#endif
