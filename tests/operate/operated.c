/* A server with settings, a metric and a readiness check of its own, as the manual shows them. */
#include "probe.h"

#include <errno.h>
#include <spry/spry.h>
#include <stdio.h>
#include <unistd.h>

static void ping(SpryCall *call) {
    SpryMetric *lookups = spry_call_data(call);
    spry_metric_add(lookups, 1, "users", "hit", NULL);
    probe_ping_reply(call);
}

static bool can_write(void *folder, GError **error) {
    if (access(folder, W_OK) == 0)
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "%s", g_strerror(errno));
    return false;
}

static bool serve(const SpryServerOptions *options, char *folder, GError **error) {
    g_autoptr(SpryMetric) lookups = spry_metric_new(
        &SPRY_METRIC_OPTIONS(.name = "store_lookups_total", .help = "Keys looked up.", .labels = "table,result"),
        error);
    g_autoptr(SpryServer) server = lookups ? spry_server_new(options, error) : NULL;
    if (!server || !spry_server_add(server, probe_service_new(&(ProbeHandlers){ .ping = ping }, lookups), error))
        return false;
    if (folder) {
        const SpryReadinessCheck disk = SPRY_READINESS_CHECK(.name = "disk", .check = can_write, .data = folder);
        if (!spry_server_add_check(server, &disk, error))
            return false;
    }
    return spry_server_run(server, error);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    g_autoptr(GError) error = NULL;
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .queue = 500);
    g_autofree char *folder = NULL, *database = NULL;
    int shards = 4;
    const GOptionEntry entries[] = {
        { "folder", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Where the data is", "PATH" },
        { "database", 0, 0, G_OPTION_ARG_STRING, &database, "The database to use", "URL" },
        { "shards", 0, 0, G_OPTION_ARG_INT, &shards, "How many shards to keep (4)", "N" },
        { 0 },
    };
    if (spry_server_configure(&options, "STORE", entries, argv, &error) && serve(&options, folder, &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
