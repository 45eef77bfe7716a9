/* Carries a drain out, on request or as part of the process's shutdown. It keeps the time on the acceptor's loop, so a
 * shard hears of each stage after every connection that it was dealt. Any thread. */
#ifndef SPRY_SERVER_DRAIN_STOPPER_H
#define SPRY_SERVER_DRAIN_STOPPER_H

#include "server/listen/acceptor.h"

/* Its owner sets the first five, and zeroes the rest. */
typedef struct {
    SpryShardCommons *commons;
    SpryAcceptor *acceptor;
    SpryShard *shards;
    GPtrArray *own_pools;
    SpryServer *(*hold)(SpryServer *server); /* Each hook holds the server. */

    atomic_bool is_enabled;
    pid_t owner; /* The process that has enabled it. */
    uint64_t hooks[3];
    SpryTimer timer; /* The acceptor thread's, as is the next. */
    SpryShardStage told_stage;
} SpryStopper;

/* The server has started. Adds its shutdown hooks. */
void spry_stopper_enable(SpryStopper *stopper);

/* False with `error` set in a child that was forked after that. It has none of the server's threads, so a drain would
 * wait for ever, and take the parent's sockets from its loops. */
bool spry_stopper_check_process(const SpryStopper *stopper, GError **error);

/* These three are as spry_server_stop, spry_server_wait and the end of spry_server_run. */
void spry_stopper_stop(SpryStopper *stopper, uint32_t grace_ms);
bool spry_stopper_wait(SpryStopper *stopper, GError **error);
bool spry_stopper_serve(SpryStopper *stopper, GError **error);

/* Calls `callback` from the thread-default main context once spry_stopper_wait has no more to wait for. */
void spry_stopper_watch(SpryStopper *stopper, SpryStopCallback callback, void *data);

/* Drains the server if nobody has, and removes its hooks. */
void spry_stopper_finish(SpryStopper *stopper);

#endif
