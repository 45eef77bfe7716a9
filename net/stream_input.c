/* A stream's input: reads bytes and delivers frames.
 *
 * Small frames pass through the loop's scratch buffer. A large one is read straight into a block of its own, which
 * grows with the bytes that have come and never with the size that the peer declares. */
#include "net/stream.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    LARGE_FRAME = 16 << 10,
    OPEN_ENDED_READ = 256 << 10, /* For a frame of unknown size, whose successors come along. */
    GROWTH = 32,                 /* Pages that no byte has reached cost nothing, so a large step saves copying. */
};

static bool wants_bytes(const SpryInput *in) {
    return !in->ended && (!in->paused || in->partial_since || in->stopped);
}

void spry_stream_stop_input(SpryStream *stream) {
    stream->in.stopped = true;
    stream->in.paused = false;
    stream->in.partial_since = 0;
    spry_stream_watch(stream, &stream->in.watch, wants_bytes(&stream->in));
}

void spry_stream_hold(SpryStream *stream) {
    stream->in.held = stream->in.paused = true;
    stream->in.partial_since = 0;
}

size_t spry_stream_unread(const SpryStream *stream) {
    int bytes = 0;
    return ioctl(stream->fd, FIONREAD, &bytes) == 0 ? (size_t)bytes : 0;
}

void spry_stream_end_input(SpryStream *stream) {
    shutdown(stream->fd, SHUT_RD);
}

void spry_stream_garble(SpryStream *stream, const char *why) {
    spry_stream_stop_input(stream);
    stream->handlers->garbled(stream, why);
}

/* Returns how many of the frame's `arrived` bytes are used up: none unless the owner drops it. */
static size_t await_frame(SpryStream *stream, const SpryFrame *frame, size_t arrived) {
    SpryInput *in = &stream->in;
    if (!in->partial_since)
        in->partial_since = stream->loop->now;
    bool matters = MAX(frame->size, arrived) >= LARGE_FRAME || frame->go_ahead.len;
    if (!matters || !stream->handlers->partial || stream->handlers->partial(stream, frame)) {
        in->awaited = frame->size;
        return 0;
    }
    spry_scanner_next(&in->scanner);
    if (!frame->size || frame->envelope.is_last) {
        spry_stream_stop_input(stream);
        return arrived;
    }
    in->to_drop = frame->size - arrived;
    in->delivered += frame->size;
    return arrived;
}

/* Returns how many bytes are used up. A frame that completes during a pause is scanned again after it. */
static size_t deliver(SpryStream *stream, const uint8_t *data, size_t len) {
    SpryInput *in = &stream->in;
    size_t used = MIN(in->to_drop, len);
    in->to_drop -= used;
    in->awaited = 0;
    if (used && !in->to_drop)
        in->partial_since = 0;

    for (; used < len && !in->stopped && (in->partial_since || !in->paused); spry_scanner_next(&in->scanner)) {
        SpryFrame frame;
        SpryScan scan = spry_frame_scan(&in->scanner, (SpryBytes){ data + used, len - used }, &frame);
        if (scan == SPRY_SCAN_PARTIAL)
            return used + await_frame(stream, &frame, len - used);
        in->partial_since = 0;
        if (in->paused)
            continue;
        if (scan == SPRY_SCAN_REFUSED) {
            spry_stream_garble(stream, spry_scanner_refusal(&in->scanner));
            continue;
        }
        used += frame.size;
        in->delivered += frame.size;
        if (scan == SPRY_SCAN_COMPLETE)
            stream->handlers->message(stream, &frame);
        if (SPRY_UNLIKELY(in->held)) {
            used -= frame.size;
            in->delivered -= frame.size;
        } else if (SPRY_UNLIKELY(frame.envelope.is_last) && scan == SPRY_SCAN_COMPLETE) {
            spry_stream_stop_input(stream);
        }
    }
    return used;
}

/* Makes these bytes all that waits, in a block of their own size: the one that held them may be far larger. */
static bool keep_waiting(SpryInput *in, const uint8_t *data, size_t len) {
    SpryBuffer rest = { 0 };
    bool kept = !len
                || (spry_buffer_resize(&rest, MAX(len, MIN(in->awaited, GROWTH * len)))
                    && spry_buffer_append(&rest, data, len));
    spry_buffer_clear(&in->waiting);
    in->waiting = rest;
    in->start = 0;
    return kept;
}

