/* The program's own metrics. Each is a collector, as a server or a client is. */
#include "base/log.h"
#include "base/metrics.h"
#include "base/options.h"

#include <math.h>
#include <spry/metrics.h>

#define OTHER "(other)"

enum {
    MOST_LABELS = 8,
    MOST_BOUNDS = 100,
    LONGEST_VALUE = 256, /* Of a label. */
};

typedef struct {
    char **values;     /* Of its labels. */
    double value;      /* A histogram's sum. */
    uint64_t counts[]; /* A histogram's: one for each bound, and one for what is above them all. */
} Series;

struct SpryMetric {
    SpryCollector collector;
    SpryMetricKind kind;
    const char *name; /* Interned, since a page may outlive the metric. */
    char *help, **labels;
    double *bounds;
    size_t label_count, bound_count;
    uint32_t max_series;
    double (*read)(void *data);
    void *data;

    pthread_mutex_t lock; /* Guards the rest, and the figures of each series. */
    GHashTable *by_values;
    GPtrArray *series; /* In the order of their first use. None is ever removed. */
    bool has_overflowed;
};

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *names; /* Each name of a sample, to the metric that has it. */

/* Series. */

static guint hash_values(const void *key) {
    guint hash = 0;
    for (const char *const *value = key; *value; value++)
        hash = hash * 31 + g_str_hash(*value);
    return hash;
}

static gboolean have_equal_values(const void *one, const void *other) {
    return g_strv_equal(one, other);
}

static size_t series_size(const SpryMetric *metric) {
    return sizeof(Series) + (metric->bound_count + 1) * sizeof(uint64_t);
}

static void free_series(void *series) {
    g_strfreev(((Series *)series)->values);
    g_free(series);
}

static Series *add_series(SpryMetric *metric, const char **values) {
    Series *series = g_malloc0(series_size(metric));
    series->values = g_strdupv((char **)values);
    g_hash_table_insert(metric->by_values, series->values, series);
    g_ptr_array_add(metric->series, series);
    return series;
}

/* With the lock held. A peer may choose the values, so they must not take memory without end. */
static Series *find_series(SpryMetric *metric, const char **values) {
    Series *series = g_hash_table_lookup(metric->by_values, values);
    if (series)
        return series;
    bool fits = metric->series->len < metric->max_series;
    for (size_t i = 0; i < metric->label_count; i++)
        fits &= strlen(values[i]) <= LONGEST_VALUE && g_utf8_validate(values[i], -1, NULL);
    if (fits)
        return add_series(metric, values);

    if (!metric->has_overflowed)
        spry_warn("the metric %s has over %u series, or a label that is not UTF-8 of at most %d bytes; those count as "
                  "\"" OTHER "\"",
                  metric->name, metric->max_series, LONGEST_VALUE);
    metric->has_overflowed = true;
    for (size_t i = 0; i < metric->label_count; i++)
        values[i] = OTHER;
    series = g_hash_table_lookup(metric->by_values, values);
    return series ? series : add_series(metric, values);
}

static void record(SpryMetric *metric, double amount, bool replaces, va_list args) {
    const char *values[MOST_LABELS + 2] = { 0 };
    size_t count = 0, bucket = 0;
    while (count <= MOST_LABELS && (values[count] = va_arg(args, const char *)))
        count++;
    if (count != metric->label_count) {
        spry_log(G_LOG_LEVEL_CRITICAL, "the metric %s has %zu labels, and was given %zu values", metric->name,
                 metric->label_count, count);
        return;
    }
    while (bucket < metric->bound_count && amount > metric->bounds[bucket])
        bucket++;
    pthread_mutex_lock(&metric->lock);
    Series *series = find_series(metric, values);
    series->value = replaces ? amount : series->value + amount;
    series->counts[bucket]++;
    pthread_mutex_unlock(&metric->lock);
}

void spry_metric_add(SpryMetric *metric, double amount, ...) {
    g_return_if_fail(metric && metric->kind != SPRY_METRIC_HISTOGRAM);
    g_return_if_fail(isfinite(amount) && (amount >= 0 || metric->kind == SPRY_METRIC_GAUGE));
    va_list args;
    va_start(args, amount);
    record(metric, amount, false, args);
    va_end(args);
}

void spry_metric_set(SpryMetric *metric, double value, ...) {
    g_return_if_fail(metric && metric->kind == SPRY_METRIC_GAUGE);
    va_list args;
    va_start(args, value);
    record(metric, value, true, args);
    va_end(args);
}

void spry_metric_observe(SpryMetric *metric, double value, ...) {
    g_return_if_fail(metric && metric->kind == SPRY_METRIC_HISTOGRAM && isfinite(value));
    va_list args;
    va_start(args, value);
    record(metric, value, false, args);
    va_end(args);
}

/* Those who record wait only for one series to be copied. */
static Series *copy_series(SpryMetric *metric, guint index) {
    pthread_mutex_lock(&metric->lock);
    Series *copy = index < metric->series->len ? g_memdup2(metric->series->pdata[index], series_size(metric)) : NULL;
    pthread_mutex_unlock(&metric->lock);
    return copy;
}

static void collect(SpryCollector *collector, SpryMetrics *out) {
    SpryMetric *metric = SPRY_CONTAINER_OF(collector, SpryMetric, collector);
    if (metric->read) {
        double value = metric->read(metric->data);
        pthread_mutex_lock(&metric->lock);
        ((Series *)metric->series->pdata[0])->value = value;
        pthread_mutex_unlock(&metric->lock);
    }
    Series *series;
    for (guint i = 0; (series = copy_series(metric, i)); i++) {
        spry_metrics_label(out, NULL);
        for (size_t label = 0; label < metric->label_count; label++)
            spry_metrics_add_label(out, metric->labels[label], series->values[label]);
        if (metric->kind == SPRY_METRIC_HISTOGRAM)
            spry_metrics_buckets(out, metric->name, metric->help,
                                 (SpryBuckets){ metric->bounds, metric->bound_count, series->counts, series->value });
        else
            spry_metrics_sample(out, metric->name, metric->help,
                                metric->kind == SPRY_METRIC_GAUGE ? "gauge" : "counter", series->value);
        g_free(series);
    }
}

