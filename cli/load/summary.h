/* Prints the results of `spry bench` to stdout. */
#ifndef SPRY_CLI_LOAD_SUMMARY_H
#define SPRY_CLI_LOAD_SUMMARY_H

#include "cli/load/load.h"

void cli_print_summary(const char *method, const CliPlan *plan, const CliResults *results);
void cli_print_summary_json(const char *method, const CliPlan *plan, const CliResults *results);

/* CLI_OK if any call was, and otherwise the commonest outcome of those that were sent. */
CliOutcome cli_main_outcome(const CliResults *results);

#endif
