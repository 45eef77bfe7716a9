#include "client/policy/retry.h"

enum {
    RETRY_COST = 100,
    FIRST_RETRIES = 100,
    KEPT_FROM_HEDGES = 50, /* A retry saves a call, and a hedge only time. */
    REPAYMENT_PERCENT = 5,
    LEAST_LOANS = 12,
    LOANS_PER_CALL = 2,       /* In flight. It may meet a second server that is draining. */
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
    retries->peak = retries->debt ? MAX(retries->peak, in_flight) : in_flight;
    retries->debt -= MIN(retries->debt, REPAYMENT_PERCENT);
}

static bool spend(SpryRetries *retries) {
    if (retries->credit < RETRY_COST)
        return false;
    retries->credit -= RETRY_COST;
    return true;
}

static bool borrow(SpryRetries *retries, unsigned *loans) {
    if (retries->debt + RETRY_COST > (LEAST_LOANS + (uint64_t)retries->peak * LOANS_PER_CALL) * RETRY_COST)
        return false;
    retries->debt += RETRY_COST;
    ++*loans;
    return true;
}

/* Behind a balancer, each of the connections may lead to the draining server. */
bool spry_retries_allow(SpryRetries *retries, const SpryFailedCall *call, unsigned *loans) {
    if (!retries->max_retries)
        return false;
    if (call->code == SPRY_ERROR_SHUTTING_DOWN)
        return call->attempts <= (uint64_t)retries->max_retries + MIN(retries->connections, MOST_DRAINING_LINKS)
               && borrow(retries, loans);
    if (call->attempts > (uint64_t)retries->max_retries + call->was_cut_off)
        return false;
    if (call->code == SPRY_ERROR_OVERLOADED)
        return (call->has_untried_server || call->was_postponed) && spend(retries);
    if (call->not_run)
        return borrow(retries, loans);
    return call->is_idempotent && call->code == SPRY_ERROR_TRANSPORT && spend(retries);
}

void spry_retries_on_answer(SpryRetries *retries, unsigned loans) {
    retries->debt -= MIN(retries->debt, (uint64_t)loans * RETRY_COST);
}

bool spry_retries_allow_hedge(const SpryRetries *retries, uint32_t attempts) {
    return attempts <= retries->max_retries && retries->credit >= (uint64_t)(KEPT_FROM_HEDGES + 1) * RETRY_COST;
}

void spry_retries_on_hedge(SpryRetries *retries) {
    spend(retries);
}
