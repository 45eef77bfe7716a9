#include "client/policy/retry.h"

enum {
    RETRY_COST = 100,
    FIRST_RETRIES = 100,
    MOST_DRAINING_LINKS = 64, /* `connections` may be unlimited, and each refusal costs a new one. */
};

void spry_retries_init(SpryRetries *retries, uint32_t max_retries, uint32_t percent, uint32_t connections) {
    *retries = (SpryRetries){ max_retries, percent, connections, .credit = FIRST_RETRIES * RETRY_COST };
}

/* Savings may grow with the calls in flight, all of which one server's death can cost. */
void spry_retries_on_call(SpryRetries *retries, unsigned in_flight) {
    uint64_t most = (uint64_t)MAX(in_flight, FIRST_RETRIES) * RETRY_COST;
    if (retries->credit < most)
        retries->credit = MIN(retries->credit + retries->percent, most);
}

static bool spend(SpryRetries *retries) {
    if (retries->credit < RETRY_COST)
        return false;
    retries->credit -= RETRY_COST;
    return true;
}

/* A call that never left, or that a draining server turned away, adds no load and so is free: all of a connection's
 * calls may meet that at once. Behind a balancer, each of the connections may lead to the draining server. */
bool spry_retries_allow(SpryRetries *retries, const SpryFailedCall *call) {
    if (!retries->max_retries)
        return false;
    if (call->code == SPRY_ERROR_SHUTTING_DOWN)
        return call->attempts <= (uint64_t)retries->max_retries + MIN(retries->connections, MOST_DRAINING_LINKS);
    if (call->attempts > (uint64_t)retries->max_retries + call->was_cut_off)
        return false;
    if (call->code == SPRY_ERROR_OVERLOADED)
        return call->has_untried_server && spend(retries);
    return call->not_run || (call->is_idempotent && call->code == SPRY_ERROR_TRANSPORT && spend(retries));
}
