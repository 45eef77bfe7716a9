/* A stream under TLS, a turn at a time, with the test as its client. */
#include "net/stream.h"
#include "tests/net/stepper.h"
#include "tests/support/suite.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RECORDS = 1000,
};

static unsigned messages;

static void on_message(SpryStream *from G_GNUC_UNUSED, const SpryFrame *frame G_GNUC_UNUSED) {
    messages++;
}

static void on_update(SpryJob *job G_GNUC_UNUSED) {}

static void send_records(SSL *client, int fd) {
    char *data;
    long len = BIO_get_mem_data(SSL_get_wbio(client), &data);
    ck_assert_int_eq(write(fd, data, (size_t)len), len);
    BIO_ctrl(SSL_get_wbio(client), BIO_CTRL_RESET, 0, NULL);
}

/* The records hold one byte each, or only a change of keys. */
START_TEST(flood_of_records_leaves_the_loop_to_others) {
    static const SpryStreamHandlers handlers = { .message = on_message };
    static SpryJob update = { .run = on_update };
    SpryTlsFiles files = { CERTIFICATES "server.pem", CERTIFICATES "server.key", NULL };
    g_autoptr(SSL_CTX) server_context = spry_tls_server_context(&files, NULL);
    g_autoptr(SSL_CTX) client_context = SSL_CTX_new(TLS_client_method());
    SSL *server = SSL_new(server_context), *client = SSL_new(client_context);
    int fds[2], unread;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    SSL_set_bio(client, BIO_new_socket(fds[1], BIO_CLOSE), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(server);
    SpryStream stream;
    spry_stream_open(&stream, stepper_start(), fds[0], &handlers, &update, (SpryScanner){ .max_message = RECORDS });
    spry_stream_secure(&stream, server, false);
    for (; !stream.tls.info; spry_stream_flush(&stream)) {
        SSL_connect(client);
        send_records(client, fds[1]);
        step();
    }

    uint8_t frame[SPRY_FRAME_PREFIX + RECORDS] = { 0, 0, RECORDS >> 8, RECORDS & 0xff, 0x80, 1 };
    for (int i = 0; i < RECORDS; i++)
        ck_assert(_i ? SSL_key_update(client, SSL_KEY_UPDATE_NOT_REQUESTED) && SSL_do_handshake(client) == 1
                     : SSL_write(client, &frame[i], 1) == 1);
    ck_assert_int_gt(SSL_write(client, _i ? frame : frame + RECORDS, _i ? sizeof frame : SPRY_FRAME_PREFIX), 0);
    send_records(client, fds[1]);
    spry_stream_read(&stream.in.watch);
    ck_assert(ioctl(fds[0], FIONREAD, &unread) == 0 && unread > 0);
    step_until(messages);

    spry_stream_close(&stream);
    stepper_stop();
    spry_tls_info_free(stream.tls.info);
    SSL_free(client);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, flood_of_records_leaves_the_loop_to_others, 0, 2);
}
