/* Stock processors as services. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"
#include "tests/probe/trace.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/usage.h"

#include "server/call/handle.h"

/* An order of one part, with one label. */
#define ONE_PART "0c 0001 0f 0001 0c 00000001 08 0001 00000005 0d 0004 0b 0c 00000001 00000001 6b 00 00 00 00"

static void expect_text(Peer peer, int32_t seqid, const char *text) {
    Message reply = peer_receive(peer);
    g_autoptr(GString) expected = g_string_new(NULL);
    g_string_printf(expected, "0b0000%08zx", strlen(text));
    for (; *text; text++)
        g_string_append_printf(expected, "%02x", *text);
    ck_assert_int_eq(reply.seqid, seqid);
    ck_assert_str_eq(reply.fields, g_string_append(expected, "00")->str);
}

START_TEST(stock_and_native_services_share_a_port) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "Probe:ping", 1, "00");
    peer_expect_reply(peer, "ping", 1);
    for (int i = 0; i < 2; i++) {
        peer_send_message(peer, CALL, i ? "Shop:version" : "version", -2, "00");
        Message reply = peer_receive(peer);
        ck_assert_str_eq(reply.name, "version");
        ck_assert_int_eq(reply.seqid, -2);
        ck_assert_str_eq(reply.fields, "0800000000000700");
    }
}
END_TEST

static const char *const unknown_names[] = { "nope", "", ":", "Other:version", "Shop:", "versio", "unwritten" };

START_TEST(unknown_or_unwritten_method_never_reaches_the_processor) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, unknown_names[_i], 1, "00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_UNKNOWN_METHOD, "Unknown method");
}
END_TEST

START_TEST(every_way_for_a_handler_to_end_gets_one_reply) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 1), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t how = RETURN_THREAD_NAME; how <= REFUSE_THROUGH_SPRY; how++)
        peer_call_i32(peer, "act", how);
    expect_text(peer, RETURN_THREAD_NAME, "thrift-serial-1");
    expect_text(peer, RETURN_PROCESSOR_NAME, "ShopProcessor");
    expect_text(peer, RETURN_WITH_ERROR_SET, "thrift-serial-1");
    Message thrown = peer_receive(peer);
    ck_assert_str_eq(thrown.fields, "0c00010800010000019a0000");
    peer_expect_error(peer, FAIL_WITH_CODE_9, 9, "Handler failed: Server overloaded");
    peer_expect_error(peer, FAIL_WITHOUT_ERROR, SPRY_EXCEPTION_UNKNOWN, "Handler failed: it gave no error");
    peer_expect_error(peer, FAIL_THROUGH_SPRY, SPRY_EXCEPTION_INTERNAL_ERROR, "Handler failed: through spry");
    peer_expect_error(peer, REFUSE_THROUGH_SPRY, SPRY_EXCEPTION_INTERNAL_ERROR, "Server overloaded: try later");
    peer_call_i32(peer, "hold", 0);
    peer_expect_reply(peer, "hold", 0);
}
END_TEST

START_TEST(failing_oneway_gets_no_reply) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 1), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "note", FAIL_WITH_CODE_9);
    peer_call_i32(peer, "note", RETURN_THREAD_NAME);
    peer_call_i32(peer, "hold", 0);
    peer_expect_reply(peer, "hold", 0);
    ck_assert_int_eq(fixture->noted, 2);
}
END_TEST

START_TEST(interceptors_see_how_stock_handlers_end) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, shop_service_new(fixture, NULL), NULL));
    trace_calls(fixture->server, "a");
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "note", RETURN_THREAD_NAME);
    peer_call_i32(peer, "note", FAIL_WITH_CODE_9);
    peer_call_i32(peer, "act", THROW_GONE);
    peer_expect_reply(peer, "act", THROW_GONE);
    expect_trace("<a note;a> ok -;<a note;a> failed Handler failed: a oneway failed;<a act;a> thrown Gone;");
}
END_TEST

static void note_if_claimed(SpryCall *call, SpryResult result G_GNUC_UNUSED, const char *why G_GNUC_UNUSED,
                            void *count) {
    *(atomic_uint *)count += !spry_handle_claim(call);
}

