/* Hooks that wind a process down in stages. They run once: on request, at normal exit, or on a signal if the program
 * opted in. Servers and clients add their own. Every function is safe on any thread. */
#ifndef SPRY_SHUTDOWN_H
#define SPRY_SHUTDOWN_H

#include <spry/error.h>

G_BEGIN_DECLS

/* Stages run in this order, and the hooks of one stage in the order they were added. A number between two
 * stages is a stage too. */
typedef enum {
    SPRY_STAGE_ANNOUNCE = 100,  /* Servers begin to drain. These hooks do not wait. */
    SPRY_STAGE_SERVERS = 200,   /* Servers answer what they have read, and close. */
    SPRY_STAGE_WORKERS = 300,   /* Worker pools finish. At exit, so do the tasks in yours. */
    SPRY_STAGE_CLIENTS = 400,   /* Clients finish their calls in flight. */
    SPRY_STAGE_CALLBACKS = 500, /* The callback pool finishes. */
    SPRY_STAGE_LAST = 600,      /* Nothing of spry's is running. */
} SpryStage;

/* Returns within `timeout_ms`, which may be 0; false with `error` set if it leaves work unfinished. */
typedef bool (*SpryShutdownHook)(void *data, uint32_t timeout_ms, GError **error);

/* Returns the hook's id, or 0 if its stage has passed. `release`, if not NULL, gets `data` as soon as the hook has
 * run or cannot run any more. */
SPRY_API uint64_t spry_shutdown_add(SpryStage stage, SpryShutdownHook hook, void *data, GDestroyNotify release);

/* Never blocks: a hook that is running runs on. Ignores an id that is gone, and 0. */
SPRY_API void spry_shutdown_remove(uint64_t id);

/* Runs the hooks on this thread, giving them `timeout_ms` in all, or waits that long for the thread that runs them.
 * False with SPRY_ERROR_ABANDONED, which says what was left, if one failed. At normal exit the timeout is 30 s.
 * In a hook it returns at once, as spry_shutdown_wait does. */
SPRY_API bool spry_shutdown(uint32_t timeout_ms, GError **error);

/* From now on SIGTERM or SIGINT runs the hooks, on a thread of spry's, and a second signal abandons them. Neither ends
 * the process: see spry_shutdown_wait. A third has the action it had before. Of several timeouts, the longest
 * counts. */
SPRY_API bool spry_shutdown_on_signals(uint32_t timeout_ms, GError **error);

/* Waits until the hooks have run or were abandoned, and returns as spry_shutdown does. */
SPRY_API bool spry_shutdown_wait(GError **error);

G_END_DECLS

#endif
