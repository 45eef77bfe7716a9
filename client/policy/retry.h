/* Which failed calls are sent again. On the client's loop. */
#ifndef SPRY_CLIENT_POLICY_RETRY_H
#define SPRY_CLIENT_POLICY_RETRY_H

#include "client/client.h"

enum {
    SPRY_RETRY_COST = 100,
    SPRY_FIRST_RETRY_CREDIT = 100 * SPRY_RETRY_COST,
};

/* For each new call. Savings may grow with the calls in flight, all of which one server's death can cost. */
static inline void spry_retry_earn(SpryClient *client) {
    uint64_t calls = atomic_load_explicit(&client->calls, memory_order_relaxed);
    uint64_t most = MAX(MAX(calls * SPRY_RETRY_COST, (uint64_t)SPRY_FIRST_RETRY_CREDIT), client->retry_credit);
    client->retry_credit = MIN(client->retry_credit + client->settings.options.retry_percent, most);
}

/* Takes `error`, with which an attempt ended. The request is in no list. */
void spry_retry_or_fail(SpryRequest *request, GError *error);

#endif
