/* Policy: what an HTTP response says about its call, and about its server. */
#ifndef SPRY_CLIENT_POLICY_STATUS_H
#define SPRY_CLIENT_POLICY_STATUS_H

#include "base/clock.h"

#include <spry/error.h>
#include <spry/transport.h>

enum {
    SPRY_FIRST_FAILED_STATUS = 300,
};

typedef struct {
    SpryErrorCode code;
    bool not_run;
    bool is_passing; /* Another attempt may fare better. */
} SpryStatusMeaning;

/* For a status from SPRY_FIRST_FAILED_STATUS on. */
SpryStatusMeaning spry_http_status_meaning(unsigned status);

/* How long the server wants no calls, by the Retry-After of a 429 or 503: at most a minute, or 0 if it has not said. */
SpryTime spry_http_retry_after(unsigned status, SpryHeaders headers, int64_t unix_now);

/* Whether a server responds to oneways. Apache's C++ server before 0.24 does not. */
typedef enum {
    SPRY_ONEWAYS_UNKNOWN,
    SPRY_ONEWAYS_ACKNOWLEDGED,
    SPRY_ONEWAYS_UNACKNOWLEDGED,
} SpryOnewayManner;

/* By a successful response. `was_probed`: an OPTIONS request followed the oneway, and this may be the answer to that.
 */
SpryOnewayManner spry_http_oneway_manner(SpryHeaders headers, bool was_probed);

#endif
