#include "base/metrics.h"

#include "base/histogram.h"

#include <inttypes.h>
#include <math.h>

#define POWER(bits) ((double)(UINT64_C(1) << (bits)) / SPRY_SECOND)

/* Powers of two of nanoseconds: 16 µs to 17 s, and closest where timeouts tend to lie. */
const double spry_metrics_time_bounds[SPRY_TIME_BOUNDS] = {
    POWER(14), POWER(16), POWER(18), POWER(20), POWER(22), POWER(23), POWER(24), POWER(25),
    POWER(26), POWER(27), POWER(28), POWER(29), POWER(30), POWER(32), POWER(34),
};

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} Number;

struct SpryMetrics {
    GPtrArray *families; /* The text of each, in the order of their first samples. */
    GHashTable *by_name;
    GString *labels;
    Number time_bounds[SPRY_TIME_BOUNDS]; /* Most lines have one. */
};

static Number number(double value) {
    Number out;
    if (isfinite(value))
        g_ascii_formatd(out.text, sizeof out.text, "%.15g", value);
    else
        g_strlcpy(out.text, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf", sizeof out.text);
    return out;
}

SpryMetrics *spry_metrics_new(void) {
    SpryMetrics *metrics = g_new(SpryMetrics, 1);
    metrics->families = g_ptr_array_new();
    metrics->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    metrics->labels = g_string_new(NULL);
    for (size_t i = 0; i < SPRY_TIME_BOUNDS; i++)
        metrics->time_bounds[i] = number(spry_metrics_time_bounds[i]);
    return metrics;
}

char *spry_metrics_finish(SpryMetrics *metrics) {
    GString *text = g_string_truncate(metrics->labels, 0);
    for (guint i = 0; i < metrics->families->len; i++) {
        g_autoptr(GString) family = metrics->families->pdata[i];
        g_string_append(text, family->str);
    }
    g_ptr_array_unref(metrics->families);
    g_hash_table_unref(metrics->by_name);
    g_free(metrics);
    return g_string_free(text, false);
}

/* Bytes that are not UTF-8 are spelled out, so that different values stay different. */
static void append_escaped(GString *out, const char *value, const char *special) {
    for (const char *at = value, *valid_end = value; *at; at++) {
        if (at >= valid_end)
            g_utf8_validate(at, -1, &valid_end);
        if (at == valid_end)
            g_string_append_printf(out, "\\\\x%02x", (guchar)*at);
        else if (strchr(special, *at))
            g_string_append_c(g_string_append_c(out, '\\'), *at == '\n' ? 'n' : *at);
        else
            g_string_append_c(out, *at);
    }
}

void spry_metrics_add_label(SpryMetrics *metrics, const char *name, const char *value) {
    g_string_append_printf(metrics->labels, "%s%s=\"", metrics->labels->len ? "," : "", name);
    append_escaped(metrics->labels, value, "\\\"\n");
    g_string_append_c(metrics->labels, '"');
}

void spry_metrics_label(SpryMetrics *metrics, ...) {
    g_string_truncate(metrics->labels, 0);
    va_list args;
    va_start(args, metrics);
    for (const char *name; (name = va_arg(args, const char *));)
        spry_metrics_add_label(metrics, name, va_arg(args, const char *));
    va_end(args);
}

/* The value of a label is the highest number that has been put after it. */
const char *spry_unique_label(GHashTable *taken, const char *name) {
    char *label = g_strdup(name);
    while (g_hash_table_contains(taken, label)) {
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(taken, name)) + 1;
        g_hash_table_insert(taken, g_strdup(name), GUINT_TO_POINTER(number));
        g_free(label);
        label = g_strdup_printf("%s#%u", name, number);
    }
    g_hash_table_insert(taken, label, GUINT_TO_POINTER(1));
    return label;
}

