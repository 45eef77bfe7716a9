#include "tests/probe/trace.h"

#include "tests/support/suite.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char trace[1024];

static void add(char *text) {
    pthread_mutex_lock(&lock);
    g_strlcat(trace, text, sizeof trace);
    pthread_mutex_unlock(&lock);
    g_free(text);
}

static bool before(SpryCall *call, void *name, GError **error G_GNUC_UNUSED) {
    add(g_strdup_printf("<%s %s;", (char *)name, spry_call_method(call)));
    return spry_call_current() == call;
}

static void after(SpryCall *call, SpryResult result, const char *why, void *name) {
    add(g_strdup_printf("%s> %s %s;", spry_call_current() == call ? (char *)name : "another call",
                        spry_result_name(result), why ? why : "-"));
}

void trace_calls(SpryServer *server, const char *name) {
    ck_assert(spry_server_intercept(
        server, &SPRY_SERVER_INTERCEPTOR(.before = before, .after = after, .data = (char *)name), NULL));
}

void expect_trace(const char *expected) {
    char seen[sizeof trace];
    pthread_mutex_lock(&lock);
    g_strlcpy(seen, trace, sizeof seen);
    trace[0] = '\0';
    pthread_mutex_unlock(&lock);
    ck_assert_str_eq(seen, expected);
}
