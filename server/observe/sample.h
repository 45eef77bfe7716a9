/* What one look at a server sees. Counters run from the server's start. */
#ifndef SPRY_SERVER_OBSERVE_SAMPLE_H
#define SPRY_SERVER_OBSERVE_SAMPLE_H

#include "base/clock.h"

#include <spry/metrics.h>

/* Why a call was not served. */
typedef enum {
    SPRY_CAUSE_POOL_FULL,
    SPRY_CAUSE_OVER_SHARE,
    SPRY_CAUSE_TOO_LATE,
    SPRY_CAUSE_CALLER_LEFT,
    SPRY_CAUSE_QUEUE_TIMEOUT,
    SPRY_CAUSE_MEMORY,
    SPRY_CAUSE_DEFERRED,
    SPRY_CAUSE_HANDLER,
    SPRY_CAUSE_TIMEOUT,
    SPRY_CAUSE_FAILED,
    SPRY_CAUSE_REFUSED,
    SPRY_CAUSE_BAD_REQUEST,
    SPRY_CAUSE_NO_HANDLER,
    SPRY_CAUSE_UNDECLARED, /* From here, before its method was known. */
    SPRY_CAUSE_TOO_LARGE,
    SPRY_CAUSE_COUNT,
} SpryCause;

/* NULL names stand for no method. */
typedef struct {
    const char *service, *method;
} SpryMethodName;

typedef struct {
    uint64_t served, lost[SPRY_CAUSE_COUNT];
} SpryOutcomes;

#define SPRY_NO_POOL UINT32_MAX

typedef struct {
    uint32_t index; /* Its route's. */
    SpryMethodName name;
    uint32_t pool; /* Its place among the sample's pools, or SPRY_NO_POOL. */
    uint32_t running;
    uint64_t deferred;
    SpryOutcomes outcomes;
} SpryMethodSample;

/* Whose calls last had to wait, or were refused, so that others got their share of a pool. */
typedef struct {
    SpryMethodName method; /* None if nobody's had to. */
    char host[64];         /* Empty if it was all of that method's. */
    SpryTime at;
} SpryHeldBackSample;

typedef struct {
    char *name; /* Owned. NULL for the server's own. */
    uint32_t busy, threads, max_threads;
    uint64_t queued, finished, rejected;
    double wait_ns, run_ns; /* Of the finished tasks, in all. */
    SpryHeldBackSample held_back;
} SpryPoolSample;

/* A call in flight. See SpryCallStats. */
typedef struct {
    uint32_t route; /* Its index. */
    SpryMethodName name;
    char peer[64];
    SpryTime age;
    SpryTime waited; /* The part of its age before its handler started. Known only if it is deferred. */
    SpryCallState state;
    int thread_id;
    bool has_timed_out;
} SpryCallSample;

/* A thread that is held for too long, or was since the last look. */
typedef struct {
    SpryMethodName by;
    SpryTime time;       /* 0 if there is none. */
    SpryCallSample call; /* Has no peer if it is not known. */
} SpryHoldSample;

typedef struct {
    SpryMethodSample *methods; /* Owned. Those that have been called, in the order of their indexes. */
    size_t method_count;
    SpryPoolSample *pools; /* Owned. The same ones at every look. */
    size_t pool_count;
    SpryOutcomes nameless; /* Of the calls that have no method. */
    uint64_t refused_connections, out_of_buffers;
    SpryHoldSample loop, worker;
} SprySample;

#endif
