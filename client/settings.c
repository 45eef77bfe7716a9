#include "client/settings.h"

#include "base/options.h"
#include "net/socket.h"
#include "pool/pool.h"

static const char *const protocols[] = {
    [SPRY_PROTOCOL_BINARY] = "binary",
    [SPRY_PROTOCOL_COMPACT] = "compact",
    [SPRY_PROTOCOL_JSON] = "json",
    [SPRY_PROTOCOL_OLD_BINARY] = "old-binary",
    NULL,
};
static const char *const transports[] = {
    [SPRY_TRANSPORT_FRAMED] = "framed",
    [SPRY_TRANSPORT_UNFRAMED] = "unframed",
    [SPRY_TRANSPORT_HEADER] = "header",
    [SPRY_TRANSPORT_HTTP] = "http",
    NULL,
};
static const char *const booleans[] = { "false", "true", NULL };

/* What an address's query may set: text, or with `choices` an enum or a gboolean. */
static const struct {
    const char *name;
    size_t offset;
    const char *const *choices;
} parameters[] = {
    { "protocol", offsetof(SpryClientOptions, protocol), protocols },
    { "transport", offsetof(SpryClientOptions, transport), transports },
    { "zlib", offsetof(SpryClientOptions, zlib), booleans },
    { "service", offsetof(SpryClientOptions, service), NULL },
    { "ca", offsetof(SpryClientOptions, tls_ca), NULL },
    { "cert", offsetof(SpryClientOptions, tls_cert), NULL },
    { "key", offsetof(SpryClientOptions, tls_key), NULL },
    { "server-name", offsetof(SpryClientOptions, tls_server_name), NULL },
    { "insecure", offsetof(SpryClientOptions, tls_insecure), booleans },
};

G_GNUC_PRINTF(2, 3)
static bool refuse(GError **error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SPRY_ERROR, SPRY_ERROR_OPTION, format, args));
    va_end(args);
    return false;
}

static const char *keep(SpryClientSettings *settings, const char *text) {
    return text ? g_string_chunk_insert(settings->strings, text) : NULL;
}

static bool set_parameter(SpryClientSettings *settings, const char *name, const char *value, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++) {
        g_string_append_printf(known, " %s", parameters[i].name);
        if (!g_str_equal(name, parameters[i].name))
            continue;
        const char *const *choices = parameters[i].choices;
        void *field = (char *)&settings->options + parameters[i].offset;
        if (!choices) {
            *(const char **)field = keep(settings, value);
            return true;
        }
        for (int choice = 0; choices[choice]; choice++)
            if (g_str_equal(value, choices[choice]))
                return memcpy(field, &choice, sizeof choice);
        g_autofree char *allowed = g_strjoinv(", ", (char **)choices);
        return refuse(error, "%s is \"%s\" in the address, and must be one of: %s", name, value, allowed);
    }
    return refuse(error, "the address has the parameter \"%s\"; spry knows:%s", name, known->str);
}

static bool read_query(SpryClientSettings *settings, const char *query, GError **error) {
    GUriParamsIter each;
    g_uri_params_iter_init(&each, query ? query : "", -1, "&", G_URI_PARAMS_NONE);
    for (;;) {
        g_autofree char *name = NULL, *value = NULL;
        g_autoptr(GError) failure = NULL;
        if (!g_uri_params_iter_next(&each, &name, &value, &failure))
            return !failure || refuse(error, "the address's \"%s\" is not NAME=VALUE&...", query);
        if (!set_parameter(settings, name, value, error))
            return false;
    }
}

static bool read_scheme(SpryClientOptions *options, const char *scheme, int *default_port, GError **error) {
    options->tls |= g_str_equal(scheme, "thrift+tls") || g_str_equal(scheme, "https");
    if (g_str_equal(scheme, "http") || g_str_equal(scheme, "https")) {
        options->transport = SPRY_TRANSPORT_HTTP;
        *default_port = g_str_equal(scheme, "https") ? 443 : 80;
    } else if (!g_strv_contains((const char *const[]){ "thrift", "thrift+tls", "unix", NULL }, scheme)) {
        return refuse(error, "the address starts with \"%s:\"; spry knows thrift, thrift+tls, http, https and unix",
                      scheme);
    }
    return true;
}

