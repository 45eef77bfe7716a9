/* The program's readiness checks. Each runs again and again on a thread of its own, and a probe reads only the last
 * results, so a check that hangs holds up nothing but itself. */
#ifndef SPRY_SERVER_ADMIN_READINESS_H
#define SPRY_SERVER_ADMIN_READINESS_H

#include <spry/server.h>

/* Starts as zeroes. One thread at a time changes it, while nothing asks. */
typedef struct {
    GSList *checks;
} SpryReadiness;

bool spry_readiness_add(SpryReadiness *readiness, const SpryReadinessCheck *check, GError **error);

/* Starts the threads, which run no check until it is opened. If that fails, it needs spry_readiness_stop. */
bool spry_readiness_prepare(SpryReadiness *readiness, GError **error);
void spry_readiness_open(SpryReadiness *readiness);
/* Waits for each check that is running, until its timeout. Does nothing the second time. */
void spry_readiness_stop(SpryReadiness *readiness);
void spry_readiness_clear(SpryReadiness *readiness);

/* Any thread. Appends "NAME: WHY" for each check that does not pass, with line breaks between them. */
void spry_readiness_explain(const SpryReadiness *readiness, GString *failures);

#endif
