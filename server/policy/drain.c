#include "server/policy/drain.h"

void spry_drain_stop(SpryDrain *drain, SpryStopOrder order, SpryTime now) {
    if (drain->stage == SPRY_DRAIN_NOT_BEGUN)
        *drain = (SpryDrain){ SPRY_DRAIN_ANNOUNCED, spry_after(now, order.delay_ms), SPRY_NEVER };
    SpryTime deadline = MIN(spry_after(MAX(now, drain->close_at), order.grace_ms), spry_after(now, order.limit_ms));
    drain->deadline = MIN(drain->deadline, deadline);
    drain->close_at = MIN(drain->close_at, deadline);
}

SpryTime spry_drain_advance(SpryDrain *drain, SpryTime now) {
    if (drain->stage == SPRY_DRAIN_ANNOUNCED && now >= drain->close_at)
        drain->stage = SPRY_DRAIN_CLOSING;
    if (drain->stage == SPRY_DRAIN_CLOSING && now >= drain->deadline)
        drain->stage = SPRY_DRAIN_ABANDONING;
    return drain->stage == SPRY_DRAIN_ANNOUNCED ? drain->close_at
           : drain->stage == SPRY_DRAIN_CLOSING ? drain->deadline
                                                : SPRY_NEVER;
}
