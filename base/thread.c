#include "base/thread.h"

#include "base/log.h"

#include <sched.h>

bool spry_thread_start_with(pthread_t *thread, SpryThreadOptions options, void (*run)(void *data), void *data,
                            GError **error) {
    spry_log_hold();
    bool started = spry_spawn(thread, options, run, data, spry_log_release, error);
    if (!started)
        spry_log_release();
    return started;
}

bool spry_thread_start(pthread_t *thread, const char *name, void (*run)(void *data), void *data, GError **error) {
    return spry_thread_start_with(thread, (SpryThreadOptions){ .name = name }, run, data, error);
}

/* g_get_num_processors ignores the affinity mask before GLib 2.78. */
uint32_t spry_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : g_get_num_processors();
}
