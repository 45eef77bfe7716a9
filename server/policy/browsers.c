#include "server/policy/browsers.h"

#include "base/options.h"

#include <arpa/inet.h>

/* The name in an authority, in lower case and without brackets, port or final dot. */
static char *host_of(const char *authority) {
    bool is_bracketed = *authority == '[';
    char *host =
        g_ascii_strdown(authority + is_bracketed, (gssize)strcspn(authority + is_bracketed, is_bracketed ? "]" : ":"));
    if (g_str_has_suffix(host, "."))
        host[strlen(host) - 1] = '\0';
    return host;
}

/* As a browser writes it, which leaves a default port out. */
static char *normal_origin(const char *text) {
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) || strchr(text, '*') || strlen(g_uri_get_path(uri)) > 1)
        return NULL;
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri), usual = g_str_equal(scheme, "https") ? 443 : 80;
    g_autofree char *origin =
        g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri), port == usual ? -1 : port, "", NULL, NULL);
    return g_ascii_strdown(origin, -1);
}

static bool add_origin(SpryBrowserRules *rules, const char *text, GError **error) {
    char *origin = g_str_equal(text, "*") || g_str_equal(text, "null") ? g_strdup(text) : normal_origin(text);
    if (!origin)
        return spry_bad_option(error,
                               "allow_origins holds \"%s\", which is neither * nor an origin such as "
                               "https://app.example:8443",
                               text);
    g_hash_table_replace(rules->origins, origin,
                         g_strdup_printf("Access-Control-Allow-Origin: %s\r\nAccess-Control-Expose-Headers: *\r\n"
                                         "Vary: Origin\r\n",
                                         origin));
    return true;
}

static bool add_host(SpryBrowserRules *rules, const char *text, GError **error) {
    if (strchr(text, '/') || (strchr(text, '*') && !g_str_equal(text, "*")))
        return spry_bad_option(error, "allow_hosts holds \"%s\", which is neither * nor a host's name", text);
    g_hash_table_add(rules->hosts, g_hostname_is_ip_address(text) ? g_ascii_strdown(text, -1) : host_of(text));
    return true;
}

static bool add_each(SpryBrowserRules *rules, const char *list,
                     bool (*add)(SpryBrowserRules *, const char *, GError **), GError **error) {
    g_auto(GStrv) items = g_strsplit(list ? list : "", ",", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item) && !add(rules, *item, error))
            return false;
    return true;
}

bool spry_browser_rules_init(SpryBrowserRules *rules, const SpryServerOptions *settings, GError **error) {
    rules->origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rules->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *own[] = { settings->host, settings->admin_host };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i] && !g_str_equal(own[i], "*") && !g_hostname_is_ip_address(own[i]))
            g_hash_table_add(rules->hosts, host_of(own[i]));
    return add_each(rules, settings->allow_origins, add_origin, error)
           && add_each(rules, settings->allow_hosts, add_host, error);
}

void spry_browser_rules_clear(SpryBrowserRules *rules) {
    g_clear_pointer(&rules->origins, g_hash_table_unref);
    g_clear_pointer(&rules->hosts, g_hash_table_unref);
}

static bool names_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    return g_str_equal(host, "localhost") || g_str_has_suffix(host, ".localhost")
           || (inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET)
           || (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

static bool is_own_name(const SpryBrowserRules *rules, const char *host) {
    return names_loopback(host) || g_hash_table_contains(rules->hosts, host)
           || g_hash_table_contains(rules->hosts, "*");
}

/* Where Host may be a name that another site controls, it proves nothing that Origin matches it. */
static bool is_same_origin(const SpryBrowserRules *rules, const char *origin, const char *authority, const char *host) {
    const char *scheme_end = strstr(origin, "://");
    return scheme_end && g_str_equal(scheme_end + strlen("://"), authority)
           && (is_own_name(rules, host) || g_hostname_is_ip_address(host));
}

const char *spry_browser_rules_check(const SpryBrowserRules *rules, SpryHeaders headers, bool is_loopback,
                                     const char **cors_lines) {
    SpryStr given_host = spry_headers_get(headers, "Host"), given_origin = spry_headers_get(headers, "Origin");
    *cors_lines = NULL;
    g_autofree char *authority = g_ascii_strdown(given_host.data ? given_host.data : "", (gssize)given_host.len);
    g_autofree char *host = host_of(authority);
    if (is_loopback && given_host.len && !is_own_name(rules, host))
        return "the Host header names another machine, and this port is on loopback; behind a proxy, give that name "
               "with --allow-host";
    if (!given_origin.data)
        return NULL;

    g_autofree char *origin = g_ascii_strdown(given_origin.data, (gssize)given_origin.len);
    *cors_lines = g_hash_table_lookup(rules->origins, g_hash_table_contains(rules->origins, origin) ? origin : "*");
    if (*cors_lines || is_same_origin(rules, origin, authority, host))
        return NULL;
    return "the request comes from a web page whose Origin is not allowed; give it with --allow-origin";
}

char *spry_preflight_lines(SpryHeaders headers, const char *cors_lines) {
    SpryStr asked = spry_headers_get(headers, "Access-Control-Request-Headers");
    asked = asked.len ? asked : SPRY_STR("Content-Type");
    return g_strdup_printf("%sAccess-Control-Allow-Methods: POST\r\nAccess-Control-Allow-Headers: %.*s\r\n"
                           "Access-Control-Allow-Private-Network: true\r\nAccess-Control-Max-Age: 600\r\n",
                           cors_lines ? cors_lines : "", (int)asked.len, asked.data);
}
