/* The part of a server that lives on one IO loop: its connections, its spare calls, and the batch for the pool. */
#ifndef SPRY_SERVER_CONNECTION_SHARD_H
#define SPRY_SERVER_CONNECTION_SHARD_H

#include "base/log.h"
#include "net/loop/rally.h"
#include "server/connection/ledger.h"
#include "server/policy/budget.h"

/* What a server's shards share. Any thread. */
typedef struct {
    const SpryServerConfig *config;
    SpryBudget budget;
    SpryLedger ledger;
    SpryLogLimit peer_log;
    bool may_vacate_loops;               /* They serve no other server, and run none of the program's handlers. */
    void (*release)(SpryServer *server); /* Each shard holds the server until its last call is back. */
} SpryShardCommons;

typedef enum {
    SPRY_SHARD_SERVING,
    SPRY_SHARD_DRAINING_BACKLOG, /* The acceptor has more connections than it has descriptors for yet. */
    SPRY_SHARD_DRAINING,
    SPRY_SHARD_ABANDONING,
} SpryShardStage;

/* The loop's, apart from the first four, which are constant. */
typedef struct {
    SpryShardCommons *commons;
    const SpryServerConfig *config;
    SpryLoop *loop;
    SpryTally *tally;

    SpryShardStage stage;
    GQueue connections; /* The update job of each. Closed ones stay until their calls are back. */
    unsigned busy;      /* Those that the drain has to wait for. */
    bool has_released;

    SpryJob submit;
    SpryPool *batch_pool;
    SpryTask *batch, **batch_end;
    unsigned batch_len;
    SpryTime batch_since;
    bool has_only_call; /* The last of the batch is the only call of its connection. */
    SpryRally rally;

    SpryCall *spare_calls;
    unsigned spare_room; /* For so many more. */
    SpryBudgetAccount account;
} SpryShard;

/* These three are for other threads. Clearing waits for the jobs posted to the loop so far. */
void spry_shard_init(SpryShard *shard, SpryShardCommons *commons, SpryLoop *loop, SpryTally *tally);
void spry_shard_clear(SpryShard *shard);
/* Has each connection updated in the new stage. */
void spry_shard_enter_stage(SpryShard *shard, SpryShardStage stage);

/* A connection comes, is no longer waited for, and goes. The shard may be gone at the end of the turn after either of
 * the last two. */
void spry_shard_add(SpryShard *shard, GList *place);
void spry_shard_stop_awaiting(SpryShard *shard);
void spry_shard_remove(SpryShard *shard, GList *place);

/* NULL if memory has run out. */
SpryCall *spry_shard_new_call(SpryShard *shard, SpryCaller *caller);
void spry_shard_free_call(SpryShard *shard, SpryCall *call);

/* Hands `call` to its pool, with the others of this turn. `is_only_call` is about its connection. */
void spry_shard_submit(SpryShard *shard, SpryCall *call, bool is_only_call);
/* Hands them over now. Those that the pool refuses come back at once, and a oneway waits for a place. */
void spry_shard_flush(SpryShard *shard);

/* Counts a change in buffered bytes, and returns about how many the whole server holds. */
static inline size_t spry_shard_count_bytes(SpryShard *shard, long long change) {
    spry_count(&shard->tally->buffered_bytes, (uint64_t)change);
    return spry_budget_count(&shard->account, change);
}

#endif
