#include "server/admin/admin.h"

#include "base/options.h"
#include "net/socket/listen.h"
#include "server/admin/calls.h"
#include "server/admin/resize.h"
#include "server/config/report.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <spry/metrics.h>
#include <stdio.h>

#define POOLS "/pools/"
#define BEARER "Bearer "

enum {
    BACKLOG = 128,
    MAX_TOKEN_FILE = 4096, /* The token must fit in a request's headers. */
};

extern const char spry_admin_page[]; /* The build makes it from page.html. */

static void get_page(SpryWebRequest *request, const SpryAdmin *admin G_GNUC_UNUSED) {
    spry_web_reply(request, HTTP_STATUS_OK, "text/html; charset=utf-8", spry_admin_page);
}

static void get_metrics(SpryWebRequest *request, const SpryAdmin *admin G_GNUC_UNUSED) {
    spry_web_reply_with_scrape(request, "text/plain; version=0.0.4; charset=utf-8");
}

static void get_diagnosis(SpryWebRequest *request, const SpryAdmin *admin) {
    g_autofree char *text = NULL;
    spry_server_diagnose(admin->config->server, &text);
    spry_web_say(request, HTTP_STATUS_OK, "%s", text);
}

static void get_calls(SpryWebRequest *request, const SpryAdmin *admin) {
    g_autofree char *text = spry_calls_table(admin->config->server);
    spry_web_reply(request, HTTP_STATUS_OK, SPRY_PLAIN_TEXT, text);
}

static void get_health(SpryWebRequest *request, const SpryAdmin *admin G_GNUC_UNUSED) {
    spry_web_say(request, HTTP_STATUS_OK, "ok");
}

static void get_readiness(SpryWebRequest *request, const SpryAdmin *admin) {
    g_autoptr(GString) why = g_string_new(NULL);
    if (spry_server_diagnose(admin->config->server, NULL) == SPRY_CONDITION_DRAINING)
        g_string_append(why, "draining");
    else
        spry_readiness_explain(admin->readiness, why);
    spry_web_say(request, why->len ? HTTP_STATUS_SERVICE_UNAVAILABLE : HTTP_STATUS_OK, "%s",
                 why->len ? why->str : "ready");
}

static void get_settings(SpryWebRequest *request, const SpryAdmin *admin) {
    g_autofree char *text = spry_settings_report(admin->config);
    spry_web_reply(request, HTTP_STATUS_OK, SPRY_PLAIN_TEXT, text);
}

static const struct {
    const char *path;
    void (*get)(SpryWebRequest *request, const SpryAdmin *admin);
} routes[] = {
    { "/", get_page },          { "/metrics", get_metrics },  { "/diagnosis", get_diagnosis },
    { "/healthz", get_health }, { "/readyz", get_readiness }, { "/settings", get_settings },
    { "/calls", get_calls },
};

static bool allows(SpryWebRequest *request, const char *methods) {
    g_auto(GStrv) names = g_strsplit(methods, ", ", -1);
    if (g_strv_contains((const char *const *)names, request->method))
        return true;
    g_autofree char *line = g_strdup_printf("Allow: %s\r\n", methods);
    request->envelope.http_lines = line;
    spry_web_say(request, HTTP_STATUS_METHOD_NOT_ALLOWED, "this path takes only %s", methods);
    return false;
}

/* Digests have one length, so the time that comparing takes says nothing of the token. */
static bool has_token(SpryWebRequest *request, const char *token_digest) {
    SpryStr header = spry_headers_get(request->headers, "Authorization");
    g_autofree char *value = g_strndup(header.data, header.len);
    const char *given = value;
    if (!given || g_ascii_strncasecmp(given, BEARER, strlen(BEARER)) != 0)
        return false;
    given += strlen(BEARER);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, given + strspn(given, " "), -1);
    return CRYPTO_memcmp(digest, token_digest, strlen(digest)) == 0;
}

static void post_pool(SpryWebRequest *request, const SpryAdmin *admin, const char *name) {
    if (!admin->token_digest) {
        spry_web_say(request, HTTP_STATUS_FORBIDDEN, "resizing is off; start the server with --admin-token-file");
    } else if (!has_token(request, admin->token_digest)) {
        request->envelope.http_lines = "WWW-Authenticate: Bearer\r\n";
        spry_web_say(request, HTTP_STATUS_UNAUTHORIZED, "send the server's token as \"Authorization: Bearer TOKEN\"");
    } else {
        spry_resize_on_request(request, name);
    }
}

