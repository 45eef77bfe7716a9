/* Each write is deflated on its own, as Apache's C++ does by a full flush. So only the inflater lasts from one message
 * to the next. As in Apache's C++ and Python, the output just stops, without the stream's last block. */
#include "net/layer/zlib_stream.h"

#include "base/footprint.h"
#include "net/layer/lengths.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    READ_SIZE = 30 << 10,
    BETWEEN_BLOCKS = 128, /* In an inflater's `data_type`. */
    SMALLEST_WINDOW_BITS = 10,
    FLUSH_SIZE = 16, /* More than a flush adds. */
    SMALL_OUTPUT = 4 << 10,
};

typedef enum {
    RESTING,  /* After a flush, or before the first byte. */
    UNDERWAY, /* Within a block. */
    FILLED,   /* The last read ran out of room, so more may come out without any input. */
    FINISHED, /* Java and Go end the stream before they close. */
} Stage;

typedef struct {
    SpryLayer layer;
    SpryZlibStream form;
    SpryLengths lengths;
    z_stream inflater; /* Its input is the rest of the inbox. */
    SpryBuffer inbox;
    Stage stage;
    size_t count;
    bool has_written;
} Zlib;

/* Input. */

static void fail(Zlib *self, const char *why) {
    if (self->layer.state == SPRY_LAYER_OPEN)
        spry_layer_fail(&self->layer, g_strconcat("the zlib stream cannot be inflated: ", why, NULL));
}

static void take_inbox(Zlib *self, size_t len) {
    uint8_t *data = self->inbox.data;
    self->inflater.next_in = data;
    self->inflater.avail_in =
        (uInt)(self->form == SPRY_ZLIB_IN_FRAMES ? spry_lengths_strip(&self->lengths, data, len) : len);
}

/* Says whether the input has ended. */
static bool fill_inbox(Zlib *self) {
    if (!spry_buffer_reserve(&self->inbox, READ_SIZE)) {
        fail(self, zError(Z_MEM_ERROR));
        return false;
    }
    SpryRead read = spry_layer_read(self->layer.below, self->inbox.data, READ_SIZE, false);
    take_inbox(self, read.len);
    return read.ended;
}

static size_t inflate_step(Zlib *self, uint8_t *into, size_t room) {
    z_stream *stream = &self->inflater;
    size_t offered = stream->avail_in;
    stream->next_out = into;
    stream->avail_out = (uInt)room;
    int status = inflate(stream, Z_SYNC_FLUSH);
    self->count += offered - stream->avail_in;
    if (status == Z_STREAM_END)
        self->stage = FINISHED;
    else if (status != Z_OK && status != Z_BUF_ERROR)
        fail(self, stream->msg ? stream->msg : zError(status));
    else if (stream->data_type & BETWEEN_BLOCKS)
        self->stage = RESTING;
    else
        self->stage = stream->avail_out ? UNDERWAY : FILLED;
    return room - stream->avail_out;
}

static bool has_input(const SpryLayer *layer) {
    const Zlib *self = (const Zlib *)layer;
    return self->inflater.avail_in || self->stage == FILLED;
}

/* A read is one step, whatever the room. */
static SpryRead read_stream(SpryLayer *layer, uint8_t *into, size_t room, bool peek G_GNUC_UNUSED) {
    Zlib *self = (Zlib *)layer;
    SpryRead read = { .ended = !has_input(layer) && fill_inbox(self) };
    if (read.ended && self->stage == UNDERWAY)
        fail(self, "it is cut short");
    else if (has_input(layer) && self->stage == FINISHED)
        fail(self, "bytes follow its end");
    else if (has_input(layer))
        read.len = inflate_step(self, into, MIN(room, (size_t)SPRY_SCAN_STEP));
    if (!self->inflater.avail_in)
        spry_buffer_clear(&self->inbox);
    if (!has_input(layer) && spry_lengths_met_negative(&self->lengths))
        fail(self, "a frame has a negative length");
    read.ended = read.ended && layer->state == SPRY_LAYER_OPEN;
    return read;
}

static bool has_partial(const SpryLayer *layer) {
    return ((const Zlib *)layer)->stage == UNDERWAY;
}

size_t spry_zlib_layer_take_count(SpryLayer *layer) {
    Zlib *self = (Zlib *)layer;
    size_t count = self->count;
    self->count = 0;
    return count;
}

size_t spry_zlib_layer_held(const SpryLayer *layer) {
    return ((const Zlib *)layer)->inflater.avail_in;
}

/* Output. */

/* Appends whole blocks. A deflater takes as long to set up as it is large, so a short message gets a small one. */
static bool append_deflated(SpryBuffer *out, const uint8_t *data, size_t len) {
    int window_bits = (int)CLAMP(g_bit_storage(len), SMALLEST_WINDOW_BITS, MAX_WBITS);
    z_stream stream = { .next_in = data, .avail_in = (uInt)len };
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -window_bits, window_bits - 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    size_t room = deflateBound(&stream, len) + FLUSH_SIZE;
    if (spry_buffer_reserve(out, room)) {
        stream.next_out = out->data + out->len;
        stream.avail_out = (uInt)room;
    }
    bool is_flushed = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out;
    out->len += stream.total_out;
    deflateEnd(&stream);
    return is_flushed;
}

/* Once its input has failed, the answers to earlier calls may still leave. */
static bool write_stream(SpryLayer *layer, const uint8_t *data, size_t len) {
    static const uint8_t header[] = { 0x78, 0x01 };
    Zlib *self = (Zlib *)layer;
    uint8_t start[SMALL_OUTPUT];
    SpryBuffer out = SPRY_BUFFER_IN(start);
    out.len = SPRY_LENGTH_SIZE;
    bool is_deflated =
        spry_buffer_append(&out, header, self->has_written ? 0 : sizeof header) && append_deflated(&out, data, len);
    self->has_written = true;
    uint32_t length = GUINT32_TO_BE((uint32_t)(out.len - SPRY_LENGTH_SIZE));
    memcpy(out.data, &length, sizeof length);
    size_t unused = self->form == SPRY_ZLIB_IN_FRAMES ? 0 : SPRY_LENGTH_SIZE;
    bool is_written = is_deflated && spry_layer_write(layer->below, out.data + unused, out.len - unused);
    spry_buffer_clear(&out);
    return is_written;
}

/* The layer's life. */

static void free_zlib(SpryLayer *layer) {
    Zlib *self = (Zlib *)layer;
    inflateEnd(&self->inflater);
    spry_buffer_clear(&self->inbox);
    g_free(self);
    spry_note_freed(SPRY_ZLIB_LAYER_BYTES);
}

SpryLayer *spry_zlib_layer_new(SpryZlibStream form, SpryBytes start) {
    static const SpryLayerType type = {
        .read = read_stream,
        .has_input = has_input,
        .write = write_stream,
        .free = free_zlib,
        .has_partial = has_partial,
    };
    Zlib *self = g_new(Zlib, 1);
    *self = (Zlib){ .layer = { .type = &type, .state = SPRY_LAYER_OPEN }, .form = form };
    spry_note_allocated(SPRY_ZLIB_LAYER_BYTES);
    if (inflateInit(&self->inflater) == Z_OK && (!start.len || spry_buffer_append(&self->inbox, start.data, start.len)))
        take_inbox(self, start.len);
    else
        fail(self, zError(Z_MEM_ERROR));
    return &self->layer;
}
