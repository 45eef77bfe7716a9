#include "server/admin/resize.h"

#include "base/log.h"
#include "base/options.h"
#include "base/units.h"
#include "pool/pool.h"
#include "pool/registry.h"
#include "server/config/settings.h"

#define FIELD_NAMES "core_threads, max_threads or max_queued"

enum {
    CORE_THREADS,
    MAX_THREADS,
    MAX_QUEUED,
    SIZE_COUNT
};

static const char *const fields[SIZE_COUNT] = { "core_threads", "max_threads", "max_queued" };

static bool read_size(uint32_t *sizes, const char *name, const char *text, GError **error) {
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        uint64_t value;
        if (!g_str_equal(name, fields[i]))
            continue;
        if (!spry_parse_quantity(name, text, SPRY_UNIT_COUNT, i == MAX_QUEUED ? INT32_MAX : SPRY_MAX_WORKERS, &value,
                                 error))
            return false;
        if (i == MAX_THREADS && !value)
            return spry_bad_option(error, "max_threads must be at least 1");
        sizes[i] = value ? (uint32_t)value : SPRY_NONE;
        return true;
    }
    char shown[64];
    return spry_bad_option(error, "\"%s\" is none of " FIELD_NAMES,
                           spry_printable(shown, sizeof shown, name, strlen(name)));
}

static bool read_form(uint32_t *sizes, const char *form, GError **error) {
    g_autoptr(GHashTable) values = g_uri_parse_params(form, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    if (!values)
        return spry_bad_option(error, "give the sizes as a form, such as max_threads=300&max_queued=500");
    GHashTableIter all;
    g_hash_table_iter_init(&all, values);
    for (void *name, *text; g_hash_table_iter_next(&all, &name, &text);)
        if (!read_size(sizes, name, text, error))
            return false;
    return true;
}

static bool resize(SpryWebRequest *request, SpryPool *pool, GError **error) {
    g_autofree char *body = g_strdup(request->body);
    uint32_t sizes[SIZE_COUNT] = { 0 };
    if (!read_form(sizes, request->query, error) || !read_form(sizes, g_strstrip(body), error))
        return false;
    if (!sizes[CORE_THREADS] && !sizes[MAX_THREADS] && !sizes[MAX_QUEUED])
        return spry_bad_option(error, "give a size: " FIELD_NAMES);
    if (spry_pool_is_single(pool) && (sizes[CORE_THREADS] || sizes[MAX_THREADS]))
        return spry_bad_option(error,
                               "this pool's tasks count on running one at a time, so only max_queued may change");
    return spry_pool_resize(pool, sizes[CORE_THREADS], sizes[MAX_THREADS], sizes[MAX_QUEUED], error);
}

static void confirm(SpryWebRequest *request, SpryPool *pool, const char *name) {
    SpryPoolStats now = SPRY_POOL_STATS;
    spry_pool_stats(pool, &now);
    g_autoptr(GString) sizes = g_string_new(NULL);
    uint32_t values[SIZE_COUNT] = { now.core_threads, now.max_threads, now.max_queued };
    for (size_t i = 0; i < SIZE_COUNT; i++)
        if (values[i] == SPRY_UNLIMITED)
            g_string_append_printf(sizes, " %s=unlimited", fields[i]);
        else
            g_string_append_printf(sizes, " %s=%u", fields[i], values[i]);
    char shown[128];
    spry_printable(shown, sizeof shown, name, strlen(name));
    spry_log(G_LOG_LEVEL_MESSAGE, "resized the pool %s:%s", shown, sizes->str);
    spry_web_say(request, HTTP_STATUS_OK, "%s:%s", shown, sizes->str);
}

void spry_resize_on_request(SpryWebRequest *request, const char *escaped_name) {
    g_autofree char *name = g_uri_unescape_string(escaped_name, NULL);
    SpryPool *pool = name ? spry_pool_find(name) : NULL;
    if (!pool) {
        spry_web_say(request, HTTP_STATUS_NOT_FOUND, "no pool has that name; see the label \"pool\" in /metrics");
        return;
    }
    g_autoptr(GError) error = NULL;
    if (resize(request, pool, &error))
        confirm(request, pool, name);
    else
        spry_web_say(request, HTTP_STATUS_BAD_REQUEST, "%s", error->message);
    spry_pool_unref(pool);
}
