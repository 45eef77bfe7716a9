/* What a turn of the loop does while many channels want something costly. The slice is 0, so each line takes one step a
 * turn. */
#include "net/channel/parts.h"
#include "net/layer/tls.h"
#include "tests/net/stepper.h"
#include "tests/support/suite.h"

#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PAIRS = 12,
    LARGE = 4 << 20,
    WRAP_STEP = 256 << 10,
    DEFLATE_STEP = 64 << 10,
};

/* A channel, what its owner has seen, and the other end. */
typedef struct {
    SpryChannel *channel;
    const SpryChannelStatus *status;
    SpryJob update;
    int peer;
    SSL *tls;
    unsigned messages, copied;
    size_t last_len;
    size_t budget; /* With more held than this, the owner drops the frame, ... */
    bool holds;    /* ... or holds it. */
} Pair;

static SpryLoop *loop;
static Pair pairs[PAIRS], *const bystander = &pairs[PAIRS - 1];
static SpryArena arena;

static void on_message(void *owner, const SpryFrame *frame) {
    Pair *pair = owner;
    pair->messages++;
    pair->last_len = frame->message.len;
    pair->copied += spry_channel_keep(pair->channel, frame, &arena) != frame->message.data;
}

static bool on_partial(void *owner, const SpryFrame *frame G_GNUC_UNUSED) {
    Pair *pair = owner;
    bool fits = pair->status->held_input <= pair->budget;
    if (!fits && pair->holds)
        spry_channel_hold(pair->channel);
    return fits || pair->holds;
}

static void on_garbled(void *owner G_GNUC_UNUSED, const char *why) {
    g_error("garbled: %s", why);
}

static void on_update(SpryJob *job) {
    spry_channel_flush(SPRY_CONTAINER_OF(job, Pair, update)->channel);
}

static void set_up(void) {
    static const SpryChannelHandlers handlers = { on_message, on_partial, on_garbled };
    loop = stepper_start();
    loop->chores.slice = 0;
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        int fds[2];
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
        *pair = (Pair){ .update.run = on_update, .peer = fds[1], .budget = SIZE_MAX };
        pair->channel =
            spry_channel_new(loop, fds[0], (SpryScanner){ .max_message = 2 * LARGE }, &handlers, pair, &pair->update);
        pair->status = spry_channel_status(pair->channel);
    }
}

static void tear_down(void) {
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        spry_channel_free(pair->channel);
        SSL_free(pair->tls);
        close(pair->peer);
    }
    ck_assert_uint_eq(loop->chores.waiting, 0);
    stepper_stop();
    spry_arena_clear(&arena);
}

static SpryBuffer zeroes(size_t len) {
    SpryBuffer buffer = { 0 };
    ck_assert(spry_buffer_resize(&buffer, len));
    memset(buffer.data, 0, buffer.len = len);
    return buffer;
}

static void send_compressed(const Pair *pair, size_t len) {
    SpryBuffer frame = zeroes(len);
    memcpy(frame.data, "\x80\1", 2);
    ck_assert(spry_frame_compress(&frame));
    ck_assert(spry_frame_seal(&frame, &(SpryEnvelope){ SPRY_TRANSPORT_HEADER, .compress = true }, (SpryHeaders){ 0 }));
    ck_assert_int_eq(write(pair->peer, frame.data, frame.len), (ssize_t)frame.len);
    spry_buffer_clear(&frame);
}

static void assert_plain_request_takes_one_turn(void) {
    unsigned before = bystander->messages;
    ck_assert_int_eq(write(bystander->peer, "\0\0\0\2\x80\1", 6), 6);
    step();
    ck_assert_uint_eq(bystander->messages, before + 1);
}

/* Inflating. */

static size_t inflated_so_far(void) {
    size_t bytes = 0;
    for (Pair *pair = pairs; pair < bystander; pair++)
        bytes += pair->messages * pair->last_len + spry_scanner_held(spry_channel_scanner(pair->channel));
    return bytes;
}

START_TEST(inflating_takes_a_step_a_line_and_one_large_message_at_a_time) {
    for (Pair *pair = pairs; pair < bystander; pair++)
        send_compressed(pair, LARGE);
    for (size_t before = 0; before < (PAIRS - 1) * (size_t)LARGE; before = inflated_so_far()) {
        assert_plain_request_takes_one_turn();
        ck_assert_uint_le(inflated_so_far() - before, 2 * (size_t)SPRY_SCAN_STEP);
        unsigned far_along = 0;
        for (Pair *pair = pairs; pair < bystander; pair++)
            far_along += pair->status->held_input > 4 * (size_t)SPRY_SCAN_STEP;
        ck_assert_uint_le(far_along, 1);
    }
}
END_TEST

