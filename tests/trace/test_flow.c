/* With no exporter, a caller's trace still flows through handlers and callbacks, as it came. */
#include "tests/probe/fixture.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define PARENT "00-" TRACE "-00f067aa0ba902b7-01"
#define OTHER "00-11111111111111111111111111111111-2222222222222222-00"

/* The front's handlers call the back, whose `held` call shows what it was sent. */
static Fixture *front, *back;
static SpryClient *caller, *backend;

static void call_back(const GError *error G_GNUC_UNUSED, void *hops) {
    if (hops)
        probe_ping_async(backend, NULL, call_back, GINT_TO_POINTER(GPOINTER_TO_INT(hops) - 1), NULL);
    else
        probe_later_async(backend, NULL, 0, NULL, NULL, NULL);
}

/* The call at the back is made after `hops` callbacks, by when this one may be gone. */
static void forward(SpryCall *call, int32_t hops) {
    call_back(NULL, GINT_TO_POINTER(hops));
    probe_later_reply(call, 0);
}

static void forward_oneway(SpryCall *call G_GNUC_UNUSED, int64_t amount G_GNUC_UNUSED) {
    call_back(NULL, NULL);
}

static void forward_in_other_trace(SpryCall *call) {
    SpryHeaderField field = { SPRY_STR("traceparent"), SPRY_STR(OTHER) };
    probe_later_async(backend, &SPRY_CALL_OPTIONS(.headers = &(SpryHeaders){ &field, 1 }), 0, NULL, NULL, NULL);
    probe_ping_reply(call);
}

static void *call_from_own_thread(void *call) {
    SpryHeaderField parent = { SPRY_STR("traceparent"), spry_str(spry_call_traceparent(call)) };
    SpryHeaders headers = { &parent, parent.value.len ? 1 : 0 };
    SpryCallOptions options = SPRY_CALL_OPTIONS(.headers = &headers, .timeout_ms = spry_call_time_left(call));
    probe_later_async(backend, &options, 0, NULL, NULL, NULL);
    return NULL;
}

static void forward_on_own_thread(SpryCall *call, int32_t argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, call_from_own_thread, call);
    pthread_join(thread, NULL);
    probe_block_reply(call, argument);
}

static void set_up(SpryTransport in, SpryTransport out, bool is_inline) {
    static const ProbeHandlers handlers = {
        .later = forward, .note = forward_oneway, .ping = forward_in_other_trace, .block = forward_on_own_thread
    };
    back = SERVE();
    backend = fixture_client(back, &SPRY_CLIENT_OPTIONS(.transport = out));
    front = fixture_new(SPRY_SERVER_OPTIONS(.workers = 1, .run_inline = is_inline));
    ck_assert(spry_server_add(front->server, probe_service_new(&handlers, NULL), NULL));
    fixture_start(front);
    caller = fixture_client(front, &SPRY_CLIENT_OPTIONS(.transport = in));
}

static void tear_down(void) {
    spry_client_free(caller);
    fixture_free(front);
    spry_client_free(backend);
    fixture_free(back);
}

static const SpryHeaderField fields[] = { { { "traceparent", 11 }, { PARENT, 55 } },
                                          { { "tracestate", 10 }, { "a=1, b=2", 8 } } };
static const SpryHeaders traced = { fields, 2 };
#define TRACED (&SPRY_CALL_OPTIONS(.headers = &traced))

static void expect_at_back(const char *parent, const char *state) {
    static unsigned calls;
    latch_wait_for(&back->started, ++calls);
    SpryCall *call = back->held[0];
    g_autofree char *trace = parent ? g_strndup(parent + 3, 32) : NULL;
    ck_assert_pstr_eq(spry_headers_get(spry_call_headers(call), "traceparent").data, parent);
    ck_assert_pstr_eq(spry_headers_get(spry_call_headers(call), "tracestate").data, state);
    ck_assert_pstr_eq(spry_call_trace_id(call), trace);
    probe_later_reply(call, 0);
}

START_TEST(trace_flows_through_handlers_and_callbacks_and_not_to_the_next_call) {
    set_up(_i & 1 ? SPRY_TRANSPORT_HTTP : SPRY_TRANSPORT_HEADER, _i & 1 ? SPRY_TRANSPORT_HEADER : SPRY_TRANSPORT_HTTP,
           _i & 2);
    for (int hops = 0; hops < 3; hops += 2) {
        ck_assert(probe_later(caller, TRACED, hops, NULL, NULL));
        expect_at_back(PARENT, "a=1,b=2");
        ck_assert(probe_later(caller, NULL, hops, NULL, NULL));
        expect_at_back(NULL, NULL);
    }
    ck_assert(probe_note(caller, TRACED, 1, NULL));
    expect_at_back(PARENT, "a=1,b=2");
    tear_down();
}
END_TEST

START_TEST(a_calls_own_header_wins) {
    set_up(SPRY_TRANSPORT_HEADER, SPRY_TRANSPORT_HEADER, false);
    ck_assert(probe_ping(caller, TRACED, NULL));
    expect_at_back(OTHER, NULL);
    ck_assert(probe_block(caller, TRACED, 0, NULL, NULL));
    expect_at_back(PARENT, NULL);
    tear_down();
}
END_TEST

START_TEST(nothing_flows_without_headers_or_the_propagator) {
    if (_i)
        g_setenv("OTEL_PROPAGATORS", "none", true);
    set_up(SPRY_TRANSPORT_HEADER, _i ? SPRY_TRANSPORT_HEADER : SPRY_TRANSPORT_FRAMED, false);
    ck_assert(probe_later(caller, TRACED, 1, NULL, NULL));
    expect_at_back(NULL, NULL);
    tear_down();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, trace_flows_through_handlers_and_callbacks_and_not_to_the_next_call, 0, 4);
    tcase_add_test(tests, a_calls_own_header_wins);
    tcase_add_loop_test(tests, nothing_flows_without_headers_or_the_propagator, 0, 2);
}
