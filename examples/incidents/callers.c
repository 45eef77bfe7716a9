#include "callers.h"

/* The callbacks only count, so one thread does for them. */
bool callers_init(GError **error) {
    return spry_set_callback_threads(1, error);
}

bool callers_connect(Callers *callers, size_t count, const SpryServer *server, const SpryClientOptions *options,
                     GError **error) {
    for (size_t i = 0; i < count; i++) {
        callers[i].client = spry_client_new(spry_server_address(server), options, error);
        if (!callers[i].client)
            return false;
    }
    return true;
}

static void count_outcome(const GError *error, int32_t result G_GNUC_UNUSED, void *data) {
    Callers *callers = data;
    if (!error)
        callers->answered++;
    else if (g_error_matches(error, SPRY_ERROR, SPRY_ERROR_TIMEOUT))
        callers->timed_out++;
    else
        callers->failed++;
    callers->in_flight--;
}

void callers_run(Callers *callers, size_t count, int per_second, int ms) {
    gint64 start = g_get_monotonic_time();
    for (int item = 1; item <= per_second * ms / 1000; item++) {
        for (size_t i = 0; i < count; i++) {
            g_autoptr(GError) error = NULL;
            callers[i].in_flight++;
            if (!callers[i].call(callers[i].client, &SPRY_CALL_OPTIONS(.timeout_ms = callers[i].timeout_ms), item,
                                 count_outcome, &callers[i], &error))
                count_outcome(error, 0, &callers[i]);
        }
        /* Counted from the start, so that oversleeping does not lower the rate. */
        gint64 early = start + item * G_TIME_SPAN_SECOND / per_second - g_get_monotonic_time();
        if (early > 0)
            g_usleep((gulong)early);
    }
}

void callers_wait(Callers *callers, size_t count) {
    for (size_t i = 0; i < count; i++)
        while (callers[i].in_flight)
            g_usleep(10 * G_TIME_SPAN_MILLISECOND);
}

Outcomes callers_take_outcomes(Callers *callers) {
    return (Outcomes){ .answered = atomic_exchange(&callers->answered, 0),
                       .timed_out = atomic_exchange(&callers->timed_out, 0),
                       .failed = atomic_exchange(&callers->failed, 0) };
}

void callers_close(Callers *callers, size_t count) {
    callers_wait(callers, count);
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(&callers[i].client, spry_client_free);
}