START_TEST(small_compressed_message_overtakes_large_ones) {
    for (Pair *pair = pairs; pair < bystander; pair++)
        send_compressed(pair, LARGE);
    step();
    send_compressed(bystander, 1000);
    step_until(bystander->messages);
    ck_assert_uint_eq(pairs[0].messages, 0);
}
END_TEST

START_TEST(pipelined_compressed_messages_take_a_step_each_and_outlast_the_end_of_input) {
    for (size_t len = 10; len < 30; len++)
        send_compressed(pairs, len);
    shutdown(pairs->peer, SHUT_WR);
    for (unsigned before = 0; pairs->status->input != SPRY_INPUT_ENDED; before = pairs->messages) {
        step();
        ck_assert_uint_le(pairs->messages, before + 1);
        ck_assert(!pairs->messages || pairs->last_len == 9 + pairs->messages);
    }
    ck_assert_uint_eq(pairs->messages, 20);
}
END_TEST

START_TEST(owner_sees_a_message_grow_and_may_drop_or_hold_it) {
    pairs->budget = LARGE / 4;
    pairs->holds = _i;
    send_compressed(pairs, LARGE);
    send_compressed(pairs, 10);
    while (!pairs->messages && pairs->status->input != SPRY_INPUT_HELD) {
        step();
        ck_assert_uint_le(pairs->status->held_input, pairs->budget + SPRY_SCAN_STEP);
    }
    if (pairs->holds) {
        ck_assert(pairs->status->held_input > pairs->budget && !loop->chores.waiting && !pairs->status->partial_since);
        pairs->budget = SIZE_MAX;
        spry_channel_resume(pairs->channel);
    }
    step_until(pairs->last_len == 10);
    ck_assert_uint_eq(pairs->messages, pairs->holds ? 2 : 1);
    ck_assert_uint_eq(pairs->status->delivered, pairs->status->received);
    ck_assert(!pairs->status->held_input && !pairs->status->partial_since);
}
END_TEST

START_TEST(pause_suspends_inflating_and_loses_none_of_it) {
    send_compressed(pairs, LARGE);
    step_until(inflated_so_far() > LARGE / 2);
    size_t before = inflated_so_far();
    spry_channel_pause(pairs->channel);
    step_until(!loop->chores.waiting);
    ck_assert_uint_eq(inflated_so_far(), before);
    spry_channel_resume(pairs->channel);
    ck_assert_uint_ge(inflated_so_far(), before);
    step_until(pairs->messages);
}
END_TEST

START_TEST(closing_leaves_the_line) {
    send_compressed(pairs, LARGE);
    step_until(inflated_so_far());
    spry_channel_close(pairs->channel);
    ck_assert(!loop->chores.waiting && !pairs->status->in_line_since && !pairs->status->held_input);
}
END_TEST

/* Large messages. */

START_TEST(large_frames_are_read_one_a_turn) {
    static uint8_t start[100000] = { 0, 0x40, 0, 0, 0x80, 1 };
    for (Pair *pair = pairs; pair < bystander; pair++)
        ck_assert_int_eq(write(pair->peer, start, sizeof start), sizeof start);
    for (unsigned turn = 0, done = 0; done < PAIRS - 1; turn++) {
        assert_plain_request_takes_one_turn();
        done = 0;
        for (Pair *pair = pairs; pair < bystander; pair++)
            done += pair->status->received == sizeof start;
        ck_assert_uint_le(done, turn);
    }
}
END_TEST

/* Its list is followed only once it has come. The second run is paused meanwhile, and so follows it twice. */
START_TEST(huge_unframed_message_is_measured_in_steps_and_not_copied) {
    static const uint8_t start[] = { 0x82, 0x21, 0, 1, 'm', 0x19, 0xf3, 0x80, 0x80, 0x80, 2 }; /* 4 Mi bytes. */
    static const uint8_t end[] = { 0, 0x82, 0x21, 0, 1, 'm', 0, 0x82, 0x21, 0, 2, 'm', 'n', 0 };
    SpryBuffer bytes = zeroes(sizeof start + LARGE);
    memcpy(bytes.data, start, sizeof start);
    for (size_t sent = 0; pairs->status->received < bytes.len; step()) {
        ssize_t more = write(pairs->peer, bytes.data + sent, bytes.len - sent);
        sent += (size_t)MAX(more, 0);
    }
    spry_buffer_clear(&bytes);
    ck_assert_int_eq(write(pairs->peer, end, sizeof end), sizeof end);
    if (_i) {
        spry_channel_pause(pairs->channel);
        step_until(!pairs->status->partial_since);
        ck_assert(!pairs->messages && !spry_channel_unread(pairs->channel));
        spry_channel_resume(pairs->channel);
    }
    unsigned turns = 0;
    for (; !pairs->messages; turns++)
        assert_plain_request_takes_one_turn();
    ck_assert_uint_ge(turns, LARGE / SPRY_SCAN_STEP - 1);
    ck_assert(pairs->messages == 3 && pairs->copied == 2 && pairs->last_len == 7 && !pairs->status->held_input);
}
END_TEST

