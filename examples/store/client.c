/* demo-client: calls demo-server, in both the blocking and the callback form. */
#include "store.h"

#include <pthread.h>
#include <spry/spry.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define COMMANDS                                                                                                       \
    "Commands:\n"                                                                                                      \
    "  put KEY VALUE  Store a value\n"                                                                                 \
    "  get KEY        Print a value\n"                                                                                 \
    "  fetch KEY...   Get all at once, and print each from its callback\n"                                             \
    "  sync COUNT     Make that many slow calls at once, and count how they end"

static atomic_uint served, rejected, failed;

static bool get(SpryClient *client, const char *key, GError **error) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr value;
    if (store_get(client, NULL, spry_str(key), arena, &value, error)) {
        puts(value.data);
        return true;
    }
    const NotFound *missing = store_get_catch_not_found(*error);
    if (missing)
        printf("NotFound: there is no key \"%s\"\n", missing->key.data);
    return false;
}

static void on_value(const GError *error, SpryStr value, void *key) {
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    printf("%s: %s (on %s)\n", (const char *)key, error ? error->message : value.data, thread);
    failed += error != NULL;
}

/* The shutdown waits for the calls in flight and for their callbacks. Returning from main would, too. */
static bool fetch(SpryClient *client, char **keys, GError **error) {
    for (; *keys; keys++)
        if (!store_get_async(client, NULL, spry_str(*keys), on_value, *keys, error))
            return false;
    return spry_shutdown(SPRY_UNLIMITED, error);
}

static void on_synced(const GError *error, int32_t keys G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    if (!error)
        served++;
    else if (g_error_matches(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED))
        rejected++;
    else if (failed++ == 0)
        fprintf(stderr, "demo-client: %s\n", error->message);
}

static bool sync_many(SpryClient *client, const char *count, GError **error) {
    guint64 left;
    if (!g_ascii_string_to_unsigned(count, 10, 1, 10000, &left, error))
        return false;
    for (; left; left--)
        if (!store_sync_async(client, NULL, on_synced, NULL, error))
            return false;
    bool finished = spry_shutdown(SPRY_UNLIMITED, error);
    printf("%u served, %u rejected, %u failed\n", served, rejected, failed);
    return finished;
}

static bool run(const char *address, int count, char **words, GError **error) {
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, error);
    if (!client)
        return false;
    if (count == 3 && g_str_equal(words[0], "put"))
        return store_put(client, NULL, spry_str(words[1]), spry_str(words[2]), error);
    if (count == 2 && g_str_equal(words[0], "get"))
        return get(client, words[1], error);
    if (count >= 2 && g_str_equal(words[0], "fetch"))
        return fetch(client, words + 1, error);
    if (count == 2 && g_str_equal(words[0], "sync"))
        return sync_many(client, words[1], error);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "expected put, get, fetch or sync; see --help");
    return false;
}

int main(int argc, char **argv) {
    g_autofree char *address = NULL;
    const GOptionEntry entries[] = {
        { "address", 0, 0, G_OPTION_ARG_STRING, &address, "Where the server is (127.0.0.1:9090)", "HOST:PORT" },
        { 0 },
    };
    g_autoptr(GOptionContext) flags = g_option_context_new("COMMAND - call demo-server");
    g_option_context_set_summary(flags, COMMANDS);
    g_option_context_set_strict_posix(flags, true);
    g_option_context_add_main_entries(flags, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error)
        && run(address ? address : "127.0.0.1:9090", argc - 1, argv + 1, &error))
        return failed ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!g_error_matches(error, SPRY_ERROR, SPRY_ERROR_THROWN))
        fprintf(stderr, "demo-client: %s\n", error->message);
    return EXIT_FAILURE;
}
