#include "server/admin.h"

#include "base/options.h"
#include "server/drain.h"
#include "server/resize.h"
#include "server/server.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <spry/metrics.h>
#include <stdio.h>

#define POOLS "/pools/"
#define BEARER "Bearer "

enum {
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    MAX_TOKEN_FILE = 4096, /* The token must fit in a request's headers. */
};

extern const char spry_admin_page[]; /* The build makes it from page.html. */

static void get_page(SpryWebRequest *request, SpryServer *server G_GNUC_UNUSED) {
    spry_web_reply(request, HTTP_OK, "text/html; charset=utf-8", spry_admin_page);
}

static void get_metrics(SpryWebRequest *request, SpryServer *server G_GNUC_UNUSED) {
    g_autofree char *text = spry_metrics_text();
    spry_web_reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

static void get_diagnosis(SpryWebRequest *request, SpryServer *server) {
    g_autofree char *text = NULL;
    spry_server_diagnose(server, &text);
    spry_web_say(request, HTTP_OK, "%s", text);
}

static void get_health(SpryWebRequest *request, SpryServer *server G_GNUC_UNUSED) {
    spry_web_say(request, HTTP_OK, "ok");
}

static void get_readiness(SpryWebRequest *request, SpryServer *server) {
    bool stopping = spry_drain_has_begun(server);
    spry_web_say(request, stopping ? HTTP_SERVUNAVAIL : HTTP_OK, stopping ? "draining" : "ready");
}

static const struct {
    const char *path;
    void (*get)(SpryWebRequest *request, SpryServer *server);
} routes[] = {
    { "/", get_page },          { "/metrics", get_metrics },  { "/diagnosis", get_diagnosis },
    { "/healthz", get_health }, { "/readyz", get_readiness },
};

static bool allows(SpryWebRequest *request, unsigned methods, const char *names) {
    if (evhttp_request_get_command(request) & methods)
        return true;
    spry_web_add_header(request, "Allow", names);
    spry_web_say(request, HTTP_BADMETHOD, "this path takes only %s", names);
    return false;
}

/* Digests have one length, so the time that comparing takes says nothing of the token. */
static bool has_token(SpryWebRequest *request, const char *token_digest) {
    const char *given = evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    if (!given || g_ascii_strncasecmp(given, BEARER, strlen(BEARER)) != 0)
        return false;
    given += strlen(BEARER);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, given + strspn(given, " "), -1);
    return CRYPTO_memcmp(digest, token_digest, strlen(digest)) == 0;
}

static void post_pool(SpryWebRequest *request, const SpryServer *server, const char *name) {
    if (!server->admin.token_digest) {
        spry_web_say(request, STATUS_FORBIDDEN, "resizing is off; start the server with --admin-token-file");
    } else if (!has_token(request, server->admin.token_digest)) {
        spry_web_add_header(request, "WWW-Authenticate", "Bearer");
        spry_web_say(request, STATUS_UNAUTHORIZED, "send the server's token as \"Authorization: Bearer TOKEN\"");
    } else {
        spry_resize_on_request(request, name);
    }
}

/* HAProxy's checks ask with OPTIONS unless they are told otherwise. */
static void route(SpryWebRequest *request, void *server) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (g_strcmp0(path, routes[i].path) != 0)
            continue;
        if (allows(request, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_OPTIONS, "GET, HEAD, OPTIONS"))
            routes[i].get(request, server);
        return;
    }
    if (!path || !g_str_has_prefix(path, POOLS))
        spry_web_say(request, HTTP_NOTFOUND, "no such path; try /, /metrics, /diagnosis, /healthz or /readyz");
    else if (allows(request, EVHTTP_REQ_POST, "POST"))
        post_pool(request, server, path + strlen(POOLS));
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

bool spry_admin_init(SpryAdmin *admin, const SpryServerOptions *settings, GError **error) {
    if (!settings->admin_host)
        return true;
    if (settings->admin_token_file && !read_token(admin, settings->admin_token_file, error))
        return false;
    admin->port = (uint16_t)settings->admin_port;
    admin->web = spry_web_new("thrift-admin", settings->admin_host, &admin->port, error);
    if (!admin->web) {
        g_prefix_error(error, "the admin endpoint: ");
        return false;
    }
    admin->address = spry_address_join(settings->admin_host, admin->port);
    return true;
}

void spry_admin_open(SpryServer *server) {
    if (server->admin.web)
        spry_web_open(server->admin.web, route, server);
}

void spry_admin_clear(SpryAdmin *admin) {
    spry_web_free(admin->web);
    g_free(admin->address);
    g_free(admin->token_digest);
    *admin = (SpryAdmin){ 0 };
}

uint16_t spry_server_admin_port(const SpryServer *server) {
    g_return_val_if_fail(server && server->started, 0);
    return server->admin.port;
}
