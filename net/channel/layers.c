/* A channel's stack of layers. */
#include "net/channel/parts.h"
#include "net/layer/zlib_stream.h"

static SpryRead read_socket(SpryLayer *layer, uint8_t *into, size_t room, bool peek) {
    return spry_channel_receive(SPRY_CONTAINER_OF(layer, SpryChannel, socket), into, room, peek);
}

static bool write_socket(SpryLayer *layer, const uint8_t *data, size_t len) {
    spry_channel_gather(SPRY_CONTAINER_OF(layer, SpryChannel, socket), data, len);
    return true;
}

static void wake(SpryLayer *layer) {
    SpryChannel *channel = SPRY_CONTAINER_OF(layer, SpryChannel, socket);
    if (spry_channel_can_deliver(channel))
        spry_channel_read(&channel->in.watch);
}

const SpryLayerType spry_socket_layer_type = { .read = read_socket, .write = write_socket, .wake = wake };

/* Returns where the lowest layer that is not open is linked in, or NULL. */
static SpryLayer **find_unopened(SpryChannel *channel) {
    SpryLayer **lowest = NULL;
    for (SpryLayer **place = &channel->top; (*place)->below; place = &(*place)->below)
        if ((*place)->state != SPRY_LAYER_OPEN)
            lowest = place;
    return lowest;
}

static void remove_layer(SpryLayer **place) {
    SpryLayer *layer = *place;
    *place = layer->below;
    g_free(layer->failure);
    layer->type->free(layer);
}

/* False if the input has ended. The owner's timeout for a message covers a negotiation that has begun. */
static bool negotiate(SpryChannel *channel) {
    SpryChannelStatus *status = &channel->status;
    for (SpryLayer **place; (place = find_unopened(channel));) {
        SpryLayer *layer = *place;
        bool was_costly = layer->is_costly;
        if (layer->state == SPRY_LAYER_FAILED)
            return true;
        if (was_costly && !spry_channel_take_turn(channel, SPRY_LINE_HANDSHAKE))
            return true;
        if (!layer->type->negotiate(layer))
            return false;
        if (layer->state == SPRY_LAYER_UNUSED) {
            remove_layer(place);
        } else if (layer->state != SPRY_LAYER_OPEN && layer->is_costly == was_costly) {
            bool has_begun = layer->state == SPRY_LAYER_NEGOTIATING;
            status->partial_since = !has_begun ? 0 : status->partial_since ? status->partial_since : channel->loop->now;
            return true;
        }
    }
    status->state = SPRY_CHANNEL_OPEN;
    status->partial_since = 0;
    return true;
}

static void stack(SpryChannel *channel, SpryLayer *layer) {
    layer->below = channel->top;
    channel->top = layer;
}

void spry_channel_add_layers(SpryChannel *channel, const SpryLayerMaker *makers, size_t count) {
    for (size_t i = 0; i < count; i++)
        stack(channel, makers[i].make(makers[i].data));
    if (spry_channel_has_zlib(channel))
        stack(channel, spry_zlib_layer_new(channel->in.scanner.zlib, (SpryBytes){ 0 }));
    if (!spry_channel_has_layers(channel))
        return;
    channel->status.state = SPRY_CHANNEL_NEGOTIATING;
    spry_channel_read(&channel->in.watch); /* A client speaks first. */
}

void spry_channel_allow_zlib(SpryChannel *channel, const char *(*objection)(void *owner)) {
    channel->zlib.objection = objection;
}

const char *spry_channel_try_zlib(SpryChannel *channel, SpryBytes input) {
    SpryScanner *scanner = &channel->in.scanner;
    SpryZlibStream form = spry_scanner_met_zlib(scanner);
    const char *why =
        form && channel->zlib.objection ? channel->zlib.objection(channel->owner) : spry_scanner_refusal(scanner);
    if (why)
        return why;
    stack(channel, spry_zlib_layer_new(form, input));
    scanner->zlib = form;
    channel->status.delivered += input.len;
    channel->zlib.held = spry_zlib_layer_held(channel->top);
    return NULL;
}

