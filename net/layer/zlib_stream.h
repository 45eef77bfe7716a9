/* Apache's TZlibTransport: one zlib stream in each direction for the life of the connection, flushed after each
 * message. It is the highest layer, and negotiates nothing. */
#ifndef SPRY_NET_LAYER_ZLIB_STREAM_H
#define SPRY_NET_LAYER_ZLIB_STREAM_H

#include "net/layer/layer.h"
#include "wire/frame/frame.h"

enum {
    SPRY_ZLIB_LAYER_BYTES = 40 << 10, /* What it keeps between messages: the peer's window, and zlib's tables. */
};

/* `start` is what has been read of the stream already. */
SpryLayer *spry_zlib_layer_new(SpryZlibStream form, SpryBytes start);

/* How many compressed bytes it has used up since the last call. */
size_t spry_zlib_layer_take_count(SpryLayer *layer);
/* How many wait to be inflated. */
size_t spry_zlib_layer_held(const SpryLayer *layer);

#endif
