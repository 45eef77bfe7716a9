/* glib-daemon: collects lines, and writes them to its standard output in batches. Everything here runs in the main
 * loop, so nothing is locked. */
#include "journal.h"

#include <glib-unix.h>
#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH_MS = 10,
    GRACE_MS = 10 * 1000,
};

typedef struct {
    SpryCall *call;
    SpryStr line; /* It lives as long as the call. */
    bool is_oneway;
} Entry;

typedef struct {
    GMainLoop *loop;
    SpryServer *server;
    GArray *batch; /* Of Entry. */
    int64_t lines;
    int status;
} Daemon;

static gboolean write_batch(void *data) {
    Daemon *daemon = data;
    const Entry *entries = (const void *)daemon->batch->data;
    for (guint i = 0; i < daemon->batch->len; i++) {
        g_autoptr(GString) line = g_string_new(entries[i].line.data);
        g_string_replace(line, "\n", "\n\t", 0); /* No caller can make one entry look like two. */
        puts(line->str);
    }
    bool is_written = fflush(stdout) == 0 && !ferror(stdout);
    for (guint i = 0; i < daemon->batch->len; i++) {
        daemon->lines++;
        if (!is_written)
            spry_call_fail(entries[i].call, "the journal cannot be written");
        else if (entries[i].is_oneway)
            spry_call_end(entries[i].call);
        else
            journal_append_reply(entries[i].call, daemon->lines);
    }
    g_array_set_size(daemon->batch, 0);
    return G_SOURCE_REMOVE;
}

static void add_to_batch(Entry entry) {
    Daemon *daemon = spry_call_data(entry.call);
    if (daemon->batch->len == 0)
        g_timeout_add(BATCH_MS, write_batch, daemon);
    g_array_append_val(daemon->batch, entry);
}

static void append(SpryCall *call, SpryStr line) {
    add_to_batch((Entry){ call, line, .is_oneway = false });
}

static void post(SpryCall *call, SpryStr line) {
    spry_call_defer(call);
    add_to_batch((Entry){ call, line, .is_oneway = true });
}

static void on_stopped(const GError *error, void *data) {
    Daemon *daemon = data;
    if (error)
        g_printerr("glib-daemon: %s\n", error->message);
    daemon->status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    g_main_loop_quit(daemon->loop);
}

static gboolean on_signal(void *data) {
    Daemon *daemon = data;
    spry_server_stop_async(daemon->server, GRACE_MS, on_stopped, daemon);
    return G_SOURCE_REMOVE;
}

static bool serve(Daemon *daemon, const SpryServerOptions *options, GError **error) {
    g_autoptr(SpryPool) pool =
        spry_pool_new(&SPRY_POOL_OPTIONS(.name = "main-loop", .context = g_main_context_default()), error);
    g_autoptr(SpryServer) server = daemon->server = pool ? spry_server_new(options, error) : NULL;
    if (!server)
        return false;

    SpryService *service = journal_service_new(&(JournalHandlers){ .append = append, .post = post }, daemon);
    spry_service_set_pool(service, NULL, pool, NULL);
    spry_service_set_ordered(service);
    g_unix_signal_add(SIGTERM, on_signal, daemon);
    g_unix_signal_add(SIGINT, on_signal, daemon);
    if (!spry_server_add(server, service, error) || !spry_server_start(server, error))
        return false;
    g_main_loop_run(daemon->loop);
    return true;
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .reflection = true);
    g_autoptr(GOptionContext) flags = g_option_context_new("- collect lines on the standard output");
    g_option_context_set_main_group(flags, spry_server_option_group(&options));

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(Entry));
    Daemon daemon = { .loop = loop, .batch = batch };
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error) && serve(&daemon, &options, &error))
        return daemon.status;
    g_printerr("glib-daemon: %s\n", error->message);
    return EXIT_FAILURE;
}
