/* Runs the program's connect hook for a link that is PREPARING, with a session on that link.
 *
 * The hooks have a pool of their own, since every thread of the callback pool may be blocked in a call that waits for
 * one. The link gets its verdict when the session's last reference has gone, so after the hook's callback calls too. */
#include "client/process/threads.h"
#include "client/session.h"

typedef struct {
    SprySessionClient connection; /* First, as spry_session_client_stop needs. */
    SpryTask task;
    SpryTimer timer;
    char *failure; /* The hook's thread writes it, before it drops its reference. */
} HookRun;

/* It counts as a callback, so that it can still serve the calls that a shutdown waits for. */
static void run_hook(SpryTask *task) {
    HookRun *run = SPRY_CONTAINER_OF(task, HookRun, task);
    SpryClient *connection = &run->connection.client;
    const SpryRootClient *root = spry_client_root(connection);
    g_autoptr(GError) error = NULL;
    spry_calls_set_in_callback(true);
    spry_calls_enter(true);
    if (!root->hook.run(connection, root->hook.data, &error))
        run->failure = g_strconcat("the connect hook failed", error ? ": " : NULL, error ? error->message : NULL, NULL);
    spry_calls_leave();
    spry_calls_set_in_callback(false);
}

static void finish_hook(SpryTask *task, bool ran G_GNUC_UNUSED) {
    spry_client_unref(&SPRY_CONTAINER_OF(task, HookRun, task)->connection.client);
}

static void give_verdict(void *data) {
    HookRun *run = data;
    spry_timer_set(&run->timer, SPRY_NEVER);
    spry_session_end_preparing(&run->connection.session, run->failure);
    g_free(run->failure);
    spry_session_client_stop(&run->connection);
}

static void end_connection(SpryClient *client) {
    spry_loop_call(spry_client_dispatcher_loop(client->dispatcher), give_verdict,
                   SPRY_CONTAINER_OF(client, HookRun, connection.client));
}

static void on_timer(SpryTimer *timer) {
    spry_session_end_preparing(&SPRY_CONTAINER_OF(timer, HookRun, timer)->connection.session,
                               "the connect hook took longer than connect_timeout_ms");
}

/* A link may open after the program has freed its client. */
static bool ref_unless_ended(SpryClient *client) {
    unsigned count = client->references;
    while (count && !atomic_compare_exchange_weak(&client->references, &count, count + 1))
        continue;
    return count > 0;
}

static void prepare(SpryLink *link) {
    SpryRootClient *root = SPRY_CONTAINER_OF(link->context, SpryRootClient, dispatcher.context);
    if (!ref_unless_ended(&root->client)) {
        spry_link_drain(link);
        return;
    }
    SpryLoop *loop = link->context->loop;
    HookRun *run = g_new0(HookRun, 1);
    spry_session_client_init(&run->connection, &root->client, end_connection);
    spry_session_prepare(&run->connection.session, link);
    spry_timer_init(&run->timer, loop, on_timer);
    spry_timer_set(&run->timer, spry_after(loop->now, root->settings.options.connect_timeout_ms));
    run->task = (SpryTask){ .run = run_hook, .finish = finish_hook };
    if (spry_pool_submit(spry_connect_hook_pool(), &run->task) != SPRY_OK) {
        run->failure = g_strdup("no thread can run the connect hook");
        finish_hook(&run->task, false);
    }
}

void spry_client_on_connect(SpryClient *client, SpryConnectHook hook, void *data, GDestroyNotify free_data) {
    g_return_if_fail(client && hook && spry_client_is_root(client));
    SpryRootClient *root = spry_client_root(client);
    g_return_if_fail(!root->hook.run && spry_request_factory_is_unused(&client->requests));
    root->hook.run = hook;
    root->hook.data = data;
    root->hook.free_data = free_data;
    root->dispatcher.context.prepare = prepare;
}
