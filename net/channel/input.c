/* A channel's input: reads bytes and delivers frames.
 *
 * Small frames pass through the loop's scratch buffer. A large one is read straight into a block of its own, which
 * grows with the bytes that have come and never with the size that the peer declares. So is a middling one, if the peer
 * has been sending such frames one at a time.
 *
 * Reading a large frame, finding its end, inflating and handshakes go a step at a time, as the input's chore. Nothing
 * is read while that waits in line. */
#include "net/channel/parts.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define OUT_OF_MEMORY "memory has run out"

enum {
    MIDDLING_FRAME = 4 << 10,
    LARGE_FRAME = 16 << 10,
    OPEN_ENDED_READ = 256 << 10, /* For a frame of unknown size, whose successors come along. */
    GROWTH = 32,                 /* Pages that no byte has reached cost nothing, so a large step saves copying. */
    LONG_INFLATE = 256 << 10,
};

/* Whether the next frame is to be scanned. */
static bool wants_frame(const SpryChannelStatus *status) {
    return status->input == SPRY_INPUT_OPEN || (status->input == SPRY_INPUT_PAUSED && status->partial_since);
}

static bool wants_bytes(const SpryChannelStatus *status) {
    return wants_frame(status) || status->input == SPRY_INPUT_STOPPED;
}

static void count_held(SpryChannel *channel) {
    const SpryScanner *scanner = &channel->in.scanner;
    channel->status.held_input =
        channel->in.waiting.len + channel->zlib.held + (scanner->progress ? spry_scanner_held(scanner) : 0);
}

/* A long inflation keeps its place until it ends. In turns, all of them would hold their memory at once. */
static void line_up(SpryChannel *channel, SpryLine line) {
    SpryChannelStatus *status = &channel->status;
    bool goes_on = line == SPRY_LINE_LONG_INFLATE && channel->in.turn == line;
    spry_chores_add(&channel->loop->chores, &channel->in.chore, line, goes_on);
    status->in_line_since = channel->loop->now;
    if (!status->partial_since)
        status->partial_since = channel->loop->now;
}

bool spry_channel_take_turn(SpryChannel *channel, SpryLine line) {
    if (channel->in.turn != line) {
        line_up(channel, line);
        return false;
    }
    channel->in.turn = SPRY_LINE_NONE;
    return true;
}

static void leave_line(SpryChannel *channel) {
    spry_chores_remove(&channel->loop->chores, &channel->in.chore);
    channel->in.is_scanning = false;
    channel->status.in_line_since = channel->status.partial_since = 0;
}

void spry_channel_pause(SpryChannel *channel) {
    if (channel->status.input == SPRY_INPUT_OPEN)
        channel->status.input = SPRY_INPUT_PAUSED;
}

void spry_channel_hold(SpryChannel *channel) {
    channel->status.input = SPRY_INPUT_HELD;
    leave_line(channel);
}

void spry_channel_stop_input(SpryChannel *channel) {
    channel->status.input = MAX(channel->status.input, SPRY_INPUT_STOPPED);
    leave_line(channel);
    spry_channel_watch(channel, &channel->in.watch, wants_bytes(&channel->status));
}

void spry_channel_end_input(SpryChannel *channel) {
    shutdown(channel->fd, SHUT_RD);
}

static void note_end(SpryChannel *channel) {
    channel->status.input = SPRY_INPUT_ENDED;
    spry_channel_stop_input(channel);
    spry_buffer_clear(&channel->in.waiting);
    channel->zlib.held = 0;
}

void spry_channel_drop_input(SpryChannel *channel) {
    note_end(channel);
    spry_scanner_next(&channel->in.scanner);
    count_held(channel);
}

void spry_channel_garble(SpryChannel *channel, const char *why) {
    spry_channel_stop_input(channel);
    channel->handlers->garbled(channel->owner, why);
}

