/* The clients' part of the process's metrics. Under the lock of the registry. */
#ifndef SPRY_CLIENT_METRICS_H
#define SPRY_CLIENT_METRICS_H

#include "base/metrics.h"
#include "client/discovery/fleet.h"

/* One client's. It starts as all zero. */
typedef struct {
    const char *label; /* From its first report on. */
    bool has_stopped;
} SpryClientMetrics;

void spry_client_metrics_report(SpryClientMetrics *client, SpryFleet *fleet, SpryCertificates *tls,
                                SpryMetrics *metrics);
/* It reports nothing from then on, and another client may take its label. */
void spry_client_metrics_stop(SpryClientMetrics *client);

#endif
