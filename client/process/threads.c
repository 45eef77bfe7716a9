#include "client/process/threads.h"

#include "base/thread.h"

#include <spry/client.h>

#define POOL_SIZE_VARIABLE "SPRY_CLIENT_POOL_SIZE"

enum {
    MAX_LOOPS = 16,
    DEFAULT_POOL_SIZE = 100,
    MAX_POOL_SIZE = 100000,
    MAX_QUEUED = 65536,
    RESOLVERS = 4,
    HOOK_THREADS = 256,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the rest, and the setting of `callbacks`. */
static SpryLoop *loops[MAX_LOOPS];
static SpryLoopLoad loads[MAX_LOOPS]; /* Each is its loop's, and needs no lock. */
static unsigned next_loop;
static SpryLoop *certificates_loop;
static uint32_t pool_size; /* 0 unless the program has set it. */
static _Atomic(SpryPool *) callbacks;
static SpryPool *resolvers, *connect_hooks;

static bool is_forked; /* Set only in a child, while that has one thread. */

static void note_fork(void) {
    is_forked = true;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

bool spry_client_threads_are_gone(void) {
    return is_forked;
}

SpryLoop *spry_client_loop(GError **error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (is_forked) {
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, SPRY_TEXT_FORKED);
        return NULL;
    }
    uint32_t cores = spry_core_count();
    pthread_mutex_lock(&lock);
    unsigned index = next_loop++ % MIN(cores, MAX_LOOPS);
    if (!loops[index]) {
        g_autofree char *name = g_strdup_printf("thrift-cio-%u", index + 1);
        loops[index] = spry_loop_start(name, error);
    }
    SpryLoop *loop = loops[index];
    pthread_mutex_unlock(&lock);
    return loop;
}

SpryLoopLoad *spry_client_loop_load(const SpryLoop *loop) {
    size_t index = 0;
    pthread_mutex_lock(&lock);
    while (loops[index] != loop)
        index++;
    pthread_mutex_unlock(&lock);
    return &loads[index];
}

SpryLoop *spry_certificates_loop(GError **error) {
    pthread_mutex_lock(&lock);
    if (!certificates_loop)
        certificates_loop = spry_loop_start("thrift-certs", error);
    SpryLoop *loop = certificates_loop;
    pthread_mutex_unlock(&lock);
    return loop;
}

bool spry_set_callback_threads(uint32_t threads, GError **error) {
    if (threads < 1 || threads > MAX_POOL_SIZE) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "the callback pool takes 1 to %d threads, not %u",
                    MAX_POOL_SIZE, threads);
        return false;
    }
    pthread_mutex_lock(&lock);
    bool in_time = !callbacks;
    if (in_time)
        pool_size = threads;
    else
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                    "the callback pool has started; set its size before the first callback call");
    pthread_mutex_unlock(&lock);
    return in_time;
}

/* With the lock held. */
static SpryPool *new_callback_pool(GError **error) {
    const char *text = pool_size ? NULL : g_getenv(POOL_SIZE_VARIABLE);
    guint64 threads = pool_size ? pool_size : DEFAULT_POOL_SIZE;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, MAX_POOL_SIZE, &threads, NULL)) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "%s is \"%s\", and must be a number from 1 to %d",
                    POOL_SIZE_VARIABLE, text, MAX_POOL_SIZE);
        return NULL;
    }
    return spry_pool_new(
        &SPRY_POOL_OPTIONS(.name = "thrift-client", .max_threads = (uint32_t)threads, .max_queued = MAX_QUEUED), error);
}

SpryPool *spry_callback_pool(GError **error) {
    if (!callbacks) {
        pthread_mutex_lock(&lock);
        if (!callbacks)
            callbacks = new_callback_pool(error);
        SpryPool *pool = callbacks;
        pthread_mutex_unlock(&lock);
        return pool;
    }
    return callbacks;
}

SpryPool *spry_callback_pool_if_started(void) {
    return callbacks;
}

SpryPool *spry_resolver_pool(void) {
    pthread_mutex_lock(&lock);
    if (!resolvers)
        resolvers = spry_pool_new(
            &SPRY_POOL_OPTIONS(.name = "thrift-dns", .max_threads = RESOLVERS, .max_queued = MAX_QUEUED), NULL);
    pthread_mutex_unlock(&lock);
    return resolvers;
}

SpryPool *spry_connect_hook_pool(void) {
    pthread_mutex_lock(&lock);
    if (!connect_hooks)
        connect_hooks = spry_pool_new(
            &SPRY_POOL_OPTIONS(.name = "thrift-hook", .max_threads = HOOK_THREADS, .max_queued = MAX_QUEUED), NULL);
    pthread_mutex_unlock(&lock);
    return connect_hooks;
}
