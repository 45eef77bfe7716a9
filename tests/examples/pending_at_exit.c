/* Returns from main with calls pending. Each callback prints its result, and a tenth of them make one more call. */
#include "probe.h"

#include <spry/spry.h>
#include <stdio.h>

enum {
    CALLS = 100,
};

static void on_result(const GError *error, int32_t millis, void *client) {
    printf("%d\n", error ? -1 : millis);
    if (millis < CALLS && millis % 10 == 0)
        probe_later_async(client, NULL, CALLS + millis / 10, on_result, client, NULL);
}

int main(int argc, char **argv) {
    g_autoptr(SpryClient) client = argc == 2 ? spry_client_new(argv[1], NULL, NULL) : NULL;
    for (int32_t millis = 0; client && millis < CALLS; millis++)
        probe_later_async(client, NULL, millis, on_result, client, NULL);
    return !client;
}
