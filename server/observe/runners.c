#include "server/observe/runners.h"

#include <unistd.h>

_Thread_local SpryRunner spry_runner;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue runners;
static pthread_key_t at_thread_end;

static void delist(void *runner) {
    GList *link = &((SpryRunner *)runner)->link;
    pthread_mutex_lock(&lock);
    if (g_steal_pointer(&link->data))
        g_queue_unlink(&runners, link);
    pthread_mutex_unlock(&lock);
}

/* The other threads are gone, and their memory will be used again. */
static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    g_queue_init(&runners);
    spry_runner.link = (GList){ 0 };
}

__attribute__((constructor)) static void watch_threads(void) {
    pthread_key_create(&at_thread_end, delist);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void spry_runner_enlist(void) {
    spry_runner.thread_id = gettid();
    if (pthread_setspecific(at_thread_end, &spry_runner) != 0)
        return;
    pthread_mutex_lock(&lock);
    spry_runner.link.data = &spry_runner;
    g_queue_push_tail_link(&runners, &spry_runner.link);
    pthread_mutex_unlock(&lock);
}

/* Another server's route may be freed at any moment, so only its address is looked at. */
static bool is_among(const SpryRouter *router, const SpryRoute *route) {
    for (guint i = 0; i < router->services->len; i++) {
        const SpryService *service = router->services->pdata[i];
        if ((uintptr_t)route - (uintptr_t)service->routes < service->count * sizeof *route)
            return true;
    }
    return false;
}

SpryRunning *spry_runners_survey(const SpryRouter *router) {
    SpryRunning *all = g_new0(SpryRunning, router->by_index->len);
    SpryTime now = spry_now();
    pthread_mutex_lock(&lock);
    for (GList *link = runners.head; link; link = link->next) {
        const SpryRunner *runner = link->data;
        const SpryRoute *route = runner->route;
        SpryTime since = runner->since;
        if (!route || !is_among(router, route))
            continue;
        SpryRunning *running = &all[route->index];
        running->threads++;
        if (now - since > running->longest) {
            running->longest = now - since;
            running->thread_id = runner->thread_id;
        }
    }
    pthread_mutex_unlock(&lock);
    return all;
}
