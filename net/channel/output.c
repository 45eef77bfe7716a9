/* A channel's output: gathers small messages, and sends at once what the kernel takes. */
#include "net/channel/parts.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    GATHER_SIZE = 15 << 10,
    COPY_LIMIT = 4 << 10, /* A larger message is queued in its own block. */
    MAX_PIECES = 64,
};

void spry_channel_on_writable(SpryWatch *watch) {
    SpryChannel *channel = SPRY_CONTAINER_OF(watch, SpryChannel, out.watch);
    channel->out.is_blocked = false;
    spry_loop_defer(channel->loop, channel->update);
}

void spry_channel_break_output(SpryChannel *channel, int error) {
    SpryChannelStatus *status = &channel->status;
    if (error && status->output != SPRY_OUTPUT_BROKEN)
        shutdown(channel->fd, SHUT_WR);
    if (!status->error)
        status->error = error;
    spry_watch_set(&channel->out.watch, false);
    spry_block_free(channel->out.first);
    channel->out.first = channel->out.last = NULL;
    channel->out.start = status->unsent = status->held_output = 0;
    status->output = SPRY_OUTPUT_BROKEN;
}

static void enqueue(SpryChannel *channel, SpryBlock *block) {
    block->next = NULL;
    *(channel->out.last ? &channel->out.last->next : &channel->out.first) = block;
    channel->out.last = block;
}

static void count_queued(SpryChannel *channel, size_t len) {
    channel->status.unsent += len;
    channel->status.held_output += len;
}

void spry_channel_gather(SpryChannel *channel, const uint8_t *data, size_t len) {
    while (len && channel->status.output == SPRY_OUTPUT_OPEN) {
        SpryBlock *block = channel->out.last;
        if (!block || block->len == block->capacity) {
            block = channel->loop->spare ? g_steal_pointer(&channel->loop->spare) : spry_block_new(GATHER_SIZE);
            if (!block) {
                spry_channel_break_output(channel, ENOMEM);
                return;
            }
            block->len = 0;
            enqueue(channel, block);
        }
        size_t piece = MIN(len, block->capacity - block->len);
        memcpy(block->data + block->len, data, piece);
        block->len += piece;
        count_queued(channel, piece);
        data += piece;
        len -= piece;
    }
}

void spry_channel_write(SpryChannel *channel, SpryBuffer *bytes) {
    if (!bytes->len || channel->status.output != SPRY_OUTPUT_OPEN) {
        /* Nothing to queue. */
    } else if (spry_channel_has_layers(channel)) {
        if (!spry_layer_write(channel->top, bytes->data, bytes->len))
            spry_channel_break_output(channel, EPROTO);
    } else if (bytes->len > COPY_LIMIT && bytes->block) {
        count_queued(channel, bytes->len);
        enqueue(channel, spry_buffer_steal(bytes));
    } else {
        spry_channel_gather(channel, bytes->data, bytes->len);
    }
    spry_buffer_clear(bytes);
}

static void recycle(SpryLoop *loop, SpryBlock *block) {
    block->next = NULL;
    if (!loop->spare && block->capacity >= GATHER_SIZE && block->capacity < 2 * (size_t)GATHER_SIZE)
        loop->spare = block;
    else
        spry_block_free(block);
}

/* A block is held until all of it is sent. */
static void advance(SpryChannel *channel, size_t sent) {
    channel->status.sent += sent;
    channel->status.unsent -= sent;
    channel->out.start += sent;
    for (SpryBlock *block; (block = channel->out.first) && channel->out.start >= block->len;) {
        channel->out.start -= block->len;
        channel->status.held_output -= block->len;
        channel->out.first = block->next;
        recycle(channel->loop, block);
    }
    if (!channel->out.first)
        channel->out.last = NULL;
}

static void send_once(SpryChannel *channel) {
    struct iovec pieces[MAX_PIECES];
    size_t count = 0, offered = 0, start = channel->out.start;
    for (SpryBlock *block = channel->out.first; block && count < MAX_PIECES; block = block->next, start = 0) {
        pieces[count++] = (struct iovec){ block->data + start, block->len - start };
        offered += block->len - start;
    }

    ssize_t sent = count == 1
                       ? send(channel->fd, pieces[0].iov_base, offered, MSG_NOSIGNAL)
                       : sendmsg(channel->fd, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = count }, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        spry_channel_break_output(channel, errno);
        return;
    }
    advance(channel, (size_t)MAX(sent, 0));
    channel->out.is_blocked = sent != (ssize_t)offered;
}

void spry_channel_flush(SpryChannel *channel) {
    while (channel->out.first && !channel->out.is_blocked)
        send_once(channel);
    if (channel->out.watch.on || channel->out.first)
        spry_channel_watch(channel, &channel->out.watch, channel->out.first != NULL);
    if (SPRY_UNLIKELY(channel->status.output == SPRY_OUTPUT_ENDING) && !channel->out.first) {
        channel->status.output = SPRY_OUTPUT_ENDED;
        shutdown(channel->fd, SHUT_WR);
    }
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
