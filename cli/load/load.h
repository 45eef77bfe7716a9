/* Makes the calls of `spry bench`, and counts how each one ends. */
#ifndef SPRY_CLI_LOAD_LOAD_H
#define SPRY_CLI_LOAD_LOAD_H

#include "base/histogram.h"
#include "cli/target.h"

enum {
    CLI_MAX_IN_FLIGHT = 100000,
};

typedef struct {
    uint64_t concurrency, rate; /* One of them is zero. */
    uint64_t calls;             /* UINT64_MAX for no limit. */
    SpryTime duration;          /* SPRY_NEVER for no limit. */
    uint64_t connections;
} CliPlan;

typedef enum {
    CLI_OK,
    CLI_THROWN,
    CLI_REJECTED,
    CLI_SERVER_ERROR,
    CLI_TIMEOUT,
    CLI_TRANSPORT_ERROR,
    CLI_CANCELLED,
    CLI_NOT_SENT, /* It was due at the fixed rate, and this process could not keep up. It has no latency. */
    CLI_OUTCOMES,
} CliOutcome;

typedef struct {
    uint64_t counts[CLI_OUTCOMES];
    SpryFineHistogram latencies[CLI_OUTCOMES];
    GError *first_errors[CLI_OUTCOMES];
    SpryTime elapsed;
    int signal; /* That ended the run, or 0. */
} CliResults;

void cli_results_free(CliResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CliResults, cli_results_free)

/* Once in a process. Shows its progress if stderr is a terminal, and ends early on SIGINT or SIGTERM. NULL with `error`
 * set if the calls cannot be made at all. */
CliResults *cli_run_load(const CliTarget *target, const CliPlan *plan, GError **error);

#endif
