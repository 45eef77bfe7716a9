/* Turns SIGTERM and SIGINT into a shutdown, for programs that ask.
 *
 * The handler only posts a semaphore. Two threads are started in advance, since none may be available later: one runs
 * the hooks after the first signal, and the other is then still free to act on the second. */
#include "base/thread.h"
#include "pool/shutdown.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static const int signals[] = { SIGTERM, SIGINT };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool has_runner, has_watcher, handling;
    _Atomic pid_t process;
    uint32_t timeout_ms;
    struct sigaction previous[G_N_ELEMENTS(signals)];
} state;
static sem_t signalled, may_run;

#ifdef __SANITIZE_THREAD__
/* GCC 12's ThreadSanitizer sets up a thread's record of signals in its first blocking call, and loses one that arrives
 * meanwhile. For the main thread, which gets them, that would be just after the server says that it is ready. */
__attribute__((constructor)) static void block_once(void) {
    g_usleep(1);
}
#endif

/* A child has this handler for a moment after fork, and after vfork until it execs. The signal is not for us then. */
static void pass_on(int number) {
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &state.previous[i], NULL);
    kill(getpid(), number);
}

static void on_signal(int number) {
    int saved = errno;
    if (getpid() == state.process)
        sem_post(&signalled);
    else
        pass_on(number);
    errno = saved;
}

/* With the lock held, as for the next. */
static void handle_signals(void) {
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    state.process = getpid();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, &state.previous[i]);
    state.handling = true;
}

static void restore_signals(void) {
    for (size_t i = 0; state.handling && i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &state.previous[i], NULL);
    state.handling = false;
}

static void run_hooks(void *data G_GNUC_UNUSED) {
    spry_sem_wait(&may_run);
    pthread_mutex_lock(&lock);
    uint32_t timeout_ms = state.timeout_ms;
    pthread_mutex_unlock(&lock);
    spry_shutdown(timeout_ms, NULL);
}

static void watch(void *data G_GNUC_UNUSED) {
    /* The program's own threads may all block these. The lock is free once the handler is in place. */
    sigset_t wanted;
    sigemptyset(&wanted);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaddset(&wanted, signals[i]);
    pthread_mutex_lock(&lock);
    pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
    pthread_mutex_unlock(&lock);

    spry_sem_wait(&signalled);
    sem_post(&may_run);
    spry_sem_wait(&signalled);
    pthread_mutex_lock(&lock);
    restore_signals(); /* So that a third ends even a program that never looks at the outcome. */
    pthread_mutex_unlock(&lock);
    spry_shutdown_abandon("a second signal abandoned the shutdown");
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

/* The child has no watcher, so with the handler in place it would ignore the signals. */
static void after_fork_in_child(void) {
    restore_signals();
    state.has_runner = state.has_watcher = false;
    state.timeout_ms = 0;
    pthread_mutex_unlock(&lock);
}

static void follow_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* With the lock held. Starts the thread that waits on `semaphore`, unless it is `*started`. */
static bool start_once(bool *started, const char *name, void (*run)(void *), sem_t *semaphore, GError **error) {
    if (*started)
        return true;
    pthread_t thread;
    sem_init(semaphore, 0, 0);
    *started = spry_thread_start(&thread, name, run, NULL, error);
    if (*started)
        pthread_detach(thread);
    return *started;
}

bool spry_shutdown_on_signals(uint32_t timeout_ms, GError **error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_forks);

    pthread_mutex_lock(&lock);
    bool is_first = !state.has_watcher;
    bool ready = start_once(&state.has_runner, "spry-shutdown", run_hooks, &may_run, error)
                 && start_once(&state.has_watcher, "spry-signals", watch, &signalled, error);
    if (ready && is_first)
        handle_signals();
    if (ready && timeout_ms != SPRY_NONE)
        state.timeout_ms = MAX(state.timeout_ms, timeout_ms);
    pthread_mutex_unlock(&lock);
    return ready;
}
