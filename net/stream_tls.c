/* TLS on a stream. OpenSSL reads the socket through the stream, and writes to the stream's queue, which never refuses.
 * So nothing here waits for writability, and `sent` and `unsent` count what the kernel sees. */
#include "net/stream.h"

#include <openssl/err.h>
#include <sys/socket.h>

enum {
    HANDSHAKE_RECORD = 0x16,
    RECORDS_A_TURN = 64,
};

static int write_records(BIO *bio, const char *data, size_t len, size_t *written) {
    spry_stream_gather(BIO_get_data(bio), (const uint8_t *)data, len);
    *written = len;
    return 1;
}

static int read_records(BIO *bio, char *into, size_t room, size_t *got) {
    bool ended = false;
    *got = spry_stream_receive(BIO_get_data(bio), (uint8_t *)into, room, 0, &ended);
    BIO_clear_retry_flags(bio);
    if (ended)
        BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
    else if (!*got)
        BIO_set_retry_read(bio);
    return *got > 0;
}

static long control(BIO *bio, int command, long number G_GNUC_UNUSED, void *pointer G_GNUC_UNUSED) {
    return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && BIO_test_flags(bio, BIO_FLAGS_IN_EOF));
}

static BIO_METHOD *method;

static void make_method(void) {
    method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "spry");
    BIO_meth_set_write_ex(method, write_records);
    BIO_meth_set_read_ex(method, read_records);
    BIO_meth_set_ctrl(method, control);
}

static void fail(SpryStream *stream, const char *why) {
    stream->tls.failed = true;
    spry_stream_flush(stream); /* The alert tells the peer why, even if the owner closes at once. */
    spry_stream_garble(stream, why);
}

void spry_stream_secure(SpryStream *stream, SSL *session, bool may_be_plain) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_method);
    BIO *bio = session ? BIO_new(method) : NULL;
    stream->tls = (SpryStreamTls){ .session = session, .may_be_plain = may_be_plain };
    if (!bio) {
        fail(stream, "memory has run out");
        return;
    }
    BIO_set_data(bio, stream);
    BIO_set_init(bio, true);
    SSL_set_bio(session, bio, bio);
    if (!may_be_plain)
        stream->in.partial_since = stream->loop->now;
    if (!SSL_is_server(session)) {
        stream->tls.has_begun = true;
        spry_stream_read(&stream->in.watch); /* Says hello. */
    }
}

/* Returns false if there is no TLS to read, yet or at all. */
static bool look_for_handshake(SpryStream *stream, bool *ended) {
    SpryStreamTls *tls = &stream->tls;
    uint8_t first;
    if (!spry_stream_receive(stream, &first, sizeof first, MSG_PEEK, ended))
        return false;
    tls->has_begun = first == HANDSHAKE_RECORD;
    if (tls->has_begun && !stream->in.partial_since)
        stream->in.partial_since = stream->loop->now;
    else if (!tls->has_begun && tls->may_be_plain)
        SSL_free(g_steal_pointer(&tls->session));
    else if (!tls->has_begun)
        fail(stream, "it sent plaintext, and this port takes only TLS");
    return tls->has_begun;
}

/* Stops before a record that might not fit, since the loop cannot see what waits inside OpenSSL. An end that follows
 * data is left for the next call. */
size_t spry_stream_decrypt(SpryStream *stream, uint8_t *into, size_t room, bool *ended) {
    SpryStreamTls *tls = &stream->tls;
    if (!tls->has_begun && !look_for_handshake(stream, ended))
        return 0;

    size_t len = 0, got;
    int status;
    ERR_clear_error();
    for (int records = 1; (status = SSL_read_ex(tls->session, into + len, room - len, &got)) == 1; records++)
        if (room - (len += got) < SSL3_RT_MAX_PLAIN_LENGTH || records == RECORDS_A_TURN)
            break;
    int failure = SSL_get_error(tls->session, status);
    if (!tls->info && SSL_is_init_finished(tls->session)) {
        tls->info = spry_tls_info_new(tls->session);
        stream->in.partial_since = 0;
    }
    if (failure == SSL_ERROR_SSL) {
        g_autofree char *why = spry_tls_failure(tls->session);
        fail(stream, why);
        return 0;
    }
    *ended = !len && failure != SSL_ERROR_WANT_READ;
    return len;
}

bool spry_stream_has_plaintext(const SpryStream *stream) {
    const SSL *session = stream->tls.session;
    return session && !stream->in.stopped
           && (SSL_pending(session) || SSL_get_shutdown(session) & SSL_RECEIVED_SHUTDOWN);
}

void spry_stream_encrypt(SpryStream *stream, const SpryBuffer *bytes) {
    if (stream->tls.failed || SSL_write_ex(stream->tls.session, bytes->data, bytes->len, &(size_t){ 0 }) != 1)
        spry_stream_break_output(stream, EPROTO);
}

void spry_stream_say_goodbye(SpryStream *stream) {
    SpryStreamTls *tls = &stream->tls;
    if (tls->info && !tls->failed && !(SSL_get_shutdown(tls->session) & SSL_SENT_SHUTDOWN)) {
        SSL_shutdown(tls->session);
        spry_stream_flush(stream);
    }
}
