/* What a running server is doing: the figures of its admin endpoint, which are collected with or without one. Every
 * function is safe on any thread once the server has started, and waits for no handler. See also spry_pool_stats and
 * spry_client_stats. */
#ifndef SPRY_METRICS_H
#define SPRY_METRICS_H

#include <spry/histogram.h>
#include <spry/server.h>

G_BEGIN_DECLS

/* Room for every SpryResult, those of later releases too. */
#define SPRY_RESULT_SLOTS 32

/* Later releases append fields. */
typedef struct {
    size_t size;          /* Set by SPRY_SERVER_STATS. */
    uint64_t connections; /* Open now. */
    uint64_t accepted;
    uint64_t refused;           /* Closed at once, for `max_connections`. */
    uint64_t dropped_garbage;   /* Connections closed for bytes that could not be followed, ... */
    uint64_t dropped_too_large; /* ... for a message over the limit, ... */
    uint64_t dropped_stalled;   /* ... by the read timeout, ... */
    uint64_t dropped_idle;      /* ... and by the idle timeout, or to free a descriptor. */
    uint64_t received_bytes, sent_bytes;
    uint64_t buffered_bytes;     /* Held now, against `max_buffered`. */
    uint64_t oneway_calls;       /* Read so far. */
    uint64_t unknown_calls;      /* Of methods that no service declares. */
    uint64_t loop_stall_ns;      /* How long the slowest IO loop has kept a job waiting, as of now. */
    SpryHistogram loop_lag;      /* How long the loops took to run a job. Each gets four a second. */
    uint64_t access_log_dropped; /* Lines that the access log had no room for, or could not write. */
} SpryServerStats;
#define SPRY_SERVER_STATS SPRY_SIZED(SpryServerStats, )

/* Fills `stats`, which starts as SPRY_SERVER_STATS. */
SPRY_API void spry_server_stats(SpryServer *server, SpryServerStats *stats);

/* Only spry makes these, and later releases may append fields. */
typedef struct {
    const char *service, *method;
    const char *pool;                  /* As spry_pool_stats_each names it. NULL if the method runs inline. */
    uint64_t in_flight;                /* Calls that have been read and not replied to, ... */
    uint64_t running;                  /* ... and those whose handler holds a thread now. */
    uint64_t calls[SPRY_RESULT_SLOTS]; /* The calls that have ended, by SpryResult. */
    SpryHistogram queue_wait;          /* From reading a request until it started, or timed out in the queue. */
    SpryHistogram handler_time;        /* From then until the handler had both returned and answered. */
    uint64_t deferred;                 /* Calls whose handler has returned, and that await their answer now. */
    /* The calls that ended as SPRY_RESULT_OVERLOADED, by reason. */
    uint64_t overloaded_pool_full;
    uint64_t overloaded_over_share; /* They gave way to another method or host. */
    uint64_t overloaded_too_late;   /* Their callers would not have waited for the answer. */
    uint64_t overloaded_caller_left;
    uint64_t overloaded_memory;   /* For `max_buffered`. */
    uint64_t overloaded_deferred; /* For `max_deferred`. */
    uint64_t overloaded_handler;  /* By spry_call_refuse. */
} SpryMethodStats;

/* Calls `visit` for each method, with figures that last until it returns. */
SPRY_API void spry_server_method_stats(SpryServer *server, void (*visit)(const SpryMethodStats *stats, void *data),
                                       void *data);

/* Later releases may add values. */
typedef enum {
    SPRY_CALL_STATE_QUEUED,
    SPRY_CALL_STATE_RUNNING,
    SPRY_CALL_STATE_DEFERRED, /* Its handler has returned, and it awaits its answer. */
    SPRY_CALL_STATE_ANSWERED, /* Its reply waits for those before it. */
} SpryCallState;

/* "queued", "running" and so on. */
SPRY_API const char *spry_call_state_name(SpryCallState state);

