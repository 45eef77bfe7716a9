#include "base/metrics.h"

#include "base/histogram.h"

#include <inttypes.h>
#include <math.h>

/* The exported bounds, as powers of two of nanoseconds: 16 µs to 17 s, and closest where timeouts tend to lie. */
static const uint8_t bound_bits[] = { 14, 16, 18, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30, 32, 34 };

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} Number;

struct SpryMetrics {
    GPtrArray *families; /* The text of each, in the order of their first samples. */
    GHashTable *by_name;
    GString *labels;
    Number bounds[G_N_ELEMENTS(bound_bits)];
};

static Number number(double value) {
    Number out = { "+Inf" };
    if (!isinf(value))
        g_ascii_formatd(out.text, sizeof out.text, "%.15g", value);
    return out;
}

SpryMetrics *spry_metrics_new(void) {
    SpryMetrics *metrics = g_new(SpryMetrics, 1);
    metrics->families = g_ptr_array_new();
    metrics->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    metrics->labels = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(bound_bits); i++)
        metrics->bounds[i] = number((double)(UINT64_C(1) << bound_bits[i]) / SPRY_SECOND);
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
static void append_escaped(GString *out, const char *value) {
    for (const char *at = value, *valid_end = value; *at; at++) {
        if (at >= valid_end)
            g_utf8_validate(at, -1, &valid_end);
        if (at == valid_end)
            g_string_append_printf(out, "\\\\x%02x", (guchar)*at);
        else if (strchr("\\\"\n", *at))
            g_string_append_c(g_string_append_c(out, '\\'), *at == '\n' ? 'n' : *at);
        else
            g_string_append_c(out, *at);
    }
}

void spry_metrics_label(SpryMetrics *metrics, ...) {
    GString *labels = g_string_truncate(metrics->labels, 0);
    va_list args;
    va_start(args, metrics);
    for (const char *name; (name = va_arg(args, const char *));) {
        g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
        append_escaped(labels, va_arg(args, const char *));
        g_string_append_c(labels, '"');
    }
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
        g_string_printf(family, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
        g_hash_table_insert(metrics->by_name, (char *)name, family);
        g_ptr_array_add(metrics->families, family);
    }
    return family;
}

void spry_metrics_gauge(SpryMetrics *metrics, const char *name, const char *help, double value) {
    g_string_append_printf(family_of(metrics, name, help, "gauge"), "%s{%s} %s\n", name, metrics->labels->str,
                           number(value).text);
}

void spry_metrics_counter(SpryMetrics *metrics, const char *name, const char *help, uint64_t value) {
    g_string_append_printf(family_of(metrics, name, help, "counter"), "%s{%s} %" PRIu64 "\n", name,
                           metrics->labels->str, value);
}

void spry_metrics_histogram(SpryMetrics *metrics, const char *name, const char *help, const SpryHistogram *histogram) {
    GString *family = family_of(metrics, name, help, "histogram");
    const char *labels = metrics->labels->str;
    uint64_t count = 0;
    for (size_t i = 0, bucket = 0; i <= G_N_ELEMENTS(bound_bits); i++) {
        bool is_last = i == G_N_ELEMENTS(bound_bits);
        for (size_t last = spry_histogram_bucket(is_last ? UINT64_MAX : UINT64_C(1) << bound_bits[i]); bucket <= last;)
            count += histogram->buckets[bucket++];
        g_string_append_printf(family, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
                               is_last ? "+Inf" : metrics->bounds[i].text, count);
    }
    g_string_append_printf(family, "%s_sum{%s} %s\n%s_count{%s} %" PRIu64 "\n", name, labels,
                           number(histogram->sum_ns / SPRY_SECOND).text, name, labels, count);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue collectors;

/* The parent's servers and clients have no threads here, and any of them may be locked for good. */
static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    for (GList *link = collectors.head; link; link = link->next)
        link->data = NULL;
    g_queue_init(&collectors);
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
