/* Stock clients over a spry client. */
#include "base_spry.h"
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <thrift/c_glib/thrift_application_exception.h>

static Fixture *fixture;
static ThriftProtocol *protocol;
static ShopIf *shop;

static void connect_to(const char *address, uint32_t timeout_ms, const SpryCglibTable *table) {
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    protocol = spry_cglib_protocol_new(table, client, &SPRY_CALL_OPTIONS(.timeout_ms = timeout_ms), NULL);
    shop = g_object_new(TYPE_SHOP_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
}

static void start(uint32_t timeout_ms) {
    fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    connect_to(fixture->address, timeout_ms, &shop_spry_table);
}

static void finish(void) {
    g_object_unref(shop);
    g_object_unref(protocol);
    g_clear_pointer(&fixture, fixture_free);
}

START_TEST(results_oneways_and_inherited_methods_work) {
    start(0);
    gint32 version;
    g_autofree gchar *text = NULL;
    Gone *gone = NULL;
    ck_assert(thrift_transport_open(protocol->transport, NULL));
    ck_assert(shop_if_note(shop, 0, NULL));
    ck_assert(base_if_version(BASE_IF(shop), &version, NULL));
    ck_assert(shop_if_act(shop, &text, RETURN_PROCESSOR_NAME, &gone, NULL));
    ck_assert_int_eq(version, 7);
    ck_assert_str_eq(text, "ShopProcessor");
    ck_assert_int_eq(fixture->noted, 1);
    ck_assert_int_eq(thrift_transport_read(protocol->transport, &version, 1, NULL), -1);
    ck_assert(thrift_transport_close(protocol->transport, NULL));
}
END_TEST

START_TEST(exceptions_arrive_as_they_do_on_a_stock_connection) {
    start(0);
    gchar *text = NULL;
    Gone *gone = NULL;
    g_autoptr(GError) thrown = NULL, failed = NULL;
    ck_assert(!shop_if_act(shop, &text, THROW_GONE, &gone, &thrown));
    ck_assert(thrown->domain == GONE_ERROR);
    ck_assert_int_eq(gone->code, 410);
    g_clear_object(&gone);

    ck_assert(!shop_if_unwritten(shop, &failed));
    ck_assert(g_error_matches(failed, THRIFT_APPLICATION_EXCEPTION_ERROR, SPRY_EXCEPTION_UNKNOWN_METHOD));
    assert_contains(failed->message, "no handler");
}
END_TEST

START_TEST(a_stock_client_keeps_to_a_session) {
    fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL), session = spry_session_new(client);
    protocol = spry_cglib_protocol_new(&shop_spry_table, session, NULL, NULL);
    shop = g_object_new(TYPE_SHOP_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    gint32 version;
    g_autoptr(GError) error = NULL;
    ck_assert(base_if_version(BASE_IF(shop), &version, NULL));
    g_clear_pointer(&fixture, fixture_free);
    ck_assert(!base_if_version(BASE_IF(shop), &version, &error));
    assert_contains(error->message, "is lost");
}
END_TEST

START_TEST(call_after_a_timeout_never_reads_the_stale_reply) {
    start(500);
    gint32 value = -1;
    g_autoptr(GError) error = NULL;
    ck_assert(shop_if_hold(shop, &value, 0, NULL));
    ck_assert(!shop_if_hold(shop, &value, 1, &error));
    expect_error(&error, SPRY_ERROR_TIMEOUT, false, "timed out after 500 ms");
    latch_open(&fixture->release);
    ck_assert(shop_if_hold(shop, &value, 0, NULL));
    ck_assert_int_eq(value, 0);
}
END_TEST

START_TEST(sends_may_come_before_their_receives) {
    start(0);
    gint32 first, second;
    g_autoptr(GError) error = NULL;
    ck_assert(base_client_send_version(BASE_IF(shop), NULL) && shop_client_send_hold(shop, 0, NULL));
    ck_assert(base_client_recv_version(BASE_IF(shop), &first, NULL) && shop_client_recv_hold(shop, &second, NULL));
    ck_assert(first == 7 && second == 0);
    ck_assert(!shop_client_recv_hold(shop, &second, &error));
    assert_contains(error->message, "no call awaits");
}
END_TEST

START_TEST(reply_that_the_stubs_would_lose_is_an_error) {
    start(0);
    Order *order = g_object_new(TYPE_ORDER, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!shop_if_tally(shop, &order, 0, 0, &error));
    expect_error(&error, SPRY_ERROR_PROTOCOL, false, "an enum of 0 as a key or in a set, at Order.sizes");
    ck_assert(shop_if_tally(shop, &order, 2, 3, NULL));
    ck_assert_uint_eq(order->tallies->len, 2);
    g_object_unref(order);
}
END_TEST

START_TEST(method_outside_the_table_is_refused) {
    fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    connect_to(fixture->address, 0, &base_spry_table);
    g_autoptr(GError) error = NULL;
    ck_assert(!shop_if_unwritten(shop, &error));
    assert_contains(error->message, "calling unwritten: the table has no such method");
}
END_TEST

static const char *const bad_replies[][2] = {
    { "00", "no result" },
    { "0b 0000 ffffffff 00", "negative" },
    { "0b 0009 00000005 61", "beyond the end" },
};
static Peer listener;

static void *answer_badly(void *fields) {
    g_auto(Peer) peer = peer_accept(listener);
    peer_send_message(peer, REPLY, "act", peer_receive(peer).seqid, fields);
    return NULL;
}

START_TEST(bad_reply_is_an_error) {
    uint16_t port;
    listener = peer_listen(&port);
    pthread_t server;
    pthread_create(&server, NULL, answer_badly, (void *)bad_replies[_i][0]);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    connect_to(address, 0, &shop_spry_table);

    gchar *text = NULL;
    Gone *gone = NULL;
    g_autoptr(GError) error = NULL;
    bool answered = shop_if_act(shop, &text, 0, &gone, &error);
    pthread_join(server, NULL);
    ck_assert(!answered);
    assert_contains(error->message, bad_replies[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_test(tests, results_oneways_and_inherited_methods_work);
    tcase_add_test(tests, exceptions_arrive_as_they_do_on_a_stock_connection);
    tcase_add_test(tests, a_stock_client_keeps_to_a_session);
    tcase_add_test(tests, call_after_a_timeout_never_reads_the_stale_reply);
    tcase_add_test(tests, sends_may_come_before_their_receives);
    tcase_add_test(tests, reply_that_the_stubs_would_lose_is_an_error);
    tcase_add_test(tests, method_outside_the_table_is_refused);
    tcase_add_loop_test(tests, bad_reply_is_an_error, 0, G_N_ELEMENTS(bad_replies));
}
