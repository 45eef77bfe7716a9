/** @file
 * The figures of a running server, and metrics of your own.
 *
 * A server collects its figures with or without an admin endpoint. Once it has started, every function here is safe on
 * any thread, and none waits for a handler. See also spry_pool_stats and spry_client_stats. */
#ifndef SPRY_METRICS_H
#define SPRY_METRICS_H

#include <spry/histogram.h>
#include <spry/server.h>

G_BEGIN_DECLS

/** The length of an array that has room for every SpryResult, even those of later releases. */
#define SPRY_RESULT_SLOTS 32

/** The figures of a whole server. Later releases may append fields. */
typedef struct {
    /** SPRY_SERVER_STATS sets this field. */
    size_t size;
    /** Counts the connections that are open now. */
    uint64_t connections;
    /** Counts the connections that were accepted. */
    uint64_t accepted;
    /** Counts the connections that were closed at once because of `max_connections`. */
    uint64_t refused;
    /** Counts the connections that were closed for bytes that could not be parsed. */
    uint64_t dropped_garbage;
    /** Counts the connections that were closed for a message over the limit. */
    uint64_t dropped_too_large;
    /** Counts the connections that the read timeout closed. */
    uint64_t dropped_stalled;
    /** Counts the connections that were closed by the idle timeout, or to free a descriptor. */
    uint64_t dropped_idle;
    /** Counts the bytes that were received. */
    uint64_t received_bytes;
    /** Counts the bytes that were sent. */
    uint64_t sent_bytes;
    /** Counts the bytes that are held now, which `max_buffered` limits. */
    uint64_t buffered_bytes;
    /** Counts the oneway calls that were read. */
    uint64_t oneway_calls;
    /** Counts the calls of methods that no service declares. */
    uint64_t unknown_calls;
    /** Says how long the slowest IO thread has kept a job waiting, as of now. */
    uint64_t loop_stall_ns;
    /** Holds the times that the IO threads took to run a job. Each thread gets four such jobs a second. */
    SpryHistogram loop_lag;
    /** Counts the lines that the access log had no room for or could not write. */
    uint64_t access_log_dropped;
} SpryServerStats;

/** Initialises a SpryServerStats, so that spry can fill it. */
#define SPRY_SERVER_STATS SPRY_SIZED(SpryServerStats, )

/** Fills `stats` with a server's figures. Initialise it with SPRY_SERVER_STATS first. */
SPRY_API void spry_server_stats(SpryServer *server, SpryServerStats *stats);

/** A server's figures for one method. The fields whose names begin with `overloaded` divide the calls that ended as
 * SPRY_RESULT_OVERLOADED by their reason. Only spry makes this struct, and later releases may append fields. */
typedef struct {
    /** Names the method's service. */
    const char *service;
    /** Names the method. */
    const char *method;
    /** Names the method's pool, as spry_pool_stats_each does. It is NULL if the method runs inline. */
    const char *pool;
    /** Counts the calls that have been read and have no reply yet. */
    uint64_t in_flight;
    /** Counts the calls whose handler holds a thread now. */
    uint64_t running;
    /** Counts the calls that have ended. The index is a SpryResult. */
    uint64_t calls[SPRY_RESULT_SLOTS];
    /** Holds the times from reading a request until its handler started or it timed out in the queue. */
    SpryHistogram queue_wait;
    /** Holds the times from a handler's start until it had both returned and answered. */
    SpryHistogram handler_time;
    /** Counts the calls whose handler has returned, and that await their answer now. */
    uint64_t deferred;
    /** Counts the calls that found their pool full. */
    uint64_t overloaded_pool_full;
    /** Counts the calls that gave way to another method or host. */
    uint64_t overloaded_over_share;
    /** Counts the calls whose callers would not have waited for the answer. */
    uint64_t overloaded_too_late;
    /** Counts the calls whose callers had disconnected. */
    uint64_t overloaded_caller_left;
    /** Counts the calls that were rejected because of `max_buffered`. */
    uint64_t overloaded_memory;
    /** Counts the calls that were rejected because of `max_deferred`. */
    uint64_t overloaded_deferred;
    /** Counts the calls that were answered with spry_call_reject. */
    uint64_t overloaded_handler;
} SpryMethodStats;

/** Calls `visit` for each of a server's methods. The figures last until `visit` returns. */
SPRY_API void spry_server_method_stats(SpryServer *server, void (*visit)(const SpryMethodStats *stats, void *data),
                                       void *data);

/** The states of a call in flight. Later releases may add values. */
typedef enum {
    SPRY_CALL_STATE_QUEUED,   /**< The call waits for a worker. */
    SPRY_CALL_STATE_RUNNING,  /**< The handler is running. */
    SPRY_CALL_STATE_DEFERRED, /**< The handler has returned, and the call awaits its answer. */
    SPRY_CALL_STATE_ANSWERED, /**< The reply waits for the replies before it. */
} SpryCallState;

/** Returns the constant name of a call's state, such as "queued" or "running". */
SPRY_API const char *spry_call_state_name(SpryCallState state);

