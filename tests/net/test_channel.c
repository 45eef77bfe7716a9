/* A channel on one end of a socket pair, with the test on the other. What one end sends is at once ready at the other.
 */
#include "net/channel/parts.h"
#include "tests/net/stepper.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_MESSAGE = 8 << 20,
    MIDDLING = 10000,
    LARGE = 100000,
};

static SpryChannel *channel;
static const SpryChannelStatus *status;
static int peer;

static GByteArray *input; /* What the peer has to send, ... */
static size_t fed;        /* ... and how much of it has gone. */

/* The channel's owner. */
static struct {
    SpryArena arena;
    GArray *messages; /* SpryBytes, kept in the arena. */
    unsigned copied, updates, garbles;
    char why[200];
    bool pauses, drops;
} owner;

static void on_message(void *data G_GNUC_UNUSED, const SpryFrame *frame) {
    SpryBytes kept = { spry_channel_keep(channel, frame, &owner.arena), frame->message.len };
    g_array_append_val(owner.messages, kept);
    owner.copied += kept.data != frame->message.data;
    if (owner.pauses)
        spry_channel_pause(channel);
}

static bool on_partial(void *data G_GNUC_UNUSED, const SpryFrame *frame G_GNUC_UNUSED) {
    return !owner.drops;
}

static void on_garbled(void *data G_GNUC_UNUSED, const char *why) {
    owner.garbles++;
    g_strlcpy(owner.why, why, sizeof owner.why);
}

static void on_update(SpryJob *job G_GNUC_UNUSED) {
    owner.updates++;
    spry_channel_flush(channel);
}

static void set_up(void) {
    static const SpryChannelHandlers handlers = { .message = on_message, .partial = on_partial, .garbled = on_garbled };
    static SpryJob update = { .run = on_update };
    int fds[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    peer = fds[1];
    input = g_byte_array_new();
    fed = 0;
    memset(&owner, 0, sizeof owner);
    owner.messages = g_array_new(false, false, sizeof(SpryBytes));
    channel = spry_channel_new(stepper_start(), fds[0], (SpryScanner){ .max_message = MAX_MESSAGE }, &handlers, NULL,
                               &update);
    status = spry_channel_status(channel);
}

static void tear_down(void) {
    spry_channel_free(channel);
    stepper_stop();
    close(peer);
    spry_arena_clear(&owner.arena);
    g_array_unref(owner.messages);
    g_byte_array_unref(input);
}

/* The binary protocol's signature, then bytes that depend on the length and the position. */
static uint8_t *message_of(size_t len) {
    uint8_t *message = g_malloc(len);
    for (size_t i = 0; i < len; i++)
        message[i] = (uint8_t)(i == 0 ? 0x80 : i == 1 ? 1 : (i + len) % 251);
    return message;
}

static void add_frame(size_t len) {
    g_autofree uint8_t *message = message_of(len);
    g_byte_array_append(input, (const uint8_t *)&(uint32_t){ g_htonl((uint32_t)len) }, SPRY_FRAME_PREFIX);
    g_byte_array_append(input, message, (guint)len);
}

/* Sends the next `len` bytes of the input, and runs the loop until the channel has read them. */
static void feed(size_t len) {
    for (size_t end = fed + len; status->received < end; step()) {
        ssize_t sent = send(peer, input->data + fed, end - fed, 0);
        fed += (size_t)MAX(sent, 0);
    }
}

static void feed_the_rest(void) {
    feed(input->len - fed);
}

static void assert_message(unsigned index, size_t len) {
    ck_assert_uint_lt(index, owner.messages->len);
    SpryBytes message = g_array_index(owner.messages, SpryBytes, index);
    g_autofree uint8_t *expected = message_of(len);
    ck_assert_uint_eq(message.len, len);
    ck_assert(memcmp(message.data, expected, len) == 0);
}

static void assert_idle(void) {
    ck_assert(!channel->in.waiting.block && !channel->out.queue.first);
    ck_assert(!status->partial_since && !channel->out.watch.on);
}

START_TEST(input_may_be_split_at_any_byte) {
    for (unsigned split = 0; split <= 3 * SPRY_FRAME_PREFIX + 9 + 2 + 30; split++) {
        add_frame(9);
        add_frame(2);
        add_frame(30);
        feed(split);
        ck_assert_uint_eq(owner.messages->len, 3 * split + (split >= 13) + (split >= 19) + (split >= 53));
        feed_the_rest();
        assert_message(3 * split, 9);
        assert_message(3 * split + 1, 2);
        assert_message(3 * split + 2, 30);
        assert_idle();
    }
    ck_assert_uint_eq(status->delivered, input->len);
}
END_TEST

/* Sends frames of this length one at a time, until the next is expected. */
static void settle_on(size_t len) {
    for (int i = 0; i < 2; i++) {
        add_frame(len);
        feed_the_rest();
    }
    assert_idle();
}

START_TEST(lone_frames_that_are_alike_are_not_copied) {
    settle_on(MIDDLING);
    for (unsigned i = 0; i < 5; i++) {
        add_frame(MIDDLING + 100 * i);
        feed_the_rest();
        assert_message(2 + i, MIDDLING + 100 * i);
        assert_idle();
    }
    ck_assert_uint_eq(owner.copied, 2);
}
END_TEST

START_TEST(a_frame_unlike_the_expected_one_arrives_whole) {
    static const size_t lens[] = { 9, 4100, MIDDLING, 12200, 30000, LARGE };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(lens); i++) {
        settle_on(MIDDLING);
        unsigned first = owner.messages->len, count = 1 + i % 2;
        for (unsigned j = 0; j < count; j++)
            add_frame(lens[i / 2]);
        feed_the_rest();
        for (unsigned j = 0; j < count; j++)
            assert_message(first + j, lens[i / 2]);
        assert_idle();
    }
}
END_TEST

