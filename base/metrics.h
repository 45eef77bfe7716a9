/* Writes metrics in Prometheus's text format, and lists the parts of the process that have some. */
#ifndef SPRY_BASE_METRICS_H
#define SPRY_BASE_METRICS_H

#include <spry/histogram.h>

/* A page in the making. Samples may come in any order, and are grouped by name. */
typedef struct SpryMetrics SpryMetrics;

SpryMetrics *spry_metrics_new(void);
/* Frees `metrics`, and returns its text. */
char *spry_metrics_finish(SpryMetrics *metrics);

/* Sets the labels of the samples that follow, as names and values in turn. A value may be any text. */
void spry_metrics_label(SpryMetrics *metrics, ...) G_GNUC_NULL_TERMINATED;

void spry_metrics_add_label(SpryMetrics *metrics, const char *name, const char *value);

/* Adds a label to `taken`, a table that frees its string keys, and returns it: `name`, else "NAME#2" and so on. */
const char *spry_unique_label(GHashTable *taken, const char *name);

/* `name` lasts as long as the page, and `help` is UTF-8. */
void spry_metrics_sample(SpryMetrics *metrics, const char *name, const char *help, const char *type, double value);
void spry_metrics_gauge(SpryMetrics *metrics, const char *name, const char *help, double value);
void spry_metrics_counter(SpryMetrics *metrics, const char *name, const char *help, uint64_t value);

typedef struct {
    const double *bounds;
    size_t bound_count;
    const uint64_t *counts; /* What lies between each bound and the one before, and then what is above the last. */
    double sum;
} SpryBuckets;

enum {
    SPRY_TIME_BOUNDS = 15,
};

extern const double spry_metrics_time_bounds[SPRY_TIME_BOUNDS];

void spry_metrics_buckets(SpryMetrics *metrics, const char *name, const char *help, SpryBuckets buckets);
/* In seconds, with those bounds. */
void spry_metrics_histogram(SpryMetrics *metrics, const char *name, const char *help, const SpryHistogram *histogram);

/* Embedded in what it reports on, and zeroed first. */
typedef struct SpryCollector SpryCollector;
struct SpryCollector {
    void (*collect)(SpryCollector *collector, SpryMetrics *metrics); /* On any thread, and one collector at a time. */
    bool survives_fork;                                              /* It needs no thread. */
    GList link;
};

/* Any thread, but not from a collector. Removing waits until it is not in use, and accepts one that was never added. */
void spry_collector_add(SpryCollector *collector);
void spry_collector_remove(SpryCollector *collector);
void spry_metrics_collect(SpryMetrics *metrics);

#endif
