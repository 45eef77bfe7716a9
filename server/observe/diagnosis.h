/* Turns a server's recent figures into a line for people. It reads nothing but its argument. */
#ifndef SPRY_SERVER_OBSERVE_DIAGNOSIS_H
#define SPRY_SERVER_OBSERVE_DIAGNOSIS_H

#include "server/observe/sample.h"

#include <spry/metrics.h>

/* A notable share of a method's calls that were not served. */
typedef struct {
    SpryMethodName method;
    uint64_t lost, ended; /* `lost` is 0 if there is no such share. */
    SpryCause cause;      /* The commonest, ... */
    uint64_t by_cause;    /* ... and how many it accounts for. */
    size_t other_methods; /* That lost a notable share too. */
} SpryLossVitals;

typedef enum {
    SPRY_POOL_HAS_ROOM,
    SPRY_POOL_FULL_IN_BURSTS,
    SPRY_POOL_STAYS_FULL,
} SpryPoolFullness;

typedef struct {
    const char *name; /* NULL for the server's own. */
    SpryPoolFullness fullness;
    uint32_t busy, workers;
    uint64_t queued;
    SpryMethodName busiest; /* The method that holds the most workers, ... */
    uint32_t in_busiest;    /* ... and how many. */
    uint64_t finished, rejected;
    double wait_ns, run_ns; /* Of the finished tasks, in all. */
    SpryLossVitals loss;    /* Among its methods. */
    SpryHeldBackSample held_back;
} SpryPoolVitals;

/* Calls whose handlers have returned, and that wait for their answers. */
typedef struct {
    SpryMethodName method; /* None unless they pile up. */
    uint64_t waiting, answered;
} SpryPileVitals;

/* Counts are of the last two seconds. */
typedef struct {
    bool is_draining;
    SpryHoldSample loop, worker;
    const SpryPoolVitals *pools;
    size_t pool_count;
    uint64_t refused_connections;
    bool is_short_of_buffers;
    SpryPileVitals pile;
    SpryLossVitals loss; /* The largest, ... */
    SpryTime loss_age;   /* ... or else the latest, which was about this long ago. */
} SpryVitals;

/* Each of these appends to `text`. */
SpryCondition spry_diagnose(const SpryVitals *vitals, GString *text);
void spry_describe_stall(const SpryHoldSample *loop, GString *text);
void spry_describe_saturation(const SpryPoolVitals *pool, GString *text);
void spry_describe_slow_handler(const SpryHoldSample *worker, GString *text);
/* There are `others` like the `oldest`. */
void spry_describe_forgotten(const SpryCallSample *oldest, size_t others, GString *text);
/* Names the first few of these SpryCallSamples after a colon, if there are any. */
void spry_describe_calls(const GArray *calls, GString *text);

#endif
