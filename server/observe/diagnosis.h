/* Turns a server's recent figures into a line for people. It reads nothing but its argument. */
#ifndef SPRY_SERVER_OBSERVE_DIAGNOSIS_H
#define SPRY_SERVER_OBSERVE_DIAGNOSIS_H

#include "base/clock.h"

#include <spry/metrics.h>

/* NULL names stand for no method. */
typedef struct {
    const char *service, *method;
} SpryMethodName;

typedef struct {
    const char *name; /* NULL for the server's own. */
    bool is_saturated;
    uint32_t busy, workers;
    uint64_t queued;
    SpryMethodName busiest; /* The method that holds the most workers, ... */
    uint32_t in_busiest;    /* ... and how many. */
    uint64_t finished, rejected;
    double wait_ns, run_ns; /* Of the finished tasks, in all. */
} SpryPoolVitals;

/* A thread that is, or just was, held for too long. */
typedef struct {
    SpryMethodName by;
    SpryTime time; /* 0 if there is none. */
} SpryHoldVitals;

/* Counts are of the last two seconds. */
typedef struct {
    bool is_draining;
    SpryHoldVitals loop, worker;
    const SpryPoolVitals *pools;
    size_t pool_count;
    uint64_t refused_connections;
    bool is_short_of_buffers;
} SpryVitals;

/* Each of these appends to `text`. */
SpryCondition spry_diagnose(const SpryVitals *vitals, GString *text);
void spry_describe_stall(const SpryHoldVitals *loop, GString *text);
void spry_describe_saturation(const SpryPoolVitals *pool, GString *text);
void spry_describe_slow_handler(const SpryHoldVitals *worker, GString *text);

#endif
