/* A channel under TLS and a further layer, a turn at a time, with the test as its client. */
#include "net/channel/parts.h"
#include "net/layer/tls.h"
#include "tests/net/stepper.h"
#include "tests/support/suite.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    RECORDS = 1000,
};

static SpryChannel *channel;
static SSL *client;
static int fds[2];
static unsigned messages;
static char garbled[200];

static void on_message(void *owner G_GNUC_UNUSED, const SpryFrame *frame G_GNUC_UNUSED) {
    messages++;
}

static void on_garbled(void *owner G_GNUC_UNUSED, const char *why) {
    g_strlcpy(garbled, why, sizeof garbled);
}

static void on_update(SpryJob *job G_GNUC_UNUSED) {
    spry_channel_flush(channel);
}

static void send_records(void) {
    char *data;
    long len = BIO_get_mem_data(SSL_get_wbio(client), &data);
    ck_assert_int_eq(write(fds[1], data, (size_t)len), len);
    BIO_ctrl(SSL_get_wbio(client), BIO_CTRL_RESET, 0, NULL);
}

static SpryLayer *make_tls(void *data G_GNUC_UNUSED) {
    SpryTlsFiles files = { CERTIFICATES "server.pem", CERTIFICATES "server.key", NULL };
    g_autoptr(SSL_CTX) context = spry_tls_server_context(&files, NULL);
    return spry_tls_server_layer_new(context, false);
}

/* A second layer. It is optional, is asked for with a '?', agrees with a '!', and then inverts every byte. */

static bool negotiate_inversion(SpryLayer *layer) {
    uint8_t first;
    SpryRead read = spry_layer_read(layer->below, &first, 1, true);
    if (read.len)
        layer->state = first == '?' ? SPRY_LAYER_OPEN : SPRY_LAYER_UNUSED;
    if (layer->state == SPRY_LAYER_OPEN) {
        spry_layer_read(layer->below, &first, 1, false);
        spry_layer_write(layer->below, (const uint8_t *)"!", 1);
    }
    return !read.ended;
}

static SpryRead read_inverted(SpryLayer *layer, uint8_t *into, size_t room, bool peek) {
    SpryRead read = spry_layer_read(layer->below, into, room, peek);
    for (size_t i = 0; i < read.len; i++)
        into[i] ^= 0xff;
    return read;
}

static bool write_inverted(SpryLayer *layer, const uint8_t *data, size_t len) {
    g_autofree uint8_t *copy = g_memdup2(data, len);
    for (size_t i = 0; i < len; i++)
        copy[i] ^= 0xff;
    return spry_layer_write(layer->below, copy, len);
}

static bool has_no_input(const SpryLayer *layer G_GNUC_UNUSED) {
    return false;
}

static void free_inversion(SpryLayer *layer) {
    g_free(layer);
}

static const SpryLayerType inversion = {
    "inversion", negotiate_inversion, read_inverted, has_no_input, write_inverted, .free = free_inversion,
};

static SpryLayer *make_inversion(void *data G_GNUC_UNUSED) {
    return g_memdup2(&(SpryLayer){ .type = &inversion, .state = SPRY_LAYER_OPTIONAL }, sizeof(SpryLayer));
}

static void shake_hands(size_t layers) {
    static const SpryChannelHandlers handlers = { .message = on_message, .garbled = on_garbled };
    static const SpryLayerMaker makers[] = { { .make = make_tls }, { .make = make_inversion } };
    static SpryJob update = { .run = on_update };
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    client = SSL_new(context);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    SSL_set_bio(client, BIO_new_socket(fds[1], BIO_CLOSE), BIO_new(BIO_s_mem()));
    channel =
        spry_channel_new(stepper_start(), fds[0], (SpryScanner){ .max_message = RECORDS }, &handlers, NULL, &update);
    spry_channel_add_layers(channel, makers, layers);
    ck_assert_str_eq(spry_channel_negotiation(channel), "TLS handshake");
    for (; !spry_tls_layer_info(spry_channel_layer(channel, &spry_tls_layer_type)); step()) {
        SSL_connect(client);
        send_records();
    }
}

static void tear_down(void) {
    step();
    spry_channel_free(channel);
    stepper_stop();
    SSL_free(client);
}

/* The records hold one byte each, or only a change of keys. */
START_TEST(flood_of_records_leaves_the_loop_to_others) {
    shake_hands(1);
    uint8_t frame[SPRY_FRAME_PREFIX + RECORDS] = { 0, 0, RECORDS >> 8, RECORDS & 0xff, 0x80, 1 };
    for (int i = 0; i < RECORDS; i++)
        ck_assert(_i ? SSL_key_update(client, SSL_KEY_UPDATE_NOT_REQUESTED) && SSL_do_handshake(client) == 1
                     : SSL_write(client, &frame[i], 1) == 1);
    ck_assert_int_gt(SSL_write(client, _i ? frame : frame + RECORDS, _i ? sizeof frame : SPRY_FRAME_PREFIX), 0);
    send_records();
    spry_channel_read(&channel->in.watch);
    ck_assert_uint_gt(spry_channel_unread(channel), 0);
    step_until(messages);
}
END_TEST

START_TEST(messages_before_a_bad_record_are_delivered) {
    shake_hands(1);
    ck_assert_int_gt(SSL_write(client, "\0\0\0\2\x80\1", 6), 0);
    BIO_write(SSL_get_wbio(client), "\x17\3\3\0\x11 this is no record", 22);
    send_records();
    step_until(*garbled);
    ck_assert_uint_eq(messages, 1);
    ck_assert_int_eq(spry_channel_status(channel)->state, SPRY_CHANNEL_FAILED);
}
END_TEST

START_TEST(second_layer_negotiates_and_wraps_above_tls_if_the_peer_asks) {
    shake_hands(2);
    ck_assert_str_eq(spry_channel_negotiation(channel), "inversion");
    ck_assert_int_gt(_i ? SSL_write(client, "?\xff\xff\xff\xfd\x7f\xfe", 7) : SSL_write(client, "\0\0\0\2\x80\1", 6),
                     0);
    send_records();
    step_until(messages);
    ck_assert_int_eq(spry_channel_status(channel)->state, SPRY_CHANNEL_OPEN);
    ck_assert_int_eq(spry_channel_layer(channel, &inversion) != NULL, _i);

    spry_channel_write(channel, &(SpryBuffer){ .data = (uint8_t[]){ 'a' }, .len = 1 });
    spry_channel_end_output(channel);
    char heard[8] = "";
    for (size_t len = 0, got = 0; !(SSL_get_shutdown(client) & SSL_RECEIVED_SHUTDOWN); len += got)
        got = SSL_read_ex(client, heard + len, sizeof heard - 1 - len, &got) ? got : 0;
    ck_assert_str_eq(heard, _i ? "!\x9e" : "a");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, flood_of_records_leaves_the_loop_to_others, 0, 2);
    tcase_add_test(tests, messages_before_a_bad_record_are_delivered);
    tcase_add_loop_test(tests, second_layer_negotiates_and_wraps_above_tls_if_the_peer_asks, 0, 2);
}
