/* The part of a server that lives on one IO loop: its connections, its spare calls, and the batch for the pool. */
#ifndef SPRY_SERVER_CONNECTION_SHARD_H
#define SPRY_SERVER_CONNECTION_SHARD_H

#include "server/observe/tally.h"

/* The loop's, apart from `server` and `loop`, which are constant, `drained` and `tally`. */
typedef struct {
    SpryServer *server;
    SpryLoop *loop;
    GQueue connections; /* Closed ones too, until their calls are back. */
    unsigned busy;      /* Those that the drain has to wait for. */
    bool draining, abandoning;
    unsigned abandoned_oneways; /* Read, and not yet reported to the drain. */
    bool released;              /* It no longer holds the server. */
    bool drained;               /* Guarded by the drain's lock. */

    SpryJob submit;
    SpryPool *batch_pool;
    SpryTask *batch, **batch_end;
    unsigned batch_len;

    SpryCall *spare_calls;
    unsigned spare_count;
    long long unreported; /* The change in buffered bytes that the server has not heard of. */

    SpryTally tally;
} SpryShard;

/* These two are for other threads. Clearing waits for the jobs posted to the loop so far. */
void spry_shard_init(SpryShard *shard, SpryServer *server, SpryLoop *loop);
void spry_shard_clear(SpryShard *shard);

/* NULL if memory has run out. */
SpryCall *spry_shard_new_call(SpryShard *shard);
void spry_shard_free_call(SpryShard *shard, SpryCall *call);

/* Hands `call` to its pool, with the others of this turn. */
void spry_shard_submit(SpryShard *shard, SpryCall *call);
/* Hands them over now. Those that the pool refuses come back at once, and a oneway waits for a place. */
void spry_shard_flush(SpryShard *shard);

/* Counts a change in buffered bytes, and returns about how many the whole server holds. */
size_t spry_shard_count_bytes(SpryShard *shard, long long change);

/* The two steps of a drain, as jobs for the shard's loop. */
void spry_shard_drain(void *shard);
void spry_shard_abandon(void *shard);
/* A connection has stopped being busy, or is gone. */
void spry_shard_check_drained(SpryShard *shard);

#endif
