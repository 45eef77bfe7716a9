#include "pool/settings.h"

#include "base/options.h"
#include "base/thread.h"

#include <limits.h>

enum {
    DEFAULT_MAX_QUEUED = 1000,
    DEFAULT_KEEP_ALIVE_MS = 60 * 1000,
    RECOMMENDED_MAX_THREADS = 100,
};

static bool check_sizes(const SpryPoolOptions *settings, GError **error) {
    uint32_t core = settings->core_threads, max = settings->max_threads;
    uint32_t without_overflow = MAX(core, 1);
    if (settings->context && (core != 1 || max != 1))
        return spry_bad_option(error, "a pool with a context has only that context's thread; size it with max_queued");
    if (max == 0)
        return spry_bad_option(error, "max_threads is SPRY_NONE, but a pool needs a thread");
    if (core == SPRY_UNLIMITED)
        return spry_bad_option(
            error, "core_threads is unlimited, so each task would leave a thread behind; set it to a number");
    if (core > max)
        return spry_bad_option(error, "core_threads (%u) exceeds max_threads (%u); raise max_threads", core, max);
    if (settings->max_queued == SPRY_UNLIMITED && max > without_overflow)
        return spry_bad_option(
            error,
            "max_threads can never be reached: the pool grows past %u only when its queue is full, and the "
            "queue is unlimited; bound max_queued, or make core_threads equal max_threads",
            without_overflow);
    if (settings->max_queued == 0 && settings->rejection == SPRY_REJECT_DISCARD_OLDEST)
        return spry_bad_option(error, "SPRY_REJECT_DISCARD_OLDEST needs a queue to discard from; raise max_queued");
    return true;
}

static bool check_choice(const char *option, unsigned value, unsigned last, GError **error) {
    if (value > last)
        return spry_bad_option(error, "%s (%u) is not one that spry " SPRY_VERSION " knows", option, value);
    return true;
}

static bool check_others(const SpryPoolOptions *settings, GError **error) {
    size_t least_stack = (size_t)PTHREAD_STACK_MIN;
    if (settings->reject && settings->rejection != SPRY_REJECT_ABORT)
        return spry_bad_option(error, "reject and rejection are both set; keep one");
    if (settings->context
        && (settings->thread_name || settings->stack_size || settings->thread_start || settings->thread_stop))
        return spry_bad_option(error, "a pool with a context starts no thread, so thread_name, stack_size, "
                                      "thread_start and thread_stop do not apply");
    if (settings->stack_size && settings->stack_size < least_stack)
        return spry_bad_option(error, "stack_size (%zu bytes) is below the system's least, %zu", settings->stack_size,
                               least_stack);
    return check_choice("preset", settings->preset, SPRY_POOL_RECOMMENDED, error)
           && check_choice("order", settings->order, SPRY_QUEUE_PRIORITY, error)
           && check_choice("rejection", settings->rejection, SPRY_REJECT_CALLER_RUNS, error);
}

typedef struct {
    uint32_t core, max; /* Each gives way to the other, if that is an option: see apply_preset. */
    uint32_t queued, keep_alive_ms;
} Preset;

static Preset preset_for(SpryPoolPreset preset, uint32_t given_core) {
    switch (preset) {
    case SPRY_POOL_SINGLE:
        return (Preset){ SPRY_UNLIMITED, 1, DEFAULT_MAX_QUEUED, DEFAULT_KEEP_ALIVE_MS };
    case SPRY_POOL_CACHED:
        return (Preset){ 0, SPRY_UNLIMITED, 0, DEFAULT_KEEP_ALIVE_MS };
    case SPRY_POOL_THREAD_PER_TASK:
        return (Preset){ 0, SPRY_UNLIMITED, 0, 0 };
    case SPRY_POOL_RECOMMENDED:
        return (Preset){ 2 * spry_core_count(), RECOMMENDED_MAX_THREADS, DEFAULT_MAX_QUEUED, DEFAULT_KEEP_ALIVE_MS };
    default:
        return (Preset){ SPRY_UNLIMITED, given_core ? given_core : spry_core_count(), DEFAULT_MAX_QUEUED,
                         DEFAULT_KEEP_ALIVE_MS };
    }
}

static void apply_preset(SpryPoolOptions *settings) {
    uint32_t given_core = spry_option(settings->core_threads, 0);
    Preset preset = preset_for(settings->preset, given_core);
    settings->max_threads = spry_option(settings->max_threads, MAX(preset.max, given_core));
    settings->core_threads = spry_option(settings->core_threads, MIN(preset.core, settings->max_threads));
    settings->max_queued = spry_option(settings->max_queued, preset.queued);
    settings->keep_alive_ms = spry_option(settings->keep_alive_ms, preset.keep_alive_ms);
}

bool spry_pool_settle(SpryPoolOptions *settings, const SpryPoolOptions *options, GError **error) {
    if (!spry_options_copy(settings, sizeof *settings, options, "SPRY_POOL_OPTIONS", error))
        return false;
    settings->name = settings->name ? settings->name : "spry-pool";
    if (settings->context && settings->preset == SPRY_POOL_FIXED)
        settings->preset = SPRY_POOL_SINGLE;
    apply_preset(settings);
    return check_others(settings, error) && check_sizes(settings, error);
}

bool spry_pool_resettle(SpryPoolOptions *settings, uint32_t core, uint32_t max, uint32_t queued, GError **error) {
    if (settings->core_threads == settings->max_threads && !(core && max) && core != SPRY_NONE)
        core = max = MAX(core, max);
    SpryPoolOptions wanted = *settings;
    wanted.core_threads = spry_option(core, settings->core_threads);
    wanted.max_threads = spry_option(max, settings->max_threads);
    wanted.max_queued = spry_option(queued, settings->max_queued);
    if (!check_sizes(&wanted, error))
        return false;
    settings->core_threads = wanted.core_threads;
    settings->max_threads = wanted.max_threads;
    settings->max_queued = wanted.max_queued;
    return true;
}
