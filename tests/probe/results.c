#include "tests/probe/results.h"

void keep_i64(const GError *error, int64_t value, void *result) {
    Result *kept = result;
    kept->error = error ? g_error_copy(error) : NULL;
    kept->value = value;
    pthread_getname_np(pthread_self(), kept->thread, sizeof kept->thread);
    latch_open(&kept->done);
}

void keep_i32(const GError *error, int32_t value, void *result) {
    keep_i64(error, value, result);
}

void keep_void(const GError *error, void *result) {
    keep_i64(error, 0, result);
}

static void await_once(Result *result) {
    latch_wait(&result->done);
    ck_assert_uint_eq(latch_count(&result->done), 1);
}

void expect_value(Result *result, int64_t value) {
    await_once(result);
    assert_ok(!result->error, result->error);
    ck_assert_int_eq(result->value, value);
}

void expect_failure(Result *result, SpryErrorCode code, bool not_run, const char *text) {
    await_once(result);
    expect_error(&result->error, code, not_run, text);
}

void expect_error(GError **error, SpryErrorCode code, bool not_run, const char *text) {
    ck_assert_ptr_nonnull(*error);
    assert_contains((*error)->message, text);
    ck_assert_msg(g_error_matches(*error, SPRY_ERROR, (int)code), "code %d: %s", (*error)->code, (*error)->message);
    ck_assert_int_eq(spry_error_not_run(*error), not_run);
    g_clear_error(error);
}