/* Only spry makes these, and later releases may append fields. */
typedef struct {
    const char *service, *method;
    const char *peer; /* As spry_connection_peer gives it. */
    uint64_t age_ns;  /* Since its request was read. */
    SpryCallState state;
    int thread_id;      /* As gettid gives it, of the thread that runs its handler or ran it. 0 while it is queued. */
    bool has_timed_out; /* The server has given up on it, and the program still has it. */
} SpryCallStats;

/* Calls `visit` for each call in flight, oldest first, with figures that last until it returns. */
SPRY_API void spry_server_call_stats(SpryServer *server, void (*visit)(const SpryCallStats *stats, void *data),
                                     void *data);

/* What holds a server back. Later releases may add values. */
typedef enum {
    SPRY_CONDITION_CLEAR, /* Nothing does. */
    SPRY_CONDITION_DRAINING,
    SPRY_CONDITION_LOOP_STALLED,
    SPRY_CONDITION_POOL_SATURATED,
    SPRY_CONDITION_SLOW_HANDLER,
    SPRY_CONDITION_AT_LIMIT,       /* Of connections, or of buffered bytes. */
    SPRY_CONDITION_DEFERRED_CALLS, /* They pile up unanswered. */
    SPRY_CONDITION_CALLS_FAILING,  /* At least 1% of a method's calls, for none of the reasons above. */
} SpryCondition;

/* Judges the last two seconds. Of several conditions, returns the one listed first. Unless `text` is NULL, sets it to
 * one line for people, to be freed with g_free. */
SPRY_API SpryCondition spry_server_diagnose(SpryServer *server, char **text);

/* A counter, gauge or histogram of the program's own, which /metrics shows beside spry's. It needs no server. */
typedef struct SpryMetric SpryMetric;

typedef enum {
    SPRY_METRIC_COUNTER,
    SPRY_METRIC_GAUGE,
    SPRY_METRIC_HISTOGRAM,
} SpryMetricKind;

typedef struct {
    size_t size;        /* Set by SPRY_METRIC_OPTIONS. */
    const char *name;   /* Letters, digits and _. No other metric of the process may have it. */
    const char *help;   /* Default: the name. */
    const char *labels; /* Optional. Up to 8 names, separated by commas. */
    /* A histogram's, rising, and at most 100. Default: those of spry's own, which suit times in seconds. */
    const double *bounds;
    size_t bound_count;
    SpryMetricKind kind; /* Default: SPRY_METRIC_COUNTER. */
    uint32_t max_series; /* Further combinations of the labels' values count as "(other)". Default: 1000. */
    /* Optional, for a counter or a gauge without labels. Gives its value for each page, on any thread, until the metric
     * is freed. It must be quick, and make or free no metric, server, pool or client. */
    double (*read)(void *data);
    void *data;
} SpryMetricOptions;
#define SPRY_METRIC_OPTIONS(...) SPRY_SIZED(SpryMetricOptions, __VA_ARGS__)

/* Copies `options`. NULL with `error` set if one is invalid. */
SPRY_API SpryMetric *spry_metric_new(const SpryMetricOptions *options, GError **error);

/* Each takes a string for each of the metric's labels, which may be any text, and then NULL. The first is for a counter
 * or a gauge, the second for a gauge, and the third for a histogram. */
SPRY_API void spry_metric_add(SpryMetric *metric, double amount, ...) G_GNUC_NULL_TERMINATED;
SPRY_API void spry_metric_set(SpryMetric *metric, double value, ...) G_GNUC_NULL_TERMINATED;
SPRY_API void spry_metric_observe(SpryMetric *metric, double value, ...) G_GNUC_NULL_TERMINATED;

/* Takes it off the page. Accepts NULL. */
SPRY_API void spry_metric_free(SpryMetric *metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryMetric, spry_metric_free)

/* The body of /metrics, in Prometheus's text format: the process's servers, pools and clients, and the program's own.
 * Free it with g_free. */
SPRY_API char *spry_metrics_text(void);

G_END_DECLS

#endif