/* The path stays percent-encoded, so it cannot break HTTP's request line. */
static bool read_address(SpryClientSettings *settings, const char *address, const char **http_path, GError **error) {
    bool is_unix = g_str_has_prefix(address, SPRY_UNIX_PREFIX), has_scheme = is_unix || strstr(address, "://");
    g_autofree char *uri = g_strconcat(has_scheme ? "" : "thrift://", address, NULL);
    g_autofree char *scheme = NULL, *user = NULL, *host = NULL, *path = NULL, *query = NULL, *fragment = NULL;
    int port = -1, default_port = 0;
    bool parsed = g_uri_split(uri, G_URI_FLAGS_ENCODED_PATH | G_URI_FLAGS_ENCODED_QUERY, &scheme, &user, &host, &port,
                              &path, &query, &fragment, NULL);
    if (parsed && scheme
        && !(read_scheme(&settings->options, scheme, &default_port, error) && read_query(settings, query, error)))
        return false;

    port = port < 0 ? default_port : port;
    bool has_host = host && *host, is_http = settings->options.transport == SPRY_TRANSPORT_HTTP;
    g_autofree char *file = parsed && is_unix ? g_uri_unescape_string(path, NULL) : NULL;
    if (!parsed || !scheme || user || fragment
        || (is_unix ? has_host || !file || !*file : !has_host || !port || (!is_http && strlen(path) > 1)))
        return refuse(error,
                      "the address \"%s\" is not HOST:PORT or [IPV6]:PORT with a port from 1 to 65535, unix:PATH, or a "
                      "URL such as thrift+tls://HOST:PORT?protocol=compact",
                      address);

    g_autofree char *plain =
        is_unix ? g_strconcat(SPRY_UNIX_PREFIX, file, NULL) : spry_address_join(host, (uint16_t)port);
    g_autofree char *target =
        g_uri_escape_string(is_unix || !*path ? "/" : path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%", false);
    settings->address = keep(settings, plain);
    settings->host = is_unix ? settings->address : keep(settings, host);
    settings->port = (uint16_t)port;
    *http_path = keep(settings, target);
    return true;
}

static bool check(const SpryClientOptions *options, GError **error) {
    if (!spry_check_range("protocol", options->protocol, 0, G_N_ELEMENTS(protocols) - 2, error)
        || !spry_check_range("transport", options->transport, 0, G_N_ELEMENTS(transports) - 2, error))
        return false;
    if (options->transport == SPRY_TRANSPORT_HEADER && options->protocol == SPRY_PROTOCOL_JSON)
        return refuse(error, "THeader carries the binary and the compact protocol, and not JSON");
    if (options->zlib && options->transport != SPRY_TRANSPORT_HEADER)
        return refuse(error, "zlib needs the transport \"header\"");
    if (!options->tls && (options->tls_ca || options->tls_cert || options->tls_server_name || options->tls_insecure))
        return refuse(error, "a TLS option is set, and TLS is not: set `tls`, or start the address with thrift+tls://");
    return !options->tls_key || options->tls_cert || refuse(error, "a TLS key needs its certificate");
}

static void fill_in(SpryClientSettings *settings) {
    SpryClientOptions *options = &settings->options;
    options->max_message = spry_size_option(options->max_message, SPRY_DEFAULT_MAX_MESSAGE);
    options->max_decoded = spry_size_option(options->max_decoded, 0);
    options->max_calls = spry_option(options->max_calls, 100000);
    options->timeout_ms = spry_option(options->timeout_ms, 30000);
    options->connect_timeout_ms = spry_option(options->connect_timeout_ms, 5000);
    options->service = keep(settings, options->service);
    options->tls_server_name = keep(settings, options->tls_server_name);
    if (options->callback_pool)
        spry_pool_ref(options->callback_pool);
}

bool spry_client_settings_init(SpryClientSettings *settings, const char *address, const SpryClientOptions *given,
                               GError **error) {
    *settings = (SpryClientSettings){ .strings = g_string_chunk_new(128) };
    SpryClientOptions copy, *options = &settings->options;
    const char *http_path = NULL;
    if (!spry_options_copy(&copy, sizeof copy, given, "SPRY_CLIENT_OPTIONS", error))
        return false;
    *options = copy;
    fill_in(settings);
    if (!read_address(settings, address, &http_path, error) || !check(options, error))
        return false;

    bool is_unix = g_str_has_prefix(settings->host, SPRY_UNIX_PREFIX);
    g_autofree char *authority = g_uri_escape_string(is_unix ? "localhost" : settings->address, "[]:", false);
    g_autofree char *http_start = g_strdup_printf("POST %s HTTP/1.1\r\nHost: %s\r\n", http_path, authority);
    settings->envelope = (SpryEnvelope){
        .transport = options->transport,
        .protocol = options->protocol,
        .any_order = true,
        .compress = options->zlib,
        .http_start = keep(settings, http_start),
    };
    if (!options->tls)
        return true;
    if (!options->tls_server_name)
        options->tls_server_name = is_unix ? "localhost" : settings->host;
    settings->tls = spry_tls_client_context(&(SpryTlsFiles){ options->tls_cert, options->tls_key, options->tls_ca },
                                            !options->tls_insecure, error);
    return settings->tls != NULL;
}

void spry_client_settings_clear(SpryClientSettings *settings) {
    g_clear_pointer(&settings->options.callback_pool, spry_pool_unref);
    g_string_chunk_free(settings->strings);
    SSL_CTX_free(settings->tls);
}
