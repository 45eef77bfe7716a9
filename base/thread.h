/* Starts spry's threads. */
#ifndef SPRY_BASE_THREAD_H
#define SPRY_BASE_THREAD_H

#include "base/spawn.h"

#include <semaphore.h>

/* As spry_spawn. The log's thread stays for as long as this one does. */
bool spry_thread_start_with(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data,
                            GError **error);
bool spry_thread_start(pthread_t *thread, const char *name, void (*run)(void *data), void *data, GError **error);

/* As sem_wait, but goes on waiting after a signal's handler has run. */
static inline void spry_sem_wait(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        continue;
}

/* The cores that the process may use. */
uint32_t spry_core_count(void);

#endif
