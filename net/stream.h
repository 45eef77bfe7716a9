/* A connected socket that carries messages, for server and client alike. It lives on one loop.
 *
 * Input is read into the loop's scratch buffer, and output is gathered in the loop's spare block. A stream owns memory
 * only for bytes that have to wait, so an idle one owns none. After any event it defers its owner's `update` job, which
 * reads the state below, writes and flushes. */
#ifndef SPRY_NET_STREAM_H
#define SPRY_NET_STREAM_H

#include "net/layer/tls_context.h"
#include "net/loop/loop.h"
#include "wire/frame/framing.h"

typedef struct SpryStream SpryStream;

/* These may pause or stop the input, and must not close the stream. A frame's bytes last until they return. */
typedef struct {
    void (*message)(SpryStream *stream, const SpryFrame *frame);
    /* Optional. A large frame has grown, or one waits for its `go_ahead`. False drops it, and the rest of it as that
     * arrives; or if its size is unknown, stops the input. */
    bool (*partial)(SpryStream *stream, const SpryFrame *frame);
    /* The input cannot be followed any further, and has been stopped. */
    void (*garbled)(SpryStream *stream, const char *why);
} SpryStreamHandlers;

typedef struct {
    SpryWatch watch;
    SpryScanner scanner;
    SpryBuffer waiting;     /* Bytes not yet delivered, ... */
    size_t start;           /* ... from this offset on. */
    size_t awaited;         /* The size of the partial frame that they begin with, if known. */
    size_t to_drop;         /* What is still to come of a dropped frame. */
    uint64_t received;      /* Bytes read so far. */
    uint64_t delivered;     /* Bytes passed on so far, the frame being delivered included. */
    SpryTime read_at;       /* When bytes last came. */
    SpryTime partial_since; /* When the frame or TLS handshake that is arriving began, or 0. */
    bool paused;            /* The owner takes no messages. Only a frame that has begun is read on. */
    bool held;              /* The pause began by giving a frame back. */
    bool stopped;           /* The owner takes none ever again. Bytes are read and discarded. */
    bool ended;             /* Nothing more will come. */
} SpryInput;

typedef struct {
    SpryWatch watch; /* On only after a short write. */
    SpryBlock *first, *last;
    size_t start;  /* Within `first`. */
    size_t unsent; /* Bytes in those blocks. */
    uint64_t sent; /* Bytes that the kernel has taken so far. */
    bool blocked;
    bool ending; /* FIN follows what is queued. */
    bool broken; /* Nothing more can be sent. Writes are discarded. */
} SpryOutput;

typedef struct {
    SSL *session;      /* NULL for plaintext. */
    SpryTlsInfo *info; /* Once the handshake is done. It outlives the close, for the owner to free. */
    bool may_be_plain, has_begun, failed;
} SpryStreamTls;

struct SpryStream {
    SpryLoop *loop;
    int fd;    /* -1 once closed. */
    int error; /* The first errno that reading or writing met. */
    const SpryStreamHandlers *handlers;
    SpryJob *update;
    SpryStreamTls tls;
    SpryInput in;
    SpryOutput out;
};

/* Takes `fd`, and starts to read. */
void spry_stream_open(SpryStream *stream, SpryLoop *loop, int fd, const SpryStreamHandlers *handlers, SpryJob *update,
                      SpryScanner scanner);
/* Right after that. Takes `session`, where NULL means that memory has run out. Nothing may be written until the
 * handshake is done. */
void spry_stream_secure(SpryStream *stream, SSL *session, bool may_be_plain);
/* Drops whatever waits in either direction. Does nothing the second time. */
void spry_stream_close(SpryStream *stream);

/* Within `message`: returns the frame's message in memory that lasts as long as `arena`, or NULL if there is none. A
 * large frame is not copied. */
const uint8_t *spry_stream_keep(SpryStream *stream, const SpryFrame *frame, SpryArena *arena);

/* The memory that input takes while it waits. */
static inline size_t spry_stream_held_input(const SpryStream *stream) {
    return stream->in.waiting.len + (stream->in.scanner.progress ? spry_scanner_held(&stream->in.scanner) : 0);
}

/* Within `message` or `partial`: gives the frame back and pauses. Not even that frame is read on. */
void spry_stream_hold(SpryStream *stream);
/* How many bytes the kernel holds that have not been read. */
size_t spry_stream_unread(const SpryStream *stream);
/* Makes those the last. The peer learns that whatever it sends later has not arrived. */
void spry_stream_end_input(SpryStream *stream);

/* Ends a pause, and delivers the frames that have waited. */
void spry_stream_resume(SpryStream *stream);
void spry_stream_stop_input(SpryStream *stream);

/* Queues the contents of `bytes`, and empties it. */
void spry_stream_write(SpryStream *stream, SpryBuffer *bytes);
/* Sends as much as the kernel takes. */
void spry_stream_flush(SpryStream *stream);

/* Sends FIN, after what is queued. */
void spry_stream_end_output(SpryStream *stream);
/* How many sent bytes the peer has not acknowledged. */
size_t spry_stream_unacknowledged(const SpryStream *stream);

/* Whether a close could still destroy some of the output. */
bool spry_stream_output_is_at_risk(const SpryStream *stream);

/* Between the files that implement a stream. */
void spry_stream_watch(SpryStream *stream, SpryWatch *watch, bool on);
void spry_stream_read(SpryWatch *watch);
void spry_stream_break_output(SpryStream *stream, int error);
void spry_stream_garble(SpryStream *stream, const char *why);
void spry_stream_gather(SpryStream *stream, const uint8_t *data, size_t len);
/* These two return 0 if nothing came, and set `*ended` if nothing will. */
size_t spry_stream_receive(SpryStream *stream, uint8_t *into, size_t room, int flags, bool *ended);
size_t spry_stream_decrypt(SpryStream *stream, uint8_t *into, size_t room, bool *ended);
/* Whether TLS holds input that the socket will not announce. */
bool spry_stream_has_plaintext(const SpryStream *stream);
void spry_stream_encrypt(SpryStream *stream, const SpryBuffer *bytes);
void spry_stream_say_goodbye(SpryStream *stream);

#endif
