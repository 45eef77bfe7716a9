/* The outcome that each kind of request gets, and the order of replies. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include <sys/socket.h>

#define ADD_2_3 "0a 0001 0000000000000002 0a 0002 0000000000000003 00"
#define NOTE(hex) "0a 0001 " hex " 00"

START_TEST(reply_has_the_result_and_the_seqid) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "add", INT32_MIN, ADD_2_3);
    Message reply = peer_receive(peer);
    ck_assert_int_eq(reply.seqid, INT32_MIN);
    ck_assert_str_eq(reply.fields, "0a0000000000000000000500");
}
END_TEST

START_TEST(replies_leave_in_request_order) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int32_t i = 0; i < 20; i++)
        peer_call_i32(peer, "later", i);
    latch_wait_for(&fixture->started, 20);
    for (int32_t i = 19; i >= 0; i--)
        probe_later_reply(fixture->held[i], i);
    for (int32_t i = 0; i < 20; i++)
        peer_expect_reply(peer, "later", i);
}
END_TEST

START_TEST(deferred_calls_hold_no_worker) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1);
    g_auto(Peer) waiting = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_call_i32(waiting, "later", 0);
    latch_wait(&fixture->started);
    peer_ping(other);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(waiting, "later", 0);
}
END_TEST

static const struct {
    int type;
    const char *name, *fields;
    SpryExceptionType error_type;
    const char *reply_name, *text;
} bad_requests[] = {
    { CALL, "nope", "00", SPRY_EXCEPTION_UNKNOWN_METHOD, "nope", "Unknown method \"nope\"" },
    { CALL, "Other:ping", "00", SPRY_EXCEPTION_UNKNOWN_METHOD, "ping", "Other:ping" },
    { CALL, "", "00", SPRY_EXCEPTION_UNKNOWN_METHOD, "", "Unknown method" },
    { CALL, "a\nb", "00", SPRY_EXCEPTION_UNKNOWN_METHOD, "a\nb", "\"a?b\"" },
    { REPLY, "ping", "00", SPRY_EXCEPTION_INVALID_MESSAGE_TYPE, "ping", "not a call" },
    { CALL, "add", "0a 0001 00", SPRY_EXCEPTION_PROTOCOL_ERROR, "add", "truncated" },
    { CALL, "echo", "0b 0001 ffffffff 00", SPRY_EXCEPTION_PROTOCOL_ERROR, "echo", "negative" },
    { CALL, "echo", "0b 0001 04000000 00", SPRY_EXCEPTION_PROTOCOL_ERROR, "echo", "beyond the end" },
    { CALL, "ping", "63 0001 00", SPRY_EXCEPTION_PROTOCOL_ERROR, "ping", "type id" },
    { CALL, "fail", "00", SPRY_EXCEPTION_INTERNAL_ERROR, "fail", "Handler failed: Server overloaded" },
};

START_TEST(bad_request_gets_an_error_and_the_connection_stays) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, bad_requests[_i].type, bad_requests[_i].name, 9, bad_requests[_i].fields);
    Message error = peer_expect_error(peer, 9, bad_requests[_i].error_type, bad_requests[_i].text);
    ck_assert_str_eq(error.name, bad_requests[_i].reply_name);
    ck_assert(g_utf8_validate(error.text, -1, NULL));
    peer_ping(peer);
}
END_TEST

START_TEST(method_without_a_handler_is_unknown) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, probe_service_new(&(ProbeHandlers){ 0 }, NULL), NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "ping", 1, "00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_UNKNOWN_METHOD, "no handler");
}
END_TEST

START_TEST(services_answer_under_their_names) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    g_autoptr(GError) error = NULL;
    SpryService *second = probe_service_new(&(ProbeHandlers){ .add = fixture_handlers.add }, fixture);
    spry_service_set_name(second, "Adder");
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(spry_server_add(fixture->server, second, NULL));
    ck_assert(!spry_server_add(fixture->server, fixture_service(fixture), &error));
    assert_contains(error->message, "named Probe already");
    fixture_start(fixture);

    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "Probe:ping", 1, "00");
    peer_send_message(peer, CALL, "Adder:add", 2, ADD_2_3);
    peer_send_message(peer, CALL, "Adder:ping", 3, "00");
    peer_expect_reply(peer, "ping", 1);
    peer_expect_reply(peer, "add", 2);
    peer_expect_error(peer, 3, SPRY_EXCEPTION_UNKNOWN_METHOD, "Adder:ping");
}
END_TEST

static const struct {
    const char *hex, *cause;
} garbage[] = {
    { "5353482d322e302d4f70656e5353480d0a", "" }, /* An SSH banner. */
    { "00000008 deadbeef deadbeef", "not Thrift" },
    { "00000401 8001", "1025 bytes is over the limit of 1024" },
    { "00000008 80010001 7fffffff", "beyond the end" },
};

