/* The peer with Apache's c_glib stubs: on spry's server, on spry's client, or (role apache-client) on Apache's own
 * socket and protocols. It reads and saves values with Apache's binary protocol, so spry has no part in that. */
#include "matrix.h"
#include "matrix_spry.h"
#include "tests/interop/peer.h"

#include <inttypes.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>
#include <thrift/c_glib/protocol/thrift_multiplexed_protocol.h>
#include <thrift/c_glib/thrift_application_exception.h>
#include <thrift/c_glib/transport/thrift_buffered_transport.h>
#include <thrift/c_glib/transport/thrift_framed_transport.h>
#include <thrift/c_glib/transport/thrift_memory_buffer.h>
#include <thrift/c_glib/transport/thrift_socket.h>
#include <thrift/c_glib/transport/thrift_ssl_socket.h>

static Everything *sample;
static _Atomic Amount last_noted;

/* These stay to the end, since a ThriftMemoryBuffer leaks when it is freed. */
static GByteArray *file_bytes;
static ThriftProtocol *file_protocol;

static gboolean ping(BasicsIf *self G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return TRUE;
}

static gboolean subtract(BasicsIf *self G_GNUC_UNUSED, Amount *result, Amount a, Amount b,
                         GError **error G_GNUC_UNUSED) {
    *result = a - b;
    return TRUE;
}

static gboolean note(BasicsIf *self G_GNUC_UNUSED, Amount amount, GError **error G_GNUC_UNUSED) {
    last_noted = amount;
    return TRUE;
}

static gboolean noted(BasicsIf *self G_GNUC_UNUSED, Amount *result, GError **error G_GNUC_UNUSED) {
    *result = last_noted;
    return TRUE;
}

static gboolean mirror(MatrixIf *self G_GNUC_UNUSED, Everything **result, const Everything *value,
                       GError **error G_GNUC_UNUSED) {
    g_set_object(result, (Everything *)value);
    return TRUE;
}

static gboolean stated(MatrixIf *self, Everything **result, GError **error) {
    return mirror(self, result, sample, error);
}

static gboolean refuse(MatrixIf *self G_GNUC_UNUSED, gint32 code, Refused **refused, Missing **missing,
                       GError **error G_GNUC_UNUSED) {
    if (code) {
        *refused = g_object_new(TYPE_REFUSED, "code", code, "why", "refusé", NULL);
    } else {
        *missing = g_object_new(TYPE_MISSING, NULL);
        g_object_set((*missing)->wanted, "number", (gint64)-1, NULL);
    }
    return FALSE;
}

static gboolean fail(MatrixIf *self G_GNUC_UNUSED, GError **error) {
    g_set_error_literal(error, THRIFT_APPLICATION_EXCEPTION_ERROR, THRIFT_APPLICATION_EXCEPTION_ERROR_MISSING_RESULT,
                        "as asked");
    return FALSE;
}

static void set_handlers(void *class, void *data G_GNUC_UNUSED) {
    BasicsHandlerClass *basics = class;
    basics->ping = ping;
    basics->subtract = subtract;
    basics->note = note;
    basics->noted = noted;
    MatrixHandlerClass *matrix = class;
    matrix->stated = stated;
    matrix->mirror = mirror;
    matrix->refuse = refuse;
    matrix->fail = fail;
}

static void serve(const Job *job) {
    static GType type;
    if (!type)
        type = g_type_register_static_simple(TYPE_MATRIX_HANDLER, "PeerHandler", sizeof(MatrixHandlerClass),
                                             set_handlers, sizeof(MatrixHandler), NULL, 0);
    g_autoptr(GObject) handler = g_object_new(type, NULL);
    g_autoptr(GObject) processor = g_object_new(TYPE_MATRIX_PROCESSOR, "handler", handler, NULL);
    SpryService *service = spry_cglib_service_new(&matrix_spry_table, THRIFT_PROCESSOR(processor), NULL, &peer_error);
    must(service);
    peer_serve(job, service);
}

void peer_begin(SpryBytes bytes) {
    file_bytes = g_byte_array_append(g_byte_array_new(), bytes.data, (guint)bytes.len);
    g_autoptr(GObject) buffer = g_object_new(THRIFT_TYPE_MEMORY_BUFFER, "buf", file_bytes, NULL);
    file_protocol = g_object_new(THRIFT_TYPE_BINARY_PROTOCOL, "transport", buffer, NULL);
    sample = g_object_new(TYPE_EVERYTHING, NULL);
    must(thrift_struct_read(THRIFT_STRUCT(sample), file_protocol, &peer_error) >= 0);
}

static void save(const char *path, Everything *value) {
    g_byte_array_set_size(file_bytes, 0);
    must(thrift_struct_write(THRIFT_STRUCT(value), file_protocol, &peer_error) >= 0
         && g_file_set_contents(path, (const char *)file_bytes->data, file_bytes->len, &peer_error));
}