START_TEST(a_returned_answer_claims_its_call_against_late_ones) {
    atomic_uint claimed = 0;
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    SpryServer *server = fixture->server;
    ck_assert(spry_server_intercept(server, &SPRY_SERVER_INTERCEPTOR(.after = note_if_claimed, .data = &claimed), NULL)
              && spry_server_add(server, shop_service_new(fixture, NULL), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t how = RETURN_THREAD_NAME; how <= THROW_GONE; how += THROW_GONE) {
        peer_call_i32(peer, "act", how);
        peer_expect_reply(peer, "act", how);
    }
    ck_assert_uint_eq(claimed, 2);
}
END_TEST

START_TEST(calls_run_concurrently_only_if_asked_to) {
    g_autoptr(Fixture) fixture =
        serve_shop(SPRY_SERVER_OPTIONS(.run_inline = _i), &SPRY_CGLIB_OPTIONS(.concurrent = !_i));
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    g_autoptr(GByteArray) calls = g_byte_array_new();
    append_call_i32(calls, "hold", 1);
    append_call_i32(calls, "hold", 2);
    append_call_i32(calls, "act", RETURN_THREAD_NAME);
    peer_send(peer, calls->data, calls->len);
    latch_wait_for(&fixture->started, _i ? 1 : 2);
    peer_send_message(other, CALL, "Probe:ping", 1, "00");
    peer_expect_reply(other, "ping", 1);
    ck_assert_uint_eq(latch_count(&fixture->started), _i ? 1 : 2);

    for (int32_t i = 1; i <= 2; i++) {
        latch_open(&fixture->release);
        peer_expect_reply(peer, "hold", i);
    }
    if (_i)
        expect_text(peer, RETURN_THREAD_NAME, "thrift-serial-1");
}
END_TEST

/* Each test is a new process, in which no stock type has been registered. */
START_TEST(cold_start_under_load_answers_every_call) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 8), &SPRY_CGLIB_OPTIONS(.concurrent = TRUE));
    const char *const types[] = { "LabelType",          "PartType",          "GoneType",
                                  "ShopMirrorArgsType", "ShopActResultType", "BaseVersionArgsType" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        ck_assert_msg(g_type_class_peek(g_type_from_name(types[i])), "%s is not ready", types[i]);

    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GByteArray) calls = g_byte_array_new();
    for (int32_t i = 0; i < 32; i++)
        append_message(calls, CALL, "mirror", i, ONE_PART);
    peer_send(peer, calls->data, calls->len);
    for (int32_t i = 0; i < 32; i++) {
        Message reply = peer_receive(peer);
        assert_contains(reply.fields, "0c00000f00010c0000000108000100000005");
    }
}
END_TEST

static void mirror_often(Peer peer, int times) {
    for (int i = 0; i < times; i++) {
        peer_send_message(peer, CALL, "mirror", 1, ONE_PART);
        peer_expect_reply(peer, "mirror", 1);
    }
}

START_TEST(memory_stays_flat) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 1), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    mirror_often(peer, 100);
    size_t before = heap_bytes();
    mirror_often(peer, 2000);
    ck_assert_uint_lt(heap_bytes(), before + (size_t)2000 * 16);
}
END_TEST

static GType not_a_struct(void) {
    return G_TYPE_INITIALLY_UNOWNED;
}

START_TEST(wrong_table_or_processor_is_refused_at_start_up) {
    static const char *const causes[] = { "one slot for each method", "subclass of ThriftStruct",
                                          "needs a ShopProcessor", "has no handler" };
    SpryCglibTable table = shop_spry_table;
    const SpryCglibGetType odd_structs[] = { not_a_struct, NULL };
    table.service.count -= _i == 0;
    table.structs = _i == 1 ? odd_structs : table.structs;
    g_autoptr(GObject) processor = g_object_new(_i == 2 ? TYPE_BASE_PROCESSOR : TYPE_SHOP_PROCESSOR, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(spry_cglib_service_new(&table, THRIFT_PROCESSOR(processor), NULL, &error));
    assert_contains(error->message, causes[_i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, stock_and_native_services_share_a_port);
    tcase_add_loop_test(tests, unknown_or_unwritten_method_never_reaches_the_processor, 0, G_N_ELEMENTS(unknown_names));
    tcase_add_test(tests, every_way_for_a_handler_to_end_gets_one_reply);
    tcase_add_test(tests, failing_oneway_gets_no_reply);
    tcase_add_test(tests, a_returned_answer_claims_its_call_against_late_ones);
    tcase_add_loop_test(tests, calls_run_concurrently_only_if_asked_to, 0, 2);
    tcase_add_loop_test(tests, cold_start_under_load_answers_every_call, 0, 10);
    tcase_add_test(tests, interceptors_see_how_stock_handlers_end);
    tcase_add_test(tests, memory_stays_flat);
    tcase_add_loop_test(tests, wrong_table_or_processor_is_refused_at_start_up, 0, 4);
}
