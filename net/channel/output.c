/* A channel's output: gathers small messages, and sends at once what the kernel takes.
 *
 * More than a step's worth is sent as the output's chore. Under layers, a message that would make the queue long waits
 * unwrapped, and passes them a piece at a time as the queue empties. Owners tell from `sent` whether a message has
 * left, and must know its end when they write it. So such a piece counts as it was before the layers. */
#include "net/channel/parts.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    GATHER_SIZE = 15 << 10,
    COPY_LIMIT = 4 << 10, /* A larger message is queued in its own block. */
    MAX_PIECES = 64,
    WRAPPED_AT_ONCE = 256 << 10,
    DEFLATE_STEP = 64 << 10,
    DEFLATED_AT_ONCE = 16 << 10,
    DEFLATE_OVERHEAD = 256, /* Each message costs about as much as so many more bytes. */
};

static void line_up(SpryChannel *channel) {
    channel->out.is_blocked = true;
    spry_chores_add(&channel->loop->chores, &channel->out.chore, SPRY_LINE_TRANSFER, false);
}

void spry_channel_on_writable(SpryWatch *watch) {
    SpryChannel *channel = SPRY_CONTAINER_OF(watch, SpryChannel, out.watch);
    if (channel->out.chore.line)
        spry_watch_set(watch, false);
    else
        line_up(channel);
}

static void empty(SpryBlockQueue *queue) {
    spry_block_free(queue->first);
    *queue = (SpryBlockQueue){ 0 };
}

void spry_channel_break_output(SpryChannel *channel, int error) {
    SpryChannelStatus *status = &channel->status;
    if (error && status->output != SPRY_OUTPUT_BROKEN)
        shutdown(channel->fd, SHUT_WR);
    if (!status->error)
        status->error = error;
    spry_watch_set(&channel->out.watch, false);
    spry_chores_remove(&channel->loop->chores, &channel->out.chore);
    empty(&channel->out.queue);
    empty(&channel->out.unwrapped);
    channel->out.uncounted = status->unsent = status->held_output = 0;
    channel->out.is_wrapping = false;
    status->output = SPRY_OUTPUT_BROKEN;
}

static void enqueue(SpryBlockQueue *queue, SpryBlock *block) {
    block->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = block;
    queue->last = block;
}

void spry_channel_gather(SpryChannel *channel, const uint8_t *data, size_t len) {
    while (len && (channel->status.output == SPRY_OUTPUT_OPEN || channel->out.is_wrapping)) {
        SpryBlock *block = channel->out.queue.last;
        if (!block || block->len == block->capacity) {
            block = channel->loop->spare ? g_steal_pointer(&channel->loop->spare) : spry_block_new(GATHER_SIZE);
            if (!block) {
                spry_channel_break_output(channel, ENOMEM);
                return;
            }
            block->len = block->start = 0;
            enqueue(&channel->out.queue, block);
        }
        size_t piece = MIN(len, block->capacity - block->len);
        memcpy(block->data + block->len, data, piece);
        block->len += piece;
        channel->status.unsent += piece;
        channel->status.held_output += piece;
        data += piece;
        len -= piece;
    }
}

/* A block is held until all of it has passed. */
static void queue_block(SpryChannel *channel, SpryBlock *block) {
    channel->status.unsent += block->len - block->start;
    channel->status.held_output += block->len;
    enqueue(spry_channel_has_layers(channel) ? &channel->out.unwrapped : &channel->out.queue, block);
}

/* Deflating is slow, and leaves the queue short. So it is what goes in that counts. */
static bool may_deflate_at_once(SpryChannel *channel, size_t len) {
    channel->zlib.deflated = (channel->status.unsent ? channel->zlib.deflated : 0) + len + DEFLATE_OVERHEAD;
    return channel->zlib.deflated <= DEFLATED_AT_ONCE;
}

/* Deals with the bytes at once, or else returns false: they are to be queued in their own block. */
static inline bool pass_on(SpryChannel *channel, const uint8_t *data, size_t len) {
    if (!len || channel->status.output != SPRY_OUTPUT_OPEN)
        return true;
    if (SPRY_LIKELY(!spry_channel_has_layers(channel))) {
        if (len <= COPY_LIMIT)
            spry_channel_gather(channel, data, len);
        return len <= COPY_LIMIT;
    }
    if (channel->out.unwrapped.first || channel->status.unsent + len > WRAPPED_AT_ONCE
        || (spry_channel_has_zlib(channel) && !may_deflate_at_once(channel, len)))
        return false;
    if (!spry_layer_write(channel->top, data, len))
        spry_channel_break_output(channel, EPROTO);
    return true;
}

void spry_channel_write(SpryChannel *channel, SpryBuffer *bytes) {
    if (pass_on(channel, bytes->data, bytes->len)) {
        /* Nothing to queue. */
    } else if (bytes->block || spry_buffer_resize(bytes, bytes->len)) {
        queue_block(channel, spry_buffer_steal(bytes));
    } else {
        spry_channel_break_output(channel, ENOMEM);
    }
    spry_buffer_clear(bytes);
}

void spry_channel_write_blocks(SpryChannel *channel, SpryBlock *blocks) {
    for (SpryBlock *block; (block = blocks);) {
        blocks = g_steal_pointer(&block->next);
        if (pass_on(channel, block->data + block->start, block->len - block->start))
            spry_block_free(block);
        else
            queue_block(channel, block);
    }
}

static void recycle(SpryLoop *loop, SpryBlock *block) {
    block->next = NULL;
    if (!loop->spare && block->capacity >= GATHER_SIZE && block->capacity < 2 * (size_t)GATHER_SIZE)
        loop->spare = block;
    else
        spry_block_free(block);
}