static GString *family_of(SpryMetrics *metrics, const char *name, const char *help, const char *type) {
    GString *family = g_hash_table_lookup(metrics->by_name, name);
    if (!family) {
        family = g_string_new(NULL);
        g_string_printf(family, "# HELP %s ", name);
        append_escaped(family, help, "\\\n");
        g_string_append_printf(family, "\n# TYPE %s %s\n", name, type);
        g_hash_table_insert(metrics->by_name, (char *)name, family);
        g_ptr_array_add(metrics->families, family);
    }
    return family;
}

void spry_metrics_sample(SpryMetrics *metrics, const char *name, const char *help, const char *type, double value) {
    g_string_append_printf(family_of(metrics, name, help, type), "%s{%s} %s\n", name, metrics->labels->str,
                           number(value).text);
}

void spry_metrics_gauge(SpryMetrics *metrics, const char *name, const char *help, double value) {
    spry_metrics_sample(metrics, name, help, "gauge", value);
}

void spry_metrics_counter(SpryMetrics *metrics, const char *name, const char *help, uint64_t value) {
    g_string_append_printf(family_of(metrics, name, help, "counter"), "%s{%s} %" PRIu64 "\n", name,
                           metrics->labels->str, value);
}

void spry_metrics_buckets(SpryMetrics *metrics, const char *name, const char *help, SpryBuckets buckets) {
    GString *family = family_of(metrics, name, help, "histogram");
    const char *labels = metrics->labels->str;
    uint64_t count = 0;
    for (size_t i = 0; i <= buckets.bound_count; i++) {
        Number bound = i == buckets.bound_count                     ? number(INFINITY)
                       : buckets.bounds == spry_metrics_time_bounds ? metrics->time_bounds[i]
                                                                    : number(buckets.bounds[i]);
        count += buckets.counts[i];
        g_string_append_printf(family, "%s_bucket{%s%sle=\"%s\"} %" PRIu64 "\n", name, labels, *labels ? "," : "",
                               bound.text, count);
    }
    g_string_append_printf(family, "%s_sum{%s} %s\n%s_count{%s} %" PRIu64 "\n", name, labels, number(buckets.sum).text,
                           name, labels, count);
}

void spry_metrics_histogram(SpryMetrics *metrics, const char *name, const char *help, const SpryHistogram *histogram) {
    uint64_t counts[SPRY_TIME_BOUNDS + 1] = { 0 };
    for (size_t bucket = 0, i = 0; bucket < SPRY_HISTOGRAM_BUCKETS; bucket++) {
        if (i < SPRY_TIME_BOUNDS && (double)spry_histogram_bound(bucket) / SPRY_SECOND > spry_metrics_time_bounds[i])
            i++;
        counts[i] += histogram->buckets[bucket];
    }
    spry_metrics_buckets(
        metrics, name, help,
        (SpryBuckets){ spry_metrics_time_bounds, SPRY_TIME_BOUNDS, counts, histogram->sum_ns / SPRY_SECOND });
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue collectors;

/* The parent's servers and clients have no threads here, and any of them may be locked for good. */
static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    for (GList *link = collectors.head, *next; link; link = next) {
        next = link->next;
        if (((SpryCollector *)link->data)->survives_fork)
            continue;
        link->data = NULL;
        g_queue_unlink(&collectors, link);
    }
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void spry_collector_add(SpryCollector *collector) {
    pthread_mutex_lock(&lock);
    collector->link.data = collector;
    g_queue_push_tail_link(&collectors, &collector->link);
    pthread_mutex_unlock(&lock);
}

void spry_collector_remove(SpryCollector *collector) {
    pthread_mutex_lock(&lock);
    if (g_steal_pointer(&collector->link.data))
        g_queue_unlink(&collectors, &collector->link);
    pthread_mutex_unlock(&lock);
}

void spry_metrics_collect(SpryMetrics *metrics) {
    pthread_mutex_lock(&lock);
    for (GList *link = collectors.head; link; link = link->next)
        ((SpryCollector *)link->data)->collect(link->data, metrics);
    pthread_mutex_unlock(&lock);
}
