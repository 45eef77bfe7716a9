/* Collects what callbacks receive, for the test's thread to check. */
#ifndef SPRY_TESTS_RESULTS_H
#define SPRY_TESTS_RESULTS_H

#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <spry/error.h>

typedef struct {
    Latch done;
    GError *error;
    int64_t value;
    char thread[16];
} Result;

#define RESULT                                                                                                         \
    { .done = LATCH }

/* Callbacks whose `data` is a Result. */
void keep_void(const GError *error, void *result);
void keep_i32(const GError *error, int32_t value, void *result);
void keep_i64(const GError *error, int64_t value, void *result);

/* These wait for the callback, and check that it has run once. */
void expect_value(Result *result, int64_t value);
void expect_failure(Result *result, SpryErrorCode code, bool not_run, const char *text);

/* Checks and clears `*error`. */
void expect_error(GError **error, SpryErrorCode code, bool not_run, const char *text);

#endif
