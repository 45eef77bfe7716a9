#include "client/process/lookup.h"

#include "client/process/threads.h"
#include "net/socket/socket.h"
#include "pool/pool.h"

struct SpryLookup {
    SpryLookupDone done; /* The loop's. NULL once cancelled. */
    void *data;
    SpryLoop *loop;
    char *host;
    uint16_t port;
    SpryTask task; /* Has the rest until it posts `back`. */
    SpryJob back;
    GArray *addresses;
    GError *error;
};

static void on_back(SpryJob *job) {
    SpryLookup *lookup = SPRY_CONTAINER_OF(job, SpryLookup, back);
    if (lookup->done)
        lookup->done(lookup->data, lookup->addresses,
                     lookup->error ? lookup->error->message : "no thread is free to look the name up");
    g_clear_pointer(&lookup->addresses, g_array_unref);
    g_clear_error(&lookup->error);
    g_free(lookup->host);
    g_free(lookup);
}

static void look_up(SpryTask *task) {
    SpryLookup *lookup = SPRY_CONTAINER_OF(task, SpryLookup, task);
    lookup->addresses = spry_resolve(lookup->host, lookup->port, &lookup->error);
    spry_loop_post(lookup->loop, &lookup->back);
}

SpryLookup *spry_lookup_start(SpryLoop *loop, const char *host, uint16_t port, SpryLookupDone done, void *data) {
    SpryLookup *lookup = g_new(SpryLookup, 1);
    *lookup = (SpryLookup){
        .done = done,
        .data = data,
        .loop = loop,
        .host = g_strdup(host),
        .port = port,
        .task.run = look_up,
        .back.run = on_back,
    };
    if (!spry_needs_lookup(host)) /* It must not wait behind a lookup that blocks. */
        look_up(&lookup->task);
    else if (spry_pool_offer(spry_resolver_pool(), &(SpryTask *){ &lookup->task }) != SPRY_OK)
        spry_loop_post(loop, &lookup->back);
    return lookup;
}

void spry_lookup_cancel(SpryLookup *lookup) {
    if (lookup)
        lookup->done = NULL;
}
