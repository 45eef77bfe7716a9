/** @file
 * Hooks that shut a process down in stages.
 *
 * The hooks run once: on request, at normal exit, or on a signal if the program has asked for that. Servers and clients
 * add their own hooks. Every function here is safe on any thread. */
#ifndef SPRY_SHUTDOWN_H
#define SPRY_SHUTDOWN_H

#include <spry/error.h>

G_BEGIN_DECLS

/** The stages of a shutdown, which run in rising order. The hooks of one stage run in the order in which they were
 * added. A number between two stages is a stage too. */
typedef enum {
    SPRY_STAGE_ANNOUNCE = 100,  /**< Servers begin to drain. These hooks do not wait. */
    SPRY_STAGE_SERVERS = 200,   /**< Servers answer what they have read, and close. */
    SPRY_STAGE_WORKERS = 300,   /**< Worker pools finish. At exit, so do the tasks in your own pools. */
    SPRY_STAGE_CLIENTS = 400,   /**< Clients finish their calls in flight. */
    SPRY_STAGE_CALLBACKS = 500, /**< The callback pool finishes. */
    SPRY_STAGE_LAST = 600,      /**< Nothing of spry's is running. */
} SpryStage;

/** Does one step of a shutdown. It must return within `timeout_ms`, which may be 0. It returns false and sets `error`
 * if it leaves work unfinished. */
typedef bool (*SpryShutdownHook)(void *data, uint32_t timeout_ms, GError **error);

/** Adds a hook to a stage, and returns the hook's id, or 0 if that stage has passed. If `release` is not NULL, it gets
 * `data` as soon as the hook has run or can no longer run. */
SPRY_API uint64_t spry_shutdown_add(SpryStage stage, SpryShutdownHook hook, void *data, GDestroyNotify release);

/** Removes a hook without blocking. A hook that is already running goes on. It ignores 0, and an id that is gone. */
SPRY_API void spry_shutdown_remove(uint64_t id);

/** Runs the hooks on this thread, and gives them `timeout_ms` in all. If another thread is running them, it waits that
 * long for the other thread. If a hook fails, it returns false with SPRY_ERROR_ABANDONED, whose message says what was
 * left. Within a hook it returns at once. The timeout at normal exit is in docs/defaults.md. */
SPRY_API bool spry_shutdown(uint32_t timeout_ms, GError **error);

/** Makes SIGTERM or SIGINT run the hooks, on a thread of spry's. A second signal abandons the hooks. Neither signal
 * ends the process, so wait with spry_shutdown_wait. A third signal has the action that it had before. If you call this
 * function several times, the longest timeout counts. */
SPRY_API bool spry_shutdown_on_signals(uint32_t timeout_ms, GError **error);

/** Waits until the hooks have run or were abandoned. If a hook failed, it returns false with SPRY_ERROR_ABANDONED.
 * Within a hook it returns at once. */
SPRY_API bool spry_shutdown_wait(GError **error);

G_END_DECLS

#endif
