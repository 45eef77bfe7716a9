/* Judges a server from its samples. It is told the time, and touches no clock, thread or log. */
#ifndef SPRY_SERVER_OBSERVE_JUDGE_H
#define SPRY_SERVER_OBSERVE_JUDGE_H

#include "server/observe/sample.h"

#include <spry/metrics.h>

/* How often it is meant to get a sample. */
#define SPRY_LOOK_INTERVAL (250 * SPRY_MS)

typedef struct SpryJudge SpryJudge;

/* Deferred calls pile up once they would take longer than `slow` to be answered. */
SpryJudge *spry_judge_new(size_t pool_count, SpryTime slow);
void spry_judge_free(SpryJudge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryJudge, spry_judge_free)

/* Takes what `sample` owns. Appends the diagnosis to `text`, and to `warnings` any lines that are due in the log, to be
 * freed with g_free. */
SpryCondition spry_judge(SpryJudge *judge, SprySample sample, SpryTime now, GString *text, GPtrArray *warnings);

#endif
