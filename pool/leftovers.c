#include "pool/leftovers.h"

#include "pool/context.h"
#include "pool/registry.h"
#include "pool/state.h"

#define POLL (2 * SPRY_MS) /* It polls, so that no task pays for waking it. */

typedef struct {
    uint64_t submitted;
    GString *left;
} Survey;

/* Servers and clients wait for their own pools. A task that is in the shutdown cannot end before it. */
static void survey_pool(SpryPool *pool, const char *label, void *data) {
    Survey *survey = data;
    pthread_mutex_lock(&pool->lock);
    if (pool->has_had_users_tasks) {
        size_t unfinished = pool->admitted - pool->reserved + atomic_load(&pool->finishing);
        survey->submitted += pool->submitted;
        if (unfinished > pool->in_shutdown)
            g_string_append_printf(survey->left, "%s%zu in the pool %s", survey->left->len ? ", " : "",
                                   unfinished - pool->in_shutdown, label);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* A task may pass its work to a pool that was just found idle, so two surveys in a row must agree. */
bool spry_leftovers_wait(SpryTime deadline, GError **error) {
    g_autoptr(GString) left = g_string_new(NULL);
    for (uint64_t submitted_when_idle = 0;;) {
        Survey survey = { .left = g_string_truncate(left, 0) };
        spry_pool_each(survey_pool, &survey);
        if ((!left->len && survey.submitted == submitted_when_idle) || spry_now() >= deadline)
            break;
        submitted_when_idle = left->len ? 0 : survey.submitted;
        if (left->len)
            spry_contexts_pause(POLL);
    }
    if (left->len)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "tasks were left unfinished: %s", left->str);
    return !left->len;
}