static Amount call_note(BasicsIf *client, Amount amount) {
    Amount result = 0;
    must(basics_if_note(client, amount, &peer_error) && basics_if_noted(client, &result, &peer_error));
    return result;
}

static void call_refuse(MatrixIf *client, gint32 code) {
    g_autoptr(GError) error = NULL;
    Refused *refused = NULL;
    Missing *missing = NULL;
    must(!matrix_if_refuse(client, code, &refused, &missing, &error));
    if (refused)
        printf("refused %d %s\n", refused->code, refused->why);
    if (missing)
        printf("missing %" PRId64 "\n", missing->wanted->number);
    g_clear_object(&refused);
    g_clear_object(&missing);
}

static void converse(ThriftProtocol *protocol) {
    g_autoptr(GObject) client =
        g_object_new(TYPE_MATRIX_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    printf("subtract");
    for (int bits = 0; bits < 63; bits++) {
        Amount difference;
        must(basics_if_subtract(BASICS_IF(client), &difference, INT64_C(1) << bits, 1, &peer_error));
        printf(" %" PRId64, difference);
    }
    printf("\nnoted %" PRId64, call_note(BASICS_IF(client), INT64_MIN));
    printf(" %" PRId64 "\n", call_note(BASICS_IF(client), INT64_MAX));

    Everything *given = g_object_new(TYPE_EVERYTHING, NULL), *mirrored = g_object_new(TYPE_EVERYTHING, NULL);
    must(matrix_if_stated(MATRIX_IF(client), &given, &peer_error));
    save("stated", given);
    must(matrix_if_mirror(MATRIX_IF(client), &mirrored, sample, &peer_error));
    save("mirror", mirrored);
    g_object_unref(given);
    g_object_unref(mirrored);

    call_refuse(MATRIX_IF(client), INT32_MIN);
    call_refuse(MATRIX_IF(client), 0);
    g_autoptr(GError) failure = NULL;
    const char *prefix = "application error: "; /* The stub adds it to the server's text. */
    if (!matrix_if_fail(MATRIX_IF(client), &failure) && g_str_has_prefix(failure->message, prefix))
        printf("fail %d %s\n", failure->code, failure->message + strlen(prefix));
    must(basics_if_ping(BASICS_IF(client), &peer_error));
    peer_print_ping();
}

static void converse_over_spry(const Job *job) {
    g_autoptr(SpryClient) client = peer_client_new(job);
    SpryCallOptions options = peer_ping_options(job);
    ThriftProtocol *protocol = spry_cglib_protocol_new(&matrix_spry_table, client, &options, &peer_error);
    must(protocol);
    converse(protocol);
    g_object_unref(protocol);
}

static GObject *apache_socket_new(const Job *job) {
    if (g_str_equal(job->link, "unix"))
        return g_object_new(THRIFT_TYPE_SOCKET, "path", job->place, NULL);
    guint port = (guint)g_ascii_strtoull(job->place, NULL, 10);
    if (g_str_equal(job->link, "tcp"))
        return g_object_new(THRIFT_TYPE_SOCKET, "hostname", "127.0.0.1", "port", port, NULL);
    char host[] = "127.0.0.1";
    thrift_ssl_socket_initialize_openssl();
    ThriftSSLSocket *socket = thrift_ssl_socket_new_with_host(SSLTLS, host, port, &peer_error);
    must(socket && thrift_ssl_load_cert_from_file(socket, "../ca.pem")
         && SSL_CTX_use_certificate_chain_file(socket->ctx, "../client.pem")
         && SSL_CTX_use_PrivateKey_file(socket->ctx, "../client.key", SSL_FILETYPE_PEM));
    return G_OBJECT(socket);
}

static void converse_over_apache(const Job *job) {
    const GType protocols[] = { THRIFT_TYPE_BINARY_PROTOCOL, THRIFT_TYPE_COMPACT_PROTOCOL };
    const GType transports[] = { THRIFT_TYPE_FRAMED_TRANSPORT, THRIFT_TYPE_BUFFERED_TRANSPORT };
    g_autoptr(GObject) socket = apache_socket_new(job);
    g_autoptr(GObject) transport =
        g_object_new(transports[CHOOSE(job->transport, "framed", "unframed")], "transport", socket, NULL);
    g_autoptr(GObject) protocol =
        g_object_new(protocols[CHOOSE(job->protocol, "binary", "compact")], "transport", transport, NULL);
    g_autoptr(GObject) named = g_object_new(THRIFT_TYPE_MULTIPLEXED_PROTOCOL, "transport", transport, "protocol",
                                            protocol, "service-name", "Matrix", NULL);
    must(thrift_transport_open(THRIFT_TRANSPORT(transport), &peer_error));
    converse(THRIFT_PROTOCOL(job->multiplexed ? named : protocol));
}

void peer_work(const char *role, const Job *job) {
    void (*const roles[])(const Job *) = { serve, converse_over_spry, converse_over_apache };
    roles[CHOOSE(role, "server", "client", "apache-client")](job);
}

void peer_end(void) {
    g_object_unref(sample);
}
