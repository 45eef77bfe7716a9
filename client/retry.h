/* Which failed calls are sent again. On the client's loop. */
#ifndef SPRY_CLIENT_RETRY_H
#define SPRY_CLIENT_RETRY_H

#include "client/client.h"

enum {
    SPRY_RETRY_COST = 100,
    SPRY_MOST_RETRY_CREDIT = 100 * SPRY_RETRY_COST,
};

/* For each new call. */
static inline void spry_retry_earn(SpryClient *client) {
    client->retry_credit =
        MIN(client->retry_credit + client->settings.options.retry_percent, (uint64_t)SPRY_MOST_RETRY_CREDIT);
}

/* Takes `error`, with which an attempt ended. The request is in no list. */
void spry_retry_or_fail(SpryRequest *request, GError *error);

#endif