/* Making one. */

static bool is_name(const char *text) {
    return *text && !g_ascii_isdigit(*text) && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

static bool check_labels(const SpryMetric *metric, GError **error) {
    for (size_t i = 0; i < metric->label_count; i++)
        g_strstrip(metric->labels[i]);
    for (char **label = metric->labels; *label; label++) {
        if (!is_name(*label) || g_str_has_prefix(*label, "__") || g_str_equal(*label, "le"))
            return spry_bad_option(error, "\"%s\" cannot be a label: use letters, digits and _, and not `le`", *label);
        if (g_strv_contains((const char *const *)label + 1, *label))
            return spry_bad_option(error, "the label \"%s\" is listed twice", *label);
    }
    return spry_check_range("the number of labels", metric->label_count, 0, MOST_LABELS, error);
}

static bool take_bounds(SpryMetric *metric, const SpryMetricOptions *options, GError **error) {
    if (metric->kind != SPRY_METRIC_HISTOGRAM)
        return !options->bounds || spry_bad_option(error, "only a histogram has bounds");
    const double *bounds = options->bounds ? options->bounds : spry_metrics_time_bounds;
    size_t count = options->bounds ? options->bound_count : SPRY_TIME_BOUNDS;
    if (!spry_check_range("bound_count", count, 1, MOST_BOUNDS, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(bounds[i]) || (i && bounds[i] <= bounds[i - 1]))
            return spry_bad_option(error, "its bounds must be finite and rising, and %g is not", bounds[i]);
    metric->bounds = g_memdup2(bounds, count * sizeof *bounds);
    metric->bound_count = count;
    return true;
}

/* Prometheus refuses a whole page on which two metrics share a name. */
static bool take_names(SpryMetric *metric, GError **error) {
    static const char *const suffixes[] = { "", "_bucket", "_sum", "_count" };
    bool is_free = true;
    pthread_mutex_lock(&names_lock);
    if (!names)
        names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; is_free && i < (metric->kind == SPRY_METRIC_HISTOGRAM ? G_N_ELEMENTS(suffixes) : 1); i++) {
        g_autofree char *name = g_strconcat(metric->name, suffixes[i], NULL);
        is_free = !g_hash_table_contains(names, name) || spry_bad_option(error, "another has the name %s", name);
        if (is_free)
            g_hash_table_insert(names, g_steal_pointer(&name), metric);
    }
    pthread_mutex_unlock(&names_lock);
    return is_free;
}

static gboolean belongs_to(void *name G_GNUC_UNUSED, void *owner, void *metric) {
    return owner == metric;
}

static bool settle(SpryMetric *metric, const SpryMetricOptions *options, GError **error) {
    if (!is_name(metric->name) || g_str_has_prefix(metric->name, "spry_"))
        return spry_bad_option(error, "a name has letters, digits and _, and starts with neither a digit nor spry_");
    if (metric->read && (metric->label_count || metric->kind == SPRY_METRIC_HISTOGRAM))
        return spry_bad_option(error, "`read` is for a counter or a gauge without labels");
    return spry_check_range("kind", metric->kind, 0, SPRY_METRIC_HISTOGRAM, error)
           && spry_check_range("max_series", metric->max_series, 1, SPRY_UNLIMITED, error)
           && check_labels(metric, error) && take_bounds(metric, options, error) && take_names(metric, error);
}

SpryMetric *spry_metric_new(const SpryMetricOptions *options, GError **error) {
    SpryMetricOptions given;
    if (!spry_options_copy(&given, sizeof given, options, "SPRY_METRIC_OPTIONS", error))
        return NULL;
    const char *name = g_intern_string(given.name ? given.name : "");
    SpryMetric *metric = g_new(SpryMetric, 1);
    *metric = (SpryMetric){
        .collector = { .collect = collect, .survives_fork = true },
        .kind = given.kind,
        .name = name,
        .help = g_utf8_make_valid(given.help ? given.help : name, -1),
        .labels = g_strsplit(given.labels ? given.labels : "", ",", -1),
        .max_series = spry_limit_option(given.max_series, 1000),
        .read = given.read,
        .data = given.data,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .by_values = g_hash_table_new(hash_values, have_equal_values),
        .series = g_ptr_array_new_with_free_func(free_series),
    };
    metric->label_count = g_strv_length(metric->labels);
    if (!settle(metric, &given, error)) {
        g_prefix_error(error, "the metric \"%s\": ", name);
        spry_metric_free(metric);
        return NULL;
    }
    if (!metric->label_count)
        add_series(metric, (const char *[]){ NULL });
    spry_collector_add(&metric->collector);
    return metric;
}

void spry_metric_free(SpryMetric *metric) {
    if (!metric)
        return;
    spry_collector_remove(&metric->collector);
    pthread_mutex_lock(&names_lock);
    if (names)
        g_hash_table_foreach_remove(names, belongs_to, metric);
    pthread_mutex_unlock(&names_lock);
    g_hash_table_unref(metric->by_values);
    g_ptr_array_unref(metric->series);
    g_strfreev(metric->labels);
    g_free(metric->bounds);
    g_free(metric->help);
    g_free(metric);
}
