/* An interceptor that writes down what it sees. */
#ifndef SPRY_TESTS_TRACE_H
#define SPRY_TESTS_TRACE_H

#include <spry/server.h>

/* Adds "<NAME METHOD;" to the trace before a call, and "NAME> RESULT WHY;" after it. */
void trace_calls(SpryServer *server, const char *name);

/* Checks the trace so far, and empties it. */
void expect_trace(const char *expected);

#endif
