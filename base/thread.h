/* Starts spry's threads. */
#ifndef SPRY_BASE_THREAD_H
#define SPRY_BASE_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <spry/error.h>

typedef struct {
    const char *name;  /* The kernel keeps 15 bytes of it, which the thread has before `run` starts. */
    size_t stack_size; /* Default: the system's. */
    bool is_optional;  /* The work gets done without it, so it is refused sooner when memory is short. */
    bool is_log;       /* It is the log's thread, which every other keeps alive. */
} SpryThreadOptions;

/* Starts a joinable thread. It blocks the signals that the calling thread blocks, and those of a failed write. */
bool spry_thread_start_with(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data,
                            GError **error);
bool spry_thread_start(pthread_t *thread, const char *name, void (*run)(void *data), void *data, GError **error);

/* The whole name of this thread, or NULL if spry did not start it. */
const char *spry_thread_name(void);

/* As sem_wait, but goes on waiting after a signal's handler has run. */
static inline void spry_sem_wait(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        continue;
}

/* The cores that the process may use. */
uint32_t spry_core_count(void);

#endif
