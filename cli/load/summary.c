/* Each outcome has latencies of its own: quick rejections would flatter a common figure, and one without the timeouts
 * would too. */
#include "cli/load/summary.h"

#include "cli/report.h"
#include "cli/value/json.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 50,
};

static const char *const outcome_names[CLI_OUTCOMES] = {
    [CLI_OK] = "ok",
    [CLI_THROWN] = "exception",
    [CLI_REJECTED] = "rejected",
    [CLI_SERVER_ERROR] = "server_error",
    [CLI_TIMEOUT] = "timeout",
    [CLI_TRANSPORT_ERROR] = "transport_error",
    [CLI_CANCELLED] = "cancelled",
    [CLI_NOT_SENT] = "not_sent",
};

static const struct {
    const char *name;
    unsigned thousandths;
} quantiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 }, { "p99.9", 999 }, { "max", 1000 } };

CliOutcome cli_main_outcome(const CliResults *results) {
    CliOutcome commonest = CLI_OK;
    for (CliOutcome outcome = CLI_OK; !results->counts[CLI_OK] && outcome < CLI_NOT_SENT; outcome++)
        commonest = results->counts[outcome] > results->counts[commonest] ? outcome : commonest;
    return commonest;
}

static uint64_t count_sent(const CliResults *results) {
    uint64_t count = 0;
    for (CliOutcome outcome = CLI_OK; outcome < CLI_NOT_SENT; outcome++)
        count += results->counts[outcome];
    return count;
}

static double per_second(const CliResults *results, uint64_t count) {
    return (double)count * SPRY_SECOND / (double)MAX(results->elapsed, 1);
}

typedef struct {
    SpryTime bound;
    uint64_t count;
} Row;

/* Bounds of 1, 2, 3, 5 and 7 times the powers of ten, from the shortest time to the longest. */
static GArray *histogram_of(const SpryFineHistogram *latency) {
    static const SpryTime steps[] = { 1, 2, 3, 5, 7 };
    GArray *rows = g_array_new(false, false, sizeof(Row));
    uint64_t listed = 0;
    for (SpryTime power = 1000; listed < latency->whole.count; power *= 10) {
        for (size_t i = 0; i < G_N_ELEMENTS(steps) && listed < latency->whole.count; i++) {
            Row row = { steps[i] * power, spry_fine_histogram_count_until(latency, steps[i] * power) - listed };
            listed += row.count;
            if (listed)
                g_array_append_val(rows, row);
        }
    }
    return rows;
}

/* Three digits and a unit, in 9 columns. */
static void print_time(SpryTime time) {
    static const char *const units[] = { "us", "ms", "s" };
    double value = (double)time / 1000;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    printf("%*.*f %s", 8 - (int)strlen(units[unit]), value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, units[unit]);
}

static void print_outcomes(const CliResults *results) {
    printf("\n%-15s %9s %6s", "outcome", "calls", "share");
    for (size_t i = 0; i < G_N_ELEMENTS(quantiles); i++)
        printf("%9s", quantiles[i].name);
    putchar('\n');
    double all = (double)(count_sent(results) + results->counts[CLI_NOT_SENT]);
    for (CliOutcome outcome = CLI_OK; outcome < CLI_OUTCOMES; outcome++) {
        uint64_t count = results->counts[outcome];
        if (!count)
            continue;
        printf("%-15s %9" PRIu64 " %5.1f%%", outcome_names[outcome], count, 100 * (double)count / all);
        for (size_t i = 0; outcome != CLI_NOT_SENT && i < G_N_ELEMENTS(quantiles); i++)
            print_time(spry_fine_histogram_quantile(&results->latencies[outcome], quantiles[i].thousandths));
        putchar('\n');
    }
}

static void print_histogram(const CliResults *results) {
    CliOutcome outcome = cli_main_outcome(results);
    g_autoptr(GArray) rows = histogram_of(&results->latencies[outcome]);
    uint64_t most = 1;
    for (guint i = 0; i < rows->len; i++)
        most = MAX(most, g_array_index(rows, Row, i).count);
    if (rows->len)
        printf("\nLatency (%s)\n", outcome_names[outcome]);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        g_autofree char *bar = g_strnfill((row->count * BAR_WIDTH + most - 1) / most, '#');
        fputs("  up to", stdout);
        print_time(row->bound);
        printf(" %9" PRIu64 "%s%s\n", row->count, *bar ? " " : "", bar);
    }
}

