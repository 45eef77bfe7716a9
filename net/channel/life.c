/* A channel's life. */
#include "base/footprint.h"
#include "net/channel/parts.h"
#include "net/socket/socket.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    CONNECTION_BYTES = 2 << 10, /* Roughly, with its owner. */
};

/* A channel that cannot be watched would never hear from its peer again, so it ends in both directions. */
void spry_channel_watch(SpryChannel *channel, SpryWatch *watch, bool on) {
    if (spry_watch_set(watch, on))
        return;
    spry_channel_break_output(channel, errno);
    channel->status.input = SPRY_INPUT_ENDED;
    spry_channel_stop_input(channel);
    spry_loop_defer(channel->loop, channel->update);
}

SpryChannel *spry_channel_new(SpryLoop *loop, int fd, SpryScanner scanner, const SpryChannelHandlers *handlers,
                              void *owner, SpryJob *update) {
    SpryChannel *channel = g_new(SpryChannel, 1);
    spry_note_allocated(CONNECTION_BYTES);
    *channel = (SpryChannel){
        .status = { .state = SPRY_CHANNEL_OPEN, .read_at = loop->now },
        .loop = loop,
        .fd = fd,
        .handlers = handlers,
        .owner = owner,
        .update = update,
        .socket = { .type = &spry_socket_layer_type, .state = SPRY_LAYER_OPEN },
        .top = &channel->socket,
        .in = { .scanner = scanner, .chore.step = spry_channel_step_input },
        .out.chore.step = spry_channel_step_output,
    };
    spry_watch_init(&channel->in.watch, loop, fd, EV_READ, spry_channel_read);
    spry_watch_init(&channel->out.watch, loop, fd, EV_WRITE, spry_channel_on_writable);
    spry_channel_watch(channel, &channel->in.watch, true);
    return channel;
}

void spry_channel_close(SpryChannel *channel) {
    if (channel->status.state == SPRY_CHANNEL_CLOSED)
        return;
    spry_channel_end_layers(channel);
    spry_channel_break_output(channel, 0);
    spry_channel_drop_input(channel);
    close(channel->fd);
    channel->fd = -1;
    channel->status.state = SPRY_CHANNEL_CLOSED;
}

void spry_channel_free(SpryChannel *channel) {
    if (!channel)
        return;
    spry_channel_close(channel);
    spry_channel_free_layers(channel);
    g_free(channel);
    spry_note_freed(CONNECTION_BYTES);
}

bool spry_channel_has_failed(const SpryChannel *channel) {
    return channel->status.error || spry_socket_error(channel->fd);
}

SpryRemoteState spry_channel_poll_remote(const SpryChannel *channel) {
    struct pollfd socket = { .fd = channel->fd, .events = POLLRDHUP };
    poll(&socket, 1, 0);
    if (socket.revents & (POLLHUP | POLLERR))
        return SPRY_REMOTE_GONE;
    return socket.revents & POLLRDHUP ? SPRY_REMOTE_HALF_CLOSED : SPRY_REMOTE_OPEN;
}

/* A Unix socket needs none: it knows whether its peer is gone. */
bool spry_channel_probe(SpryChannel *channel) {
    if (channel->status.unsent || channel->status.output != SPRY_OUTPUT_OPEN)
        return false;
    if (spry_socket_address(channel->fd).any.sa_family != AF_UNIX)
        channel->status.sent += send(channel->fd, "", 1, MSG_OOB | MSG_NOSIGNAL) == 1;
    return true;
}
