#include "server/drain/drain.h"

#include "pool/shutdown.h"
#include "server/connection/deadlines.h"
#include "server/server.h"

/* How long after the deadline the loops get to close their connections and count what they left. */
#define LAST_WORDS (250 * SPRY_MS)
#define HANDLER_POLL (5 * SPRY_MS)
#define IDLE_THREADS_END_MS 5000

/* With the lock held. */
static void stop_by(SpryServer *server, SpryTime deadline) {
    SpryDrain *drain = &server->drain;
    if (drain->stopping && deadline >= drain->deadline)
        return;
    if (!drain->stopping)
        drain->close_at = spry_after(spry_now(), server->settings.drain_delay_ms);
    drain->stopping = true;
    drain->deadline = deadline;
    drain->close_at = MIN(drain->close_at, deadline);
    if (server->started)
        spry_acceptor_follow_drain(&server->acceptor);
    pthread_cond_broadcast(&drain->changed);
}

/* With the lock held. The grace begins when the listeners close. */
static SpryTime deadline_after(SpryServer *server, uint32_t grace_ms) {
    SpryTime now = spry_now();
    SpryTime close_at =
        server->drain.stopping ? server->drain.close_at : spry_after(now, server->settings.drain_delay_ms);
    return spry_after(MAX(now, close_at), grace_ms);
}

void spry_server_stop(SpryServer *server, uint32_t grace_ms) {
    g_return_if_fail(server);
    pthread_mutex_lock(&server->drain.lock);
    stop_by(server, deadline_after(server, grace_ms));
    pthread_mutex_unlock(&server->drain.lock);
}

bool spry_drain_has_begun(SpryServer *server) {
    return server->drain.stopping;
}

/* With the lock held. A loop that is waiting here itself cannot drain, and counts only if `with_own` is set. */
static unsigned undrained_shards(const SpryServer *server, bool with_own) {
    unsigned count = 0;
    for (uint32_t i = 0; i < server->settings.io_threads; i++)
        count += !server->shards[i].drained && (with_own || server->shards[i].loop != spry_loop_current());
    return count;
}

static void describe(GString *text, unsigned count, const char *singular, const char *plural) {
    if (count)
        g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count, count == 1 ? singular : plural);
}

static void excuse_own_call(bool entering) {
    SpryCall *own = spry_call_current();
    if (!entering || !own)
        return;
    own->state |= SPRY_CALL_EXCUSED;
    if (!spry_loop_current())
        spry_loop_call(own->loop, spry_excuse_call, own);
}

static void listen_to_shutdown(void) {
    static SpryShutdownListener listener = { .notify = excuse_own_call };
    spry_shutdown_listen(&listener);
}

static bool wait_for_connections(SpryServer *server, GError **error) {
    const SpryCall *own = spry_call_current();
    excuse_own_call(own && own->server == server);

    SpryDrain *drain = &server->drain;
    pthread_mutex_lock(&drain->lock);
    while (undrained_shards(server, false)) {
        SpryTime until = MIN(drain->deadline, SPRY_NEVER - LAST_WORDS) + LAST_WORDS;
        if (!spry_cond_wait_until(&drain->changed, &drain->lock, until))
            break;
    }
    g_autoptr(GString) left = g_string_new(NULL);
    describe(left, drain->abandoned_calls, "unanswered call", "unanswered calls");
    describe(left, drain->abandoned_connections, "connection with unsent replies", "connections with unsent replies");
    describe(left, undrained_shards(server, true), "IO loop stuck in a handler", "IO loops stuck in handlers");
    pthread_mutex_unlock(&drain->lock);

    if (left->len)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "the server on %s abandoned %s", server->address,
                    left->str);
    return left->len == 0;
}

void spry_drain_remember(SpryCall *call) {
    SpryDrain *drain = &call->server->drain;
    pthread_mutex_lock(&drain->lock);
    g_queue_push_head(&drain->detached, call);
    call->detached = drain->detached.head;
    pthread_mutex_unlock(&drain->lock);
}

void spry_drain_forget(SpryCall *call) {
    SpryDrain *drain = &call->server->drain;
    pthread_mutex_lock(&drain->lock);
    g_queue_delete_link(&drain->detached, call->detached);
    pthread_mutex_unlock(&drain->lock);
}

/* With the lock held, as for the next. No detached call is in a queue, so one that has not started is about to. */
static bool has_running_handlers(const SpryDrain *drain) {
    for (const GList *link = drain->detached.head; link; link = link->next)
        if (!(((SpryCall *)link->data)->state & (SPRY_CALL_RETURNED | SPRY_CALL_EXCUSED)))
            return true;
    return false;
}

static bool has_unfinished_calls(const SpryDrain *drain) {
    for (const GList *link = drain->detached.head; link; link = link->next)
        if ((((SpryCall *)link->data)->state & SPRY_CALL_FINISHED) != SPRY_CALL_FINISHED)
            return true;
    return false;
}

/* Workers may still be in handlers whose calls timed out. A user's pool has other work too, so this watches the calls
 * and not the pools. It polls, so that a handler's return needs no lock. */
