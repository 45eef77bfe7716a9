/* The process's shutdown hooks.
 *
 * The first thread to ask runs them all, and others wait for it. A hook leaves the tree before it runs, so it runs once
 * even if it calls exit. No hook or release runs under the lock. */
#include "pool/shutdown.h"

#include "base/log.h"
#include "pool/context.h"
#include "pool/leftovers.h"
#include "pool/worker.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_TIMEOUT_MS = 30 * 1000,
    STAGE_SHIFT = 48, /* An id is its stage above a serial number, so ids sort in the order that hooks run. */
};

typedef struct {
    uint64_t id;
    SpryShutdownHook run;
    void *data;
    GDestroyNotify release;
    bool is_vital;
} Hook;

typedef struct {
    GTree *hooks; /* By id. NULL until this process uses the hooks. */
    bool begun, over, abandoned;
    bool exiting; /* Some thread is in exit. */
    bool has_waited_at_exit;
    SpryStage stage;
    SpryTime deadline;
    GString *failures; /* NULL if there are none. */
} Shutdown;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static Shutdown state;
static uint64_t serial;
static GSList *inherited; /* The hooks of the processes that this one was forked from. Kept for leak checkers. */
static SpryShutdownListener *listeners;
static _Thread_local bool runs_hooks, in_exit;
static _Thread_local unsigned depth; /* A hook may enter the shutdown again. */

static void at_exit(void);

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

/* The child has none of the threads that the hooks would wait for, and shares the sockets that they would close. */
static void after_fork_in_child(void) {
    inherited = g_slist_prepend(inherited, state.hooks);
    if (state.failures)
        g_string_free(state.failures, true);
    state = (Shutdown){ 0 };
    ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    runs_hooks = false;
    pthread_mutex_unlock(&lock);
}

static void join_process(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    atexit(at_exit);
}

static int compare_ids(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void lock_state(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_process);
    pthread_mutex_lock(&lock);
    if (!state.hooks)
        state.hooks = g_tree_new(compare_ids);
}

static void release_hook(Hook hook) {
    if (hook.release)
        hook.release(hook.data);
}

/* With the lock held, as for the next five. */
static Hook take_hook(Hook *stored) {
    Hook hook = *stored;
    g_tree_remove(state.hooks, &stored->id);
    g_free(stored);
    return hook;
}

static void note_failure(const char *text) {
    if (state.failures)
        g_string_append_printf(state.failures, "; %s", text);
    else
        state.failures = g_string_new(text);
}

static void run_remaining_hooks(void) {
    for (GTreeNode *node; state.hooks && (node = g_tree_node_first(state.hooks));) {
        Hook hook = take_hook(g_tree_node_value(node));
        state.stage = (SpryStage)(hook.id >> STAGE_SHIFT);
        bool abandoned = state.abandoned;
        uint32_t timeout_ms = abandoned ? 0 : spry_ms_until(state.deadline);
        pthread_mutex_unlock(&lock);

        g_autoptr(GError) error = NULL;
        bool failed = (!abandoned || hook.is_vital) && !hook.run(hook.data, timeout_ms, &error);
        release_hook(hook);

        pthread_mutex_lock(&lock);
        if (failed)
            note_failure(error ? error->message : "a shutdown hook failed without saying why");
    }
    state.over = true;
    pthread_cond_broadcast(&ended);
}

/* While another thread is in exit, the main thread stays: it would return from main and race that exit's status. */
static bool may_return(void) {
    return state.abandoned || (state.over && (!state.exiting || in_exit || gettid() != getpid()));
}

static bool await_end(SpryTime deadline, GError **error) {
    while (!runs_hooks && !may_return() && spry_contexts_wait(&ended, &lock, deadline))
        continue;
    const char *failures = state.failures ? state.failures->str : NULL;
    if (!runs_hooks && !state.over) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED,
                    "%s%sthe shutdown hooks are still running on another thread", failures ? failures : "",
                    failures ? "; " : "");
        return false;
    }
    if (failures)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, failures);
    return !failures;
}

static void begin(SpryTime deadline) {
    state.begun = runs_hooks = true;
    state.deadline = deadline;
    run_remaining_hooks();
    runs_hooks = false;
}

static uint64_t add(SpryStage stage, Hook added) {
    lock_state();
    if (!state.over && stage >= state.stage) {
        added.id = (uint64_t)stage << STAGE_SHIFT | ++serial;
        Hook *stored = g_memdup2(&added, sizeof added);
        g_tree_insert(state.hooks, &stored->id, stored);
    }
    pthread_mutex_unlock(&lock);
    if (!added.id)
        release_hook(added);
    return added.id;
}

