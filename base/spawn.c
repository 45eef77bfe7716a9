#include "base/spawn.h"

#include "base/headroom.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

typedef struct {
    void (*run)(void *data);
    void *data;
    void (*after)(void);
    char name[64];
} Start;

static _Thread_local const char *own_name;

/* A program that a user's code starts inherits the thread's mask, so spry blocks only these two. They come from a write
 * that fails, which then returns an error and does not end the server. */
static void mask_write_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(how, &signals, NULL);
}

static void after_fork_in_child(void) {
    if (own_name)
        mask_write_signals(SIG_UNBLOCK);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void *thread_main(void *argument) {
    Start start = *(Start *)argument;
    g_free(argument);
    mask_write_signals(SIG_BLOCK);
    prctl(PR_SET_NAME, start.name);
    own_name = start.name;
    start.run(start.data);
    own_name = NULL;
    if (start.after)
        start.after();
    return NULL;
}

static int create(pthread_t *thread, SpryThreadOptions options, Start *start) {
    pthread_attr_t attributes;
    int failure = pthread_getattr_default_np(&attributes);
    if (failure)
        return failure;
    failure = options.stack_size ? pthread_attr_setstacksize(&attributes, options.stack_size)
                                 : pthread_attr_getstacksize(&attributes, &options.stack_size);
    if (!failure && !spry_has_room_for_stack(options.stack_size, options.is_optional))
        failure = ENOMEM;
    if (!failure)
        failure = pthread_create(thread, &attributes, thread_main, start);
    pthread_attr_destroy(&attributes);
    return failure;
}

bool spry_spawn(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data, void (*after)(void),
                GError **error) {
    spry_bound_malloc_arenas();
    Start *start = g_new(Start, 1);
    *start = (Start){ .run = run, .data = data, .after = after };
    g_strlcpy(start->name, options.name, sizeof start->name);

    int failure = create(thread, options, start);
    if (failure) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot start thread %s: %s", options.name,
                    g_strerror(failure));
        g_free(start);
    }
    return !failure;
}

const char *spry_thread_name(void) {
    return own_name;
}