/* Returns how many of the frame's `arrived` bytes are used up: none unless the owner drops it. */
static size_t await_frame(SpryChannel *channel, const SpryFrame *frame, size_t arrived) {
    if (!channel->status.partial_since)
        channel->status.partial_since = channel->loop->now;
    bool matters = MAX(frame->size, MAX(arrived, frame->message.len)) >= LARGE_FRAME || frame->go_ahead.len;
    if (!matters || !channel->handlers->partial || channel->handlers->partial(channel->owner, frame)) {
        channel->in.awaited = frame->size;
        return 0;
    }
    spry_scanner_next(&channel->in.scanner);
    if (!frame->size || frame->envelope.is_last) {
        spry_channel_stop_input(channel);
        return arrived;
    }
    channel->in.to_drop = frame->size - arrived;
    channel->status.delivered += frame->size;
    return arrived;
}

/* Whether the next step of an unfinished scan may be taken. A pause suspends inflating, which takes memory. */
static bool wants_step(const SpryChannelStatus *status, SpryLine line) {
    return line == SPRY_LINE_TRANSFER ? wants_frame(status) : status->input == SPRY_INPUT_OPEN;
}

/* For an unfinished scan, which inflates if the frame's size is known. Says whether the owner has dropped the frame. */
static bool await_step(SpryChannel *channel, const SpryFrame *frame, size_t arrived) {
    SpryLine line = !frame->size                        ? SPRY_LINE_TRANSFER
                    : frame->message.len < LONG_INFLATE ? SPRY_LINE_INFLATE
                                                        : SPRY_LINE_LONG_INFLATE;
    bool is_dropped = await_frame(channel, frame, frame->size ? frame->size : arrived);
    channel->in.awaited = 0;
    channel->in.is_scanning = !is_dropped && wants_step(&channel->status, line);
    if (channel->in.is_scanning)
        line_up(channel, line);
    else
        channel->status.partial_since = 0;
    return is_dropped;
}

/* Returns how many bytes are used up: none if the owner gives the frame back. */
static size_t hand_over(SpryChannel *channel, const SpryFrame *frame) {
    channel->status.delivered += frame->size;
    channel->handlers->message(channel->owner, frame);
    if (SPRY_UNLIKELY(channel->status.input == SPRY_INPUT_HELD)) {
        channel->status.delivered -= frame->size;
        return 0;
    }
    if (SPRY_UNLIKELY(frame->envelope.is_last))
        spry_channel_stop_input(channel);
    return frame->size;
}

/* Returns how many bytes are used up: all, if they turn out to be a layer's. */
SPRY_RARE size_t take_refused(SpryChannel *channel, SpryBytes input) {
    const char *why = spry_channel_try_zlib(channel, input);
    if (why)
        spry_channel_garble(channel, why);
    return why ? 0 : input.len;
}

/* Returns how many bytes are used up. A frame that completes during a pause is scanned again after it. */
static size_t deliver(SpryChannel *channel, const uint8_t *data, size_t len) {
    SpryChannelStatus *status = &channel->status;
    SpryScanner *scanner = &channel->in.scanner;
    size_t used = MIN(channel->in.to_drop, len);
    channel->in.to_drop -= used;
    channel->in.awaited = 0;
    if (used && !channel->in.to_drop)
        status->partial_since = 0;

    for (; used < len && wants_frame(status); spry_scanner_next(scanner)) {
        SpryFrame frame;
        SpryScan scan = spry_frame_scan(scanner, (SpryBytes){ data + used, len - used }, &frame);
        count_held(channel);
        if (SPRY_UNLIKELY(scan != SPRY_SCAN_COMPLETE)) {
            if (scan == SPRY_SCAN_PARTIAL)
                return used + await_frame(channel, &frame, len - used);
            if (scan == SPRY_SCAN_UNFINISHED && !await_step(channel, &frame, len - used))
                return used;
        }
        status->partial_since = 0;
        if (status->input != SPRY_INPUT_OPEN && scan != SPRY_SCAN_UNFINISHED)
            continue;
        if (SPRY_LIKELY(scan == SPRY_SCAN_COMPLETE)) {
            used += hand_over(channel, &frame);
            len = SPRY_UNLIKELY(channel->in.has_moved) ? used : len;
        } else if (scan == SPRY_SCAN_UNFINISHED) {
            used += frame.size;
        } else if (scan == SPRY_SCAN_FILLER) {
            used += frame.size;
            status->delivered += frame.size;
        } else {
            used += take_refused(channel, (SpryBytes){ data + used, len - used });
        }
    }
    return used;
}

