/* `spry bench`. */
#include "cli/load/summary.h"
#include "cli/report.h"

enum {
    DEFAULT_CONCURRENCY = 10,
    DEFAULT_DURATION_MS = 5000,
    DEFAULT_CONNECTIONS = 256, /* Well within the usual limit of 1024 descriptors. */
    MAX_RATE = 100000000,
};

static const char description[] =
    "ADDRESS, METHOD and ARGS are as for `spry call`. No call is retried. Ctrl-C ends the run\n"
    "and prints what it has measured. The exit status is 0 if any call succeeded.\n"
    "\n"
    "Examples:\n"
    "  spry bench 127.0.0.1:9090 add '{\"a\": 1, \"b\": 2}' --concurrency 64\n"
    "  spry bench 127.0.0.1:9090 block '{\"millis\": 20}' --rate 5000 --duration 30s\n"
    "  spry bench 127.0.0.1:9090 ping --calls 10000 --json\n";

typedef struct {
    char *concurrency, *rate, *duration, *calls, *connections;
    gboolean json;
} Flags;

static void clear_flags(Flags *flags) {
    g_free(flags->concurrency);
    g_free(flags->rate);
    g_free(flags->duration);
    g_free(flags->calls);
    g_free(flags->connections);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, clear_flags)

static bool make_plan(const Flags *flags, CliPlan *plan, GError **error) {
    *plan = (CliPlan){ .concurrency = flags->rate ? 0 : DEFAULT_CONCURRENCY, .calls = UINT64_MAX };
    uint64_t duration_ms = flags->calls ? 0 : DEFAULT_DURATION_MS;
    if (flags->rate && flags->concurrency)
        return cli_fail(error, CLI_EXIT_USAGE,
                        "give --rate or --concurrency, not both: at a fixed rate, no call waits for another");
    if (!cli_parse_quantity("--concurrency", flags->concurrency, SPRY_UNIT_COUNT, CLI_MAX_IN_FLIGHT, &plan->concurrency,
                            error)
        || !cli_parse_quantity("--rate", flags->rate, SPRY_UNIT_COUNT, MAX_RATE, &plan->rate, error)
        || !cli_parse_quantity("--duration", flags->duration, SPRY_UNIT_DURATION, INT32_MAX, &duration_ms, error)
        || !cli_parse_quantity("--calls", flags->calls, SPRY_UNIT_COUNT, UINT32_MAX, &plan->calls, error))
        return false;
    plan->duration = duration_ms ? (SpryTime)duration_ms * SPRY_MS : SPRY_NEVER;
    plan->connections = plan->rate ? DEFAULT_CONNECTIONS : MIN(plan->concurrency, DEFAULT_CONNECTIONS);
    return cli_parse_quantity("--connections", flags->connections, SPRY_UNIT_COUNT, CLI_MAX_IN_FLIGHT,
                              &plan->connections, error);
}

static int status_of(const CliResults *results) {
    if (results->signal)
        return CLI_EXIT_SIGNAL + results->signal;
    const GError *error = results->first_errors[cli_main_outcome(results)];
    return error ? (int)cli_status_of(error) : 0;
}

int cli_bench(int argc, char **argv) {
    g_auto(Flags) flags = { 0 };
    const GOptionEntry entries[] = {
        { "concurrency", 'c', 0, G_OPTION_ARG_STRING, &flags.concurrency, "Keep N calls in flight (10)", "N" },
        { "rate", 'r', 0, G_OPTION_ARG_STRING, &flags.rate,
          "Start N calls a second, and time each from when it was due", "N" },
        { "duration", 'd', 0, G_OPTION_ARG_STRING, &flags.duration,
          "Start calls for TIME (5s, unless --calls is given)", "TIME" },
        { "calls", 'n', 0, G_OPTION_ARG_STRING, &flags.calls, "Stop after N calls", "N" },
        { "connections", 0, 0, G_OPTION_ARG_STRING, &flags.connections,
          "Open at most N to each server (one for each call in flight, up to 256)", "N" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &flags.json, "Print the results as JSON", NULL },
        { 0 },
    };
    const CliCommand command = {
        .name = "spry bench",
        .operands = "ADDRESS METHOD [ARGS]",
        .summary = "Calls a method again and again, and prints the rate, the outcomes and their latency.",
        .description = description,
        .entries = entries,
        .takes_method = true,
    };
    g_auto(CliTarget) target = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(CliResults) results = NULL;
    CliPlan plan;
    if (cli_target_parse(&target, &command, argc, argv, &error) && make_plan(&flags, &plan, &error)
        && cli_target_prepare(&target, &error))
        results = cli_run_load(&target, &plan, &error);
    if (!results)
        return cli_finish(error);

    (flags.json ? cli_print_summary_json : cli_print_summary)(target.steps->method->name.text, &plan, results);
    int status = cli_finish(NULL);
    return status ? status : status_of(results);
}
