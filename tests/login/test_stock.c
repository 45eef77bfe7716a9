/* A handler of Apache's c_glib sees who has logged in. */
#include "probe.h"
#include "probe_spry.h"
#include "tests/probe/peer.h"
#include "tests/support/suite.h"

#include <spry/spry.h>
#include <sys/socket.h>

static gboolean tell_user(ProbeIf *self G_GNUC_UNUSED, gchar **result, GError **error G_GNUC_UNUSED) {
    *result = g_strdup(spry_call_identity(spry_call_current())->user);
    return TRUE;
}

static bool check_password(const char *user, const char *password, void *data G_GNUC_UNUSED, GError **error) {
    if (g_str_equal(user, "alice") && g_str_equal(password, "sesame"))
        return true;
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_LOGIN, "ask the operator for an account");
    return false;
}

START_TEST(stock_handler_sees_the_user) {
    g_autoptr(GObject) handler = g_object_new(TYPE_PROBE_HANDLER, NULL);
    PROBE_HANDLER_GET_CLASS(handler)->thread_name = tell_user;
    g_autoptr(GObject) processor = g_object_new(TYPE_PROBE_PROCESSOR, "handler", handler, NULL);
    g_autoptr(SpryServer) server = spry_server_new(
        &SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .login = "plain", .check_password = check_password), NULL);
    ck_assert(spry_server_add(
        server, spry_cglib_service_new(&probe_spry_table, THRIFT_PROCESSOR(processor), NULL, NULL), NULL));
    ck_assert(spry_server_start(server, NULL));

    g_auto(Peer) peer = peer_connect(spry_server_port(server));
    uint8_t complete[5];
    peer_send_hex(peer, "01 00000005 504c41494e 05 0000000d 00 616c696365 00 736573616d65");
    ck_assert_int_eq(recv(peer, complete, sizeof complete, MSG_WAITALL), sizeof complete);
    peer_send_message(peer, CALL, "threadName", 1, "00");
    Message reply = peer_receive(peer);
    assert_contains(reply.fields, "616c696365");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, stock_handler_sees_the_user);
}
