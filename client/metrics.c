/* A client keeps its label for life, since a counter that passed from one client to another would seem to jump. */
#include "client/metrics.h"

#include "base/histogram.h"

static GHashTable *taken; /* Owns the labels. */

static const char *label(SpryClientMetrics *client, const SpryFleet *fleet) {
    if (!taken)
        taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!client->label)
        client->label = spry_unique_label(taken, fleet->name);
    return client->label;
}

void spry_client_metrics_stop(SpryClientMetrics *client) {
    client->has_stopped = true;
    if (client->label)
        g_hash_table_remove(taken, g_steal_pointer(&client->label));
}

/* Two names may lead to one address, and a server that was removed may be added again before its calls are over. */
static void add_backend(const SpryBackendStats *stats, void *by_address) {
    SpryBackendStats *sum = g_hash_table_lookup(by_address, stats->address);
    if (!sum) {
        g_hash_table_insert(by_address, g_strdup(stats->address), g_memdup2(stats, sizeof *stats));
        return;
    }
    sum->is_failing &= stats->is_failing;
    if (!sum->is_failing)
        sum->ejection = SPRY_EJECTION_NONE;
    sum->failed += stats->failed;
    sum->retries += stats->retries;
    sum->hedges += stats->hedges;
    sum->ejections += stats->ejections;
    sum->connections += stats->connections;
    sum->in_flight += stats->in_flight;
    sum->sent += stats->sent;
    sum->rejected += stats->rejected;
    sum->timed_out += stats->timed_out;
    sum->lost += stats->lost;
    sum->failed_connects += stats->failed_connects;
    spry_histogram_merge(&sum->latency, &stats->latency);
}

static void report_backend(SpryMetrics *out, const SpryBackendStats *stats) {
    spry_metrics_gauge(out, "spry_client_failing", "1 while the backend is left out or on trial.", stats->is_failing);
    spry_metrics_gauge(out, "spry_client_connections", "Open connections.", stats->connections);
    spry_metrics_gauge(out, "spry_client_in_flight", "Calls that wait for a reply.", stats->in_flight);
    spry_metrics_counter(out, "spry_client_sent_total", "Calls, retries and hedges.", stats->sent);
    spry_metrics_counter(out, "spry_client_retries_total", "Further attempts of calls that failed.", stats->retries);
    spry_metrics_counter(out, "spry_client_hedges_total", "Second attempts of calls that were slow.", stats->hedges);
    spry_metrics_counter(out, "spry_client_failed_total", "Replies that count as failures.", stats->failed);
    spry_metrics_counter(out, "spry_client_ejections_total", "How often the backend was left out.", stats->ejections);
    spry_metrics_counter(out, "spry_client_rejected_total", "Calls refused for overload or shutdown.", stats->rejected);
    spry_metrics_counter(out, "spry_client_timed_out_total", "Calls sent and not answered in time.", stats->timed_out);
    spry_metrics_counter(out, "spry_client_lost_total", "Calls that failed with their connection.", stats->lost);
    spry_metrics_counter(out, "spry_client_failed_connects_total", "Failures to connect.", stats->failed_connects);
    spry_metrics_histogram(out, "spry_client_latency_seconds", "From sending a call to any reply.", &stats->latency);
}

static void report_ejection(SpryMetrics *out, const char *client, const char *address, const SpryBackendStats *stats) {
    static const char *const reasons[] = {
        [SPRY_EJECTION_CONNECTION] = "connection",
        [SPRY_EJECTION_SILENCE] = "silence",
        [SPRY_EJECTION_FAILURES] = "failures",
    };
    for (size_t i = SPRY_EJECTION_NONE + 1; i < G_N_ELEMENTS(reasons); i++) {
        spry_metrics_label(out, "client", client, "backend", address, "reason", reasons[i], NULL);
        spry_metrics_gauge(out, "spry_client_ejected", "1 while the backend is failing for that reason.",
                           stats->ejection == i);
    }
}

void spry_client_metrics_report(SpryClientMetrics *client, SpryFleet *fleet, SpryCertificates *tls,
                                SpryMetrics *metrics) {
    if (client->has_stopped)
        return;
    if (tls)
        spry_certificates_report(tls, metrics, "spry_client_tls_expiry_time_seconds", "client", label(client, fleet));
    g_autoptr(GHashTable) by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    spry_backends_visit(&fleet->backends, add_backend, by_address);
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_address);
    for (void *address, *stats; g_hash_table_iter_next(&each, &address, &stats);) {
        spry_metrics_label(metrics, "client", label(client, fleet), "backend", address, NULL);
        report_backend(metrics, stats);
        report_ejection(metrics, client->label, address, stats);
    }
}
