#include "tests/interop/peer.h"
#include "idle.h"

#include <stdio.h>
#include <stdlib.h>

const char *peer_service_name = "Matrix";
GError *peer_error;
static GSList *servers;
static char *returned_trace_id;

void must(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "%s: %s\n", g_get_prgname(), peer_error ? peer_error->message : "a step failed with no error");
    _Exit(EXIT_FAILURE);
}

int choose(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (g_strcmp0(name, names[i]) == 0)
            return i;
    g_error("\"%s\" is not a choice that this peer has", name);
}

static bool return_trace_id(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    SpryStr id = spry_headers_get(spry_call_headers(call), "trace-id");
    return !id.data || spry_call_set_header(call, "trace-id", id, error);
}

void peer_serve(const Job *job, SpryService *service) {
    /* Few threads, which are slow to start under the sanitizers. */
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.workers = 4, .on_ready = spry_server_print_ready);
    if (g_str_equal(job->link, "unix"))
        options.unix_path = job->place;
    else
        options.port = SPRY_NONE;
    if (g_str_equal(job->link, "tls")) {
        options.tls_cert = "../server.pem";
        options.tls_key = "../server.key";
        options.tls_client_ca = "../ca.pem";
    }
    SpryServer *server = spry_server_new(&options, &peer_error);
    must(server && spry_server_intercept(server, &SPRY_SERVER_INTERCEPTOR(.before = return_trace_id), &peer_error));
    if (job->multiplexed) /* The first service gets the bare names. */
        must(spry_server_add(server, idle_service_new(&(IdleHandlers){ 0 }, NULL), &peer_error));
    must(spry_server_add(server, service, &peer_error) && spry_server_start(server, &peer_error));
    servers = g_slist_prepend(servers, server);
}

SpryClient *peer_client_new(const Job *job) {
    static const char *const starts[] = { "127.0.0.1:", "thrift+tls://127.0.0.1:", "unix:" };
    g_auto(GStrv) transport = g_strsplit(job->transport, "-", 2); /* As in "framed-zlib". */
    g_autofree char *address =
        g_strconcat(starts[CHOOSE(job->link, "tcp", "tls", "unix")], job->place, "?protocol=", job->protocol,
                    "&transport=", transport[0], transport[1] ? "&zlib=true" : "",
                    g_str_equal(job->link, "tls") ? "&ca=../ca.pem&cert=../client.pem&key=../client.key" : "",
                    job->multiplexed ? "&service=" : NULL, peer_service_name, NULL);
    SpryClient *client = spry_client_new(address, NULL, &peer_error);
    must(client);
    return client;
}

static void keep_trace_id(SpryHeaders headers, void *data G_GNUC_UNUSED) {
    g_free(returned_trace_id);
    returned_trace_id = g_strdup(spry_headers_get(headers, "trace-id").data);
}

SpryCallOptions peer_ping_options(const Job *job) {
    static const SpryHeaderField field = { { "trace-id", 8 }, { "4bf9 2f35", 9 } };
    static const SpryHeaders headers = { &field, 1 };
    bool is_header = g_str_has_prefix(job->transport, "header");
    return SPRY_CALL_OPTIONS(.headers = is_header ? &headers : NULL, .on_headers = keep_trace_id);
}

void peer_print_ping(void) {
    printf("ping %s\n\n", returned_trace_id ? returned_trace_id : "ok");
    g_clear_pointer(&returned_trace_id, g_free);
}

int main(int argc, char **argv) {
    g_set_prgname(argv[0]);
    g_autofree char *sample = NULL;
    size_t size = 0;
    must(argc == 2 && g_file_get_contents("../sample", &sample, &size, &peer_error));
    peer_begin((SpryBytes){ (const uint8_t *)sample, size });

    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 5);
        must(g_strv_length(words) == 5);
        peer_work(argv[1], &(Job){ words[0], words[1], words[2], words[4], g_str_equal(words[3], "multiplexed") });
        fflush(stdout);
    }
    for (GSList *server = servers; server; server = server->next)
        spry_server_free(server->data);
    g_slist_free(servers);
    peer_end();
    return EXIT_SUCCESS;
}
