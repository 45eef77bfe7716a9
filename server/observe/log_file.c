/* Lines gather in one buffer while the writer empties the other. It never holds the lock during a system call. */
#include "server/observe/log_file.h"

#include "base/log.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINGER (10 * SPRY_MS)   /* Lines gather for so long, to share a wake-up and a write. */
#define FLUSH (5 * SPRY_SECOND) /* The longest that a flush takes, ... */
#define STUCK SPRY_SECOND       /* ... and that it waits for a reader that takes nothing. */
#define ROTATION SPRY_SECOND    /* logrotate fails if the file that it has just moved is back before it makes one. */

enum {
    ROOM = 2 << 20, /* Of each buffer. */
    POLL_MS = 100,
};

struct SpryLogFile {
    char *path; /* NULL for stdout. */
    atomic_uint references;
    atomic_bool is_closed;
    atomic_bool has_stuck;
    _Atomic SpryTime stuck_at; /* When to give up on the write that is under way, or 0. */
    _Atomic uint64_t dropped;
    SpryLogLimit warnings;

    /* The writer's. */
    int fd; /* -1 while a FIFO has had no reader, or the file is gone. */
    struct stat file;
    SpryTime missing_since; /* Since when the path has led nowhere, or 0. */
    uint64_t reported;      /* Of `dropped`. */
    char *spare;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t has_work, has_written;
    char *lines;
    size_t len;
    uint64_t added, done; /* In bytes, since the start. */
    bool has_ended;
};

static void release(SpryLogFile *log) {
    if (atomic_fetch_sub(&log->references, 1) != 1)
        return;
    g_free(log->path);
    g_free(log->spare);
    g_free(log->lines);
    g_free(log);
}

static const char *name_of(const SpryLogFile *log) {
    return log->path ? log->path : "stdout";
}

/* On failure the old file stays in use, and errno is set. */
static bool reopen(SpryLogFile *log) {
    int fd = log->path ? open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0640)
                       : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if (log->fd >= 0)
        close(log->fd);
    log->fd = fd;
    fstat(fd, &log->file);
    return true;
}

static bool is_deleted(int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 && !file.st_nlink;
}

static void follow_path(SpryLogFile *log) {
    struct stat named;
    bool is_there = stat(log->path, &named) == 0;
    if (is_there || !log->missing_since)
        log->missing_since = is_there ? 0 : spry_now();
    if (is_there && log->fd >= 0 && named.st_ino == log->file.st_ino && named.st_dev == log->file.st_dev)
        return;
    if (is_deleted(log->fd)) { /* What went there would be lost, and not counted. */
        close(log->fd);
        log->fd = -1;
    }
    bool is_due = is_there || log->fd < 0 || spry_now() >= log->missing_since + ROTATION;
    if (is_due && !reopen(log) && errno != ENXIO)
        spry_warn_limited(&log->warnings, "cannot open the access log %s again: %s", log->path, g_strerror(errno));
}

/* The length of the whole lines among the first `len` bytes. */
static size_t whole_lines(const char *text, size_t len) {
    const char *last = memrchr(text, '\n', len);
    return last ? (size_t)(last + 1 - text) : 0;
}

/* Returns how much was written. If that is not all, errno says why. */
static size_t write_piece(SpryLogFile *log, const char *text, size_t len) {
    size_t at = 0;
    errno = ENXIO;
    while (at < len && log->fd >= 0 && !log->is_closed) {
        if (poll(&(struct pollfd){ .fd = log->fd, .events = POLLOUT }, 1, POLL_MS) <= 0)
            continue;
        ssize_t written = write(log->fd, text + at, len - at);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            break;
        at += (size_t)MAX(written, 0);
    }
    return at;
}

/* A disk has filled up within a line. Only a file that still ends with those bytes can lose them again. */
static void take_back(const SpryLogFile *log, size_t len) {
    struct stat file;
    off_t end = lseek(log->fd, 0, SEEK_CUR), start = end - (off_t)len;
    if (start >= 0 && fstat(log->fd, &file) == 0 && file.st_size == end && ftruncate(log->fd, start) == 0)
        lseek(log->fd, start, SEEK_SET);
}

static uint64_t count_lines(const char *text, size_t len) {
    uint64_t count = 0;
    for (size_t i = 0; i < len; i++)
        count += text[i] == '\n';
    return count;
}

/* Returns 0, or the errno for which the rest was dropped. */
static int write_lines(SpryLogFile *log, const char *text, size_t len) {
    for (size_t piece; len; text += piece, len -= piece) {
        piece = S_ISREG(log->file.st_mode) ? len : whole_lines(text, MIN(len, (size_t)SPRY_LONGEST_LOG_LINE));
        log->stuck_at = spry_now() + (S_ISREG(log->file.st_mode) ? FLUSH : STUCK);
        size_t written = write_piece(log, text, piece);
        if (written == piece)
            continue;
        int cause = errno;
        size_t kept = whole_lines(text, written);
        if (written > kept)
            take_back(log, written - kept);
        log->dropped += count_lines(text + kept, len - kept);
        return cause;
    }
    return 0;
}

