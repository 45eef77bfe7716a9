/* Times on a finer scale than SpryHistogram's, whose buckets are fixed for good: here one spans under 1%. */
#ifndef SPRY_CLI_LOAD_LATENCY_H
#define SPRY_CLI_LOAD_LATENCY_H

#include "base/clock.h"

enum {
    CLI_LATENCY_STEP_BITS = 7, /* Each doubling has 2 to this power buckets. */
    CLI_LATENCY_BUCKETS = (64 - CLI_LATENCY_STEP_BITS) << CLI_LATENCY_STEP_BITS,
};

/* {0} is empty. */
typedef struct {
    uint64_t count;
    double sum;
    SpryTime least, most;
    uint64_t buckets[CLI_LATENCY_BUCKETS];
} CliLatency;

void cli_latency_record(CliLatency *latency, SpryTime time);

/* The time that so many thousandths of the times did not exceed, rounded up to its bucket's end or to the longest. */
SpryTime cli_latency_quantile(const CliLatency *latency, unsigned thousandths);

/* How many of the times are in buckets up to that of `time`. */
uint64_t cli_latency_count_until(const CliLatency *latency, SpryTime time);

#endif
