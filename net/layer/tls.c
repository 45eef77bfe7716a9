/* OpenSSL reads and writes through the layer below, which never refuses a write. So nothing here waits for
 * writability. */
#include "net/layer/tls.h"

#include "base/footprint.h"

#include <openssl/err.h>
#include <pthread.h>

enum {
    HANDSHAKE_RECORD = 0x16,
    RECORDS_A_TURN = 64,
    SESSION_BYTES = 32 << 10, /* Roughly. */
};

typedef struct {
    SpryLayer layer;
    SSL_CTX *context; /* A server's, until the peer begins a handshake. */
    SSL *session;
    SpryTlsInfo *info;
} Tls;

static int write_records(BIO *bio, const char *data, size_t len, size_t *written) {
    const SpryLayer *layer = BIO_get_data(bio);
    spry_layer_write(layer->below, (const uint8_t *)data, len); /* The channel knows if that fails. */
    *written = len;
    return 1;
}

static int read_records(BIO *bio, char *into, size_t room, size_t *got) {
    const SpryLayer *layer = BIO_get_data(bio);
    SpryRead read = spry_layer_read(layer->below, (uint8_t *)into, room, false);
    BIO_clear_retry_flags(bio);
    if (read.ended)
        BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
    else if (!read.len)
        BIO_set_retry_read(bio);
    *got = read.len;
    return read.len > 0;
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

/* Of an OpenSSL call that has returned `status`. Says whether the input has ended. */
static bool note_outcome(Tls *tls, int status) {
    int outcome = SSL_get_error(tls->session, status);
    if (outcome == SSL_ERROR_SSL)
        spry_layer_fail(&tls->layer, spry_tls_failure(tls->session));
    return outcome == SSL_ERROR_ZERO_RETURN || outcome == SSL_ERROR_SYSCALL;
}

/* False if the input has ended. This costs little, so a plaintext client waits behind no handshakes. */
static bool look_for_handshake(SpryLayer *layer) {
    uint8_t first;
    SpryRead read = spry_layer_read(layer->below, &first, sizeof first, true);
    layer->is_costly = read.len && first == HANDSHAKE_RECORD;
    if (layer->is_costly)
        layer->state = SPRY_LAYER_NEGOTIATING;
    else if (read.len && layer->state == SPRY_LAYER_OPTIONAL)
        layer->state = SPRY_LAYER_UNUSED;
    else if (read.len)
        spry_layer_fail(layer, g_strdup("it sent plaintext, and this port takes only TLS"));
    return !read.ended;
}

/* Takes `session`. */
static bool attach_session(Tls *tls, SSL *session) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_method);
    tls->session = session;
    BIO *bio = session ? BIO_new(method) : NULL;
    if (!bio) {
        spry_layer_fail(&tls->layer, g_strdup("memory has run out"));
        return false;
    }
    BIO_set_data(bio, tls);
    BIO_set_init(bio, true);
    SSL_set_bio(session, bio, bio);
    return true;
}

/* This waits for the first step of the handshake, so that a flood of connections costs the loop little. */
static bool make_server_session(Tls *tls) {
    SSL *session = SSL_new(tls->context);
    SSL_CTX_free(g_steal_pointer(&tls->context));
    if (session)
        SSL_set_accept_state(session);
    return attach_session(tls, session);
}

static bool negotiate(SpryLayer *layer) {
    Tls *tls = (Tls *)layer;
    if (!layer->is_costly)
        return look_for_handshake(layer);
    if (tls->context && !make_server_session(tls))
        return true;
    ERR_clear_error();
    bool has_ended = note_outcome(tls, SSL_do_handshake(tls->session));
    if (layer->state != SPRY_LAYER_FAILED && SSL_is_init_finished(tls->session)) {
        tls->info = spry_tls_info_new(tls->session);
        layer->state = SPRY_LAYER_OPEN;
    }
    return !has_ended;
}

/* Stops before a record that might not fit, since the loop cannot see what waits inside OpenSSL. An end that follows
 * data is left for the next call. */
static SpryRead decrypt(SpryLayer *layer, uint8_t *into, size_t room, bool peek) {
    Tls *tls = (Tls *)layer;
    size_t len = 0, got;
    int status, records = 0;
    ERR_clear_error();
    while ((status = (peek ? SSL_peek_ex : SSL_read_ex)(tls->session, into + len, room - len, &got)) == 1)
        if (room - (len += got) < SSL3_RT_MAX_PLAIN_LENGTH || peek || ++records == RECORDS_A_TURN)
            break;
    return (SpryRead){ len, note_outcome(tls, status) && !len };
}

static bool has_input(const SpryLayer *layer) {
    const SSL *session = ((const Tls *)layer)->session;
    return SSL_pending(session) || SSL_get_shutdown(session) & SSL_RECEIVED_SHUTDOWN;
}

static bool encrypt(SpryLayer *layer, const uint8_t *data, size_t len) {
    return layer->state == SPRY_LAYER_OPEN && SSL_write_ex(((Tls *)layer)->session, data, len, &(size_t){ 0 }) == 1;
}

static void say_goodbye(SpryLayer *layer) {
    SSL_shutdown(((Tls *)layer)->session);
}

static void free_tls(SpryLayer *layer) {
    Tls *tls = (Tls *)layer;
    SSL_CTX_free(tls->context);
    SSL_free(tls->session);
    spry_tls_info_free(tls->info);
    g_free(tls);
    spry_note_freed(SESSION_BYTES);
}

const SpryLayerType spry_tls_layer_type = {
    .negotiation = "TLS handshake",
    .negotiate = negotiate,
    .read = decrypt,
    .has_input = has_input,
    .write = encrypt,
    .end_output = say_goodbye,
    .free = free_tls,
};

static Tls *new_tls(SpryLayerState state) {
    Tls *tls = g_new(Tls, 1);
    *tls = (Tls){ .layer = { .type = &spry_tls_layer_type, .state = state } };
    spry_note_allocated(SESSION_BYTES);
    return tls;
}

SpryLayer *spry_tls_client_layer_new(SSL *session) {
    Tls *tls = new_tls(SPRY_LAYER_NEGOTIATING);
    tls->layer.is_costly = true;
    attach_session(tls, session);
    return &tls->layer;
}

SpryLayer *spry_tls_server_layer_new(SSL_CTX *context, bool is_optional) {
    Tls *tls = new_tls(is_optional ? SPRY_LAYER_OPTIONAL : SPRY_LAYER_NEGOTIATING);
    SSL_CTX_up_ref(tls->context = context);
    return &tls->layer;
}

const SpryTlsInfo *spry_tls_layer_info(const SpryLayer *layer) {
    return layer ? ((const Tls *)layer)->info : NULL;
}