/* TLS. */

static SpryLayer *make_tls(void *context) {
    return spry_tls_server_layer_new(context, true);
}

/* All take TLS or plaintext, and the first `count` are greeted. */
static void begin_handshakes(unsigned count) {
    SpryTlsFiles files = { CERTIFICATES "server.pem", CERTIFICATES "server.key", NULL };
    g_autoptr(SSL_CTX) server = spry_tls_server_context(&files, NULL), client = SSL_CTX_new(TLS_client_method());
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++)
        spry_channel_add_layers(pair->channel, &(SpryLayerMaker){ make_tls, server }, 1);
    for (Pair *pair = pairs; pair < pairs + count; pair++) {
        pair->tls = SSL_new(client);
        SSL_set_fd(pair->tls, pair->peer);
        SSL_connect(pair->tls);
    }
}

START_TEST(handshakes_take_a_step_a_turn_and_all_finish) {
    begin_handshakes(PAIRS - 1);
    for (unsigned turn = 0, open = 0; open < PAIRS - 1; turn++) {
        assert_plain_request_takes_one_turn();
        unsigned answered = open = 0;
        for (Pair *pair = pairs; pair < bystander; pair++) {
            answered += pair->status->sent > 0;
            open += pair->status->state == SPRY_CHANNEL_OPEN;
            SSL_connect(pair->tls);
        }
        ck_assert_uint_le(answered + open, turn);
    }
}
END_TEST

START_TEST(wait_in_line_is_not_held_against_the_peer) {
    begin_handshakes(PAIRS - 1);
    step();
    Pair *last =
        SPRY_CONTAINER_OF(g_queue_peek_tail(&loop->chores.lines[SPRY_LINE_HANDSHAKE]), SpryChannel, in.chore)->owner;
    SpryTime still_waiting_at = 0;
    for (; !last->status->sent; step()) {
        ck_assert_int_gt(last->status->in_line_since, 0);
        still_waiting_at = loop->now;
    }
    ck_assert_int_eq(last->status->in_line_since, 0);
    ck_assert_int_ge(last->status->partial_since, still_waiting_at);
    ck_assert_int_ge(last->status->read_at, still_waiting_at);
}
END_TEST

START_TEST(peers_that_gave_up_in_line_cost_no_handshake) {
    begin_handshakes(PAIRS);
    step();
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++)
        shutdown(pair->peer, SHUT_WR);
    unsigned answered = 0;
    for (Pair *pair = pairs; pair < pairs + PAIRS; pair++) {
        step_until(pair->status->input == SPRY_INPUT_ENDED);
        answered += pair->status->sent > 0;
    }
    ck_assert_uint_eq(answered, 1);
}
END_TEST

/* Whether a message has left is told by the place that its end had when it was written. */
START_TEST(huge_output_is_encrypted_as_it_leaves) {
    static const size_t sizes[] = { 100, LARGE, 3, WRAP_STEP + 1, 5000 };
    begin_handshakes(1);
    for (; pairs->status->state != SPRY_CHANNEL_OPEN; step())
        SSL_connect(pairs->tls);
    const SpryChannelStatus *status = pairs->status;
    uint64_t ends[G_N_ELEMENTS(sizes)];
    size_t total = 0, heard = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        SpryBuffer message = zeroes(sizes[i]);
        for (size_t at = 0; at < message.len; at++)
            message.data[at] = (uint8_t)(total++ % 251);
        spry_channel_write(pairs->channel, &message);
        ends[i] = status->sent + status->unsent;
    }
    spry_channel_end_output(pairs->channel);

    for (; !(SSL_get_shutdown(pairs->tls) & SSL_RECEIVED_SHUTDOWN); step()) {
        size_t encrypted = 0, got;
        for (SpryBlock *block = pairs->channel->out.queue.first; block; block = block->next)
            encrypted += block->len;
        ck_assert_uint_le(encrypted, WRAP_STEP + 1000);
        bool is_intact = true;
        for (uint8_t bytes[16384]; SSL_read_ex(pairs->tls, bytes, sizeof bytes, &got);)
            for (size_t at = 0; at < got; at++)
                is_intact &= bytes[at] == heard++ % 251;
        ck_assert(is_intact);
        for (size_t i = 0, end = 0; i < G_N_ELEMENTS(sizes); i++)
            ck_assert((heard >= (end += sizes[i])) == (status->sent >= ends[i]));
    }
    ck_assert(heard == total && status->output == SPRY_OUTPUT_ENDED && !status->held_output);
}
END_TEST

/* Zlib streams. */