static inline void advance(SpryChannel *channel, SpryBlockQueue *queue, size_t len) {
    for (SpryBlock *block; (block = queue->first) && len >= block->len - block->start;) {
        len -= block->len - block->start;
        channel->status.held_output -= block->len;
        queue->first = block->next;
        recycle(channel->loop, block);
    }
    if (queue->first)
        queue->first->start += (uint32_t)len;
    else
        queue->last = NULL;
}

/* Fills the empty queue. A piece is part of one message, so `sent` is exact at the end of each. */
static void wrap_piece(SpryChannel *channel) {
    SpryChannelStatus *status = &channel->status;
    SpryBlockQueue held = channel->out.unwrapped; /* Out of reach, in case the output breaks under the layers. */
    channel->out.unwrapped = (SpryBlockQueue){ 0 };
    size_t most = spry_channel_has_zlib(channel) ? DEFLATE_STEP : WRAPPED_AT_ONCE;
    size_t len = MIN(held.first->len - held.first->start, most), unsent = status->unsent;
    channel->out.is_wrapping = true;
    if (!spry_layer_write(channel->top, held.first->data + held.first->start, len)
        || status->output == SPRY_OUTPUT_BROKEN) {
        spry_channel_break_output(channel, EPROTO);
        empty(&held);
        return;
    }
    size_t wrapped = status->unsent - unsent, saved = len - MIN(wrapped, len);
    channel->out.uncounted = wrapped + saved - len;
    status->sent += saved;
    status->unsent = unsent - saved;
    advance(channel, &held, len);
    channel->out.unwrapped = held;
    if (!held.first && channel->out.owes_last_words)
        spry_channel_say_last_words(channel);
    channel->out.is_wrapping = false;
}

/* Returns how much of `most` is left. */
static inline size_t send_once(SpryChannel *channel, size_t most) {
    struct iovec pieces[MAX_PIECES];
    size_t count = 0, offered = 0;
    for (SpryBlock *block = channel->out.queue.first; block && count < MAX_PIECES && offered < most;
         block = block->next) {
        pieces[count] = (struct iovec){ block->data + block->start, MIN(block->len - block->start, most - offered) };
        offered += pieces[count++].iov_len;
    }

    ssize_t sent = count == 1
                       ? send(channel->fd, pieces[0].iov_base, offered, MSG_NOSIGNAL)
                       : sendmsg(channel->fd, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = count }, MSG_NOSIGNAL);
    if (SPRY_UNLIKELY(sent < 0)) {
        channel->out.is_blocked = true;
        if (errno != EAGAIN && errno != EINTR)
            spry_channel_break_output(channel, errno);
        return 0;
    }
    size_t counted = (size_t)sent;
    if (SPRY_UNLIKELY(channel->out.uncounted)) {
        counted -= MIN(counted, channel->out.uncounted);
        channel->out.uncounted -= (size_t)sent - counted;
    }
    channel->status.sent += counted;
    channel->status.unsent -= counted;
    advance(channel, &channel->out.queue, (size_t)sent);
    channel->out.is_blocked = (size_t)sent != offered;
    return most - offered;
}

/* Arranges for what is left to be sent later, or for the FIN. */
static void plan_the_rest(SpryChannel *channel) {
    SpryChannelStatus *status = &channel->status;
    if (status->unsent && !channel->out.is_blocked)
        line_up(channel);
    if (!channel->out.chore.line)
        spry_channel_watch(channel, &channel->out.watch, status->unsent);
    if (status->output == SPRY_OUTPUT_ENDING && !status->unsent) {
        status->output = SPRY_OUTPUT_ENDED;
        shutdown(channel->fd, SHUT_WR);
    }
}

void spry_channel_flush(SpryChannel *channel) {
    for (size_t left = SPRY_TRANSFER_STEP; channel->out.queue.first && !channel->out.is_blocked && left;)
        left = send_once(channel, left);
    if (SPRY_UNLIKELY(channel->status.unsent || channel->status.output != SPRY_OUTPUT_OPEN))
        plan_the_rest(channel);
}

void spry_channel_step_output(SpryChore *chore, SpryLine line G_GNUC_UNUSED) {
    SpryChannel *channel = SPRY_CONTAINER_OF(chore, SpryChannel, out.chore);
    channel->out.is_blocked = false;
    if (!channel->out.queue.first)
        wrap_piece(channel);
    spry_channel_flush(channel);
    if (!channel->status.unsent)
        spry_watch_set(&channel->out.watch, false);
    spry_loop_defer(channel->loop, channel->update);
}

void spry_channel_end_output(SpryChannel *channel) {
    spry_channel_end_layers(channel);
    spry_channel_cut_output(channel);
}

void spry_channel_cut_output(SpryChannel *channel) {
    if (channel->status.output == SPRY_OUTPUT_OPEN)
        channel->status.output = SPRY_OUTPUT_ENDING;
    else if (channel->status.output == SPRY_OUTPUT_BROKEN && channel->status.state != SPRY_CHANNEL_CLOSED)
        shutdown(channel->fd, SHUT_WR);
    spry_channel_flush(channel);
}

size_t spry_channel_unacknowledged(const SpryChannel *channel) {
    int bytes = 0;
    return ioctl(channel->fd, SIOCOUTQ, &bytes) == 0 ? (size_t)bytes : 0;
}

/* A Unix socket counts bytes until they are read, but they lie with the peer from the start. */
bool spry_channel_output_is_at_risk(const SpryChannel *channel) {
    int family = AF_UNSPEC;
    getsockopt(channel->fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof family });
    return channel->status.unsent || (family != AF_UNIX && spry_channel_unacknowledged(channel));
}
