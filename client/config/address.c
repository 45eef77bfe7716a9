#include "client/config/address.h"

#include "base/options.h"
#include "base/path.h"
#include "client/config/query.h"
#include "net/login/secret.h"
#include "net/socket/socket.h"

bool spry_endpoint_parse(SpryEndpoint *endpoint, const char *text, uint16_t default_port, GError **error) {
    *endpoint = (SpryEndpoint){ 0 };
    if (spry_is_local(text) && !g_str_equal(text, SPRY_UNIX_PREFIX)) {
        endpoint->host = spry_absolute_after(SPRY_UNIX_PREFIX, text);
        g_autoptr(GArray) resolved = spry_resolve(endpoint->host, 0, error);
        return resolved != NULL;
    }

    g_autofree char *uri = g_strconcat("//", text, NULL);
    int port = -1;
    bool parsed = !strpbrk(text, "/?# \t\r\n")
                  && g_uri_split_with_user(uri, G_URI_FLAGS_HAS_PASSWORD, NULL, &endpoint->user, &endpoint->password,
                                           NULL, &endpoint->host, &port, NULL, NULL, NULL, NULL);
    endpoint->port = port < 0 ? default_port : (uint16_t)port;
    const char *shown = strchr(text, '@') ? strrchr(text, '@') + 1 : text; /* Without a password. */
    return (parsed && endpoint->host && *endpoint->host && endpoint->port)
           || spry_bad_option(error,
                              "the address \"%s\" is not HOST:PORT or [IPV6]:PORT with a port from 1 to 65535, "
                              "unix:PATH, or a URL such as thrift+tls://HOST:PORT?protocol=compact",
                              shown);
}

void spry_endpoint_clear(SpryEndpoint *endpoint) {
    g_free(endpoint->host);
    g_free(endpoint->user);
    spry_secret_free(endpoint->password);
}

char *spry_endpoint_text(const SpryEndpoint *endpoint) {
    return endpoint->port ? spry_address_join(endpoint->host, endpoint->port) : g_strdup(endpoint->host);
}

GArray *spry_endpoints_parse(const char *list, uint16_t default_port, GError **error) {
    g_auto(GStrv) items = g_strsplit_set(*list ? list : " ", ",", -1);
    g_autoptr(GArray) endpoints = g_array_new(false, true, sizeof(SpryEndpoint));
    g_array_set_clear_func(endpoints, (GDestroyNotify)spry_endpoint_clear);
    g_array_set_size(endpoints, g_strv_length(items));
    for (guint i = 0; items[i]; i++) {
        SpryEndpoint *endpoint = &g_array_index(endpoints, SpryEndpoint, i);
        if (!spry_endpoint_parse(endpoint, g_strstrip(items[i]), default_port, error)
            || (endpoint->user && !spry_bad_option(error, "a server's address is HOST:PORT, and takes no user")))
            return NULL;
    }
    return g_steal_pointer(&endpoints);
}

static bool read_scheme(SpryUrl *url, SpryClientOptions *options, const char *scheme, GError **error) {
    bool is_https = g_ascii_strcasecmp(scheme, "https") == 0, is_tls = g_ascii_strcasecmp(scheme, "thrift+tls") == 0;
    options->tls |= is_https || is_tls;
    if (is_https || g_ascii_strcasecmp(scheme, "http") == 0) {
        options->transport = SPRY_TRANSPORT_HTTP;
        url->default_port = is_https ? 443 : 80;
        return true;
    }
    return is_tls || g_ascii_strcasecmp(scheme, "thrift") == 0
           || spry_bad_option(error, "the address starts with \"%s://\"; spry knows thrift, thrift+tls, http and https",
                              scheme);
}

/* Ends `text` at the first `mark`, and returns what follows that, or NULL. */
static char *cut(char *text, const char *mark) {
    char *found = strstr(text, mark);
    if (found)
        *found = '\0';
    return found ? found + strlen(mark) : NULL;
}

/* Such an address would be cut up at the password's own punctuation, and an error would show the pieces. */
static bool check_has_no_password(const char *address, GError **error) {
    static const char before_host[] = "^([\\w+]+://)?+(?!unix:|inproc:)[^/?#,@:[]*:(?![0-9]*\\s*([/?#,]|$)).*@";
    static const char as_in_jdbc[] = "^(?!https?://).*;password=";
    return !(g_regex_match_simple(before_host, address, G_REGEX_RAW, 0)
             || g_regex_match_simple(as_in_jdbc, address, G_REGEX_RAW | G_REGEX_CASELESS, 0))
           || spry_bad_option(error,
                              "a server's address takes no user and password; write HOST:PORT?sasl=plain&user=NAME "
                              "or http://HOST/PATH?auth=basic&user=NAME, and set SPRY_PASSWORD");
}

/* GUri takes one host, so the list of them is cut out by hand. */
bool spry_url_parse(SpryUrl *url, const char *address, SpryClientOptions *options, GStringChunk *strings,
                    GError **error) {
    if (!check_has_no_password(address, error))
        return false;
    char *start = g_string_chunk_insert(strings, address);
    if (g_ascii_strncasecmp(start, "http://", 7) == 0 || g_ascii_strncasecmp(start, "https://", 8) == 0)
        cut(start, "#");
    const char *query = cut(start, "?");
    char *after_scheme = g_str_has_prefix(start, SPRY_UNIX_PREFIX) ? NULL : cut(start, "://");
    const char *path = after_scheme ? cut(after_scheme, "/") : NULL;
    g_autofree char *escaped = g_uri_escape_string(path ? path : "", G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%", false);
    g_autoptr(GString) http_path = g_string_new(escaped);
    *url = (SpryUrl){ .servers = after_scheme ? after_scheme : start };
    if (after_scheme && !read_scheme(url, options, start, error))
        return false;
    SpryQuery named = { .options = *options };
    if (!spry_options_copy(&named.login, sizeof named.login, options->login, "SPRY_LOGIN_OPTIONS", error)
        || (query && !spry_query_read(query, &named, strings, http_path, error)))
        return false;
    *options = named.options;
    url->login = named.login;
    url->http_path = g_string_chunk_insert(strings, http_path->str);
    return !*escaped || options->transport == SPRY_TRANSPORT_HTTP
           || spry_bad_option(error, "the address has the path \"/%s\", which only HTTP takes", escaped);
}
