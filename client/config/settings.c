#include "client/config/settings.h"

#include "base/options.h"
#include "client/config/query.h"
#include "net/login/mechanisms.h"
#include "net/login/names.h"
#include "pool/pool.h"

enum {
    SOCKS_PORT = 1080,
};

static bool check(const SpryClientOptions *options, GError **error) {
    if (!spry_check_range("protocol", options->protocol, 0, g_strv_length((char **)spry_protocol_names) - 1, error)
        || !spry_check_range("transport", options->transport, 0, g_strv_length((char **)spry_transport_names) - 1,
                             error)
        || !spry_check_range("max_message", options->max_message, 1, SIZE_MAX, error)
        || !spry_check_range("max_calls", options->max_calls, 1, SPRY_UNLIMITED, error)
        || !spry_check_range("max_buffered", options->max_buffered, 1, SIZE_MAX, error)
        || !spry_check_range("connections", options->connections, 1, SPRY_UNLIMITED, error)
        || !spry_check_range("calls_per_connection", options->calls_per_connection, 1, SPRY_UNLIMITED, error))
        return false;
    if (options->transport == SPRY_TRANSPORT_HEADER && options->protocol == SPRY_PROTOCOL_JSON)
        return spry_bad_option(error, "THeader carries the binary and the compact protocol, and not JSON");
    if (!options->tls && (options->tls_ca || options->tls_cert || options->tls_server_name || options->tls_insecure))
        return spry_bad_option(
            error, "a TLS option is set, and TLS is not: set `tls`, or start the address with thrift+tls://");
    if (options->tls_server_name && !spry_tls_check_name(options->tls_server_name, error))
        return false;
    return !options->tls_key || options->tls_cert || spry_bad_option(error, "a TLS key needs its certificate");
}

static bool read_proxy(SpryEndpoint *proxy, const SpryClientOptions *options, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (!spry_endpoint_parse(proxy, options->proxy, SOCKS_PORT, NULL)) /* Any part of it may be the password. */
        return spry_bad_option(error, "the proxy is not [USER[:PASSWORD]@]HOST:PORT with a port from 1 to 65535");
    if (proxy->user && !proxy->password)
        proxy->password = spry_secret_fetch(&options->proxy_password, "SPRY_PROXY_PASSWORD", &failure);
    if (failure)
        return spry_bad_option(error, "the proxy needs USER:PASSWORD before its @, or the password from elsewhere: %s",
                               failure->message);
    return !proxy->user || (strlen(proxy->user) <= UINT8_MAX && strlen(proxy->password) <= UINT8_MAX)
           || spry_bad_option(error, "the proxy's user and password must each be at most 255 bytes");
}

/* SASL has frames of its own, which stand in for the framed transport's. */
static bool read_login(SpryClientSettings *settings, GError **error) {
    const SpryLoginOptions *login = &settings->url.login;
    SpryClientOptions *options = &settings->options;
    if (!login->mechanism)
        return !options->login || spry_bad_option(error, "the login has no mechanism");
    options->login = NULL;
    settings->logins = g_new0(SpryLoginBook, 1);
    settings->credentials = spry_credentials_new(login, error);
    if (!settings->credentials || !spry_mechanism_load(login->mechanism, error))
        return false;
    if (options->transport == SPRY_TRANSPORT_FRAMED)
        options->transport = SPRY_TRANSPORT_UNFRAMED;
    return spry_mechanism_is_http(login->mechanism) == (options->transport == SPRY_TRANSPORT_HTTP)
           || spry_bad_option(error, "the login \"%s\" is %s", spry_mechanism_name(login->mechanism),
                              spry_mechanism_is_http(login->mechanism)
                                  ? "HTTP's; start the address with http:// or https://"
                                  : "SASL's, which HTTP does not carry; use auth=basic, bearer or negotiate");
}

/* As in Apache's own tests, the framed transport then frames the zlib stream, and not the messages in it. */
static void read_zlib(SpryClientSettings *settings) {
    SpryClientOptions *options = &settings->options;
    if (!options->zlib || options->transport == SPRY_TRANSPORT_HEADER || options->transport == SPRY_TRANSPORT_HTTP)
        return;
    settings->zlib_stream = options->transport == SPRY_TRANSPORT_FRAMED ? SPRY_ZLIB_IN_FRAMES : SPRY_ZLIB_BARE;
    options->transport = SPRY_TRANSPORT_UNFRAMED;
}

