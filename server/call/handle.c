#include "server/call/handle.h"

#include "base/checker.h"
#include "base/log.h"

static void free_arena(void *arena) {
    spry_arena_free(arena);
}

static GPrivate late_arena = G_PRIVATE_INIT(free_arena);

SpryArena *spry_arena_for_late_answer(void) {
    if (!g_private_get(&late_arena))
        g_private_set(&late_arena, spry_arena_new());
    return g_private_get(&late_arena);
}

/* The checker goes first, or the log's thread would write into the middle of its report. */
void spry_handle_report_use(const SpryCall *handle, const char *function) {
    if (handle)
        spry_checker_touch(spry_handle_address(handle));
    spry_log(G_LOG_LEVEL_CRITICAL, "%s was given %s", function, handle ? "a call that has ended" : "NULL for a call");
}

void spry_handle_report_answer(const SpryCall *handle, const char *method) {
    spry_checker_touch(spry_handle_address(handle));
    spry_log(G_LOG_LEVEL_CRITICAL, "%s was answered twice; the second answer is dropped", method ? method : "a call");
    g_private_replace(&late_arena, NULL);
}