static char *first_error(const CliResults *results, CliOutcome outcome) {
    const GError *error = results->first_errors[outcome];
    return error && outcome != CLI_CANCELLED ? cli_printable(spry_str(error->message), "") : NULL;
}

void cli_print_summary(const char *method, const CliPlan *plan, const CliResults *results) {
    printf("%s at %" PRIu64 " %s: %" PRIu64 " calls in %.2f s%s\n", method, plan->rate + plan->concurrency,
           plan->rate ? "a second" : "in flight", count_sent(results), (double)results->elapsed / SPRY_SECOND,
           results->signal ? ", interrupted" : "");
    printf("%.1f calls a second, %.1f of them ok\n", per_second(results, count_sent(results)),
           per_second(results, results->counts[CLI_OK]));
    print_outcomes(results);
    print_histogram(results);

    const char *gap = "\n";
    for (CliOutcome outcome = CLI_OK; outcome < CLI_OUTCOMES; outcome++) {
        g_autofree char *message = first_error(results, outcome);
        if (message) {
            printf("%sFirst %s: %s\n", gap, outcome_names[outcome], message);
            gap = "";
        }
    }
    if (results->counts[CLI_NOT_SENT])
        printf("%sSome calls were not sent: too many were in flight, or this process could not keep the rate.\n", gap);
}

static json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

static json_t *json_ms(double ns) {
    return json_real(ns / SPRY_MS);
}

static json_t *latency_json(const SpryFineHistogram *latency) {
    json_t *json = json_pack("{so so}", "min", json_ms((double)latency->min_ns), "mean",
                             json_ms(latency->whole.sum_ns / (double)latency->whole.count));
    for (size_t i = 0; i < G_N_ELEMENTS(quantiles); i++)
        json_object_set_new(json, quantiles[i].name,
                            json_ms((double)spry_fine_histogram_quantile(latency, quantiles[i].thousandths)));

    g_autoptr(GArray) rows = histogram_of(latency);
    json_t *histogram = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        json_array_append_new(
            histogram, json_pack("{so so}", "up_to", json_ms((double)row->bound), "calls", json_count(row->count)));
    }
    json_object_set_new(json, "histogram", histogram);
    return json;
}

void cli_print_summary_json(const char *method, const CliPlan *plan, const CliResults *results) {
    json_t *outcomes = json_object(), *latencies = json_object(), *errors = json_object();
    for (CliOutcome outcome = CLI_OK; outcome < CLI_OUTCOMES; outcome++) {
        const char *name = outcome_names[outcome];
        g_autofree char *message = first_error(results, outcome);
        json_object_set_new(outcomes, name, json_count(results->counts[outcome]));
        if (results->latencies[outcome].whole.count)
            json_object_set_new(latencies, name, latency_json(&results->latencies[outcome]));
        if (message)
            json_object_set_new(errors, name, json_string(message));
    }
    g_autoptr(json_t) json = json_pack("{ss}", "method", method);
    json_object_set_new(json, "concurrency", plan->rate ? json_null() : json_count(plan->concurrency));
    json_object_set_new(json, "target_rate", plan->rate ? json_count(plan->rate) : json_null());
    json_object_set_new(json, "interrupted", json_boolean(results->signal));
    json_object_set_new(json, "seconds", json_real((double)results->elapsed / SPRY_SECOND));
    json_object_set_new(json, "calls", json_count(count_sent(results)));
    json_object_set_new(json, "rate", json_real(per_second(results, count_sent(results))));
    json_object_set_new(json, "ok_rate", json_real(per_second(results, results->counts[CLI_OK])));
    json_object_set_new(json, "outcomes", outcomes);
    json_object_set_new(json, "latency_ms", latencies);
    json_object_set_new(json, "first_errors", errors);
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
    putchar('\n');
}