START_TEST(a_few_bytes_do_not_keep_the_room_for_an_expected_frame) {
    settle_on(60000);
    add_frame(60000);
    feed(6);
    ck_assert_uint_lt(channel->in.waiting.capacity, 2000);
    feed_the_rest();
    assert_message(2, 60000);
}
END_TEST

START_TEST(a_trickled_frame_keeps_the_time_at_which_it_began) {
    add_frame(40);
    feed(1);
    SpryTime began = status->partial_since;
    ck_assert_int_gt(began, 0);
    while (fed < input->len) {
        ck_assert_int_eq(status->partial_since, began);
        feed(1);
    }
    assert_message(0, 40);
    assert_idle();
}
END_TEST

/* Sizes lie around those at which the channel changes how it reads. The odd seeds pause after every message. */
START_TEST(frames_of_any_size_survive_any_chunks_and_pauses) {
    static const int32_t near[] = { 10, 1000, 16 << 10, SPRY_SCRATCH_SIZE, 200000 };
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    size_t sizes[40];
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        int32_t size = near[g_rand_int_range(random, 0, G_N_ELEMENTS(near))] + g_rand_int_range(random, -8, 4);
        add_frame(sizes[i] = (size_t)size);
    }

    owner.pauses = _i % 2;
    while (owner.messages->len < G_N_ELEMENTS(sizes)) {
        size_t chunk = (size_t)1 << g_rand_int_range(random, 0, 18);
        ssize_t sent = send(peer, input->data + fed, MIN(chunk, input->len - fed), 0);
        fed += (size_t)MAX(sent, 0);
        step();
        if (g_rand_boolean(random))
            spry_channel_resume(channel);
    }
    for (unsigned i = 0; i < G_N_ELEMENTS(sizes); i++)
        assert_message(i, sizes[i]);
    assert_idle();
}
END_TEST

