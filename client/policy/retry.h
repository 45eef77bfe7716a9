/* Policy: which failed calls are sent again.
 *
 * A budget, which new calls fill, keeps retries and hedges from multiplying the load on servers in trouble.
 *
 * A restart turns away all of a server's calls at once, however few the client has made before. So a call that a
 * draining server has refused, or that never arrived, is repeated on loan. An answer shows that the fleet is sound,
 * and cancels that call's loans. Those of other calls are paid off by new ones, slowly. */
#ifndef SPRY_CLIENT_POLICY_RETRY_H
#define SPRY_CLIENT_POLICY_RETRY_H

#include <spry/error.h>

/* One client's rules and budget. */
typedef struct {
    uint32_t max_retries; /* Of one call. */
    uint32_t percent;     /* The retries that 100 calls earn. */
    uint32_t connections; /* To each server. */
    uint64_t credit;      /* In hundredths of a retry. */
    uint64_t debt;        /* The same. */
    unsigned peak;        /* The most calls in flight since there was no debt. */
} SpryRetries;

/* A call whose last attempt has failed. */
typedef struct {
    SpryErrorCode code;
    bool not_run;
    uint32_t attempts;
    bool is_idempotent;
    bool was_cut_off; /* In any attempt, a connection closed while it was being written. */
    bool has_untried_server;
    bool was_postponed; /* The server has said when to try again. */
} SpryFailedCall;

void spry_retries_init(SpryRetries *retries, uint32_t max_retries, uint32_t percent, uint32_t connections);

/* For each new call, which is among the `in_flight`. */
void spry_retries_on_call(SpryRetries *retries, unsigned in_flight);
/* Whether to send it again. A yes is paid for, or adds to the call's `loans`. */
bool spry_retries_allow(SpryRetries *retries, const SpryFailedCall *call, unsigned *loans);
/* For a call with loans that has got an answer. */
void spry_retries_on_answer(SpryRetries *retries, unsigned loans);

/* Whether a call that has had so many attempts may have a hedge, and the payment for one that was sent. */
bool spry_retries_allow_hedge(const SpryRetries *retries, uint32_t attempts);
void spry_retries_on_hedge(SpryRetries *retries);

#endif
