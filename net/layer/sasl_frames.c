#include "net/layer/sasl_frames.h"

enum {
    WRAPPING = 1024, /* More than any mechanism adds, and the headers of a transport. */
    SMALL_READ = 30 << 10,
    LARGE_READ = 1 << 20,
    SMALL_PIECE = 4 << 10,
};

static bool is_protected(const SprySaslFrames *frames) {
    return frames->dialogue->identity.protection != SPRY_PROTECTION_AUTH;
}

/* The inbox. */

bool spry_sasl_fill_inbox(SprySaslFrames *frames, size_t room) {
    SpryBuffer *inbox = &frames->inbox;
    if (!spry_buffer_reserve(inbox, room))
        return false;
    SpryRead read = spry_layer_read(frames->layer.below, inbox->data + inbox->len, room, false);
    inbox->len += read.len;
    if (!inbox->len)
        spry_buffer_clear(inbox);
    return !read.ended;
}

void spry_sasl_drop_from_inbox(SprySaslFrames *frames, size_t len) {
    SpryBuffer *inbox = &frames->inbox;
    inbox->len -= len;
    if (!inbox->len)
        spry_buffer_clear(inbox);
    else if (len)
        memmove(inbox->data, inbox->data + len, inbox->len);
}

/* Without protection, no piece is waited for. */

static SpryRead read_bare(SprySaslFrames *frames, uint8_t *into, size_t room) {
    SpryRead read = { .len = MIN(frames->inbox.len, room) };
    if (read.len) {
        memcpy(into, frames->inbox.data, read.len);
        spry_sasl_drop_from_inbox(frames, read.len);
    } else {
        read = spry_layer_read(frames->layer.below, into, room, false);
    }
    read.len = spry_lengths_strip(&frames->lengths, into, read.len);
    if (spry_lengths_met_negative(&frames->lengths))
        spry_layer_fail(&frames->layer, g_strdup("a SASL frame has a negative length"));
    return read;
}

/* With it, they wait in the inbox until they are whole. */

/* What the piece at that offset takes, as far as is known. */
static size_t size_at(const SpryBuffer *inbox, size_t at) {
    return SPRY_LENGTH_SIZE + (inbox->len - at < SPRY_LENGTH_SIZE ? 0 : (size_t)spry_sasl_length(inbox->data + at));
}

static bool is_too_large(const SprySaslFrames *frames, size_t size) {
    return size > WRAPPING && size - WRAPPING > MIN(frames->max_message, INT32_MAX);
}

/* Or enough of one to refuse it. */
static bool has_whole_piece(const SprySaslFrames *frames) {
    size_t size = size_at(&frames->inbox, 0);
    return size <= frames->inbox.len || is_too_large(frames, size);
}

static void unwrap_pieces(SprySaslFrames *frames) {
    const SpryBuffer *inbox = &frames->inbox;
    size_t at = 0;
    for (size_t size; frames->layer.state == SPRY_LAYER_OPEN; at += size) {
        size = size_at(inbox, at);
        if (is_too_large(frames, size)) {
            spry_layer_fail(&frames->layer, g_strdup_printf("a SASL frame of %zu bytes is over the limit of %zu",
                                                            size - SPRY_LENGTH_SIZE, frames->max_message));
            break;
        }
        if (size > inbox->len - at)
            break;
        SpryBytes piece = { inbox->data + at + SPRY_LENGTH_SIZE, size - SPRY_LENGTH_SIZE };
        if (!piece.len || !spry_dialogue_unwrap(frames->dialogue, piece, &frames->plain))
            spry_layer_fail(&frames->layer,
                            g_strdup("a SASL frame is damaged, repeated, or less protected than was agreed"));
    }
    spry_sasl_drop_from_inbox(frames, at);
}

/* The inbox grows with the bytes that have come, and never with the length that the peer declares. */
static SpryRead read_wrapped(SprySaslFrames *frames, uint8_t *into, size_t room) {
    SpryBuffer *plain = &frames->plain;
    bool has_ended = false;
    if (!plain->len) {
        if (!has_whole_piece(frames))
            has_ended = !spry_sasl_fill_inbox(frames, CLAMP(frames->inbox.len, (size_t)SMALL_READ, (size_t)LARGE_READ));
        unwrap_pieces(frames);
    }
    size_t len = MIN(room, plain->len - frames->taken);
    if (len)
        memcpy(into, plain->data + frames->taken, len);
    frames->taken += len;
    if (frames->taken == plain->len) {
        spry_buffer_clear(plain);
        frames->taken = 0;
    }
    return (SpryRead){ len, has_ended };
}

SpryRead spry_sasl_read(SpryLayer *layer, uint8_t *into, size_t room, bool peek G_GNUC_UNUSED) {
    SprySaslFrames *frames = (SprySaslFrames *)layer;
    return is_protected(frames) ? read_wrapped(frames, into, room) : read_bare(frames, into, room);
}

bool spry_sasl_has_input(const SpryLayer *layer) {
    const SprySaslFrames *frames = (const SprySaslFrames *)layer;
    return is_protected(frames) ? frames->plain.len || has_whole_piece(frames) : frames->inbox.len > 0;
}

bool spry_sasl_has_partial(const SpryLayer *layer) {
    return ((const SprySaslFrames *)layer)->inbox.len && !spry_sasl_has_input(layer);
}

/* Output. A small piece goes down in one write with its length, which TLS would give a record of its own. */

static bool write_piece(SprySaslFrames *frames, SpryBytes plain) {
    uint8_t start[SMALL_PIECE];
    g_auto(SpryBuffer) piece = SPRY_BUFFER_IN(start);
    piece.len = SPRY_LENGTH_SIZE;
    size_t copied = is_protected(frames) ? plain.len : MIN(plain.len, sizeof start - SPRY_LENGTH_SIZE);
    if (is_protected(frames) ? !spry_dialogue_wrap(frames->dialogue, plain, &piece)
                             : !spry_buffer_append(&piece, plain.data, copied))
        return false;
    uint32_t length = GUINT32_TO_BE((uint32_t)(piece.len - SPRY_LENGTH_SIZE + plain.len - copied));
    memcpy(piece.data, &length, sizeof length);
    return spry_layer_write(frames->layer.below, piece.data, piece.len)
           && (copied == plain.len || spry_layer_write(frames->layer.below, plain.data + copied, plain.len - copied));
}

/* Once its input has failed, the answers to earlier calls may still leave. */
bool spry_sasl_write(SpryLayer *layer, const uint8_t *data, size_t len) {
    SprySaslFrames *frames = (SprySaslFrames *)layer;
    if (!frames->dialogue || !frames->dialogue->is_complete)
        return false;
    size_t most = is_protected(frames) ? frames->dialogue->max_piece : len;
    for (size_t at = 0; at < len; at += most)
        if (!write_piece(frames, (SpryBytes){ data + at, MIN(most, len - at) }))
            return false;
    return true;
}
