#include "client/config/query.h"

#include "base/options.h"
#include "net/login/names.h"

const char *const spry_protocol_names[] = {
    [SPRY_PROTOCOL_BINARY] = "binary",
    [SPRY_PROTOCOL_COMPACT] = "compact",
    [SPRY_PROTOCOL_JSON] = "json",
    [SPRY_PROTOCOL_OLD_BINARY] = "old-binary",
    NULL,
};
const char *const spry_transport_names[] = {
    [SPRY_TRANSPORT_FRAMED] = "framed",
    [SPRY_TRANSPORT_UNFRAMED] = "unframed",
    [SPRY_TRANSPORT_HEADER] = "header",
    [SPRY_TRANSPORT_HTTP] = "http",
    NULL,
};
static const char *const booleans[] = { "false", "true", NULL };

#define OPTION(name) offsetof(SpryQuery, options.name)
#define LOGIN(name) offsetof(SpryQuery, login.name), .is_for_login = true

/* What an address's query may set: text, or with `choices` an enum or a gboolean. */
static const struct {
    const char *name;
    size_t offset;
    bool is_for_login;
    const char *const *choices;
} parameters[] = {
    { "protocol", OPTION(protocol), .choices = spry_protocol_names },
    { "transport", OPTION(transport), .choices = spry_transport_names },
    { "zlib", OPTION(zlib), .choices = booleans },
    { "service", OPTION(service), .choices = NULL },
    { "proxy", OPTION(proxy), .choices = NULL },
    { "proxy-password-file", OPTION(proxy_password.file), .choices = NULL },
    { "ca", OPTION(tls_ca), .choices = NULL },
    { "cert", OPTION(tls_cert), .choices = NULL },
    { "key", OPTION(tls_key), .choices = NULL },
    { "server-name", OPTION(tls_server_name), .choices = NULL },
    { "insecure", OPTION(tls_insecure), .choices = booleans },
    { "sasl", LOGIN(mechanism), .choices = spry_mechanism_names },
    { "auth", LOGIN(mechanism), .choices = spry_mechanism_names },
    { "user", LOGIN(user) },
    { "password-file", LOGIN(secret.file) },
    { "qop", LOGIN(protection), .choices = spry_protection_names },
    { "principal", LOGIN(principal) },
    { "keytab", LOGIN(keytab) },
};

/* Unless a login is asked for, an HTTP server may have a `user` or an `auth` of its own. */
static bool is_in_force(size_t index, const SpryQuery *query) {
    return !parameters[index].is_for_login || query->login.mechanism;
}

static bool set_parameter(size_t index, const char *escaped, SpryQuery *query, GStringChunk *strings, GError **error) {
    g_autofree char *value = escaped ? g_uri_unescape_string(escaped, NULL) : NULL;
    if (!value)
        return spry_bad_option(error, "what follows the ? of the address is not NAME=VALUE&...");
    const char *const *choices = parameters[index].choices;
    void *field = (char *)query + parameters[index].offset;
    if (!choices) {
        *(const char **)field = g_string_chunk_insert(strings, value);
        return true;
    }
    for (int choice = 0; choices[choice]; choice++)
        if (g_ascii_strcasecmp(value, choices[choice]) == 0)
            return memcpy(field, &choice, sizeof choice);
    g_autofree char *allowed = g_strjoinv(", ", (char **)choices);
    return spry_bad_option(error, "%s is \"%s\" in the address, and must be one of: %s", parameters[index].name, value,
                           allowed);
}

/* A slip is a letter that is missing, added or wrong, or two that are swapped. */
static bool is_within_one_slip(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= 1;
    return g_str_equal(a + 1, b) || g_str_equal(a, b + 1) || g_str_equal(a + 1, b + 1)
           || (a[0] == b[1] && a[1] == b[0] && g_str_equal(a + 2, b + 2));
}

