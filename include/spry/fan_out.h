/** @file
 * Makes several calls at once, and continues when all have ended or the first has failed.
 *
 * The calls may go to any clients. A call that has a callback, and a fan-out in its options, is encoded and then waits
 * for the fan-out to run. When the fan-out ends, the callbacks run one after the other on one thread, in the order in
 * which the calls were made. The values that they get live as long as the fan-out. */
#ifndef SPRY_FAN_OUT_H
#define SPRY_FAN_OUT_H

#include <spry/client.h>

G_BEGIN_DECLS

/** The options of spry_fan_out_run and spry_fan_out_run_async. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_FAN_OUT_OPTIONS sets this field. */
    size_t size;
    /** Sets a deadline for all the calls, from when the fan-out runs. Each call also keeps its own deadline. */
    uint32_t timeout_ms;
    /** Lets the other calls go on after one has failed. */
    gboolean keep_going;
} SpryFanOutOptions;

/** Makes a SpryFanOutOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_FAN_OUT_OPTIONS(...) SPRY_SIZED(SpryFanOutOptions, __VA_ARGS__)

/** Makes an empty fan-out, which the caller frees with spry_fan_out_free. One thread at a time adds calls to it, and
 * then runs it once. */
SPRY_API SpryFanOut *spry_fan_out_new(void);

/** Runs when a fan-out has ended. `error` is the first failure, or NULL if every call has succeeded. */
typedef void (*SpryFanOutCallback)(const GError *error, void *data);

/** Sends a fan-out's calls without waiting for them. Their callbacks run on the shared callback pool, and then so does
 * `callback`, which may be NULL. If this function returns false, nothing is sent and no callback runs. */
SPRY_API bool spry_fan_out_run_async(SpryFanOut *fan_out, const SpryFanOutOptions *options, SpryFanOutCallback callback,
                                     void *data, GError **error);

/** Sends a fan-out's calls, waits for them, and runs their callbacks on this thread. If a call fails, it returns false
 * and sets `error` to the first failure. */
SPRY_API bool spry_fan_out_run(SpryFanOut *fan_out, const SpryFanOutOptions *options, GError **error);

/** Ends a fan-out's unfinished calls with SPRY_ERROR_CANCELLED. It never blocks, and any thread may call it. */
SPRY_API void spry_fan_out_cancel(SpryFanOut *fan_out);

/** Frees a fan-out without blocking. A running fan-out goes on, and lives until its callback has returned. If it has
 * not run, no call is sent and no callback runs. Any thread may call it, and it accepts NULL. */
SPRY_API void spry_fan_out_free(SpryFanOut *fan_out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryFanOut, spry_fan_out_free)

G_END_DECLS

#endif