static void write_batch(SpryLogFile *log, size_t len) {
    log->stuck_at = spry_now() + FLUSH;
    if (log->path)
        follow_path(log);
    int cause = write_lines(log, log->spare, len);
    log->stuck_at = 0;
    uint64_t dropped = log->dropped;
    if (dropped != log->reported && !log->is_closed)
        spry_warn_limited(&log->warnings, "the access log %s has dropped %" PRIu64 " lines so far: %s", name_of(log),
                          dropped,
                          cause == ENXIO || cause == EPIPE ? "it is gone, or has no reader"
                          : cause                          ? g_strerror(cause)
                                                           : "they came faster than it took them");
    log->reported = dropped;
}

static void run_writer(void *data) {
    SpryLogFile *log = data;
    pthread_mutex_lock(&log->lock);
    while (!log->is_closed) {
        if (!log->len) {
            pthread_cond_wait(&log->has_work, &log->lock);
            continue;
        }
        if (log->len < ROOM / 4)
            spry_cond_wait_until(&log->has_work, &log->lock, spry_now() + LINGER);
        char *full = log->lines;
        size_t len = log->len;
        log->lines = log->spare;
        log->spare = full;
        log->len = 0;
        pthread_mutex_unlock(&log->lock);
        write_batch(log, len);
        pthread_mutex_lock(&log->lock);
        log->done += len;
        pthread_cond_broadcast(&log->has_written);
    }
    pthread_mutex_unlock(&log->lock);
    if (log->fd >= 0)
        close(log->fd);
    pthread_mutex_lock(&log->lock);
    log->has_ended = true;
    pthread_cond_broadcast(&log->has_written);
    pthread_mutex_unlock(&log->lock);
    release(log);
}

/* A FIFO may get its reader later. */
static bool open_first(SpryLogFile *log, GError **error) {
    if (reopen(log))
        return true;
    int cause = errno;
    if (cause == ENXIO && log->path && stat(log->path, &log->file) == 0 && S_ISFIFO(log->file.st_mode))
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot open the access log %s: %s", name_of(log),
                g_strerror(cause));
    return false;
}

SpryLogFile *spry_log_file_open(const char *path, GError **error) {
    SpryLogFile *log = g_new(SpryLogFile, 1);
    *log = (SpryLogFile){
        .path = g_str_equal(path, "-") ? NULL : g_strdup(path),
        .references = 2,
        .fd = -1,
        .spare = g_malloc(ROOM),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_written = PTHREAD_COND_INITIALIZER,
        .lines = g_malloc(ROOM),
    };
    pthread_t writer;
    if (open_first(log, error) && spry_thread_start(&writer, "thrift-access", run_writer, log, error)) {
        pthread_detach(writer);
        return log;
    }
    if (log->fd >= 0)
        close(log->fd);
    log->references = 1;
    release(log);
    return NULL;
}

void spry_log_file_add(SpryLogFile *log, const char *line, size_t len) {
    pthread_mutex_lock(&log->lock);
    size_t before = log->len;
    if (len > ROOM - before) {
        log->dropped++;
    } else {
        memcpy(log->lines + before, line, len);
        log->len += len;
        log->added += len;
        if (!before || (before < ROOM / 4 && log->len >= ROOM / 4))
            pthread_cond_signal(&log->has_work);
    }
    pthread_mutex_unlock(&log->lock);
}

uint64_t spry_log_file_dropped(SpryLogFile *log) {
    return log ? log->dropped : 0;
}

void spry_log_file_flush(SpryLogFile *log) {
    if (!log)
        return;
    SpryTime deadline = spry_now() + FLUSH;
    pthread_mutex_lock(&log->lock);
    uint64_t goal = log->added;
    for (SpryTime now; log->done < goal && (now = spry_now()) < deadline;) {
        SpryTime stuck_at = log->stuck_at;
        if (stuck_at && now >= stuck_at)
            break;
        spry_cond_wait_until(&log->has_written, &log->lock, now + POLL_MS * SPRY_MS);
    }
    bool is_flushed = log->done >= goal;
    pthread_mutex_unlock(&log->lock);
    if (!is_flushed && !atomic_exchange(&log->has_stuck, true))
        spry_warn("the access log %s is stuck, so its last lines may be lost", name_of(log));
}

/* The writer may be in a system call for good, and then frees the log if it ever returns. */
void spry_log_file_close(SpryLogFile *log) {
    if (!log)
        return;
    SpryTime deadline = spry_now() + STUCK;
    pthread_mutex_lock(&log->lock);
    log->is_closed = true;
    pthread_cond_signal(&log->has_work);
    while (!log->has_ended && spry_cond_wait_until(&log->has_written, &log->lock, deadline))
        continue;
    pthread_mutex_unlock(&log->lock);
    release(log);
}
