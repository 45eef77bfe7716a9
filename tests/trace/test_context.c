/* W3C's headers, the samplers, and OpenTelemetry's variables. Nothing here connects to anything. */
#include "net/trace/settings.h"
#include "tests/probe/fixture.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define IDS "-" TRACE "-00f067aa0ba902b7-"
#define PARENT "00" IDS "01"

static SpryTraceContext *read_headers(const char *parent, const char *state, const char *name, const char *value) {
    SpryHeaderField fields[] = { { SPRY_STR("TraceParent"), spry_str(parent) },
                                 { SPRY_STR("tracestate"), spry_str(state) },
                                 { spry_str(name), spry_str(value) } };
    return spry_trace_read((SpryHeaders){ fields, G_N_ELEMENTS(fields) });
}

static const struct {
    const char *given, *passed_on;
} parents[] = {
    { PARENT, PARENT },
    { " \t" PARENT " ", PARENT },
    { "00" IDS "00", "00" IDS "00" },
    { "00" IDS "ff", "00" IDS "03" },
    { "cc" IDS "01", PARENT },
    { "cc" IDS "01-what-comes-later", PARENT },
    { "cc" IDS "01.later", NULL },
    { PARENT "-later", NULL },
    { "ff" IDS "01", NULL },
    { "00" IDS "1", NULL },
    { "00" IDS "0g", NULL },
    { "00-4BF92F3577B34DA6A3CE929D0E0E4736-00f067aa0ba902b7-01", NULL },
    { "00-00000000000000000000000000000000-00f067aa0ba902b7-01", NULL },
    { "00-" TRACE "-0000000000000000-01", NULL },
    { "00_" TRACE "-00f067aa0ba902b7-01", NULL },
    { "", NULL },
};

START_TEST(traceparent_is_read_strictly) {
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autoptr(SpryTraceContext) context = read_headers(parents[i].given, NULL, NULL, NULL);
        ck_assert_pstr_eq(context ? context->traceparent : NULL, parents[i].passed_on);
    }
    ck_assert_ptr_null(read_headers(PARENT, NULL, "traceparent", PARENT));
}
END_TEST

static void expect_state(const char *first, const char *second, const char *expected) {
    g_autoptr(SpryTraceContext) context = read_headers(PARENT, first, "TRACESTATE", second);
    ck_assert_str_eq(context->trace_id, TRACE);
    ck_assert_str_eq(context->tracestate, expected);
}

START_TEST(tracestate_is_joined_and_checked) {
    expect_state("a=1 ,, \t1b@c/*_-= x y", "d=2", "a=1,1b@c/*_-= x y,d=2");
    expect_state("", " , ", "");
    const char *faults[] = { "A=1", "a", "a=", "=1", "a=1=2", "a b=1", "@a=1", "a=1\r\nCookie: x", "a=\xc3\xa9" };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        expect_state("good=1", faults[i], "");
}
END_TEST

START_TEST(tracestate_is_bounded) {
    g_autoptr(GString) many = g_string_new("k0=v");
    for (int i = 1; i < 32; i++)
        g_string_append_printf(many, ",k%d=v", i);
    expect_state(many->str, NULL, many->str);
    expect_state(many->str, "more=v", "");

    g_autofree char *full = g_strdup_printf("a=%0253d,b=%0254d", 1, 2);
    g_autofree char *shortened = g_strdup_printf("a=%0253d,c=3", 1);
    expect_state(full, NULL, full);
    expect_state(full, "c=3", shortened);
    g_autofree char *four = g_strdup_printf("a=%0120d,b=%0120d,c=%0120d,d=%0120d", 1, 2, 3, 4);
    g_autofree char *fifth = g_strdup_printf("e=%0120d", 5);
    expect_state(four, fifth, four);
}
END_TEST

static bool is_sampled(const char *traceparent, SprySampler sampler) {
    g_autoptr(SpryTraceContext) parent = read_headers(traceparent, NULL, NULL, NULL);
    g_autoptr(SpryTraceContext) child = spry_trace_branch(parent, sampler, 0);
    ck_assert(!parent || (child->parent == parent->ids.span && child->ids.span != parent->ids.span));
    return spry_trace_is_recorded(child);
}

START_TEST(samplers_follow_the_parent_or_the_trace_id) {
    ck_assert(is_sampled(PARENT, (SprySampler){ 0, true }));
    ck_assert(!is_sampled("00" IDS "00", (SprySampler){ 1, true }));
    ck_assert(is_sampled("00" IDS "00", (SprySampler){ 1, false }));
    ck_assert(is_sampled(NULL, (SprySampler){ 1, true }));
    ck_assert(!is_sampled(NULL, (SprySampler){ 0, true }));
    /* The id's last 56 bits are 80.7% of their range. */
    ck_assert(is_sampled(PARENT, (SprySampler){ 0.2, false }));
    ck_assert(!is_sampled(PARENT, (SprySampler){ 0.19, false }));
}
END_TEST

static SpryTraceSettings settings;

static void read_with(const char *name, const char *value) {
    g_setenv(name, value, true);
    spry_trace_settings_clear(&settings);
    spry_trace_settings_read(&settings);
}

