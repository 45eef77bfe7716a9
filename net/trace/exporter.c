/* Any thread adds to the queue, under its lock. All else is the loop's, which has one batch under way at a time. */
#include "net/trace/exporter.h"

#include "base/log.h"
#include "base/metrics.h"
#include "net/socket/socket.h"
#include "net/trace/otlp.h"
#include "net/trace/upload.h"

#include <http_parser.h>
#include <inttypes.h>
#include <spry/shutdown.h>

#define FIRST_PAUSE (250 * SPRY_MS)
#define LONGEST_PAUSE (8 * SPRY_SECOND)
#define WARNING_INTERVAL (60 * SPRY_SECOND)

enum {
    LAST_EXPORT_MS = 2000,
    STAGE = (SPRY_STAGE_CALLBACKS + SPRY_STAGE_LAST) / 2,
};

typedef enum {
    QUEUE_FULL,
    EXPORT_FAILED,
    REJECTED,
    DROP_REASONS
} DropReason;

typedef enum {
    RUNNING,
    FLUSHING, /* Nothing waits any more, and the first failure is the end. */
    STOPPED,
} Phase;

static const SpryTraceSettings *settings;
static SpryLoop *loop;
static char *collector_address;
static _Atomic uint64_t exported, dropped[DROP_REASONS];
static sem_t has_stopped;

