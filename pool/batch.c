#include "pool/batch.h"

#define OVERDUE (2 * SPRY_QUICK_CALL * SPRY_BATCH_SIZE)

enum {
    CLOSED = SPRY_BATCH_SIZE,
};

static bool has_idle_worker(const SpryPool *pool) {
    return pool->parked.head || pool->waking;
}

/* A user's task may have its worker wait for the pool while that counts as idle. */
void spry_batch_open(SpryBatch *batch, SpryPool *pool, SpryTask *first, SpryTime now) {
    if (!spry_ticket_is_quick(spry_task_ticket(first)) || !has_idle_worker(pool) || pool->has_had_users_tasks
        || pool->queue.length)
        return;
    unsigned count = 1;
    for (SpryTicket *next; count < SPRY_BATCH_SIZE && (next = spry_shares_book_next(&pool->shares, now));)
        batch->calls[count++] = spry_ticket_task(next);
    if (count == 1)
        return;
    batch->calls[0] = first;
    batch->count = count;
    atomic_store_explicit(&batch->running, 0, memory_order_relaxed);
    batch->opened_at = now;
    batch->link.data = batch;
    g_queue_push_tail_link(&pool->batches, &batch->link);
    pool->booked += count - 1;
}

static void close_batch(SpryBatch *batch, SpryPool *pool, SpryTaskList *done) {
    unsigned running = atomic_exchange(&batch->running, CLOSED);
    for (unsigned i = 0; i < running; i++) {
        spry_pool_end_call(pool, batch->calls[i]);
        spry_task_list_add(done, batch->calls[i]);
        spry_shares_start_booked(&pool->shares, spry_task_ticket(batch->calls[i + 1]));
    }
    for (unsigned i = batch->count - 1; i > running; i--)
        spry_shares_cancel_booking(&pool->shares, spry_task_ticket(batch->calls[i]));
    pool->booked -= batch->count - 1;
    g_queue_unlink(&pool->batches, &batch->link);
}

void spry_batch_end(SpryBatch *batch, SpryPool *pool, SpryTaskList *done) {
    if (batch->running != CLOSED)
        close_batch(batch, pool, done);
    batch->count = 0;
}

void spry_batches_tend(SpryPool *pool, SpryTime now, SpryTaskList *done) {
    for (SpryBatch *oldest; (oldest = g_queue_peek_head(&pool->batches)); close_batch(oldest, pool, done))
        if (has_idle_worker(pool) && now - oldest->opened_at < OVERDUE && spry_shares_next(&pool->shares))
            return;
}
