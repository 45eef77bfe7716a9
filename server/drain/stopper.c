#include "server/drain/stopper.h"

#include "pool/shutdown.h"
#include "server/connection/replies.h"
#include "server/observe/diagnosis.h"
#include "server/observe/log_file.h"

#include <unistd.h>

#define BACKLOG_POLL (10 * SPRY_MS)

enum {
    IDLE_THREADS_END_MS = 5000,
    WATCH_POLL_MS = 5, /* Nothing announces a handler's return. */
};

static const SpryServerOptions *settings_of(const SpryStopper *stopper) {
    return &stopper->commons->config->settings;
}

static void tell_shards(SpryStopper *stopper, SpryShardStage stage) {
    for (uint32_t i = 0; stage > stopper->told_stage && i < settings_of(stopper)->io_threads; i++)
        spry_shard_enter_stage(&stopper->shards[i], stage);
    stopper->told_stage = MAX(stopper->told_stage, stage);
}

static bool awaits_answer(const SpryCallSample *call) {
    return call->state != SPRY_CALL_STATE_ANSWERED && !call->has_timed_out;
}

static bool is_running(const SpryCallSample *call) {
    return call->state == SPRY_CALL_STATE_RUNNING;
}

static char *name_calls(const SpryStopper *stopper, bool (*is_meant)(const SpryCallSample *call)) {
    g_autoptr(GArray) calls = spry_stats_list_calls(stopper->acceptor->stats, spry_now(), 0);
    SpryCallSample *all = (void *)calls->data;
    guint kept = 0;
    for (guint i = 0; i < calls->len; i++)
        if (is_meant(&all[i]))
            all[kept++] = all[i];
    GString *text = g_string_new(NULL);
    spry_describe_calls(g_array_set_size(calls, kept), text);
    return g_string_free(text, false);
}

static void advance(SpryTimer *timer) {
    SpryStopper *stopper = SPRY_CONTAINER_OF(timer, SpryStopper, timer);
    SpryLedger *ledger = &stopper->commons->ledger;
    SpryTime next;
    SpryDrainStage stage = spry_ledger_advance(ledger, &next);
    if (stage == SPRY_DRAIN_ABANDONING) {
        if (stopper->told_stage != SPRY_SHARD_ABANDONING)
            spry_ledger_note_overdue(ledger, name_calls(stopper, awaits_answer));
        spry_ledger_note_abandoned(ledger, (SpryAbandoned){ .unread = !spry_acceptor_close(stopper->acceptor, true) });
        tell_shards(stopper, SPRY_SHARD_ABANDONING);
    } else if (stage == SPRY_DRAIN_CLOSING && spry_acceptor_close(stopper->acceptor, false)) {
        tell_shards(stopper, SPRY_SHARD_DRAINING);
    } else if (stage == SPRY_DRAIN_CLOSING) {
        tell_shards(stopper, SPRY_SHARD_DRAINING_BACKLOG);
        next = MIN(next, timer->loop->now + BACKLOG_POLL);
    }
    spry_timer_set(timer, next);
}

static void follow_ledger(void *data) {
    SpryStopper *stopper = data;
    if (!stopper->timer.loop)
        spry_timer_init(&stopper->timer, stopper->acceptor->loop, advance);
    advance(&stopper->timer);
}

static void stop(SpryStopper *stopper, uint32_t grace_ms, uint32_t limit_ms, bool is_by_shutdown) {
    SpryStopOrder order = { settings_of(stopper)->drain_delay_ms, grace_ms, limit_ms };
    spry_ledger_stop(&stopper->commons->ledger, order, is_by_shutdown);
    if (stopper->is_enabled)
        spry_loop_call(stopper->acceptor->loop, follow_ledger, stopper);
}

bool spry_stopper_check_process(const SpryStopper *stopper, GError **error) {
    if (!stopper->is_enabled || stopper->owner == getpid())
        return true;
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SYSTEM,
                        "this process is a fork, and lacks the threads of the server that its parent started; call "
                        "spry_server_bind before the fork, and start the server after it");
    return false;
}

void spry_stopper_stop(SpryStopper *stopper, uint32_t grace_ms) {
    if (spry_stopper_check_process(stopper, NULL))
        stop(stopper, grace_ms, SPRY_UNLIMITED, false);
}

/* `config` is that of the server that this thread waits for, or NULL for all. */
static void excuse(SpryCall *own, const void *config) {
    if ((config && own->caller->config != config) || spry_call_is(own, SPRY_CALL_EXCUSED))
        return;
    spry_call_excuse(own);
    if (!spry_loop_current())
        spry_loop_call(own->caller->loop, spry_replies_excuse, own);
}

static void excuse_own_calls(bool entering, bool is_outermost G_GNUC_UNUSED) {
    if (entering)
        spry_calls_running(excuse, NULL);
}

static bool wait_for_connections(SpryStopper *stopper, GError **error) {
    const SpryServerConfig *config = stopper->commons->config;
    spry_calls_running(excuse, config);
    g_autoptr(GString) left = g_string_new(NULL);
    spry_ledger_await_connections(&stopper->commons->ledger, left);
    spry_log_file_flush(config->access_log);
    if (left->len)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "the server on %s abandoned %s", config->address,
                    left->str);
    return left->len == 0;
}