/** Describes a call in flight on a server. Only spry makes this struct, and later releases may append fields. */
typedef struct {
    /** Names the call's service. */
    const char *service;
    /** Names the call's method. */
    const char *method;
    /** Gives the client's address, as spry_connection_peer does. */
    const char *peer;
    /** Gives the time since the request was read. */
    uint64_t age_ns;
    /** Says how far the call has come. */
    SpryCallState state;
    /** Identifies the thread that runs or ran the handler, as gettid does. It is 0 while the call is queued. */
    int thread_id;
    /** Says that the server has given up on the call, and the program still has it. */
    bool has_timed_out;
} SpryCallStats;

/** Calls `visit` for each of a server's calls in flight, oldest first. The figures last until `visit` returns. */
SPRY_API void spry_server_call_stats(SpryServer *server, void (*visit)(const SpryCallStats *stats, void *data),
                                     void *data);

/** The things that can hold a server back. Later releases may add values. */
typedef enum {
    SPRY_CONDITION_CLEAR,          /**< Nothing holds the server back. */
    SPRY_CONDITION_DRAINING,       /**< The server is stopping. */
    SPRY_CONDITION_LOOP_STALLED,   /**< An IO thread is blocked or too busy. */
    SPRY_CONDITION_POOL_SATURATED, /**< A pool has too few workers for its calls. */
    SPRY_CONDITION_SLOW_HANDLER,   /**< A handler has held its worker for too long. */
    SPRY_CONDITION_AT_LIMIT,       /**< The server is at its limit of connections or of buffered bytes. */
    SPRY_CONDITION_DEFERRED_CALLS, /**< Deferred calls are piling up unanswered. */
    SPRY_CONDITION_CALLS_FAILING,  /**< At least 1% of a method's calls fail for some other reason. */
} SpryCondition;

/** Returns what has held a server back in the last two seconds. If several conditions hold, it returns the first that
 * SpryCondition lists. Unless `text` is NULL, it receives a one-line explanation, which the caller frees with
 * g_free. */
SPRY_API SpryCondition spry_server_diagnose(SpryServer *server, char **text);

/** A counter, gauge or histogram of your own, which /metrics shows beside spry's. It needs no server, and any thread
 * may use it. */
typedef struct SpryMetric SpryMetric;

/** The kinds of metric that you can make. */
typedef enum {
    SPRY_METRIC_COUNTER,   /**< The value only rises. */
    SPRY_METRIC_GAUGE,     /**< The value may rise and fall. */
    SPRY_METRIC_HISTOGRAM, /**< Observed values are counted in buckets. */
} SpryMetricKind;

/** The options of spry_metric_new. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_METRIC_OPTIONS sets this field. */
    size_t size;
    /** Names the metric with letters, digits and underscores. No other metric in the process may have that name. */
    const char *name;
    /** Gives the metric's help text. */
    const char *help;
    /** Names up to 8 labels, with commas between them. */
    const char *labels;
    /** Gives the upper bounds of a histogram's buckets, in rising order. There may be at most 100. */
    const double *bounds;
    /** Gives the length of `bounds`. */
    size_t bound_count;
    /** Selects the kind of metric. */
    SpryMetricKind kind;
    /** Limits the combinations of label values. Further combinations are counted as "(other)". */
    uint32_t max_series;
    /** Returns the value of a counter or a gauge that has no labels, each time the metrics are read. This optional
     * function runs on any thread until the metric is freed. It must be quick, and must not make or free a metric,
     * server, pool or client. */
    double (*read)(void *data);
    /** spry passes this pointer to `read`. */
    void *data;
} SpryMetricOptions;

/** Makes a SpryMetricOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_METRIC_OPTIONS(...) SPRY_SIZED(SpryMetricOptions, __VA_ARGS__)

/** Makes a metric from a copy of `options`. It returns NULL and sets `error` if an option is invalid. */
SPRY_API SpryMetric *spry_metric_new(const SpryMetricOptions *options, GError **error);

/** Adds `amount` to a counter or a gauge. After that argument, pass a string for each of the metric's labels, and then
 * NULL. A label's value may be any text. */
SPRY_API void spry_metric_add(SpryMetric *metric, double amount, ...) G_GNUC_NULL_TERMINATED;

/** Sets a gauge to `value`. After that argument, pass a string for each of the metric's labels, and then NULL. A
 * label's value may be any text. */
SPRY_API void spry_metric_set(SpryMetric *metric, double value, ...) G_GNUC_NULL_TERMINATED;

/** Counts `value` in a histogram. After that argument, pass a string for each of the metric's labels, and then NULL. A
 * label's value may be any text. */
SPRY_API void spry_metric_observe(SpryMetric *metric, double value, ...) G_GNUC_NULL_TERMINATED;

/** Removes a metric from /metrics and frees it. It accepts NULL. */
SPRY_API void spry_metric_free(SpryMetric *metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryMetric, spry_metric_free)

/** Returns the body of /metrics, in Prometheus's text format. It covers the process's servers, pools and clients, and
 * your own metrics. The caller frees it with g_free. */
SPRY_API char *spry_metrics_text(void);

G_END_DECLS

#endif
