/* bench-apache-cglib: the server and the codec of Apache's c_glib library, with nothing of spry. */
#include "measure.h"
#include "probe.h"

#include <signal.h>
#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/protocol/thrift_binary_protocol_factory.h>
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>
#include <thrift/c_glib/server/thrift_simple_server.h>
#include <thrift/c_glib/transport/thrift_framed_transport_factory.h>
#include <thrift/c_glib/transport/thrift_memory_buffer.h>
#include <thrift/c_glib/transport/thrift_server_socket.h>

#define UNUSED G_GNUC_UNUSED

/* Shared, not copied, so that the server pays only for decoding and encoding. */
static gboolean mirror(ProbeIf *self UNUSED, Batch **result, const Batch *batch, GError **error UNUSED) {
    g_set_object(result, (Batch *)batch);
    return TRUE;
}

static gboolean start_listening(ThriftServerTransport *transport, GError **error UNUSED) {
    THRIFT_SERVER_SOCKET(transport)->sd = listen_on_loopback();
    return TRUE;
}

static void serve(void) {
    signal(SIGPIPE, SIG_IGN);
    ProbeHandler *handler =
        g_object_new(g_type_register_static_simple(TYPE_PROBE_HANDLER, "Peer", sizeof(ProbeHandlerClass), NULL,
                                                   sizeof(ProbeHandler), NULL, 0),
                     NULL);
    PROBE_HANDLER_GET_CLASS(handler)->mirror = mirror;
    void *listener = g_object_new(THRIFT_TYPE_SERVER_SOCKET, NULL);
    THRIFT_SERVER_TRANSPORT_GET_CLASS(listener)->listen = start_listening; /* Apache's binds every interface. */

    void *processor = g_object_new(TYPE_PROBE_PROCESSOR, "handler", handler, NULL);
    void *framing = g_object_new(THRIFT_TYPE_FRAMED_TRANSPORT_FACTORY, NULL);
    void *protocol = g_object_new(THRIFT_TYPE_BINARY_PROTOCOL_FACTORY, NULL);
    thrift_server_serve(g_object_new(THRIFT_TYPE_SIMPLE_SERVER, "processor", processor, "server_transport", listener,
                                     "input_transport_factory", framing, "output_transport_factory", framing,
                                     "input_protocol_factory", protocol, "output_protocol_factory", protocol, NULL),
                        NULL);
}

typedef struct {
    char *bytes;
    size_t len;
    GByteArray *buffer; /* Under `protocol`. */
    ThriftProtocol *protocol;
    ThriftStruct *batch;
} Subject;

static void decode(void *data) {
    Subject *subject = data;
    g_byte_array_append(subject->buffer, (const guint8 *)subject->bytes, (guint)subject->len);
    g_clear_object(&subject->batch);
    subject->batch = g_object_new(TYPE_BATCH, NULL);
    require(thrift_struct_read(subject->batch, subject->protocol, NULL) > 0, "the file holds no Batch");
}

static void encode(void *data) {
    const Subject *subject = data;
    g_byte_array_set_size(subject->buffer, 0);
    require(thrift_struct_write(subject->batch, subject->protocol, NULL) > 0, "cannot encode");
}

static void time_codec(void (*step)(void *data), GType protocol, const char *path, double seconds) {
    Subject subject = { .buffer = g_byte_array_new() };
    require(g_file_get_contents(path, &subject.bytes, &subject.len, NULL), "cannot read the file");
    void *transport = g_object_new(THRIFT_TYPE_MEMORY_BUFFER, "buf", subject.buffer, NULL);
    subject.protocol = g_object_new(protocol, "transport", transport, NULL);
    g_type_ensure(TYPE_ITEM);

    decode(&subject);
    print_rate(step, &subject, seconds);
    encode(&subject);
    require(subject.buffer->len == subject.len && memcmp(subject.buffer->data, subject.bytes, subject.len) == 0,
            "the round trip changed the bytes");
}

int main(int argc, char **argv) {
    if (argc == 2 && g_str_equal(argv[1], "serve")) {
        serve();
        return EXIT_FAILURE;
    }
    require(argc == 5, "usage: serve, or encode|decode binary|compact FILE SECONDS");
    time_codec(g_str_equal(argv[1], "encode") ? encode : decode,
               g_str_equal(argv[2], "compact") ? THRIFT_TYPE_COMPACT_PROTOCOL : THRIFT_TYPE_BINARY_PROTOCOL, argv[3],
               g_ascii_strtod(argv[4], NULL));
    return EXIT_SUCCESS;
}
