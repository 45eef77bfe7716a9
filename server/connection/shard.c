#include "server/connection/shard.h"

#include "base/reclaim.h"
#include "pool/calls.h"
#include "server/call/sample.h"

#include <stdlib.h>

/* Each batch may cost two switches of threads, yet a long turn must not delay its first request for long. */
#define BATCH_TIME (SPRY_MS / 10)

enum {
    USUAL_BATCH = 64,
    MAX_BATCH = 256, /* If they come within BATCH_TIME. */
    MAX_SPARE_CALLS = 1024,
};

static SpryCall *pop_call(SpryTask **tasks) {
    SpryTask *task = *tasks;
    if (!task)
        return NULL;
    *tasks = task->next;
    return SPRY_CONTAINER_OF(task, SpryCall, work.task);
}

static void refuse(SpryTask *tasks, SpryOverload overload) {
    for (SpryCall *call; (call = pop_call(&tasks)); call->place.back.run(&call->place.back))
        spry_answer_with_overload(&call->answer, &call->question, overload);
}

void spry_shard_flush(SpryShard *shard) {
    SpryTask *batch = g_steal_pointer(&shard->batch);
    shard->batch_end = &shard->batch;
    shard->batch_len = 0;
    if (!batch)
        return;

    SpryRefusedCalls refused = spry_pool_offer_calls(shard->batch_pool, batch);
    refuse(refused.full, SPRY_OVERLOAD_POOL_FULL);
    refuse(refused.late, SPRY_OVERLOAD_TOO_LATE);
    for (SpryCall *call; (call = pop_call(&refused.shut_down)); call->place.back.run(&call->place.back))
        spry_call_set_error(call, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
    for (SpryCall *call; (call = pop_call(&refused.displaced));)
        spry_call_turn_away(call, SPRY_OVERLOAD_OVER_SHARE); /* It may be another loop's. */
}

/* With one connection, whose only call is out, the loop has nothing to serve until that call's worker is done. */
static void on_turn_end(SpryJob *job) {
    SpryShard *shard = SPRY_CONTAINER_OF(job, SpryShard, submit);
    bool is_alone = shard->batch_len == 1 && shard->has_only_call && shard->connections.length == 1
                    && shard->commons->may_vacate_loops && shard->stage == SPRY_SHARD_SERVING;
    if (spry_rally_note(&shard->rally, is_alone, shard->loop->now)) {
        SPRY_CONTAINER_OF(shard->batch, SpryCall, work.task)->finds_loop_vacant = true;
        spry_loop_expect_guest(shard->loop);
    }
    spry_shard_flush(shard);
}

void spry_shard_submit(SpryShard *shard, SpryCall *call, bool is_only_call) {
    shard->has_only_call = is_only_call;
    if (shard->batch_pool != call->question.route->pool)
        spry_shard_flush(shard);
    shard->batch_pool = call->question.route->pool;
    *shard->batch_end = &call->work.task;
    shard->batch_end = &call->work.task.next;
    if (shard->batch_len++ == 0)
        shard->batch_since = shard->loop->now;
    if (shard->batch_len >= (shard->loop->now - shard->batch_since < BATCH_TIME ? MAX_BATCH : USUAL_BATCH))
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
        .spare_room = SPRY_EXACT_ALLOCATIONS ? 0 : MAX_SPARE_CALLS,
        .account.budget = &commons->budget,
    };
    tally->roll.sample = spry_call_sample;
    spry_ledger_add_shard(&commons->ledger, loop);
}

/* malloc may hand out the memory of an earlier call, whose handle the program still has. */
SPRY_RARE SpryCall *allocate_call(SpryShard *shard, SpryCaller *caller) {
    SpryCall *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    spry_note_allocated(sizeof *call);
    atomic_init(&call->serial, (SprySerial)(shard->loop->now | 1));
    atomic_init(&call->card.route, NULL);
    spry_call_init(call, caller);
    call->arena = SPRY_ARENA_IN(call->arena_start); /* Under a memory checker, every call comes from here. */
    call->roll_entry = (GList){ .data = call };
    spry_roll_add(&shard->tally->roll, &call->roll_entry);
    return call;
}

SPRY_RARE void deallocate_call(SpryShard *shard, SpryCall *call) {
    spry_roll_remove(&shard->tally->roll, &call->roll_entry);
    free(call);
    spry_note_freed(sizeof *call);
}

void spry_shard_clear(SpryShard *shard) {
    spry_loop_sync(shard->loop);
    for (SpryCall *call; (call = shard->spare_calls); deallocate_call(shard, call))
        shard->spare_calls = call->place.next;
}

SpryCall *spry_shard_new_call(SpryShard *shard, SpryCaller *caller) {
    SpryCall *call = shard->spare_calls;
    if (SPRY_UNLIKELY(!call))
        return allocate_call(shard, caller);
    shard->spare_calls = call->place.next;
    shard->spare_room++;
    spry_call_init(call, caller);
    return call;
}

void spry_shard_free_call(SpryShard *shard, SpryCall *call) {
    spry_call_clear(call);
    if (SPRY_UNLIKELY(!shard->spare_room)) {
        deallocate_call(shard, call);
        return;
    }
    call->place.next = shard->spare_calls;
    shard->spare_calls = call;
    shard->spare_room--;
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