uint64_t spry_shutdown_add(SpryStage stage, SpryShutdownHook hook, void *data, GDestroyNotify release) {
    g_return_val_if_fail(hook && stage > 0 && stage <= UINT16_MAX, 0);
    return add(stage, (Hook){ .run = hook, .data = data, .release = release });
}

uint64_t spry_shutdown_add_vital(SpryStage stage, SpryShutdownHook hook, void *data, GDestroyNotify release) {
    return add(stage, (Hook){ .run = hook, .data = data, .release = release, .is_vital = true });
}

void spry_shutdown_remove(uint64_t id) {
    lock_state();
    Hook *stored = g_tree_lookup(state.hooks, &id);
    Hook hook = stored ? take_hook(stored) : (Hook){ 0 };
    pthread_mutex_unlock(&lock);
    release_hook(hook);
}

void spry_shutdown_listen(SpryShutdownListener *listener) {
    lock_state();
    listener->next = listeners;
    listeners = listener;
    pthread_mutex_unlock(&lock);
}

bool spry_shutdown_is_in_exit(void) {
    return in_exit;
}

static void notify(bool entering) {
    lock_state();
    const SpryShutdownListener *listener = listeners;
    pthread_mutex_unlock(&lock);
    for (; listener; listener = listener->next)
        listener->notify(entering, depth == 0);
}

static void enter(void) {
    spry_worker_enter_shutdown();
    notify(true);
    depth++;
}

static void leave(void) {
    depth--;
    notify(false);
    spry_worker_leave_shutdown();
}

static bool take_part(bool may_begin, SpryTime deadline, GError **error) {
    enter();
    lock_state();
    if (may_begin && !state.begun)
        begin(deadline);
    bool clean = await_end(deadline, error);
    pthread_mutex_unlock(&lock);
    leave();
    spry_log_flush();
    return clean;
}

bool spry_shutdown(uint32_t timeout_ms, GError **error) {
    return take_part(true, spry_after(spry_now(), timeout_ms), error);
}

bool spry_shutdown_wait(GError **error) {
    return take_part(false, SPRY_NEVER, error);
}

/* With the lock held. */
static Hook *first_vital_hook(void) {
    for (GTreeNode *node = g_tree_node_first(state.hooks); node; node = g_tree_node_next(node))
        if (((Hook *)g_tree_node_value(node))->is_vital)
            return g_tree_node_value(node);
    return NULL;
}

/* The thread that runs the hooks may not have begun, or may be stuck in one, so this one runs those that are vital. */
void spry_shutdown_abandon(const char *why) {
    lock_state();
    if (!state.over) {
        state.over = state.abandoned = true;
        note_failure(why);
        pthread_cond_broadcast(&ended);
    }
    for (Hook *stored; (stored = first_vital_hook());) {
        Hook hook = take_hook(stored);
        pthread_mutex_unlock(&lock);
        hook.run(hook.data, 0, NULL);
        release_hook(hook);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
}

static bool leftovers_hook(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error) {
    return spry_leftovers_wait(spry_after(spry_now(), timeout_ms), error);
}

/* For a process without hooks, and for tasks that came after them. A shutdown that failed has used up its time. */
static void wait_for_late_tasks(void) {
    spry_contexts_note_exit();
    pthread_mutex_lock(&lock);
    bool may_wait = (!state.hooks || state.over) && !state.failures && !state.has_waited_at_exit;
    state.has_waited_at_exit |= may_wait;
    pthread_mutex_unlock(&lock);
    if (!may_wait)
        return;
    g_autoptr(GError) error = NULL;
    spry_worker_enter_shutdown();
    if (!leftovers_hook(NULL, EXIT_TIMEOUT_MS, &error))
        spry_warn("at exit: %s", error->message);
    spry_worker_leave_shutdown();
}

static void add_exit_handler(void) {
    atexit(wait_for_late_tasks);
}

void spry_shutdown_watch_pools(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_exit_handler);
}

/* Nobody is left to take an error here, so it is logged. The exit status stays the program's. */
static void at_exit(void) {
    spry_contexts_note_exit();
    pthread_mutex_lock(&lock);
    bool pending = state.hooks && !state.over;
    state.exiting = in_exit = true;
    pthread_mutex_unlock(&lock);
    if (!pending)
        return;

    atexit(at_exit); /* exit calls a handler once, and a hook may call exit again. */
    add(SPRY_STAGE_WORKERS, (Hook){ .run = leftovers_hook });
    if (runs_hooks) { /* One did, or a task that ran inside it. */
        enter();
        pthread_mutex_lock(&lock);
        run_remaining_hooks();
        pthread_mutex_unlock(&lock);
        leave();
    }
    g_autoptr(GError) error = NULL;
    if (!spry_shutdown(EXIT_TIMEOUT_MS, &error))
        spry_warn("at exit: %s", error->message);
    spry_log_flush();
}
