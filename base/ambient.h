/* What the calls that a thread makes inherit from the work that it is doing.
 *
 * A server sets it around a handler. A client copies it into each call, and sets that copy around the call's callback.
 * So it flows along a chain of calls, and neither side knows the other. */
#ifndef SPRY_BASE_AMBIENT_H
#define SPRY_BASE_AMBIENT_H

#include "base/clock.h"

typedef struct SpryTraceContext SpryTraceContext;

typedef struct {
    SpryTime deadline;       /* Or SPRY_NEVER. */
    SpryTraceContext *trace; /* The span that its calls belong below, or NULL. A copy that is kept takes a reference. */
    unsigned strand;         /* Names a thread and the callbacks that it has led to. 0 until that is needed. */
} SpryAmbient;

/* This thread's. Whoever changes it puts it back. */
extern _Thread_local SpryAmbient spry_ambient;

/* The same, with a strand. */
SpryAmbient spry_ambient_capture(void);

#endif
