/* The guide's "before": the example's handler on Apache's own server. That one binds every interface, so here it gets a
 * Unix socket. */
#include "examples/stock/handler.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <thrift/c_glib/protocol/thrift_binary_protocol_factory.h>
#include <thrift/c_glib/server/thrift_simple_server.h>
#include <thrift/c_glib/transport/thrift_framed_transport_factory.h>
#include <thrift/c_glib/transport/thrift_server_socket.h>
#include <unistd.h>

static gboolean serve(ThriftProcessor *processor, ThriftServerTransport *listener, GError **error) {
    GObject *framed = g_object_new(THRIFT_TYPE_FRAMED_TRANSPORT_FACTORY, NULL);
    GObject *binary = g_object_new(THRIFT_TYPE_BINARY_PROTOCOL_FACTORY, NULL);
    ThriftServer *server = g_object_new(THRIFT_TYPE_SIMPLE_SERVER, "processor", processor, "server_transport", listener,
                                        "input_transport_factory", framed, "output_transport_factory", framed,
                                        "input_protocol_factory", binary, "output_protocol_factory", binary, NULL);
    return thrift_server_serve(server, error);
}

START_TEST(the_handler_runs_on_apaches_server_too) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/store", folder);
    pid_t server = fork();
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        GError *error = NULL;
        _exit(serve(store_processor_new(), g_object_new(THRIFT_TYPE_SERVER_SOCKET, "path", address.sun_path, NULL),
                    &error));
    }

    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(peer, (struct sockaddr *)&address, sizeof address) != 0) /* It gives no sign that it listens. */
        sched_yield();
    static const char call[] = "\0\0\0\x11\x80\1\0\1\0\0\0\4sync\0\0\0\0";
    static const char expected[] = "\0\0\0\x18\x80\1\0\2\0\0\0\4sync\0\0\0\0\x08\0\0\0\0\0\0";
    char reply[sizeof expected];
    ck_assert_int_eq(send(peer, call, sizeof call, 0), sizeof call);
    ck_assert_int_eq(recv(peer, reply, sizeof reply, MSG_WAITALL), sizeof reply);
    ck_assert_mem_eq(reply, expected, sizeof reply);

    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    unlink(address.sun_path);
    rmdir(folder);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_handler_runs_on_apaches_server_too);
}
