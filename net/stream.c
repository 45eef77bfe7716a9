/* A stream's life and its output. */
#include "net/stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    GATHER_SIZE = 15 << 10,
    COPY_LIMIT = 4 << 10, /* A larger message is queued in its own block. */
    MAX_PIECES = 64,
};

static void on_writable(SpryWatch *watch) {
    SpryStream *stream = SPRY_CONTAINER_OF(watch, SpryStream, out.watch);
    stream->out.blocked = false;
    spry_loop_defer(stream->loop, stream->update);
}

/* A stream that cannot be watched would never hear from its peer again, so it ends in both directions. */
void spry_stream_watch(SpryStream *stream, SpryWatch *watch, bool on) {
    if (spry_watch_set(watch, on))
        return;
    spry_stream_break_output(stream, errno);
    stream->in.ended = true;
    spry_stream_stop_input(stream);
    spry_loop_defer(stream->loop, stream->update);
}

void spry_stream_open(SpryStream *stream, SpryLoop *loop, int fd, const SpryStreamHandlers *handlers, SpryJob *update,
                      SpryScanner scanner) {
    *stream = (SpryStream){
        .loop = loop,
        .fd = fd,
        .handlers = handlers,
        .update = update,
        .in.scanner = scanner,
        .in.read_at = loop->now,
    };
    spry_watch_init(&stream->in.watch, loop, fd, EV_READ, spry_stream_read);
    spry_watch_init(&stream->out.watch, loop, fd, EV_WRITE, on_writable);
    spry_stream_watch(stream, &stream->in.watch, true);
}

/* After a lack of memory the connection is still sound, and without a FIN both ends would wait for the lost bytes. */
void spry_stream_break_output(SpryStream *stream, int error) {
    SpryOutput *out = &stream->out;
    if (error && !out->broken)
        shutdown(stream->fd, SHUT_WR);
    if (!stream->error)
        stream->error = error;
    spry_watch_set(&out->watch, false);
    spry_block_free(out->first);
    out->first = out->last = NULL;
    out->start = out->unsent = 0;
    out->broken = true;
}

void spry_stream_close(SpryStream *stream) {
    if (stream->fd < 0)
        return;
    spry_stream_say_goodbye(stream);
    SSL_free(g_steal_pointer(&stream->tls.session));
    spry_stream_break_output(stream, 0);
    stream->in.ended = true;
    spry_stream_stop_input(stream);
    spry_buffer_clear(&stream->in.waiting);
    spry_scanner_next(&stream->in.scanner);
    close(stream->fd);
    stream->fd = -1;
}

static void enqueue(SpryOutput *out, SpryBlock *block) {
    block->next = NULL;
    *(out->last ? &out->last->next : &out->first) = block;
    out->last = block;
}

void spry_stream_gather(SpryStream *stream, const uint8_t *data, size_t len) {
    while (len && !stream->out.broken) {
        SpryBlock *block = stream->out.last;
        if (!block || block->len == block->capacity) {
            block = stream->loop->spare ? g_steal_pointer(&stream->loop->spare) : spry_block_new(GATHER_SIZE);
            if (!block) {
                spry_stream_break_output(stream, ENOMEM);
                return;
            }
            block->len = 0;
            enqueue(&stream->out, block);
        }
        size_t piece = MIN(len, block->capacity - block->len);
        memcpy(block->data + block->len, data, piece);
        block->len += piece;
        stream->out.unsent += piece;
        data += piece;
        len -= piece;
    }
}

void spry_stream_write(SpryStream *stream, SpryBuffer *bytes) {
    if (!bytes->len || stream->out.broken) {
        /* Nothing to queue. */
    } else if (stream->tls.session) {
        spry_stream_encrypt(stream, bytes);
    } else if (bytes->len > COPY_LIMIT && bytes->block) {
        stream->out.unsent += bytes->len;
        enqueue(&stream->out, spry_buffer_steal(bytes));
    } else {
        spry_stream_gather(stream, bytes->data, bytes->len);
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

static void advance(SpryStream *stream, size_t sent) {
    SpryOutput *out = &stream->out;
    out->sent += sent;
    out->unsent -= sent;
    out->start += sent;
    while (out->first && out->start >= out->first->len) {
        SpryBlock *block = out->first;
        out->start -= block->len;
        out->first = block->next;
        recycle(stream->loop, block);
    }
    if (!out->first)
        out->last = NULL;
}

static void send_once(SpryStream *stream) {
    SpryOutput *out = &stream->out;
    struct iovec pieces[MAX_PIECES];
    size_t count = 0, offered = 0, start = out->start;
    for (SpryBlock *block = out->first; block && count < MAX_PIECES; block = block->next, start = 0) {
        pieces[count++] = (struct iovec){ block->data + start, block->len - start };
        offered += block->len - start;
    }

    ssize_t sent = count == 1
                       ? send(stream->fd, pieces[0].iov_base, offered, MSG_NOSIGNAL)
                       : sendmsg(stream->fd, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = count }, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        spry_stream_break_output(stream, errno);
        return;
    }
    advance(stream, (size_t)MAX(sent, 0));
    out->blocked = sent != (ssize_t)offered;
}

void spry_stream_flush(SpryStream *stream) {
    SpryOutput *out = &stream->out;
    while (out->first && !out->blocked)
        send_once(stream);
    if (out->watch.on || out->first)
        spry_stream_watch(stream, &out->watch, out->first != NULL);
    if (SPRY_UNLIKELY(out->ending) && !out->first) {
        out->ending = false;
        shutdown(stream->fd, SHUT_WR);
    }
}

void spry_stream_end_output(SpryStream *stream) {
    spry_stream_say_goodbye(stream);
    stream->out.ending = true;
    spry_stream_flush(stream);
}

size_t spry_stream_unacknowledged(const SpryStream *stream) {
    int bytes = 0;
    return ioctl(stream->fd, SIOCOUTQ, &bytes) == 0 ? (size_t)bytes : 0;
}

/* A Unix socket counts bytes until they are read, but they lie with the peer from the start. */
bool spry_stream_output_is_at_risk(const SpryStream *stream) {
    int family = AF_UNSPEC;
    getsockopt(stream->fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof family });
    return stream->out.unsent || (family != AF_UNIX && spry_stream_unacknowledged(stream));
}
