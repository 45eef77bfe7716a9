#include "client/config/query.h"

#include "base/options.h"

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

/* What an address's query may set: text, or with `choices` an enum or a gboolean. */
static const struct {
    const char *name;
    size_t offset;
    const char *const *choices;
} parameters[] = {
    { "protocol", offsetof(SpryClientOptions, protocol), spry_protocol_names },
    { "transport", offsetof(SpryClientOptions, transport), spry_transport_names },
    { "zlib", offsetof(SpryClientOptions, zlib), booleans },
    { "service", offsetof(SpryClientOptions, service), NULL },
    { "proxy", offsetof(SpryClientOptions, proxy), NULL },
    { "ca", offsetof(SpryClientOptions, tls_ca), NULL },
    { "cert", offsetof(SpryClientOptions, tls_cert), NULL },
    { "key", offsetof(SpryClientOptions, tls_key), NULL },
    { "server-name", offsetof(SpryClientOptions, tls_server_name), NULL },
    { "insecure", offsetof(SpryClientOptions, tls_insecure), booleans },
};

static bool set_parameter(size_t index, const char *escaped, SpryClientOptions *options, GStringChunk *strings,
                          GError **error) {
    g_autofree char *value = escaped ? g_uri_unescape_string(escaped, NULL) : NULL;
    if (!value)
        return spry_bad_option(error, "what follows the ? of the address is not NAME=VALUE&...");
    const char *const *choices = parameters[index].choices;
    void *field = (char *)options + parameters[index].offset;
    if (!choices) {
        *(const char **)field = g_string_chunk_insert(strings, value);
        return true;
    }
    for (int choice = 0; choices[choice]; choice++)
        if (g_str_equal(value, choices[choice]))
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
static bool looks_like_ours(const char *name, const char *value) {
    g_autofree char *folded = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (strlen(parameters[i].name) > 3 ? is_within_one_slip(folded, parameters[i].name)
                                           : g_str_equal(folded, parameters[i].name))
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

static bool pass_on(const char *item, const SpryClientOptions *options, GString *http_path, GError **error) {
    g_autofree char *escaped = g_uri_escape_string(item, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?[]", false);
    g_auto(GStrv) pair = g_strsplit(escaped, "=", 2);
    if (options->transport != SPRY_TRANSPORT_HTTP)
        return pair[1] ? refuse_parameter(pair[0], "", error)
                       : spry_bad_option(error, "what follows the ? of the address is not NAME=VALUE&...");
    if (*item != '%' && looks_like_ours(pair[0], pair[1]))
        return refuse_parameter(
            pair[0], ", which looks like one of spry's (if it is the server's, percent-encode its first letter)",
            error);
    g_string_append_printf(http_path, "%c%s", strchr(http_path->str, '?') ? '&' : '?', escaped);
    return true;
}

/* Names are compared as they are written, so that a server can be sent one of spry's. */
static int find_parameter(const char *item) {
    size_t len = strcspn(item, "=");
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (strlen(parameters[i].name) == len && strncmp(item, parameters[i].name, len) == 0)
            return (int)i;
    return -1;
}

/* spry's own go first, since any of them may set the transport. */
bool spry_query_read(const char *query, SpryClientOptions *options, GStringChunk *strings, GString *http_path,
                     GError **error) {
    g_auto(GStrv) items = g_strsplit(query, "&", -1);
    for (char **item = items; *item; item++) {
        int index = find_parameter(*item);
        const char *mark = strchr(*item, '=');
        if (index >= 0 && !set_parameter((size_t)index, mark ? mark + 1 : NULL, options, strings, error))
            return false;
    }
    for (char **item = items; *item; item++)
        if (**item && find_parameter(*item) < 0 && !pass_on(*item, options, http_path, error))
            return false;
    return true;
}
