/* The clients' part of the process's metrics. */
#ifndef SPRY_CLIENT_METRICS_H
#define SPRY_CLIENT_METRICS_H

#include "base/metrics.h"

#include <spry/client.h>

/* Under the lock of the list of clients. */
void spry_client_report(SpryClient *client, SpryMetrics *metrics);
void spry_client_stop_reporting(SpryClient *client);

#endif
