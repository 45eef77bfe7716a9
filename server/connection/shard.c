#include "server/connection/shard.h"

#include "base/reclaim.h"
#include "pool/pool.h"

#include <stdlib.h>

enum {
    MAX_BATCH = 64, /* So that a long turn does not delay its first request for long. */
    MAX_SPARE_CALLS = SPRY_EXACT_ALLOCATIONS ? 0 : 1024,
};

static bool is_oneway(const SpryTask *task) {
    return spry_call_is_oneway(SPRY_CONTAINER_OF(task, SpryCall, task));
}

void spry_shard_flush(SpryShard *shard) {
    SpryTask *refused = g_steal_pointer(&shard->batch);
    shard->batch_end = &shard->batch;
    shard->batch_len = 0;
    if (!refused)
        return;

    SpryStatus status = spry_pool_offer(shard->batch_pool, &refused, is_oneway);
    while (refused) {
        SpryCall *call = SPRY_CONTAINER_OF(refused, SpryCall, task);
        refused = refused->next;
        if (status == SPRY_OVERLOADED)
            spry_call_set_error(call, SPRY_RESULT_OVERLOADED,
                                SPRY_TEXT_OVERLOADED ": the workers are busy and the queue full");
        else
            spry_call_set_error(call, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
        call->place.back.run(&call->place.back);
    }
}

static void on_turn_end(SpryJob *job) {
    spry_shard_flush(SPRY_CONTAINER_OF(job, SpryShard, submit));
}

void spry_shard_submit(SpryShard *shard, SpryCall *call) {
    if (shard->batch_pool != call->question.route->pool)
        spry_shard_flush(shard);
    shard->batch_pool = call->question.route->pool;
    *shard->batch_end = &call->task;
    shard->batch_end = &call->task.next;
    if (++shard->batch_len == MAX_BATCH)
        spry_shard_flush(shard);
    else
        spry_loop_defer(shard->loop, &shard->submit);
}

void spry_shard_init(SpryShard *shard, SpryShardCommons *commons, SpryLoop *loop, SpryTally *tally) {
    *shard = (SpryShard){
        .commons = commons,
        .config = commons->config,
        .loop = loop,
        .tally = tally,
        .submit.run = on_turn_end,
        .batch_end = &shard->batch,
        .account.budget = &commons->budget,
    };
    spry_ledger_add_shard(&commons->ledger, loop);
}

void spry_shard_clear(SpryShard *shard) {
    spry_loop_sync(shard->loop);
    spry_note_freed(shard->spare_count * sizeof(SpryCall));
    while (shard->spare_calls)
        free(spry_shard_new_call(shard, NULL));
}

SpryCall *spry_shard_new_call(SpryShard *shard, SpryCaller *caller) {
    SpryCall *call = shard->spare_calls;
    if (call) {
        shard->spare_calls = call->place.next;
        shard->spare_count--;
    } else if ((call = malloc(sizeof *call))) {
        spry_note_allocated(sizeof *call);
    }
    if (call)
        spry_call_init(call, caller);
    return call;
}

void spry_shard_free_call(SpryShard *shard, SpryCall *call) {
    spry_call_clear(call);
    if (shard->spare_count == MAX_SPARE_CALLS) {
        free(call);
        spry_note_freed(sizeof *call);
        return;
    }
    call->place.next = shard->spare_calls;
    shard->spare_calls = call;
    shard->spare_count++;
}

/* Letting go comes first, so that the thread which waits for the drain is the one to free the server. Whoever frees it
 * waits for the end of this turn. */
static void report_if_drained(SpryShard *shard) {
    if (shard->stage < SPRY_SHARD_DRAINING || shard->busy || shard->has_released)
        return;
    shard->has_released = g_queue_is_empty(&shard->connections);
    if (shard->has_released)
        shard->commons->release(shard->config->server);
    spry_ledger_note_drained(&shard->commons->ledger, shard->loop, shard->has_released);
}

void spry_shard_add(SpryShard *shard, GList *place) {
    g_queue_push_tail_link(&shard->connections, place);
    shard->busy++;
}

void spry_shard_stop_awaiting(SpryShard *shard) {
    shard->busy--;
    report_if_drained(shard);
}

void spry_shard_remove(SpryShard *shard, GList *place) {
    g_queue_unlink(&shard->connections, place);
    report_if_drained(shard);
}

typedef struct {
    SpryShard *shard;
    SpryShardStage stage;
} StageChange;

static void change_stage(void *data) {
    g_autofree StageChange *change = data;
    SpryShard *shard = change->shard;
    shard->stage = change->stage;
    for (GList *place = shard->connections.head; place; place = place->next)
        spry_loop_defer(shard->loop, place->data);
    report_if_drained(shard);
}

void spry_shard_enter_stage(SpryShard *shard, SpryShardStage stage) {
    spry_loop_call(shard->loop, change_stage, g_memdup2(&(StageChange){ shard, stage }, sizeof(StageChange)));
}
