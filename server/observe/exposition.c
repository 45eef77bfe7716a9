#include "server/observe/exposition.h"

#include "base/log.h"
#include <math.h>
#include <spry/metrics.h>

static double limit(uint32_t value) {
    return value == SPRY_UNLIMITED ? (double)INFINITY : value;
}

static void expose_pool(const char *name, const SpryPoolStats *pool, void *out) {
    spry_metrics_label(out, "pool", name, NULL);
    spry_metrics_gauge(out, "spry_pool_threads", "Threads, busy or idle.", pool->threads);
    spry_metrics_gauge(out, "spry_pool_core_threads", "Threads that stay when idle.", limit(pool->core_threads));
    spry_metrics_gauge(out, "spry_pool_max_threads", "The limit on threads.", limit(pool->max_threads));
    spry_metrics_gauge(out, "spry_pool_active", "Threads that are running a task.", pool->active);
    spry_metrics_gauge(out, "spry_pool_queue_depth", "Tasks that wait for a thread.", (double)pool->queued);
    spry_metrics_gauge(out, "spry_pool_max_queued", "The limit on tasks that wait.", limit(pool->max_queued));
    spry_metrics_gauge(out, "spry_pool_reservations", "Places held for tasks to come.", (double)pool->reservations);
    spry_metrics_counter(out, "spry_pool_submitted_total", "Tasks that were given a place.", pool->submitted);
    spry_metrics_counter(out, "spry_pool_rejected_total", "Tasks that got no place, or lost theirs.", pool->rejected);
    spry_metrics_counter(out, "spry_pool_removed_total", "Tasks that left the queue without running.", pool->removed);
    spry_metrics_histogram(out, "spry_pool_queue_wait_seconds", "How long completed tasks waited.", &pool->queue_wait);
    spry_metrics_histogram(out, "spry_pool_run_seconds", "How long tasks held a thread.", &pool->run_time);
}

typedef struct {
    SpryMetrics *out;
    const char *server;
} Page;

/* A large service has many methods that nobody calls. */
static bool was_called(const SpryMethodStats *method) {
    uint64_t calls = method->in_flight;
    for (size_t result = 0; result < SPRY_RESULT_COUNT; result++)
        calls += method->calls[result];
    return calls;
}

static void expose_overloads(const Page *page, const SpryMethodStats *method) {
    const uint64_t counts[SPRY_OVERLOAD_COUNT] = {
        [SPRY_OVERLOAD_POOL_FULL] = method->overloaded_pool_full,
        [SPRY_OVERLOAD_OVER_SHARE] = method->overloaded_over_share,
        [SPRY_OVERLOAD_TOO_LATE] = method->overloaded_too_late,
        [SPRY_OVERLOAD_CALLER_LEFT] = method->overloaded_caller_left,
        [SPRY_OVERLOAD_MEMORY] = method->overloaded_memory,
        [SPRY_OVERLOAD_DEFERRED] = method->overloaded_deferred,
        [SPRY_OVERLOAD_HANDLER] = method->overloaded_handler,
    };
    for (SpryOverload reason = 0; reason < SPRY_OVERLOAD_COUNT; reason++) {
        spry_metrics_label(page->out, "server", page->server, "service", method->service, "method", method->method,
                           "reason", spry_overload_name(reason), NULL);
        spry_metrics_counter(page->out, "spry_method_overloads_total", "Calls that ended as overloaded.",
                             counts[reason]);
    }
}

static void expose_method(const SpryMethodStats *method, void *page) {
    SpryMetrics *out = ((Page *)page)->out;
    const char *server = ((Page *)page)->server;
    if (!was_called(method))
        return;
    for (SpryResult result = 0; (int)result < SPRY_RESULT_COUNT; result++) {
        spry_metrics_label(out, "server", server, "service", method->service, "method", method->method, "outcome",
                           spry_result_name(result), NULL);
        spry_metrics_counter(out, "spry_method_calls_total", "Calls that have ended.", method->calls[result]);
    }
    expose_overloads(page, method);
    spry_metrics_label(out, "server", server, "service", method->service, "method", method->method, "pool",
                       method->pool ? method->pool : "", NULL);
    spry_metrics_gauge(out, "spry_method_running", "Threads in the handler.", (double)method->running);

    spry_metrics_label(out, "server", server, "service", method->service, "method", method->method, NULL);
    spry_metrics_gauge(out, "spry_method_in_flight", "Calls read and not yet replied to.", (double)method->in_flight);
    spry_metrics_gauge(out, "spry_method_deferred", "Calls that await a later answer.", (double)method->deferred);
    spry_metrics_histogram(out, "spry_method_queue_wait_seconds",
                           "From reading a request until it started, or timed out in the queue.", &method->queue_wait);
    spry_metrics_histogram(out, "spry_method_handler_seconds",
                           "From a handler's start until it had returned and answered.", &method->handler_time);
}