/* Only the bytes that wait count against a server's budget. */
START_TEST(a_large_unframed_message_leaves_no_memory_to_the_next) {
    static const uint8_t start[] = { 0x82, 0x21, 0, 1, 'm', 0x18, 0x80, 0x80, 0x40 }; /* A string of 1 MiB. */
    static uint8_t rest[(1 << 20) + 1];
    g_byte_array_append(g_byte_array_append(input, start, sizeof start), rest, sizeof rest);
    feed(input->len - 1);
    g_byte_array_append(input, start, sizeof start);
    feed_the_rest();
    ck_assert_uint_eq(owner.messages->len, 1);
    ck_assert_uint_eq(channel->in.waiting.len, sizeof start);
    ck_assert_uint_le(channel->in.waiting.capacity, 4096);
}
END_TEST

START_TEST(a_large_frame_is_kept_without_a_copy) {
    add_frame(LARGE);
    add_frame(10);
    feed_the_rest();
    assert_message(0, LARGE);
    assert_message(1, 10);
    ck_assert_uint_eq(owner.copied, 1);
}
END_TEST

START_TEST(memory_follows_what_has_come_and_not_what_is_declared) {
    add_frame(MAX_MESSAGE);
    for (size_t chunk = 6; chunk < 50000; chunk *= 2) {
        feed(chunk);
        ck_assert_uint_le(channel->in.waiting.capacity, 1024 + 48 * fed);
    }
    feed_the_rest();
    assert_message(0, MAX_MESSAGE);
    assert_idle();
}
END_TEST

START_TEST(a_dropped_frame_takes_no_memory_and_spares_the_next) {
    add_frame(LARGE);
    add_frame(10);
    feed(_i ? 20000 : 0);
    owner.drops = true;
    feed(1000);
    ck_assert(!channel->in.waiting.block && status->partial_since);
    feed_the_rest();
    ck_assert_uint_eq(owner.messages->len, 1);
    assert_message(0, 10);
    ck_assert_uint_eq(status->delivered, input->len);
    assert_idle();
}
END_TEST

START_TEST(a_pause_holds_back_messages_and_reading) {
    owner.pauses = true;
    add_frame(10);
    add_frame(11);
    feed_the_rest();
    add_frame(12);
    ck_assert_int_eq(send(peer, input->data + fed, input->len - fed, 0), 16);
    step();
    ck_assert_uint_eq(owner.messages->len, 1);
    ck_assert_uint_eq(status->received, fed);
    ck_assert(!channel->in.watch.on && !status->partial_since);

    owner.pauses = false;
    spry_channel_resume(channel);
    assert_message(1, 11);
    step();
    assert_message(2, 12);
}
END_TEST

START_TEST(a_frame_that_has_begun_is_read_on_in_a_pause) {
    add_frame(LARGE);
    feed(100);
    spry_channel_pause(channel);
    feed_the_rest();
    ck_assert_uint_eq(owner.messages->len, 0);
    spry_channel_resume(channel);
    assert_message(0, LARGE);
}
END_TEST

START_TEST(no_frame_begins_in_a_pause) {
    owner.pauses = true;
    add_frame(10);
    add_frame(LARGE);
    feed(100);
    ck_assert(!status->partial_since && !channel->in.awaited);
    spry_channel_resume(channel);
    feed_the_rest();
    assert_message(1, LARGE);
}
END_TEST

static const struct {
    uint8_t start[6];
    const char *why;
} refusals[] = {
    { "GET / ", "not Thrift" },
    { { 0x80, 1, 0, 1, 0, 0 }, "not Thrift" },
    { { 0, 0x80, 0, 1, 0x80, 1 }, "8388609 bytes is over the limit of 8388608" },
};

START_TEST(garbled_input_ends_delivery_after_the_earlier_frames) {
    add_frame(10);
    g_byte_array_append(input, refusals[_i].start, sizeof refusals[_i].start);
    feed_the_rest();
    ck_assert_uint_eq(owner.garbles, 1);
    assert_contains(owner.why, refusals[_i].why);

    add_frame(LARGE);
    feed_the_rest();
    ck_assert_uint_eq(owner.garbles, 1);
    ck_assert_uint_eq(owner.messages->len, 1);
    assert_idle();
}
END_TEST

