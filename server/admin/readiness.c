#include "server/admin/readiness.h"

#include "base/log.h"
#include "base/options.h"
#include "base/thread.h"

#define END_PATIENCE (5 * SPRY_SECOND) /* For a thread that is in no check. */

enum {
    LONGEST_TEXT = 256,
};

typedef enum {
    RUNNER_PREPARED,
    RUNNER_OPEN,
    RUNNER_STOPPED,
    RUNNER_ENDED,
} RunnerState;

/* Its thread and its check each hold a reference, since the thread may never come back. */
typedef struct {
    SpryReadinessCheck settings;
    atomic_uint references;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    RunnerState state;
    SpryTime due_at;            /* Of the run that is under way, or 0. */
    char failure[LONGEST_TEXT]; /* Empty if the last run passed. */
} Runner;

typedef struct {
    SpryReadinessCheck settings;
    Runner *runner; /* NULL unless it has a thread. */
} Check;

static void release(Runner *runner) {
    if (atomic_fetch_sub(&runner->references, 1) == 1)
        g_free(runner);
}

/* With the lock held, which it lets go of meanwhile. Returns whether the check passed. */
static bool run_once(Runner *runner, bool passed_before) {
    const SpryReadinessCheck *settings = &runner->settings;
    g_autoptr(GError) error = NULL;
    runner->due_at = spry_after(spry_now(), settings->timeout_ms);
    pthread_mutex_unlock(&runner->lock);
    bool passed = settings->check(settings->data, &error);
    const char *why = passed ? "" : error && *error->message ? error->message : "it failed";
    pthread_mutex_lock(&runner->lock);
    runner->due_at = 0;
    spry_printable(runner->failure, sizeof runner->failure, why, strlen(why));
    if (passed_before && !passed && runner->state == RUNNER_OPEN)
        spry_warn("the server is not ready: %s: %s", settings->name, runner->failure);
    return passed;
}

static void run_checks(void *data) {
    Runner *runner = data;
    pthread_mutex_lock(&runner->lock);
    while (runner->state == RUNNER_PREPARED)
        pthread_cond_wait(&runner->changed, &runner->lock);
    for (bool passed = true; runner->state == RUNNER_OPEN;) {
        passed = run_once(runner, passed);
        SpryTime next = spry_after(spry_now(), runner->settings.interval_ms);
        while (runner->state == RUNNER_OPEN && spry_cond_wait_until(&runner->changed, &runner->lock, next))
            continue;
    }
    runner->state = RUNNER_ENDED;
    pthread_cond_broadcast(&runner->changed);
    pthread_mutex_unlock(&runner->lock);
    release(runner);
}

bool spry_readiness_add(SpryReadiness *readiness, const SpryReadinessCheck *check, GError **error) {
    SpryReadinessCheck settings;
    if (!spry_options_copy(&settings, sizeof settings, check, "SPRY_READINESS_CHECK", error))
        return false;
    if (!settings.name || !*settings.name || !settings.check)
        return spry_bad_option(error, "a readiness check needs a `name` and a `check`");
    char name[LONGEST_TEXT];
    settings.name = g_intern_string(spry_printable(name, sizeof name, settings.name, strlen(settings.name)));
    settings.interval_ms = spry_option(settings.interval_ms, 1000);
    settings.timeout_ms = spry_limit_option(settings.timeout_ms, 5000);
    if (!spry_check_range("interval_ms", settings.interval_ms, 1, SPRY_UNLIMITED, error))
        return false;
    readiness->checks = g_slist_append(readiness->checks, g_memdup2(&(Check){ .settings = settings }, sizeof(Check)));
    return true;
}

bool spry_readiness_prepare(SpryReadiness *readiness, GError **error) {
    for (const GSList *each = readiness->checks; each; each = each->next) {
        Check *check = each->data;
        Runner *runner = g_new(Runner, 1);
        *runner = (Runner){
            .settings = check->settings,
            .references = 2,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER,
            .failure = "it has not answered yet",
        };
        pthread_t thread;
        if (!spry_thread_start(&thread, "thrift-check", run_checks, runner, error)) {
            g_free(runner);
            return false;
        }
        pthread_detach(thread);
        check->runner = runner;
    }
    return true;
}

static void tell_all(const SpryReadiness *readiness, RunnerState state) {
    for (const GSList *each = readiness->checks; each; each = each->next) {
        Runner *runner = ((Check *)each->data)->runner;
        if (!runner)
            continue;
        pthread_mutex_lock(&runner->lock);
        runner->state = state;
        pthread_cond_broadcast(&runner->changed);
        pthread_mutex_unlock(&runner->lock);
    }
}

void spry_readiness_open(SpryReadiness *readiness) {
    tell_all(readiness, RUNNER_OPEN);
}

void spry_readiness_stop(SpryReadiness *readiness) {
    tell_all(readiness, RUNNER_STOPPED);
    for (const GSList *each = readiness->checks; each; each = each->next) {
        Runner *runner = g_steal_pointer(&((Check *)each->data)->runner);
        if (!runner)
            continue;
        pthread_mutex_lock(&runner->lock);
        SpryTime deadline = runner->due_at ? runner->due_at : spry_now() + END_PATIENCE;
        while (runner->state != RUNNER_ENDED && spry_cond_wait_until(&runner->changed, &runner->lock, deadline))
            continue;
        if (runner->due_at)
            spry_warn("the readiness check %s is left running", runner->settings.name);
        pthread_mutex_unlock(&runner->lock);
        release(runner);
    }
}

void spry_readiness_clear(SpryReadiness *readiness) {
    g_slist_free_full(g_steal_pointer(&readiness->checks), g_free);
}

void spry_readiness_explain(const SpryReadiness *readiness, GString *failures) {
    for (const GSList *each = readiness->checks; each; each = each->next) {
        Runner *runner = ((Check *)each->data)->runner;
        const char *name = runner->settings.name, *gap = failures->len ? "\n" : "";
        pthread_mutex_lock(&runner->lock);
        if (runner->due_at && spry_now() >= runner->due_at)
            g_string_append_printf(failures, "%s%s: it has not answered within %u ms", gap, name,
                                   runner->settings.timeout_ms);
        else if (*runner->failure)
            g_string_append_printf(failures, "%s%s: %s", gap, name, runner->failure);
        pthread_mutex_unlock(&runner->lock);
    }
}