/* Workers may still be in handlers whose calls timed out. */
static bool wait_for_workers(SpryStopper *stopper, GError **error) {
    bool have_returned = spry_ledger_await_handlers(&stopper->commons->ledger);
    for (guint i = 0; i < stopper->own_pools->len; i++) {
        spry_pool_shutdown(stopper->own_pools->pdata[i]);
        spry_pool_wait(stopper->own_pools->pdata[i], have_returned ? IDLE_THREADS_END_MS : 0);
    }
    if (have_returned)
        return true;
    g_autofree char *calls = name_calls(stopper, is_running);
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "the server on %s left handlers running%s",
                stopper->commons->config->address, calls);
    return false;
}

bool spry_stopper_wait(SpryStopper *stopper, GError **error) {
    return spry_stopper_check_process(stopper, error) && wait_for_connections(stopper, error)
           && wait_for_workers(stopper, error);
}

static bool announce_hook(void *stopper, uint32_t timeout_ms, GError **error G_GNUC_UNUSED) {
    stop(stopper, settings_of(stopper)->drain_timeout_ms, timeout_ms, true);
    return true;
}

static bool connections_hook(void *stopper, uint32_t timeout_ms G_GNUC_UNUSED, GError **error) {
    return wait_for_connections(stopper, error);
}

static bool workers_hook(void *stopper, uint32_t timeout_ms G_GNUC_UNUSED, GError **error) {
    return wait_for_workers(stopper, error);
}

static SpryStopper *hold(SpryStopper *stopper) {
    stopper->hold(stopper->commons->config->server);
    return stopper;
}

static void release(void *stopper) {
    const SpryShardCommons *commons = ((SpryStopper *)stopper)->commons;
    commons->release(commons->config->server);
}

typedef struct {
    SpryStopper *stopper; /* Holds the server until the drain is over. */
    SpryStopCallback callback;
    void *data;
} Watch;

/* Letting go comes first, so that a callback which frees the server leaves nothing of it. */
static gboolean report_if_over(void *data) {
    Watch *watch = data;
    if (spry_stopper_check_process(watch->stopper, NULL) && !spry_ledger_is_over(&watch->stopper->commons->ledger))
        return G_SOURCE_CONTINUE;
    g_autoptr(GError) error = NULL;
    spry_stopper_wait(watch->stopper, &error);
    release(g_steal_pointer(&watch->stopper));
    watch->callback(error, watch->data);
    return G_SOURCE_REMOVE;
}

static void free_watch(void *data) {
    g_autofree Watch *watch = data;
    if (watch->stopper)
        release(watch->stopper);
}

void spry_stopper_watch(SpryStopper *stopper, SpryStopCallback callback, void *data) {
    g_autoptr(GSource) source = g_timeout_source_new(WATCH_POLL_MS);
    g_source_set_callback(source, report_if_over, g_memdup2(&(Watch){ hold(stopper), callback, data }, sizeof(Watch)),
                          free_watch);
    g_source_attach(source, g_main_context_get_thread_default());
}

static void listen_to_shutdown(void) {
    static SpryShutdownListener listener = { .notify = excuse_own_calls };
    spry_shutdown_listen(&listener);
}

void spry_stopper_enable(SpryStopper *stopper) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, listen_to_shutdown);

    stopper->owner = getpid();
    stopper->is_enabled = true;
    spry_loop_call(stopper->acceptor->loop, follow_ledger, stopper); /* It may have been stopped before its start. */
    stopper->hooks[0] = spry_shutdown_add_vital(SPRY_STAGE_ANNOUNCE, announce_hook, hold(stopper), release);
    if (!stopper->hooks[0]) /* The process is shutting down already. */
        announce_hook(stopper, settings_of(stopper)->drain_timeout_ms, NULL);
    stopper->hooks[1] = spry_shutdown_add(SPRY_STAGE_SERVERS, connections_hook, hold(stopper), release);
    stopper->hooks[2] = spry_shutdown_add(SPRY_STAGE_WORKERS, workers_hook, hold(stopper), release);
}

/* A call that ended late may still be on its way to its loop, which then runs `on_close`. Unless the program still has
 * a call, it is free to destroy what that hook uses once this returns. */
void spry_stopper_finish(SpryStopper *stopper) {
    if (!stopper->commons->ledger.is_stopping)
        spry_stopper_stop(stopper, settings_of(stopper)->drain_timeout_ms);
    spry_stopper_wait(stopper, NULL);
    spry_ledger_await_empty(&stopper->commons->ledger, IDLE_THREADS_END_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(stopper->hooks); i++)
        spry_shutdown_remove(stopper->hooks[i]);
}

bool spry_stopper_serve(SpryStopper *stopper, GError **error) {
    g_autoptr(GError) failure = NULL, left = NULL;
    if (!spry_ledger_await_shutdown(&stopper->commons->ledger) || spry_shutdown_wait(&failure))
        return spry_stopper_wait(stopper, error);

    /* After a second signal the hooks are still waiting, and have not said for what. */
    stop(stopper, 0, 0, true);
    if (!wait_for_connections(stopper, &left) && !strstr(failure->message, left->message))
        g_prefix_error(&failure, "%s: ", left->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