/* A step's compressed bytes count for the frames that end in it, or else for the one that it leaves partial. */
static SpryRead read_zlib(SpryChannel *channel, uint8_t *into, size_t room) {
    SpryRead read = spry_layer_read(channel->top, into, room, false);
    if (channel->zlib.counts_from != channel->status.delivered)
        channel->in.scanner.zlib_len = 0;
    channel->zlib.counts_from = channel->status.delivered;
    channel->in.scanner.zlib_len += spry_zlib_layer_take_count(channel->top);
    channel->zlib.held = spry_zlib_layer_held(channel->top);
    return read;
}

SpryRead spry_channel_read_layers(SpryChannel *channel, uint8_t *into, size_t room) {
    if (channel->status.state == SPRY_CHANNEL_NEGOTIATING && !negotiate(channel))
        return (SpryRead){ .ended = true };
    if (channel->status.state != SPRY_CHANNEL_OPEN)
        return (SpryRead){ 0 };
    return spry_channel_has_zlib(channel) ? read_zlib(channel, into, room)
                                          : spry_layer_read(channel->top, into, room, false);
}

bool spry_channel_layers_have_input(const SpryChannel *channel) {
    if (channel->status.state != SPRY_CHANNEL_OPEN || !spry_channel_can_deliver(channel))
        return false;
    for (const SpryLayer *layer = channel->top; layer->below; layer = layer->below)
        if (layer->type->has_input(layer))
            return true;
    return false;
}

static bool layers_have_partial(const SpryChannel *channel) {
    for (const SpryLayer *layer = channel->top; layer->below; layer = layer->below)
        if (layer->type->has_partial && layer->type->has_partial(layer))
            return true;
    return false;
}

/* The owner's timeout for a message covers one that has begun within a layer. What has begun there may also come to
 * nothing, as the end of zlib's flush does. */
static void watch_partial(SpryChannel *channel) {
    SpryChannelStatus *status = &channel->status;
    if (!layers_have_partial(channel)) {
        if (!status->in_line_since && !channel->in.waiting.len && !channel->in.to_drop)
            status->partial_since = 0;
    } else if (status->input == SPRY_INPUT_OPEN && !status->partial_since) {
        status->partial_since = channel->loop->now;
    }
}

void spry_channel_check_layers(SpryChannel *channel) {
    SpryLayer **place = find_unopened(channel);
    if (!place)
        watch_partial(channel);
    if (!place || (*place)->state != SPRY_LAYER_FAILED || channel->status.state == SPRY_CHANNEL_FAILED)
        return;
    channel->status.state = SPRY_CHANNEL_FAILED;
    spry_channel_flush(channel); /* Its last words tell the peer why, even if the owner closes at once. */
    spry_channel_garble(channel, (*place)->failure);
}

void spry_channel_say_last_words(SpryChannel *channel) {
    for (SpryLayer *layer = channel->top; layer->below; layer = layer->below)
        if (layer->state == SPRY_LAYER_OPEN && layer->type->end_output)
            layer->type->end_output(layer);
}

void spry_channel_end_layers(SpryChannel *channel) {
    if (!spry_channel_has_layers(channel) || channel->status.output != SPRY_OUTPUT_OPEN)
        return;
    channel->out.owes_last_words = channel->out.unwrapped.first;
    if (!channel->out.owes_last_words)
        spry_channel_say_last_words(channel);
    spry_channel_flush(channel);
}

void spry_channel_free_layers(SpryChannel *channel) {
    while (spry_channel_has_layers(channel))
        remove_layer(&channel->top);
}

const SpryLayer *spry_channel_layer(const SpryChannel *channel, const SpryLayerType *type) {
    const SpryLayer *layer = channel->top;
    while (layer && layer->type != type)
        layer = layer->below;
    return layer;
}

const SpryIdentity *spry_channel_identity(const SpryChannel *channel) {
    const SpryLayer *layer = channel->top;
    while (layer && !layer->type->identity)
        layer = layer->below;
    return layer ? layer->type->identity(layer) : NULL;
}

const char *spry_channel_negotiation(const SpryChannel *channel) {
    SpryLayer **place = find_unopened((SpryChannel *)channel);
    return place ? (*place)->type->negotiation : NULL;
}
