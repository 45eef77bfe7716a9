/* The main thread starts the first calls, or at a fixed rate all of them. One callback thread counts the outcomes, and
 * at a fixed concurrency starts a call for each that ends. */
#include "cli/load/load.h"

#include "cli/report.h"

#include <inttypes.h>
#include <signal.h>
#include <spry/stub.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TICK (50 * SPRY_MS) /* How often a waiting main thread looks for a signal. */
#define PROGRESS_INTERVAL (250 * SPRY_MS)
#define OVERTIME SPRY_SECOND /* How long after the end a sender that is behind may still catch up. */

enum {
    MAX_BYTES_IN_FLIGHT = 1 << 30,
};

static atomic_int caught_signal;

typedef struct {
    const CliTarget *target;
    const CliPlan *plan;
    SpryClient *client;
    SpryCallOptions options;
    uint64_t max_in_flight;
    SpryTime start, end;
    bool shows_progress;
    SpryTime shown_at; /* With the next, the main thread's. */
    uint64_t shown_calls;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t idle;
    uint64_t begun, in_flight;
    CliResults *results;
    GError *fatal;
} Load;

typedef struct {
    Load *load;
    SpryTime due; /* Its latency counts from here. */
} Call;

void cli_results_free(CliResults *results) {
    for (size_t i = 0; i < CLI_OUTCOMES; i++)
        g_clear_error(&results->first_errors[i]);
    g_free(results);
}

static CliOutcome outcome_of(const GError *error) {
    if (!error)
        return CLI_OK;
    switch (error->code) {
    case SPRY_ERROR_THROWN:
        return CLI_THROWN;
    case SPRY_ERROR_OVERLOADED:
    case SPRY_ERROR_SHUTTING_DOWN:
        return CLI_REJECTED;
    case SPRY_ERROR_APPLICATION:
        return CLI_SERVER_ERROR;
    case SPRY_ERROR_TIMEOUT:
        return CLI_TIMEOUT;
    case SPRY_ERROR_CANCELLED:
        return CLI_CANCELLED;
    default:
        return CLI_TRANSPORT_ERROR;
    }
}

/* With the lock held, as for the next three. */
static bool is_stopped(const Load *load) {
    return caught_signal || load->fatal;
}

static bool may_begin(const Load *load, SpryTime due) {
    return load->begun < load->plan->calls && due < load->end && !is_stopped(load);
}

static uint64_t count_ended(const Load *load) {
    return load->begun - load->in_flight;
}

static void record(Load *load, const GError *error, SpryTime due, SpryTime now) {
    CliResults *results = load->results;
    CliOutcome outcome = outcome_of(error);
    if (outcome == CLI_TRANSPORT_ERROR && spry_error_not_run(error) && count_ended(load) == 0)
        load->fatal = g_error_copy(error); /* There is no server to measure. */
    if (error && !results->first_errors[outcome])
        results->first_errors[outcome] = g_error_copy(error);
    results->counts[outcome]++;
    spry_fine_histogram_record(&results->latencies[outcome], now - due);
}

static void on_ended(const GError *error, void *data);

static void complete(SpryFunction callback, const GError *error, const void *result G_GNUC_UNUSED, void *data) {
    ((void (*)(const GError *, void *))callback)(error, data);
}

/* Without the lock. The call is counted as in flight already. One that cannot start means that none can. */
static void send_call(Load *load, SpryTime due) {
    Call *call = g_memdup2(&(Call){ load, due }, sizeof *call);
    g_autoptr(GError) error = NULL;
    if (spry_stub_call_async(load->client, &load->options, load->target->steps->table, load->target->steps->args,
                             (SpryFunction)on_ended, call, &error))
        return;
    g_free(call);
    pthread_mutex_lock(&load->lock);
    load->in_flight--;
    if (!load->fatal)
        load->fatal = g_steal_pointer(&error);
    pthread_mutex_unlock(&load->lock);
}

static void on_ended(const GError *error, void *data) {
    SpryTime now = spry_now();
    g_autofree Call *call = data;
    Load *load = call->load;
    pthread_mutex_lock(&load->lock);
    record(load, error, call->due, now);
    bool goes_on = !load->plan->rate && may_begin(load, now);
    if (goes_on)
        load->begun++;
    else if (--load->in_flight == 0 && !may_begin(load, now))
        pthread_cond_signal(&load->idle);
    pthread_mutex_unlock(&load->lock);
    if (goes_on)
        send_call(load, now);
}

/* From here on, the main thread, with the lock held. A slow terminal must not hold up the callbacks. */
static void show_progress(Load *load, SpryTime now) {
    if (!load->shows_progress || now < load->shown_at + PROGRESS_INTERVAL)
        return;
    uint64_t ended = count_ended(load), failed = ended - load->results->counts[CLI_OK], in_flight = load->in_flight;
    pthread_mutex_unlock(&load->lock);
    fprintf(stderr, "\r%.1f s  %" PRIu64 " calls  %.0f/s  %" PRIu64 " failed  %" PRIu64 " in flight\033[K",
            (double)(now - load->start) / SPRY_SECOND, ended,
            (double)(ended - load->shown_calls) * SPRY_SECOND / (double)(now - load->shown_at), failed, in_flight);
    load->shown_at = now;
    load->shown_calls = ended;
    pthread_mutex_lock(&load->lock);
}

