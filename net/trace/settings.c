#include "net/trace/settings.h"

#include "base/log.h"
#include "net/socket/socket.h"
#include "wire/frame/headers.h"
#include "wire/value/arena.h"

#include <errno.h>

#define DEFAULT_ENDPOINT "http://localhost:4318"
#define PARENT_BASED "parentbased_"

/* The name of the exporter's variable for traces if that is set, or else of the one for all signals. */
#define OTLP(suffix)                                                                                                   \
    (value_of("OTEL_EXPORTER_OTLP_TRACES_" suffix) ? "OTEL_EXPORTER_OTLP_TRACES_" suffix : "OTEL_EXPORTER_OTLP_" suffix)

/* An empty one counts as not set. */
static const char *value_of(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* Without spaces around it, and in lower case. */
static char *read_word(const char *name, const char *fallback) {
    return g_strstrip(g_ascii_strdown(value_of(name) ? value_of(name) : fallback, -1));
}

/* Never for a variable that may hold a secret. */
static void ignore(const char *name, const char *wanted) {
    char shown[64];
    SpryStr value = spry_str(value_of(name));
    spry_warn("ignoring %s: it is \"%s\", and must be %s", name,
              spry_printable(shown, sizeof shown, value.data, value.len), wanted);
}

static uint32_t read_number(const char *name, uint32_t least, uint32_t fallback) {
    g_autofree char *text = read_word(name, "");
    guint64 number = fallback;
    if (*text && !g_ascii_string_to_unsigned(text, 10, least, INT32_MAX, &number, NULL))
        ignore(name, least ? "a whole number above zero" : "a whole number of milliseconds");
    return (uint32_t)number;
}

static uint32_t read_timeout(const char *name, uint32_t fallback) {
    uint32_t ms = read_number(name, 0, fallback);
    return ms ? ms : SPRY_UNLIMITED;
}

/* For a list of words. Those of other programs, which may share the environment, are no mistake beside spry's. */
static bool lists(const char *name, const char *word, bool fallback) {
    g_autofree char *text = read_word(name, "");
    g_auto(GStrv) words = g_strsplit_set(text, ", \t", -1);
    bool is_listed = g_strv_contains((const char *const *)words, word);
    if (*text && !is_listed && !g_str_equal(text, "none"))
        spry_warn("%s does not list %s, the only one that spry has, so spry takes it as none", name, word);
    return *text ? is_listed : fallback;
}

static bool is_disabled(void) {
    g_autofree char *text = read_word("OTEL_SDK_DISABLED", "false");
    if (!g_str_equal(text, "true") && !g_str_equal(text, "false"))
        ignore("OTEL_SDK_DISABLED", "true or false");
    return g_str_equal(text, "true");
}

static double read_ratio(void) {
    g_autofree char *text = read_word("OTEL_TRACES_SAMPLER_ARG", "1");
    char *end;
    double ratio = g_ascii_strtod(text, &end);
    if (*text && !*end && ratio >= 0 && ratio <= 1)
        return ratio;
    ignore("OTEL_TRACES_SAMPLER_ARG", "a number from 0 to 1");
    return 1;
}

static SprySampler read_sampler(void) {
    g_autofree char *text = read_word("OTEL_TRACES_SAMPLER", PARENT_BASED "always_on");
    bool follows_parent = g_str_has_prefix(text, PARENT_BASED);
    const char *root = text + (follows_parent ? strlen(PARENT_BASED) : 0);
    if (g_str_equal(root, "traceidratio"))
        return (SprySampler){ read_ratio(), follows_parent };
    if (g_str_equal(root, "always_on") || g_str_equal(root, "always_off"))
        return (SprySampler){ g_str_equal(root, "always_on"), follows_parent };
    ignore("OTEL_TRACES_SAMPLER", "always_on, always_off or traceidratio, with or without " PARENT_BASED " before it");
    return (SprySampler){ 1, true };
}

/* NAME=VALUE, with commas between them and percent-encoding. One fault discards them all. */
static GHashTable *read_pairs(const char *name) {
    GHashTable *pairs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) items = g_strsplit(value_of(name) ? value_of(name) : "", ",", -1);
    for (size_t i = 0; items[i]; i++) {
        g_auto(GStrv) parts = g_strsplit(g_strstrip(items[i]), "=", 2);
        if (!parts[0])
            continue;
        g_autofree char *key = g_uri_unescape_string(g_strstrip(parts[0]), NULL);
        g_autofree char *value = parts[1] ? g_uri_unescape_string(g_strstrip(parts[1]), NULL) : NULL;
        if (!key || !*key || !value) {
            spry_warn("ignoring %s: its item %zu is not NAME=VALUE with percent-encoding", name, i + 1);
            g_hash_table_remove_all(pairs);
            break;
        }
        g_hash_table_insert(pairs, g_steal_pointer(&key), g_steal_pointer(&value));
    }
    return pairs;
}

static GHashTable *read_resource(void) {
    GHashTable *resource = read_pairs("OTEL_RESOURCE_ATTRIBUTES");
    const char *service = value_of("OTEL_SERVICE_NAME");
    if (service || !g_hash_table_contains(resource, "service.name"))
        g_hash_table_insert(resource, g_strdup("service.name"),
                            service ? g_strdup(service)
                                    : g_strconcat("unknown_service:", program_invocation_short_name, NULL));
    g_hash_table_insert(resource, g_strdup("telemetry.sdk.name"), g_strdup("spry"));
    g_hash_table_insert(resource, g_strdup("telemetry.sdk.language"), g_strdup("c"));
    g_hash_table_insert(resource, g_strdup("telemetry.sdk.version"), g_strdup(SPRY_VERSION));
    return resource;
}