START_TEST(stopped_input_is_discarded) {
    add_frame(LARGE);
    add_frame(10);
    feed(20000);
    spry_channel_stop_input(channel);
    feed_the_rest();
    ck_assert_uint_eq(owner.messages->len + owner.garbles, 0);
    assert_idle();
}
END_TEST

/* Queues a message, and adds it to `all`. */
static void write_message(size_t len, GByteArray *all) {
    g_autofree uint8_t *message = message_of(len);
    SpryBuffer buffer = { 0 };
    ck_assert(spry_buffer_append(&buffer, message, len));
    spry_channel_write(channel, &buffer);
    ck_assert_uint_eq(buffer.len, 0);
    g_byte_array_append(all, message, (guint)len);
}

static void assert_peer_receives(const GByteArray *expected) {
    g_autofree uint8_t *bytes = g_malloc(expected->len);
    for (size_t len = 0; len < expected->len; step()) {
        ssize_t got = recv(peer, bytes + len, expected->len - len, 0);
        len += (size_t)MAX(got, 0);
    }
    ck_assert(memcmp(bytes, expected->data, expected->len) == 0);
}

START_TEST(small_messages_leave_together_on_a_flush) {
    g_autoptr(GByteArray) all = g_byte_array_new();
    for (size_t len = 1; len <= 20; len++)
        write_message(len, all);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), -1);
    ck_assert_ptr_eq(channel->out.queue.first, channel->out.queue.last);

    spry_channel_flush(channel);
    assert_idle();
    ck_assert_uint_gt(spry_channel_unacknowledged(channel), 0);
    assert_peer_receives(all);
    ck_assert_uint_eq(spry_channel_unacknowledged(channel), 0);
}
END_TEST

/* There are more blocks than one system call takes, and messages are added while earlier ones wait. */
START_TEST(short_writes_keep_every_byte_in_order) {
    ck_assert_int_eq(setsockopt(channel->fd, SOL_SOCKET, SO_SNDBUF, &(int){ _i ? 5000 : 100000 }, sizeof(int)), 0);
    static const size_t sizes[] = { 1, 4096, 4097, 100, 15 << 10, 3000, 3001, 3002, 3003, 3004, 3005, 40000 };
    g_autoptr(GByteArray) all = g_byte_array_new();
    for (size_t i = 0; i < 30 * G_N_ELEMENTS(sizes); i++) {
        write_message(sizes[i % G_N_ELEMENTS(sizes)], all);
        spry_channel_flush(channel);
    }
    ck_assert(channel->out.is_blocked && channel->out.watch.on);
    ck_assert_uint_eq(status->sent + status->unsent, all->len);

    assert_peer_receives(all);
    ck_assert(status->sent == all->len && status->unsent == 0);
    assert_idle();
}
END_TEST

START_TEST(a_peer_that_half_closes_is_heard_and_answered) {
    add_frame(10);
    add_frame(_i ? LARGE : 20);
    ck_assert_int_eq(send(peer, input->data, 30, 0), 30);
    shutdown(peer, SHUT_WR);
    step_until(status->input == SPRY_INPUT_ENDED);
    ck_assert_uint_eq(owner.messages->len, 1);
    ck_assert(!status->error && !channel->in.watch.on);
    assert_idle();

    g_autoptr(GByteArray) all = g_byte_array_new();
    write_message(10 * LARGE, all);
    spry_channel_flush(channel);
    assert_peer_receives(all);
}
END_TEST

START_TEST(a_half_close_in_a_pause_loses_no_message) {
    owner.pauses = true;
    for (size_t len = 10; len < 13; len++)
        add_frame(len);
    feed_the_rest();
    shutdown(peer, SHUT_WR);
    for (step(); status->input != SPRY_INPUT_ENDED; step())
        spry_channel_resume(channel);
    ck_assert_uint_eq(owner.messages->len, 3);
}
END_TEST

