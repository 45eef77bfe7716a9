/* Preloaded into a server, counts how often it takes the locks that several cores use. SIGUSR2 prints the count so far.
 * A lock is taken to be one core's own if the others take it less than once in 100 times, as when a thread moves. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SLOTS = 1 << 16, /* Far more than there are busy locks, so that those rarely meet. */
    CORES = 2,
};

static atomic_ulong taken[SLOTS][CORES];

__attribute__((visibility("default"))) int pthread_mutex_lock(pthread_mutex_t *mutex) {
    static int (*_Atomic lock)(pthread_mutex_t *);
    if (!lock)
        lock = __extension__(int (*)(pthread_mutex_t *)) dlsym(RTLD_NEXT, "pthread_mutex_lock");
    taken[(uintptr_t)mutex / sizeof *mutex % SLOTS][sched_getcpu() % CORES]++;
    return lock(mutex);
}

static void *print_on_signal(void *signals) {
    for (int number; sigwait(signals, &number) == 0;) {
        unsigned long shared = 0;
        for (size_t i = 0; i < SLOTS; i++) {
            unsigned long first = taken[i][0], second = taken[i][1];
            shared += first * 100 > second && second * 100 > first ? first + second : 0;
        }
        dprintf(STDOUT_FILENO, "shared=%lu\n", shared);
    }
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    static sigset_t signals;
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, print_on_signal, &signals);
}
