/* Lines wait in a ring, so logging allocates nothing. One thread at a time delivers the first of them, without the
 * lock, and takes it out only afterwards. */
#include "base/log.h"

#include "base/spawn.h"

#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_PATIENCE SPRY_SECOND
#define LINGER (100 * SPRY_MS) /* So that threads which come and go one by one do not each start the log's. */

enum {
    MOST_LINES = 256,
    LINE_SIZE = 2048,
};

typedef struct {
    GLogLevelFlags level;
    char text[LINE_SIZE];
} Line;

typedef struct {
    unsigned first, count;
    uint64_t dropped, unreported;
    SpryTime delivering_since; /* Zero between lines. */
    bool has_thread;
    int holds;
} Queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Queue queue;
static Line lines[MOST_LINES];
static _Thread_local bool delivers;

/* With the lock held, as for the next three. NULL if the ring is full. */
static Line *add_line(GLogLevelFlags level) {
    if (queue.count == MOST_LINES)
        return NULL;
    Line *line = &lines[(queue.first + queue.count++) % MOST_LINES];
    line->level = level;
    return line;
}

/* The first place that comes free goes to the report of what was dropped, which so stands where the gap is. */
static void deliver_line(void) {
    const Line *line = &lines[queue.first];
    queue.delivering_since = spry_now();
    delivers = true;
    pthread_mutex_unlock(&lock);
    g_log(G_LOG_DOMAIN, line->level, "%s", line->text);
    pthread_mutex_lock(&lock);
    delivers = false;
    queue.delivering_since = 0;
    queue.first = --queue.count ? (queue.first + 1) % MOST_LINES : 0;
    if (queue.unreported)
        g_snprintf(add_line(G_LOG_LEVEL_WARNING)->text, LINE_SIZE,
                   "%" G_GUINT64_FORMAT " lines were dropped, because the log did not keep up", queue.unreported);
    queue.unreported = 0;
    pthread_cond_broadcast(&changed);
}

static bool can_deliver(void) {
    return queue.count && !queue.delivering_since;
}

static bool can_write_stderr(void) {
    struct pollfd out = { .fd = STDERR_FILENO, .events = POLLOUT };
    return poll(&out, 1, 0) == 1 && out.revents == POLLOUT;
}

static void deliver_lines(void *data G_GNUC_UNUSED) {
    pthread_mutex_lock(&lock);
    for (bool has_lingered = false; !has_lingered || queue.holds || queue.count;) {
        while (can_deliver())
            deliver_line();
        has_lingered = !spry_cond_wait_until(&changed, &lock, queue.holds ? SPRY_NEVER : spry_now() + LINGER);
    }
    queue.has_thread = false;
    pthread_mutex_unlock(&lock);
}

/* With the lock held, as for the next. */
static void start_thread(void) {
    if (queue.has_thread)
        return;
    pthread_t thread;
    queue.has_thread = spry_spawn(&thread, (SpryThreadOptions){ .name = "spry-log" }, deliver_lines, NULL, NULL, NULL);
    if (queue.has_thread)
        pthread_detach(thread);
}

/* If no thread is to be had, one of the program's own stands in. Otherwise the lines wait for the next try. */
static void see_to_delivery(void) {
    if (queue.count)
        start_thread();
    while (!queue.has_thread && !spry_thread_name() && can_deliver() && can_write_stderr())
        deliver_line();
}

/* A write that is stuck holds the lock of stderr, which exit takes to flush it. */
__attribute__((destructor)) static void at_exit(void) {
    if (spry_log_wait(FLUSH_PATIENCE))
        return;
    if (ftrylockfile(stderr) == 0)
        funlockfile(stderr);
    else
        __fsetlocking(stderr, FSETLOCKING_BYCALLER);
}

/* The handler comes before the program's older ones, which may close its log. The destructor is for later lines. */
static void watch_exit(void) {
    atexit(at_exit);
}

static void lock_for_use(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
    pthread_mutex_lock(&lock);
}

/* The lines are the parent's to log. */
static void after_fork_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&changed, NULL);
    queue = (Queue){ .holds = spry_thread_name() != NULL };
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

void spry_log_hold(void) {
    lock_for_use();
    queue.holds++;
    start_thread();
    pthread_mutex_unlock(&lock);
}

void spry_log_release(void) {
    pthread_mutex_lock(&lock);
    if (--queue.holds == 0)
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void spry_log(GLogLevelFlags level, const char *format, ...) {
    lock_for_use();
    Line *line = add_line(level);
    if (line) {
        va_list args;
        va_start(args, format);
        g_vsnprintf(line->text, sizeof line->text, format, args);
        va_end(args);
        pthread_cond_broadcast(&changed);
    } else {
        queue.dropped++;
        queue.unreported++;
    }
    see_to_delivery();
    pthread_mutex_unlock(&lock);
}

uint64_t spry_log_dropped(void) {
    pthread_mutex_lock(&lock);
    uint64_t dropped = queue.dropped;
    pthread_mutex_unlock(&lock);
    return dropped;
}

/* A log handler that calls exit must not wait for itself. */
bool spry_log_wait(SpryTime patience) {
    pthread_mutex_lock(&lock);
    see_to_delivery();
    SpryTime deadline = (queue.delivering_since ? queue.delivering_since : spry_now()) + patience;
    while (queue.count && queue.has_thread && !delivers && spry_cond_wait_until(&changed, &lock, deadline))
        continue;
    bool is_empty = !queue.count;
    pthread_mutex_unlock(&lock);
    return is_empty;
}

void spry_log_flush(void) {
    if (!spry_thread_name())
        spry_log_wait(FLUSH_PATIENCE);
}

void spry_warn_limited(SpryLogLimit *limit, const char *format, ...) {
    SpryTime now = spry_now(), quiet_until = atomic_load(&limit->quiet_until);
    if (now < quiet_until || !atomic_compare_exchange_strong(&limit->quiet_until, &quiet_until, now + SPRY_SECOND)) {
        atomic_fetch_add(&limit->suppressed, 1);
        return;
    }

    char text[LINE_SIZE];
    va_list args;
    va_start(args, format);
    g_vsnprintf(text, sizeof text, format, args);
    va_end(args);

    unsigned suppressed = atomic_exchange(&limit->suppressed, 0);
    if (suppressed)
        spry_warn("%s (and %u more like it)", text, suppressed);
    else
        spry_warn("%s", text);
}

const char *spry_printable(char *out, size_t size, const char *text, size_t len) {
    size_t at = 0;
    while (at < len) {
        gunichar letter = g_utf8_get_char_validated(text + at, (gssize)(len - at));
        bool printable = g_unichar_validate(letter) && g_unichar_isprint(letter);
        size_t width = printable ? (size_t)g_unichar_to_utf8(letter, NULL) : 1;
        if (at + width >= size)
            break;
        memcpy(out + at, printable ? text + at : "?", width);
        at += width;
    }
    out[at] = '\0';
    return out;
}