START_TEST(garbage_closes_the_connection_after_earlier_replies) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.max_message = 1024);
    g_auto(Peer) peer = peer_connect(fixture->port), bystander = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    peer_send_hex(peer, garbage[_i].hex);

    g_autofree char *log = await_warnings();
    assert_contains(log, "closing the connection from 127.0.0.1:");
    assert_contains(log, garbage[_i].cause);
    latch_wait(&fixture->started);
    probe_later_reply(fixture->held[0], 0);
    peer_expect_reply(peer, "later", 0);
    peer_expect_end(peer);
    peer_ping(bystander);
}
END_TEST

START_TEST(oneways_never_get_a_reply) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, NOTE("0000000000000001"));
    peer_send_message(peer, CALL, "note", 2, NOTE("0000000000000002"));
    peer_send_message(peer, CALL, "note", 3, "0a 0001 00");
    peer_send_message(peer, ONEWAY, "nope", 4, "00");
    peer_ping(peer);
    ck_assert_int_eq(fixture->noted, 3);
}
END_TEST

START_TEST(what_follows_a_oneway_waits_for_it) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_send_message(peer, ONEWAY, "note", 1, NOTE("ffffffffffffffff"));
    peer_send_message(peer, CALL, "noted", 2, "00");
    latch_wait(&fixture->started);
    peer_ping(other);
    latch_open(&fixture->release);
    Message reply = peer_receive(peer);
    ck_assert_str_eq(reply.fields, "0a0000ffffffffffffffff00");
}
END_TEST

START_TEST(oneways_before_a_close_still_run) {
    g_autoptr(Fixture) fixture = SERVE();
    Peer peer = peer_connect(fixture->port);
    for (int i = 0; i < 3; i++)
        peer_send_message(peer, ONEWAY, "note", 1, NOTE("ffffffffffffffff"));
    peer_close(peer);
    latch_open(&fixture->release);
    latch_wait_for(&fixture->started, 3);
    spry_server_free(g_steal_pointer(&fixture->server));
    ck_assert_int_eq(fixture->noted, -3);
}
END_TEST

START_TEST(half_closed_client_gets_its_replies) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    shutdown(peer, SHUT_WR);
    latch_wait(&fixture->started);
    latch_open(&fixture->release);
    peer_expect_reply(peer, "block", 1);
    peer_expect_end(peer);
}
END_TEST

START_TEST(answering_a_reset_peer_is_safe_and_leaves_sigpipe_alone) {
    signal(SIGPIPE, SIG_DFL);
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_call_i32(peer, "later", 0);
    peer_call_i32(peer, "later", 1);
    latch_wait_for(&fixture->started, 2);
    shutdown(peer, SHUT_WR); /* The server stops reading, and so meets the reset only when it writes. */
    peer_ping(other);
    peer_reset(&peer);
    for (int32_t i = 0; i < 2; i++) {
        probe_later_reply(fixture->held[i], i);
        peer_ping(other);
    }
    ck_assert(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}
END_TEST

START_TEST(request_split_at_every_byte_gives_one_reply) {
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    g_autoptr(GByteArray) request = g_byte_array_new();
    append_message(request, CALL, "add", 5, ADD_2_3);
    for (guint split = 1; split < request->len; split++) {
        peer_send(peer, request->data, split);
        peer_ping(other);
        peer_send(peer, request->data + split, request->len - split);
        peer_expect_reply(peer, "add", 5);
    }
    ck_assert_uint_eq(fixture->added, request->len - 1);
}
END_TEST

START_TEST(handlers_run_on_workers_or_inline) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = _i == 1));
    SpryService *service = fixture_service(fixture);
    ck_assert(spry_service_set_inline(service, _i == 2 ? "threadName" : "ping", NULL));
    ck_assert(!spry_service_set_inline(service, "thread_name", NULL));
    ck_assert(spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);

    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr name;
    ck_assert(probe_thread_name(client, NULL, arena, &name, NULL));
    ck_assert_str_eq(name.data, _i ? "thrift-io-1" : "thrift-worker-1");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, reply_has_the_result_and_the_seqid);
    tcase_add_test(tests, replies_leave_in_request_order);
    tcase_add_test(tests, deferred_calls_hold_no_worker);
    tcase_add_loop_test(tests, bad_request_gets_an_error_and_the_connection_stays, 0, G_N_ELEMENTS(bad_requests));
    tcase_add_test(tests, method_without_a_handler_is_unknown);
    tcase_add_test(tests, services_answer_under_their_names);
    tcase_add_loop_test(tests, garbage_closes_the_connection_after_earlier_replies, 0, G_N_ELEMENTS(garbage));
    tcase_add_test(tests, oneways_never_get_a_reply);
    tcase_add_test(tests, what_follows_a_oneway_waits_for_it);
    tcase_add_test(tests, oneways_before_a_close_still_run);
    tcase_add_test(tests, half_closed_client_gets_its_replies);
    tcase_add_test(tests, answering_a_reset_peer_is_safe_and_leaves_sigpipe_alone);
    tcase_add_test(tests, request_split_at_every_byte_gives_one_reply);
    tcase_add_loop_test(tests, handlers_run_on_workers_or_inline, 0, 3);
}
