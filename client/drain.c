#include "client/drain.h"

#include "client/client.h"
#include "client/metrics.h"
#include "client/threads.h"
#include "pool/shutdown.h"

enum {
    FOLLOW_UP_MS = 2000, /* How long callbacks may go on making calls. A chain of them could be endless. */
    LAST_CALLBACKS_MS = 1000,
    POLL_US = 2000, /* The hooks poll, so that calls need no lock to be counted. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue clients; /* Guarded by `lock`. */

static atomic_bool refusing;
static atomic_uint unfinished; /* Calls in flight, and those whose callbacks have yet to return. */
static _Thread_local bool in_callback;

bool spry_calls_enter(bool blocking) {
    unfinished++;
    if (!refusing || (blocking && in_callback))
        return true;
    spry_calls_leave();
    return false;
}

void spry_calls_leave(void) {
    unfinished--;
}

void spry_calls_set_in_callback(bool is_in) {
    in_callback = is_in;
}

static void excuse_own_callback(bool entering) {
    if (in_callback)
        atomic_fetch_add(&unfinished, entering ? -1U : 1U);
}

/* Returns how many calls are left. */
static unsigned await_calls(SpryTime deadline) {
    unsigned left;
    while ((left = unfinished) && spry_now() < deadline)
        g_usleep(POLL_US);
    return left;
}

static void cancel_all(void) {
    pthread_mutex_lock(&lock);
    for (GList *place = clients.head; place; place = place->next)
        spry_loop_call(((SpryClient *)place->data)->loop, spry_client_cancel, place->data);
    pthread_mutex_unlock(&lock);
}

/* Calls are cancelled a little before the time is up, so that their callbacks still get to hear of it. */
static bool finish_calls(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error) {
    SpryTime now = spry_now(), deadline = spry_after(now, timeout_ms);
    SpryTime cancel_at = deadline - MIN(timeout_ms / 4, LAST_CALLBACKS_MS) * SPRY_MS;
    await_calls(MIN(spry_after(now, FOLLOW_UP_MS), cancel_at));
    refusing = true;
    unsigned left = await_calls(cancel_at);
    if (!left)
        return true;

    cancel_all();
    await_calls(deadline);
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "%u client %s not finish in time", left,
                left == 1 ? "call did" : "calls did");
    return false;
}

static bool finish_callbacks(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error) {
    SpryPool *pool = spry_callback_pool_if_started();
    if (pool) {
        spry_pool_shutdown(pool);
        spry_pool_wait(pool, timeout_ms);
    }
    if (!unfinished)
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "client callbacks are still running");
    return false;
}

static void report_all(SpryCollector *collector G_GNUC_UNUSED, SpryMetrics *metrics) {
    pthread_mutex_lock(&lock);
    for (GList *place = clients.head; place; place = place->next)
        spry_client_report(place->data, metrics);
    pthread_mutex_unlock(&lock);
}

static void add_hooks(void) {
    static SpryCollector collector = { .collect = report_all };
    spry_collector_add(&collector);
    static SpryShutdownListener listener = { .notify = excuse_own_callback };
    spry_shutdown_listen(&listener);
    if (!spry_shutdown_add(SPRY_STAGE_CLIENTS, finish_calls, NULL, NULL))
        refusing = true;
    spry_shutdown_add(SPRY_STAGE_CALLBACKS, finish_callbacks, NULL, NULL);
}

void spry_clients_add(SpryClient *client) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_hooks);
    pthread_mutex_lock(&lock);
    g_queue_push_tail_link(&clients, &client->place);
    pthread_mutex_unlock(&lock);
}

void spry_clients_remove(SpryClient *client) {
    pthread_mutex_lock(&lock);
    g_queue_unlink(&clients, &client->place);
    spry_client_stop_reporting(client);
    pthread_mutex_unlock(&lock);
}
