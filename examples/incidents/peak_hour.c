/* Peak hour: more calls come than the workers can serve. A server that takes them in order of arrival answers each
 * after its caller has gone. With its defaults it answers what it can and turns the rest away, and with a pool that is
 * raised by half under load it answers all. */
#include "callers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The load keeps 60 x 0.2 = 12 workers busy. */
enum {
    CALLS_PER_SECOND = 60,
    HANDLER_MS = 200,
    WORKERS = 10,
    CAPACITY = WORKERS * 1000 / HANDLER_MS, /* In calls a second. */
    TIMEOUT_MS = 700,
    MOST_ROWS = 60 /* Only a replay that has gone wrong takes so many. */
};

static void checkout(SpryCall *call, int32_t item) {
    g_usleep(HANDLER_MS * G_TIME_SPAN_MILLISECOND); /* Stands for a database. */
    shop_checkout_reply(call, item);
}

typedef struct {
    SpryHistogram queue_wait, handler_time;
} Times;

static void copy_times(const SpryMethodStats *stats, void *times) {
    if (g_str_equal(stats->method, "checkout"))
        *(Times *)times = (Times){ stats->queue_wait, stats->handler_time };
}

/* Histograms count from the server's start, so the figure of a period is a difference. */
static double mean_ms(const SpryHistogram *from, const SpryHistogram *to) {
    return (to->sum_ns - from->sum_ns) / 1e6 / (double)MAX(to->count - from->count, 1);
}

typedef struct {
    Outcomes calls;
    double wait_ms, handler_ms;
    uint64_t queued;
    uint32_t workers;
    SpryCondition condition;
} Second;

/* Lets a second of load pass, and prints what the callers and the server saw. */
static Second watch_a_second(SpryServer *server, Callers *callers, char **diagnosis) {
    Times from = { 0 }, to = { 0 };
    spry_server_method_stats(server, copy_times, &from);
    callers_run(callers, 1, CALLS_PER_SECOND, 1000);
    spry_server_method_stats(server, copy_times, &to);
    SpryPoolStats pool = SPRY_POOL_STATS;
    spry_pool_stats(spry_server_pool(server), &pool);

    Second second = { .calls = callers_take_outcomes(callers),
                      .wait_ms = mean_ms(&from.queue_wait, &to.queue_wait),
                      .handler_ms = mean_ms(&from.handler_time, &to.handler_time),
                      .queued = pool.queued,
                      .workers = pool.max_threads,
                      .condition = spry_server_diagnose(server, diagnosis) };
    printf("  %8u  %9u  %11u  %6" PRIu64 "  %7.0f ms  %9.0f ms\n", second.calls.answered, second.calls.timed_out,
           second.calls.failed, pool.queued, second.wait_ms, second.handler_ms);
    return second;
}

static bool times_out_in_the_queue(Second second) {
    return second.calls.timed_out > second.calls.answered && second.wait_ms > second.handler_ms
           && second.condition == SPRY_CONDITION_POOL_SATURATED;
}

static bool serves_what_it_can(Second second) {
    return second.calls.answered >= CAPACITY * 9 / 10 && second.calls.failed && !second.calls.timed_out;
}

static bool serves_all(Second second) {
    return second.calls.answered && !second.calls.timed_out && !second.calls.failed
           && second.wait_ms < second.handler_ms / 4 && second.condition == SPRY_CONDITION_CLEAR;
}

/* A busy machine can fail calls for a while too, so that alone proves nothing. */
static bool is_still_too_small(Second second) {
    return second.calls.failed + second.calls.timed_out && second.workers > WORKERS
           && second.workers <= CALLS_PER_SECOND * HANDLER_MS / 1000;
}

static bool watch_until(bool (*holds)(Second), const char *otherwise, SpryServer *server, Callers *callers,
                        GError **error) {
    puts("  answered  timed out  turned away  queued  queue wait  handler time");
    g_autofree char *diagnosis = NULL;
    Second second;
    int rows = 0;
    do {
        g_clear_pointer(&diagnosis, g_free);
        second = watch_a_second(server, callers, &diagnosis);
    } while (++rows < MOST_ROWS && !holds(second) && !is_still_too_small(second));
    printf("  The server says: %s\n", diagnosis);
    if (!holds(second))
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_TIMEOUT, otherwise);
    return holds(second);
}

static bool collapse(SpryServer *server, Callers *callers, GError **error) {
    printf("\nWith %d workers and --no-adaptive:\n", WORKERS);
    if (!watch_until(times_out_in_the_queue, "the callers did not time out in the queue", server, callers, error))
        return false;
    puts("Callers time out, yet the handler is no slower. The workers are busy with calls whose callers are leaving.");
    return true;
}

static bool cope(SpryServer *server, Callers *callers, GError **error) {
    printf("\nWith %d workers and the defaults:\n", WORKERS);
    if (!watch_until(serves_what_it_can, "the server did not shed the excess", server, callers, error))
        return false;
    puts("The server has learnt how long its callers wait. It answers what it can, and turns the rest away.");
    return true;
}

static bool grow(SpryServer *server, Callers *callers, uint32_t workers, GError **error) {
    if (!spry_pool_resize(spry_server_pool(server), 0, workers, 0, error))
        return false;
    printf("\nAfter resizing to %u workers, with no restart and under the same load:\n", workers);
    if (!watch_until(serves_all, "the server did not recover", server, callers, error))
        return false;
    puts("Every call is answered.");
    return true;
}

static bool replay(bool is_adaptive, uint32_t workers, GError **error) {
    static const ShopHandlers handlers = { .checkout = checkout };
    Callers callers = { .method = "checkout", .call = shop_checkout_async };
    g_autoptr(SpryServer) server = spry_server_new(
        &SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .workers = WORKERS, .no_adaptive = !is_adaptive), error);
    bool happened = server && spry_server_add(server, shop_service_new(&handlers, NULL), error)
                    && spry_server_start(server, error)
                    && callers_connect(&callers, 1, server, &SPRY_CLIENT_OPTIONS(.timeout_ms = TIMEOUT_MS), error)
                    && (is_adaptive ? cope(server, &callers, error) && grow(server, &callers, workers, error)
                                    : collapse(server, &callers, error));
    callers_close(&callers, 1);
    return happened;
}

static bool run(uint32_t workers, GError **error) {
    printf("Peak hour: %d calls a second, of %d ms each. Callers give up after %d ms. A row is a second.\n",
           CALLS_PER_SECOND, HANDLER_MS, TIMEOUT_MS);
    return replay(false, workers, error) && replay(true, workers, error);
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    guint64 workers = WORKERS * 3 / 2;
    g_autoptr(GError) error = NULL;
    if (argc > 2 || (argc == 2 && !g_ascii_string_to_unsigned(argv[1], 10, WORKERS + 1, 1000, &workers, NULL))) {
        fputs("Usage: incident-peak-hour [WORKERS], the size to resize to, from 11 to 1000\n", stderr);
        return 2;
    }
    if (callers_init(&error) && run((uint32_t)workers, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "peak-hour: %s\n", error->message);
    return EXIT_FAILURE;
}