/* HAProxy's checks ask with OPTIONS unless they are told otherwise. */
static void route(SpryWebRequest *request, void *data) {
    const SpryAdmin *admin = data;
    const char *path = request->path, *cors_lines;
    const char *forbidden =
        spry_browser_rules_check(&admin->config->browser_rules, request->headers, request->is_loopback, &cors_lines);
    if (forbidden) {
        spry_web_say(request, HTTP_STATUS_FORBIDDEN, "%s", forbidden);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (strcmp(path, routes[i].path) != 0)
            continue;
        if (allows(request, "GET, HEAD, OPTIONS"))
            routes[i].get(request, admin);
        return;
    }
    if (!g_str_has_prefix(path, POOLS))
        spry_web_say(request, HTTP_STATUS_NOT_FOUND,
                     "no such path; try /, /metrics, /diagnosis, /calls, /settings, /healthz or /readyz");
    else if (allows(request, "POST"))
        post_pool(request, admin, path + strlen(POOLS));
}

static bool read_token(SpryAdmin *admin, const char *path, GError **error) {
    char text[MAX_TOKEN_FILE + 2] = "";
    FILE *file = fopen(path, "rbe");
    size_t len = file ? fread(text, 1, MAX_TOKEN_FILE + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return spry_bad_option(error, "cannot read the admin token file %s: %s", path, g_strerror(cause));
    if (len > MAX_TOKEN_FILE)
        return spry_bad_option(error, "the admin token file %s is over %d bytes", path, MAX_TOKEN_FILE);
    bool is_text = g_utf8_validate_len(text, len, NULL);
    const char *token = g_strstrip(text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0));
    if (!is_text || !*token || strpbrk(token, "\r\n"))
        return spry_bad_option(error, "the admin token file %s must hold one line of UTF-8 text", path);
    admin->token_digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return true;
}

static bool find_listeners(SpryAdmin *admin, const SpryServerOptions *settings, GArray *fds, GError **error) {
    if (!spry_listen_inherited(SPRY_ADMIN_SOCKET, fds, error))
        return false;
    if (fds->len) {
        admin->address = spry_listener_name(g_array_index(fds, int, 0), &admin->port);
        return true;
    }
    admin->port = (uint16_t)settings->admin_port;
    if (!spry_listen(settings->admin_host, &admin->port, BACKLOG, fds, error))
        return false;
    admin->address = spry_address_join(settings->admin_host, admin->port);
    return true;
}

static bool blame_endpoint(GError **error) {
    g_prefix_error(error, "the admin endpoint: ");
    return false;
}

bool spry_admin_bind(SpryAdmin *admin, const SpryServerOptions *settings, GError **error) {
    if (!settings->admin_host)
        return true;
    if (settings->admin_token_file && !read_token(admin, settings->admin_token_file, error))
        return false;
    admin->sockets = g_array_new(false, false, sizeof(int));
    return find_listeners(admin, settings, admin->sockets, error) || blame_endpoint(error);
}

bool spry_admin_start(SpryAdmin *admin, SpryReadiness *readiness, GError **error) {
    if (!admin->sockets)
        return true;
    admin->readiness = readiness;
    if (spry_readiness_prepare(readiness, error))
        admin->web = spry_web_new("thrift-admin", admin->sockets, spry_metrics_text, error);
    return admin->web || blame_endpoint(error);
}

void spry_admin_open(SpryAdmin *admin, const SpryServerConfig *config) {
    admin->config = config;
    if (!admin->web)
        return;
    spry_readiness_open(admin->readiness);
    spry_web_open(admin->web, route, admin);
}

void spry_admin_close(SpryAdmin *admin) {
    spry_web_free(g_steal_pointer(&admin->web));
    if (admin->readiness)
        spry_readiness_stop(admin->readiness);
}

void spry_admin_clear(SpryAdmin *admin) {
    spry_admin_close(admin);
    if (admin->sockets)
        spry_close_all(admin->sockets);
    g_clear_pointer(&admin->sockets, g_array_unref);
    g_free(admin->address);
    g_free(admin->token_digest);
    *admin = (SpryAdmin){ 0 };
}