/* For bytes that the peer has announced, and may take its time with. */
static bool make_room(SpryBuffer *waiting, size_t len, size_t capacity) {
    if (!spry_buffer_resize(waiting, capacity))
        return false;
    spry_block_begin_slack(waiting->block, len);
    return true;
}

/* Makes these bytes all that waits, in a block of their own size: the one that held them may be far larger. */
static void keep_waiting(SpryChannel *channel, const uint8_t *data, size_t len) {
    SpryBuffer rest = { 0 };
    bool kept = !len
                || (make_room(&rest, len, MAX(len, MIN(channel->in.awaited, GROWTH * len)))
                    && spry_buffer_append(&rest, data, len));
    spry_buffer_clear(&channel->in.waiting);
    channel->in.waiting = rest;
    channel->in.start = 0;
    if (!kept)
        spry_channel_garble(channel, OUT_OF_MEMORY);
}

static void deliver_waiting(SpryChannel *channel) {
    const SpryBuffer *waiting = &channel->in.waiting;
    size_t start = channel->in.start;
    do {
        channel->in.has_moved = false;
        size_t used = deliver(channel, waiting->data + start, waiting->len - start);
        start = channel->in.has_moved ? 0 : start + used;
    } while (channel->in.has_moved);
    channel->in.start = start;
    if (start >= waiting->len || !spry_channel_can_deliver(channel))
        keep_waiting(channel, NULL, 0);
    else if (start && channel->status.partial_since && !channel->status.in_line_since)
        keep_waiting(channel, waiting->data + start, waiting->len - start);
}

SpryRead spry_channel_receive(SpryChannel *channel, uint8_t *into, size_t room, bool peek) {
    ssize_t got = recv(channel->fd, into, room, peek ? MSG_PEEK : 0);
    if (got > 0)
        return (SpryRead){ .len = (size_t)got };
    bool has_failed = got < 0 && errno != EAGAIN && errno != EINTR;
    if (has_failed)
        spry_channel_break_output(channel, errno);
    return (SpryRead){ .ended = got == 0 || has_failed };
}

/* What comes after a stop is discarded, and so need not pass the layers. */
static SpryRead receive(SpryChannel *channel, uint8_t *into, size_t room) {
    SpryRead read = spry_channel_has_layers(channel) && spry_channel_can_deliver(channel)
                        ? spry_channel_read_layers(channel, into, room)
                        : spry_channel_receive(channel, into, room, false);
    channel->in.scanner.at_end = read.ended && !channel->status.error;
    channel->status.received += read.len;
    if (read.len)
        channel->status.read_at = channel->loop->now;
    return read;
}

/* This and the next say whether the input has ended. */
static bool read_large_frame(SpryChannel *channel) {
    if (!spry_channel_take_turn(channel, SPRY_LINE_TRANSFER))
        return false;
    SpryBuffer *waiting = &channel->in.waiting;
    size_t awaited = channel->in.awaited, end = awaited ? awaited : waiting->len + OPEN_ENDED_READ;
    size_t deserved = awaited ? MIN(end, GROWTH * waiting->len) : 4 * waiting->len;
    bool grows = waiting->len == waiting->capacity || (deserved == awaited && deserved > waiting->capacity);
    if (grows && !make_room(waiting, waiting->len, deserved)) {
        spry_channel_garble(channel, OUT_OF_MEMORY);
        return false;
    }
    size_t room = MIN(waiting->capacity, end) - waiting->len;
    SpryRead read = receive(channel, waiting->data + waiting->len, MIN(room, (size_t)SPRY_TRANSFER_STEP));
    waiting->len += read.len;
    deliver_waiting(channel);
    return read.ended;
}