/* Passed on to the server, a misspelt `ca` would leave the client trusting every public CA. */
static bool looks_like_ours(const char *name, const char *value, const SpryQuery *query) {
    g_autofree char *folded = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (is_in_force(i, query)
            && (strlen(parameters[i].name) > 3 ? is_within_one_slip(folded, parameters[i].name)
                                               : g_str_equal(folded, parameters[i].name)))
            return true;
    return g_regex_match_simple("^(tls|ssl|sni$|(ca|cert|key)-?(file|path|cert|bundle))", folded, 0, 0)
           || (value && g_regex_match_simple("\\.(pem|crt|cer|key)$", value, G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

static bool refuse_parameter(const char *name, const char *why, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        g_string_append_printf(known, " %s", parameters[i].name);
    return spry_bad_option(error, "the address has the parameter \"%s\"%s; spry knows:%s", name, why, known->str);
}

/* Names are compared as they are written, so that a server can be sent one of spry's. */
static int find_parameter(const char *item) {
    size_t len = strcspn(item, "=");
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (strlen(parameters[i].name) == len && strncmp(item, parameters[i].name, len) == 0)
            return (int)i;
    return -1;
}

static bool pass_on(const char *item, const SpryQuery *query, GString *http_path, GError **error) {
    g_autofree char *escaped = g_uri_escape_string(item, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?[]", false);
    g_auto(GStrv) pair = g_strsplit(escaped, "=", 2);
    bool is_http = query->options.transport == SPRY_TRANSPORT_HTTP;
    if ((query->login.mechanism || !is_http) && g_str_equal(pair[0], "password"))
        return spry_bad_option(error, "an address takes no password; set SPRY_PASSWORD, or give password-file=FILE");
    if (!is_http && find_parameter(item) >= 0)
        return spry_bad_option(error, "the address has \"%s\" and asks for no login; add one, such as sasl=plain",
                               pair[0]);
    if (!is_http)
        return pair[1] ? refuse_parameter(pair[0], "", error)
                       : spry_bad_option(error, "what follows the ? of the address is not NAME=VALUE&...");
    if (*item != '%' && looks_like_ours(pair[0], pair[1], query))
        return refuse_parameter(
            pair[0], ", which looks like one of spry's (if it is the server's, percent-encode its first letter)",
            error);
    g_string_append_printf(http_path, "%c%s", strchr(http_path->str, '?') ? '&' : '?', escaped);
    return true;
}

static bool asks_for_login(const char *item) {
    bool asks = g_str_has_prefix(item, "sasl=");
    g_autofree char *value = g_str_has_prefix(item, "auth=") ? g_ascii_strdown(item + strlen("auth="), -1) : NULL;
    for (const char *const *name = spry_mechanism_names + 1; value && *name; name++)
        asks |= is_within_one_slip(value, *name);
    return asks;
}

static bool is_ours(const char *item, const SpryQuery *query) {
    int index = find_parameter(item);
    return index >= 0 && (is_in_force((size_t)index, query) || asks_for_login(item));
}

static bool take(const char *item, SpryQuery *query, GStringChunk *strings, GError **error) {
    const char *mark = strchr(item, '=');
    return set_parameter((size_t)find_parameter(item), mark ? mark + 1 : NULL, query, strings, error);
}

/* The login goes first and then spry's other parameters, since these decide whose the rest are. */
bool spry_query_read(const char *text, SpryQuery *query, GStringChunk *strings, GString *http_path, GError **error) {
    if (g_regex_match_simple("(^|&)proxy=[^&@:[]*:(?![0-9]+(&|$))[^&@]*&.*@", text, G_REGEX_RAW,
                             0)) /* Its rest would be shown as a name. */
        return spry_bad_option(error, "the proxy's password has an &; put it in SPRY_PROXY_PASSWORD");
    g_auto(GStrv) items = g_strsplit(text, "&", -1);
    for (char **item = items; *item; item++)
        if (asks_for_login(*item) && !take(*item, query, strings, error))
            return false;
    for (char **item = items; *item; item++)
        if (is_ours(*item, query) && !take(*item, query, strings, error))
            return false;
    for (char **item = items; *item; item++)
        if (**item && !is_ours(*item, query) && !pass_on(*item, query, http_path, error))
            return false;
    return true;
}