START_TEST(an_endpoint_or_the_exporter_turns_it_on) {
    read_with("OTEL_EXPORTER_OTLP_ENDPOINT", "");
    ck_assert(!settings.exports && settings.propagates);
    read_with("OTEL_TRACES_EXPORTER", "OTLP");
    assert_contains(settings.endpoint.http_start, "POST /v1/traces HTTP/1.1\r\nHost: localhost:4318\r\n");
    ck_assert(settings.exports && settings.max_queued == 2048 && settings.max_batch == 512);
    ck_assert(settings.delay_ms == 5000 && settings.request_timeout_ms == 10000 && settings.batch_timeout_ms == 30000);
    ck_assert_str_eq(g_hash_table_lookup(settings.resource, "service.name"), "unknown_service:trace-context");

    read_with("OTEL_EXPORTER_OTLP_ENDPOINT", " https://collector.test/base/ ");
    assert_contains(settings.endpoint.http_start, "POST /base/v1/traces HTTP/1.1\r\nHost: collector.test\r\n");
    ck_assert(settings.endpoint.port == 443 && settings.endpoint.tls);
    read_with("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://[::1]:99?key=a%20b");
    assert_contains(settings.endpoint.http_start, "POST /?key=a%20b HTTP/1.1\r\nHost: [::1]:99\r\n");

    read_with("OTEL_TRACES_EXPORTER", "none");
    ck_assert(!settings.exports);
    g_unsetenv("OTEL_TRACES_EXPORTER");
    read_with("OTEL_SDK_DISABLED", "TRUE");
    ck_assert(!settings.exports && settings.propagates);
    read_with("OTEL_PROPAGATORS", "none");
    ck_assert(!settings.propagates);
}
END_TEST

START_TEST(good_values_are_taken) {
    g_setenv("OTEL_TRACES_EXPORTER", "otlp", true);
    g_setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio", true);
    g_setenv("OTEL_TRACES_SAMPLER_ARG", "0.25", true);
    g_setenv("OTEL_BSP_MAX_QUEUE_SIZE", "10", true);
    g_setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0", true);
    read_with("OTEL_RESOURCE_ATTRIBUTES", " service.name = a%2Cb , zone=x=y,");
    ck_assert(settings.sampler.ratio == 0.25 && settings.sampler.follows_parent);
    ck_assert(settings.max_queued == 10 && settings.max_batch == 10 && settings.request_timeout_ms == SPRY_UNLIMITED);
    ck_assert_str_eq(g_hash_table_lookup(settings.resource, "service.name"), "a,b");
    ck_assert_str_eq(g_hash_table_lookup(settings.resource, "zone"), "x=y");
    read_with("OTEL_SERVICE_NAME", "shop");
    ck_assert_str_eq(g_hash_table_lookup(settings.resource, "service.name"), "shop");
}
END_TEST

static const struct {
    const char *name, *value;
} mistakes[] = {
    { "OTEL_SDK_DISABLED", "1" },
    { "OTEL_TRACES_SAMPLER", "sometimes" },
    { "OTEL_TRACES_SAMPLER_ARG", "1.5" },
    { "OTEL_BSP_MAX_QUEUE_SIZE", "0" },
    { "OTEL_BSP_SCHEDULE_DELAY", "-1" },
    { "OTEL_EXPORTER_OTLP_PROTOCOL", "grpc" },
    { "OTEL_RESOURCE_ATTRIBUTES", "a=1,b=%zz" },
    { "OTEL_EXPORTER_OTLP_HEADERS", "Bearer hunter2" },
    { "OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Basic hunter2==" },
    { "OTEL_EXPORTER_OTLP_TRACES_HEADERS", "key=hunter2%0D%0AMore: 1" },
    { "OTEL_EXPORTER_OTLP_ENDPOINT", "user:hunter2@collector.test:4318" },
};

START_TEST(a_mistake_is_named_and_shows_no_secret) {
    capture_warnings();
    g_setenv("OTEL_TRACES_EXPORTER", "otlp", true);
    g_setenv("OTEL_TRACES_SAMPLER", "traceidratio", true);
    read_with(mistakes[_i].name, mistakes[_i].value);
    g_autofree char *warning = await_warnings();
    assert_contains(warning, mistakes[_i].name);
    ck_assert(!strstr(warning, "hunter2"));
    ck_assert(settings.exports == !strstr(mistakes[_i].name, "ENDPOINT"));
    if (!settings.exports)
        return;
    ck_assert(settings.sampler.ratio == 1 && settings.max_queued == 2048 && settings.delay_ms == 5000);
    ck_assert(!g_hash_table_contains(settings.resource, "a") && !strstr(settings.endpoint.http_start, "hunter2"));
}
END_TEST

START_TEST(a_list_of_only_other_exporters_or_propagators_is_named) {
    capture_warnings();
    g_setenv("OTEL_PROPAGATORS", "b3, tracecontext", true);
    read_with("OTEL_TRACES_EXPORTER", "none");
    g_setenv("OTEL_PROPAGATORS", "b3", true);
    read_with("OTEL_TRACES_EXPORTER", "zipkin");
    g_autofree char *warnings = await_warnings_until(2);
    assert_contains(warnings, "OTEL_PROPAGATORS does not list tracecontext");
    assert_contains(warnings, "OTEL_TRACES_EXPORTER does not list otlp");
    ck_assert(!settings.exports && !settings.propagates && warning_count() == 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, traceparent_is_read_strictly);
    tcase_add_test(tests, tracestate_is_joined_and_checked);
    tcase_add_test(tests, tracestate_is_bounded);
    tcase_add_test(tests, samplers_follow_the_parent_or_the_trace_id);
    tcase_add_test(tests, an_endpoint_or_the_exporter_turns_it_on);
    tcase_add_test(tests, good_values_are_taken);
    tcase_add_test(tests, a_list_of_only_other_exporters_or_propagators_is_named);
    tcase_add_loop_test(tests, a_mistake_is_named_and_shows_no_secret, 0, G_N_ELEMENTS(mistakes));
}