static void append_headers(GString *head) {
    const char *variable = OTLP("HEADERS");
    g_autoptr(GHashTable) pairs = read_pairs(variable);
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryHeaders headers = { 0 };
    spry_headers_set(&headers, arena, SPRY_TRANSPORT_HTTP,
                     (SpryHeaderField){ SPRY_STR("User-Agent"), SPRY_STR("spry/" SPRY_VERSION) });
    GHashTableIter each;
    g_hash_table_iter_init(&each, pairs);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        SpryHeaderField field = { spry_str(name), spry_str(value) };
        const char *why = spry_headers_set(&headers, arena, SPRY_TRANSPORT_HTTP, field);
        if (why)
            spry_warn("ignoring a header of %s: %s", variable, why);
    }
    for (size_t i = 0; i < headers.len; i++)
        g_string_append_printf(head, "%s: %s\r\n", headers.items[i].name.data, headers.items[i].value.data);
}

/* Only the variable for all signals is a base, to which the path of traces is added. */
static char *http_start_of(GUri *url, bool is_base, const SpryOtlpEndpoint *endpoint) {
    const char *path = *g_uri_get_path(url) ? g_uri_get_path(url) : "/", *query = g_uri_get_query(url);
    g_autofree char *target = g_strconcat(path, is_base && !g_str_has_suffix(path, "/") ? "/" : "",
                                          is_base ? "v1/traces" : "", query ? "?" : NULL, query, NULL);
    g_autofree char *authority = spry_address_join(endpoint->host, endpoint->port);
    if (g_uri_get_port(url) < 0)
        *strrchr(authority, ':') = '\0';
    GString *head = g_string_new("POST ");
    g_string_append_uri_escaped(head, target, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "?%", false);
    g_string_append(head, " HTTP/1.1\r\nHost: ");
    g_string_append(g_string_append_uri_escaped(head, authority, "[]:", false), "\r\n");
    append_headers(head);
    return g_string_free(head, false);
}

static bool read_tls(SpryOtlpEndpoint *endpoint) {
    SpryTlsFiles files = { value_of(OTLP("CLIENT_CERTIFICATE")), value_of(OTLP("CLIENT_KEY")),
                           value_of(OTLP("CERTIFICATE")) };
    g_autoptr(GError) error = NULL;
    if (spry_tls_check_name(endpoint->host, &error))
        endpoint->tls = spry_certificates_new(&files, spry_tls_client_context, &error);
    if (!endpoint->tls)
        spry_warn("no spans are exported: %s", error->message);
    return endpoint->tls != NULL;
}

/* A URL may hold a secret too, so it is never shown. */
static bool read_endpoint(SpryOtlpEndpoint *endpoint) {
    const char *variable = OTLP("ENDPOINT");
    g_autofree char *text = g_strstrip(g_strdup(value_of(variable) ? value_of(variable) : DEFAULT_ENDPOINT));
    g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    bool is_https = url && g_str_equal(g_uri_get_scheme(url), "https");
    if (!url || (!is_https && !g_str_equal(g_uri_get_scheme(url), "http")) || !g_uri_get_host(url)
        || !*g_uri_get_host(url)) {
        spry_warn("no spans are exported: %s is not a URL such as " DEFAULT_ENDPOINT, variable);
        return false;
    }
    endpoint->host = g_strdup(g_uri_get_host(url));
    endpoint->port = (uint16_t)(g_uri_get_port(url) >= 0 ? g_uri_get_port(url) : is_https ? 443 : 80);
    endpoint->http_start = http_start_of(url, !strstr(variable, "TRACES"), endpoint);
    return !is_https || read_tls(endpoint);
}

void spry_trace_settings_read(SpryTraceSettings *settings) {
    *settings = (SpryTraceSettings){ .propagates = lists("OTEL_PROPAGATORS", "tracecontext", true) };
    if (is_disabled() || !lists("OTEL_TRACES_EXPORTER", "otlp", value_of(OTLP("ENDPOINT")) != NULL)
        || !read_endpoint(&settings->endpoint))
        return;
    g_autofree char *protocol = read_word(OTLP("PROTOCOL"), "http/protobuf");
    if (!g_str_equal(protocol, "http/protobuf"))
        ignore(OTLP("PROTOCOL"), "http/protobuf, which a collector usually takes on port 4318");
    settings->exports = true;
    settings->resource = read_resource();
    settings->sampler = read_sampler();
    settings->max_queued = read_number("OTEL_BSP_MAX_QUEUE_SIZE", 1, 2048);
    uint32_t max_batch = read_number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1, 512);
    settings->max_batch = MIN(max_batch, settings->max_queued);
    settings->delay_ms = read_number("OTEL_BSP_SCHEDULE_DELAY", 0, 5000);
    settings->request_timeout_ms = read_timeout(OTLP("TIMEOUT"), 10000);
    settings->batch_timeout_ms = read_timeout("OTEL_BSP_EXPORT_TIMEOUT", 30000);
}

void spry_trace_settings_clear(SpryTraceSettings *settings) {
    g_free(settings->endpoint.host);
    spry_certificates_free(settings->endpoint.tls);
    spry_secret_free(settings->endpoint.http_start);
    g_clear_pointer(&settings->resource, g_hash_table_unref);
}