static void expose_dropped(const Page *page, const char *reason, uint64_t count) {
    spry_metrics_label(page->out, "server", page->server, "reason", reason, NULL);
    spry_metrics_counter(page->out, "spry_server_dropped_connections_total", "Connections that it ended.", count);
}

static void expose_condition(const Page *page, SpryCondition condition) {
    static const char *const names[] = {
        [SPRY_CONDITION_CLEAR] = "no_bottleneck",           [SPRY_CONDITION_DRAINING] = "draining",
        [SPRY_CONDITION_LOOP_STALLED] = "loop_stalled",     [SPRY_CONDITION_POOL_SATURATED] = "pool_saturated",
        [SPRY_CONDITION_SLOW_HANDLER] = "slow_handler",     [SPRY_CONDITION_AT_LIMIT] = "at_a_limit",
        [SPRY_CONDITION_DEFERRED_CALLS] = "deferred_calls", [SPRY_CONDITION_CALLS_FAILING] = "calls_failing",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        spry_metrics_label(page->out, "server", page->server, "condition", names[i], NULL);
        spry_metrics_gauge(page->out, "spry_server_condition", "1 for the server's diagnosis.", i == condition);
    }
}

static void expose_server(SpryCollector *collector, SpryMetrics *out) {
    const SpryStats *source = SPRY_CONTAINER_OF(collector, SpryExposition, collector)->stats;
    Page page = { out, source->config->address };
    SpryServerStats stats = spry_stats_of_server(source);

    spry_metrics_label(out, "server", page.server, NULL);
    spry_metrics_gauge(out, "spry_server_start_time_seconds", "When it started, since 1970.",
                       (double)source->started_us / G_USEC_PER_SEC);
    spry_metrics_gauge(out, "spry_server_connections", "Open connections.", (double)stats.connections);
    spry_metrics_counter(out, "spry_server_accepted_connections_total", "Connections taken on.", stats.accepted);
    spry_metrics_counter(out, "spry_server_refused_connections_total", "Connections over the limit.", stats.refused);
    spry_metrics_counter(out, "spry_server_received_bytes_total", "Bytes read.", stats.received_bytes);
    spry_metrics_counter(out, "spry_server_sent_bytes_total", "Bytes written.", stats.sent_bytes);
    spry_metrics_gauge(out, "spry_server_buffered_bytes", "Requests and replies held.", (double)stats.buffered_bytes);
    spry_metrics_counter(out, "spry_server_oneway_calls_total", "Calls of oneway methods.", stats.oneway_calls);
    spry_metrics_counter(out, "spry_server_unknown_calls_total", "Calls of undeclared methods.", stats.unknown_calls);
    spry_metrics_gauge(out, "spry_server_loop_stall_seconds", "How long the slowest IO loop has kept a job waiting.",
                       (double)stats.loop_stall_ns / SPRY_SECOND);
    spry_metrics_histogram(out, "spry_server_loop_lag_seconds", "How long IO loops took to run a job.",
                           &stats.loop_lag);
    spry_metrics_counter(out, "spry_server_access_log_dropped_lines_total", "Lines that the access log has lost.",
                         stats.access_log_dropped);
    expose_dropped(&page, "garbage", stats.dropped_garbage);
    expose_dropped(&page, "too_large", stats.dropped_too_large);
    expose_dropped(&page, "stalled", stats.dropped_stalled);
    expose_dropped(&page, "idle", stats.dropped_idle);
    if (source->config->certificates)
        spry_certificates_report(source->config->certificates, out, "spry_server_tls_expiry_time_seconds", "server",
                                 page.server);
    expose_condition(&page, spry_server_diagnose(source->config->server, NULL));
    spry_stats_of_methods(source, expose_method, &page);
}

void spry_expose(SpryExposition *exposition, const SpryStats *stats) {
    *exposition = (SpryExposition){ .collector.collect = expose_server, .stats = stats };
    spry_collector_add(&exposition->collector);
}

char *spry_metrics_text(void) {
    SpryMetrics *out = spry_metrics_new();
    spry_metrics_counter(out, "spry_log_dropped_lines_total", "Lines that the log had no room for.",
                         spry_log_dropped());
    spry_pool_stats_each(expose_pool, out);
    spry_metrics_collect(out);
    return spry_metrics_finish(out);
}