static void deliver_waiting(SpryStream *stream) {
    SpryInput *in = &stream->in;
    in->start += deliver(stream, in->waiting.data + in->start, in->waiting.len - in->start);
    if (in->start >= in->waiting.len || in->stopped)
        keep_waiting(in, NULL, 0);
    else if (in->start && in->partial_since
             && !keep_waiting(in, in->waiting.data + in->start, in->waiting.len - in->start))
        spry_stream_garble(stream, "memory has run out");
}

size_t spry_stream_receive(SpryStream *stream, uint8_t *into, size_t room, int flags, bool *ended) {
    ssize_t got = recv(stream->fd, into, room, flags);
    if (got > 0)
        return (size_t)got;
    *ended = got == 0 || (errno != EAGAIN && errno != EINTR);
    if (got < 0 && *ended)
        spry_stream_break_output(stream, errno);
    return 0;
}

/* What comes after a stop is discarded, and so need not be decrypted. */
static size_t receive(SpryStream *stream, uint8_t *into, size_t room) {
    SpryInput *in = &stream->in;
    size_t got = stream->tls.session && !in->stopped ? spry_stream_decrypt(stream, into, room, &in->ended)
                                                     : spry_stream_receive(stream, into, room, 0, &in->ended);
    in->scanner.at_end = in->ended && !stream->error;
    in->received += got;
    if (got)
        in->read_at = stream->loop->now;
    return got;
}

static bool read_large_frame(SpryStream *stream) {
    SpryInput *in = &stream->in;
    SpryBuffer *waiting = &in->waiting;
    size_t end = in->awaited ? in->awaited : waiting->len + OPEN_ENDED_READ;
    size_t deserved = in->awaited ? MIN(end, GROWTH * waiting->len) : 4 * waiting->len;
    bool grows = waiting->len == waiting->capacity || (deserved == in->awaited && deserved > waiting->capacity);
    if (grows && !spry_buffer_resize(waiting, deserved))
        return false;
    waiting->len += receive(stream, waiting->data + waiting->len, MIN(waiting->capacity, end) - waiting->len);
    deliver_waiting(stream);
    return true;
}

static bool read_small_frames(SpryStream *stream) {
    SpryInput *in = &stream->in;
    uint8_t *scratch = stream->loop->scratch;
    size_t len = in->stopped ? 0 : in->waiting.len;
    if (len)
        memcpy(scratch, in->waiting.data, len);
    spry_buffer_clear(&in->waiting);
    in->start = 0;

    len += receive(stream, scratch + len, SPRY_SCRATCH_SIZE - len);
    size_t used = deliver(stream, scratch, len), left = in->stopped ? 0 : len - used;
    return !left || keep_waiting(in, scratch + used, left);
}

/* A pause leaves the watch on until bytes come: most pauses end before that, and then cost no system call. */
void spry_stream_read(SpryWatch *watch) {
    SpryStream *stream = SPRY_CONTAINER_OF(watch, SpryStream, in.watch);
    SpryInput *in = &stream->in;
    if (!wants_bytes(in)) {
        spry_watch_set(watch, false);
        return;
    }
    do {
        bool is_large = MAX(in->awaited, in->waiting.len) >= LARGE_FRAME && !in->stopped;
        if (!(is_large ? read_large_frame(stream) : read_small_frames(stream)))
            spry_stream_garble(stream, "memory has run out");
        if (in->ended) {
            spry_stream_stop_input(stream);
            spry_buffer_clear(&in->waiting);
        }
    } while (SPRY_UNLIKELY(stream->tls.session) && wants_bytes(in) && spry_stream_has_plaintext(stream));
    spry_loop_defer(stream->loop, stream->update);
}

void spry_stream_resume(SpryStream *stream) {
    SpryInput *in = &stream->in;
    in->paused = in->held = false;
    if (in->waiting.len)
        deliver_waiting(stream);
    if (wants_bytes(in))
        spry_stream_watch(stream, &in->watch, true);
    if (wants_bytes(in) && spry_stream_has_plaintext(stream))
        spry_stream_read(&in->watch);
}

const uint8_t *spry_stream_keep(SpryStream *stream, const SpryFrame *frame, SpryArena *arena) {
    SpryBuffer *waiting = &stream->in.waiting;
    SpryBlock *block = spry_scanner_take_message(&stream->in.scanner);
    if (!block && frame->size >= LARGE_FRAME && frame->size == waiting->len)
        block = spry_buffer_steal(waiting);
    if (block) {
        spry_arena_adopt(arena, block);
        return frame->message.data;
    }
    uint8_t *copy = spry_arena_take(arena, frame->message.len);
    return copy ? memcpy(copy, frame->message.data, frame->message.len) : NULL;
}