/* After a read of `len` bytes. A wrong guess can cost a second read, so it takes two lone frames that are alike. */
static void guess_next_frame(SpryChannel *channel, size_t len) {
    size_t earlier = channel->in.lone_frame, size = len == channel->in.last_kept ? len : 0;
    bool is_alike = size <= earlier + earlier / 16 && earlier <= size + size / 16;
    channel->in.expected = is_alike && size < SPRY_SCRATCH_SIZE ? (uint32_t)(size + size / 16) : 0;
    channel->in.lone_frame = (uint32_t)size;
}

/* Into the empty block that waits, which the frame's owner can then keep. */
static bool read_expected_frame(SpryChannel *channel) {
    SpryBuffer *waiting = &channel->in.waiting;
    uint8_t *data = waiting->data;
    SpryRead read = receive(channel, data, MIN(waiting->capacity, (size_t)SPRY_SCRATCH_SIZE));
    waiting->len = read.len;
    size_t used = deliver(channel, data, read.len);
    keep_waiting(channel, data + used, waiting->len && spry_channel_can_deliver(channel) ? read.len - used : 0);
    guess_next_frame(channel, read.len);
    return read.ended;
}

/* Says whether a read may be made now. One that inflates is a step of that line. */
static bool may_read_small_frames(SpryChannel *channel) {
    return SPRY_LIKELY(!spry_channel_has_zlib(channel)) || channel->status.state != SPRY_CHANNEL_OPEN
           || !spry_channel_can_deliver(channel) || spry_channel_take_turn(channel, SPRY_LINE_INFLATE);
}

static bool read_small_frames(SpryChannel *channel) {
    if (!may_read_small_frames(channel))
        return false;
    if (SPRY_UNLIKELY(channel->in.expected) && !channel->in.waiting.len
        && spry_buffer_resize(&channel->in.waiting, channel->in.expected))
        return read_expected_frame(channel);
    uint8_t *scratch = channel->loop->scratch;
    size_t len = spry_channel_can_deliver(channel) ? channel->in.waiting.len : 0;
    if (len)
        memcpy(scratch, channel->in.waiting.data, len);
    spry_buffer_clear(&channel->in.waiting);
    channel->in.start = 0;

    SpryRead read = receive(channel, scratch + len, SPRY_SCRATCH_SIZE - len);
    len += read.len;
    size_t used = deliver(channel, scratch, len);
    if (used < len && spry_channel_can_deliver(channel))
        keep_waiting(channel, scratch + used, len - used);
    if (SPRY_UNLIKELY(read.len >= MIDDLING_FRAME))
        guess_next_frame(channel, read.len);
    return read.ended;
}

/* A pause or a wait in line leaves the watch on until it fires: most end before that, and then cost no system call. */
void spry_channel_read(SpryWatch *watch) {
    SpryChannel *channel = SPRY_CONTAINER_OF(watch, SpryChannel, in.watch);
    if (!wants_bytes(&channel->status) || channel->status.in_line_since) {
        spry_watch_set(watch, false);
        return;
    }
    do {
        bool is_large = MAX(channel->in.awaited, channel->in.waiting.len) >= LARGE_FRAME;
        bool has_ended =
            is_large && spry_channel_can_deliver(channel) ? read_large_frame(channel) : read_small_frames(channel);
        if (has_ended && !channel->in.is_scanning) /* The read after that scan meets the end again. */
            note_end(channel);
        if (SPRY_LIKELY(!spry_channel_has_layers(channel)))
            break;
        spry_channel_check_layers(channel);
    } while (wants_bytes(&channel->status) && !channel->status.in_line_since
             && spry_channel_layers_have_input(channel));
    count_held(channel);
    spry_loop_defer(channel->loop, channel->update);
}