static const char *allow(void *owner G_GNUC_UNUSED) {
    return NULL;
}

/* LARGE bytes, as frames of that size. */
static void send_zlib_stream(const Pair *pair, uint32_t frame_size) {
    SpryBuffer stream = zeroes(LARGE);
    for (size_t at = 0; at < LARGE; at += frame_size) {
        memcpy(stream.data + at, &(uint32_t){ GUINT32_TO_BE(frame_size - 4) }, 4);
        stream.data[at + 4] = 0x80;
        stream.data[at + 5] = 1;
    }
    ck_assert(spry_frame_compress(&stream));
    spry_channel_allow_zlib(pair->channel, allow);
    ck_assert_int_eq(write(pair->peer, stream.data, stream.len), (ssize_t)stream.len);
    spry_buffer_clear(&stream);
}

START_TEST(zlib_streams_take_a_step_a_line_and_a_pause_suspends_them) {
    Pair *small = &pairs[0], *large = &pairs[1], *paused = &pairs[2];
    send_zlib_stream(small, 4096);
    send_zlib_stream(large, LARGE);
    send_zlib_stream(paused, 4096);
    step_until(paused->messages);
    spry_channel_pause(paused->channel);
    uint64_t paused_at = paused->status->received;
    while (small->messages < LARGE / 4096 || !large->messages) {
        uint64_t before = small->status->received + large->status->received;
        assert_plain_request_takes_one_turn();
        ck_assert_uint_le(small->status->received + large->status->received - before, 2 * (size_t)SPRY_SCAN_STEP);
    }
    ck_assert_uint_le(paused->status->received - paused_at, SPRY_SCAN_STEP);
    ck_assert_uint_eq(large->copied + spry_channel_has_layers(bystander->channel), 0);
    spry_channel_resume(paused->channel);
    step_until(paused->messages == LARGE / 4096);
}
END_TEST

START_TEST(output_is_deflated_a_step_a_turn) {
    static const size_t sizes[] = { 100, 10000, 10000, LARGE, 3, DEFLATE_STEP + 1 };
    static uint8_t packed[DEFLATE_STEP], plain[4 * DEFLATE_STEP];
    send_zlib_stream(pairs, LARGE);
    step_until(pairs->messages);
    uint64_t ends[G_N_ELEMENTS(sizes)];
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        SpryBuffer message = zeroes(sizes[i]);
        spry_channel_write(pairs->channel, &message);
        ends[i] = pairs->status->sent + pairs->status->unsent;
    }
    z_stream inflater = { 0 };
    ck_assert_int_eq(inflateInit(&inflater), Z_OK);
    for (spry_channel_flush(pairs->channel);; step()) {
        inflater.next_in = packed;
        inflater.avail_in = (uInt)read(pairs->peer, packed, sizeof packed);
        inflater.next_out = plain;
        inflater.avail_out = sizeof plain;
        ck_assert_int_eq(inflate(&inflater, Z_SYNC_FLUSH), Z_OK);
        ck_assert_uint_le(sizeof plain - inflater.avail_out, DEFLATE_STEP);
        for (size_t i = 0, end = 0; i < G_N_ELEMENTS(sizes); i++)
            ck_assert((inflater.total_out >= (end += sizes[i])) == (pairs->status->sent >= ends[i]));
        if (!pairs->status->unsent)
            break;
    }
    ck_assert(pairs->status->sent == ends[G_N_ELEMENTS(sizes) - 1] && !pairs->status->held_output);
    inflateEnd(&inflater);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, inflating_takes_a_step_a_line_and_one_large_message_at_a_time);
    tcase_add_test(tests, small_compressed_message_overtakes_large_ones);
    tcase_add_test(tests, pipelined_compressed_messages_take_a_step_each_and_outlast_the_end_of_input);
    tcase_add_loop_test(tests, owner_sees_a_message_grow_and_may_drop_or_hold_it, 0, 2);
    tcase_add_test(tests, pause_suspends_inflating_and_loses_none_of_it);
    tcase_add_test(tests, closing_leaves_the_line);
    tcase_add_test(tests, large_frames_are_read_one_a_turn);
    tcase_add_loop_test(tests, huge_unframed_message_is_measured_in_steps_and_not_copied, 0, 2);
    tcase_add_test(tests, handshakes_take_a_step_a_turn_and_all_finish);
    tcase_add_test(tests, wait_in_line_is_not_held_against_the_peer);
    tcase_add_test(tests, peers_that_gave_up_in_line_cost_no_handshake);
    tcase_add_test(tests, huge_output_is_encrypted_as_it_leaves);
    tcase_add_test(tests, zlib_streams_take_a_step_a_line_and_a_pause_suspends_them);
    tcase_add_test(tests, output_is_deflated_a_step_a_turn);
}
