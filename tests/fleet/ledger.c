/* fleet-ledger FILE [ADDRESS]: a server, or with an address a client that keeps 16 calls in flight until its input
 * ends, or makes one burst and returns from `main`. Each appends a line to FILE for each call, so that what ran can be
 * counted at both ends, even after a kill. */
#include "ledger.h"

#include <fcntl.h>
#include <pthread.h>
#include <spry/spry.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CALLERS = 16,
};

static int file;
static atomic_llong last_id;
static atomic_bool stopping;
static char *only; /* The methods to call in turn, with commas between them. Default: record and look. */
static int burst, hedge_after_ms;
static _Thread_local long long own_id;

static void work(int64_t id) {
    dprintf(file, "%lld\n", (long long)id);
    g_usleep(3000);
}

static void record(SpryCall *call, int64_t id) {
    work(id);
    ledger_record_reply(call);
}

static void look(SpryCall *call, int64_t id) {
    work(id);
    ledger_look_reply(call);
}

static void post(SpryCall *call G_GNUC_UNUSED, int64_t id) {
    work(id);
}

static bool serve(const SpryServerOptions *options, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    return server && spry_server_add(server, ledger_service_new(&(LedgerHandlers){ record, look, post }, NULL), error)
           && spry_server_run(server, error);
}

static void write_down(SpryRequest *request, const GError *error, void *data G_GNUC_UNUSED) {
    const char *server = spry_request_server(request);
    dprintf(file, "%lld %s %u %s %s\n", own_id, spry_request_method(request), spry_request_attempts(request),
            server ? server : "-", error ? error->message : "ok");
}

static char method_of(long long id) {
    g_auto(GStrv) names = g_strsplit(only ? only : "look,record", ",", -1);
    return names[id % g_strv_length(names)][0];
}

static void *keep_calling(void *client) {
    while (!stopping) {
        own_id = ++last_id;
        char method = method_of(own_id);
        (method == 'r' ? ledger_record : method == 'l' ? ledger_look : ledger_post)(client, NULL, own_id, NULL);
        if (method == 'p')
            g_usleep(1000);
    }
    return NULL;
}

static void write_outcome(const GError *error, void *id) {
    dprintf(file, "%d burst 1 - %s\n", GPOINTER_TO_INT(id), error ? error->message : "ok");
}

static bool call_at_once(SpryClient *client, GError **error) {
    for (int id = 1; id <= burst; id++)
        if (!(method_of(id) == 'p' ? ledger_post_async : ledger_record_async)(client, NULL, id, write_outcome,
                                                                              GINT_TO_POINTER(id), error))
            return false;
    return true;
}

static bool call(const char *address, uint32_t timeout_ms, GError **error) {
    SpryClientOptions options =
        SPRY_CLIENT_OPTIONS(.timeout_ms = timeout_ms, .hedge_after_ms = (uint32_t)hedge_after_ms);
    g_autoptr(SpryClient) client = spry_client_new(address, &options, error);
    if (client && burst)
        return call_at_once(client, error);
    if (!client || !spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.after = write_down), error))
        return false;
    pthread_t callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        pthread_create(&callers[i], NULL, keep_calling, client);
    while (getchar() != EOF)
        continue;
    stopping = true;
    for (size_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    return true;
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .workers = CALLERS);
    int timeout_ms = 0;
    g_autoptr(GOptionContext) flags = g_option_context_new("FILE [ADDRESS]");
    const GOptionEntry entries[] = {
        { "timeout-ms", 0, 0, G_OPTION_ARG_INT, &timeout_ms, NULL, NULL },
        { "hedge-after-ms", 0, 0, G_OPTION_ARG_INT, &hedge_after_ms, NULL, NULL },
        { "only", 0, 0, G_OPTION_ARG_STRING, &only, NULL, NULL },
        { "burst", 0, 0, G_OPTION_ARG_INT, &burst, NULL, NULL },
        { 0 },
    };
    g_option_context_add_main_entries(flags, entries, NULL);
    g_option_context_add_group(flags, spry_server_option_group(&options));

    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error) && argc >= 2) {
        file = open(argv[1], O_WRONLY | O_APPEND | O_CREAT, 0600);
        if (argc == 2 ? serve(&options, &error) : call(argv[2], (uint32_t)timeout_ms, &error))
            return 0;
    }
    g_printerr("%s\n", error ? error->message : "name a file");
    return 1;
}
