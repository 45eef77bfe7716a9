#include "tests/soak/accounts.h"

#include "probe.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <stdatomic.h>

#define ASKED_TO_FAIL "it was asked to"

enum {
    MAX_ACCOUNTS = 1 << 20,
    PAUSE_MS = 3,
};

typedef struct {
    atomic_uint runs, closings;
    uint32_t padding;
    Behaviour behaviour;
    Fate fate;
    SpryErrorCode code;
    bool failed;
} Account;

static Account accounts[MAX_ACCOUNTS];
static atomic_uint opened, failures;
static Latch closed = LATCH;

/* Counting is relaxed, so that it gives ThreadSanitizer no ordering that spry itself lacks. */
static unsigned bump(atomic_uint *counter) {
    return atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

void accounts_record_run(uint32_t id) {
    g_assert_cmpuint(id, <, MAX_ACCOUNTS);
    bump(&accounts[id].runs);
}

Behaviour accounts_record_echo(const uint8_t *argument) {
    uint32_t id;
    memcpy(&id, argument, sizeof id);
    accounts_record_run(id);
    Behaviour behaviour = argument[sizeof id];
    if (behaviour == SLEEP)
        g_usleep(PAUSE_MS * G_TIME_SPAN_MILLISECOND);
    return behaviour;
}

typedef struct {
    SpryTask task;
    SpryCall *call;
    SpryBytes data;
} Deferred;

static void answer_later(SpryTask *task) {
    g_autofree Deferred *deferred = SPRY_CONTAINER_OF(task, Deferred, task);
    probe_echo_reply(deferred->call, deferred->data);
}

static void echo(SpryCall *call, SpryBytes data) {
    Behaviour behaviour = accounts_record_echo(data.data);
    if (behaviour == FAIL) {
        spry_call_fail(call, ASKED_TO_FAIL);
    } else if (behaviour == DEFER) {
        Deferred *deferred = g_new(Deferred, 1);
        *deferred = (Deferred){ { .run = answer_later }, call, data };
        if (spry_scheduler_after(spry_call_data(call), &deferred->task, PAUSE_MS) != SPRY_OK)
            answer_later(&deferred->task);
    } else {
        probe_echo_reply(call, data);
    }
}

static void note(SpryCall *call G_GNUC_UNUSED, int64_t id) {
    accounts_record_run((uint32_t)id);
}

SpryService *accounts_service_new(SpryScheduler *scheduler) {
    static const ProbeHandlers handlers = { .echo = echo, .note = note };
    return probe_service_new(&handlers, scheduler);
}

/* The padding differs from call to call, and repeats at no power of two. */
static GByteArray *argument_of(uint32_t id) {
    enum {
        HEAD = sizeof id + 1,
        PERIOD = 251
    };
    size_t len = HEAD + accounts[id].padding;
    GByteArray *argument = g_byte_array_set_size(g_byte_array_new(), (guint)len);
    uint8_t *data = argument->data;
    memcpy(data, &id, sizeof id);
    data[sizeof id] = (uint8_t)accounts[id].behaviour;
    for (size_t at = HEAD; at < MIN(len, HEAD + PERIOD); at++)
        data[at] = (uint8_t)(id + at);
    for (size_t at = HEAD + PERIOD; at < len; at += at - HEAD)
        memcpy(data + at, data + HEAD, MIN(at - HEAD, len - at));
    return argument;
}

GByteArray *accounts_open(Behaviour behaviour, size_t padding, uint32_t *id) {
    *id = bump(&opened);
    g_assert_cmpuint(*id, <, MAX_ACCOUNTS);
    accounts[*id].behaviour = behaviour;
    accounts[*id].padding = (uint32_t)padding;
    return argument_of(*id);
}

void accounts_close(uint32_t id, Fate fate) {
    if (bump(&accounts[id].closings))
        g_error("call %u has ended twice", id);
    accounts[id].fate = fate;
    latch_open(&closed);
}

static void close_failed(uint32_t id, const GError *error) {
    if (strstr(error->message, ASKED_TO_FAIL)) {
        g_assert_cmpint(accounts[id].behaviour, ==, FAIL);
        accounts_close(id, RAN);
        return;
    }
    bump(&failures);
    accounts[id].failed = true;
    accounts[id].code = error->domain == SPRY_ERROR ? (SpryErrorCode)error->code : SPRY_ERROR_APPLICATION;
    bool is_unexpected = accounts[id].code == SPRY_ERROR_OPTION || accounts[id].code == SPRY_ERROR_PROTOCOL;
    g_log(G_LOG_DOMAIN, is_unexpected ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_DEBUG, "call %u: %s", id, error->message);
    accounts_close(id, spry_error_not_run(error) ? NOT_RUN : UNKNOWN);
}

static void on_echo(const GError *error, SpryBytes result, void *account) {
    uint32_t id = (uint32_t)((Account *)account - accounts);
    if (error) {
        close_failed(id, error);
        return;
    }
    g_autoptr(GByteArray) sent = argument_of(id);
    if (result.len != sent->len || memcmp(result.data, sent->data, sent->len) != 0)
        g_error("call %u got other bytes back than it sent", id);
    accounts_close(id, RAN);
}

void accounts_call(SpryClient *client, const SpryCallOptions *options, Form form, Behaviour behaviour, size_t padding) {
    uint32_t id;
    g_autoptr(GByteArray) argument = accounts_open(behaviour, padding, &id);
    SpryBytes data = { argument->data, argument->len }, result = { 0 };
    g_autoptr(GError) error = NULL;
    if (form == BLOCKING) {
        g_autoptr(SpryArena) arena = spry_arena_new();
        if (probe_echo(client, options, data, arena, &result, &error))
            on_echo(NULL, result, &accounts[id]);
    } else if (form == CALLBACK) {
        probe_echo_async(client, options, data, on_echo, &accounts[id], &error);
    } else if (form == ONEWAY_CALL) {
        if (probe_note(client, options, id, &error))
            accounts_close(id, UNKNOWN);
    } else {
        g_autoptr(GByteArray) echoed = stock_echo(client, options, argument, &error);
        if (echoed)
            on_echo(NULL, (SpryBytes){ echoed->data, echoed->len }, &accounts[id]);
    }
    if (error)
        close_failed(id, error);
}

bool accounts_are_nearly_full(void) {
    return atomic_load_explicit(&opened, memory_order_relaxed) > MAX_ACCOUNTS - 1000;
}

bool accounts_have_failed(void) {
    return failures;
}

unsigned accounts_unclosed(void) {
    unsigned done = latch_count(&closed);
    return atomic_load_explicit(&opened, memory_order_relaxed) - done;
}

void accounts_await(void) {
    latch_wait_for(&closed, opened);
}

Totals accounts_audit(void) {
    accounts_await();
    Totals totals = { .failures = failures };
    for (uint32_t id = 0; id < opened; id++) {
        const Account *account = &accounts[id];
        unsigned runs = account->runs;
        if (account->closings != 1 || runs < (account->fate == RAN) || runs > (account->fate != NOT_RUN))
            ck_abort_msg("call %u ran %u times and ended %u times, with fate %d and error code %d", id, runs,
                         account->closings, account->fate, account->failed ? (int)account->code : -1);
        totals.fates[account->fate]++;
        totals.errors[account->code] += account->failed;
        totals.runs_unanswered += account->failed && runs;
    }
    memset(accounts, 0, opened * sizeof *accounts);
    opened = failures = 0;
    pthread_mutex_lock(&closed.lock);
    closed.count = 0;
    pthread_mutex_unlock(&closed.lock);
    return totals;
}