static void fill_in(SpryClientSettings *settings) {
    SpryClientOptions *options = &settings->options;
    options->max_message = spry_size_option(options->max_message, SPRY_DEFAULT_MAX_MESSAGE);
    options->max_calls = spry_option(options->max_calls, 100000);
    options->timeout_ms = spry_limit_option(options->timeout_ms, 30000);
    options->connect_timeout_ms = spry_limit_option(options->connect_timeout_ms, 5000);
    /* An HTTP server may close the connection after any response. */
    options->calls_per_connection =
        options->transport == SPRY_TRANSPORT_HTTP ? 1 : spry_option(options->calls_per_connection, SPRY_UNLIMITED);
    settings->eager_connections = spry_option(options->connections, options->calls_per_connection == 1 ? 32 : 4);
    options->connections = spry_option(options->connections, 128);
    options->max_buffered = spry_size_option(options->max_buffered, 512 << 20);
    options->max_retries = spry_option(options->max_retries, 3);
    options->retry_percent = spry_option(options->retry_percent, 10);
    options->hedge_after_ms = spry_option(options->hedge_after_ms, 0);
    options->resolve_interval_ms = spry_limit_option(options->resolve_interval_ms, 30000);
}

bool spry_client_settings_init(SpryClientSettings *settings, const char *address, const SpryClientOptions *given,
                               GError **error) {
    *settings = (SpryClientSettings){ .strings = g_string_chunk_new(128) };
    SpryClientOptions copy = { 0 }, *options = &settings->options;
    if (!spry_options_copy(&copy, offsetof(SpryClientOptions, reserved), given, "SPRY_CLIENT_OPTIONS", error))
        return false;
    *options = copy;
    if (options->callback_pool)
        spry_pool_ref(options->callback_pool);
    if (options->service)
        options->service = g_string_chunk_insert(settings->strings, options->service);
    if (options->tls_server_name)
        options->tls_server_name = g_string_chunk_insert(settings->strings, options->tls_server_name);

    if (!spry_url_parse(&settings->url, address, options, settings->strings, error)
        || !spry_settle_max_decoded(&options->max_decoded, error))
        return false;
    fill_in(settings);
    if (!check(options, error) || (options->proxy && !read_proxy(&settings->proxy, options, error))
        || !read_login(settings, error))
        return false;
    read_zlib(settings);
    if (options->tls)
        settings->tls =
            spry_certificates_new(&(SpryTlsFiles){ options->tls_cert, options->tls_key, options->tls_ca },
                                  options->tls_insecure ? spry_tls_insecure_context : spry_tls_client_context, error);
    return !options->tls || settings->tls;
}

static bool check_tls_names(const SpryClientOptions *options, const GArray *endpoints, GError **error) {
    for (guint i = 0; options->tls && !options->tls_server_name && i < endpoints->len; i++) {
        const SpryEndpoint *endpoint = &g_array_index(endpoints, SpryEndpoint, i);
        if (endpoint->port && !spry_tls_check_name(endpoint->host, error))
            return false;
    }
    return true;
}

GArray *spry_client_settings_read_servers(const SpryClientSettings *settings, const char *list, GError **error) {
    g_autoptr(GArray) endpoints = spry_endpoints_parse(list, settings->url.default_port, error);
    return endpoints && check_tls_names(&settings->options, endpoints, error) ? g_steal_pointer(&endpoints) : NULL;
}

void spry_client_settings_clear(SpryClientSettings *settings) {
    g_clear_pointer(&settings->options.callback_pool, spry_pool_unref);
    spry_endpoint_clear(&settings->proxy);
    spry_credentials_unref(settings->credentials);
    if (settings->logins)
        g_free(settings->logins->refusal);
    g_free(settings->logins);
    g_string_chunk_free(settings->strings);
    spry_certificates_release(settings->tls);
}