static bool wait_for_workers(SpryServer *server, GError **error) {
    SpryDrain *drain = &server->drain;
    bool running;
    pthread_mutex_lock(&drain->lock);
    while ((running = has_running_handlers(drain)) && spry_now() < drain->deadline)
        spry_cond_wait_until(&drain->changed, &drain->lock, spry_now() + HANDLER_POLL);
    pthread_mutex_unlock(&drain->lock);

    for (guint i = 0; i < server->pools->len; i++) {
        spry_pool_shutdown(server->pools->pdata[i]);
        spry_pool_wait(server->pools->pdata[i], running ? 0 : IDLE_THREADS_END_MS);
    }
    if (running)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "the server on %s left handlers running", server->address);
    return !running;
}

bool spry_server_wait(SpryServer *server, GError **error) {
    g_return_val_if_fail(server && server->started, false);
    return wait_for_connections(server, error) && wait_for_workers(server, error);
}

static bool announce_hook(void *data, uint32_t timeout_ms, GError **error G_GNUC_UNUSED) {
    SpryServer *server = data;
    pthread_mutex_lock(&server->drain.lock);
    server->drain.by_shutdown = true;
    stop_by(server, MIN(deadline_after(server, server->settings.drain_timeout_ms), spry_after(spry_now(), timeout_ms)));
    pthread_cond_broadcast(&server->drain.changed);
    pthread_mutex_unlock(&server->drain.lock);
    return true;
}

static bool connections_hook(void *server, uint32_t timeout_ms G_GNUC_UNUSED, GError **error) {
    return wait_for_connections(server, error);
}

static bool workers_hook(void *server, uint32_t timeout_ms G_GNUC_UNUSED, GError **error) {
    return wait_for_workers(server, error);
}

static uint64_t add_hook(SpryServer *server, SpryStage stage, SpryShutdownHook hook) {
    return spry_shutdown_add(stage, hook, spry_server_ref(server), (GDestroyNotify)spry_server_unref);
}

void spry_drain_enable(SpryServer *server) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, listen_to_shutdown);

    SpryDrain *drain = &server->drain;
    pthread_mutex_lock(&drain->lock);
    server->started = true; /* Before any hook or handler can ask for the address. */
    spry_acceptor_open(&server->acceptor);
    if (drain->stopping)
        spry_acceptor_follow_drain(&server->acceptor);
    pthread_mutex_unlock(&drain->lock);

    drain->hooks[0] = spry_shutdown_add_vital(SPRY_STAGE_ANNOUNCE, announce_hook, spry_server_ref(server),
                                              (GDestroyNotify)spry_server_unref);
    if (!drain->hooks[0]) /* The process is shutting down already. */
        announce_hook(server, server->settings.drain_timeout_ms, NULL);
    drain->hooks[1] = add_hook(server, SPRY_STAGE_SERVERS, connections_hook);
    drain->hooks[2] = add_hook(server, SPRY_STAGE_WORKERS, workers_hook);
}

/* A call that ended late may still be on its way to its loop, which then runs `on_close`. Unless the program still has
 * a call, it is free to destroy what that hook uses. */
static void wait_for_close_hooks(SpryServer *server) {
    SpryDrain *drain = &server->drain;
    SpryTime start = spry_now();
    pthread_mutex_lock(&drain->lock);
    if (!spry_loop_current() && !undrained_shards(server, true) && !has_unfinished_calls(drain))
        while (drain->released_shards < server->settings.io_threads
               && spry_cond_wait_until(&drain->changed, &drain->lock, spry_after(start, IDLE_THREADS_END_MS)))
            continue;
    pthread_mutex_unlock(&drain->lock);
}

void spry_drain_finish(SpryServer *server) {
    pthread_mutex_lock(&server->drain.lock);
    if (!server->drain.stopping)
        stop_by(server, deadline_after(server, server->settings.drain_timeout_ms));
    pthread_mutex_unlock(&server->drain.lock);

    spry_server_wait(server, NULL);
    wait_for_close_hooks(server);
    for (size_t i = 0; i < G_N_ELEMENTS(server->drain.hooks); i++)
        spry_shutdown_remove(server->drain.hooks[i]);
}

/* Waits until the server is stopped, and says whether the process's shutdown has got to it before it drained. */
static bool await_end(SpryServer *server) {
    SpryDrain *drain = &server->drain;
    pthread_mutex_lock(&drain->lock);
    while (!drain->by_shutdown && undrained_shards(server, false))
        if (!spry_cond_wait_until(&drain->changed, &drain->lock, drain->deadline))
            break;
    bool by_shutdown = drain->by_shutdown;
    pthread_mutex_unlock(&drain->lock);
    return by_shutdown;
}

bool spry_server_run(SpryServer *server, GError **error) {
    g_return_val_if_fail(server, false);
    const SpryServerOptions *settings = &server->settings;
    uint64_t total_ms = (uint64_t)settings->drain_delay_ms + settings->drain_timeout_ms;
    if (!spry_shutdown_on_signals(total_ms < SPRY_NONE ? (uint32_t)total_ms : SPRY_UNLIMITED, error)
        || !(server->started || spry_server_start(server, error)))
        return false;

    if (!await_end(server))
        return spry_server_wait(server, error);
    g_autoptr(GError) failure = NULL, left = NULL;
    if (spry_shutdown_wait(&failure))
        return spry_server_wait(server, error);

    /* After a second signal the hooks are still waiting, and have not said for what. */
    pthread_mutex_lock(&server->drain.lock);
    stop_by(server, spry_now());
    pthread_mutex_unlock(&server->drain.lock);
    if (!wait_for_connections(server, &left) && !strstr(failure->message, left->message))
        g_prefix_error(&failure, "%s: ", left->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
