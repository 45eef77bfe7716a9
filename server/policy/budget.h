/* The bytes that a server may hold for requests, decoded values and replies. Any thread.
 *
 * What does not fit is refused, or if it is a oneway waits. Since those that wait hold bytes themselves, one connection
 * at a time may borrow beyond the limit for a request, and one call for its work. */
#ifndef SPRY_SERVER_POLICY_BUDGET_H
#define SPRY_SERVER_POLICY_BUDGET_H

#include <spry/base.h>
#include <stdatomic.h>

enum {
    SPRY_LIGHT_REQUEST = 16 << 10,
};

/* Its owner sets the limit, and zeroes the rest. */
typedef struct {
    size_t limit;
    atomic_llong used;      /* Less what accounts have not reported yet. */
    atomic_size_t standing; /* The part of it that connections keep even while idle. */
    _Atomic(const void *) debtor, working_debtor;
} SpryBudget;

/* One thread's way to the budget. Small changes stay here, so that threads do not fight over the total. */
typedef struct {
    SpryBudget *budget;
    long long unreported;
} SpryBudgetAccount;

/* Returns about how many bytes are used in all. A fall below what was reported is passed on at once: other threads must
 * never refuse calls for bytes long gone. */
static inline size_t spry_budget_count(SpryBudgetAccount *account, long long change) {
    account->unreported += change;
    if (account->unreported >= SPRY_LIGHT_REQUEST || account->unreported < 0) {
        atomic_fetch_add_explicit(&account->budget->used, account->unreported, memory_order_relaxed);
        account->unreported = 0;
    }
    return (size_t)(atomic_load_explicit(&account->budget->used, memory_order_relaxed) + account->unreported);
}

static inline bool spry_budget_is_tight(const SpryBudget *budget, size_t used) {
    return used > budget->limit - budget->limit / 8;
}

/* Whether a light request fits, even if as much again has not been counted. */
static inline bool spry_budget_is_ample(const SpryBudgetAccount *account) {
    long long used = atomic_load_explicit(&account->budget->used, memory_order_relaxed);
    return (size_t)used + 3 * (size_t)SPRY_LIGHT_REQUEST < account->budget->limit / 2;
}

/* Whether a request of `len` bytes fits beside `others`. The last eighth goes only to one that is alone in the server,
 * or light and alone on its connection. */
static inline bool spry_budget_fits(const SpryBudget *budget, size_t others, size_t len, bool is_alone) {
    return !spry_budget_is_tight(budget, others + len)
           || (others + len <= budget->limit && (others == 0 || (len <= SPRY_LIGHT_REQUEST && is_alone)));
}

/* Says whether `holder` is now the one that may exceed the limit. */
static inline bool spry_budget_borrow(SpryBudget *budget, const void *holder) {
    const void *debtor = NULL;
    return atomic_compare_exchange_strong(&budget->debtor, &debtor, holder) || debtor == holder;
}

/* Does nothing unless `holder` is. */
static inline void spry_budget_repay(SpryBudget *budget, const void *holder) {
    if (atomic_load_explicit(&budget->debtor, memory_order_relaxed) == holder)
        budget->debtor = NULL;
}

/* For `holder`, a running call that has `held` bytes and needs `more`. Counts them and returns true, or else refuses.
 * One that `cannot_be_refused` asks again until it gets them. */
static inline bool spry_budget_take(SpryBudget *budget, const void *holder, size_t held, size_t more,
                                    bool cannot_be_refused) {
    size_t used = (size_t)atomic_fetch_add_explicit(&budget->used, (long long)more, memory_order_relaxed);
    if (held + more <= SPRY_LIGHT_REQUEST || !spry_budget_is_tight(budget, used + more))
        return true;
    const void *debtor = atomic_load(&budget->working_debtor);
    bool may_borrow = cannot_be_refused || used - MIN(held, used) <= budget->limit;
    if (debtor == holder
        || (!debtor && may_borrow && atomic_compare_exchange_strong(&budget->working_debtor, &debtor, holder)))
        return true;
    atomic_fetch_sub_explicit(&budget->used, (long long)more, memory_order_relaxed);
    return false;
}

/* Counts bytes that exist already, or with a negative `change` no longer do. */
static inline void spry_budget_note(SpryBudget *budget, long long change) {
    atomic_fetch_add_explicit(&budget->used, change, memory_order_relaxed);
}

/* Says whether a connection may keep these bytes until it closes. All such together get half of the limit, so that
 * idle connections cannot starve the calls. Its account counts them like any others. */
static inline bool spry_budget_take_standing(SpryBudget *budget, size_t bytes) {
    bool fits = atomic_fetch_add(&budget->standing, bytes) + bytes <= budget->limit / 2;
    if (!fits)
        budget->standing -= bytes;
    return fits;
}

static inline void spry_budget_return_standing(SpryBudget *budget, size_t bytes) {
    budget->standing -= bytes;
}

/* The call's handler has returned. */
static inline void spry_budget_end_work(SpryBudget *budget, const void *holder) {
    if (atomic_load_explicit(&budget->working_debtor, memory_order_relaxed) == holder)
        budget->working_debtor = NULL;
}

#endif
