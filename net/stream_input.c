/* A stream's input: reads bytes and delivers frames.
 *
 * Small frames pass through the loop's scratch buffer. A large one is read straight into a block of its own, which
 * grows with the bytes that have come and never with the size that the peer declares. */
#include "net/stream.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    LARGE_FRAME = 16 << 10,
    GROWTH = 32, /* Pages that no byte has reached cost nothing, so a large step saves copying. */
};

static bool wants_bytes(const SpryInput *in) {
    return !in->ended && (!in->paused || in->partial_since || in->stopped);
}

void spry_stream_stop_input(SpryStream *stream) {
    stream->in.stopped = true;
    stream->in.paused = false;
    stream->in.partial_since = 0;
    spry_watch_set(&stream->in.watch, wants_bytes(&stream->in));
}

static void garble(SpryStream *stream, const char *why) {
    spry_stream_stop_input(stream);
    stream->handlers->garbled(stream, why);
}

/* Returns how many of the frame's `arrived` bytes are used up: none unless the owner drops it. */
static size_t await_frame(SpryStream *stream, const SpryFrame *frame, size_t arrived) {
    SpryInput *in = &stream->in;
    if (!in->partial_since)
        in->partial_since = stream->loop->now;
    if (frame->size < LARGE_FRAME || !stream->handlers->partial || stream->handlers->partial(stream, frame)) {
        in->awaited = frame->size;
        return 0;
    }
    in->to_drop = frame->size - arrived;
    in->delivered += frame->size;
    return arrived;
}

/* Returns how many bytes are used up. */
static size_t deliver(SpryStream *stream, const uint8_t *data, size_t len) {
    SpryInput *in = &stream->in;
    size_t used = MIN(in->to_drop, len);
    in->to_drop -= used;
    in->awaited = 0;
    if (used && !in->to_drop)
        in->partial_since = 0;

    while (used < len && !in->stopped) {
        SpryFrame frame;
        SpryScan scan = spry_frame_scan((SpryBytes){ data + used, len - used }, stream->max_message, &frame);
        if (scan == SPRY_SCAN_PARTIAL && (in->partial_since || !in->paused))
            return used + await_frame(stream, &frame, len - used);
        in->partial_since = 0;
        if (in->paused)
            break;
        if (scan != SPRY_SCAN_COMPLETE) {
            garble(stream, spry_scan_text(scan, &frame, stream->max_message).text);
            break;
        }
        used += frame.size;
        in->delivered += frame.size;
        stream->handlers->message(stream, &frame);
    }
    return used;
}

static void deliver_waiting(SpryStream *stream) {
    SpryInput *in = &stream->in;
    in->start += deliver(stream, in->waiting.data + in->start, in->waiting.len - in->start);
    if (in->start >= in->waiting.len || in->stopped) {
        spry_buffer_clear(&in->waiting);
        in->start = 0;
    } else if (in->start && in->partial_since) {
        in->waiting.len -= in->start;
        memmove(in->waiting.data, in->waiting.data + in->start, in->waiting.len);
        in->start = 0;
    }
}

/* Returns 0 if nothing came. */
static size_t receive(SpryStream *stream, uint8_t *into, size_t room) {
    SpryInput *in = &stream->in;
    ssize_t got = recv(stream->fd, into, room, 0);
    if (got > 0) {
        in->received += (size_t)got;
        in->read_at = stream->loop->now;
        return (size_t)got;
    }
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    if (got < 0)
        spry_stream_break_output(stream, errno);
    in->ended = true;
    spry_stream_stop_input(stream);
    return 0;
}

static bool read_large_frame(SpryStream *stream) {
    SpryInput *in = &stream->in;
    SpryBuffer *waiting = &in->waiting;
    size_t deserved = MIN(in->awaited, GROWTH * waiting->len);
    bool grows = waiting->len == waiting->capacity || (deserved == in->awaited && deserved > waiting->capacity);
    if (grows && !spry_buffer_resize(waiting, deserved))
        return false;
    waiting->len += receive(stream, waiting->data + waiting->len, MIN(waiting->capacity, in->awaited) - waiting->len);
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
    return !left
           || (spry_buffer_resize(&in->waiting, MAX(left, MIN(in->awaited, GROWTH * left)))
               && spry_buffer_append(&in->waiting, scratch + used, left));
}

/* A pause leaves the watch on until bytes come: most pauses end before that, and then cost no system call. */
void spry_stream_read(SpryWatch *watch) {
    SpryStream *stream = SPRY_CONTAINER_OF(watch, SpryStream, in.watch);
    SpryInput *in = &stream->in;
    if (!wants_bytes(in)) {
        spry_watch_set(watch, false);
        return;
    }
    if (!(in->awaited >= LARGE_FRAME && !in->stopped ? read_large_frame(stream) : read_small_frames(stream)))
        garble(stream, "memory has run out");
    spry_loop_defer(stream->loop, stream->update);
}

void spry_stream_resume(SpryStream *stream) {
    SpryInput *in = &stream->in;
    in->paused = false;
    if (in->waiting.len)
        deliver_waiting(stream);
    if (wants_bytes(in))
        spry_watch_set(&in->watch, true);
}

const uint8_t *spry_stream_keep(SpryStream *stream, const SpryFrame *frame, SpryArena *arena) {
    SpryBuffer *waiting = &stream->in.waiting;
    if (frame->size >= LARGE_FRAME && frame->size == waiting->len) {
        spry_arena_adopt(arena, spry_buffer_steal(waiting));
        return frame->message.data;
    }
    uint8_t *copy = spry_arena_take(arena, frame->message.len);
    return copy ? memcpy(copy, frame->message.data, frame->message.len) : NULL;
}
