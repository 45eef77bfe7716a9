/* A redis-server of the example's own: on a free port of 127.0.0.1, saving nothing. */
#ifndef INCIDENTS_REDIS_H
#define INCIDENTS_REDIS_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    GPid pid;
    int port;
    FILE *log;
} Redis;

/* On the main thread. Returns once it takes connections. However this process ends, the kernel then kills it. */
bool redis_start(Redis *redis, GError **error);

/* Frozen, it still gets connections and commands, through the kernel, but answers none. */
void redis_freeze(const Redis *redis);
void redis_thaw(const Redis *redis);

/* Also after a failed start. */
void redis_stop(Redis *redis);

#endif