static void begin_call(Load *load, SpryTime due) {
    load->begun++;
    load->in_flight++;
    pthread_mutex_unlock(&load->lock);
    send_call(load, due);
    pthread_mutex_lock(&load->lock);
}

static SpryTime time_for(const Load *load, uint64_t calls) {
    uint64_t rate = load->plan->rate;
    return (SpryTime)(calls / rate * SPRY_SECOND + calls % rate * SPRY_SECOND / rate);
}

static uint64_t count_due(const Load *load) {
    const CliPlan *plan = load->plan;
    return plan->duration == SPRY_NEVER
               ? plan->calls
               : MIN(plan->calls, ((uint64_t)(plan->duration / SPRY_MS) * plan->rate + 999) / 1000);
}

static void skip_calls(Load *load, uint64_t count) {
    load->begun += count;
    load->results->counts[CLI_NOT_SENT] += count;
}

/* A call is due when the rate says so, however the earlier ones fare. If it leaves late, that counts as latency. */
static void keep_rate(Load *load) {
    prctl(PR_SET_TIMERSLACK, 1UL); /* By default, the kernel may add 50 us to each wait. */
    for (SpryTime due; may_begin(load, due = load->start + time_for(load, load->begun));) {
        SpryTime now = spry_now();
        if (now < due)
            spry_cond_wait_until(&load->idle, &load->lock, MIN(due, now + TICK));
        else if (now - OVERTIME > load->end)
            skip_calls(load, count_due(load) - load->begun);
        else if (load->in_flight < load->max_in_flight)
            begin_call(load, due);
        else
            skip_calls(load, 1);
        show_progress(load, now);
    }
}

static void run(Load *load) {
    pthread_mutex_lock(&load->lock);
    load->start = load->shown_at = spry_now();
    load->end = load->plan->duration == SPRY_NEVER ? SPRY_NEVER : load->start + load->plan->duration;
    if (load->plan->rate)
        keep_rate(load);
    for (uint64_t i = 0; i < load->plan->concurrency && may_begin(load, load->start); i++)
        begin_call(load, spry_now());

    while (load->in_flight) {
        if (is_stopped(load))
            spry_canceller_cancel(load->options.canceller);
        spry_cond_wait_until(&load->idle, &load->lock, spry_now() + TICK);
        show_progress(load, spry_now());
    }
    CliResults *results = load->results;
    results->elapsed = spry_now() - load->start;
    if (load->plan->rate && !is_stopped(load)) /* The last call has its share of the time too. */
        results->elapsed = MAX(results->elapsed, time_for(load, load->begun));
    results->signal = caught_signal;
    pthread_mutex_unlock(&load->lock);
    if (load->shown_at != load->start)
        fputs("\r\033[K", stderr);
}

static void on_signal(int number) {
    caught_signal = number;
}

/* A second one ends the process. */
static void catch_signals(void) {
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Each call in flight holds a copy of the request. */
static uint64_t limit_in_flight(const CliTarget *target, const CliPlan *plan, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) request =
        spry_encode(target->steps->table->args, target->steps->args, SPRY_PROTOCOL_BINARY, &failure);
    if (!request)
        return cli_fail(error, CLI_EXIT_USAGE, "%s", failure->message);
    uint64_t most = CLAMP(MAX_BYTES_IN_FLIGHT / g_bytes_get_size(request), 1, CLI_MAX_IN_FLIGHT);
    if (MIN(plan->concurrency, plan->calls) > most)
        return cli_fail(error, CLI_EXIT_USAGE, "so many such requests take over 1 GiB; lower --concurrency to %" PRIu64,
                        most);
    return most;
}

static SpryClient *new_client(const CliTarget *target, const CliPlan *plan, SpryPool *callbacks, GError **error) {
    SpryClientOptions options = target->options;
    options.callback_pool = callbacks;
    options.max_calls = SPRY_UNLIMITED;
    options.connections = (uint32_t)plan->connections;
    /* Otherwise the first connection to open would take all the first calls. */
    options.calls_per_connection = (uint32_t)((plan->concurrency + plan->connections - 1) / plan->connections);
    return cli_target_new_client(target, &options, error);
}

CliResults *cli_run_load(const CliTarget *target, const CliPlan *plan, GError **error) {
    uint64_t max_in_flight = limit_in_flight(target, plan, error);
    if (!max_in_flight)
        return NULL;
    g_autoptr(SpryPool) callbacks =
        spry_pool_new(&SPRY_POOL_OPTIONS(.name = "spry-bench", .max_threads = 1, .max_queued = SPRY_UNLIMITED), error);
    g_autoptr(SpryClient) client = callbacks ? new_client(target, plan, callbacks, error) : NULL;
    if (!client)
        return NULL;

    g_autoptr(SpryCanceller) canceller = spry_canceller_new();
    g_autoptr(CliResults) results = g_new0(CliResults, 1);
    target->steps->table->complete = complete;
    Load load = {
        .target = target,
        .plan = plan,
        .client = client,
        .options = SPRY_CALL_OPTIONS(.headers = &target->headers, .canceller = canceller),
        .max_in_flight = max_in_flight,
        .shows_progress = isatty(STDERR_FILENO),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle = PTHREAD_COND_INITIALIZER,
        .results = results,
    };
    catch_signals();
    run(&load);
    spry_pool_free(g_steal_pointer(&callbacks)); /* Waits for the last callback to leave `load`. */
    if (!load.fatal)
        return g_steal_pointer(&results);
    g_propagate_error(error, load.fatal);
    return NULL;
}
