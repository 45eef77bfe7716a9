/* Gives a new thread its name, stack and signal mask. Only the log starts its thread here: the rest use thread.h. */
#ifndef SPRY_BASE_SPAWN_H
#define SPRY_BASE_SPAWN_H

#include <pthread.h>
#include <spry/error.h>

typedef struct {
    const char *name;    /* The kernel has it, abbreviated to 15 bytes, before `run` starts. */
    size_t stack_size;   /* Default: the system's. */
    bool is_optional;    /* The work gets done without it, so it is refused sooner when memory is short. */
    bool may_share_name; /* Otherwise the kernel's name ends in "#2", "#3" and so on if another thread has it. */
} SpryThreadOptions;

/* Starts a joinable thread. It blocks the signals that the calling thread blocks, and those of a failed write. Its last
 * act is `after`, which may be NULL. */
bool spry_spawn(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data, void (*after)(void),
                GError **error);

/* The whole name of this thread, or NULL if spry did not start it. */
const char *spry_thread_name(void);

#endif
