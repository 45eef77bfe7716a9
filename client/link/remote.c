#include "client/link/remote.h"

void spry_remote_init(SpryRemote *remote, SpryLinkContext *context, const SpryEndpoint *named, const char *host) {
    *remote = (SpryRemote){
        .context = context,
        .endpoint = { .host = g_strdup(host), .port = named->port },
        .name = g_strdup(named->port ? named->host : "localhost"),
    };
    remote->address = spry_str(spry_endpoint_text(&remote->endpoint));
    spry_http_origin_init(&remote->http, named, context);
}

void spry_remote_clear(SpryRemote *remote) {
    spry_endpoint_clear(&remote->endpoint);
    g_free((char *)remote->address.data);
    g_free(remote->name);
    SSL_SESSION_free(remote->tls_ticket);
    spry_http_origin_clear(&remote->http);
}
