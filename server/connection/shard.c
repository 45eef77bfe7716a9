#include "server/connection/shard.h"

#include "pool/pool.h"
#include "server/connection/connection.h"
#include "server/server.h"
#include "wire/codec/exception.h"

#include <stdlib.h>

enum {
    MAX_BATCH = 64, /* So that a long turn does not delay its first request for long. */
    MAX_SPARE_CALLS = SPRY_EXACT_ALLOCATIONS ? 0 : 1024,
    REPORT_STEP = 16 << 10, /* Smaller changes stay here, so that loops do not fight over the server's count. */
};

static bool is_oneway(const SpryTask *task) {
    return SPRY_CONTAINER_OF(task, SpryCall, task)->oneway;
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
        spry_connection_take_back(call);
    }
}

static void on_turn_end(SpryJob *job) {
    spry_shard_flush(SPRY_CONTAINER_OF(job, SpryShard, submit));
}

void spry_shard_submit(SpryShard *shard, SpryCall *call) {
    if (shard->batch_pool != call->route->pool)
        spry_shard_flush(shard);
    shard->batch_pool = call->route->pool;
    *shard->batch_end = &call->task;
    shard->batch_end = &call->task.next;
    if (++shard->batch_len == MAX_BATCH)
        spry_shard_flush(shard);
    else
        spry_loop_defer(shard->loop, &shard->submit);
}

void spry_shard_init(SpryShard *shard, SpryServer *server, SpryLoop *loop) {
    *shard = (SpryShard){ .server = server, .loop = loop, .submit.run = on_turn_end, .batch_end = &shard->batch };
    spry_tally_init(&shard->tally, server->router.by_index->len, SPRY_STALL,
                    spry_after(0, server->settings.slow_handler_ms));
}

void spry_shard_clear(SpryShard *shard) {
    spry_loop_sync(shard->loop);
    spry_tally_clear(&shard->tally);
    while (shard->spare_calls)
        free(spry_shard_new_call(shard));
}

SpryCall *spry_shard_new_call(SpryShard *shard) {
    SpryCall *call = shard->spare_calls;
    if (call) {
        shard->spare_calls = call->next;
        shard->spare_count--;
    } else {
        call = malloc(sizeof *call);
    }
    if (call)
        spry_call_init(call);
    return call;
}

void spry_shard_free_call(SpryShard *shard, SpryCall *call) {
    spry_call_clear(call);
    if (shard->spare_count == MAX_SPARE_CALLS) {
        free(call);
        return;
    }
    call->next = shard->spare_calls;
    shard->spare_calls = call;
    shard->spare_count++;
}

size_t spry_shard_count_bytes(SpryShard *shard, long long change) {
    SpryServer *server = shard->server;
    shard->unreported += change;
    spry_count(&shard->tally.buffered_bytes, (uint64_t)change);
    /* A fall below what was reported is passed on at once: other loops must never refuse calls for bytes long gone. */
    if (shard->unreported >= REPORT_STEP || shard->unreported < 0) {
        atomic_fetch_add_explicit(&server->buffered, shard->unreported, memory_order_relaxed);
        shard->unreported = 0;
    }
    return (size_t)(atomic_load_explicit(&server->buffered, memory_order_relaxed) + shard->unreported);
}

void spry_shard_drain(void *shard) {
    SpryShard *self = shard;
    self->draining = true;
    for (GList *link = self->connections.head; link; link = link->next)
        spry_connection_drain(link->data);
    spry_shard_check_drained(self);
}

void spry_shard_abandon(void *shard) {
    SpryShard *self = shard;
    self->abandoning = true;
    for (GList *link = self->connections.head; link; link = link->next)
        spry_connection_schedule(link->data);
}

/* Letting go comes first, so that the thread which waits for the drain is the one to free the server. Whoever frees it
 * waits for the end of this turn. */
void spry_shard_check_drained(SpryShard *shard) {
    if (!shard->draining || shard->busy || shard->released)
        return;
    SpryServer *server = shard->server;
    shard->released = g_queue_is_empty(&shard->connections);
    if (shard->released)
        spry_server_unref(server);

    pthread_mutex_lock(&server->drain.lock);
    shard->drained = true;
    server->drain.released_shards += shard->released;
    pthread_cond_broadcast(&server->drain.changed);
    pthread_mutex_unlock(&server->drain.lock);
}