START_TEST(ended_output_leaves_the_input_open) {
    spry_channel_end_output(channel);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 0);
    add_frame(10);
    feed_the_rest();
    assert_message(0, 10);
    ck_assert_uint_eq(owner.updates, 1);
}
END_TEST

/* SIGPIPE would end the test. */
START_TEST(output_to_a_peer_that_has_gone_is_discarded) {
    shutdown(peer, SHUT_RDWR);
    g_autoptr(GByteArray) all = g_byte_array_new();
    for (int i = 0; i < 2; i++) {
        write_message(10, all);
        write_message(_i ? LARGE : 10, all);
        spry_channel_flush(channel);
        ck_assert(status->output == SPRY_OUTPUT_BROKEN && status->unsent == 0);
        ck_assert_int_eq(status->error, EPIPE);
    }
    assert_idle();
}
END_TEST

START_TEST(a_reset_ends_both_directions) {
    g_autoptr(GByteArray) all = g_byte_array_new();
    write_message(10, all);
    spry_channel_flush(channel);
    close(peer);
    peer = -1;
    step_until(status->input == SPRY_INPUT_ENDED);
    ck_assert(status->output == SPRY_OUTPUT_BROKEN);
    ck_assert_int_eq(status->error, ECONNRESET);
}
END_TEST

START_TEST(closing_drops_what_waits) {
    add_frame(LARGE);
    feed(20000);
    g_autoptr(GByteArray) all = g_byte_array_new();
    write_message(40 * LARGE, all);
    spry_channel_flush(channel);
    spry_channel_close(channel);
    ck_assert_int_eq(channel->fd, -1);
    assert_idle();
    ck_assert_int_eq(send(peer, "", 1, MSG_NOSIGNAL), -1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, input_may_be_split_at_any_byte);
    tcase_add_test(tests, lone_frames_that_are_alike_are_not_copied);
    tcase_add_test(tests, a_frame_unlike_the_expected_one_arrives_whole);
    tcase_add_test(tests, a_few_bytes_do_not_keep_the_room_for_an_expected_frame);
    tcase_add_test(tests, a_trickled_frame_keeps_the_time_at_which_it_began);
    tcase_add_loop_test(tests, frames_of_any_size_survive_any_chunks_and_pauses, 0, 8);
    tcase_add_test(tests, a_large_frame_is_kept_without_a_copy);
    tcase_add_test(tests, a_large_unframed_message_leaves_no_memory_to_the_next);
    tcase_add_test(tests, memory_follows_what_has_come_and_not_what_is_declared);
    tcase_add_loop_test(tests, a_dropped_frame_takes_no_memory_and_spares_the_next, 0, 2);
    tcase_add_test(tests, a_pause_holds_back_messages_and_reading);
    tcase_add_test(tests, a_frame_that_has_begun_is_read_on_in_a_pause);
    tcase_add_test(tests, no_frame_begins_in_a_pause);
    tcase_add_loop_test(tests, garbled_input_ends_delivery_after_the_earlier_frames, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, stopped_input_is_discarded);
    tcase_add_test(tests, small_messages_leave_together_on_a_flush);
    tcase_add_loop_test(tests, short_writes_keep_every_byte_in_order, 0, 2);
    tcase_add_loop_test(tests, a_peer_that_half_closes_is_heard_and_answered, 0, 2);
    tcase_add_test(tests, a_half_close_in_a_pause_loses_no_message);
    tcase_add_test(tests, ended_output_leaves_the_input_open);
    tcase_add_loop_test(tests, output_to_a_peer_that_has_gone_is_discarded, 0, 2);
    tcase_add_test(tests, a_reset_ends_both_directions);
    tcase_add_test(tests, closing_drops_what_waits);
}
