/* Gives a stream to a zlib layer twice, at once and in pieces. The layer must pass on the same bytes and end the same.
 * What it writes of those bytes must be read back whole. Input: whether it is in frames, the cuts, then the stream. */
#include "net/layer/zlib_stream.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_INFLATED = 1 << 18,
    WRITE_SIZE = 20000,
};

typedef struct {
    SpryLayer layer;
    SpryBytes rest;
    Cuts cuts;
    GByteArray *written;
} Wire;

static SpryRead read_wire(SpryLayer *layer, uint8_t *into, size_t room, bool peek G_GNUC_UNUSED) {
    Wire *wire = (Wire *)layer;
    size_t len = next_piece(&wire->cuts, MIN(room, wire->rest.len));
    if (len) {
        memcpy(into, wire->rest.data, len);
        wire->rest = (SpryBytes){ wire->rest.data + len, wire->rest.len - len };
    }
    return (SpryRead){ len, !len };
}

static bool write_wire(SpryLayer *layer, const uint8_t *data, size_t len) {
    g_byte_array_append(((Wire *)layer)->written, data, (guint)len);
    return true;
}

static const SpryLayerType wire_type = { .read = read_wire, .write = write_wire };

/* The cuts also limit the room of each read. Says whether the stream has ended well. */
static bool inflate_all(SpryZlibStream form, Cuts cuts, SpryBytes input, GByteArray *plain) {
    Wire wire = { { .type = &wire_type }, input, cuts, NULL };
    SpryLayer *layer = spry_zlib_layer_new(form, (SpryBytes){ 0 });
    layer->below = &wire.layer;
    SpryRead read = { 0 };
    while (!read.ended && layer->state == SPRY_LAYER_OPEN && plain->len <= MOST_INFLATED) {
        uint8_t bytes[4096];
        read =
            spry_layer_read(layer, bytes, next_piece(&cuts, MIN(sizeof bytes, MOST_INFLATED + 1 - plain->len)), false);
        g_byte_array_append(plain, bytes, (guint)read.len);
    }
    g_assert_cmpuint(spry_zlib_layer_take_count(layer), <=, input.len);
    g_assert_cmpint(layer->state == SPRY_LAYER_FAILED, ==, layer->failure != NULL);
    g_free(layer->failure);
    layer->type->free(layer);
    return read.ended;
}

static GByteArray *deflate_all(SpryZlibStream form, const GByteArray *plain) {
    Wire wire = { .layer.type = &wire_type, .written = g_byte_array_new() };
    SpryLayer *layer = spry_zlib_layer_new(form, (SpryBytes){ 0 });
    layer->below = &wire.layer;
    for (size_t at = 0; at < plain->len; at += WRITE_SIZE)
        g_assert_true(spry_layer_write(layer, plain->data + at, MIN(plain->len - at, (size_t)WRITE_SIZE)));
    layer->type->free(layer);
    return wire.written;
}

static SpryBytes bytes_of(const GByteArray *array) {
    return (SpryBytes){ array->data, array->len };
}

bool fuzz(SpryBytes input) {
    SpryZlibStream form = take_byte(&input) & 1 ? SPRY_ZLIB_IN_FRAMES : SPRY_ZLIB_BARE;
    Cuts cuts = take_cuts(&input);
    g_autoptr(GByteArray) whole = g_byte_array_new(), pieced = g_byte_array_new(), again = g_byte_array_new();
    bool is_good = inflate_all(form, (Cuts){ 0 }, input, whole);
    g_assert_cmpint(inflate_all(form, cuts, input, pieced), ==, is_good);
    g_assert_true(same_bytes(bytes_of(whole), bytes_of(pieced)));

    g_autoptr(GByteArray) packed = deflate_all(form, whole);
    g_assert_true(inflate_all(form, cuts, bytes_of(packed), again) || whole->len > MOST_INFLATED);
    g_assert_true(same_bytes(bytes_of(whole), bytes_of(again)));
    return is_good;
}
