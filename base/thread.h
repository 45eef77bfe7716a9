/* Starts spry's threads. */
#ifndef SPRY_BASE_THREAD_H
#define SPRY_BASE_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <spry/error.h>

/* Starts a joinable thread that blocks signals, so that they reach the program's own threads. The kernel keeps 15
 * bytes of `name`, which the thread has before `run` starts. */
bool spry_thread_start(pthread_t *thread, const char *name, void (*run)(void *data), void *data, GError **error);
/* The same with a stack of `stack_size` bytes, or for zero the system's default. */
bool spry_thread_start_sized(pthread_t *thread, const char *name, size_t stack_size, void (*run)(void *data),
                             void *data, GError **error);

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
