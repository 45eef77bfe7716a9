/* Makes several calls at once, to any clients, and goes on when all have ended or the first has failed.
 *
 * A callback call that has a fan-out in its options is encoded, and waits for the fan-out to run. When that ends, the
 * calls' callbacks run on one thread, one after the other, in the order in which the calls were made. What they get
 * lives as long as the fan-out. */
#ifndef SPRY_FAN_OUT_H
#define SPRY_FAN_OUT_H

#include <spry/client.h>

G_BEGIN_DECLS

typedef struct {
    size_t size;         /* Set by SPRY_FAN_OUT_OPTIONS. */
    uint32_t timeout_ms; /* For all its calls, from when it runs. Each keeps its own deadline too. Default: none. */
    gboolean keep_going; /* A failure does not cancel the other calls. */
} SpryFanOutOptions;
#define SPRY_FAN_OUT_OPTIONS(...) SPRY_SIZED(SpryFanOutOptions, __VA_ARGS__)

/* One thread at a time adds its calls, and then runs it, once. */
SPRY_API SpryFanOut *spry_fan_out_new(void);

/* Gets the first failure, or NULL if every call has succeeded. */
typedef void (*SpryFanOutCallback)(const GError *error, void *data);

/* Sends the calls. Their callbacks and then `callback`, which may be NULL, run on the shared callback pool. If this
 * returns false, nothing is sent and none of them runs. */
SPRY_API bool spry_fan_out_run_async(SpryFanOut *fan_out, const SpryFanOutOptions *options, SpryFanOutCallback callback,
                                     void *data, GError **error);

/* Sends the calls, waits, and runs their callbacks on this thread. False with the first failure. */
SPRY_API bool spry_fan_out_run(SpryFanOut *fan_out, const SpryFanOutOptions *options, GError **error);

/* Any thread; never blocks. Its calls that have not ended end with SPRY_ERROR_CANCELLED. */
SPRY_API void spry_fan_out_cancel(SpryFanOut *fan_out);

/* Any thread; never blocks. One that is running goes on, and lives until its callback has returned. Of one that has not
 * run, no call is sent and no callback runs. Accepts NULL. */
SPRY_API void spry_fan_out_free(SpryFanOut *fan_out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryFanOut, spry_fan_out_free)

G_END_DECLS

#endif