static struct {
    pthread_mutex_t lock;
    GQueue spans;   /* Encoded, as GStrings. */
    SpryTime since; /* When it stopped being empty. */
    bool is_awake;  /* The job is posted. */
    SpryJob wake;
    atomic_uint places; /* Those taken. One is taken before its span is encoded, so that a drop costs little. */
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct {
    Phase phase;
    SpryUpload upload;
    SpryTimer timer; /* For the queue's delay, or the pause before a batch is sent again. */
    GString *batch;  /* Or NULL. */
    uint32_t batch_spans;
    SpryTime batch_deadline, pause;
    SpryTime quiet_until;
    uint64_t overflow; /* The spans that had found the queue full when the last batch was taken. */
} sender;

static void warn(const char *what) {
    if (spry_now() < sender.quiet_until)
        return;
    sender.quiet_until = spry_now() + WARNING_INTERVAL;
    spry_warn("spans for the collector at %s are being dropped: %s", collector_address, what);
}

/* Joins up to `most` spans, and says how many in `*count`. */
static GString *take_spans(uint32_t most, uint32_t *count) {
    GQueue taken = G_QUEUE_INIT;
    pthread_mutex_lock(&queue.lock);
    while (taken.length < most && queue.spans.length)
        g_queue_push_tail_link(&taken, g_queue_pop_head_link(&queue.spans));
    pthread_mutex_unlock(&queue.lock);
    *count = taken.length;
    queue.places -= taken.length;
    GString *joined = g_string_new(NULL);
    for (GString *span; (span = g_queue_pop_head(&taken)); g_string_free(span, true))
        g_string_append_len(joined, span->str, (gssize)span->len);
    return joined;
}

static void end_batch(uint64_t lost, DropReason reason) {
    dropped[reason] += lost;
    exported += sender.batch_spans - lost;
    g_string_free(g_steal_pointer(&sender.batch), true);
}

static void drop_queue(void) {
    uint32_t count;
    g_string_free(take_spans(UINT32_MAX, &count), true);
    dropped[EXPORT_FAILED] += count;
}

static void stop(void *data G_GNUC_UNUSED) {
    sender.phase = STOPPED;
    spry_upload_stop(&sender.upload);
    spry_timer_set(&sender.timer, SPRY_NEVER);
    if (sender.batch)
        end_batch(sender.batch_spans, EXPORT_FAILED);
    drop_queue();
    sem_post(&has_stopped);
}

static void send_batch(void) {
    SpryTime deadline = spry_after(spry_now(), settings->request_timeout_ms);
    spry_timer_set(&sender.timer, SPRY_NEVER);
    spry_upload_start(&sender.upload, sender.batch, MIN(deadline, sender.batch_deadline));
}

/* When the next batch is due, or SPRY_NEVER if there is no span. */
static SpryTime next_batch_at(void) {
    pthread_mutex_lock(&queue.lock);
    SpryTime due = !queue.spans.length ? SPRY_NEVER
                   : queue.spans.length >= settings->max_batch || sender.phase == FLUSHING
                       ? 0
                       : spry_after(queue.since, settings->delay_ms);
    pthread_mutex_unlock(&queue.lock);
    return due;
}

static void warn_of_overflow(void) {
    uint64_t overflow = dropped[QUEUE_FULL];
    if (overflow > sender.overflow)
        warn("the queue is full; see OTEL_BSP_MAX_QUEUE_SIZE and OTEL_TRACES_SAMPLER");
    sender.overflow = overflow;
}

static void advance(void) {
    if (sender.batch)
        return;
    SpryTime due = next_batch_at();
    if (sender.phase == STOPPED) {
        drop_queue();
    } else if (due <= spry_now()) {
        warn_of_overflow();
        sender.batch = take_spans(settings->max_batch, &sender.batch_spans);
        spry_otlp_wrap(sender.batch, settings->resource);
        sender.batch_deadline = spry_after(spry_now(), settings->batch_timeout_ms);
        sender.pause = FIRST_PAUSE;
        send_batch();
    } else if (sender.phase == FLUSHING) {
        stop(NULL);
    } else {
        spry_timer_set(&sender.timer, due);
    }
}

static void on_timer(SpryTimer *timer G_GNUC_UNUSED) {
    if (sender.batch && !sender.upload.is_busy)
        send_batch();
    else
        advance();
}

static void on_wake(SpryJob *job G_GNUC_UNUSED) {
    pthread_mutex_lock(&queue.lock);
    queue.is_awake = false;
    pthread_mutex_unlock(&queue.lock);
    advance();
}

static bool is_passing(unsigned status) {
    return !status || status == HTTP_STATUS_TOO_MANY_REQUESTS
           || (status >= HTTP_STATUS_BAD_GATEWAY && status <= HTTP_STATUS_GATEWAY_TIMEOUT);
}

static bool plan_retry(const SpryUploadResult *result) {
    SpryTime pause = (SpryTime)(g_random_double_range(0.5, 1) * (double)sender.pause);
    SpryTime at = spry_now() + MAX(pause, result->retry_after);
    if (!is_passing(result->status) || sender.phase != RUNNING || at >= sender.batch_deadline)
        return false;
    sender.pause = MIN(2 * sender.pause, LONGEST_PAUSE);
    spry_timer_set(&sender.timer, at);
    return true;
}

static void on_uploaded(const SpryUploadResult *result) {
    if (result->status / 100 == 2) {
        if (result->rejected)
            warn("it rejects some");
        end_batch(MIN(result->rejected, sender.batch_spans), REJECTED);
    } else if (!plan_retry(result)) {
        warn(result->why);
        end_batch(sender.batch_spans, EXPORT_FAILED);
        if (sender.phase == FLUSHING)
            stop(NULL);
    }
    advance();
}

void spry_exporter_add(const SpryTraceSpan *span) {
    if (queue.places++ >= settings->max_queued) {
        queue.places--;
        dropped[QUEUE_FULL]++;
        return;
    }
    GList *place = g_list_prepend(NULL, spry_otlp_span(span));
    pthread_mutex_lock(&queue.lock);
    g_queue_push_tail_link(&queue.spans, place);
    if (queue.spans.length == 1)
        queue.since = spry_now();
    bool wakes = !queue.is_awake && (queue.spans.length == 1 || queue.spans.length == settings->max_batch);
    queue.is_awake |= wakes;
    pthread_mutex_unlock(&queue.lock);
    if (wakes)
        spry_loop_post(loop, &queue.wake);
}

/* The start and the end. */

static void flush(void *data G_GNUC_UNUSED) {
    sender.phase = FLUSHING;
    on_timer(&sender.timer);
}

/* Spans that are lost do not make the shutdown fail. */
static bool send_last_spans(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error G_GNUC_UNUSED) {
    spry_loop_call(loop, flush, NULL);
    if (!spry_sem_wait_until(&has_stopped, spry_after(spry_now(), MIN(timeout_ms, LAST_EXPORT_MS)))) {
        spry_warn("the collector at %s has not taken the last spans in time", collector_address);
        spry_loop_call(loop, stop, NULL);
    }
    if (dropped[QUEUE_FULL])
        spry_warn("%" PRIu64 " spans were dropped because the queue was full; see OTEL_BSP_MAX_QUEUE_SIZE and "
                  "OTEL_TRACES_SAMPLER",
                  dropped[QUEUE_FULL]);
    return true;
}

static void collect(SpryCollector *collector G_GNUC_UNUSED, SpryMetrics *metrics) {
    static const char *const reasons[DROP_REASONS] = { "queue_full", "export_failed", "rejected" };
    spry_metrics_label(metrics, NULL);
    spry_metrics_counter(metrics, "spry_spans_exported_total", "Spans that the collector has accepted.", exported);
    for (size_t i = 0; i < DROP_REASONS; i++) {
        spry_metrics_label(metrics, "reason", reasons[i], NULL);
        spry_metrics_counter(metrics, "spry_spans_dropped_total", "Spans that were recorded and lost.", dropped[i]);
    }
}

static void start_sender(void *data G_GNUC_UNUSED) {
    spry_upload_init(&sender.upload, loop, &settings->endpoint, on_uploaded);
    spry_timer_init(&sender.timer, loop, on_timer);
}

bool spry_exporter_start(const SpryTraceSettings *given, GError **error) {
    static SpryCollector counters = { .collect = collect };
    settings = given;
    loop = spry_loop_start("spry-spans", error);
    if (!loop)
        return false;
    collector_address = spry_address_join(settings->endpoint.host, settings->endpoint.port);
    queue.wake.run = on_wake;
    sem_init(&has_stopped, 0, 0);
    spry_loop_call(loop, start_sender, NULL);
    if (settings->endpoint.tls)
        spry_certificates_follow(settings->endpoint.tls, loop);
    spry_collector_add(&counters);
    spry_shutdown_add((SpryStage)STAGE, send_last_spans, NULL, NULL);
    return true;
}