static void go_on(SpryChannel *channel) {
    if (channel->in.waiting.len)
        deliver_waiting(channel);
    count_held(channel);
    if (!wants_bytes(&channel->status) || channel->status.in_line_since)
        return;
    spry_channel_watch(channel, &channel->in.watch, true);
    if (spry_channel_layers_have_input(channel))
        spry_channel_read(&channel->in.watch);
}

void spry_channel_resume(SpryChannel *channel) {
    if (spry_channel_is_paused(channel))
        channel->status.input = SPRY_INPUT_OPEN;
    if (!channel->status.in_line_since)
        go_on(channel);
}

/* Whether the peer has stopped sending while its first words waited for a later turn. No handshake can finish then, and
 * to answer all who have given up would make the others give up too. */
static bool has_given_up(const SpryChannel *channel) {
    return !channel->in.watch.on && !channel->status.sent
           && poll(&(struct pollfd){ .fd = channel->fd, .events = POLLRDHUP }, 1, 0) > 0;
}

void spry_channel_step_input(SpryChore *chore, SpryLine line) {
    SpryChannel *channel = SPRY_CONTAINER_OF(chore, SpryChannel, in.chore);
    SpryChannelStatus *status = &channel->status;
    status->partial_since += channel->loop->now - status->in_line_since;
    status->in_line_since = 0;
    if (line == SPRY_LINE_HANDSHAKE)
        status->read_at = channel->loop->now;

    bool is_scanning = channel->in.is_scanning;
    channel->in.is_scanning = false;
    channel->in.turn = line;
    if (line == SPRY_LINE_HANDSHAKE && has_given_up(channel)) {
        note_end(channel);
    } else if (!is_scanning) {
        spry_channel_watch(channel, &channel->in.watch, true);
        spry_channel_read(&channel->in.watch);
    } else if (!wants_step(status, line)) {
        status->partial_since = 0;
    } else {
        go_on(channel);
    }
    channel->in.turn = SPRY_LINE_NONE;
    spry_loop_defer(channel->loop, channel->update);
}

/* For a frame that is longer than any one read, and so starts its block. Copies what follows it, which is less. */
G_GNUC_NO_INLINE static SpryBlock *take_leading_frame(SpryChannel *channel, size_t size) {
    SpryBuffer *waiting = &channel->in.waiting, rest = { 0 };
    if (!spry_buffer_append(&rest, waiting->data + size, waiting->len - size))
        return NULL;
    SpryBlock *block = spry_buffer_steal(waiting);
    *waiting = rest;
    channel->in.has_moved = true;
    return block;
}

const uint8_t *spry_channel_keep(SpryChannel *channel, const SpryFrame *frame, SpryArena *arena) {
    SpryBuffer *waiting = &channel->in.waiting;
    SpryBlock *block = spry_scanner_take_message(&channel->in.scanner);
    if (!block && frame->size >= MIDDLING_FRAME) {
        channel->in.last_kept = (uint32_t)frame->size;
        if (frame->size == waiting->len && (frame->size >= waiting->capacity / 2 || frame->size > SPRY_SCRATCH_SIZE))
            block = spry_buffer_steal(waiting);
        else if (frame->size > SPRY_TRANSFER_STEP)
            block = take_leading_frame(channel, frame->size);
    }
    if (block) {
        spry_block_end_slack(block);
        spry_arena_adopt(arena, block);
        count_held(channel);
        return frame->message.data;
    }
    uint8_t *copy = spry_arena_take(arena, frame->message.len);
    return copy ? memcpy(copy, frame->message.data, frame->message.len) : NULL;
}

const SpryScanner *spry_channel_scanner(const SpryChannel *channel) {
    return &channel->in.scanner;
}

size_t spry_channel_unread(const SpryChannel *channel) {
    int bytes = 0;
    return ioctl(channel->fd, FIONREAD, &bytes) == 0 ? (size_t)bytes : 0;
}
