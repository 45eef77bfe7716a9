#include "pool/settings.h"

#include "base/options.h"
#include "base/thread.h"

enum {
    DEFAULT_MAX_QUEUED = 1000,
    DEFAULT_KEEP_ALIVE_MS = 60 * 1000,
};

static bool check_sizes(const SpryPoolOptions *settings, GError **error) {
    uint32_t core = settings->core_threads, max = settings->max_threads;
    uint32_t without_overflow = MAX(core, 1);
    if (max == 0)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "max_threads is SPRY_NONE, but a pool needs a thread");
    else if (core == SPRY_UNLIMITED)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                    "core_threads is unlimited, so each task would leave a thread behind; set it to a number");
    else if (core > max)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                    "core_threads (%u) exceeds max_threads (%u); raise max_threads", core, max);
    else if (settings->max_queued == SPRY_UNLIMITED && max > without_overflow)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                    "max_threads can never be reached: the pool grows past %u only when its queue is full, and the "
                    "queue is unlimited; bound max_queued, or make core_threads equal max_threads",
                    without_overflow);
    else
        return true;
    return false;
}

bool spry_pool_settle(SpryPoolOptions *settings, const SpryPoolOptions *options, GError **error) {
    if (!spry_options_copy(settings, sizeof *settings, options, "SPRY_POOL_OPTIONS", error))
        return false;
    uint32_t given_core = spry_option(settings->core_threads, 0);
    settings->name = settings->name ? settings->name : "spry-pool";
    settings->max_threads = spry_option(settings->max_threads, given_core ? given_core : spry_core_count());
    settings->core_threads = spry_option(settings->core_threads, settings->max_threads);
    settings->max_queued = spry_option(settings->max_queued, DEFAULT_MAX_QUEUED);
    settings->keep_alive_ms = spry_option(settings->keep_alive_ms, DEFAULT_KEEP_ALIVE_MS);
    return check_sizes(settings, error);
}
