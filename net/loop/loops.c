#include "net/loop/loops.h"

#include "base/options.h"
#include "base/thread.h"

#include <unistd.h>

static void destroy(SpryLoops *group) {
    for (uint32_t i = 0; i < group->count; i++)
        spry_loop_stop(group->loops[i]);
    g_free(group);
}

SpryLoops *spry_loops_new(const SpryLoopsOptions *options, GError **error) {
    SpryLoopsOptions given;
    if (!spry_options_copy(&given, offsetof(SpryLoopsOptions, reserved), options, "SPRY_LOOPS_OPTIONS", error))
        return NULL;
    uint32_t threads = spry_option(given.threads, spry_core_count());
    if (!spry_check_range("threads", threads, 1, SPRY_MAX_LOOPS, error))
        return NULL;

    SpryLoops *group = g_malloc0(sizeof *group + threads * sizeof(SpryLoop *));
    group->references = 1;
    group->owner = getpid();
    for (; group->count < threads; group->count++) {
        g_autofree char *name = g_strdup_printf("%s-%u", given.name ? given.name : "thrift-io", group->count + 1);
        group->loops[group->count] = spry_loop_start(name, error);
        if (!group->loops[group->count]) {
            destroy(group);
            return NULL;
        }
    }
    return group;
}

SpryLoops *spry_loops_ref(SpryLoops *loops) {
    atomic_fetch_add(&loops->references, 1);
    return loops;
}

void spry_loops_free(SpryLoops *loops) {
    if (loops && atomic_fetch_sub(&loops->references, 1) == 1 && loops->owner == getpid())
        destroy(loops);
}
