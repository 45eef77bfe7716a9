#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

typedef struct {
    void (*run)(void *data);
    void *data;
    char name[64];
} Start;

static _Thread_local const char *own_name;

static void *thread_main(void *argument) {
    Start start = *(Start *)argument;
    g_free(argument);
    prctl(PR_SET_NAME, start.name);
    own_name = start.name;
    start.run(start.data);
    own_name = NULL;
    return NULL;
}

static int create(pthread_t *thread, size_t stack_size, Start *start) {
    if (!stack_size)
        return pthread_create(thread, NULL, thread_main, start);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int failure = pthread_attr_setstacksize(&attributes, stack_size);
    if (!failure)
        failure = pthread_create(thread, &attributes, thread_main, start);
    pthread_attr_destroy(&attributes);
    return failure;
}

bool spry_thread_start(pthread_t *thread, const char *name, void (*run)(void *data), void *data, GError **error) {
    return spry_thread_start_sized(thread, name, 0, run, data, error);
}

bool spry_thread_start_sized(pthread_t *thread, const char *name, size_t stack_size, void (*run)(void *data),
                             void *data, GError **error) {
    Start *start = g_new(Start, 1);
    *start = (Start){ .run = run, .data = data };
    g_strlcpy(start->name, name, sizeof start->name);

    /* A fault must still reach the program's crash handler. */
    static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int failure = create(thread, stack_size, start);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot start thread %s: %s", name, g_strerror(failure));
        g_free(start);
    }
    return !failure;
}

const char *spry_thread_name(void) {
    return own_name;
}

/* g_get_num_processors ignores the affinity mask before GLib 2.78. */
uint32_t spry_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : g_get_num_processors();
}
