#include "server/admin.h"

#include "base/options.h"
#include "server/server.h"

static void get_health(SpryWebRequest *request, SpryServer *server G_GNUC_UNUSED) {
    spry_web_say(request, HTTP_OK, "ok");
}

static void get_readiness(SpryWebRequest *request, SpryServer *server) {
    pthread_mutex_lock(&server->drain.lock);
    bool stopping = server->drain.stopping;
    pthread_mutex_unlock(&server->drain.lock);
    spry_web_say(request, stopping ? HTTP_SERVUNAVAIL : HTTP_OK, stopping ? "draining" : "ready");
}

static const struct {
    const char *path;
    void (*get)(SpryWebRequest *request, SpryServer *server);
} routes[] = {
    { "/healthz", get_health },
    { "/readyz", get_readiness },
};

static bool allows(SpryWebRequest *request, unsigned methods, const char *names) {
    if (evhttp_request_get_command(request) & methods)
        return true;
    spry_web_add_header(request, "Allow", names);
    spry_web_say(request, HTTP_BADMETHOD, "this path takes only %s", names);
    return false;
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
    spry_web_say(request, HTTP_NOTFOUND, "no such path; try /, /metrics, /healthz or /readyz");
}

static bool read_token(SpryAdmin *admin, const char *path, GError **error) {
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    size_t len;
    if (!g_file_get_contents(path, &text, &len, &failure))
        return spry_bad_option(error, "cannot read the admin token: %s", failure->message);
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
