#include "pool/calls.h"

#include "pool/worker.h"

static void prepend(SpryTask **list, SpryTask *task) {
    task->next = *list;
    *list = task;
}

/* With the lock held, as for the next two. The newcomer takes the victim's place. */
static bool displace(SpryPool *pool, SpryTicket *ticket, SpryShareVerdict verdict, SpryTime now,
                     SpryRefusedCalls *refused) {
    SpryTicket *victim = spry_shares_find_victim(&pool->shares, ticket, verdict, now);
    if (!victim)
        return false;
    spry_shares_remove(&pool->shares, victim);
    spry_shares_enter(&pool->shares, ticket);
    prepend(&refused->displaced, spry_ticket_task(victim));
    pool->submitted++;
    pool->removed++;
    pool->rejected++;
    return true;
}

SPRY_RARE void find_no_place(SpryPool *pool, SpryTask *task, SpryShareVerdict verdict, SpryTime now,
                             SpryRefusedCalls *refused) {
    SpryTicket *ticket = spry_task_ticket(task);
    bool is_full = !pool->shut_down && verdict != SPRY_SHARE_WOULD_BE_LATE;
    if (is_full && displace(pool, ticket, verdict, now, refused))
        return;
    if (is_full && ticket->must_run) {
        spry_queue_push(&pool->standby, task);
        return;
    }
    pool->rejected++;
    prepend(is_full ? &refused->full : pool->shut_down ? &refused->shut_down : &refused->late, task);
}

/* The thread comes first, since the verdict holds only while the lock does. A call that has had a thread made for it
 * came before any shutdown. */
static void offer(SpryPool *pool, SpryTask *task, SpryTime now, SpryRefusedCalls *refused) {
    task->reserved[SPRY_TASK_KIND] = SPRY_TASK_CALL;
    task->reserved[SPRY_TASK_SUBMITTED] = (uint64_t)now;
    bool has_thread = SPRY_UNLIKELY(pool->threads < pool->settings.max_threads) && !pool->shut_down
                      && spry_worker_start_if_due(pool, NULL);
    SpryShareVerdict verdict = spry_shares_judge(&pool->shares, spry_task_ticket(task), now);
    if (SPRY_LIKELY(verdict == SPRY_SHARE_ENTERS && ((!pool->shut_down && spry_pool_has_room(pool)) || has_thread))) {
        spry_shares_enter(&pool->shares, spry_task_ticket(task));
        pool->admitted++;
        pool->submitted++;
    } else {
        find_no_place(pool, task, verdict, now, refused);
    }
}

SpryRefusedCalls spry_pool_offer_calls(SpryPool *pool, SpryTask *tasks) {
    SpryRefusedCalls refused = { 0 };
    SpryTime now = spry_now();
    pthread_mutex_lock(&pool->lock);
    spry_pool_count_others(pool);
    for (SpryTask *task = tasks, *next; task; task = next) {
        next = task->next;
        offer(pool, task, now, &refused);
    }
    spry_pool_unlock(pool);
    return refused;
}

bool spry_pool_withdraw_call(SpryPool *pool, SpryCallTask *call) {
    pthread_mutex_lock(&pool->lock);
    bool had_place = call->ticket.is_waiting;
    if (had_place)
        spry_shares_remove(&pool->shares, &call->ticket);
    pool->admitted -= had_place;
    pool->removed += had_place;
    bool is_withdrawn = had_place || spry_queue_remove(&pool->standby, &call->task)
                        || spry_queue_remove(&pool->over_share, &call->task);
    if (pool->shut_down)
        pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
    return is_withdrawn;
}

void spry_pool_note_departure(SpryPool *pool, SpryMethodShare *method, const SpryHost *host, SpryTime age,
                              unsigned calls) {
    SpryTime now = spry_now();
    pthread_mutex_lock(&pool->lock);
    SpryPatience *patience = spry_shares_patience(&pool->shares, method, host);
    if (patience && calls)
        spry_patience_note_departure(patience, age, calls, now);
    else if (patience)
        spry_patience_note_proof(patience, age, now);
    pthread_mutex_unlock(&pool->lock);
}

SpryHeldBack spry_pool_held_back(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    SpryHeldBack held_back = pool->shares.held_back;
    pthread_mutex_unlock(&pool->lock);
    return held_back;
}

void spry_pool_forget_method(SpryPool *pool, SpryMethodShare *method) {
    pthread_mutex_lock(&pool->lock);
    spry_shares_forget(&pool->shares, method);
    pthread_mutex_unlock(&pool->lock);
}
